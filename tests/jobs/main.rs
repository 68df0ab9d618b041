//! The commands on job logs, run as a user runs them.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod evaluate;
mod general;
mod predict;
mod real_data;
mod report;
#[cfg(unix)]
mod serving;
mod simulate;
mod support;
