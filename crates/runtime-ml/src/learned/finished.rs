use predict_core::jobs::{Outcome, Seconds, Status, Submission};

use crate::log_time::log_time;

/// What the histories keep of an outcome.
#[derive(Clone, Copy, Debug)]
pub(super) struct Finished {
    /// A log time.
    pub(super) runtime: f32,
    pub(super) seconds: f32,
    pub(super) end: Seconds,
    pub(super) censored: bool,
    /// The status as a number that trees can split: failures lowest, kills at the limit highest.
    pub(super) ending: f32,
}

impl Finished {
    pub(super) fn new(job: &Submission, outcome: &Outcome, end: Seconds) -> Self {
        let censored = outcome.is_censored(job);
        // Killed before its request, it needed something in between.
        let request = job.limit().filter(|&limit| censored && outcome.runtime < limit);
        let runtime = log_time(outcome.runtime);
        let runtime = request.map_or(runtime, |request| runtime.midpoint(log_time(request)));
        let ending = match outcome.status {
            _ if censored => 3.0,
            status if status.is_failure() => 0.0,
            Status::Cancelled => 1.0,
            _ => 2.0,
        };
        Self { seconds: libm::expf(runtime), runtime, end, censored, ending }
    }
}
