//! Readers and writers for job logs, resource series and traces, over [`Read`] and [`Write`].
//!
//! Each format is a feature. Text may be UTF-8, or UTF-16 with a byte-order mark. An [`Error`]
//! says where the input was wrong and what was expected there.
//!
//! ```
//! # #[cfg(feature = "swf")] {
//! let text = "; MaxProcs: 64\n1 0 5 120 4 -1 -1 4 600 -1 1 3 1 -1 1 -1 -1 -1\n";
//! let log = trace_formats::swf::read(text.as_bytes())?;
//! assert_eq!(log.procs, Some(64));
//! assert_eq!(log.jobs[0].outcome.runtime.whole(), 120);
//! # }
//! # Ok::<(), trace_formats::Error>(())
//! ```
//!
//! [`Read`]: std::io::Read
//! [`Write`]: std::io::Write

#[cfg(all(doctest, feature = "job-logs"))]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(feature = "batsim")]
pub mod batsim;
#[cfg(feature = "bif")]
pub mod bif;
mod error;
#[cfg(feature = "grid-engine")]
pub mod grid_engine;
#[cfg(feature = "gwf")]
pub mod gwf;
#[cfg(feature = "job-csv")]
pub mod job_csv;
#[cfg(feature = "jobs")]
pub mod jobs;
#[cfg(feature = "json")]
mod json;
mod limits;
#[cfg(feature = "lsf")]
pub mod lsf;
#[cfg(feature = "pbs")]
pub mod pbs;
#[cfg(feature = "sacct")]
pub mod sacct;
#[cfg(feature = "series")]
pub mod series;
#[cfg(feature = "site")]
pub mod site;
#[cfg(feature = "slurm")]
pub mod slurm;
#[cfg(feature = "slurm-json")]
pub mod slurm_json;
#[cfg(any(feature = "job-table", feature = "site"))]
mod slurm_values;
#[cfg(feature = "spans")]
pub mod spans;
#[cfg(feature = "swf")]
pub mod swf;
#[cfg(feature = "table")]
pub mod table;
pub mod text;
#[cfg(feature = "times")]
pub mod times;
#[cfg(feature = "table")]
pub mod timestamp;
#[cfg(feature = "workflow-runs")]
pub mod wfformat;

pub use error::{Error, ErrorKind};
