use alloc::boxed::Box;
use alloc::vec::Vec;

use super::{Forecast, Job, JobId, Outcome, Seconds, Submission};

/// Hears of a cluster's jobs in time order, and forecasts how long each will run.
///
/// Evaluation, the simulator and a live scheduler all drive a predictor with the same calls. A job
/// is submitted, then either started and finished, or withdrawn. Only
/// [`forecast`](Self::forecast) is required.
///
/// ```
/// use predict_core::jobs::{Forecast, JobId, RuntimePredictor, Seconds, Submission};
///
/// struct ThirdOfRequest;
///
/// impl RuntimePredictor for ThirdOfRequest {
///     fn forecast(&self, job: &Submission) -> Option<Forecast> {
///         Forecast::point(job.limit()?.as_f64() / 3.0)
///     }
/// }
///
/// let job = Submission::new(JobId(1), Seconds::ZERO, 4).with_request(Seconds::HOUR);
/// assert_eq!(ThirdOfRequest.on_submit(&job), Forecast::point(1200.0));
/// ```
pub trait RuntimePredictor {
    /// The forecast that `job` would get if it were submitted now, or `None` to abstain.
    fn forecast(&self, job: &Submission) -> Option<Forecast>;

    /// `job` was submitted. Returns its forecast.
    fn on_submit(&mut self, job: &Submission) -> Option<Forecast> {
        self.forecast(job)
    }

    /// `job` started at `now`.
    fn on_start(&mut self, job: &Submission, now: Seconds) {
        let _ = (job, now);
    }

    /// `job` ended at `now`.
    fn on_finish(&mut self, job: &Submission, outcome: &Outcome, now: Seconds) {
        let _ = (job, outcome, now);
    }

    /// `job` left with no outcome to learn from: cancelled before it started, or requeued.
    fn on_withdraw(&mut self, job: &Submission, now: Seconds) {
        let _ = (job, now);
    }

    /// A new forecast for `job`, which is still waiting at `now`, from what has happened since it
    /// was submitted. `None` leaves it the one that it has.
    fn refresh(&self, job: &Submission, now: Seconds) -> Option<Forecast> {
        let _ = (job, now);
        None
    }

    /// A new forecast of the whole runtime of `job`, given that it is still running after `age`.
    fn revise(&self, job: &Submission, age: Seconds) -> Option<Forecast> {
        let _ = (job, age);
        None
    }
}

macro_rules! forward_runtime_predictor {
    ($pointer:ty) => {
        impl<P: RuntimePredictor + ?Sized> RuntimePredictor for $pointer {
            fn forecast(&self, job: &Submission) -> Option<Forecast> {
                (**self).forecast(job)
            }
            fn on_submit(&mut self, job: &Submission) -> Option<Forecast> {
                (**self).on_submit(job)
            }
            fn on_start(&mut self, job: &Submission, now: Seconds) {
                (**self).on_start(job, now);
            }
            fn on_finish(&mut self, job: &Submission, outcome: &Outcome, now: Seconds) {
                (**self).on_finish(job, outcome, now);
            }
            fn on_withdraw(&mut self, job: &Submission, now: Seconds) {
                (**self).on_withdraw(job, now);
            }
            fn refresh(&self, job: &Submission, now: Seconds) -> Option<Forecast> {
                (**self).refresh(job, now)
            }
            fn revise(&self, job: &Submission, age: Seconds) -> Option<Forecast> {
                (**self).revise(job, age)
            }
        }
    };
}

forward_runtime_predictor!(&mut P);
forward_runtime_predictor!(Box<P>);

/// Takes users at their word: the forecast is the request. Abstains where there is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requested;

impl RuntimePredictor for Requested {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        Forecast::point(job.limit()?.as_f64())
    }
}

/// Is handed the true runtimes. No scheduler can be; it shows what perfect forecasts are worth.
#[derive(Clone, Debug)]
pub struct Oracle {
    runtimes: Vec<(JobId, Seconds)>,
}

impl Oracle {
    /// An oracle for `jobs`, which abstains on any other.
    pub fn new(jobs: &[Job]) -> Self {
        let mut runtimes: Vec<_> =
            jobs.iter().map(|job| (job.submission.id, job.outcome.runtime)).collect();
        runtimes.sort_unstable();
        Self { runtimes }
    }
}

impl RuntimePredictor for Oracle {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        let found = self.runtimes.binary_search_by_key(&job.id, |&(id, _)| id).ok()?;
        Forecast::point(self.runtimes[found].1.as_f64())
    }
}
