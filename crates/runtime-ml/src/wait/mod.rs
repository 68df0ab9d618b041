//! When a job will start, learned from the queue.
//!
//! [`LearnedWaits`] is a [`Learned`](crate::learned::Learned) that also keeps count of what waits
//! and what runs. It hears the same events, and needs no description of the site.
//!
//! ```
//! use predict_core::jobs::*;
//! use runtime_ml::Unwatched;
//! use runtime_ml::learned::LearnedParams;
//! use runtime_ml::wait::LearnedWaits;
//!
//! // Each morning Ada submits six jobs of an hour, and they run one after another.
//! let job = |id: i64| {
//!     let submission = Submission::new(JobId(id as u64), Seconds::DAY * (id / 6), 8).with_user("ada");
//!     let mut outcome = Outcome::new(Seconds::HOUR, Status::Completed);
//!     outcome.wait = Some(Seconds::HOUR * (id % 6));
//!     Job { submission, outcome }
//! };
//! let past: Vec<Job> = (0..600).map(job).collect();
//! let mut predictor = LearnedWaits::train(LearnedParams::default(), &past, &mut Unwatched)?;
//!
//! // One runs and two wait. When would a fourth start?
//! let [first, second, third, fourth] = [600, 601, 602, 603].map(|id| job(id).submission);
//! predictor.on_submit(&first);
//! predictor.on_start(&first, first.time);
//! predictor.on_submit(&second);
//! predictor.on_submit(&third);
//! let wait = predictor.wait(&fourth, fourth.time).forecast().unwrap();
//! assert!((wait.median() / 3_600.0 - 3.0).abs() < 0.3);
//! # Ok::<(), runtime_ml::Error>(())
//! ```

mod active;
mod features;
mod groups;
mod predictor;
mod queue;
mod recent;
mod refit;
#[cfg(feature = "serde")]
mod saved;
mod starts;
mod tuning;

pub use predictor::LearnedWaits;
pub use recent::RecentWaits;
