use std::borrow::Cow;
use std::collections::BTreeSet;

use predict_core::jobs::Seconds;

use super::Policy;
use crate::active::end_of;
use crate::policy::index::Releases;
use crate::{ActiveJob, Cluster, Error, Ticket, Usage};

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

impl ShortestRemaining {
    /// The jobs to suspend for `job`, of those that end after `end`; `None` if all would not do.
    fn victims(
        &self,
        cluster: &Cluster<'_>,
        job: &ActiveJob<'_>,
        end: Seconds,
    ) -> Option<Vec<Ticket>> {
        let mut longer = self
            .releases
            .iter()
            .rev()
            .take_while(|release| release.0 > end)
            .map(|release| release.1);
        let mut victims = Vec::new();
        let Some(nodes) = cluster.uneven_nodes() else {
            let mut free = Some(cluster.free())
                .filter(|_| job.procs <= cluster.procs() - self.releases.by(end))?;
            while free < job.procs {
                victims.push(longer.next()?);
                free += cluster.job(*victims.last()?).ok()?.procs;
            }
            return Some(victims);
        };
        let (layout, class) = (nodes.layout(), nodes.seats[job.slot].class);
        let among = nodes.allowed_now(class, cluster.now(), job.time_left());
        let mut occupancy = Cow::Borrowed(&nodes.occupancy);
        while !occupancy.fits(layout, nodes.demand(class), &among) {
            let victim = longer.next()?;
            let seat = &nodes.seats[cluster.slot_of(victim)];
            if seat.placement.meets(&among) {
                occupancy.to_mut().release(layout, nodes.demand(seat.class), &seat.placement);
                victims.push(victim);
            }
        }
        Some(victims)
    }
}

fn time_left(job: &ActiveJob<'_>) -> Seconds {
    if job.estimate == Seconds::NEVER { job.estimate } else { job.estimate - job.ran_before }
}

impl Policy for ShortestRemaining {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        while let Some(&(left, ticket)) = self.waiting.first() {
            let Some(victims) =
                self.victims(cluster, cluster.job(ticket)?, end_of(cluster.now(), left))
            else {
                break;
            };
            self.waiting.pop_first();
            for longest in victims {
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
        self.waiting.insert((time_left(job), job.ticket));
    }

    fn on_correction(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        self.releases.remove(before);
        self.releases.insert(after, after.expected_end());
    }

    fn on_end(&mut self, job: &ActiveJob<'_>) {
        self.releases.remove(job);
    }

    fn on_withdraw(&mut self, job: &ActiveJob<'_>) {
        self.waiting.remove(&(time_left(job), job.ticket));
    }

    fn on_outside_start(&mut self, _: &Cluster<'_>, job: &ActiveJob<'_>) {
        self.on_withdraw(job);
        self.releases.insert(job, job.expected_end());
    }

    fn on_resume(&mut self, cluster: &Cluster<'_>, _: &[Usage]) {
        cluster.running().for_each(|job| self.releases.insert(job, job.expected_end()));
    }
}
