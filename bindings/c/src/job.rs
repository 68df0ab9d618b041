//! A job's request, as C gives it.

use std::ffi::c_char;

use predict_core::jobs::{
    self, ArrayTask, Dependency, JobId, Label, Seconds, Submission, time_limit,
};
use runtime_ml::live::{Live, local_time};

use crate::pointers::{Growable, array, instant, optional_text, seconds, text};
use crate::predictor::Model;
use crate::status::{Failure, Result};

/// An amount of something for the whole job, such as a licence. This struct will not grow.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    /// Such as "gpu".
    pub name: *const c_char,
    /// Such as "a100", or NULL for any.
    pub kind: *const c_char,
    /// How much of it.
    pub amount: u64,
}

/// A number or a category of your own, to learn from. This struct will not grow.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    /// Such as "input_bytes".
    pub name: *const c_char,
    /// The category, or NULL if it is a number. "" is a missing value.
    pub category: *const c_char,
    /// The number. One that is not finite is a missing value.
    pub number: f64,
}

/// What a job asks for. Names are spelled as in the training log, and any may be NULL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Job {
    /// `sizeof(foresched_job)`.
    pub size: usize,
    /// When it was submitted, or for an update when it was changed.
    pub time: f64,
    /// Who submitted it.
    pub user: *const c_char,
    /// Its account or group.
    pub account: *const c_char,
    /// Its name, or its program's.
    pub name: *const c_char,
    /// Its partition or queue.
    pub partition: *const c_char,
    /// Its quality of service.
    pub qos: *const c_char,
    /// Its cluster, where one predictor serves several.
    pub cluster: *const c_char,
    /// Its time limit. 0, or 365 days and more, is none.
    pub requested_time: f64,
    /// The memory that it requests, for the whole job, or 0.
    pub requested_bytes: u64,
    /// The time before which it may not start, or 0.
    pub eligible: f64,
    /// The id of its array, or 0.
    pub array: u64,
    /// Its number in that array.
    pub array_index: u32,
    /// Its CPUs in all. 0 is 1.
    pub procs: u32,
    /// Its nodes, or 0.
    pub nodes: u32,
    /// Its GPUs in all.
    pub gpus: u32,
    /// Not 0 if it needs its nodes to itself.
    pub exclusive: u32,
    /// Not 0 if it may not start until an update releases it.
    pub held: u32,
    /// Other amounts.
    pub resources: *const Resource,
    /// Up to 16.
    pub resource_count: usize,
    /// Your own features. Eight numbers and eight categories are learned from.
    pub attributes: *const Attribute,
    /// Up to 64.
    pub attribute_count: usize,
    /// The ids of jobs that must end first. One that is not known holds up nothing.
    pub dependencies: *const *const c_char,
    /// Up to 256.
    pub dependency_count: usize,
}

// SAFETY: it begins with its size, and has only numbers and raw pointers.
unsafe impl Growable for Job {}

impl Job {
    /// The submission that `job` describes. `own` is the number of the job, if it is known already.
    ///
    /// # Safety
    /// `job`, and each pointer in it, follows the header's rules.
    pub(crate) unsafe fn submission(
        job: *const Self,
        model: &Model,
        own: Option<JobId>,
    ) -> Result<Submission> {
        // SAFETY: each of these needs only the caller's promise.
        unsafe {
            let job = Self::read(job, "job")?;
            let mut submission = Submission::new(JobId(0), instant(job.time, "job.time")?, 1);
            submission.local_time = local_time(&model.zone, submission.time);
            let submission = job.with_size(job.with_names(submission)?)?;
            job.with_attributes(job.with_conditions(submission, &model.live, own)?)
        }
    }

    unsafe fn with_names(&self, mut job: Submission) -> Result<Submission> {
        // SAFETY: it is only given the job's own texts, for which the caller vouches.
        let name = |pointer, field| unsafe { optional_text(pointer, field) };
        job.user = name(self.user, "job.user")?.map(Label::new);
        job.group = name(self.account, "job.account")?.map(Label::new);
        job.queue = name(self.partition, "job.partition")?.map(Label::new);
        job.qos = name(self.qos, "job.qos")?.map(Label::new);
        if let Some(name) = name(self.name, "job.name")? {
            job = job.with_name(name);
        }
        if let Some(cluster) = name(self.cluster, "job.cluster")? {
            job = job.with_cluster(cluster);
        }
        if self.array > 0 {
            job = job.with_array(ArrayTask::new(self.array, self.array_index));
        }
        Ok(job)
    }

    unsafe fn with_size(&self, mut job: Submission) -> Result<Submission> {
        job.requested_time = time_limit(seconds(self.requested_time, "job.requested_time")?);
        let mut all = jobs::Resources::cpus(self.procs.max(1)).on_nodes(self.nodes);
        let (count, most) = (self.resource_count, Live::MAX_RESOURCES);
        // SAFETY: the caller vouches for the array.
        for given in unsafe { array(self.resources, count, most, "job.resources") }? {
            // SAFETY: and for its texts.
            let (name, kind) = unsafe {
                let name = text(given.name, "a resource's name")?;
                (name, optional_text(given.kind, "a resource's kind")?)
            };
            let resource = jobs::Resource::named(name);
            if resource == jobs::Resource::CPUS && given.amount == 0 {
                return Err(Failure::value("the amount of cpu", "1 or more", 0));
            }
            all.set(kind.map_or(resource, |kind| resource.of_type(kind)), given.amount);
        }
        if self.gpus > 0 {
            all.set(jobs::Resource::GPUS, self.gpus.into());
        }
        if self.requested_bytes > 0 {
            all.set(jobs::Resource::MEMORY, self.requested_bytes);
        }
        Ok(job.with_resources(all).with_exclusive(self.exclusive != 0))
    }

    unsafe fn with_conditions(
        &self,
        mut job: Submission,
        live: &Live,
        own: Option<JobId>,
    ) -> Result<Submission> {
        let eligible = Some(instant(self.eligible, "job.eligible")?).filter(|&at| at > job.time);
        job.eligible = if self.held != 0 { Some(Seconds::NEVER) } else { eligible };
        let (count, most) = (self.dependency_count, Live::MAX_DEPENDENCIES);
        // SAFETY: the caller vouches for the array.
        for &id in unsafe { array(self.dependencies, count, most, "job.dependencies") }? {
            // SAFETY: and for its texts.
            let other = live.job_id(unsafe { text(id, "a dependency") }?);
            if let Some(other) = other.filter(|&other| Some(other) != own) {
                job = job.with_dependency(Dependency::after_end(other));
            }
        }
        Ok(job)
    }

    unsafe fn with_attributes(&self, mut job: Submission) -> Result<Submission> {
        let (count, most) = (self.attribute_count, Live::MAX_ATTRIBUTES);
        // SAFETY: the caller vouches for the array.
        for given in unsafe { array(self.attributes, count, most, "job.attributes") }? {
            // SAFETY: and for its texts.
            let (name, category) = unsafe {
                let name = text(given.name, "an attribute's name")?;
                (name, optional_text(given.category, "an attribute's category")?)
            };
            let number = if given.category.is_null() { given.number } else { f64::NAN };
            job = job.with_attribute(name, category.map_or(number.into(), jobs::Attribute::from));
        }
        Ok(job)
    }
}
