//! How a job ended, as C gives it.

use predict_core::jobs::{self, Resource, Resources, Seconds};
use runtime_ml::memory::MAX_PEAK_BYTES;

use crate::pointers::{Growable, seconds};
use crate::status::{Failure, Result};

/// Why a job ended.
#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// It is not known.
    Unknown = 0,
    /// It ran to its end.
    Completed = 1,
    /// It failed for a reason that is not listed here.
    Failed = 2,
    /// It was cancelled, while it waited or ran.
    Cancelled = 3,
    /// It was killed at its time limit.
    TimedOut = 4,
    /// It was killed for using more memory than it had.
    OutOfMemory = 5,
    /// A node failed under it.
    NodeFailure = 6,
    /// It was stopped to make room for another job.
    Preempted = 7,
}

/// What is known of a job once it has ended.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// `sizeof(foresched_outcome)`.
    pub size: usize,
    /// When it ended.
    pub time: f64,
    /// How long it ran, for a caller that reports no starts. At 0 it is the time since its start.
    pub runtime: f64,
    /// The most memory that it used, or 0.
    pub peak_bytes: u64,
    /// The memory that it was given, or 0 if that was its request.
    pub allocated_bytes: u64,
    /// A `foresched_ending`.
    pub ending: u64,
}

// SAFETY: it begins with its size, and has only numbers.
unsafe impl Growable for Outcome {}

impl Outcome {
    /// The time of the end, and the outcome.
    pub(crate) fn convert(self) -> Result<(Seconds, jobs::Outcome)> {
        let runtime = seconds(self.runtime, "outcome.runtime")?;
        let mut outcome = jobs::Outcome::new(runtime, self.status()?);
        if let Some(peak) = bytes(self.peak_bytes, "outcome.peak_bytes")? {
            outcome = outcome.with_peak_memory(peak);
        }
        if let Some(given) = bytes(self.allocated_bytes, "outcome.allocated_bytes")? {
            outcome = outcome.with_allocated(Resources::default().with(Resource::MEMORY, given));
        }
        Ok((seconds(self.time, "outcome.time")?, outcome))
    }

    fn status(&self) -> Result<jobs::Status> {
        use jobs::Status;
        let statuses = [
            (Ending::Unknown, Status::Unknown),
            (Ending::Completed, Status::Completed),
            (Ending::Failed, Status::Failed),
            (Ending::Cancelled, Status::Cancelled),
            (Ending::TimedOut, Status::TimedOut),
            (Ending::OutOfMemory, Status::OutOfMemory),
            (Ending::NodeFailure, Status::NodeFailure),
            (Ending::Preempted, Status::Preempted),
        ];
        let found = statuses.into_iter().find(|&(ending, _)| ending as u64 == self.ending);
        let unknown = || Failure::value("outcome.ending", "a foresched_ending", self.ending);
        found.map(|(_, status)| status).ok_or_else(unknown)
    }
}

/// An amount of memory, where 0 stands for one that is not known.
pub(crate) fn bytes(amount: u64, name: &str) -> Result<Option<u64>> {
    if amount > MAX_PEAK_BYTES {
        return Err(Failure::value(name, "in bytes, from 0 to 2^54", amount));
    }
    Ok(Some(amount).filter(|&amount| amount > 0))
}
