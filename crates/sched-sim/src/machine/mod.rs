//! A machine of nodes: what it has, what a job needs of it, and what is free where.

mod accounts;
mod calendar;
mod closures;
mod demand;
mod layout;
mod ledger;
mod node_set;
mod nodes;
mod occupancy;
mod placement;
mod pools;
#[cfg(test)]
mod reference;
mod rejection;
mod requests;
mod runs;
mod selection;
mod terms;
mod view;

pub(crate) use accounts::{Accounts, Association, Charge};
pub(crate) use calendar::Calendar;
pub(crate) use closures::Closure;
pub(crate) use demand::Demand;
pub use layout::Machine;
pub(crate) use layout::{CPUS, Group, Layout, MEMORY};
pub(crate) use ledger::Ledger;
pub(crate) use node_set::{NodeSet, Word};
pub(crate) use nodes::{Class, Nodes, Prospect, Seat};
pub(crate) use occupancy::Occupancy;
pub use placement::Placement;
pub(crate) use placement::Share;
pub use rejection::Rejection;
pub(crate) use requests::held;
pub use requests::infer_requests;
pub(crate) use terms::TokenKind;
pub(crate) use view::View;
