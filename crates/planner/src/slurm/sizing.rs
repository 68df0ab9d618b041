//! What a request that is not yet submitted would get in a partition.

use predict_core::jobs::{
    Job, Label, Outcome, Resource, Resources, Seconds, Status, Submission, time_limit,
};
use sched_sim::{Machine, Rejection};
use trace_formats::slurm::sbatch::Size;

use crate::Error;

/// A request with what Slurm would fill in: the nodes, the time limit and the default memory.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sizing {
    /// The job's totals, on the fewest nodes that hold it.
    pub resources: Resources,
    /// Its own time limit, or else the partition's longest.
    pub limit: Option<Seconds>,
    /// Why it could never run there.
    pub rejection: Option<Rejection>,
}

impl Sizing {
    /// Sizes `job`, whose queue names the partition, by the options of `sbatch` in `size`. Without a
    /// `machine`, nothing is filled in and nothing is rejected.
    ///
    /// # Errors
    /// A value that `sbatch` would not take.
    pub fn of(job: &Submission, size: &Size<'_>, machine: Option<&Machine>) -> Result<Self, Error> {
        let Some(machine) = machine else {
            let total = size.resources()?;
            let resources = if size.most_nodes().is_some() { total.on_nodes(0) } else { total };
            return Ok(Self { resources, limit: job.requested_time, rejection: None });
        };
        let mut partitions = machine.site().partitions.iter();
        let partition = partitions.find(|partition| Some(Label::new(&partition.name)) == job.queue);
        let mut job = job.clone();
        job.requested_time =
            job.requested_time.or(partition.and_then(|partition| time_limit(partition.max_time?)));

        let (mut resources, rejection) = fewest_nodes(&job, size, machine)?;
        if let Some(partition) = partition.filter(|_| resources.amount(Resource::MEMORY) == 0) {
            let total = |each: Option<u64>, count: u32| Some(each?.saturating_mul(count.into()));
            let usual = total(partition.memory_per_cpu, resources.procs())
                .or(total(partition.memory_per_node, resources.nodes().unwrap_or(1)));
            resources.set(Resource::MEMORY, usual.unwrap_or(0));
        }
        Ok(Self { resources, limit: job.requested_time, rejection })
    }
}

/// The job's totals on the fewest nodes that hold it, and why it could not run if it could not.
fn fewest_nodes(
    job: &Submission,
    size: &Size<'_>,
    machine: &Machine,
) -> Result<(Resources, Option<Rejection>), Error> {
    let most = size.most_nodes().unwrap_or(1).min(machine.node_count());
    let totals = (1..=most).map(|nodes| size.resources_over(nodes));
    let totals = totals.collect::<Result<Vec<_>, _>>()?;
    // A task is never split, so some node must hold this many CPUs.
    let fullest_node = |total: &Resources| {
        let each = size.cpus_per_task.unwrap_or(1).max(1);
        let tasks = (total.procs() / each).div_ceil(total.nodes().unwrap_or(1));
        Resources::cpus(tasks.max(1) * each).on_nodes(1)
    };
    let trial = |resources| Job {
        submission: job.clone().with_resources(resources),
        outcome: Outcome::new(Seconds::ONE, Status::Unknown),
    };
    let wholes: Vec<_> = totals.iter().cloned().map(trial).collect();
    let parts: Vec<_> = totals.iter().map(fullest_node).map(trial).collect();
    let verdicts = machine.rejections(&wholes).zip(machine.rejections(&parts));
    let mut reason = Rejection::TooLarge;
    for (total, verdict) in totals.into_iter().zip(verdicts) {
        match verdict {
            (Some(lack @ Rejection::Lacks(_)), _) => reason = lack,
            (Some(Rejection::TooLarge), _) | (_, Some(Rejection::TooLarge)) => {}
            (Some(Rejection::Outage), _) => reason = Rejection::Outage,
            (rejection, _) => return Ok((total, rejection)),
        }
    }
    Ok((size.resources()?, Some(reason)))
}
