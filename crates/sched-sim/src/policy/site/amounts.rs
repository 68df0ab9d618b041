//! The reservations of one backfill pass where only amounts count: on pools, and on nodes of one CPU
//! that amount to a pool.

use predict_core::jobs::Seconds;

use super::clock::last_multiple;
use super::plan::Plan;
use super::queue::Entry;
use super::running::RunningJobs;
use super::supply::{Supply, round_up};
use crate::Cluster;
use crate::active::end_of;
use crate::machine::{CPUS, Closure, Layout, MEMORY, NodeSet};
use crate::machine::{Class, Nodes};
use crate::site::{OutageKind, Scheduler};

/// Outages further ahead than the window and this are not planned around. No job starts into one.
const LONGEST_PLANNED: Seconds = Seconds::new(30 * 86_400);

#[derive(Clone, Debug, Default)]
pub(super) struct ByAmount {
    accounts: Vec<Account>,
    now: Seconds,
    resolution: Seconds,
    among: NodeSet,
}

/// One resource of a set of partitions that share nodes.
#[derive(Clone, Debug)]
struct Account {
    component: usize,
    column: usize,
    /// How much each of the machine's closures takes away.
    closed: Vec<u32>,
    supply: Supply,
}

/// An amount in the unit of a profile, which for memory is the MiB.
fn scaled(column: usize, amount: u64) -> u32 {
    let amount = if column == MEMORY { amount >> 20 } else { amount };
    amount.min((u32::MAX / 2).into()) as u32
}

fn accounts(layout: &Layout, closures: &[Closure]) -> Vec<Account> {
    let mut accounts = Vec::new();
    for component in
        (0..layout.partitions.len()).filter(|&at| layout.partitions[at].component == at)
    {
        let nodes = layout.component_nodes(component);
        for (column, &(resource, _)) in layout.columns.iter().enumerate() {
            let total = |among: &NodeSet| {
                let own = among.iter().filter(|&node| nodes.contains(node));
                let amounts = own.map(|node| layout.group(node).capacity[column]);
                scaled(column, amounts.fold(0, u64::saturating_add))
            };
            let is_stated =
                |node| layout.site.nodes[layout.group_of[node as usize] as usize].memory;
            let is_counted = column != MEMORY || nodes.iter().all(|node| is_stated(node).is_some());
            if is_counted && resource.type_name().is_none() && total(&nodes) > 0 {
                let closed = closures.iter().map(|closure| total(&closure.nodes)).collect();
                accounts.push(Account {
                    component,
                    column,
                    closed,
                    supply: Supply::new(total(&nodes)),
                });
            }
        }
    }
    accounts
}

impl Account {
    /// What a job needs of it.
    #[inline]
    fn need(&self, nodes: &Nodes, class: Class) -> u32 {
        let demand = nodes.demand(class);
        if nodes.layout().partitions[demand.partition].component != self.component {
            return 0;
        } else if self.column == CPUS {
            return demand.cpus;
        }
        let mut need = 0;
        demand.amounts(demand.cpus, |column, amount| {
            need += u64::from(column == self.column) * amount
        });
        scaled(self.column, need)
    }
}

impl ByAmount {
    fn take(&mut self, nodes: &Nodes, entry: &Entry, start: Seconds) {
        let end = round_up(end_of(start, entry.limit), self.resolution);
        for account in &mut self.accounts {
            let need = account.need(nodes, entry.class);
            account.supply.take(need, start, end);
        }
    }
}

impl Plan for ByAmount {
    fn begin(&mut self, cluster: &Cluster<'_>, nodes: &Nodes, running: &mut RunningJobs) {
        let (now, rules) = (cluster.now(), &nodes.layout().site.scheduler);
        (self.now, self.resolution) = (now, rules.backfill_resolution);
        if self.accounts.first().is_none_or(|one| one.closed.len() < nodes.all_closures.len()) {
            let mut accounts = accounts(nodes.layout(), &nodes.all_closures);
            accounts
                .iter_mut()
                .zip(self.accounts.drain(..))
                .for_each(|(new, old)| new.supply = old.supply);
            self.accounts = accounts;
        }
        running.needs.catch_up(
            &mut self.accounts,
            |accounts, end, needs| {
                accounts
                    .iter_mut()
                    .zip(needs)
                    .for_each(|(one, need)| one.supply.release(need, end.parts().0));
            },
            |accounts, end, slot| {
                let hold = |account: &mut Account| {
                    let need = account.need(nodes, nodes.seats[slot].class);
                    account.supply.hold(need, end.parts().0);
                    need
                };
                accounts.iter_mut().map(hold).collect()
            },
        );
        let horizon = now + rules.backfill_window + LONGEST_PLANNED;
        for Account { closed, supply, .. } in &mut self.accounts {
            supply.begin(now, self.resolution);
            for (place, closure) in
                nodes.numbered_closures().take_while(|c| c.1.time.start < horizon)
            {
                let (start, end) = match closure.kind {
                    _ if !closure.concerns(None) => continue,
                    OutageKind::Planned => {
                        let start = last_multiple(closure.time.start.max(now), self.resolution);
                        (start, round_up(closure.time.end, self.resolution))
                    }
                    _ if closure.time.start <= now => (now, Seconds::NEVER),
                    _ => continue,
                };
                supply.take(closed[place], start, end);
            }
        }
    }

    #[inline]
    fn room_now<'a>(&'a mut self, nodes: &'a Nodes, entry: &Entry) -> Option<&'a NodeSet> {
        let end = end_of(self.now, entry.limit);
        let has_room = |account: &Account| match account.need(nodes, entry.class) {
            0 => true,
            need => account.supply.has_until(need, end),
        };
        if !self.accounts.iter().all(has_room) {
            return None;
        }
        nodes.allowed(entry.class, self.now, self.now..end, &mut self.among);
        Some(&self.among)
    }

    fn started(&mut self, nodes: &Nodes, entry: &Entry) {
        self.take(nodes, entry, self.now);
    }

    #[inline]
    fn reserve(
        &mut self,
        cluster: &Cluster<'_>,
        entry: &Entry,
        _: &mut RunningJobs,
        rules: &Scheduler,
    ) -> Option<()> {
        let (nodes, horizon) = (cluster.nodes.as_deref()?, self.now + rules.backfill_window);
        // Each resource in turn puts the start off, until all of them agree on it.
        let (mut start, mut agreed) = (self.now, 0);
        for at in (0..self.accounts.len()).cycle() {
            let account = &mut self.accounts[at];
            let later = match account.need(nodes, entry.class) {
                0 => start,
                need => account.supply.earliest_from(need, entry.limit, start),
            };
            agreed = if later == start { agreed + 1 } else { 1 };
            start = Some(later).filter(|&later| later <= horizon)?;
            if agreed == self.accounts.len() {
                break;
            }
        }
        self.take(nodes, entry, start);
        Some(())
    }
}
