//! Pools, which jobs share by amount whatever nodes they ask for, and the usable share of a machine.

use predict_core::jobs::{Resource, Resources, Seconds};

use super::layout::Layout;
use super::node_set::NodeSet;
use crate::site::{NodeGroup, resource_named};

/// A job is cut down to a size that its pool keeps for this long, so that it outlasts the queue.
const LOOK_AHEAD: Seconds = Seconds::new(14 * 86_400);

impl NodeGroup {
    /// How much of an amount that each node has can be given to jobs. Real nodes are left out whole.
    pub(super) fn usable_part(&self, amount: u64) -> u64 {
        match self.usable.filter(|_| self.pool && amount > 0) {
            Some(share) => ((amount as f64 * share).round() as u64).max(1),
            None => amount,
        }
    }

    /// How much of a resource each node is described to have; `None` for memory that is not counted.
    pub(crate) fn stated(&self, resource: Resource) -> Option<u64> {
        match resource {
            Resource::CPUS => Some(self.cpus.into()),
            Resource::MEMORY => self.memory,
            _ => {
                let all = self.resources.iter().map(|(name, &n)| (resource_named(name), n));
                let counted =
                    all.filter(|&(own, _)| own == resource || own.of_any_type() == resource);
                Some(counted.fold(0, |sum: u64, (_, amount)| sum.saturating_add(amount)))
            }
        }
    }

    pub(crate) fn is_present(&self, time: Seconds) -> bool {
        self.added.is_none_or(|added| added <= time) && self.removed.is_none_or(|end| time < end)
    }
}

impl Layout {
    /// What a request comes to in a partition of pools at `time`.
    ///
    /// Its nodes are dropped, and so is whatever the pools do not count. If it fits them as they are
    /// described, but not their usable share, it takes all of that share.
    pub(crate) fn pooled(&self, partition: usize, request: &Resources, time: Seconds) -> Resources {
        let nodes = &self.partitions[partition].nodes;
        let groups = || {
            let all = self.groups.iter().zip(&self.site.nodes);
            all.filter(|(group, _)| nodes.contains(group.nodes.start))
        };
        // GPUs and the like cannot be spread, so a job with some keeps to one pool.
        let is_whole = self.columns[2..].iter().any(|column| request.amount(column.0) > 0);
        let join =
            |all: u64, one: u64| if is_whole { all.max(one) } else { all.saturating_add(one) };
        let mut pooled = Resources::cpus(0).on_nodes(is_whole.into());
        for (column, &(resource, _)) in self.columns.iter().enumerate() {
            let amount = request.amount(resource);
            if amount == 0 {
                continue;
            }
            let stated = groups().map(|(_, described)| described.stated(resource));
            let Some(stated) = stated.reduce(|a, b| Some(a?.saturating_add(b?))).flatten() else {
                continue;
            };
            let usable = |time| {
                let present = groups().filter(|(_, described)| described.is_present(time));
                present.map(|(group, _)| group.capacity[column]).fold(0, join)
            };
            let least = [time, time + LOOK_AHEAD].map(usable).into_iter().filter(|&n| n > 0).min();
            pooled.set(
                resource,
                least.filter(|_| amount <= stated).map_or(amount, |n| n.min(amount)),
            );
        }
        pooled
    }

    /// The nodes of the partitions that share nodes with this one, directly or through others.
    pub(crate) fn component_nodes(&self, component: usize) -> NodeSet {
        let mut nodes = NodeSet::none(self.names.len());
        let joined = self.partitions.iter().filter(|area| area.component == component);
        joined.for_each(|area| nodes.insert(area.nodes.words()));
        nodes
    }

    /// How much of a resource some nodes had to give at `time`; `None` for memory that is not counted.
    /// A few nodes are always broken, but a usable share far below 1 is room that was left idle.
    pub(crate) fn within_reach(
        &self,
        nodes: &NodeSet,
        resource: Resource,
        time: Seconds,
    ) -> Option<u64> {
        let present = self.groups.iter().zip(&self.site.nodes).filter(|g| g.1.is_present(time));
        let mut amounts = present.filter_map(|(group, described)| {
            let count = group.nodes.clone().filter(|&node| nodes.contains(node)).count() as u64;
            let share = described.usable.map_or(1.0, |share| share.max(0.9));
            (count > 0).then(|| {
                Some((described.stated(resource)? as f64 * count as f64 * share).round() as u64)
            })
        });
        amounts.try_fold(0, |sum: u64, amount| Some(sum.saturating_add(amount?)))
    }
}
