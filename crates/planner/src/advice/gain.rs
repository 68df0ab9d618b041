//! What a site would gain if its users took the advice.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use predict_core::jobs::{Dependency, Job, JobId, Outcome, Requested, Resource, Seconds, Status};

use sched_sim::logged::{USUAL_RUNS, runs_by_program};
use sched_sim::metrics::{Change, compare};
use sched_sim::policy::{Backfilling, SitePolicy};
use sched_sim::{Policy, Settings, Simulation};

use super::trial::{Attempt, Failure};
use super::{Advisor, Request};
use crate::{Error, Watcher};

/// A simulation of a log as it was, and with its users taking advice.
///
/// A job is advised from its program's runs up to the first that had not ended when it was submitted,
/// since the short ones end first. The advice is renewed whenever those grow by a tenth.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SiteGain {
    /// How many jobs are compared: those that the machine accepts both ways.
    pub jobs: usize,
    /// How many jobs asked for what was advised.
    pub advised: usize,
    /// How many of those it killed. Each ran again as it was logged.
    pub failed: usize,
    /// The mean seconds from a job's becoming eligible to the start of its last attempt.
    pub mean_wait: Change,
    /// The mean seconds until its end, which fewer CPUs can put off.
    pub mean_turnaround: Change,
}

impl Advisor {
    /// Simulates `jobs` with and without advice, `repeats` times each, under the site's own policy
    /// or under EASY on a pool of processors.
    ///
    /// # Errors
    /// Settings that cannot be simulated, no job that the machine accepts, or a cancellation.
    pub fn site_gain(
        &self,
        jobs: &[Job],
        settings: &Settings,
        repeats: NonZeroUsize,
        seed: u64,
        watcher: &dyn Watcher,
    ) -> Result<SiteGain, Error> {
        let attempts = self.attempts(jobs);
        let no_attempts = HashMap::default();
        let sides = [("as logged", &no_attempts), ("with advice", &attempts)];
        let times = compare(jobs, &sides, repeats, seed, |&(name, attempts), _, jobs| {
            simulate(jobs, attempts, settings, name, watcher)
        })?;
        let (mut waits, mut turnarounds, mut compared) = (Vec::new(), Vec::new(), 0);
        for (before, after) in times[0].iter().zip(&times[1]) {
            let both = Vec::from_iter(before.iter().zip(after).filter_map(|(a, b)| a.zip(*b)));
            compared = both.len();
            let mean =
                |of: fn(&(Times, Times)) -> f64| both.iter().map(of).sum::<f64>() / compared as f64;
            waits.push((mean(|it| it.0.wait), mean(|it| it.1.wait)));
            turnarounds.push((mean(|it| it.0.turnaround), mean(|it| it.1.turnaround)));
        }
        if compared == 0 {
            return Err(Error::NoCommonJobs);
        }
        Ok(SiteGain {
            jobs: compared,
            advised: attempts.len(),
            failed: attempts.values().filter(|attempt| attempt.failure.is_some()).count(),
            mean_wait: Change::of(waits),
            mean_turnaround: Change::of(turnarounds),
        })
    }

    /// The first attempt of each job that would have had advice to take.
    fn attempts(&self, jobs: &[Job]) -> HashMap<JobId, Attempt> {
        let mut attempts = HashMap::default();
        for (_, runs) in runs_by_program(jobs, self.grouping) {
            let (mut request, mut ended, mut due) = (None, 0, USUAL_RUNS);
            for job in &runs {
                ended +=
                    runs[ended..].iter().take_while(|it| it.end() < job.submission.time).count();
                if ended >= due {
                    request = Some(Request::of(&runs[..ended], USUAL_RUNS, self.failure_cost));
                    due = ended + ended / 10;
                }
                if let Some(request) = request.filter(Request::is_changed) {
                    attempts.insert(job.submission.id, Attempt::advised(job, &request));
                }
            }
        }
        attempts
    }
}

/// In seconds.
#[derive(Clone, Copy, Debug)]
struct Times {
    wait: f64,
    turnaround: f64,
}

/// The times of each of `jobs`, unless it was rejected.
fn simulate(
    jobs: &[Job],
    attempts: &HashMap<JobId, Attempt>,
    settings: &Settings,
    name: &str,
    watcher: &dyn Watcher,
) -> Result<Vec<Option<Times>>, Error> {
    let mut spare = jobs.iter().map(|job| job.submission.id.0).max().unwrap_or(0);
    let (mut all, mut places) = (Vec::with_capacity(jobs.len()), Vec::with_capacity(jobs.len()));
    for job in jobs {
        let first = all.len();
        match attempts.get(&job.submission.id) {
            None => all.push(job.clone()),
            Some(attempt) if attempt.failure.is_none() => all.push(attempted(job, attempt)),
            Some(attempt) => {
                // The rerun keeps the job's id, so that those who depend on the job wait for it.
                spare = spare.wrapping_add(1);
                let (mut failed, mut again) = (attempted(job, attempt), job.clone());
                failed.submission.id = JobId(spare);
                again.submission =
                    again.submission.with_dependency(Dependency::after_end(JobId(spare)));
                all.extend([failed, again]);
            }
        }
        places.push((first, all.len() - 1));
    }
    let policy: Box<dyn Policy> = match settings.machine {
        Some(_) => Box::new(SitePolicy::default()),
        None => Box::new(Backfilling::easy()),
    };
    let simulation = Simulation::new(&all, settings.clone(), policy, Requested)?;
    let schedule = simulation.run(&mut *watcher.begin(name))?;
    let times = |&(first, last): &(usize, usize)| {
        let (queued, run) = (schedule.run(first)?.queued, schedule.run(last)?);
        let since = |time: Seconds| (time - queued).as_f64();
        Some(Times { wait: since(run.start), turnaround: since(run.end) })
    };
    Ok(places.iter().map(times).collect())
}

/// `job`, as it would be submitted and would end under advice.
fn attempted(job: &Job, attempt: &Attempt) -> Job {
    let mut submission = job.submission.clone();
    if let Some(bytes) = attempt.memory.filter(|&it| it != submission.amount(Resource::MEMORY)) {
        let mut constraints = submission.constraints().clone();
        (constraints.memory_per_cpu, constraints.takes_all_memory) = (None, false);
        constraints.on_each_node.retain(|&(resource, _)| resource != Resource::MEMORY);
        submission = submission.with_constraints(constraints).with_amount(Resource::MEMORY, bytes);
    }
    if attempt.cpus != submission.procs {
        let mut constraints = submission.constraints().clone();
        constraints.cpus_per_task = constraints.cpus_per_task.map(|_| attempt.cpus);
        submission = submission.with_constraints(constraints);
    }
    (submission.procs, submission.requested_time) = (attempt.cpus, attempt.limit);
    let status = match attempt.failure {
        Some(Failure::Memory) => Status::OutOfMemory,
        Some(Failure::Time) => Status::TimedOut,
        None => job.outcome.status,
    };
    let mut outcome = Outcome::new(attempt.runtime, status);
    (outcome.wait, outcome.ran_on) = (job.outcome.wait, job.outcome.ran_on);
    // What it was given still holds, unless it asks for another amount of that.
    if let Some(given) =
        job.outcome.allocated().filter(|_| submission.resources() == job.submission.resources())
    {
        outcome = outcome.with_allocated(given.clone());
    }
    Job { submission, outcome }
}
