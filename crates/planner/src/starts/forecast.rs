use predict_core::jobs::{Forecast, Seconds};
use sched_sim::Rejection;

/// When a job will start and end, or why that cannot be said.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StartForecast {
    /// The time of the look at the queue.
    pub now: Seconds,
    /// The seconds from then until it starts.
    pub wait: Result<Forecast, NoForecast>,
    /// For a job with no forecast of its wait, a time before which it is unlikely to start.
    pub not_before: Option<Seconds>,
    /// The seconds that it will run.
    pub runtime: Option<Forecast>,
    /// Its time limit.
    pub limit: Option<Seconds>,
    /// Why the queue was not simulated, so that a wait comes only from earlier ones.
    pub not_simulated: Option<NotSimulated>,
    /// The median of the seconds until it ends, where the simulation gave its likely start.
    pub(super) simulated_end: Option<f64>,
}

/// Why a job gets no times.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoForecast {
    /// It is held.
    #[error("it is held")]
    Held,
    /// Its scheduler says that it cannot start.
    #[error("it cannot start until it or the site is changed")]
    NeedsChange,
    /// It never starts in the simulation.
    #[error("{}", never(*.0))]
    Never(Rejection),
    /// It asks for this, or waits for it.
    #[error("it depends on {0}, which is not modelled")]
    NotModelled(String),
    /// The simulation starts it at once, and does so too with a job of its partition that the
    /// scheduler has kept waiting.
    #[error(
        "the scheduler keeps jobs back beside free nodes here, for a reason that is not modelled"
    )]
    KeptBack,
    /// Only a simulation can time what it waits for.
    #[error("only a simulation can time what it waits for, and {0}")]
    NotSimulated(NotSimulated),
    /// The predictor has not seen this job, or has seen none start.
    #[error("too few jobs have been seen to start")]
    TooLittleHistory,
}

/// Why a queue was not simulated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NotSimulated {
    /// No machine was given.
    #[error("the machine is not known")]
    NoMachine,
    /// It has over [`MAX_SIMULATED_JOBS`](super::Starts::MAX_SIMULATED_JOBS).
    #[error("the queue is too long for one")]
    TooManyJobs,
    /// The caller stopped the simulation.
    #[error("it took too long")]
    Cancelled,
    /// The simulation refused the jobs.
    #[error("it failed: {0}")]
    Failed(sched_sim::Error),
}

fn never(reason: Rejection) -> String {
    match reason {
        Rejection::Outage => "it needs nodes that are down or drained".into(),
        Rejection::Dependency => "it waits for a job that has no times".into(),
        reason => reason.to_string(),
    }
}

/// The time of something to come, in whole seconds on the scheduler's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct When {
    /// The median.
    pub likely: Seconds,
    /// The bound, which by default holds nine times in ten.
    pub latest: Seconds,
}

impl NoForecast {
    /// Whether the job cannot start as things are, and not only cannot be timed.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Held | Self::NeedsChange | Self::Never(_))
    }
}

impl StartForecast {
    /// When it will start; `None` if [`wait`](Self::wait) has no forecast.
    pub fn start(&self) -> Option<When> {
        let (likely, latest) = median_and_bound(self.wait.as_ref().ok()?);
        Some(self.after(likely, latest))
    }

    /// When it will end; `None` if its wait or its runtime has no forecast. This adds two
    /// distributions, which takes longer than making the forecast did.
    pub fn end(&self) -> Option<When> {
        let wait = self.wait.as_ref().ok()?;
        let (likely_wait, latest_wait) = median_and_bound(wait);
        let (likely, latest) = median_and_bound(&wait.followed_by(&self.runtime?));
        let limit = self.limit.map_or(f64::INFINITY, Seconds::as_f64);
        let likely = self.simulated_end.unwrap_or(likely).clamp(likely_wait, likely_wait + limit);
        Some(self.after(likely, latest.clamp(latest_wait, latest_wait + limit).max(likely)))
    }

    fn after(&self, likely: f64, latest: f64) -> When {
        When { likely: later(self.now, likely), latest: later(self.now, latest) }
    }
}

pub(super) fn later(now: Seconds, seconds: f64) -> Seconds {
    Seconds::new(now.whole().saturating_add(seconds.round() as i64))
}

fn median_and_bound(forecast: &Forecast) -> (f64, f64) {
    (forecast.median(), forecast.upper().unwrap_or(forecast.median()))
}
