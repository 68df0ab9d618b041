//! Slurm's main scheduler: strictly by priority, within each set of partitions that share nodes.

use super::preemption::make_room;
use super::queue::Queue;
use super::running::{Answer, RunningJobs, try_now};
use crate::active::end_of;
use crate::machine::NodeSet;
use crate::{Cluster, Error};

/// Tries up to `depth` jobs. Returns whether trying more could have started no other.
pub(super) fn run(
    cluster: &mut Cluster<'_>,
    queue: &mut Queue,
    running: &mut RunningJobs,
    depth: u32,
) -> Result<bool, Error> {
    let (now, machine) = (cluster.now(), cluster.machine().ok_or(Error::NoMachine)?.clone());
    let (layout, mut among) = (&*machine.0, NodeSet::default());
    // The partitions with no job to try, and the nodes of those in which one has been left waiting.
    let mut is_blocked: smallvec::SmallVec<[bool; 32]> =
        queue.in_partition.iter().map(|&entries| entries == 0).collect();
    let mut kept = NodeSet::none(layout.names.len());
    let (mut index, mut tried, mut last) = (0, 0, None);
    while let Some(entry) = queue
        .entries
        .get(index)
        .filter(|_| is_blocked.contains(&false) && (cluster.free() > 0 || layout.has_preemption))
    {
        if is_blocked[entry.partition] || entry.tickets.is_empty() || entry.starts_with.is_some() {
            index += 1;
            continue;
        } else if tried == depth {
            return Ok(false);
        }
        tried += 1;
        let nodes = cluster.described()?;
        nodes.allowed(entry.class, now, now..end_of(now, entry.limit), &mut among);
        let is_kept_off_by_outage = nodes.closures().next().is_some()
            && !nodes.idle_machine.fits(layout, nodes.demand(entry.class), &among);
        among.subtract(kept.bits());
        match try_now(nodes, entry.class, &among, last.take()) {
            Answer::Fits(placement) => {
                last = entry.has_more_like_the_first().then(|| placement.clone());
                running.start(cluster, queue, index, placement)?;
                queue.drop_if_empty(index);
            }
            Answer::NoRoom if !is_kept_off_by_outage => {
                if layout.has_preemption && make_room(cluster, running, entry.class, &among)? {
                    tried -= 1;
                    continue;
                }
                // A job that waits in a reservation, or for nodes that it names, holds up only those.
                let demand = cluster.described()?.demand(entry.class);
                if demand.terms.as_ref().is_some_and(|terms| terms.is_confined) {
                    kept.insert(demand.area(layout).words());
                    index += 1;
                    continue;
                }
                is_blocked[entry.partition] = true;
                kept.insert(layout.partitions[entry.partition].nodes.words());
                if layout.has_pools {
                    let nodes = &layout.partitions[entry.partition].nodes;
                    let all = is_blocked.iter_mut().zip(&layout.partitions);
                    all.for_each(|(is_blocked, area)| *is_blocked |= area.nodes == *nodes);
                }
            }
            Answer::NoRoom | Answer::OverLimit => index += 1,
        }
    }
    Ok(true)
}
