//! Beside Slurm: its queue for forecasts of starts, the site factors to set, and what a request would get in a partition.
//!
//! The inputs are what [`trace_formats::slurm`] reads from Slurm's commands; running those is the
//! caller's part.

mod factors;
mod offers;
mod order;
mod queue;
mod reasons;
mod sizing;

pub use factors::{FactorPlan, Journal, weights};
pub use offers::{Barred, offers};
pub use queue::{dependencies, is_worth_showing, queued};
pub use reasons::site_has_changed;
pub use sizing::as_granted;
