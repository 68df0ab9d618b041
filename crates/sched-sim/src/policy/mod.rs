//! Scheduling policies, and the trait for writing one.
//!
//! | Policy | Made by | A pass takes |
//! |---|---|---|
//! | First come, first served | [`Backfilling::fcfs`] | log n a job started |
//! | Shortest job first | [`Backfilling::sjf`] | log n a job started |
//! | EASY | [`Backfilling::easy`] | s log n a job started |
//! | EASY, shortest backfilled first | [`Backfilling::easy_sjbf`] | s log n a job started |
//! | Predictive | [`Backfilling::predictive`] | s log n a job started |
//! | Shortest remaining time | [`ShortestRemaining`] | log n a job started or preempted |
//! | Conservative | [`Conservative`] | d (d + r) |
//! | Workflows, the least work left first | [`LeastWorkLeft`] | log n a job started |
//! | None: the caller decides | [`Manual`] | nothing |
//! | The site's own, on nodes | [`SitePolicy`] | d² r, and far less while the machine is full |
//! | The same with a [`SiteFactor`] from forecasts | [`SitePolicy::predictive`] | the same |
//!
//! Here n jobs are active, s is the number of different sizes among the waiting jobs that fit the
//! free processors, d jobs hold reservations and r are running. On nodes every policy also looks
//! at the nodes that have room, for each job that it places.

mod backfilling;
mod backfilling_on_nodes;
mod conservative;
mod index;
mod least_work_left;
mod order;
mod shortest_remaining;
#[cfg(feature = "slurm")]
mod site;

pub use backfilling::{Backfilling, Guard};
pub use conservative::Conservative;
pub use least_work_left::LeastWorkLeft;
pub use order::{
    BackfillOrder, ExpansionFactor, Hedged, InOrder, Priority, QueueOrder, ShortestFirst,
};
pub use shortest_remaining::ShortestRemaining;
#[cfg(feature = "slurm")]
pub use site::{FactorChange, Reordering, SiteFactor, SitePolicy, WaitingJob};

pub use crate::engine::Policy;
use crate::{Cluster, Error};

/// Starts nothing, and so leaves every decision to whoever [drives](crate::Simulation::start) the
/// simulation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manual;

impl Policy for Manual {
    fn schedule(&mut self, _: &mut Cluster<'_>) -> Result<(), Error> {
        Ok(())
    }
}
