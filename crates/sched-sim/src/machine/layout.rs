//! A site's description, checked and turned into numbers.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use predict_core::jobs::{Label, Resource, Seconds};
use rustc_hash::FxHashMap;

use super::accounts::Accounts;
use super::closures::Closure;
use super::node_set::{NodeSet, Word, words};
use super::placement::Placement;
use crate::site::{NodeGroup, Partition, Reservation, Site, SiteError, hostlist, resource_named};

/// The first two columns of a node's amounts.
pub(crate) const CPUS: usize = 0;
pub(crate) const MEMORY: usize = 1;
/// The memory of a node that states none: more than any job asks for, and safe to add up.
const UNLIMITED: u64 = 1 << 62;
const MAX_RESOURCES: usize = 64;
const MAX_PROCS: u64 = 1 << 30;
/// The most partitions and outages, times the nodes: each has a bit for every node.
const MAX_BITS: usize = 1 << 33;

/// A [`Site`] that has been checked, to simulate on. Clones share it.
#[derive(Clone, Debug)]
pub struct Machine(pub(crate) Arc<Layout>);

#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) site: Site,
    pub(crate) procs: u32,
    /// Whether each of its nodes stands for a pool.
    pub(crate) has_pools: bool,
    pub(crate) names: Vec<String>,
    pub(crate) numbers: FxHashMap<String, u32>,
    /// A typed resource has a column, and so has the sum of its types.
    pub(crate) columns: Vec<(Resource, String)>,
    /// The resources that jobs may require and do not use up.
    pub(crate) unconsumed: Vec<Resource>,
    pub(crate) groups: Vec<Group>,
    pub(crate) group_of: Vec<u32>,
    /// The nodes in order, a word of one group at a time, each with its group.
    pub(crate) strips: Vec<(Word, u32)>,
    /// At least one.
    pub(crate) partitions: Vec<Area>,
    /// By the time at which they begin.
    pub(crate) closures: Vec<Closure>,
    /// The nodes of each reservation.
    pub(crate) reserved: FxHashMap<Label, NodeSet>,
    pub(crate) licences: FxHashMap<Label, u64>,
    pub(crate) has_preemption: bool,
    pub(crate) accounts: Accounts,
}

#[derive(Debug)]
pub(crate) struct Group {
    pub(crate) nodes: Range<u32>,
    /// By column.
    pub(crate) capacity: Vec<u64>,
    /// In the order of the layout's.
    pub(crate) unconsumed: Vec<u64>,
    pub(crate) features: Vec<Label>,
    pub(crate) core: u32,
    pub(crate) weight: u32,
    /// How many CPUs the nodes before these have.
    first_proc: u32,
}

/// A partition with its nodes.
#[derive(Debug)]
pub(crate) struct Area {
    pub(crate) rules: Partition,
    pub(crate) label: Label,
    pub(crate) nodes: NodeSet,
    /// The cost of a unit of some columns.
    pub(crate) billing: Vec<(usize, f64)>,
    /// The first partition that shares nodes with it, directly or through others.
    pub(crate) component: usize,
    /// How many partitions have a lower tier.
    pub(crate) tier_rank: u16,
}

