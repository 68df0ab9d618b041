//! The event engine.

mod actions;
mod active;
mod arrivals;
mod cluster;
mod driving;
mod event;
mod nodes;
mod refresh;
mod room;
mod roster;
mod settings;
mod simulation;
mod slots;
mod snapshot;
mod stepping;
mod store;

pub use active::{ActiveJob, Ticket};
pub use cluster::Cluster;
pub use event::{Event, EventKind};
pub(crate) use nodes::{Class, Nodes, Prospect};
pub use settings::{HardLimit, Settings};
pub use simulation::{OwnedSimulation, Simulation};
pub use snapshot::{Running, Snapshot, Usage};
use stepping::Engine;
pub(crate) use store::Log;
