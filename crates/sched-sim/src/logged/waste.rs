//! What jobs asked for and did not use.

use std::collections::BTreeMap;

use predict_core::jobs::{Distribution, Job, Label, Resource, Seconds, Status};

use crate::machine::held;

const HOUR: f64 = 3_600.0;
/// A job that kept less than this share of one CPU busy cannot have fed its GPUs.
const IDLE: f64 = 0.02;
/// A program is usual once this many of its runs have ended well.
const USUAL_RUNS: usize = 20;
/// A suggested limit is this many times the longest of nearly all runs.
const MARGIN: f64 = 1.2;
/// The limits that people type, in minutes. Longer ones are whole days.
const ROUND_MINUTES: [i64; 16] =
    [5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720, 1_080, 1_440];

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
    /// The GiB hours of memory that they held beyond their peak. Slurm logs the peak of one task, so
    /// a job of several nodes is left out, and one of several tasks may have used more.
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

/// Something that one user runs again and again with the same limit, and a limit that would have done.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// Whose it is.
    pub user: Label,
    /// Its latest name. With none, it is the user's jobs of this limit and size.
    pub name: Option<Label>,
    /// How often it ran.
    pub runs: usize,
    /// The CPUs of its latest run.
    pub cpus: u32,
    /// The limit that it was given.
    pub limit: Seconds,
    /// The median of its runtimes.
    pub median_runtime: Seconds,
    /// A round limit, a fifth or more above the 99th percentile of the runs that did not fail.
    pub enough: Seconds,
    /// How many runs would have passed that.
    pub longer_runs: usize,
    /// The CPU hours of limit that this would have saved.
    pub saved: f64,
}

/// The programs whose limits could have been shorter, with the greatest saving first.
///
/// This is advice for their users, who know what the next run will do. It is never a limit to set.
pub fn usual_programs(jobs: &[Job]) -> Vec<Program> {
    let mut all = BTreeMap::<_, Vec<&Job>>::new();
    for job in jobs {
        let asked = &job.submission;
        if let Some((user, limit)) = asked.user.zip(asked.limit()) {
            all.entry((user, limit, asked.family.or(asked.executable), asked.procs))
                .or_default()
                .push(job);
        }
    }
    // Some logs give each job a name of its own, or none. Those are told apart by their requests.
    let (usual, rare): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|(_, runs)| runs.len() >= USUAL_RUNS);
    let mut unnamed = BTreeMap::<_, Vec<&Job>>::new();
    for ((user, limit, _, cpus), runs) in rare {
        unnamed.entry((user, limit, None, cpus)).or_default().extend(runs);
    }
    let advise = |((user, limit, family, cpus), runs): ((_, _, Option<Label>, _), Vec<&Job>)| {
        let runtime = |job: &&Job| job.outcome.runtime.as_f64();
        // A run that broke off early says nothing of what the program needs.
        let is_whole = |job: &&&Job| {
            !job.outcome.status.is_failure() && job.outcome.status != Status::Cancelled
        };
        let is_telling = |job: &&&Job| is_whole(job) || job.outcome.is_censored(&job.submission);
        let runtimes = Distribution::of(runs.iter().filter(is_telling).map(runtime))?;
        let enough = round_up(runtimes.p99 * MARGIN);
        let cpus_in_all: f64 = runs.iter().map(|job| f64::from(job.held_procs())).sum();
        (runtimes.count >= USUAL_RUNS && enough < limit).then(|| Program {
            user,
            name: family.and(runs.last().and_then(|job| job.submission.executable)),
            runs: runs.len(),
            cpus,
            limit,
            median_runtime: Seconds::new(runtimes.median as i64),
            enough,
            longer_runs: runs.iter().filter(|job| job.outcome.runtime > enough).count(),
            saved: (limit - enough).as_f64() / HOUR * cpus_in_all,
        })
    };
    let mut programs: Vec<_> = usual.into_iter().chain(unnamed).filter_map(advise).collect();
    programs.sort_by(|a, b| b.saved.total_cmp(&a.saved));
    programs
}

fn round_up(seconds: f64) -> Seconds {
    let minutes = ROUND_MINUTES.into_iter().find(|&minutes| minutes as f64 * 60.0 >= seconds);
    minutes
        .map_or_else(|| Seconds::DAY * (seconds / 86_400.0).ceil() as i64, |n| Seconds::MINUTE * n)
}