impl Machine {
    /// Checks a description.
    ///
    /// # Errors
    /// No nodes, a name that is repeated or not known, a figure out of range, or more than a
    /// million nodes, 2³⁰ CPUs or 64 resources.
    pub fn new(site: &Site) -> Result<Self, SiteError> {
        check_periods(site)?;
        let mut layout = Layout {
            site: site.clone(),
            procs: 0,
            has_pools: site.nodes.first().is_some_and(|group| group.pool),
            names: Vec::new(),
            numbers: FxHashMap::default(),
            columns: columns(site)?,
            unconsumed: unconsumed(site)?,
            groups: Vec::new(),
            group_of: Vec::new(),
            strips: Vec::new(),
            partitions: Vec::new(),
            closures: Vec::new(),
            reserved: FxHashMap::default(),
            licences: site
                .licences
                .iter()
                .map(|(name, &count)| (Label::new(name), count))
                .collect(),
            has_preemption: site.qos.iter().any(|qos| !qos.preempts.is_empty())
                || site.partitions.iter().any(|partition| partition.preemption.is_some()),
            accounts: Accounts::default(),
        };
        for (index, group) in site.nodes.iter().enumerate() {
            layout.add_group(group).map_err(SiteError::at("nodes", index))?;
        }
        let held = |one: &Reservation| if one.every.is_some() { Reservation::REPEATS } else { 1 };
        let reserved: usize = site.reservations.iter().map(|one| 2 * held(one) + 1).sum();
        let sets = site.partitions.len() + site.outages.len() + 2 * site.nodes.len() + reserved;
        if layout.names.is_empty() {
            return Err(SiteError::of("nodes", "expected at least one node"));
        } else if sets.saturating_mul(layout.names.len()) > MAX_BITS {
            return Err(SiteError::of(
                "nodes",
                "expected the nodes times the entries to be at most 2^33",
            ));
        }
        let everything = [Partition::new("all", "ALL")];
        let partitions =
            if site.partitions.is_empty() { &everything[..] } else { &site.partitions };
        for (index, partition) in partitions.iter().enumerate() {
            layout.add_partition(partition).map_err(SiteError::at("partitions", index))?;
        }
        let mut tiers: Vec<u32> = partitions.iter().map(|partition| partition.tier).collect();
        tiers.sort_unstable();
        for area in &mut layout.partitions {
            let lower = tiers.partition_point(|&tier| tier < area.rules.tier);
            area.tier_rank = lower.try_into().unwrap_or(u16::MAX);
        }
        layout.add_closures(site)?;
        layout.accounts = Accounts::new(site, &layout.columns)?;
        Ok(Self(Arc::new(layout)))
    }

    /// The description that it was made from.
    pub fn site(&self) -> &Site {
        &self.0.site
    }

    /// The CPUs of all its nodes; of pools, the usable ones.
    pub fn procs(&self) -> u32 {
        self.0.procs
    }

    /// How many nodes it has. They are numbered from 0, in the order of the description.
    pub fn node_count(&self) -> u32 {
        self.0.names.len() as u32
    }

    /// The name of the node with this number.
    pub fn node_name(&self, node: u32) -> Option<&str> {
        self.0.names.get(node as usize).map(String::as_str)
    }

    /// The name of the partition that takes a job of this queue, or of none.
    pub fn partition_name(&self, queue: Option<Label>) -> Option<&str> {
        Some(&self.0.partitions[self.0.partition(queue)?].rules.name)
    }

    /// What the description calls a resource, if any node has it.
    pub fn resource_name(&self, resource: Resource) -> Option<&str> {
        Some(&self.0.columns[self.0.column(resource)?].1)
    }

    /// How much of a resource a node has, which is 0 if there is no such node.
    pub fn capacity(&self, node: u32, resource: Resource) -> u64 {
        let column = self.0.column(resource).filter(|_| node < self.node_count());
        column.map_or(0, |column| self.0.group(node).capacity[column])
    }
}

impl Layout {
    #[inline]
    pub(crate) fn group(&self, node: u32) -> &Group {
        &self.groups[self.group_of[node as usize] as usize]
    }

    pub(crate) fn column(&self, resource: Resource) -> Option<usize> {
        self.columns.iter().position(|column| column.0 == resource)
    }

    /// The numbers of a node's CPUs, among all the machine's.
    pub(crate) fn procs_of(&self, node: u32) -> Range<u32> {
        let group = self.group(node);
        let first = group.first_proc + (node - group.nodes.start) * group.cpus();
        first..first + group.cpus()
    }

    /// How much of a column all nodes have; `None` for memory, unless every node states its own.
    pub(crate) fn total(&self, column: usize) -> Option<f64> {
        let of = |group: &Group| {
            let each = group.capacity[column];
            (each < UNLIMITED).then(|| each as f64 * group.nodes.len() as f64)
        };
        self.groups.iter().map(of).sum()
    }

    /// The partition of a job that names this one, or none.
    pub(crate) fn partition(&self, name: Option<Label>) -> Option<usize> {
        match name.filter(|_| !self.site.partitions.is_empty()) {
            Some(name) => self.partitions.iter().position(|area| area.label == name),
            None => Some(self.partitions.iter().position(|area| area.rules.default).unwrap_or(0)),
        }
    }

