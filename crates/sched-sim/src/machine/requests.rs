//! What a log's allocations show of requests that it does not record.

use std::collections::BTreeSet;

use predict_core::jobs::{Job, Label, Resource, Resources, Submission};
use rustc_hash::FxHashSet;

use super::layout::{Group, Layout, Machine};

/// Completes the requests of logged jobs from what they were allocated, to replay them on `machine`.
///
/// Accounting logs leave two things out. One is `--exclusive`: a job that was given more CPUs than
/// rounding to cores explains is taken to have asked for whole nodes, if it can have had them.
/// Otherwise a rule such as `DefCpuPerGPU` raised its request, and it needs what it was given.
///
/// The other is that the nodes requested are only a minimum: `-n 8` and `-c 8` both read as 8 CPUs
/// on 1 node. So if a job ran on more nodes than it asked for, the nodes are left open for every
/// job of that user and request.
///
/// On pools a job simply needs what it held. A job with no queue, as in SWF, is put in the partition that
/// it ran on, if the machine has one of that name.
///
/// Otherwise jobs with no allocation are left as they are. No start time or node name is read.
pub fn infer_requests(jobs: &mut [Job], machine: &Machine) {
    for job in jobs.iter_mut().filter(|job| job.submission.queue.is_none()) {
        let is_listed =
            |ran_on: &Label| machine.0.partitions.iter().any(|area| area.label == *ran_on);
        job.submission.queue = job.outcome.ran_on.filter(is_listed);
    }
    if machine.0.has_pools {
        for job in jobs.iter_mut().filter(|job| job.outcome.allocated().is_some()) {
            let memory = held(job, Resource::MEMORY);
            job.submission.procs = job.held_procs();
            job.submission = job.submission.clone().with_amount(Resource::MEMORY, memory);
        }
        return;
    }
    let key = |job: &Submission| {
        (job.user, job.family, job.queue, job.procs, job.nodes(), job.amount(Resource::MEMORY))
    };
    let has_spread = |job: &&Job| {
        let allocated = job.outcome.allocated().and_then(Resources::nodes);
        job.submission.nodes().is_some_and(|requested| allocated > Some(requested))
    };
    let spreading: FxHashSet<_> =
        jobs.iter().filter(has_spread).map(|job| key(&job.submission)).collect();
    let core = machine.0.groups.iter().map(|group| group.core).max().unwrap_or(1);

    let sizes = node_sizes(&machine.0);

    for Job { submission, outcome } in jobs {
        let Some(allocated) = outcome.allocated() else { continue };
        let nodes = allocated.nodes().or(submission.nodes()).unwrap_or(1);
        let rounded = submission.procs.saturating_add(nodes.saturating_mul(core - 1));
        let has_more = allocated.procs() > rounded;
        let sizes = machine.0.partition(submission.queue).and_then(|place| sizes.get(place));
        let is_exclusive = submission.is_exclusive()
            || has_more && sizes.is_none_or(|sizes| can_be_whole(allocated.procs(), nodes, sizes));
        let stated = if spreading.contains(&key(submission)) {
            0
        } else {
            submission.nodes().unwrap_or(nodes)
        };
        if is_exclusive != submission.is_exclusive() || Some(stated) != submission.nodes() {
            *submission = submission.clone().with_nodes(stated).with_exclusive(is_exclusive);
        }
        if has_more && !is_exclusive {
            let memory =
                allocated.amount(Resource::MEMORY).max(submission.amount(Resource::MEMORY));
            *submission = submission.clone().with_amount(Resource::MEMORY, memory);
            submission.procs = allocated.procs();
        }
    }
}

/// How much of a resource a logged job held: what it was allocated, or else what it asked for.
pub(crate) fn held(job: &Job, resource: Resource) -> u64 {
    let allocated = job.outcome.allocated().map(|all| all.amount(resource));
    allocated.filter(|&amount| amount > 0).unwrap_or_else(|| job.submission.amount(resource))
}

/// The numbers of CPUs that each partition's nodes have, in rising order.
fn node_sizes(layout: &Layout) -> Vec<Vec<u32>> {
    let sizes = layout.partitions.iter().map(|area| {
        let is_in_it = |group: &&Group| group.nodes.clone().any(|node| area.nodes.contains(node));
        let sizes: BTreeSet<u32> = layout.groups.iter().filter(is_in_it).map(Group::cpus).collect();
        sizes.into_iter().collect()
    });
    sizes.collect()
}

fn can_be_whole(cpus: u32, nodes: u32, sizes: &[u32]) -> bool {
    match (nodes, sizes.first().zip(sizes.last())) {
        (_, None) => true,
        (1, Some((_, &most))) => cpus > most || sizes.contains(&cpus),
        (_, Some((&least, _))) => cpus >= least.saturating_mul(nodes),
    }
}
