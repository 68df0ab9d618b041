//! What a request that is not yet submitted would get in a partition.

use predict_core::jobs::{Job, Label, Outcome, Resource, Seconds, Status, Submission, time_limit};
use sched_sim::{Machine, Rejection};

/// `job` with what Slurm would fill in from the partition that its queue names: the longest time limit
/// and the default memory. The second part is why it could never run there.
pub fn as_granted(job: &Submission, machine: &Machine) -> (Submission, Option<Rejection>) {
    let (mut job, mut constraints) = (job.clone(), job.constraints().clone());
    let mut partitions = machine.site().partitions.iter();
    if let Some(partition) =
        partitions.find(|partition| Some(Label::new(&partition.name)) == job.queue)
    {
        job.requested_time = job.requested_time.or(partition.max_time.and_then(time_limit));
        if job.amount(Resource::MEMORY) == 0 && !constraints.takes_all_memory {
            let (procs, nodes) = (u64::from(job.procs), u64::from(job.nodes().unwrap_or(1)));
            match (partition.memory_per_cpu, partition.memory_per_node) {
                (Some(each), _) => {
                    job = job.with_amount(Resource::MEMORY, each.saturating_mul(procs));
                    constraints.memory_per_cpu = Some(each);
                }
                (None, Some(each)) => {
                    job = job.with_amount(Resource::MEMORY, each.saturating_mul(nodes));
                    constraints.on_each_node.push((Resource::MEMORY, each));
                }
                (None, None) => constraints.takes_all_memory = true,
            }
        }
    }
    let outcome = Outcome::new(Seconds::ONE, Status::Unknown);
    let trial = [Job { submission: job.with_constraints(constraints), outcome }];
    let rejection = machine.rejections(&trial).next().flatten();
    let [Job { submission, .. }] = trial;
    (submission, rejection)
}
