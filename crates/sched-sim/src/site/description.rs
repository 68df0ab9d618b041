use std::collections::BTreeMap;

use predict_core::jobs::{Resource, Seconds};

use super::accounting::{Account, Amounts, Qos, User};
use super::scheduler::{Scheduler, Weights};
use super::{Preemption, Reservation};

/// A cluster.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
#[non_exhaustive]
pub struct Site {
    /// The settings of the real site that affect its schedule, and that the simulator ignores.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub not_modelled: Vec<String>,
    /// How many of each licence it has. With none listed, jobs never wait for one.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub licences: BTreeMap<String, u64>,
    /// Its nodes, in the order in which jobs are placed on them.
    pub nodes: Vec<NodeGroup>,
    /// With none, every job may use every node.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub partitions: Vec<Partition>,
    /// The times at which some nodes take no jobs.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub outages: Vec<Outage>,
    /// The times at which some nodes take only the jobs that name a reservation.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub reservations: Vec<Reservation>,
    /// When the site's own policy makes its passes.
    pub scheduler: Scheduler,
    /// How that policy orders the queue.
    pub priority: Weights,
    /// The qualities of service. A job that names another has no priority or limit from it.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub qos: Vec<Qos>,
    /// A job that names another account counts as of one with a single share.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub accounts: Vec<Account>,
    /// The users with shares or limits of their own in an account.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
    pub users: Vec<User>,
}

/// Nodes that are alike.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct NodeGroup {
    /// A [host list](super::hostlist), such as `c[01-16]`.
    pub names: String,
    /// The CPUs of each.
    pub cpus: u32,
    /// Whether this is a pool: many nodes under one name, which jobs share by amount whatever nodes
    /// they ask for. A site has only pools, or none.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub pool: bool,
    /// The share, above 0 and up to 1, that jobs can be given; the rest is lost to broken nodes,
    /// reservations and gaps. A job that fits a pool but not this share of it takes all the share.
    /// Of real nodes, the last ones take no jobs.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub usable: Option<f64>,
    /// CPUs are handed out this many at a time.
    #[cfg_attr(feature = "serde", serde(default = "super::one"))]
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_one"))]
    pub threads_per_core: u32,
    /// The bytes of each. With none, memory never keeps a job off.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::bytes"))]
    pub memory: Option<u64>,
    /// What else each has, by [name](resource_named), such as `gpu:a100`.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::amounts"))]
    pub resources: Amounts,
    /// What each has that jobs may require and do not use up, such as memory that is not counted.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::amounts"))]
    pub unconsumed: Amounts,
    /// What jobs may ask for by name. If no node has any, what jobs ask for is ignored.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub features: Vec<String>,
    /// Jobs go to the nodes of the lowest weight first.
    #[cfg_attr(feature = "serde", serde(default = "super::one"))]
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_one"))]
    pub weight: u32,
    /// When they joined the machine, if not from the start.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_instant"))]
    pub added: Option<Seconds>,
    /// When they stopped taking jobs for good.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_instant"))]
    pub removed: Option<Seconds>,
}

/// Some nodes that jobs ask for by name. Partitions may share nodes.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Partition {
    /// As the log spells it.
    pub name: String,
    /// A [host list](super::hostlist), or `ALL`.
    pub nodes: String,
    /// Whether jobs that name no partition go here. If none says so, the first takes them.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub default: bool,
    /// Whether each job gets whole nodes.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub exclusive: bool,
    /// The longest limit that a job may ask for, and the limit of one that asks for none.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_length"))]
    pub max_time: Option<Seconds>,
    /// The most nodes that a job may have.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub max_nodes: Option<u32>,
    /// The bytes for each CPU of a job that asks for no memory.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::bytes"))]
    pub memory_per_cpu: Option<u64>,
    /// Or else the bytes on each of its nodes.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::bytes"))]
    pub memory_per_node: Option<u64>,
    /// Jobs of a higher tier go first, whatever their priority.
    #[cfg_attr(feature = "serde", serde(default = "super::one"))]
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_one"))]
    pub tier: u32,
    /// Its part in a job's priority, as a share of the highest partition's.
    #[cfg_attr(feature = "serde", serde(default = "super::one"))]
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_one"))]
    pub priority: u32,
    /// A QOS whose limits hold for all its jobs, ahead of those of their own.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub qos: Option<String>,
    /// What happens to its jobs when those of a higher tier need their nodes. With none they stay.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub preemption: Option<Preemption>,
    /// How long its jobs go on once they are cancelled for another.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_length"))]
    pub grace: Option<Seconds>,
    /// What a unit of each resource costs in fair share, memory by the GiB. With none, a CPU costs 1.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub billing: BTreeMap<String, f64>,
}

