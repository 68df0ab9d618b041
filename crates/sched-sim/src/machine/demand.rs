//! What a job needs of each node, worked out from its request for the whole job.

use std::collections::BTreeMap;

use predict_core::jobs::{Resource, Resources};
use smallvec::SmallVec;

use super::Machine;
use super::layout::{CPUS, Group, Layout, MEMORY};
use super::node_set::NodeSet;
use super::placement::{Placement, Share};

/// Why a job can never run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// It needs more processors or nodes than there are, or more on one node than any has.
    #[error("it needs more processors or nodes than it can be given")]
    TooLarge,
    /// Too few of its partition's nodes have enough of this resource.
    #[error("too few of its nodes have the {} that it needs", kind_of(*.0))]
    Lacks(Resource),
    /// It would fit, but for nodes that are out for good.
    #[error("the nodes that it needs are out for good")]
    Outage,
    /// The site has no partition of the name that it gives.
    #[error("the site has no such partition")]
    UnknownPartition,
    /// It asks for more time than its partition, QOS or account allows.
    #[error("its time limit is longer than it is allowed")]
    TooLong,
    /// It alone would pass a limit of its QOS, user or account.
    #[error("it alone would pass a limit of its QOS, user or account")]
    OverLimit,
    /// It depends on a job that did not succeed, or on itself.
    #[error("a job that it depends on did not succeed")]
    Dependency,
    /// It was cancelled before it had run.
    #[error("it was cancelled before it had run")]
    Cancelled,
    /// It was still held when nothing else was left to happen.
    #[error("it was held, and never released")]
    Held,
}

impl Rejection {
    /// The reason in words, with a resource called what `machine` calls it.
    pub fn describe(self, machine: Option<&Machine>) -> String {
        match (self, machine) {
            (Self::Lacks(resource), Some(machine))
                if let Some(name) = machine.resource_name(resource) =>
            {
                format!("too few of its nodes have the {name} that it needs")
            }
            _ => self.to_string(),
        }
    }

    pub(crate) fn count(
        reasons: impl Iterator<Item = Self>,
        machine: Option<&Machine>,
    ) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for reason in reasons {
            *counts.entry(reason.describe(machine)).or_default() += 1;
        }
        counts
    }
}

