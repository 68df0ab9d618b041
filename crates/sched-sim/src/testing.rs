//! Small, uneven machines and crowded logs, on which fast paths are set against plain ones.

use predict_core::jobs::{
    ArrayTask, Constraints, Job, JobId, Outcome, Resource, Seconds, Status, Submission,
};
use rand::Rng;
use rand_pcg::Pcg64Mcg;

use crate::Machine;
use crate::machine::NodeSet;
use crate::site::{NodeGroup, Site};

const GIB: u64 = 1 << 30;

pub(crate) fn uneven_machine(random: &mut Pcg64Mcg) -> Machine {
    let mut site = Site::default();
    let is_uniform = random.random_bool(0.4);
    for letter in ["a", "b", "c"] {
        let cpus = if is_uniform { 16 } else { 4 << random.random_range(0..3) };
        let names = format!("{letter}[1-{}]", random.random_range(4..40));
        let mut group = NodeGroup::new(names, cpus).with_memory(64 * GIB).with_resource("gpu", 4);
        group.weight = if is_uniform { 1 } else { random.random_range(1..3) };
        group.threads_per_core = if is_uniform { 1 } else { random.random_range(1..3) };
        site = site.with_nodes(group);
    }
    Machine::new(&site).expect("it is valid")
}

/// More than the machine can run at once, of every way of asking for nodes.
pub(crate) fn crowded_log(random: &mut Pcg64Mcg, count: u64) -> Vec<Job> {
    let (mut jobs, mut now) = (Vec::<Job>::new(), 0);
    while (jobs.len() as u64) < count {
        now += random.random_range(0..20);
        let nodes = [1, 1, 1, 2, 3, 8][random.random_range(0..6)];
        let cpus = match random.random_range(0..4) {
            0 => nodes * 16,
            1 => random.random_range(nodes..=nodes * 16),
            _ => nodes * random.random_range(1..6),
        };
        let limit = Seconds::new(30 << random.random_range(0..9));
        let mut job = Submission::new(JobId(0), Seconds::new(now), cpus)
            .with_request(limit)
            .with_exclusive(random.random_bool(0.05));
        if random.random_bool(0.85) {
            job = job.with_nodes(nodes);
        }
        for (resource, unit, most) in [(Resource::MEMORY, GIB, 40), (Resource::GPUS, 1, 3)] {
            if random.random_bool(0.3) {
                job = job
                    .with_amount(resource, u64::from(nodes) * unit * random.random_range(1..most));
            }
        }
        if random.random_bool(0.1) {
            let mut constraints = Constraints::default();
            match random.random_bool(0.5) {
                true => constraints.cpus_per_task = Some(2),
                false => constraints.named_nodes = "b2".into(),
            }
            job = job.with_constraints(constraints);
        }
        let (array, tasks) = (jobs.len() as u64, if random.random_bool(0.1) { 12 } else { 1 });
        for task in 0..tasks {
            let mut submission = job.clone().with_array(ArrayTask::new(array, task));
            submission.id = JobId(jobs.len() as u64);
            let runtime = Seconds::new(random.random_range(1..=limit.whole()));
            jobs.push(Job { submission, outcome: Outcome::new(runtime, Status::Completed) });
        }
    }
    jobs
}

/// From a few of `nodes` to all.
pub(crate) fn some_of(nodes: &NodeSet, random: &mut Pcg64Mcg) -> NodeSet {
    let (mut some, share) = (nodes.clone(), [0.1, 0.5, 0.9, 1.0][random.random_range(0..4)]);
    nodes.iter().for_each(|node| some.set(node, random.random_bool(share)));
    some
}
