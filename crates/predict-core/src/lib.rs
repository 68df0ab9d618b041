//! The two predictor traits of foresched, and the predictors that need no training.
//!
//! - [`series`]: observe a value, predict the next.
//! - [`sites`]: profile the sites of a grid from probes, and choose the best.
//! - [`jobs`]: hear of a cluster's jobs, forecast how long a new one will run.
//! - [`workflow`]: graphs of tasks, and how far a run of one has come.
//!
//! The crate is `no_std` with `alloc`. It does no I/O and reads no clock.

#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

pub mod jobs;
mod probability;
mod progress;
pub mod series;
pub mod sites;
pub mod workflow;

pub use jobs::RuntimePredictor;
pub use probability::{InvalidProbability, Probability};
pub use progress::{Cancelled, Progress, Unwatched};
pub use series::Predictor;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
