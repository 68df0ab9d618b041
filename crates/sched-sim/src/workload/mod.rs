//! Jobs to simulate: generated ones, and variations on a log.

mod generator;
mod habit;
mod vary;

pub use generator::Workload;
pub use vary::{perturb, scale_load};
