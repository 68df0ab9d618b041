//! The readers and writers, through their public interface.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

#[cfg(feature = "bif")]
mod bif;
#[cfg(feature = "job-logs")]
mod job_logs;
#[cfg(feature = "series")]
mod scontrol;
mod series;
#[cfg(feature = "series")]
mod series_each;
#[cfg(feature = "site")]
mod site;
#[cfg(feature = "slurm")]
mod slurm;
#[cfg(all(feature = "jaeger", feature = "otlp", feature = "zipkin"))]
mod spans;
#[cfg(feature = "swf")]
mod swf;
#[cfg(feature = "times")]
mod times;
#[cfg(feature = "wfformat")]
mod wfformat;
