//! Scoring predictors on a log without letting them see the future.
//!
//! A [`Split`] divides the jobs into a [`Partition`], which scores either a `RuntimePredictor`
//! that is told of events as they happened, or a [`Regressor`](crate::Regressor) that is fitted
//! once on the training jobs.

mod memory;
mod partition;
mod replay;
mod scores;
mod split;
mod test_period;
mod waits;

pub(crate) use memory::replay_memory;
pub use memory::{MemoryScores, MemorySetup, Sizer, Sizing};
pub use partition::Partition;
pub use replay::{Moment, replay};
pub use scores::{Evaluation, Scores};
pub use split::Split;
pub use test_period::TestPeriod;
pub(crate) use waits::replay_waits;
pub use waits::{WaitEvaluation, WaitScores};
