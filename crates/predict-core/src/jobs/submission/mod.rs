#[cfg(feature = "serde")]
mod stored;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use super::resources::{Amounts, saturated};
use super::{Attribute, Constraints, Label, Resource, Resources, Seconds};

#[cfg(feature = "serde")]
use stored::StoredSubmission;

/// Tells a job apart from the others that are waiting or running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct JobId(pub u64);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A job's place in an array: jobs that were submitted together, and differ only in their index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ArrayTask {
    /// The scheduler's number for the whole array.
    pub array: u64,
    /// Which of its tasks this is.
    pub index: u32,
}

impl ArrayTask {
    /// The task that Slurm writes as `array_index`.
    pub const fn new(array: u64, index: u32) -> Self {
        Self { array, index }
    }
}

/// Another job that must end before this one may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Dependency {
    /// The other job.
    pub job: JobId,
    /// Whether this one never runs if the other fails, is killed or is cancelled.
    pub needs_success: bool,
}

impl Dependency {
    /// On `job` ending in any way: Slurm's `afterany`.
    pub const fn after_end(job: JobId) -> Self {
        Self { job, needs_success: false }
    }

    /// On `job` ending well: Slurm's `afterok`.
    pub const fn after_success(job: JobId) -> Self {
        Self { job, needs_success: true }
    }
}

/// What is known of a job before it starts, and nothing else.
///
/// ```
/// use predict_core::jobs::{JobId, Resource, Seconds, Submission};
///
/// let job = Submission::new(JobId(1), Seconds::ZERO, 16)
///     .with_user("ada")
///     .with_nodes(2)
///     .with_amount(Resource::gpu("a100"), 4)
///     .with_attribute("input_bytes", 3.2e9)
///     .with_attribute("solver", "multigrid");
/// assert_eq!(job.amount(Resource::GPUS), 4);
/// assert_eq!(job.attribute("input_bytes").and_then(|value| value.number()), Some(3.2e9));
/// ```
///
/// Neither the runtime, nor what the job was given or used, can be read from it:
///
/// ```compile_fail,E0599
/// # use predict_core::jobs::Submission;
/// fn leak(job: &Submission) -> Option<u64> {
///     job.peak_memory()
/// }
/// ```
///
/// ```compile_fail,E0609
/// # use predict_core::jobs::Submission;
/// fn leak(job: &Submission) -> f64 {
///     job.runtime.as_f64()
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "StoredSubmission", into = "StoredSubmission"))]
#[non_exhaustive]
pub struct Submission {
    /// Which job this is.
    pub id: JobId,
    /// When it was submitted, on the log's own clock.
    pub time: Seconds,
    /// What the site's wall clock showed then, counted from 1970-01-01 00:00.
    pub local_time: Seconds,
    /// When it was first allowed to start, if a hold, a begin time or another job delayed that.
    pub eligible: Option<Seconds>,
    /// The processors that it needs: the part of its [`resources`](Self::resources) that every job
    /// has.
    pub procs: u32,
    /// The time limit that the user asked for.
    pub requested_time: Option<Seconds>,
    /// Who submitted it.
    pub user: Option<Label>,
    /// The user's group, project or account.
    pub group: Option<Label>,
    /// The program that it runs, or the job's name.
    pub executable: Option<Label>,
    /// The job's name without its digits: see [`Label::family`].
    pub family: Option<Label>,
    /// The queue, or the Slurm partition, that was asked for.
    pub queue: Option<Label>,
    /// The quality of service that was asked for.
    pub qos: Option<Label>,
    /// The grid site that it was submitted from.
    pub origin: Option<Label>,
    nodes: u32,
    memory: u64,
    details: Option<Box<Details>>,
}

/// What many jobs lack, and then pay one pointer for.
#[derive(Clone, Debug, PartialEq)]
struct Details {
    amounts: Amounts,
    cluster: Option<Label>,
    array: Option<ArrayTask>,
    /// Sorted by name.
    attributes: Vec<(Label, Attribute)>,
    dependencies: Vec<Dependency>,
    is_exclusive: bool,
    constraints: Option<Box<Constraints>>,
}

static NO_DETAILS: Details = Details {
    amounts: Amounts::NONE,
    cluster: None,
    array: None,
    attributes: Vec::new(),
    dependencies: Vec::new(),
    is_exclusive: false,
    constraints: None,
};
static NO_CONSTRAINTS: Constraints = Constraints::NONE;

