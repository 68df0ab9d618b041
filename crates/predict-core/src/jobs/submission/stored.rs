//! The form that serde sees, which does not follow the private layout.

use super::*;

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename = "Submission")]
pub(super) struct StoredSubmission {
    id: JobId,
    time: Seconds,
    local_time: Seconds,
    procs: u32,
    gpus: u32,
    requested_time: Option<Seconds>,
    requested_memory: Option<f32>,
    user: Option<Label>,
    group: Option<Label>,
    executable: Option<Label>,
    family: Option<Label>,
    queue: Option<Label>,
    qos: Option<Label>,
    origin: Option<Label>,
    /// Where it is given, it stands for `procs`, `gpus` and `requested_memory`.
    #[serde(default)]
    resources: Option<Resources>,
    #[serde(default)]
    eligible: Option<Seconds>,
    #[serde(default)]
    cluster: Option<Label>,
    #[serde(default)]
    array: Option<ArrayTask>,
    #[serde(default)]
    attributes: Vec<(Label, Attribute)>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
    #[serde(default)]
    exclusive: bool,
    #[serde(default)]
    constraints: Constraints,
}

impl From<Submission> for StoredSubmission {
    fn from(job: Submission) -> Self {
        Self {
            id: job.id,
            time: job.time,
            local_time: job.local_time,
            procs: job.procs,
            gpus: job.gpus(),
            requested_time: job.requested_time,
            requested_memory: job.kilobytes_per_proc(),
            user: job.user,
            group: job.group,
            executable: job.executable,
            family: job.family,
            queue: job.queue,
            qos: job.qos,
            origin: job.origin,
            resources: Some(job.resources()),
            eligible: job.eligible,
            cluster: job.cluster(),
            array: job.array(),
            attributes: job.attributes().collect(),
            dependencies: job.dependencies().into(),
            exclusive: job.is_exclusive(),
            constraints: job.constraints().clone(),
        }
    }
}

impl From<StoredSubmission> for Submission {
    fn from(stored: StoredSubmission) -> Self {
        let job = Self {
            local_time: stored.local_time,
            eligible: stored.eligible,
            requested_time: stored.requested_time,
            user: stored.user,
            group: stored.group,
            executable: stored.executable,
            family: stored.family,
            queue: stored.queue,
            qos: stored.qos,
            origin: stored.origin,
            ..Self::new(stored.id, stored.time, stored.procs)
        };
        let job = match stored.resources {
            Some(resources) => job.with_resources(resources),
            None => job
                .with_amount(Resource::GPUS, stored.gpus.into())
                .with_kilobytes_per_proc(stored.requested_memory.unwrap_or(0.0).into()),
        };
        let job = job.with_details(|details| {
            (details.cluster, details.array) = (stored.cluster, stored.array);
            (details.dependencies, details.is_exclusive) = (stored.dependencies, stored.exclusive);
        });
        let job = job.with_constraints(stored.constraints);
        let attributes = stored.attributes.into_iter();
        attributes.fold(job, |job, (name, value)| job.with_attribute(name, value))
    }
}
