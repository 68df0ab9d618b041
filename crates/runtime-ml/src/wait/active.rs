use predict_core::jobs::{Forecast, Label, Seconds, Submission};

use super::groups::{Demand, GROUPS};
use super::queue::Place;
use super::refit::log_wait;
use crate::online::Example;

/// A job that has been submitted and has not ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct QueuedJob {
    pub(super) demand: Demand,
    /// What the site's clocks are ahead of the log's.
    pub(super) zone: Seconds,
    pub(super) eligible: Seconds,
    /// How many of the jobs that it depends on are active.
    pub(super) blockers: u32,
    /// `None` until it is free to start.
    pub(super) place: Option<Place>,
    pub(super) turns: [u32; GROUPS],
    /// When it will pass the bound that it got as it joined the queue.
    pub(super) deadline: Option<Seconds>,
    /// When it next needs attention: to join the queue, or to be looked at again.
    pub(super) alarm: Option<Seconds>,
}

/// A waiting job's features at some moment. It becomes an example when the wait is over.
pub(super) type Observation = (Seconds, Box<[f32]>);

impl QueuedJob {
    pub(super) fn new(job: &Submission, runtime: Option<Forecast>) -> Self {
        Self {
            demand: Demand::of(job, runtime),
            zone: job.local_time - job.time,
            eligible: job.earliest_start(),
            blockers: 0,
            place: None,
            turns: [0; GROUPS],
            deadline: None,
            alarm: None,
        }
    }
}

/// What a look teaches, now that the job has started or is known not to have.
pub(super) fn example(
    (time, row): Observation,
    user: Option<Label>,
    now: Seconds,
    is_censored: bool,
) -> Example {
    Example { row, target: log_wait((now - time).as_f64() as f32), user, is_censored }
}
