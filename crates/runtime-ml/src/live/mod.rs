//! A [`Learned`](crate::learned::Learned) predictor behind a real scheduler's hooks.
//!
//! Hooks are untidy: they name jobs by text, repeat themselves, come late or never. [`Live`] turns
//! them into the orderly events that a predictor expects. It does the same for a scheduler that is
//! only looked at now and then: see [`Live::follow`]. With the `serde` feature it saves to bytes,
//! as the predictor itself does.
//!
//! ```
//! use predict_core::jobs::{JobId, Seconds, Status, Submission};
//! use runtime_ml::live::Live;
//!
//! let mut live = Live::default();
//! let job = |time| Submission::new(JobId(0), Seconds::new(time), 4).with_user("ada");
//! live.submit("7", job(0))?;
//! live.start("7", Seconds::new(5))?;
//! live.finish("7", Seconds::new(305), Status::Completed, None)?;
//! assert_eq!(live.submit("8", job(400))?.map(|forecast| forecast.median()), Some(300.0));
//! assert!(live.start("7", Seconds::new(401)).is_err());
//! # Ok::<(), runtime_ml::live::EventError>(())
//! ```

mod clock;
mod ended;
mod error;
mod expiry;
mod follow;
mod ledger;
mod questions;
#[cfg(feature = "serde")]
mod saved;
#[cfg(feature = "serde")]
mod saved_request;
mod session;
mod steps;
mod tally;

pub use clock::{check_time, local_time};
pub use error::EventError;
pub use follow::Look;
pub use questions::Standing;
pub use session::{Live, Refits};
pub use tally::{Accuracy, Tally};
