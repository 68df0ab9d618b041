//! Job logs: what every format is read into, and `read`, which tells the formats apart.
//!
//! A job is used if it has finished, with a runtime and a processor count above 0 and a submit time
//! of 0 or more. Every other record is counted under its [`SkipReason`].

#![cfg_attr(
    not(feature = "job-logs"),
    allow(dead_code, unused_imports, reason = "each format uses a part")
)]

#[cfg(feature = "job-table")]
pub(crate) mod columns;
mod field;
mod format;
mod log;
mod problem;
#[cfg(feature = "job-logs")]
mod reader;
mod record;

pub use field::Field;
pub use format::Format;
pub(crate) use log::LabelNames;
#[cfg(feature = "slurm")]
pub(crate) use log::SLURM_SAMPLING;
pub use log::{JobLog, MAX_JOBS};
pub use problem::Problem;
#[cfg(feature = "job-logs")]
pub use reader::{Reader, read};
pub(crate) use record::{MAX_SECONDS, archive_status, usable, wall_clock};
pub use record::{Record, SkipReason};
#[cfg(feature = "job-table")]
pub use {crate::table::Unit, columns::options::Options};
