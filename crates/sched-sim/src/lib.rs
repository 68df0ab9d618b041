//! An exact, fast simulator of batch schedulers.
//!
//! A [`Simulation`] replays jobs on one pool of processors, or on a [`Machine`] of nodes that a
//! [`site`] describes. A [`Policy`] decides what starts, from the forecasts of any
//! [`RuntimePredictor`]; neither sees a runtime before the job has ended.
//!
//! ```
//! use predict_core::jobs::LastTwo;
//! use sched_sim::policy::Backfilling;
//! use sched_sim::{Settings, Simulation, Unwatched, Workload};
//!
//! let workload = Workload { jobs: 2_000, ..Workload::default() };
//! let jobs = workload.generate()?;
//!
//! // EASY++ is shortest-first backfilling, the mean of the last two runtimes, and stepped
//! // corrections, which are the default.
//! let settings = Settings::new(workload.procs);
//! let simulation = Simulation::new(&jobs, settings, Backfilling::easy_sjbf(), LastTwo::default())?;
//! let metrics = simulation.run(&mut Unwatched)?.metrics();
//! assert_eq!(metrics.jobs, 2_000);
//! assert!(metrics.bounded_slowdown >= 1.0);
//! # Ok::<(), sched_sim::Error>(())
//! ```
//!
//! The crate does no I/O and reads no clock. The same input gives the same schedule everywhere.
//!
//! Without its default features it is the engine, machines, general policies and metrics.
//!
//! | Feature | Adds |
//! |---|---|
//! | `slurm` | Slurm's rules as `policy::SitePolicy`, the site factor, and the demonstration's cluster |
//! | `logged` | `logged`: why the jobs of a log waited, and what they wasted |
//! | `fit` | `fit`: a site from a log; brings `slurm` and `logged` |
//! | `grid` | `grid`: the experiment of the site-selection paper |
//! | `parallel` | threads for comparisons; results do not change |
//! | `serde` | saving metrics and sites; not a default |
//!
//! [`RuntimePredictor`]: predict_core::RuntimePredictor

#![cfg_attr(
    not(feature = "fit"),
    allow(dead_code, unused_imports, reason = "the core has helpers that only its features call")
)]

mod active;
pub mod correction;
mod engine;
mod error;
mod feedback;
#[cfg(feature = "fit")]
pub mod fit;
mod free_processors;
#[cfg(feature = "grid")]
pub mod grid;
mod log;
#[cfg(feature = "logged")]
pub mod logged;
mod machine;
pub mod metrics;
pub mod policy;
mod schedule;
pub mod site;
mod starts;
#[cfg(test)]
mod testing;
pub mod workload;

pub use active::{ActiveJob, Ticket};
pub use engine::{
    Cluster, Event, EventKind, HardLimit, OwnedSimulation, Policy, Running, Settings, Simulation,
    Snapshot, Usage,
};
pub use error::Error;
pub use feedback::Feedback;
pub use machine::{Machine, Placement, Rejection, infer_requests};
pub use metrics::Metrics;
pub use predict_core::{Progress, Unwatched};
pub use schedule::{Fate, Run, Schedule, Segment};
pub use starts::{Futures, Timing};
pub use workload::Workload;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
