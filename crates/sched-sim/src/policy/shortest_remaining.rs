use std::collections::BTreeSet;

use predict_core::jobs::Seconds;

use super::Policy;
use crate::index::{Releases, end_of};
use crate::{ActiveJob, Cluster, Error, Ticket};

/// Preemptive shortest remaining time.
///
/// The waiting job with the least estimated time left starts if it fits, or if suspending jobs
/// with more time left would make it fit; those with the most go first. Preemption costs nothing,
/// so this is a bound on what ordering can gain rather than a policy for a real machine.
#[derive(Clone, Debug, Default)]
pub struct ShortestRemaining {
    waiting: BTreeSet<(Seconds, Ticket)>,
    releases: Releases,
}

impl Policy for ShortestRemaining {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        while let Some(&(left, ticket)) = self.waiting.first() {
            let procs = cluster.job(ticket)?.procs;
            let held_by_shorter_jobs = self.releases.by(end_of(cluster.now(), left));
            if procs > cluster.procs() - held_by_shorter_jobs {
                break;
            }
            self.waiting.pop_first();
            while cluster.free() < procs
                && let Some(longest) = self.releases.last()
            {
                let job = cluster.preempt(longest)?;
                self.releases.remove(job);
                self.on_submit(job);
            }
            let job = cluster.start(ticket)?;
            self.releases.insert(job, job.expected_end());
        }
        Ok(())
    }

    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        let left = if job.estimate == Seconds::NEVER {
            job.estimate
        } else {
            job.estimate - job.ran_before
        };
        self.waiting.insert((left, job.ticket));
    }

    fn on_correction(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        self.releases.remove(before);
        self.releases.insert(after, after.expected_end());
    }

    fn on_end(&mut self, job: &ActiveJob<'_>) {
        self.releases.remove(job);
    }
}
