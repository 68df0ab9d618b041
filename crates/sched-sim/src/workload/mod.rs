//! Jobs to simulate: generated ones, and variations on a log.

#[cfg(feature = "slurm")]
mod demonstration;
mod generator;
mod habit;
mod vary;

#[cfg(feature = "slurm")]
pub use demonstration::Demonstration;
pub use generator::Workload;
pub(crate) use vary::shift;
pub use vary::{perturb, scale_load};
