//! The event engine.

mod active;
mod cluster;
mod settings;
mod simulation;
mod slots;

pub use active::{ActiveJob, Ticket};
pub use cluster::Cluster;
pub use settings::{HardLimit, Settings};
pub use simulation::{Event, EventKind, Simulation};
