//! Answers that need both forecasts and a simulator.
//!
//! | Module | Answers |
//! |---|---|
//! | [`starts`] | When will the jobs of a live queue start and end, and when would a new one? |
//! | [`compare`] | How do policies, predictors or sites compare, over repeated runs of a log? |
//! | [`advice`] | What should a program ask for, and what would the site gain if all did? |
//! | [`workflow`] | When will a whole graph of tasks finish, and what holds it up? |
//! | [`factor`] | Which site factor suits a site, by its own history? |
//! | `report` | Why do a cluster's jobs wait, and what would priorities from forecasts change? |
//! | `slurm` | Which site factors should be set, and what would a request get in a partition? |
//!
//! The last two are features of the same names, and are on by default.
//!
//! ```
//! use planner::Unwatched;
//! use planner::compare::{Contender, Replay};
//! use sched_sim::{Settings, Workload};
//!
//! let jobs = Workload { jobs: 2_000, ..Workload::default() }.generate()?;
//! let contenders = [Contender::FCFS, Contender::EASY];
//! let comparison = Replay::new(Settings::new(256)).compare(&jobs, &contenders, &Unwatched)?;
//! for result in &comparison.results {
//!     println!("{}: {:.0} s", result.contender, result.metrics.wait.mean);
//! }
//! # Ok::<(), planner::Error>(())
//! ```
//!
//! The crate does no I/O and reads no clock. The same input and seed give the same answers.

pub mod advice;
pub mod compare;
mod error;
pub mod factor;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "slurm")]
pub mod slurm;
pub mod starts;
mod watcher;
pub mod workflow;

pub use error::Error;
pub use predict_core::{Progress, Unwatched};
pub use watcher::Watcher;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
