//! When the waiting jobs will start, by simulating the queue forward many times.

use predict_core::jobs::{Forecast, Job, JobId, Outcome, Seconds, Status, Submission};
use predict_core::{Probability, Progress, RuntimePredictor, Unwatched};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use crate::{Error, EventKind, Policy, Rejection, Schedule, Settings, Simulation, Snapshot};

/// A described site at one moment, with a forecast of each active job's runtime.
///
/// Each future draws the runtimes from their forecasts, at one level for all the jobs of a user, and is simulated until every job has
/// started. Jobs that are yet to be submitted are not foreseen, so where they would overtake, real
/// waits are longer.
///
/// ```
/// use predict_core::jobs::{Forecast, JobId, Seconds, Submission};
/// use sched_sim::policy::Backfilling;
/// use sched_sim::{Futures, Running, Settings, Snapshot, Unwatched};
///
/// // Job 1 fills the machine. It asked for a day, but needs about an hour, of which half has gone.
/// let job = |id| (Submission::new(JobId(id), Seconds::ZERO, 8).with_request(Seconds::DAY), Forecast::new(3_600.0, 3_600.0, 4_000.0));
/// let now = Seconds::MINUTE * 30;
/// let snapshot = Snapshot::at(now).with_running(Running::new(JobId(1), now));
///
/// let waits = Futures::new(Settings::new(8), Backfilling::easy()).waits(&[job(1), job(2)], &snapshot, &mut Unwatched)?;
/// assert!(waits[0].is_none() && (waits[1].unwrap().median() - 1_800.0).abs() < 60.0);
/// # Ok::<(), sched_sim::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Futures<P> {
    /// The machine.
    pub settings: Settings,
    /// Its scheduler, which must be new.
    pub policy: P,
    /// How many futures are simulated: from 1 to 10,000, and 20 by default.
    pub count: usize,
    /// The level of the bound: 0.9 by default.
    pub level: Probability,
    /// The seed of the draws.
    pub seed: u64,
}

/// When a waiting job starts and ends over the futures, in seconds from the snapshot.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// Until it starts.
    pub wait: Forecast,
    /// Until it ends. This is not its wait followed by its runtime, since they are not independent.
    pub end: Forecast,
}

/// Gives each job the forecast that it came with.
struct Given(FxHashMap<JobId, Forecast>);

impl RuntimePredictor for &Given {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        self.0.get(&job.id).copied()
    }
}

impl<P: Policy + Clone> Futures<P> {
    /// Twenty futures, with a bound at 90%.
    pub const fn new(settings: Settings, policy: P) -> Self {
        Self { settings, policy, count: 20, level: Probability::P90, seed: 0 }
    }

