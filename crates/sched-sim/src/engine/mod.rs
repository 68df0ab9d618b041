//! The event engine.

mod active;
mod arrivals;
mod cluster;
mod dependencies;
mod event;
mod nodes;
mod owned;
mod refresh;
mod room;
mod settings;
mod simulation;
mod slots;
mod snapshot;

pub use active::{ActiveJob, Ticket};
pub use cluster::Cluster;
pub use event::{Event, EventKind};
pub(crate) use nodes::{Class, Nodes, Prospect};
pub use owned::OwnedSimulation;
pub use settings::{HardLimit, Settings};
pub use simulation::Simulation;
pub use snapshot::{Running, Snapshot, Usage};
