use super::{Forecast, JobId, RuntimePredictor, Seconds, Submission};

/// How much longer a job will wait, or why that cannot be said.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Wait {
    /// The seconds until it starts.
    Expected(Forecast),
    /// It is held, until someone releases it.
    Held,
    /// It may not start before this time.
    NotBefore(Seconds),
    /// It waits for this other job to end.
    After(JobId),
    /// The predictor has nothing to go by.
    Unknown,
}

impl Wait {
    /// The `forecast`, if `job` is eligible at `now`. One that is eligible at [`Seconds::NEVER`] is
    /// held.
    pub fn of_eligible(
        job: &Submission,
        now: Seconds,
        forecast: impl FnOnce() -> Option<Forecast>,
    ) -> Self {
        match job.eligible {
            Some(Seconds::NEVER) => Self::Held,
            Some(time) if time > now => Self::NotBefore(time),
            _ => forecast().map_or(Self::Unknown, Self::Expected),
        }
    }

    /// The seconds until it starts, if they can be said.
    pub const fn forecast(self) -> Option<Forecast> {
        if let Self::Expected(forecast) = self { Some(forecast) } else { None }
    }
}

/// Hears of a cluster's jobs as a [`RuntimePredictor`] does, and forecasts when each will start.
pub trait WaitPredictor: RuntimePredictor {
    /// How long `job` will wait from `now`. It may be waiting, or not be submitted at all, which is
    /// how to ask what a request would cost.
    fn wait(&self, job: &Submission, now: Seconds) -> Wait;
}
