use predict_core::jobs::Seconds;

/// Why an event was refused. A refused event changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EventError {
    /// No waiting or running job has this id.
    #[error("job {0:?} is not known: it was never submitted, has ended, or has expired")]
    UnknownJob(String),
    /// The job has been submitted already, and has not ended.
    #[error("job {0:?} has been submitted already")]
    AlreadySubmitted(String),
    /// The job is running already.
    #[error("job {0:?} has started already")]
    AlreadyStarted(String),
    /// This run of the job has been learned from already.
    #[error("job {0:?} has ended already")]
    AlreadyEnded(String),
    /// The event is only for a running job.
    #[error("job {0:?} is not running")]
    NotRunning(String),
    /// The id is empty or too long.
    #[error("expected an id of 1 to 256 bytes, found {0}")]
    IdLength(usize),
    /// A time is negative, or so large that it is probably in another unit.
    #[error("expected a time in seconds, from 0 to 1e10, found {0}")]
    Time(Seconds),
}
