//! What a schedule was like: for all jobs, by class, over time and over repeated runs.

mod compare;
mod summary;
mod timeline;

pub use compare::{Interval, compare};
pub use summary::{Metrics, Size};
pub use timeline::Period;
