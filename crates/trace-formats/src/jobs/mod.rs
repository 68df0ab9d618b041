//! Job logs: what every format is read into, and `read`, which tells the formats apart.
//!
//! A job is used if it has finished, with a runtime and a processor count above 0 and a submit time
//! of 0 or more. Every other record is counted under its [`SkipReason`].

#![cfg_attr(
    not(any(feature = "job-csv", feature = "sacct", feature = "swf")),
    allow(dead_code, unused_imports, reason = "only a format's reader uses these")
)]

#[cfg(feature = "job-logs")]
mod detect;
mod field;
mod format;
mod log;
#[cfg(feature = "job-table")]
mod options;
mod problem;
mod record;
#[cfg(feature = "job-table")]
mod table;
#[cfg(feature = "job-table")]
mod unit;

#[cfg(feature = "job-logs")]
pub use detect::read;
pub use field::Field;
pub use format::Format;
pub use log::{JobLog, MAX_JOBS};
#[cfg(feature = "job-table")]
pub use options::Options;
pub use problem::Problem;
pub(crate) use record::{MAX_SECONDS, archive_status, usable, wall_clock};
pub use record::{Record, SkipReason};
#[cfg(feature = "job-table")]
pub(crate) use table::read as read_table;
#[cfg(feature = "sacct")]
pub(crate) use table::{is_limit, state};
#[cfg(feature = "job-table")]
pub use unit::Unit;
