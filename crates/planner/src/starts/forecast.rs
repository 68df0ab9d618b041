use predict_core::jobs::{Forecast, Seconds, Wait};

/// When a job will start and end.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StartForecast {
    /// When the wait is counted from: now, or the later time at which the job may first start.
    pub from: Seconds,
    /// The seconds that it will wait, or why they cannot be forecast.
    pub wait: Wait,
    /// The seconds that it will run.
    pub runtime: Option<Forecast>,
    /// Its time limit.
    pub limit: Option<Seconds>,
    /// Whether the wait comes from simulating the queue, and not only from earlier waits.
    pub is_simulated: bool,
}

/// The time of something to come, in whole seconds on the scheduler's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct When {
    /// The median.
    pub likely: Seconds,
    /// The bound, which by default holds nine times in ten.
    pub latest: Seconds,
}

impl StartForecast {
    /// When it will start; `None` if [`wait`](Self::wait) has no forecast.
    pub fn start(&self) -> Option<When> {
        let (likely, latest) = median_and_bound(self.wait.forecast()?);
        Some(self.after(likely, latest))
    }

    /// When it will end; `None` if its wait or its runtime has no forecast. This adds two
    /// distributions, which takes longer than making the forecast did.
    pub fn end(&self) -> Option<When> {
        let wait = self.wait.forecast()?;
        let (likely_wait, latest_wait) = median_and_bound(wait);
        let (likely, latest) = median_and_bound(wait.followed_by(&self.runtime?));
        let limit = self.limit.map_or(f64::INFINITY, Seconds::as_f64);
        let likely = likely.clamp(likely_wait, likely_wait + limit);
        Some(self.after(likely, latest.clamp(latest_wait, latest_wait + limit).max(likely)))
    }

    fn after(&self, likely: f64, latest: f64) -> When {
        let at =
            |seconds: f64| Seconds::new(self.from.whole().saturating_add(seconds.round() as i64));
        When { likely: at(likely), latest: at(latest) }
    }
}

fn median_and_bound(forecast: Forecast) -> (f64, f64) {
    (forecast.median(), forecast.upper().unwrap_or(forecast.median()))
}