    /// The placement with so many CPUs on each named node; `None` if one is unknown or repeated.
    pub(crate) fn placement_on(&self, nodes: &[(String, u32)]) -> Option<Placement> {
        let mut placement = Placement::default();
        for (name, cpus) in nodes {
            let node = *self.numbers.get(name)?;
            placement.add(
                node..node + 1,
                self.group_of[node as usize],
                *cpus,
                self.group(node).cpus(),
            );
        }
        let is_each_once = placement.nodes().is_sorted_by(|a, b| a.0 < b.0)
            && placement.node_count() as usize == nodes.len();
        is_each_once.then_some(placement)
    }

    /// Whether any free CPU is as good as any other, so that counting them is enough.
    pub(crate) fn is_pool(&self) -> bool {
        self.closures.is_empty()
            && self.unconsumed.is_empty()
            && self.columns.len() == 2
            && self.groups.iter().all(|group| group.capacity == [1, UNLIMITED])
            && self.partitions.iter().all(|area| area.nodes.len() as usize == self.names.len())
    }

    fn add_group(&mut self, group: &NodeGroup) -> Result<(), String> {
        let NodeGroup { cpus, threads_per_core: core, .. } = *group;
        if cpus == 0 || !cpus.is_multiple_of(core) {
            return Err(format!(
                "expected cpus to be a multiple of threads_per_core, and both above 0, found {cpus} and {core}"
            ));
        }
        let names = hostlist::expand(&group.names).map_err(|error| error.to_string())?;
        if group.pool != self.has_pools || (group.pool && (names.len(), core) != (1, 1)) {
            return Err(
                "expected only pools or none, each with one name and no threads_per_core".into()
            );
        } else if let Some(share) = group.usable.filter(|&share| !(share > 0.0 && share <= 1.0)) {
            return Err(format!("expected usable to be above 0 and at most 1, found {share}"));
        }
        let cpus = group.usable_part(cpus.into()) as u32;
        let nodes = self.names.len() as u32..(self.names.len() + names.len()) as u32;
        let procs = u64::from(self.procs) + u64::from(cpus) * names.len() as u64;
        if names.is_empty() || nodes.end as usize > hostlist::MAX_HOSTS || procs > MAX_PROCS {
            return Err(
                "expected some names, and at most 1,000,000 nodes and 2^30 CPUs in all".into()
            );
        }
        for (node, name) in nodes.clone().zip(names) {
            if self.numbers.insert(name.clone(), node).is_some() {
                return Err(format!("expected each node once, found {name:?} again"));
            }
            self.names.push(name);
        }
        let amount = |resource| {
            group.stated(resource).map_or(UNLIMITED, |n| group.usable_part(n).min(UNLIMITED - 1))
        };
        let capacity = self.columns.iter().map(|column| amount(column.0)).collect();
        let provided = |&resource: &Resource| {
            let own = group.unconsumed.iter().find(|(name, _)| resource_named(name) == resource);
            // A node that states no memory has enough.
            own.map_or(if resource == Resource::MEMORY { UNLIMITED } else { 0 }, |(_, &amount)| {
                amount
            })
        };
        let unconsumed = self.unconsumed.iter().map(provided).collect();
        self.strips.extend(words(nodes.clone()).map(|word| (word, self.groups.len() as u32)));
        self.group_of.resize(nodes.end as usize, self.groups.len() as u32);
        self.groups.push(Group {
            nodes,
            capacity,
            unconsumed,
            features: group.features.iter().map(Label::new).collect(),
            core,
            weight: group.weight,
            first_proc: self.procs,
        });
        self.procs = procs as u32;
        Ok(())
    }

