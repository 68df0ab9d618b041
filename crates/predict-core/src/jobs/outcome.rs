use alloc::boxed::Box;

use super::{Label, Resources, Seconds, Submission};

/// How a job ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Status {
    /// It ran to its end.
    Completed,
    /// It failed, for a reason that has no variant of its own or that the log does not give.
    Failed,
    /// It was cancelled while it ran.
    Cancelled,
    /// It was killed at its time limit.
    TimedOut,
    /// The log does not say.
    #[default]
    Unknown,
    /// It was killed for using more memory than it had.
    OutOfMemory,
    /// A node failed under it.
    NodeFailure,
    /// It was stopped to make room for another job.
    Preempted,
}

impl Status {
    /// Whether it broke off early, and neither its user nor its time limit stopped it.
    pub const fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::OutOfMemory | Self::NodeFailure | Self::Preempted)
    }
}

/// What is known of a job only after it has run.
///
/// ```
/// use predict_core::jobs::{Outcome, Resources, Seconds, Status};
///
/// let outcome = Outcome::new(Seconds::HOUR, Status::OutOfMemory)
///     .with_allocated(Resources::cpus(64).on_nodes(1))
///     .with_peak_memory(250 << 30)
///     .with_cpu_time(Seconds::HOUR * 3);
/// assert_eq!(outcome.allocated().map(Resources::procs), Some(64));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Outcome {
    /// The time from its submission to its start.
    pub wait: Option<Seconds>,
    /// How long it ran.
    pub runtime: Seconds,
    /// How it ended.
    pub status: Status,
    /// The site or partition that it ran on.
    pub ran_on: Option<Label>,
    #[cfg_attr(feature = "serde", serde(default))]
    accounting: Option<Box<Accounting>>,
}

/// What it was given and what it used. Jobs that lack all of it pay one pointer.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default))]
struct Accounting {
    allocated: Option<Resources>,
    peak_memory: Option<u64>,
    cpu_time: Option<Seconds>,
}

impl Outcome {
    /// An outcome with no known wait or site.
    pub const fn new(runtime: Seconds, status: Status) -> Self {
        Self { wait: None, runtime, status, ran_on: None, accounting: None }
    }

    /// Sets what it was given, which may be more than it asked for.
    #[must_use]
    pub fn with_allocated(mut self, resources: Resources) -> Self {
        self.accounting.get_or_insert_default().allocated = Some(resources);
        self
    }

    /// Sets the most memory that it was seen to use, in bytes. 0 stands for not known.
    #[must_use]
    pub fn with_peak_memory(mut self, bytes: u64) -> Self {
        self.accounting.get_or_insert_default().peak_memory =
            Some(bytes).filter(|&bytes| bytes > 0);
        self
    }

    /// Sets the processor time that it used, summed over its processors.
    #[must_use]
    pub fn with_cpu_time(mut self, time: Seconds) -> Self {
        self.accounting.get_or_insert_default().cpu_time = Some(time);
        self
    }

    /// What it was given, if that is known.
    #[inline]
    pub fn allocated(&self) -> Option<&Resources> {
        self.accounting.as_ref()?.allocated.as_ref()
    }

    /// The most memory that it was seen to use, in bytes. It is that of the whole job.
    pub fn peak_memory(&self) -> Option<u64> {
        self.accounting.as_ref()?.peak_memory
    }

    /// The processor time that it used, summed over its processors.
    pub fn cpu_time(&self) -> Option<Seconds> {
        self.accounting.as_ref()?.cpu_time
    }

    /// Whether `job` was stopped by its limit, so that it needed at least this long and perhaps
    /// longer. Most logs have no status for that, so a runtime that reaches the limit counts too.
    pub fn is_censored(&self, job: &Submission) -> bool {
        self.status == Status::TimedOut || job.limit().is_some_and(|limit| self.runtime >= limit)
    }
}
