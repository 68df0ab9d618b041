//! What the engine asks of a policy.

use predict_core::jobs::{Forecast, Submission};

use super::{Cluster, Usage};
use crate::{ActiveJob, Error, Ticket};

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

    /// `job` was submitted or changed, and must wait for other jobs before it joins the queue.
    fn on_hold(&mut self, ticket: Ticket, job: &Submission, forecast: Option<Forecast>) {
        let _ = (ticket, job, forecast);
    }

    /// A job will never run, whether it had joined the queue or not.
    fn on_reject(&mut self, ticket: Ticket) {
        let _ = ticket;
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

impl<P: Policy + ?Sized> Policy for Box<P> {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        (**self).schedule(cluster)
    }

    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        (**self).on_submit(job);
    }

    fn on_hold(&mut self, ticket: Ticket, job: &Submission, forecast: Option<Forecast>) {
        (**self).on_hold(ticket, job, forecast);
    }

    fn on_reject(&mut self, ticket: Ticket) {
        (**self).on_reject(ticket);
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
