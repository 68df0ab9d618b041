//! What a job needs of each node, worked out from its request for the whole job.

use std::sync::Arc;

use predict_core::jobs::{Label, Resource};
use smallvec::SmallVec;

use super::Rejection;
use super::layout::{CPUS, Group, Layout, MEMORY};
use super::node_set::NodeSet;
use super::placement::{Placement, Share};
use super::terms::{Request, Terms, Token};

#[derive(Clone, Debug)]
pub(crate) struct Demand {
    pub(crate) partition: usize,
    pub(crate) cpus: u32,
    /// `None` if it spreads over as many as it takes.
    pub(crate) nodes: Option<u32>,
    /// The fewest CPUs that it takes on a node.
    pub(crate) least_cpus: u32,
    /// It uses a multiple of this many CPUs on each node.
    pub(crate) task: u32,
    pub(crate) is_exclusive: bool,
    pub(crate) memory_per_cpu: u64,
    /// The columns of which it takes a fixed amount on each node.
    pub(crate) per_node: SmallVec<[(usize, u64); 3]>,
    /// The [offer](Self::offer) of an idle node of each group.
    pub(crate) when_idle: Vec<u32>,
    /// The least [offer](Self::offer) that is of use: with less, even the best of its other nodes
    /// would leave it short.
    pub(crate) least_offer: u32,
    /// The column of `per_node` that is most often short, with its amount; for a quick first look.
    scarce: (usize, u64),
    /// The fewest nodes that could hold it.
    pub(crate) least_nodes: u32,
    pub(crate) terms: Option<Arc<Terms>>,
}

impl Demand {
    /// The demand of a request, on `nodes` nodes if that is given.
    ///
    /// A log gives totals, so this reads them as Slurm's users mostly mean them. GPUs and other
    /// resources are shared evenly among the nodes, and so then are CPUs. Memory goes with the CPUs
    /// if the nodes are left open or it is the partition's default, and is otherwise even too.
    pub(super) fn new(
        layout: &Layout,
        request: &Request,
        terms: Option<&Terms>,
        nodes: Option<u32>,
    ) -> Result<Self, Rejection> {
        let (totals, constraints) = (&request.resources, request.constraints());
        let rules = &layout.partitions[request.partition].rules;
        let count = nodes.unwrap_or(1);
        let stated_task = constraints
            .and_then(|all| all.cpus_per_task)
            .filter(|&task| task > 0 && !layout.has_pools);
        let task = stated_task.unwrap_or(1);
        let cpus = totals.procs().max(count.saturating_mul(task));
        let cpus = cpus.checked_next_multiple_of(task).ok_or(Rejection::TooLarge)?;
        let stated = |resource| request.on_each_node(resource).filter(|_| !layout.has_pools);
        let each =
            |resource| stated(resource).unwrap_or(totals.amount(resource).div_ceil(count.into()));

        let mut per_node = SmallVec::new();
        let on_each_node = constraints.iter().flat_map(|all| all.on_each_node.iter().copied());
        for (resource, _) in
            totals.iter().chain(on_each_node).filter(|&(resource, _)| layout.is_special(resource))
        {
            for resource in [resource, resource.of_any_type()] {
                let column = layout.column(resource).ok_or(Rejection::Lacks(resource))?;
                if per_node.iter().all(|&(known, _)| known != column) {
                    per_node.push((column, each(resource)));
                }
            }
        }
        let is_even =
            nodes == Some(1) || (!per_node.is_empty() && stated_task.is_none() && nodes.is_some());
        let least_cpus = if is_even { cpus / count } else { task };

        let takes_all_memory = constraints.is_some_and(|all| all.takes_all_memory);
        let memory = totals.amount(Resource::MEMORY);
        let is_default = |each: u64| memory == 0 || each.checked_mul(cpus.into()) == Some(memory);
        let per_cpu = constraints.and_then(|all| all.memory_per_cpu);
        let mut memory_per_cpu = 0;
        match (per_cpu.or(rules.memory_per_cpu.filter(|&each| is_default(each))), memory) {
            _ if takes_all_memory => {}
            _ if let Some(bytes) = stated(Resource::MEMORY) => per_node.push((MEMORY, bytes)),
            (Some(each), _) => memory_per_cpu = each,
            (None, 0) => per_node.extend(rules.memory_per_node.map(|bytes| (MEMORY, bytes))),
            (None, _) if nodes.is_none() => memory_per_cpu = memory / u64::from(cpus),
            (None, _) => per_node.push((MEMORY, each(Resource::MEMORY))),
        }
        // Where memory is counted, a job that takes it all shares its nodes with no other.
        let fills_nodes =
            takes_all_memory && layout.site.nodes.iter().any(|group| group.memory.is_some());
        Ok(Self {
            partition: request.partition,
            cpus,
            nodes,
            least_cpus,
            task,
            is_exclusive: (request.is_exclusive || rules.exclusive || fills_nodes)
                && !layout.has_pools,
            memory_per_cpu,
            per_node,
            when_idle: Vec::new(),
            least_offer: 0,
            scarce: (MEMORY, 0),
            least_nodes: 0,
            terms: terms.map(|terms| Arc::new(terms.on(nodes))),
        }
        .sized(layout))
    }

