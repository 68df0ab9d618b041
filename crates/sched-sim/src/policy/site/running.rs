//! Starting a job, for both of Slurm's schedulers.

use predict_core::jobs::Seconds;
use smallvec::SmallVec;

use super::ends::End;
use super::fair_tree::FairTree;
use super::journal::Journal;
use super::outlook::Openings;
use super::queue::Queue;
use super::vacancies::Vacancies;
use crate::machine::NodeSet;
use crate::machine::{Class, Nodes};
use crate::policy::index::Releases;
use crate::{ActiveJob, Cluster, Error, Placement, Ticket};

/// When the running jobs must end, and what they cost.
#[derive(Clone, Debug, Default)]
pub(super) struct RunningJobs {
    pub(super) releases: Releases,
    /// For the plans by node and by amount, since a drain can turn a machine from one to the other.
    pub(super) placements: Journal<Placement>,
    pub(super) needs: Journal<SmallVec<[u32; 8]>>,
    pub(super) vacancies: Vacancies,
    pub(super) openings: Openings,
    pub(super) fair_tree: FairTree,
    /// Of all the jobs that have started.
    pub(super) longest_wait: Option<Seconds>,
    /// The jobs that the last pass put back in the queue.
    pub(super) preempted: Vec<Ticket>,
}

/// Whether a job can start now.
pub(super) enum Answer {
    Fits(Placement),
    NoRoom,
    OverLimit,
}

/// A limit counts before a lack of room, so that a job which may not start holds up nobody.
/// `last` is where a job of this class has just started, if that was from among the same nodes.
#[inline]
pub(super) fn try_now(
    nodes: &Nodes,
    class: Class,
    among: &NodeSet,
    last: Option<Placement>,
) -> Answer {
    if is_surely_over_limit(nodes, class) {
        return Answer::OverLimit;
    }
    let again = last
        .filter(|last| nodes.occupancy.takes_another(nodes.layout(), nodes.demand(class), last));
    match again.or_else(|| nodes.place(class, among)) {
        placement if !nodes.is_within_limits(class, placement.as_ref()) => Answer::OverLimit,
        Some(placement) => Answer::Fits(placement),
        None => Answer::NoRoom,
    }
}

/// Whether it would lack a licence or pass a limit wherever it went. A limit on nodes depends on
/// which it gets.
#[inline]
pub(super) fn is_surely_over_limit(nodes: &Nodes, class: Class) -> bool {
    nodes.occupancy.missing_token(nodes.demand(class)).is_some()
        || (!nodes.is_within_limits(class, None)
            && !nodes.charges[class.charge as usize].counts_nodes())
}

impl RunningJobs {
    /// Starts the first job of the queue's entry at `index`.
    #[inline]
    pub(super) fn start(
        &mut self,
        cluster: &mut Cluster<'_>,
        queue: &mut Queue,
        index: usize,
        placement: Placement,
    ) -> Result<(), Error> {
        let entry = &mut queue.entries[index];
        let Some(ticket) = entry.tickets.pop_front() else { return Ok(()) };
        if entry.has_twins {
            cluster.reseat(ticket, entry.class);
            queue.remove_from_all(ticket);
        }
        let job = *cluster.start_checked(ticket, placement)?;
        self.add(cluster, &job);
        Ok(())
    }

    pub(super) fn remove(&mut self, job: &ActiveJob<'_>) {
        self.releases.remove(job);
        self.note(job.slot, None);
        // Nothing of these nodes is left over, should the policy go on to another machine.
        if self.vacancies.is_in_use() && self.releases.iter().next().is_none() {
            (self.placements, self.vacancies, self.openings) = Default::default();
        }
        self.fair_tree.end(job.slot);
    }

    /// Enters the latest end of a job that has none in [`releases`](Self::releases).
    pub(super) fn expect_end(&mut self, job: &ActiveJob<'_>) {
        self.releases.insert(job, job.latest_end());
        self.note(job.slot, Some(End::new(job.latest_end(), job.ticket)));
    }

    #[inline]
    fn note(&mut self, slot: usize, end: Option<End>) {
        self.placements.set(slot, end);
        self.needs.set(slot, end);
    }

    pub(super) fn add(&mut self, cluster: &Cluster<'_>, job: &ActiveJob<'_>) {
        self.expect_end(job);
        self.longest_wait = self.longest_wait.max(job.started.map(|start| start - job.queued));
        if let Some(nodes) =
            cluster.nodes.as_deref().filter(|nodes| nodes.layout().site.priority.fair_share > 0)
        {
            self.fair_tree.start(nodes, job.slot, cluster.now());
        }
    }
}
