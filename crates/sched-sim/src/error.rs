use predict_core::Cancelled;
use predict_core::jobs::{JobId, Seconds};

use crate::{Rejection, Ticket};

/// Why a simulation could not be set up or could not go on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is out of range.
    #[error("{name} must be {expected}, found {found}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// What would be accepted.
        expected: &'static str,
        /// Its value.
        found: f64,
    },
    /// A job cannot be simulated.
    #[error("the job at index {index} {fault}")]
    Job {
        /// Its place among the jobs given, counted from 0.
        index: usize,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// A job that does not fit was to be started.
    #[error("at {now} s job {job} cannot start: it needs {needed} processors, and {free} are free")]
    TooFewProcessors {
        /// When.
        now: Seconds,
        /// The job.
        job: JobId,
        /// What it needs.
        needed: u32,
        /// What was free.
        free: u32,
    },
    /// A job was to be started on nodes that have no room for it.
    #[error("at {now} s job {job} cannot start: its nodes have no room for it")]
    NoRoom {
        /// When.
        now: Seconds,
        /// The job.
        job: JobId,
    },
    /// A running job of a snapshot cannot be as it is described.
    #[error("job {job} of the snapshot {fault}")]
    Snapshot {
        /// The job.
        job: JobId,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// The site's policy was run on a pool, or nodes of a pool were to be drained.
    #[error("this needs a machine of nodes, and the simulation has a pool")]
    NoMachine,
    /// A job is not in the state that a decision needs.
    #[error("at {now} s the job at index {} is not {expected}", ticket.index())]
    UnknownJob {
        /// When.
        now: Seconds,
        /// The job.
        ticket: Ticket,
        /// "waiting" or "running".
        expected: &'static str,
    },
    /// Nothing is left to happen, but jobs still wait.
    #[error(
        "at {now} s the policy left job {first} waiting for ever on an idle machine, in a queue of {waiting}"
    )]
    Stalled {
        /// When the last thing happened.
        now: Seconds,
        /// How many jobs wait.
        waiting: usize,
        /// The one that has waited longest.
        first: JobId,
    },
    /// A time does not fit the clock, which runs for 292 million years.
    #[error("the clock overflows at job {0}")]
    ClockOverflow(JobId),
    /// A site that was worked out from a log is not one that can be simulated.
    #[error(transparent)]
    Site(#[from] crate::site::SiteError),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A job that was submitted to a running simulation, or changed in it, cannot be simulated.
    #[error("job {job} {fault}")]
    Submitted {
        /// The job.
        job: JobId,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// Users cannot be made to wait for their results, since most jobs of the log lack this.
    #[error("feedback needs each job's {0}, which most jobs of the log lack")]
    NoFeedback(&'static str),
    /// A job was submitted with a time that has passed.
    #[error("at {now} s job {job} cannot be submitted in the past, at {time} s")]
    InThePast {
        /// The simulation's time.
        now: Seconds,
        /// The job.
        job: JobId,
        /// The time of its submission.
        time: Seconds,
    },
    /// A job was submitted with the id of one that has not ended.
    #[error("job {0} is already in the simulation, and has not ended")]
    DuplicateJob(JobId),
    /// The job to cancel or change is not known, or has ended.
    #[error("job {0} is not in the simulation, or has ended")]
    NoSuchJob(JobId),
    /// A job cannot be changed in that way.
    #[error("job {job} cannot be changed so: {fault}")]
    Change {
        /// The job.
        job: JobId,
        /// What is not allowed.
        fault: &'static str,
    },
    /// A change would leave a job unable to run.
    #[error("job {job} cannot be changed so: {reason}")]
    WouldBeRejected {
        /// The job.
        job: JobId,
        /// Why it could never run.
        reason: Rejection,
    },
    /// A list of nodes cannot be read, or names a node that the machine lacks.
    #[error("in the list of nodes: {0}")]
    NodeList(String),
}

impl Error {
    /// `Ok` if `holds`; otherwise the parameter `name` is out of range.
    pub(crate) fn require(
        holds: bool,
        name: &'static str,
        expected: &'static str,
        found: f64,
    ) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Parameter { name, expected, found }) }
    }
}
