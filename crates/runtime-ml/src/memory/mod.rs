//! How much memory a job will need at its peak, and how much to ask for.
//!
//! [`LearnedMemory`] hears the same events as a predictor of runtimes. It needs no refits, so it is
//! of use from a program's second run. A [`Live`](crate::live::Live) predictor has one.
//!
//! ```
//! use predict_core::jobs::*;
//! use runtime_ml::memory::{FailureCost, LearnedMemory};
//!
//! const GIB: u64 = 1 << 30;
//! let job = |id| {
//!     let job = Submission::new(JobId(id), Seconds::ZERO, 4).with_name("align");
//!     job.with_amount(Resource::MEMORY, 64 * GIB)
//! };
//! let mut memory = LearnedMemory::new();
//! for id in 0..30 {
//!     let outcome = Outcome::new(Seconds::HOUR, Status::Completed);
//!     memory.on_finish(&job(id), &outcome.with_peak_memory(10 * GIB + id * GIB / 30));
//! }
//! let forecast = memory.forecast(&job(30)).unwrap();
//! let ask = forecast.ask(FailureCost::default());
//! assert!((11 * GIB..16 * GIB).contains(&ask));
//! assert!(forecast.after_failure(ask).ask(FailureCost::default()) > ask);
//! ```

mod evidence;
mod forecast;
mod predictor;
mod run;
#[cfg(feature = "serde")]
mod saved;
mod slope;
mod tuning;

pub use forecast::{FailureCost, MemoryForecast, MemorySummary};
pub use predictor::LearnedMemory;
pub use run::{MAX_PEAK_BYTES, Need};
