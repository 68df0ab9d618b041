//! The default predictor, which learns from the jobs as they finish.
//!
//! A [`Learned`] keeps running summaries of each user's recent jobs, and boosted trees that turn
//! them into a distribution. It needs no training to begin with.
//! Refitting takes a fraction of a second, and is handed to the caller as a task:
//!
//! ```
//! use predict_core::jobs::*;
//! use runtime_ml::Unwatched;
//! use runtime_ml::learned::Learned;
//!
//! let mut predictor = Learned::default();
//! let job = |id: i64| {
//!     Submission::new(JobId(id as u64), Seconds::HOUR * id, 8).with_user("ada").with_request(Seconds::DAY)
//! };
//! assert_eq!(predictor.forecast(&job(0)).map(|f| f.median()), Some(86_400.0));
//!
//! for job in (0..300).map(job) {
//!     predictor.on_submit(&job);
//!     predictor.on_start(&job, job.time);
//!     let outcome = Outcome::new(Seconds::new(600), Status::Completed);
//!     predictor.on_finish(&job, &outcome, job.time + outcome.runtime);
//!     if let Some(task) = predictor.take_refit_task() {
//!         // A scheduler would send the task to another thread, and install the result later.
//!         predictor.install(task.run(&mut Unwatched)?);
//!     }
//! }
//! assert_eq!(predictor.forecast(&job(300)).map(|f| f.median()), Some(600.0));
//! # Ok::<(), runtime_ml::Error>(())
//! ```

mod attributes;
mod ballots;
mod features;
mod finished;
mod history;
mod neighbours;
mod outlook;
mod overruns;
mod predictor;
mod refit;
mod refit_at_once;
#[cfg(feature = "serde")]
mod saved;
mod slopes;
mod survival;
mod tuning;
mod votes;

pub use predictor::Learned;
pub use refit_at_once::{RefitAtOnce, Refittable};

pub use crate::online::{LearnedParams, Refit, RefitTask};
