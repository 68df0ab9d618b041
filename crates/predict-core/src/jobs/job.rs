use core::fmt;

use super::{Label, Seconds};

/// Tells a job apart from the others that are waiting or running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct JobId(pub u64);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What is known of a job when it is submitted, and nothing else.
///
/// ```compile_fail
/// # use predict_core::jobs::Submission;
/// fn leak(job: &Submission) -> f64 {
///     job.runtime.as_f64()
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Submission {
    /// Which job this is.
    pub id: JobId,
    /// When it was submitted, on the log's own clock.
    pub time: Seconds,
    /// What the site's wall clock showed then, counted from 1970-01-01 00:00.
    pub local_time: Seconds,
    /// The processors that it needs.
    pub procs: u32,
    /// The GPUs that it needs.
    pub gpus: u32,
    /// The time limit that the user asked for.
    pub requested_time: Option<Seconds>,
    /// The memory asked for, in kilobytes a processor.
    pub requested_memory: Option<f32>,
    /// Who submitted it.
    pub user: Option<Label>,
    /// The user's group, project or account.
    pub group: Option<Label>,
    /// The program that it runs, or the job's name.
    pub executable: Option<Label>,
    /// The job's name without its digits: see [`Label::family`].
    pub family: Option<Label>,
    /// The queue, or the Slurm partition, that was asked for.
    pub queue: Option<Label>,
    /// The quality of service that was asked for.
    pub qos: Option<Label>,
    /// The grid site that it was submitted from.
    pub origin: Option<Label>,
}

impl Submission {
    /// A job with only the required fields. Its local time is taken to be `time`.
    pub const fn new(id: JobId, time: Seconds, procs: u32) -> Self {
        Self {
            id,
            time,
            local_time: time,
            procs,
            gpus: 0,
            requested_time: None,
            requested_memory: None,
            user: None,
            group: None,
            executable: None,
            family: None,
            queue: None,
            qos: None,
            origin: None,
        }
    }

    /// Sets the time limit.
    #[must_use]
    pub const fn with_request(mut self, requested_time: Seconds) -> Self {
        self.requested_time = Some(requested_time);
        self
    }

    /// Sets the user, by name.
    #[must_use]
    pub fn with_user(mut self, name: &str) -> Self {
        self.user = Some(Label::new(name));
        self
    }

    /// Sets [`executable`](Self::executable) and [`family`](Self::family) from the job's name.
    #[must_use]
    pub fn with_name(mut self, name: &str) -> Self {
        self.executable = Some(Label::new(name));
        self.family = Some(Label::family(name));
        self
    }

    /// The time limit, if there is one above 0: a limit of 0 means none in every log format.
    #[inline]
    pub fn limit(&self) -> Option<Seconds> {
        self.requested_time.filter(|&request| request > Seconds::ZERO)
    }
}

/// How a job ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Status {
    /// It ran to its end.
    Completed,
    /// It, or its node, failed.
    Failed,
    /// It was cancelled while it ran.
    Cancelled,
    /// It was killed at its time limit.
    TimedOut,
    /// The log does not say.
    #[default]
    Unknown,
}

/// What is known of a job only after it has run.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Outcome {
    /// How long it waited to start.
    pub wait: Option<Seconds>,
    /// How long it ran.
    pub runtime: Seconds,
    /// How it ended.
    pub status: Status,
    /// The site or partition that it ran on.
    pub ran_on: Option<Label>,
}

impl Outcome {
    /// An outcome with no known wait or site.
    pub const fn new(runtime: Seconds, status: Status) -> Self {
        Self { wait: None, runtime, status, ran_on: None }
    }

    /// Whether `job` was stopped by its limit, so that it needed at least this long and perhaps
    /// longer. Most logs have no status for that, so a runtime that reaches the limit counts too.
    pub fn is_censored(&self, job: &Submission) -> bool {
        self.status == Status::TimedOut || job.limit().is_some_and(|limit| self.runtime >= limit)
    }
}

/// A finished job, as a log records it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Job {
    /// What was known when it was submitted.
    pub submission: Submission,
    /// What became known later.
    pub outcome: Outcome,
}

impl Job {
    /// When it started: at its submission, where the wait is unknown.
    pub fn start(&self) -> Seconds {
        self.submission.time + self.outcome.wait.unwrap_or_default().max(Seconds::ZERO)
    }

    /// When it ended, which is when its outcome became known.
    pub fn end(&self) -> Seconds {
        self.start() + self.outcome.runtime
    }
}
