//! A made-up cluster with a log of its own.

use predict_core::jobs::{Job, JobId, Label, Requested, Resource, Seconds};
use rustc_hash::FxHashMap;

use super::Workload;
use crate::policy::SitePolicy;
use crate::site::{NodeGroup, Partition, Site};
use crate::{Error, Machine, Settings, Simulation, Unwatched};

const CPU_USERS: usize = 60;
const GPU_USERS: usize = 12;
const GPUS_A_NODE: u32 = 4;
const CPUS_A_GPU: u32 = 4;

/// A cluster with a partition of CPUs and one of GPUs, and the log that Slurm's rules make of a
/// synthetic [`Workload`] on each. It is for demonstrations and tests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Demonstration {
    /// Sixteen nodes of 16 CPUs, and four of 32 CPUs and 4 GPUs, under age and fair share.
    pub machine: Machine,
    /// In submit order, with their waits.
    pub jobs: Vec<Job>,
    names: FxHashMap<Label, String>,
}

impl Demonstration {
    /// A log of this many jobs.
    ///
    /// # Errors
    /// Those of [`Workload::generate`].
    pub fn new(jobs: usize, seed: u64) -> Result<Self, Error> {
        let mut site = Site::default()
            .with_nodes(NodeGroup::new("c[01-16]", 16))
            .with_nodes(NodeGroup::new("g[1-4]", 32).with_resource("gpu", GPUS_A_NODE.into()))
            .with_partition(Partition::new("cpu", "c[01-16]"))
            .with_partition(Partition::new("gpu", "g[1-4]"));
        (site.priority.age, site.priority.fair_share) = (10_000, 2_000);
        site.priority.period = Seconds::MINUTE * 15;
        site.scheduler.backfill_window = Seconds::DAY * 2;
        let mut log =
            Self { machine: Machine::new(&site)?, jobs: Vec::new(), names: FxHashMap::default() };

        let on_cpus = Workload { jobs, procs: 256, users: CPU_USERS, load: 0.7, seed };
        let on_gpus = Workload { procs: 16, users: GPU_USERS, load: 0.6, seed: !seed, ..on_cpus };
        log.add("cpu", on_cpus.generate()?, 0);
        let mut gpu_jobs = on_gpus.generate()?;
        for Job { submission, .. } in &mut gpu_jobs {
            let nodes = (submission.procs / GPUS_A_NODE).max(1);
            let gpus = submission.procs.min(nodes * GPUS_A_NODE);
            *submission =
                submission.clone().with_nodes(nodes).with_amount(Resource::GPUS, gpus.into());
            submission.procs = gpus * CPUS_A_GPU;
        }
        log.add("gpu", gpu_jobs, CPU_USERS);
        log.jobs.sort_by_key(|job| job.submission.time);
        log.jobs.truncate(jobs);
        (0..).zip(&mut log.jobs).for_each(|(id, job)| job.submission.id = JobId(id));

        let settings = Settings::on(log.machine.clone());
        let schedule = Simulation::new(&log.jobs, settings, SitePolicy::default(), Requested)?
            .run(&mut Unwatched)?;
        let waits: Vec<_> = (0..jobs)
            .map(|index| Some(Seconds::new(schedule.run(index)?.wait().whole())))
            .collect();
        log.jobs.iter_mut().zip(waits).for_each(|(job, wait)| job.outcome.wait = wait);
        Ok(log)
    }

    /// The name of a user or a partition.
    pub fn name(&self, label: Label) -> Option<String> {
        self.names.get(&label).cloned()
    }

    fn add(&mut self, partition: &str, jobs: Vec<Job>, first_user: usize) {
        let mut label = |name: String| {
            let label = Label::new(&name);
            self.names.insert(label, name);
            label
        };
        let queue = label(partition.into());
        let user =
            |at: usize| (Label::from_number(at as u64), label(format!("user{}", first_user + at)));
        let users: FxHashMap<_, _> = (0..CPU_USERS).map(user).collect();
        for mut job in jobs {
            let asked = &mut job.submission;
            (asked.queue, asked.user) =
                (Some(queue), asked.user.and_then(|user| users.get(&user).copied()));
            self.jobs.push(job);
        }
    }
}
