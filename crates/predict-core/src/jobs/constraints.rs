use alloc::string::String;
use alloc::vec::Vec;

use super::{Label, Resource};

/// Where and when a job may run, beyond its totals. Predictors do not look at these; a simulator does.
///
/// ```
/// use predict_core::jobs::{Constraints, JobId, Label, Seconds, Submission};
///
/// let mut constraints = Constraints::default();
/// constraints.features = "(intel|amd)&ib".parse()?;
/// constraints.excluded_nodes = "c[1-4]".into();
/// constraints.licences.push((Label::new("solver"), 2));
/// let job = Submission::new(JobId(1), Seconds::ZERO, 16).with_constraints(constraints);
/// assert!(job.constraints().features.accept(&["amd", "ib"].map(Label::new)));
/// # Ok::<(), predict_core::jobs::InvalidFeatures>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
#[non_exhaustive]
pub struct Constraints {
    /// What each of its nodes must have.
    pub features: super::Features,
    /// A host list of nodes that it must have. If it needs fewer, it gets some of these.
    pub named_nodes: String,
    /// A host list of nodes that it must not have.
    pub excluded_nodes: String,
    /// Partitions beside its queue. It runs in the first that has room.
    pub other_partitions: Vec<Label>,
    /// How many of each licence it holds.
    pub licences: Vec<(Label, u64)>,
    /// The reservation that it runs in.
    pub reservation: Option<Label>,
    /// The most tasks of its array that may run at once.
    pub array_limit: Option<u32>,
    /// The CPUs of each task, which are never split between nodes.
    pub cpus_per_task: Option<u32>,
    /// Whether its tasks may take any number of nodes, so that the number it states is only the least.
    pub may_spread: bool,
    /// What it holds on each of its nodes however many they are, in place of a share of its total.
    pub on_each_node: Vec<(Resource, u64)>,
    /// The bytes that it holds with each CPU, in place of a share of its total.
    pub memory_per_cpu: Option<u64>,
    /// Whether it takes all the memory of its nodes.
    pub takes_all_memory: bool,
    /// Waiting jobs with the same number here start together, as the parts of a heterogeneous job do.
    pub starts_with: Option<u64>,
}

impl Constraints {
    pub(super) const NONE: Self = Self {
        features: super::Features::NONE,
        named_nodes: String::new(),
        excluded_nodes: String::new(),
        other_partitions: Vec::new(),
        licences: Vec::new(),
        reservation: None,
        array_limit: None,
        cpus_per_task: None,
        may_spread: false,
        on_each_node: Vec::new(),
        memory_per_cpu: None,
        takes_all_memory: false,
        starts_with: None,
    };
}