    fn add_partition(&mut self, partition: &Partition) -> Result<(), String> {
        let label = Label::new(&partition.name);
        if self.partitions.iter().any(|area| area.label == label) {
            return Err(format!("expected each partition once, found {:?} again", partition.name));
        }
        let mut billing = Vec::new();
        for (name, &cost) in &partition.billing {
            if !(0.0..1e12).contains(&cost) {
                return Err(format!(
                    "expected the cost of {name:?} to be from 0 to 1e12, found {cost}"
                ));
            }
            let unit = if name == "mem" { f64::from(1 << 30) } else { 1.0 };
            let unknown = || {
                let known: Vec<&str> = self.columns.iter().map(|column| &*column.1).collect();
                format!("expected a cost of {}, found {name:?}", known.join(", "))
            };
            billing.push((self.column(resource_named(name)).ok_or_else(unknown)?, cost / unit));
        }
        if partition.billing.is_empty() {
            billing.push((CPUS, 1.0));
        }
        let nodes = self.node_set(&partition.nodes)?;
        let met = self.partitions.iter().filter(|area| area.nodes.meets(&nodes));
        let joined: Vec<usize> = met.map(|area| area.component).collect();
        let component = joined.iter().copied().min().unwrap_or(self.partitions.len());
        for area in self.partitions.iter_mut().filter(|area| joined.contains(&area.component)) {
            area.component = component;
        }
        self.partitions.push(Area {
            rules: partition.clone(),
            label,
            nodes,
            billing,
            component,
            tier_rank: 0,
        });
        Ok(())
    }

    pub(crate) fn node_set(&self, list: &str) -> Result<NodeSet, String> {
        if list.eq_ignore_ascii_case("all") {
            return Ok(NodeSet::all(self.names.len()));
        }
        let mut set = NodeSet::none(self.names.len());
        for name in hostlist::expand(list).map_err(|error| error.to_string())? {
            let unknown = || format!("expected the name of a node, found {name:?}");
            set.set(*self.numbers.get(&name).ok_or_else(unknown)?, true);
        }
        Ok(set)
    }
}

impl Group {
    #[inline]
    pub(crate) fn cpus(&self) -> u32 {
        self.capacity[CPUS] as u32
    }
}

fn columns(site: &Site) -> Result<Vec<(Resource, String)>, SiteError> {
    let mut columns = vec![(Resource::CPUS, "cpu".to_owned()), (Resource::MEMORY, "mem".into())];
    for (index, group) in site.nodes.iter().enumerate() {
        for name in group.resources.keys() {
            let untyped = name.split(':').next().unwrap_or(name);
            if ["", "cpu", "mem", "jobs", "node", "billing"].contains(&untyped)
                || columns.len() >= MAX_RESOURCES
            {
                let fault = format!(
                    "expected one of at most 64 resources with names of their own, found {name:?}"
                );
                return Err(SiteError::at("nodes", index)(fault));
            }
            for name in [untyped, name] {
                if columns.iter().all(|column| column.1 != name) {
                    columns.push((resource_named(name), name.into()));
                }
            }
        }
    }
    Ok(columns)
}

fn unconsumed(site: &Site) -> Result<Vec<Resource>, SiteError> {
    let names = site.nodes.iter().flat_map(|group| group.unconsumed.keys());
    let resources: BTreeSet<Resource> = names.map(|name| resource_named(name)).collect();
    if resources.len() > MAX_RESOURCES {
        return Err(SiteError::of("nodes", "expected at most 64 unconsumed resources"));
    }
    Ok(resources.into_iter().collect())
}

fn check_periods(site: &Site) -> Result<(), SiteError> {
    let (scheduler, priority) = (&site.scheduler, &site.priority);
    if !(Seconds::TICK..=Seconds::DAY).contains(&scheduler.reaction) {
        let fault =
            format!("expected reaction to be from 1 ms to a day, found {} s", scheduler.reaction);
        return Err(SiteError::of("scheduler", fault));
    }
    let (strength, most) = (priority.factor_rule().strength, crate::site::FactorRule::MAX_STRENGTH);
    if !(strength > 0.0 && strength <= most) {
        let fault = format!(
            "expected the site factor's strength to be above 0 and at most {most}, found {strength}"
        );
        return Err(SiteError::of("priority", fault));
    }
    for (table, name, period) in [
        ("scheduler", "interval", scheduler.interval),
        ("scheduler", "backfill_interval", scheduler.backfill_interval),
        ("scheduler", "backfill_resolution", scheduler.backfill_resolution),
        ("priority", "max_age", priority.max_age),
        ("priority", "period", priority.period),
    ] {
        if !(Seconds::ONE..=Seconds::DAY * 36_500).contains(&period) {
            return Err(SiteError::of(
                table,
                format!("expected {name} to be from a second to 100 years, found {period} s"),
            ));
        }
    }
    Ok(())
}