fn kind_of(resource: Resource) -> &'static str {
    match resource.of_any_type() {
        Resource::MEMORY => "memory",
        Resource::GPUS => "GPUs",
        _ => "resources",
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Demand {
    pub(crate) partition: usize,
    pub(crate) cpus: u32,
    /// `None` if it spreads over as many as it takes.
    pub(crate) nodes: Option<u32>,
    /// The fewest CPUs that it takes on a node.
    pub(crate) least_cpus: u32,
    pub(crate) is_exclusive: bool,
    pub(crate) memory_per_cpu: u64,
    /// The columns of which it takes a fixed amount on each node.
    pub(crate) per_node: SmallVec<[(usize, u64); 3]>,
    /// The [offer](Self::offer) of an idle node of each group.
    pub(crate) when_idle: Vec<u32>,
    /// The fewest nodes that could hold it.
    pub(crate) least_nodes: u32,
}

impl Demand {
    /// The demand of a request, on `nodes` nodes if that is given.
    ///
    /// A log gives totals, so this reads them as Slurm's users mostly mean them. GPUs and other
    /// resources are shared evenly among the nodes, and so then are CPUs. Memory goes with the CPUs
    /// if the nodes are left open or it is the partition's default, and is otherwise even too.
    pub(super) fn new(
        layout: &Layout,
        partition: usize,
        request: &Resources,
        nodes: Option<u32>,
        is_exclusive: bool,
    ) -> Result<Self, Rejection> {
        let rules = &layout.partitions[partition].rules;
        let count = nodes.unwrap_or(1);
        let (cpus, each) = (request.procs().max(count), |total: u64| total.div_ceil(count.into()));
        let mut per_node = SmallVec::new();
        for (resource, _) in request.iter().filter(|&(resource, _)| !is_basic(resource)) {
            for resource in [resource, resource.of_any_type()] {
                let column = layout.column(resource).ok_or(Rejection::Lacks(resource))?;
                if per_node.iter().all(|&(known, _)| known != column) {
                    per_node.push((column, each(request.amount(resource))));
                }
            }
        }
        let least_cpus =
            if count == 1 && nodes.is_some() || !per_node.is_empty() { cpus / count } else { 1 };

        let memory = request.amount(Resource::MEMORY);
        let is_default = |each: u64| memory == 0 || each.checked_mul(cpus.into()) == Some(memory);
        let mut memory_per_cpu = 0;
        match (rules.memory_per_cpu.filter(|&each| is_default(each)), memory) {
            (Some(each), _) => memory_per_cpu = each,
            (None, 0) => per_node.extend(rules.memory_per_node.map(|bytes| (MEMORY, bytes))),
            (None, _) if nodes.is_none() => memory_per_cpu = memory / u64::from(cpus),
            (None, _) => per_node.push((MEMORY, each(memory))),
        }
        let is_exclusive = (is_exclusive || rules.exclusive) && !layout.has_pools;
        let (when_idle, least_nodes) = Default::default();
        Ok(Self {
            partition,
            cpus,
            nodes,
            least_cpus,
            is_exclusive,
            memory_per_cpu,
            per_node,
            when_idle,
            least_nodes,
        }
        .sized(layout))
    }

    fn sized(mut self, layout: &Layout) -> Self {
        self.when_idle =
            layout.groups.iter().map(|group| self.offer(group, &group.capacity)).collect();
        let most = self.when_idle.iter().copied().fold(1, u32::max);
        self.least_nodes = self.nodes.unwrap_or(self.cpus.div_ceil(most));
        self
    }

    /// The CPUs that a node of `group` can give it while `free` is left there, or 0.
    #[inline]
    pub(crate) fn offer(&self, group: &Group, free: &[u64]) -> u32 {
        let mut cpus = free[CPUS];
        let is_barred = self.per_node.iter().any(|&(column, amount)| free[column] < amount)
            || cpus < self.least_cpus.into()
            || (self.is_exclusive && cpus < group.capacity[CPUS]);
        if is_barred {
            return 0;
        }
        if self.memory_per_cpu.saturating_mul(cpus) > free[MEMORY] {
            cpus = free[MEMORY] / self.memory_per_cpu;
            cpus -= if self.is_exclusive { 0 } else { cpus % u64::from(group.core) };
        }
        if cpus < self.least_cpus.into() { 0 } else { cpus as u32 }
    }

    /// Whether it could join another job on a node of `group`, which offers `when_idle`.
    #[inline]
    pub(crate) fn can_share(&self, group: &Group, when_idle: u32) -> bool {
        when_idle > 0 && !self.is_exclusive && self.least_cpus < group.cpus()
    }

    /// What a node's offer counts for: one node, or its CPUs if the number of nodes is open.
    #[inline]
    pub(crate) fn worth(&self, offer: u32) -> u32 {
        if self.nodes.is_some() { offer.min(1) } else { offer }
    }

    /// Calls `take` with each column and the amount of it that goes with `cpus` on one node.
    #[inline]
    pub(crate) fn amounts(&self, cpus: u32, mut take: impl FnMut(usize, u64)) {
        take(CPUS, cpus.into());
        take(MEMORY, self.memory_per_cpu.saturating_mul(cpus.into()));
        self.per_node.iter().for_each(|&(column, amount)| take(column, amount));
    }

    /// How much of a column it holds in all, if it is placed so.
    pub(crate) fn held(&self, layout: &Layout, placement: &Placement, column: usize) -> u64 {
        let of_share = |share: &Share| {
            let mut each = 0_u64;
            self.amounts(share.cpus, |taken, amount| {
                each += if taken == column { amount } else { 0 }
            });
            each.min(layout.groups[share.group as usize].capacity[column])
                .saturating_mul(share.nodes.len().into())
        };
        placement.shares.iter().map(of_share).fold(0, u64::saturating_add)
    }

    /// As [`held`](Self::held), but a job that names no type counts for the only one on its nodes.
    pub(crate) fn occupied(&self, layout: &Layout, placement: &Placement, column: usize) -> u64 {
        let all_types = layout.column(layout.columns[column].0.of_any_type()).unwrap_or(column);
        let of_share = |&share: &Share| {
            let capacity = &layout.groups[share.group as usize].capacity;
            let counted = if capacity[column] == capacity[all_types] { all_types } else { column };
            self.held(layout, &Placement { shares: smallvec::smallvec![share] }, counted)
        };
        placement.shares.iter().map(of_share).fold(0, u64::saturating_add)
    }

    /// The nodes of its partition that could take it if they were idle.
    #[inline]
    pub(crate) fn suitable(&self, layout: &Layout, nodes: &mut NodeSet) {
        nodes.clone_from(&layout.partitions[self.partition].nodes);
        if self.when_idle.contains(&0) {
            let unsuitable =
                layout.strips.iter().filter(|strip| self.when_idle[strip.1 as usize] == 0);
            nodes.remove(unsuitable.map(|strip| strip.0));
        }
    }

    /// The same demand for only some columns beside CPUs.
    pub(super) fn keeping(&self, layout: &Layout, is_kept: impl Fn(usize) -> bool) -> Self {
        let mut rest = self.clone();
        rest.per_node.retain(|&mut (column, _)| is_kept(column));
        rest.memory_per_cpu = if is_kept(MEMORY) { self.memory_per_cpu } else { 0 };
        rest.sized(layout)
    }
}

pub(super) fn is_basic(resource: Resource) -> bool {
    resource == Resource::CPUS || resource == Resource::MEMORY
}
