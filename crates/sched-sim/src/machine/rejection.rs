use std::collections::BTreeMap;

use predict_core::jobs::Resource;

use super::Machine;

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
    /// No node of its partition has its features, is in its reservation, and is not excluded; or it
    /// names a node that is not known.
    #[error("no nodes meet its constraints")]
    Constraints,
    /// It needs more of a licence than the site has.
    #[error("it needs more licences than there are")]
    Licences,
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
