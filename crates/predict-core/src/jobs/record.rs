use alloc::string::String;

use super::{Seconds, Status, Submission};

/// What a scheduler says of one attempt at a job, when it is asked.
#[derive(Clone, Debug, PartialEq)]
pub struct JobRecord {
    /// The scheduler's id. With the time of the submission, it tells attempts apart.
    pub id: String,
    /// The request. A job that is held, or waits for another, is eligible at [`Seconds::NEVER`].
    pub submission: Submission,
    /// When it started, if it has.
    pub start: Option<Seconds>,
    /// How far it has come.
    pub phase: Phase,
}

/// How far an attempt at a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It has not started.
    Waiting,
    /// It is running or suspended.
    Running,
    /// It is between two phases, and the scheduler does not yet say which comes next.
    Changing,
    /// It left with nothing to learn from: it never ran, or was put back in the queue.
    Withdrawn {
        /// When it left.
        end: Seconds,
    },
    /// It ran and ended.
    Finished {
        /// When it ended.
        end: Seconds,
        /// How long it ran, without the time that it was suspended.
        runtime: Seconds,
        /// How it ended.
        status: Status,
        /// The most bytes that the whole job was seen to use.
        peak_memory: Option<u64>,
    },
}

impl JobRecord {
    /// When the attempt ended, if it has.
    pub const fn end(&self) -> Option<Seconds> {
        match self.phase {
            Phase::Withdrawn { end } | Phase::Finished { end, .. } => Some(end),
            Phase::Waiting | Phase::Running | Phase::Changing => None,
        }
    }
}