impl Submission {
    /// A job with only the required fields. Its local time is taken to be `time`.
    pub const fn new(id: JobId, time: Seconds, procs: u32) -> Self {
        Self {
            id,
            time,
            local_time: time,
            eligible: None,
            procs,
            requested_time: None,
            user: None,
            group: None,
            executable: None,
            family: None,
            queue: None,
            qos: None,
            origin: None,
            nodes: 0,
            memory: 0,
            details: None,
        }
    }

    /// Sets the time limit.
    #[must_use]
    pub const fn with_request(mut self, requested_time: Seconds) -> Self {
        self.requested_time = Some(requested_time);
        self
    }

    /// Sets the user, by name.
    #[must_use]
    pub fn with_user(mut self, name: &str) -> Self {
        self.user = Some(Label::new(name));
        self
    }

    /// Sets [`executable`](Self::executable) and [`family`](Self::family) from the job's name.
    #[must_use]
    #[inline]
    pub fn with_name(mut self, name: &str) -> Self {
        self.executable = Some(Label::new(name));
        self.family = Some(Label::family(name));
        self
    }

    /// Sets when it was first allowed to start.
    #[must_use]
    pub const fn with_eligible(mut self, time: Seconds) -> Self {
        self.eligible = Some(time);
        self
    }

    /// Replaces its whole request for resources, processors included.
    #[must_use]
    #[inline]
    pub fn with_resources(mut self, resources: Resources) -> Self {
        let Resources { cpus, nodes, memory, others } = resources;
        (self.procs, self.nodes, self.memory) = (cpus, nodes, memory);
        if others == self.details().amounts {
            return self;
        }
        self.with_details(|details| details.amounts = others)
    }

    /// Sets the number of nodes; 0 leaves it open.
    #[must_use]
    pub const fn with_nodes(mut self, nodes: u32) -> Self {
        self.nodes = nodes;
        self
    }

    /// Sets how much of a resource the whole job needs.
    #[must_use]
    pub fn with_amount(self, resource: Resource, amount: u64) -> Self {
        let resources = self.resources().with(resource, amount);
        self.with_resources(resources)
    }

    /// Sets its memory from kilobytes of 1,024 bytes for each of the processors that it has now. A
    /// figure that is not above 0 and finite means that none is stated.
    #[must_use]
    #[inline]
    pub fn with_kilobytes_per_proc(mut self, kilobytes: f64) -> Self {
        let bytes = kilobytes * 1024.0 * f64::from(self.procs);
        self.memory = if bytes.is_finite() { (bytes + 0.5) as u64 } else { 0 };
        self
    }

    /// Sets the cluster that it was submitted to.
    #[must_use]
    pub fn with_cluster(self, cluster: impl Into<Label>) -> Self {
        self.with_details(|details| details.cluster = Some(cluster.into()))
    }

    /// Makes it a task of an array.
    #[must_use]
    pub fn with_array(self, task: ArrayTask) -> Self {
        self.with_details(|details| details.array = Some(task))
    }

    /// Sets whether it must have its nodes to itself.
    #[must_use]
    pub fn with_exclusive(self, is_exclusive: bool) -> Self {
        if is_exclusive == self.is_exclusive() {
            return self;
        }
        self.with_details(|details| details.is_exclusive = is_exclusive)
    }

    /// Sets where and when it may run.
    #[must_use]
    pub fn with_constraints(self, constraints: Constraints) -> Self {
        if constraints == *self.constraints() {
            return self;
        }
        let constraints = (constraints != NO_CONSTRAINTS).then(|| Box::new(constraints));
        self.with_details(|details| details.constraints = constraints)
    }

    /// Adds a job that it waits for.
    #[must_use]
    pub fn with_dependency(self, dependency: Dependency) -> Self {
        self.with_details(|details| details.dependencies.push(dependency))
    }

    /// Makes it wait for no other job.
    #[must_use]
    pub fn without_dependencies(self) -> Self {
        self.with_details(|details| details.dependencies.clear())
    }

    /// Sets a named number or category. A number that is not finite is a missing one.
    #[must_use]
    pub fn with_attribute(self, name: impl Into<Label>, value: impl Into<Attribute>) -> Self {
        let (name, value) = (name.into(), value.into());
        let is_missing = value.number().is_some_and(|number| !number.is_finite());
        self.with_details(|Details { attributes, .. }| {
            match attributes.binary_search_by_key(&name, |&(name, _)| name) {
                Ok(index) if is_missing => drop(attributes.remove(index)),
                Ok(index) => attributes[index].1 = value,
                Err(_) if is_missing => {}
                Err(index) => attributes.insert(index, (name, value)),
            }
        })
    }