    /// The seconds from the snapshot until each of `jobs` starts; `None` for one that is running,
    /// held or rejected, or that waits for such a one. Progress is counted in futures.
    ///
    /// `jobs` are the running and the waiting ones in submit order, each with the forecast of its
    /// whole runtime. One that has none runs to its limit.
    ///
    /// # Errors
    /// A `count` out of range, those of [`Simulation::resume`], and a cancellation.
    pub fn waits(
        &self,
        jobs: &[(Submission, Option<Forecast>)],
        snapshot: &Snapshot,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Option<Forecast>>, Error> {
        let timings = self.timings(jobs, snapshot, progress)?;
        Ok(timings.into_iter().map(|timing| Some(timing?.ok()?.wait)).collect())
    }

    /// The same with the ends, and with the reason for a waiting job that starts in under half of the futures. Only a
    /// running job has `None`.
    ///
    /// # Errors
    /// Those of [`waits`](Self::waits).
    pub fn timings(
        &self,
        jobs: &[(Submission, Option<Forecast>)],
        snapshot: &Snapshot,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Option<Result<Timing, Rejection>>>, Error> {
        Error::require(
            (1..=10_000).contains(&self.count),
            "count",
            "from 1 to 10,000",
            self.count as f64,
        )?;
        let given =
            Given(jobs.iter().filter_map(|(job, forecast)| Some((job.id, (*forecast)?))).collect());
        let ages: FxHashMap<JobId, Seconds> =
            snapshot.running.iter().map(|job| (job.job, job.age)).collect();
        let unrun = |(submission, _): &(Submission, _)| Job {
            submission: submission.clone(),
            outcome: Outcome::new(Seconds::ONE, Status::Completed),
        };
        let mut future: Vec<Job> = jobs.iter().map(unrun).collect();
        let mut random = Pcg64Mcg::seed_from_u64(self.seed);
        // A job's draws step evenly round its distribution. One user's jobs are slow or fast together,
        // so they start from the same place.
        let mut of_users = FxHashMap::default();
        let phase = |(job, _): &(Submission, _)| match job.user {
            Some(user) => *of_users.entry(user).or_insert_with(|| random.random()),
            None => random.random(),
        };
        let phases: Vec<f64> = jobs.iter().map(phase).collect();
        let mut waits = vec![Vec::new(); jobs.len()];
        let mut reasons = vec![None; jobs.len()];
        for number in 0..self.count {
            progress.report(number, self.count)?;
            for (job, phase) in future.iter_mut().zip(&phases) {
                let age = ages.get(&job.submission.id).copied().unwrap_or_default();
                let level = (phase + number as f64 * 0.618_033_988_75).fract();
                job.outcome.runtime =
                    runtime(&job.submission, given.0.get(&job.submission.id), age, level);
            }
            let mut simulation = Simulation::resume(
                &future,
                self.settings.clone(),
                self.policy.clone(),
                &given,
                snapshot,
            )?;
            let mut has_started: Vec<bool> =
                future.iter().map(|job| ages.contains_key(&job.submission.id)).collect();
            let mut starts = vec![None; jobs.len()];
            while let Some(event) = simulation.step_before(Seconds::NEVER)? {
                let since = (event.time - snapshot.now).as_f64();
                match event.kind {
                    EventKind::Started(ticket) if !has_started[ticket.index()] => {
                        (has_started[ticket.index()], starts[ticket.index()]) = (true, Some(since));
                    }
                    // It may be preempted, or killed at the end of its reservation.
                    EventKind::Ended(ticket, _) => {
                        waits[ticket.index()]
                            .extend(starts[ticket.index()].map(|start| (start, since)));
                    }
                    _ => {}
                }
            }
            let unstarted = (0..jobs.len()).filter(|&index| !has_started[index]);
            let unexplained: Vec<usize> =
                unstarted.filter(|&index| reasons[index].is_none()).collect();
            if !unexplained.is_empty() {
                let schedule = simulation.run(&mut Unwatched);
                let rejections: FxHashMap<_, _> =
                    schedule.iter().flat_map(Schedule::rejections).collect();
                for index in unexplained {
                    // One that runs once the others are given up on was waiting for them.
                    let otherwise =
                        if schedule.is_ok() { Rejection::Dependency } else { Rejection::TooLarge };
                    reasons[index] = Some(rejections.get(&index).copied().unwrap_or(otherwise));
                }
            }
        }
        let outcome = |(waits, reason): (Vec<(f64, f64)>, Option<Rejection>)| match reason {
            Some(reason) if 2 * waits.len() < self.count => Some(Err(reason)),
            _ => {
                let (waits, ends) = waits.into_iter().unzip();
                Some(Ok(Timing { wait: self.summary(waits)?, end: self.summary(ends)? }))
            }
        };
        Ok(waits.into_iter().zip(reasons).map(outcome).collect())
    }

    fn summary(&self, mut waits: Vec<f64>) -> Option<Forecast> {
        waits.sort_unstable_by(f64::total_cmp);
        let longest = *waits.last()?;
        let at = |level: f64| waits[(level * waits.len() as f64) as usize];
        let mean = waits.iter().sum::<f64>() / waits.len() as f64;
        Forecast::from_quantiles(
            mean,
            Forecast::LEVELS.map(at),
            (self.level, at(self.level.get())),
            longest,
        )
    }
}

/// The runtime at `level` among those beyond `age`, up to the job's limit.
fn runtime(job: &Submission, forecast: Option<&Forecast>, age: Seconds, level: f64) -> Seconds {
    let drawn = forecast.and_then(|forecast| {
        let passed = forecast.chance_within(age.as_f64());
        Seconds::from_f64(
            forecast.quantile(Probability::new(passed + level * (1.0 - passed)).ok()?),
        )
    });
    let capped = drawn.into_iter().chain(job.limit()).min();
    capped.unwrap_or(age * 2).max(age + Seconds::TICK)
}
