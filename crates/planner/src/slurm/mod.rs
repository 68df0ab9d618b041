//! Beside Slurm: the site factors to set, and what a request would get in a partition.
//!
//! The inputs are what [`trace_formats::slurm`] reads from Slurm's commands; running those is the
//! caller's part. The jobs of its queue also convert for [`Starts`](crate::starts::Starts), as
//! `Starts::new(&live, now, queue.jobs())`.

mod factors;
mod reasons;
mod sizing;

pub use factors::{FactorPlan, Journal};
pub use sizing::Sizing;
