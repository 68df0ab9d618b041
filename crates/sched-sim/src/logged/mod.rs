//! What a log shows by itself, with no simulation: why its jobs waited, and what they wasted.
//!
//! ```
//! use sched_sim::logged::Waste;
//! use sched_sim::Workload;
//!
//! let jobs = Workload { jobs: 500, ..Workload::default() }.generate()?;
//! let by_user = Waste::by(&jobs, |job| job.submission.user);
//! assert!(by_user[0].1.unused_limit >= by_user[1].1.unused_limit);
//! # Ok::<(), sched_sim::Error>(())
//! ```

mod holding;
mod programs;
mod reasons;
mod waste;

pub(crate) use holding::{Holding, moments};
pub use programs::{
    Grouping, Program, USUAL_RUNS, enough_time, runs_by_program, shows_runtime, usual_programs,
};
pub use reasons::{Reason, Waited, why_jobs_waited};
pub use waste::Waste;
