//! The model of Shafin and Ahmed, "Leakage-Safe and Scheduler-Aware Machine Learning for Grid Job
//! Runtime Prediction" (arXiv:2609.13701): boosted trees on what is known at submission.

mod features;
mod model;

pub use features::{Feature, FeatureGroup, Features};
pub use model::{PaperModel, booster, params};
