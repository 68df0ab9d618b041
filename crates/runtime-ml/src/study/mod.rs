//! The whole study of the runtime-prediction [paper](crate::paper), runnable on any log.
//!
//! ```
//! use predict_core::jobs::*;
//! use runtime_ml::Unwatched;
//! use runtime_ml::evaluate::Split;
//! use runtime_ml::study::{Algorithm, Baseline, Encoding};
//!
//! let job = |id: u64| {
//!     let (user, runtime) = [("ada", 60), ("bob", 900)][id as usize % 2];
//!     let submission = Submission::new(JobId(id), Seconds::HOUR * id as i64, 1).with_user(user);
//!     Job { submission, outcome: Outcome::new(Seconds::new(runtime), Status::Completed) }
//! };
//! let jobs: Vec<Job> = (0..500).map(job).collect();
//! let partition = Split::Temporal.apply(&jobs, 0)?;
//!
//! let baseline = partition.score_baseline(Baseline::Median(Key::User));
//! assert_eq!(baseline.scores().mae, 0.0);
//! let tree = Algorithm::DecisionTree.regressor(Encoding::OneHot, 0);
//! let evaluation = partition.score_table(&*tree, &partition.features(), &mut Unwatched)?;
//! assert!(evaluation.scores().mae < 0.01);
//! # Ok::<(), runtime_ml::Error>(())
//! ```

mod algorithm;
mod analysis;
mod baseline;
mod depthwise;
mod encoding;
mod ensemble;
mod linear;
mod method;
mod nearest;
mod scaling;
mod scorecard;
mod tuning;

pub use algorithm::Algorithm;
pub use analysis::{Entropy, Importance};
pub use baseline::Baseline;
pub use encoding::{Encoded, Encoding};
pub use ensemble::{Combination, TreeEnsemble};
pub use linear::Linear;
pub use method::{Method, Setup};
pub use nearest::NearestNeighbours;
pub use scorecard::{LengthScores, MethodScores, MethodWaitScores, Scorecard, WaitScorecard};
pub use tuning::{Grid, Trial, Tuning};
