use alloc::vec::Vec;

use super::Label;

/// Something that jobs hold while they run, counted in whole units.
///
/// A new resource needs no registering: its name is its identity.
///
/// ```
/// use predict_core::jobs::Resource;
///
/// assert_eq!(Resource::named("gpu").of_type("a100"), Resource::gpu("a100"));
/// assert_eq!(Resource::gpu("a100").of_any_type(), Resource::GPUS);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Resource {
    name: Label,
    type_name: Option<Label>,
}

impl Resource {
    /// Processors, named `cpu`.
    pub const CPUS: Self = Self::named("cpu");
    /// Memory in bytes, named `mem`.
    pub const MEMORY: Self = Self::named("mem");
    /// GPUs of any type, named `gpu`.
    pub const GPUS: Self = Self::named("gpu");

    /// The resource with this name, of any type.
    pub const fn named(name: &str) -> Self {
        Self::from_labels(Label::of_str(name), None)
    }

    /// GPUs of one type, such as `a100`.
    pub const fn gpu(type_name: &str) -> Self {
        Self::GPUS.of_type(type_name)
    }

    /// The resource whose [`name`](Self::name) and [`type_name`](Self::type_name) these are.
    pub const fn from_labels(name: Label, type_name: Option<Label>) -> Self {
        Self { name, type_name }
    }

    /// One type of this resource.
    #[must_use]
    pub const fn of_type(self, type_name: &str) -> Self {
        Self { type_name: Some(Label::of_str(type_name)), ..self }
    }

    /// This resource, whatever its type.
    #[must_use]
    pub const fn of_any_type(self) -> Self {
        Self { type_name: None, ..self }
    }

    /// The label of its name.
    pub const fn name(self) -> Label {
        self.name
    }

    /// The label of its type, if it has one.
    pub const fn type_name(self) -> Option<Label> {
        self.type_name
    }
}

/// What a job asks for or is given: a number of nodes, and amounts for the job as a whole.
///
/// As in Slurm's lists of trackable resources, the amount of a resource includes its types.
///
/// ```
/// use predict_core::jobs::{Resource, Resources};
///
/// let request = Resources::cpus(32)
///     .on_nodes(2)
///     .with(Resource::MEMORY, 64 << 30)
///     .with(Resource::gpu("a100"), 4)
///     .with(Resource::named("fpga"), 1);
/// assert_eq!(request.amount(Resource::GPUS), 4);
/// assert_eq!(request.amount(Resource::gpu("h100")), 0);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Resources {
    // The three that most logs have are inline, so that such jobs allocate nothing.
    pub(super) cpus: u32,
    pub(super) nodes: u32,
    pub(super) memory: u64,
    pub(super) others: Amounts,
}

impl Resources {
    /// So many processors, on any number of nodes.
    pub const fn cpus(cpus: u32) -> Self {
        Self { cpus, nodes: 0, memory: 0, others: Amounts::NONE }
    }

    /// Sets the number of nodes; 0 leaves it open.
    #[must_use]
    pub const fn on_nodes(mut self, nodes: u32) -> Self {
        self.nodes = nodes;
        self
    }

    /// Sets an amount, as [`set`](Self::set) does.
    #[must_use]
    pub fn with(mut self, resource: Resource, amount: u64) -> Self {
        self.set(resource, amount);
        self
    }

    /// Sets an amount for the whole job; 0 removes it. Processors stop at `u32::MAX`.
    #[inline]
    pub fn set(&mut self, resource: Resource, amount: u64) {
        match resource {
            Resource::CPUS => self.cpus = saturated(amount),
            Resource::MEMORY => self.memory = amount,
            _ => self.others.set(resource, amount),
        }
    }

    /// The number of processors.
    pub const fn procs(&self) -> u32 {
        self.cpus
    }

    /// The number of nodes, if it is stated.
    pub fn nodes(&self) -> Option<u32> {
        Some(self.nodes).filter(|&nodes| nodes > 0)
    }

    /// The amount of a resource, which is 0 if none is stated.
    #[inline]
    pub fn amount(&self, resource: Resource) -> u64 {
        self.others.beside(self.cpus, self.memory, resource)
    }

    /// Each amount that was set: processors, memory, then the rest in a fixed order.
    pub fn iter(&self) -> impl Iterator<Item = (Resource, u64)> + '_ {
        let inline = [(Resource::CPUS, self.cpus.into()), (Resource::MEMORY, self.memory)];
        inline.into_iter().filter(|&(_, amount)| amount > 0).chain(self.others.0.iter().copied())
    }
}

pub(super) fn saturated(amount: u64) -> u32 {
    amount.try_into().unwrap_or(u32::MAX)
}

/// Amounts above 0 of resources other than processors and memory, sorted by resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "Vec<(Resource, u64)>"))]
pub(super) struct Amounts(pub(super) Vec<(Resource, u64)>);

impl Amounts {
    pub(super) const NONE: Self = Self(Vec::new());

    /// The amount of `resource` in a set that also has these processors and this memory.
    #[inline]
    pub(super) fn beside(&self, cpus: u32, memory: u64, resource: Resource) -> u64 {
        match resource {
            Resource::CPUS => cpus.into(),
            Resource::MEMORY => memory,
            _ => {
                let (mut stated, mut of_types) = (0, 0_u64);
                for &(held, amount) in &self.0 {
                    if held == resource {
                        stated = amount;
                    } else if held.of_any_type() == resource {
                        of_types = of_types.saturating_add(amount);
                    }
                }
                stated.max(of_types)
            }
        }
    }

    fn set(&mut self, resource: Resource, amount: u64) {
        match self.0.binary_search_by_key(&resource, |&(held, _)| held) {
            Ok(index) if amount == 0 => drop(self.0.remove(index)),
            Ok(index) => self.0[index].1 = amount,
            Err(_) if amount == 0 => {}
            Err(index) => {
                // A log holds millions of these, most with one entry.
                self.0.reserve_exact(1);
                self.0.insert(index, (resource, amount));
            }
        }
    }
}

impl From<Vec<(Resource, u64)>> for Amounts {
    fn from(mut amounts: Vec<(Resource, u64)>) -> Self {
        let is_inline = |resource| [Resource::CPUS, Resource::MEMORY].contains(&resource);
        amounts.retain(|&(resource, amount)| amount > 0 && !is_inline(resource));
        amounts.sort_unstable();
        amounts.dedup_by_key(|&mut (resource, _)| resource);
        Self(amounts)
    }
}
