use predict_core::Cancelled;
use predict_core::jobs::{JobId, Seconds};

use crate::Ticket;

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
    /// A policy started a job that does not fit.
    #[error(
        "at {now} s the policy started job {job}, which needs {needed} processors; {free} are free"
    )]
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
    /// A policy started a job on nodes that have no room for it.
    #[error("at {now} s the policy started job {job}, for which its nodes have no room")]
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
    /// The site's policy was run on a pool.
    #[error("the site's policy needs a machine of nodes, and was given a pool")]
    NoMachine,
    /// A policy named a job that is not in the state that the decision needs.
    #[error("at {now} s the policy named the job at index {}, which is not {expected}", ticket.index())]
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
        "at {now} s the policy left {waiting} jobs waiting for ever on an idle machine; the first is job {first}"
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
