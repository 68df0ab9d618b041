//! Jobs to simulate: generated ones, and variations on a log.

mod demonstration;
mod generator;
mod habit;
mod vary;

pub use demonstration::Demonstration;
pub use generator::Workload;
pub use vary::{perturb, scale_load};
