//! Job runtime prediction that cannot see the future.
//!
//! | Module | Holds |
//! |---|---|
//! | [`learned`] | The default predictor: a mean, a median and a calibrated bound, learned online |
//! | [`wait`] | The same for how long a job will wait in the queue |
//! | [`memory`] | How much memory a job will need, and how much to ask for |
//! | [`live`] | Those predictors behind a scheduler's hooks, and their saved form |
//! | `protocol` | The JSON lines that drive it from other languages (feature `protocol`) |
//! | [`evaluate`] | Splits, replay and scores, for any predictor |
//! | [`boost`] | A gradient booster on oblivious trees, for any [`Table`] |
//! | [`paper`] | The features and the model of the runtime-prediction paper |
//! | `study` | The rest of that paper's study (feature `study`) |
//!
//! ```
//! use predict_core::jobs::*;
//! use runtime_ml::Unwatched;
//! use runtime_ml::evaluate::Split;
//! use runtime_ml::learned::RefitAtOnce;
//!
//! // Two users who each ask for a day, and need a minute or an hour.
//! let job = |id: u64| {
//!     let (user, runtime) = [("ada", Seconds::MINUTE), ("bob", Seconds::HOUR)][id as usize % 2];
//!     let submission = Submission::new(JobId(id), Seconds::HOUR * id as i64, 4);
//!     let submission = submission.with_user(user).with_request(Seconds::DAY);
//!     Job { submission, outcome: Outcome::new(runtime, Status::Completed) }
//! };
//! let jobs: Vec<Job> = (0..500).map(job).collect();
//!
//! let partition = Split::Temporal.apply(&jobs, 0)?;
//! let scores = partition.score_online(&mut RefitAtOnce::default(), &mut Unwatched)?.scores();
//! assert!(scores.mae < 1.0);
//! # Ok::<(), runtime_ml::Error>(())
//! ```
//!
//! The crate does no I/O, reads no clock and spawns no thread. The same input and seed give the
//! same bits at any thread count.

pub mod boost;
mod columns;
mod error;
pub mod evaluate;
pub mod learned;
pub mod live;
mod log_time;
pub mod memory;
mod online;
pub mod paper;
mod parallel;
#[cfg(feature = "protocol")]
pub mod protocol;
mod regressor;
#[cfg(feature = "serde")]
mod stored;
#[cfg(feature = "study")]
pub mod study;
mod table;
#[cfg(test)]
mod testing;
mod trees;
mod vector;
pub mod wait;
#[cfg(feature = "serde")]
mod wire;

pub use error::{Error, LoadError};
pub use predict_core::jobs::Label;
pub use predict_core::{Progress, Unwatched};
pub use regressor::{Model, Regressor};
pub use table::{Category, Table};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
