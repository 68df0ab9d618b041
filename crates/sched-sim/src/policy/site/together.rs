//! Starting the parts of a heterogeneous job, which only the backfill scheduler does.

use super::plan::Plan;
use super::queue::Queue;
use super::running::RunningJobs;
use crate::{Cluster, Error};

/// Starts all the waiting jobs that start `with` this number, if all have room at once.
pub(super) fn start_all(
    with: u64,
    cluster: &mut Cluster<'_>,
    queue: &mut Queue,
    running: &mut RunningJobs,
    plan: &mut impl Plan,
) -> Result<(), Error> {
    let nodes = cluster.described()?;
    let (layout, mut occupancy, mut ledger) =
        (nodes.layout(), nodes.occupancy.clone(), nodes.ledger.clone());
    let mut placed = Vec::new();
    for (index, entry) in queue.entries.iter().enumerate() {
        if entry.starts_with != Some(with) || entry.tickets.is_empty() {
            continue;
        }
        let (demand, charge) =
            (nodes.demand(entry.class), &nodes.charges[entry.class.charge as usize]);
        let placement =
            plan.room_now(nodes, entry).and_then(|among| occupancy.place(layout, demand, among));
        let Some(placement) =
            placement.filter(|placement| ledger.allows(layout, charge, demand, placement))
        else {
            return Ok(());
        };
        occupancy.occupy(layout, demand, &placement);
        ledger.count(layout, charge, demand, &placement, true);
        placed.push((index, placement));
    }
    for (index, placement) in placed {
        running.start(cluster, queue, index, placement)?;
        plan.started(cluster.described()?, &queue.entries[index]);
    }
    queue.has_empty_entries = true;
    Ok(())
}
