//! The description of a cluster: its nodes and partitions, and the rules of its scheduler.
//!
//! A [`Site`] is plain data. With the `serde` feature it is the TOML file that `foresched site`
//! writes. [`Machine::new`](crate::Machine::new) checks it, and makes it ready to simulate.
//!
//! ```
//! use sched_sim::Machine;
//! use sched_sim::site::{NodeGroup, Partition, Site};
//!
//! let site = Site::default()
//!     .with_nodes(NodeGroup::new("c[01-16]", 64).with_memory(256 << 30))
//!     .with_nodes(NodeGroup::new("g[1-4]", 32).with_memory(512 << 30).with_resource("gpu:a100", 4))
//!     .with_partition(Partition::new("all", "c[01-16],g[1-4]"))
//!     .with_partition(Partition::new("gpu", "g[1-4]"));
//! assert_eq!(Machine::new(&site)?.procs(), 1_152);
//! # Ok::<(), sched_sim::site::SiteError>(())
//! ```

mod accounting;
mod coverage;
mod description;
mod error;
mod factor;
pub mod hostlist;
mod preemption;
mod reservation;
mod scheduler;
#[cfg(feature = "serde")]
mod units;

pub use accounting::{Account, Amounts, Limits, Qos, User};
pub use coverage::Assumptions;
pub use description::{NodeGroup, Outage, OutageKind, Partition, Site, resource_named};
pub use error::SiteError;
pub use factor::{FactorForm, FactorRule};
pub use preemption::Preemption;
pub use reservation::Reservation;
pub use scheduler::{Scheduler, Weights};

#[cfg(feature = "serde")]
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(feature = "serde")]
const fn one() -> u32 {
    1
}

#[cfg(feature = "serde")]
const fn is_one(value: &u32) -> bool {
    *value == 1
}
