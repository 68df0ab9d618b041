//! What jobs asked for and did not use.

use std::collections::BTreeMap;

use predict_core::jobs::{Job, Label, Resource};

use crate::machine::held;

const HOUR: f64 = 3_600.0;
/// A job that kept less than this share of one CPU busy cannot have fed its GPUs.
const IDLE: f64 = 0.02;

/// What some jobs held and did not use, in hours. A figure is `None` if none of them has it logged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Waste {
    /// How many jobs.
    pub jobs: usize,
    /// The CPU hours that they held.
    pub held: f64,
    /// The hours of time limit that they asked for and did not run.
    pub unused_limit: Option<f64>,
    /// The same, each job's times its CPUs: what the scheduler planned around for nothing.
    pub unused_limit_cpu: Option<f64>,
    /// The CPU hours that they held beyond their CPU time.
    pub idle_cpu: Option<f64>,
    /// The GiB hours of memory that they held beyond their peak. A job of several nodes is left out.
    pub idle_memory: Option<f64>,
    /// The GPU hours of the jobs that kept under 2% of one CPU busy. Logs do not give a GPU's own use.
    pub idle_gpu: Option<f64>,
}

impl Waste {
    /// That of all `jobs` together.
    pub fn of<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Self {
        let mut waste = Self::default();
        jobs.into_iter().for_each(|job| waste.add(job));
        waste
    }

    /// That of each user, account or other `owner`, with the most unused CPU hours of limit first.
    ///
    /// Jobs with no owner are left out.
    pub fn by(jobs: &[Job], owner: impl Fn(&Job) -> Option<Label>) -> Vec<(Label, Self)> {
        let mut all = BTreeMap::<Label, Self>::new();
        for (job, owner) in jobs.iter().filter_map(|job| Some((job, owner(job)?))) {
            all.entry(owner).or_default().add(job);
        }
        let mut all: Vec<_> = all.into_iter().collect();
        let rank = |waste: &Self| waste.unused_limit_cpu.or(waste.idle_cpu).unwrap_or(0.0);
        all.sort_by(|a, b| rank(&b.1).total_cmp(&rank(&a.1)).then(b.1.held.total_cmp(&a.1.held)));
        all
    }

    fn add(&mut self, job: &Job) {
        let add = |sum: &mut Option<f64>, more: Option<f64>| {
            if let Some(more) = more {
                *sum.get_or_insert(0.0) += more.max(0.0);
            }
        };
        let (hours, cpus) = (job.outcome.runtime.as_f64() / HOUR, f64::from(job.held_procs()));
        self.jobs += 1;
        self.held += hours * cpus;
        let unused = job.submission.limit().map(|limit| limit.as_f64() / HOUR - hours);
        add(&mut self.unused_limit, unused);
        add(&mut self.unused_limit_cpu, unused.map(|unused| unused * cpus));

        let busy = job.outcome.cpu_time().map(|time| time.as_f64() / HOUR);
        add(&mut self.idle_cpu, busy.map(|busy| hours * cpus - busy));
        let gpus = held(job, Resource::GPUS) as f64;
        let idle_gpu = |busy| if busy < IDLE * hours { gpus * hours } else { 0.0 };
        add(&mut self.idle_gpu, busy.filter(|_| gpus > 0.0).map(idle_gpu));

        let nodes = job.outcome.allocated().and_then(|all| all.nodes()).or(job.submission.nodes());
        let memory = held(job, Resource::MEMORY);
        let peak = job.outcome.peak_memory().filter(|_| memory > 0 && nodes.unwrap_or(1) == 1);
        let spare = peak.map(|peak| memory.saturating_sub(peak) as f64 / f64::from(1 << 30));
        add(&mut self.idle_memory, spare.map(|spare| spare * hours));
    }
}
