//! The planner, as its users call it.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod advice;
mod comparisons;
mod factors;
mod reports;
mod slurm;
mod starts;
mod workflows;