/// A time for which some nodes take no jobs.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Outage {
    /// A [host list](super::hostlist), or `ALL`.
    pub nodes: String,
    /// When it begins, on the log's clock.
    #[cfg_attr(feature = "serde", serde(with = "super::units::instant"))]
    pub from: Seconds,
    /// When it ends, if it does.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    #[cfg_attr(feature = "serde", serde(with = "super::units::some_instant"))]
    pub until: Option<Seconds>,
    /// What happens to the jobs.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "super::is_default"))]
    pub kind: OutageKind,
}

/// What an [`Outage`] does to jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum OutageKind {
    /// It is known ahead, so no job starts whose limit reaches into it. Any that still runs is killed.
    #[default]
    Planned,
    /// It comes unannounced, and running jobs may finish.
    Drain,
    /// It comes unannounced, and running jobs are killed.
    Failure,
}

/// The resource that a site calls `cpu`, `mem`, `gpu`, `gpu:a100`, or any other `NAME[:TYPE]`.
pub fn resource_named(name: &str) -> Resource {
    match name.split_once(':') {
        Some((name, type_name)) => Resource::named(name).of_type(type_name),
        None => Resource::named(name),
    }
}

impl Site {
    /// Adds some nodes.
    #[must_use]
    pub fn with_nodes(mut self, nodes: NodeGroup) -> Self {
        self.nodes.push(nodes);
        self
    }

    /// Adds a partition.
    #[must_use]
    pub fn with_partition(mut self, partition: Partition) -> Self {
        self.partitions.push(partition);
        self
    }

    /// Adds a reservation.
    #[must_use]
    pub fn with_reservation(mut self, reservation: Reservation) -> Self {
        self.reservations.push(reservation);
        self
    }

    /// Adds an outage.
    #[must_use]
    pub fn with_outage(mut self, outage: Outage) -> Self {
        self.outages.push(outage);
        self
    }
}

impl NodeGroup {
    /// Nodes with CPUs and nothing else.
    pub fn new(names: impl Into<String>, cpus: u32) -> Self {
        Self {
            names: names.into(),
            cpus,
            pool: false,
            usable: None,
            threads_per_core: 1,
            memory: None,
            resources: Amounts::new(),
            unconsumed: Amounts::new(),
            features: Vec::new(),
            weight: 1,
            added: None,
            removed: None,
        }
    }

    /// A pool of this many CPUs.
    pub fn pool(name: impl Into<String>, cpus: u32) -> Self {
        Self { pool: true, ..Self::new(name, cpus) }
    }

    /// Gives each node this many bytes.
    #[must_use]
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Gives each node these features.
    #[must_use]
    pub fn with_features(mut self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.features.extend(features.into_iter().map(Into::into));
        self
    }

    /// Gives each node some of a [named](resource_named) resource.
    #[must_use]
    pub fn with_resource(mut self, name: &str, amount: u64) -> Self {
        self.resources.insert(name.into(), amount);
        self
    }
}

impl Partition {
    /// Shared nodes, with no limits.
    pub fn new(name: impl Into<String>, nodes: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            nodes: nodes.into(),
            default: false,
            exclusive: false,
            max_time: None,
            max_nodes: None,
            memory_per_cpu: None,
            memory_per_node: None,
            tier: 1,
            priority: 1,
            qos: None,
            preemption: None,
            grace: None,
            billing: BTreeMap::new(),
        }
    }
}

impl Outage {
    /// An outage of these nodes. An end of [`Seconds::NEVER`] is none.
    pub fn new(nodes: impl Into<String>, time: std::ops::Range<Seconds>, kind: OutageKind) -> Self {
        let until = Some(time.end).filter(|&end| end != Seconds::NEVER);
        Self { nodes: nodes.into(), from: time.start, until, kind }
    }
}
