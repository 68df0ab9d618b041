//! The commands, run as a user runs them.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod forecast;
mod infer;
mod inspect;
mod jobs;
mod latency;
mod outputs;
#[cfg(unix)]
mod slurm;
mod support;
mod workflows;
