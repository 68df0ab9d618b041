//! Many workflows on one machine.

mod backlog;
mod flow;

use predict_core::jobs::{Forecast, Seconds, Submission};

use self::backlog::Backlog;
use super::Policy;
use crate::active::end_of;
use crate::{ActiveJob, Cluster, Error, Ticket};

/// How many ready jobs a pass tries behind one that does not fit.
const BACKFILL_DEPTH: usize = 64;

/// The workflow with the least forecast work left goes first, and within it the critical path.
///
/// Jobs are of one workflow if they have one [`MEMBERSHIP`](predict_core::workflow::MEMBERSHIP), or
/// else if one depends on the other. Any other job is a workflow of its own.
///
/// Each program's forecasts are corrected by how its tasks in that workflow have really run. With
/// no forecast, a task is expected to take as long as the earlier ones of its program did. A kind
/// of task that has never ended is taken to be short, until it runs long.
///
/// Nothing starves. A workflow that has been there ten times as long as it would take alone is
/// overdue, and goes before all that were not due earlier. If the first job does not fit, others
/// start only if by their limits they will not delay it.
#[derive(Clone, Debug, Default)]
pub struct LeastWorkLeft {
    backlog: Backlog,
    /// The jobs that have just ended, with their starts. The next pass tells the time.
    ended: Vec<(Ticket, Option<Seconds>)>,
}

impl LeastWorkLeft {
    fn start(&mut self, cluster: &mut Cluster<'_>, ticket: Ticket) -> Result<(), Error> {
        cluster.start(ticket)?;
        self.backlog.started(ticket, cluster.now());
        Ok(())
    }

    fn backfill(&mut self, cluster: &mut Cluster<'_>, first: Ticket) -> Result<(), Error> {
        let behind = self.backlog.ready().take(BACKFILL_DEPTH);
        let fitting = Vec::from_iter(behind.filter(|&ticket| cluster.fits(ticket)));
        if fitting.is_empty() {
            return Ok(());
        }
        let (start, mut spare) = match cluster.earliest_start(first) {
            Some((start, _)) => (start, spare_at(cluster, start, cluster.job(first)?.procs)),
            // It waits for nodes that are down, and no end will help it.
            None if cluster.running().all(|job| job.latest_end() < Seconds::NEVER) => {
                (Seconds::NEVER, 0)
            }
            None => return Ok(()),
        };
        for ticket in fitting {
            let job = cluster.job(ticket)?;
            let is_in_time = end_of(cluster.now(), job.time_left()) <= start;
            if cluster.fits(ticket) && (is_in_time || job.procs <= spare) {
                spare -= if is_in_time { 0 } else { job.procs };
                self.start(cluster, ticket)?;
            }
        }
        Ok(())
    }
}

/// The processors of a pool that a job of `procs` would leave free if it started at `start`.
fn spare_at(cluster: &Cluster<'_>, start: Seconds, procs: u32) -> u32 {
    if cluster.machine().is_some() {
        return 0;
    }
    let freed = cluster.running().filter(|job| job.latest_end() <= start).map(|job| job.procs);
    (cluster.free() + freed.sum::<u32>()).saturating_sub(procs)
}

impl Policy for LeastWorkLeft {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        for (ticket, start) in self.ended.drain(..) {
            self.backlog.remove(ticket, start.map(|start| (cluster.now() - start).as_f64()));
        }
        while cluster.free() > 0
            && let Some(first) = self.backlog.first(cluster.now(), cluster.procs())
        {
            if !cluster.fits(first) {
                return self.backfill(cluster, first);
            }
            self.start(cluster, first)?;
        }
        Ok(())
    }

    fn on_hold(&mut self, ticket: Ticket, job: &Submission, forecast: Option<Forecast>) {
        self.backlog.add(ticket, job, forecast);
    }

    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        self.backlog.add(job.ticket, job.submission, job.forecast);
        self.backlog.set_ready(job.ticket, true);
    }

    fn on_withdraw(&mut self, job: &ActiveJob<'_>) {
        self.backlog.set_ready(job.ticket, false);
    }

    fn on_outside_start(&mut self, cluster: &Cluster<'_>, job: &ActiveJob<'_>) {
        self.backlog.started(job.ticket, cluster.now());
    }

    fn on_reject(&mut self, ticket: Ticket) {
        self.backlog.remove(ticket, None);
    }

    fn on_end(&mut self, job: &ActiveJob<'_>) {
        self.ended.push((job.ticket, job.started));
    }
}
