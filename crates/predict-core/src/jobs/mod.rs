//! Jobs, and the trait for forecasting how long they will run.
//!
//! What is known at submission ([`Submission`]) and what is known only afterwards ([`Outcome`])
//! are separate types. A forecast is made from the first, so a leak does not compile.

mod adapter;
mod distribution;
mod forecast;
mod job;
mod label;
mod length;
mod predictor;
mod seconds;

pub use adapter::{Key, LastTwo, PerKey};
pub use distribution::Distribution;
pub use forecast::Forecast;
pub use job::{Job, JobId, Outcome, Status, Submission};
pub use label::Label;
pub use length::Length;
pub use predictor::{Oracle, Requested, RuntimePredictor};
pub use seconds::Seconds;
