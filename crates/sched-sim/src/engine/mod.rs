//! The event engine.

mod actions;
mod arrivals;
mod cluster;
mod driving;
mod event;
mod policy;
mod refresh;
mod room;
mod roster;
mod settings;
mod simulation;
mod slots;
mod snapshot;
mod stepping;
mod store;

pub use cluster::Cluster;
pub use event::{Event, EventKind};
pub use policy::Policy;
pub use settings::{HardLimit, Settings};
pub use simulation::{OwnedSimulation, Simulation};
pub use snapshot::{Running, Snapshot, Usage};
use stepping::Engine;

use crate::{ActiveJob, Ticket};
