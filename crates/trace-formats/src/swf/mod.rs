//! The Standard Workload Format of the Parallel Workloads Archive.
//!
//! A line is a `;` comment, or 18 fields separated by white space, with -1 for unknown. Further
//! fields are ignored. [`read()`] takes a whole log, [`Reader`] streams one, and [`write()`]
//! makes one.

mod fields;
mod header;
mod parts;
mod reader;
mod words;
mod writer;

#[cfg(feature = "job-logs")]
pub(crate) use fields::{format_of_record, is_as_wide_as_record};
pub use header::Header;
#[cfg(feature = "gwf")]
pub(crate) use reader::Parser;
pub use reader::{Reader, read};
pub use writer::write;
