//! Making room for a job by stopping those that it may preempt.

use std::cmp::Reverse;

use predict_core::jobs::Seconds;

use super::running::RunningJobs;
use crate::machine::{Class, NodeSet, Nodes};
use crate::site::Preemption;
use crate::{ActiveJob, Cluster, Error};

/// Stops the fewest jobs, of the lowest priority, that leave room among some nodes for one of `class`.
/// Returns whether any left their nodes at once. Those that are cancelled leave as events of their own.
pub(super) fn make_room(
    cluster: &mut Cluster<'_>,
    running: &mut RunningJobs,
    class: Class,
    among: &NodeSet,
) -> Result<bool, Error> {
    let mut has_room = false;
    for (job, preemption, grace) in victims(cluster, class, among)? {
        if preemption == Preemption::Cancel {
            cluster.cancel_for_another(job.slot, grace);
            continue;
        }
        running.remove(&job);
        cluster.preempt(job.ticket)?;
        if preemption == Preemption::Requeue {
            cluster.forget_progress(job.slot);
        }
        running.preempted.push(job.ticket);
        has_room = true;
    }
    Ok(has_room)
}

fn victims<'a>(
    cluster: &Cluster<'a>,
    class: Class,
    among: &NodeSet,
) -> Result<Vec<(ActiveJob<'a>, Preemption, Seconds)>, Error> {
    let nodes = cluster.described()?;
    let mut candidates = Vec::new();
    for job in cluster.running().filter(|job| nodes.seats[job.slot].placement.meets(among)) {
        if let Some((priority, preemption, grace)) =
            nodes.preemption(class, nodes.seats[job.slot].class)
        {
            let size = nodes.seats[job.slot].placement.node_count();
            let order =
                (!cluster.is_being_preempted(job.ticket), priority, size, Reverse(job.started));
            candidates.push((order, (*job, preemption, grace)));
        }
    }
    candidates.sort_by_key(|(order, _)| *order);

    let (layout, demand, mut occupancy) =
        (nodes.layout(), nodes.demand(class), nodes.occupancy.clone());
    let held = |job: &ActiveJob<'_>| {
        (nodes.demand(nodes.seats[job.slot].class), &nodes.seats[job.slot].placement)
    };
    let (mut candidates, mut victims) = (candidates.into_iter(), Vec::new());
    while !occupancy.fits(layout, demand, among) {
        let Some((_, victim)) = candidates.next() else { return Ok(Vec::new()) };
        let (own, placement) = held(&victim.0);
        occupancy.release(layout, own, placement);
        victims.push(victim);
    }
    // Those that were tried on the way, and turned out not to be in it, are spared.
    victims.reverse();
    victims.retain(|(job, ..)| {
        let (own, placement) = held(job);
        occupancy.occupy(layout, own, placement);
        let is_in_the_way = !occupancy.fits(layout, demand, among);
        if is_in_the_way {
            occupancy.release(layout, own, placement);
        }
        is_in_the_way
    });
    Ok(victims)
}

impl Nodes {
    /// If a job of `class` may preempt one of `other`: that one's priority, its fate and its grace time.
    fn preemption(&self, class: Class, other: Class) -> Option<(u32, Preemption, Seconds)> {
        let layout = self.layout();
        let service = |class: Class| self.charges[class.charge as usize].service;
        if let Some((own, theirs)) = service(class).zip(service(other))
            && self.accounts.services[own].preempts.contains(&theirs)
        {
            let qos = &layout.site.qos[theirs];
            return Some((
                qos.priority,
                qos.preemption.unwrap_or(Preemption::Cancel),
                qos.grace.unwrap_or_default(),
            ));
        }
        let [own, theirs] =
            [class, other].map(|class| &layout.partitions[self.demand(class).partition].rules);
        let preemption = theirs.preemption.filter(|_| own.tier > theirs.tier)?;
        Some((theirs.tier, preemption, theirs.grace.unwrap_or_default()))
    }
}
