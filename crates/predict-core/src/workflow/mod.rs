//! Workflows: acyclic graphs of tasks, and how far a run of one has come.
//!
//! A [`Workflow`] holds only what is known beforehand. A [`Run`] adds what has happened.
//!
//! ```
//! use predict_core::jobs::Seconds;
//! use predict_core::workflow::{Run, Task, Workflow};
//!
//! let workflow = Workflow::new(vec![
//!     Task::new("a.o", "compile"),
//!     Task::new("b.o", "compile").with_attribute("lines", 900.0),
//!     Task::new("app", "link").with_procs(4).after(["a.o", "b.o"]),
//! ])?;
//! let mut run = Run::new(workflow).starting_at(Seconds::ZERO).on_procs(8);
//! run.start_task("a.o", Seconds::new(2))?;
//! run.end_task("a.o", Seconds::new(9))?;
//! assert_eq!(run.progress()[0].runtime, Some(Seconds::new(7)));
//! # Ok::<(), predict_core::workflow::Error>(())
//! ```
//!
//! Jobs with dependencies are the same thing: see [`Run::jobs`], [`Run::of_jobs`] and
//! [`Run::of_records`].

mod error;
mod graph;
mod jobs;
mod run;
mod task;

pub use error::Error;
pub use graph::Workflow;
pub use jobs::{MEMBERSHIP, STEP, membership, step, workflows_among};
pub use run::{Run, TaskProgress};
pub use task::Task;
