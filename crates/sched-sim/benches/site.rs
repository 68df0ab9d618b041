//! What Slurm's rules cost, in time and in memory, as the log and the machine grow.

#![allow(missing_docs, clippy::print_stdout, clippy::unwrap_used, reason = "a benchmark")]

use std::time::Instant;

use predict_core::jobs::{
    ArrayTask, Job, JobId, Label, Outcome, Requested, Resource, Seconds, Status, Submission,
};
use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, Exp, LogNormal};
use rand_pcg::Pcg64Mcg;
use sched_sim::policy::SitePolicy;
use sched_sim::site::{NodeGroup, Partition, Site};
use sched_sim::{Machine, Metrics, Settings, Simulation, Unwatched};

const GIB: u64 = 1 << 30;

fn with_priorities(mut site: Site) -> Machine {
    (site.priority.age, site.priority.fair_share, site.priority.size) = (4_000, 10_000, 2_000);
    Machine::new(&site).unwrap()
}

/// Shared nodes of three kinds.
fn mixed_machine(nodes: u32) -> Machine {
    let [plain, large, gpus] = [("c", 8), ("m", 1), ("g", 1)]
        .map(|(kind, tenths)| format!("{kind}[1-{}]", nodes / 10 * tenths));
    with_priorities(
        Site::default()
            .with_nodes(NodeGroup::new(&plain, 64).with_memory(256 * GIB))
            .with_nodes(NodeGroup::new(&large, 128).with_memory(2_048 * GIB))
            .with_nodes(
                NodeGroup::new(&gpus, 32).with_memory(512 * GIB).with_resource("gpu:a100", 4),
            )
            .with_partition(Partition::new("cpu", format!("{plain},{large}")))
            .with_partition(Partition::new("bigmem", large))
            .with_partition(Partition::new("gpu", gpus)),
    )
}

/// Jobs of 300 users, from a few CPUs to an eighth of so many nodes, that keep them nine tenths busy.
fn mixed_jobs(count: u64, nodes: u32) -> Vec<Job> {
    let random = &mut Pcg64Mcg::seed_from_u64(0);
    let (gap, runtime) =
        (Exp::new(f64::from(nodes) / 7_400.0).unwrap(), LogNormal::new(7.5, 1.0).unwrap());
    // On a larger machine the widest jobs are wider and fewer, so that it has a queue too.
    let (mut now, scale) = (0.0, nodes / 1_000);
    let job = |id| {
        now += gap.sample(random);
        let runtime = Seconds::new((runtime.sample(random) as i64).clamp(1, 43_200));
        let (partition, nodes, cpus, memory, gpus) = match random.random_range(0..100) {
            0..50 => ("cpu", 1, 1 << random.random_range(0..6), 2, 0),
            50..68 => ("cpu", 1 << random.random_range(0..3), 64, 3, 0),
            68..72 if random.random_ratio(1, scale) => {
                ("cpu", (4 * scale) << random.random_range(0..6), 64, 3, 0)
            }
            68..72 => ("cpu", 1, 1, 2, 0),
            72..76 => ("bigmem", 1, 32, 24, 0),
            _ => {
                let gpus = 1 << random.random_range(0..3);
                ("gpu", 1, 6 * gpus, 8, gpus)
            }
        };
        let mut submission = Submission::new(JobId(id), Seconds::new(now as i64), nodes * cpus)
            .with_nodes(nodes)
            .with_amount(Resource::MEMORY, u64::from(nodes * cpus) * memory * GIB)
            .with_amount(Resource::GPUS, gpus.into())
            .with_request(
                Seconds::HOUR * (1 + runtime.whole() / 3_600) * random.random_range(1..=2),
            );
        let user = random.random_range(0..300);
        (submission.user, submission.group) =
            (Some(Label::from_number(user)), Some(Label::from_number(user / 10)));
        submission.queue = Some(Label::new(partition));
        Job { submission, outcome: Outcome::new(runtime, Status::Completed) }
    };
    (0..count).map(job).collect()
}

/// Jobs that take a part of each of 1% to 3% of so many nodes, and a little more than they can run.
fn spread_jobs(count: u64, nodes: u32) -> Vec<Job> {
    let random = &mut Pcg64Mcg::seed_from_u64(0);
    let job = |id: u64| {
        let (width, each) =
            (nodes / 100 * random.random_range(1..=3), 8 * random.random_range(1..=3));
        let limit = Seconds::HOUR * random.random_range(1..=8);
        let submission = Submission::new(JobId(id), Seconds::new(40 * id as i64), width * each)
            .with_nodes(width)
            .with_request(limit);
        let runtime = Seconds::new(random.random_range(1..=limit.whole()));
        Job { submission, outcome: Outcome::new(runtime, Status::Completed) }
    };
    (0..count).map(job).collect()
}

fn array(tasks: u64) -> Vec<Job> {
    let task = |id| Job {
        submission: Submission::new(JobId(id), Seconds::ZERO, 3)
            .with_nodes(1)
            .with_request(Seconds::HOUR)
            .with_array(ArrayTask::new(1, id as u32)),
        outcome: Outcome::new(Seconds::new(300 + id as i64 * 37 % 600), Status::Completed),
    };
    (0..tasks).map(task).collect()
}

fn simulate(jobs: &[Job], machine: &Machine) -> Metrics {
    let simulation =
        Simulation::new(jobs, Settings::on(machine.clone()), SitePolicy::default(), Requested);
    simulation.unwrap().run(&mut Unwatched).unwrap().metrics()
}

/// Replays `jobs` as logs of `length` each, so that every length meets the same bursts.
fn measure(name: &str, jobs: &[Job], length: usize, machine: &Machine) {
    let (start, mut metrics) = (Instant::now(), Vec::new());
    let memory = allocation_counter::measure(|| {
        metrics.extend(jobs.chunks(length).map(|log| simulate(log, machine)));
    });
    let each = start.elapsed().as_secs_f64() * 1e6 / jobs.len() as f64;
    let peak = (memory.bytes_max as usize + size_of_val(&jobs[..length])) / 1_000_000;
    let wait = metrics.iter().map(|log| log.wait.mean).sum::<f64>() / metrics.len() as f64;
    println!(
        "{name:>16}, {length:>7} jobs: {each:5.1} µs a job, peak {peak:3} MB, mean wait {wait:.0} s"
    );
}

fn main() {
    for nodes in [1_000, 10_000] {
        let (jobs, machine) = (mixed_jobs(1_000_000, nodes), mixed_machine(nodes));
        for length in [100_000, 1_000_000] {
            measure(&format!("{nodes} nodes"), &jobs, length, &machine);
        }
    }
    for nodes in [1_000, 10_000] {
        let site = Site::default().with_nodes(NodeGroup::new(format!("c[1-{nodes}]"), 64));
        let jobs = spread_jobs(5_000, nodes);
        measure(&format!("{nodes}, spread"), &jobs, jobs.len(), &with_priorities(site));
    }
    let small = with_priorities(Site::default().with_nodes(NodeGroup::new("c[1-16]", 64)));
    for tasks in [10_000, 100_000] {
        measure("a waiting array", &array(tasks), tasks as usize, &small);
    }
}
