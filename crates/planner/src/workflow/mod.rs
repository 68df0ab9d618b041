//! When will a whole workflow finish?
//!
//! A [`History`] learns from earlier runs of an application, of any size. A forecast plays the run
//! out a few hundred times, each with the runtimes and the overhead of one earlier run, since the
//! tasks of a run are slow or fast together.
//!
//! ```
//! use planner::workflow::{Finish, History};
//! use predict_core::jobs::Seconds;
//! use predict_core::workflow::{Run, Task, Workflow};
//!
//! let workflow = Workflow::new(vec![Task::new("a", "build"), Task::new("b", "test").after(["a"])])?;
//! let mut earlier = Run::new(workflow.clone()).starting_at(Seconds::ZERO);
//! for (task, start, end) in [("a", 10, 110), ("b", 120, 420)] {
//!     earlier.start_task(task, Seconds::new(start))?;
//!     earlier.end_task(task, Seconds::new(end))?;
//! }
//! let mut history = History::default();
//! history.learn(&earlier)?;
//!
//! let Finish::Forecast(finish) = history.finish(&Run::new(workflow), Seconds::DAY)? else {
//!     panic!("both programs have run before");
//! };
//! assert!(finish.chance_by(Seconds::DAY + Seconds::new(900)) > 0.9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod draws;
mod history;
mod likeness;
mod overhead;
mod playout;
mod present;
mod programs;
mod question;
mod runtimes;
mod sample;
#[cfg(feature = "serde")]
mod serialize;
mod tuning;

pub use answer::{Finish, FinishForecast, Lack, ProgramForecast, Scenario, Unknown};
pub use history::History;
pub use question::Question;
