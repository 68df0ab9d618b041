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
mod order;
mod shortest_remaining;
#[cfg(feature = "slurm")]
mod site;

pub use backfilling::{Backfilling, Guard};
pub use conservative::Conservative;
pub use order::{
    BackfillOrder, ExpansionFactor, Hedged, InOrder, Priority, QueueOrder, ShortestFirst,
};
pub use shortest_remaining::ShortestRemaining;
#[cfg(feature = "slurm")]
pub use site::{FactorChange, Reordering, SiteFactor, SitePolicy, WaitingJob};

use crate::{ActiveJob, Cluster, Error, Usage};

/// Decides which waiting jobs start.
///
/// Only [`schedule`](Self::schedule) is required: the [`Cluster`] lists the jobs. The other
/// methods are for policies that keep an index of their own.
///
/// ```
/// use sched_sim::{Cluster, Error, Policy};
///
/// /// Starts the widest job that fits, again and again.
/// struct WidestFirst;
///
/// impl Policy for WidestFirst {
///     fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
///         loop {
///             let fitting = cluster.waiting().filter(|job| cluster.fits(job.ticket));
///             let Some(widest) = fitting.max_by_key(|job| job.procs) else { return Ok(()) };
///             cluster.start(widest.ticket)?;
///         }
///     }
/// }
/// ```
pub trait Policy {
    /// One pass, after all the ends and submissions of an instant.
    ///
    /// # Errors
    /// Whatever the cluster refused. It ends the simulation.
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error>;

    /// `job` joined the queue.
    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        let _ = job;
    }

    /// Whether waiting jobs should get new forecasts as their users' other jobs end. It is asked
    /// once, before the first job. Each end refreshes at most 16 jobs, which take turns.
    fn wants_refreshes(&self) -> bool {
        false
    }

    /// A waiting job got a new forecast, and with it a new estimate.
    fn on_refresh(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        let _ = (before, after);
    }

    /// A running job outlived its estimate, or its limit changed.
    fn on_correction(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        let _ = (before, after);
    }

    /// `job` ended.
    fn on_end(&mut self, job: &ActiveJob<'_>) {
        let _ = job;
    }

    /// `job` left the queue without starting: it was cancelled, held or changed, or the nodes that
    /// it needs are gone for good. A job that was changed comes back through `on_submit`.
    fn on_withdraw(&mut self, job: &ActiveJob<'_>) {
        let _ = job;
    }

    /// `job` was [started from outside](crate::Simulation::start), and not by this policy.
    fn on_outside_start(&mut self, cluster: &Cluster<'_>, job: &ActiveJob<'_>) {
        let _ = cluster;
        self.on_withdraw(job);
    }

    /// An outage began or ended, or nodes were added or removed.
    fn on_machine_change(&mut self) {}

    /// The simulation begins from a [`Snapshot`](crate::Snapshot), with jobs running that this
    /// policy did not start. The waiting ones follow through [`on_submit`](Self::on_submit).
    fn on_resume(&mut self, cluster: &Cluster<'_>, usage: &[Usage]) {
        let _ = (cluster, usage);
    }

    /// The past usage that it remembers, for a snapshot.
    fn usage(&self, cluster: &Cluster<'_>) -> Vec<Usage> {
        let _ = cluster;
        Vec::new()
    }
}

/// Starts nothing, and so leaves every decision to whoever [drives](crate::Simulation::start) the
/// simulation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manual;

impl Policy for Manual {
    fn schedule(&mut self, _: &mut Cluster<'_>) -> Result<(), Error> {
        Ok(())
    }
}

impl<P: Policy + ?Sized> Policy for Box<P> {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        (**self).schedule(cluster)
    }

    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        (**self).on_submit(job);
    }

    fn wants_refreshes(&self) -> bool {
        (**self).wants_refreshes()
    }

    fn on_refresh(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        (**self).on_refresh(before, after);
    }

    fn on_correction(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        (**self).on_correction(before, after);
    }

    fn on_end(&mut self, job: &ActiveJob<'_>) {
        (**self).on_end(job);
    }

    fn on_withdraw(&mut self, job: &ActiveJob<'_>) {
        (**self).on_withdraw(job);
    }

    fn on_outside_start(&mut self, cluster: &Cluster<'_>, job: &ActiveJob<'_>) {
        (**self).on_outside_start(cluster, job);
    }

    fn on_machine_change(&mut self) {
        (**self).on_machine_change();
    }

    fn on_resume(&mut self, cluster: &Cluster<'_>, usage: &[Usage]) {
        (**self).on_resume(cluster, usage);
    }

    fn usage(&self, cluster: &Cluster<'_>) -> Vec<Usage> {
        (**self).usage(cluster)
    }
}
