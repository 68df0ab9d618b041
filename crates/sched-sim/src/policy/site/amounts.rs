//! The reservations of one backfill pass where only amounts count: on pools, and on nodes of one CPU
//! that amount to a pool.

use predict_core::jobs::Seconds;

use super::clock::{last_multiple, next_multiple};
use super::plan::Plan;
use super::queue::Entry;
use super::running::RunningJobs;
use crate::Cluster;
use crate::active::end_of;
use crate::machine::{CPUS, Closure, Layout, MEMORY, NodeSet};
use crate::machine::{Class, Nodes};
use crate::policy::index::Profile;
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
    capacity: u32,
    /// How much each of the machine's closures takes away.
    closed: Vec<u32>,
    /// What no running job holds.
    idle: u32,
    free: Profile,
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
                let (capacity, free) = (total(&nodes), Profile::default());
                accounts.push(Account { component, column, capacity, closed, idle: 0, free });
            }
        }
    }
    accounts
}

impl Account {
    fn reset(&mut self, now: Seconds) {
        self.free.reset(now, 0);
        self.idle = self.capacity;
    }

    /// A running job holds `amount` until `end`, which is no earlier than the last.
    #[inline]
    fn release(&mut self, end: Seconds, amount: u32) {
        self.idle = self.idle.saturating_sub(amount);
        if amount > 0 && end != Seconds::NEVER {
            self.free.add_from_last(end, amount);
        }
    }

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
            if need > 0 {
                account.free.take_up_to(need, start, end);
            }
        }
    }
}

#[inline]
fn round_up(time: Seconds, resolution: Seconds) -> Seconds {
    if time == Seconds::NEVER { time } else { next_multiple(time, resolution) }
}

impl Plan for ByAmount {
    fn begin(&mut self, cluster: &Cluster<'_>, nodes: &Nodes, running: &RunningJobs) {
        let (now, rules) = (cluster.now(), &nodes.layout().site.scheduler);
        (self.now, self.resolution) = (now, rules.backfill_resolution);
        if self.accounts.first().is_none_or(|one| one.closed.len() < nodes.all_closures.len()) {
            self.accounts = accounts(nodes.layout(), &nodes.all_closures);
        }
        self.accounts.iter_mut().for_each(|account| account.reset(now));
        let mut rounded = now;
        let mut round = |end: Seconds| {
            if end > rounded {
                rounded = round_up(end, rules.backfill_resolution);
            }
            rounded
        };
        match &mut self.accounts[..] {
            [only] if only.capacity == cluster.procs() => {
                running.releases.amounts().for_each(|(end, cpus)| only.release(round(end), cpus));
            }
            accounts => {
                for (end, ticket) in running.releases.iter() {
                    let (end, class) = (round(end), nodes.seats[cluster.slot_of(ticket)].class);
                    accounts.iter_mut().for_each(|one| one.release(end, one.need(nodes, class)));
                }
            }
        }
        let horizon = now + rules.backfill_window + LONGEST_PLANNED;
        for account in &mut self.accounts {
            let Account { free, closed, idle, .. } = account;
            free.give_back(*idle, now, Seconds::NEVER);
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
                free.take_up_to(closed[place], start, end);
            }
        }
    }

    #[inline]
    fn room_now<'a>(&'a mut self, nodes: &'a Nodes, entry: &Entry) -> Option<&'a NodeSet> {
        let end = end_of(self.now, entry.limit);
        let has_room = |account: &Account| match account.need(nodes, entry.class) {
            0 => true,
            need => account.free.has_until(need, end),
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
        for account in self.accounts.iter().cycle() {
            let later = match account.need(nodes, entry.class) {
                0 => start,
                need => account.free.earliest_from(need, entry.limit, start),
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
