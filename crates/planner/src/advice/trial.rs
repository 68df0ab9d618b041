//! What would have happened to logged jobs, had they asked for what was advised.

use predict_core::jobs::{Job, Resource, Seconds};
use runtime_ml::memory::Need;

use super::Request;
use super::request::runtime_on;

const HOUR: f64 = 3_600.0;
const GIB: f64 = (1 << 30) as f64;
/// In ordering advice, a CPU is worth so many GiB, and so many CPU hours of limit.
const GIB_A_CPU: f64 = 4.0;
const LIMIT_A_CPU: f64 = 10.0;

/// What jobs would no longer have held or asked for. Failed attempts are taken off, so it can be negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Savings {
    /// GiB hours of memory.
    pub gib_hours: f64,
    /// CPU hours.
    pub cpu_hours: f64,
    /// CPU hours of time limit. They cost no allocation, but the scheduler plans around them.
    pub limit_cpu_hours: f64,
}

impl Savings {
    pub(super) fn worth(&self) -> f64 {
        self.cpu_hours + self.gib_hours / GIB_A_CPU + self.limit_cpu_hours / LIMIT_A_CPU
    }

    fn add(&mut self, other: Self, times: f64) {
        self.gib_hours += times * other.gib_hours;
        self.cpu_hours += times * other.cpu_hours;
        self.limit_cpu_hours += times * other.limit_cpu_hours;
    }
}

/// The score of advice on some jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Trial {
    /// How many jobs would have asked for something else.
    pub jobs: usize,
    /// How many of them the advice would have killed. Each then runs again as it was logged.
    pub failed: usize,
    /// How many of those ran out of memory. The others ran out of time.
    pub out_of_memory: usize,
    /// What they would have saved.
    pub saved: Savings,
}

impl Trial {
    pub(super) fn of(request: &Request, runs: &[&Job]) -> Self {
        let mut trial = Self::default();
        for job in runs.iter().filter(|_| request.is_changed()) {
            let attempt = Attempt::advised(job, request);
            trial.jobs += 1;
            trial.failed += usize::from(attempt.failure.is_some());
            trial.out_of_memory += usize::from(attempt.failure == Some(Failure::Memory));
            let logged = Attempt::logged(job);
            // What was not asked for before has no saving to count.
            let counted = Attempt {
                memory: attempt.memory.filter(|_| logged.memory.is_some()),
                limit: attempt.limit.filter(|_| logged.limit.is_some()),
                ..attempt
            };
            trial.saved.add(counted.held(), -1.0);
            trial.saved.add(logged.held(), f64::from(attempt.failure.is_none()));
        }
        trial
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.jobs += other.jobs;
        self.failed += other.failed;
        self.out_of_memory += other.out_of_memory;
        self.saved.add(other.saved, 1.0);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Memory,
    Time,
}

/// One attempt at a logged job.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    pub(super) memory: Option<u64>,
    pub(super) limit: Option<Seconds>,
    pub(super) cpus: u32,
    /// One that runs out of memory is taken to do so at its very end.
    pub(super) runtime: Seconds,
    /// How it fails where the logged job did not.
    pub(super) failure: Option<Failure>,
}

impl Attempt {
    fn logged(job: &Job) -> Self {
        Self {
            memory: Some(job.submission.amount(Resource::MEMORY)).filter(|&bytes| bytes > 0),
            limit: job.submission.limit(),
            cpus: job.submission.procs,
            runtime: job.outcome.runtime,
            failure: None,
        }
    }

    pub(super) fn advised(job: &Job, request: &Request) -> Self {
        let logged = Self::logged(job);
        let cpus = request.advised_cpus().map_or(logged.cpus, |cpus| cpus.min(logged.cpus));
        let memory = request.advised_memory().or(logged.memory);
        let limit = request.advised_time().or(logged.limit);
        let runtime = runtime_on(job, Some(cpus));
        let is_less = |less: u64| logged.memory.is_none_or(|had| less < had);
        let lacks_memory = (memory.filter(|&bytes| is_less(bytes)))
            .zip(Need::of(&job.submission, &job.outcome))
            .is_some_and(|(bytes, need)| need.exceeds(bytes));
        // A job that was let run a little past its own limit is not killed by that limit now.
        let is_tighter = limit != logged.limit || runtime > logged.runtime;
        let cut = limit.filter(|&limit| is_tighter && runtime > limit);
        let failure = lacks_memory.then_some(Failure::Memory).or(cut.map(|_| Failure::Time));
        Self { memory, limit, cpus, runtime: cut.unwrap_or(runtime), failure }
    }

    fn held(&self) -> Savings {
        let (hours, cpus) = (self.runtime.as_f64() / HOUR, f64::from(self.cpus));
        Savings {
            gib_hours: self.memory.map_or(0.0, |bytes| bytes as f64 / GIB * hours),
            cpu_hours: cpus * hours,
            limit_cpu_hours: self.limit.map_or(0.0, |limit| cpus * limit.as_f64() / HOUR),
        }
    }
}
