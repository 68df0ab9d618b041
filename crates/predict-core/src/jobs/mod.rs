//! Jobs, and the trait for forecasting how long they will run.
//!
//! What is known at submission ([`Submission`]) and what is known only afterwards ([`Outcome`])
//! are separate types. A forecast is made from the first, so a leak does not compile.

mod adapter;
mod attribute;
mod constraints;
mod distribution;
mod features;
mod forecast;
mod job;
mod label;
mod length;
mod outcome;
mod period;
mod predictor;
mod quantile_curve;
mod record;
mod resources;
mod seconds;
mod state;
mod submission;
mod sum;
mod wait;

pub use adapter::{Key, LastTwo, PerKey};
pub use attribute::Attribute;
pub use constraints::Constraints;
pub use distribution::Distribution;
pub use features::{Features, InvalidFeatures};
pub use forecast::Forecast;
pub use job::Job;
pub use label::Label;
pub use length::Length;
pub use outcome::{Outcome, Status};
pub use period::submission_period;
pub use predictor::{Oracle, Requested, RuntimePredictor};
pub use record::{JobRecord, Phase};
pub use resources::{Resource, Resources};
pub use seconds::Seconds;
pub use state::{State, time_limit};
pub use submission::{ArrayTask, Dependency, JobId, Submission};
pub use wait::{Wait, WaitPredictor};