    /// The nodes that it may use.
    #[inline]
    pub(crate) fn area<'a>(&'a self, layout: &'a Layout) -> &'a NodeSet {
        self.terms.as_ref().map_or(&layout.partitions[self.partition].nodes, |terms| &terms.nodes)
    }

    /// Nodes that it must have, beside others.
    #[inline]
    pub(crate) fn named(&self) -> Option<&NodeSet> {
        self.terms.as_ref()?.named.as_ref()
    }

    #[inline]
    pub(crate) fn tokens(&self) -> &[Token] {
        self.terms.as_ref().map_or(&[], |terms| &terms.tokens)
    }

    #[inline]
    pub(crate) fn reservation(&self) -> Option<Label> {
        self.terms.as_ref()?.reservation
    }

    fn sized(mut self, layout: &Layout) -> Self {
        // GPUs and the like come before memory.
        let by_cpus = self.memory_per_cpu.saturating_mul(self.least_cpus.into());
        self.scarce = self.per_node.first().copied().unwrap_or((MEMORY, by_cpus));
        self.when_idle =
            layout.groups.iter().map(|group| self.offer(group, &group.capacity)).collect();
        let most = self.when_idle.iter().copied().fold(1, u32::max);
        self.least_nodes = self.nodes.unwrap_or(self.cpus.div_ceil(most));
        let in_area = layout.strips.iter().filter(|strip| strip.0.and(self.area(layout)).bits != 0);
        let best = in_area.map(|strip| self.when_idle[strip.1 as usize]).max().unwrap_or(0);
        let of_others =
            self.nodes.map_or(u32::MAX, |nodes| nodes.saturating_sub(1).saturating_mul(best));
        self.least_offer = self.cpus.saturating_sub(of_others).max(self.least_cpus).max(1);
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
        if self.task > 1 {
            cpus -= cpus % u64::from(self.task);
        }
        if cpus < self.least_cpus.into() { 0 } else { cpus as u32 }
    }

    /// False only if its [offer](Self::offer) is 0. It rules out most busy nodes, with no branch.
    #[inline]
    pub(crate) fn may_get(&self, free: &[u64]) -> bool {
        (free[CPUS] >= self.least_cpus.into()) & (free[self.scarce.0] >= self.scarce.1)
    }

    /// Whether it could join another job on a node of `group`.
    #[inline]
    pub(crate) fn can_share(&self, group: &Group) -> bool {
        !self.is_exclusive && self.least_cpus < group.cpus()
    }

    /// Whether a node of `group` is of use to it only with no other job there.
    #[inline]
    pub(crate) fn needs_idle(&self, group: &Group) -> bool {
        self.is_exclusive || self.least_offer >= group.cpus()
    }

    /// Whether an idle node of a group is of use to it.
    #[inline]
    pub(crate) fn suits(&self, group: u32) -> bool {
        self.when_idle[group as usize] >= self.least_offer
    }

    /// Whether it needs the most that a node can offer on each of several, though smaller offers
    /// count in the choice among them. A job of whole nodes does.
    #[inline]
    pub(super) fn takes_largest_offers(&self) -> bool {
        self.least_cpus < self.least_offer
            && self.nodes.and_then(|nodes| nodes.checked_mul(self.least_offer)) == Some(self.cpus)
            && self.named().is_none()
    }

    /// What a node's offer counts for: one node, or its CPUs if the number of nodes is open.
    #[inline]
    pub(crate) fn worth(&self, offer: u32) -> u32 {
        if self.nodes.is_some() { (offer >= self.least_offer).into() } else { offer }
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

    /// The nodes of its area that could take it if they were idle.
    #[inline]
    pub(crate) fn suitable(&self, layout: &Layout, nodes: &mut NodeSet) {
        nodes.clone_from(self.area(layout));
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

impl Layout {
    /// Whether it is a resource such as GPUs: one that jobs use up, other than CPUs and memory.
    pub(super) fn is_special(&self, resource: Resource) -> bool {
        let is_unconsumed = |own: &Resource| own.of_any_type() == resource.of_any_type();
        resource != Resource::CPUS
            && resource != Resource::MEMORY
            && !self.unconsumed.iter().any(is_unconsumed)
    }
}
