//! What to expect of a running job once it has outlived its estimate.

use std::fmt::Debug;

use predict_core::RuntimePredictor;
use predict_core::jobs::Seconds;

use crate::ActiveJob;

/// A rule for replacing an outlived estimate.
pub trait Correction: Debug + Send + Sync {
    /// The new estimate of the whole runtime of `job`, which has now run for `job.estimate`.
    ///
    /// The engine caps the answer at the job's limit, and takes the limit in place of an answer
    /// that is not longer than the old estimate.
    fn correct(&self, job: &ActiveJob<'_>, predictor: &dyn RuntimePredictor) -> Seconds;
}

/// Goes straight back to the request.
#[derive(Clone, Copy, Debug, Default)]
pub struct ToRequest;

impl Correction for ToRequest {
    fn correct(&self, job: &ActiveJob<'_>, _: &dyn RuntimePredictor) -> Seconds {
        job.limit
    }
}

/// Adds 1, 5, 15 and 30 minutes, then 1, 2, 5, 10, 20, 50 and 100 hours, each to the first
/// estimate; after those, the request. This is the rule of EASY++.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stepped;

impl Correction for Stepped {
    fn correct(&self, job: &ActiveJob<'_>, _: &dyn RuntimePredictor) -> Seconds {
        const MINUTES: [i64; 11] = [1, 5, 15, 30, 60, 120, 300, 600, 1_200, 3_000, 6_000];
        let step = MINUTES.get(job.corrections as usize);
        step.map_or(job.limit, |&minutes| job.first_estimate + Seconds::MINUTE * minutes)
    }
}

/// Doubles the estimate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubling;

impl Correction for Doubling {
    fn correct(&self, job: &ActiveJob<'_>, _: &dyn RuntimePredictor) -> Seconds {
        job.estimate * 2
    }
}

/// Asks the predictor for the median given the job's age, and steps where it abstains.
#[derive(Clone, Copy, Debug, Default)]
pub struct AskAgain;

impl Correction for AskAgain {
    fn correct(&self, job: &ActiveJob<'_>, predictor: &dyn RuntimePredictor) -> Seconds {
        // A predictor that always says "any moment now" must not be asked every second.
        let least = job.estimate + Seconds::new(job.estimate.whole() / 16).max(Seconds::MINUTE);
        match predictor.revise(job.submission, job.estimate) {
            Some(forecast) => Seconds::new(forecast.median() as i64).max(least),
            None => Stepped.correct(job, predictor),
        }
    }
}