    /// The earliest that it can start: when it became eligible, and never before its submission.
    #[inline]
    pub fn earliest_start(&self) -> Seconds {
        self.eligible.map_or(self.time, |eligible| eligible.max(self.time))
    }

    /// A copy of its whole request for resources. [`amount`](Self::amount) reads one in place.
    pub fn resources(&self) -> Resources {
        let others = self.details().amounts.clone();
        Resources { cpus: self.procs, nodes: self.nodes, memory: self.memory, others }
    }

    /// The number of nodes that it asks for, if it says.
    #[inline]
    pub fn nodes(&self) -> Option<u32> {
        Some(self.nodes).filter(|&nodes| nodes > 0)
    }

    /// How much of a resource the whole job needs, which is 0 if it asks for none.
    #[inline]
    pub fn amount(&self, resource: Resource) -> u64 {
        self.details().amounts.beside(self.procs, self.memory, resource)
    }

    /// The GPUs that it needs, of all types.
    #[inline]
    pub fn gpus(&self) -> u32 {
        saturated(self.amount(Resource::GPUS))
    }

    /// The type of GPU that it asks for, or one of them if there are several.
    pub fn gpu_type(&self) -> Option<Label> {
        let resources = self.details().amounts.0.iter().map(|&(resource, _)| resource);
        resources
            .filter(|found| found.of_any_type() == Resource::GPUS)
            .find_map(Resource::type_name)
    }

    /// Its memory as the workload archives state it, in kilobytes a processor.
    #[inline]
    pub fn kilobytes_per_proc(&self) -> Option<f32> {
        let kilobytes = || self.memory as f64 / 1024.0 / f64::from(self.procs.max(1));
        (self.memory > 0).then(|| kilobytes() as f32)
    }

    /// The cluster that it was submitted to.
    pub fn cluster(&self) -> Option<Label> {
        self.details().cluster
    }

    /// Its place in an array.
    pub fn array(&self) -> Option<ArrayTask> {
        self.details().array
    }

    /// Whether it must have its nodes to itself.
    #[inline]
    pub fn is_exclusive(&self) -> bool {
        self.details().is_exclusive
    }

    /// Where and when it may run.
    #[inline]
    pub fn constraints(&self) -> &Constraints {
        self.details().constraints.as_deref().unwrap_or(&NO_CONSTRAINTS)
    }

    /// Whether it has any [`constraints`](Self::constraints).
    #[inline]
    pub fn is_constrained(&self) -> bool {
        self.details().constraints.is_some()
    }

    /// The jobs that it waits for.
    #[inline]
    pub fn dependencies(&self) -> &[Dependency] {
        &self.details().dependencies
    }

    /// The attribute with this name.
    pub fn attribute(&self, name: impl Into<Label>) -> Option<Attribute> {
        let name = name.into();
        self.attributes().find_map(|(found, value)| (found == name).then_some(value))
    }

    /// Each attribute with the label of its name, in an order that the names alone decide.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = (Label, Attribute)> + '_ {
        self.details().attributes.iter().copied()
    }

    /// Whether `other` asks for just the same, as the tasks of an array do: the two may differ only
    /// in their ids, times, array indices, dependencies and constraints.
    pub fn is_same_request(&self, other: &Self) -> bool {
        let request = |job: &Self| {
            let Details { cluster, array, is_exclusive, .. } = *job.details();
            let names =
                [job.user, job.group, job.executable, job.queue, job.qos, job.origin, cluster];
            (
                names,
                job.procs,
                job.nodes,
                job.memory,
                job.limit(),
                array.map(|task| task.array),
                is_exclusive,
            )
        };
        let (own, others) = (self.details(), other.details());
        request(self) == request(other)
            && own.amounts == others.amounts
            && own.attributes == others.attributes
    }

    /// The time limit, if there is one above 0: a limit of 0 means none in every log format.
    #[inline]
    pub fn limit(&self) -> Option<Seconds> {
        self.requested_time.filter(|&request| request > Seconds::ZERO)
    }

    #[inline]
    fn details(&self) -> &Details {
        self.details.as_deref().unwrap_or(&NO_DETAILS)
    }

    fn with_details(mut self, change: impl FnOnce(&mut Details)) -> Self {
        let mut details = self.details.take().unwrap_or_else(|| Box::new(NO_DETAILS.clone()));
        change(&mut details);
        // Empty details are dropped, so that equal jobs compare equal.
        self.details = (*details != NO_DETAILS).then_some(details);
        self
    }
}
