//! Setting a simulation up, and running it.

use predict_core::jobs::{Job, Seconds};
use predict_core::{Progress, RuntimePredictor};

use super::arrivals::{check_job, check_job_count};
use super::store::StoredCluster;
use super::{Cluster, Engine, Event, Settings};
use crate::schedule::Results;
use crate::{Error, Policy, Schedule};

/// Jobs on a machine under a policy: a log to [`run`](Self::run), or a cluster to drive.
///
/// A job joins the queue when it is eligible and the jobs that it depends on have ended. On a pool
/// it holds the processors that it was allocated, where the log gives them; on nodes, what its
/// request takes there.
///
/// The predictor hears of the simulated starts and ends, never of the logged ones. An event takes
/// logarithmic time, beside what the policy and the predictor take.
///
/// Between any two events the caller may [`submit`](Self::submit), [`cancel`](Self::cancel),
/// [`change`](Self::change) or [`start`](Self::start) a job, or [`drain`](Self::drain) nodes. An
/// action that is refused changes nothing. A clone goes on by itself, so several futures can be
/// tried from one moment.
///
/// ```
/// use predict_core::jobs::{Job, JobId, Outcome, Requested, Seconds, Status, Submission};
/// use sched_sim::policy::Backfilling;
/// use sched_sim::{Settings, Simulation, Unwatched};
///
/// let job = |id| Job {
///     submission: Submission::new(JobId(id), Seconds::ZERO, 8),
///     outcome: Outcome::new(Seconds::DAY, Status::Completed),
/// };
/// let mut simulation = Simulation::starting_at(Seconds::ZERO, Settings::new(8), Backfilling::easy(), Requested)?;
/// simulation.submit(job(1))?;
/// simulation.submit(job(2))?;
/// simulation.run_until(Seconds::HOUR)?;
/// simulation.cancel(JobId(1))?;
///
/// let schedule = simulation.run(&mut Unwatched)?;
/// assert_eq!(schedule.run(1).map(|run| run.start), Some(Seconds::HOUR));
/// # Ok::<(), sched_sim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulation<'log, P, R> {
    pub(super) cluster: StoredCluster<'log>,
    pub(super) engine: Engine<P, R>,
}

/// A [`Simulation`] that borrows no log, to keep in a struct or send to another thread.
pub type OwnedSimulation<P, R> = Simulation<'static, P, R>;

impl<P: Policy, R: RuntimePredictor> OwnedSimulation<P, R> {
    /// An idle machine at `start`, with no jobs until they are [submitted](Self::submit).
    ///
    /// # Errors
    /// A machine with no processors, and a start at [`Seconds::NEVER`].
    pub fn starting_at(
        start: Seconds,
        settings: Settings,
        policy: P,
        predictor: R,
    ) -> Result<Self, Error> {
        Error::require(start < Seconds::NEVER, "the start", "a time that comes", start.as_f64())?;
        let mut simulation = Self::before_opening(&[], settings, policy, predictor, start)?;
        simulation.with(|engine, cluster| engine.open_machine(cluster, start));
        Ok(simulation)
    }
}

impl<'log, P: Policy, R: RuntimePredictor> Simulation<'log, P, R> {
    /// Sets up a replay of `jobs`, which must be in submit order, with runtimes and processor
    /// counts above 0. The policy must be new: it may not hold jobs of another simulation.
    ///
    /// # Errors
    /// A machine with no processors, a job that breaks those rules, or one past the clock's end.
    pub fn new(
        jobs: &'log [Job],
        settings: Settings,
        policy: P,
        predictor: R,
    ) -> Result<Self, Error> {
        let start = jobs.first().map_or(Seconds::ZERO, |job| job.submission.time);
        let mut simulation = Self::before_opening(jobs, settings, policy, predictor, start)?;
        simulation.with(|engine, cluster| engine.open_machine(cluster, start));
        Ok(simulation)
    }

    /// A simulation whose machine has not yet been brought up to `start`.
    pub(super) fn before_opening(
        jobs: &'log [Job],
        mut settings: Settings,
        policy: P,
        predictor: R,
        start: Seconds,
    ) -> Result<Self, Error> {
        settings.procs =
            settings.machine.as_ref().map_or(settings.procs, |machine| machine.procs());
        Error::require(settings.procs > 0, "procs", "at least 1", 0.0)?;
        check_job_count(jobs.len())?;
        let (mut latest, mut has_dependencies) = (Seconds::from_millis(i64::MIN), false);
        for (index, job) in jobs.iter().enumerate() {
            if job.submission.time < latest {
                return Err(Error::Job {
                    index,
                    fault: "was submitted before the one ahead of it",
                });
            }
            check_job(job, |fault| Error::Job { index, fault })?;
            latest = job.submission.time;
            has_dependencies |= !job.submission.dependencies().is_empty();
        }
        let mut simulation = Self {
            cluster: StoredCluster::idle(jobs, &settings, start),
            engine: Engine::new(settings, policy, predictor, jobs.len(), start),
        };
        if has_dependencies {
            simulation.with(|engine, cluster| _ = engine.roster(&cluster.jobs));
        }
        Ok(simulation)
    }

    /// The same simulation with a copy of its log, which its clones share.
    pub fn into_owned(self) -> OwnedSimulation<P, R> {
        Simulation { cluster: self.cluster.to_owned(), engine: self.engine }
    }

    /// The machine and its queue as they are now.
    pub fn cluster(&self) -> &Cluster<'_> {
        self.cluster.borrow_dependent()
    }

    /// Its jobs in submit order, with those that have ended and those to come. A
    /// [`Ticket`](crate::Ticket) gives a place among them.
    pub fn jobs(&self) -> &[&Job] {
        &self.cluster().jobs
    }

    /// The policy.
    pub fn policy(&self) -> &P {
        &self.engine.policy
    }

    /// The policy, to change how a clone goes on.
    pub fn policy_mut(&mut self) -> &mut P {
        &mut self.engine.policy
    }

    /// The predictor, as it has learned so far.
    pub fn predictor(&self) -> &R {
        &self.engine.predictor
    }

    /// The predictor, to refit it between events.
    pub fn predictor_mut(&mut self) -> &mut R {
        &mut self.engine.predictor
    }

    /// Stops where it is, and gives back the policy and the predictor.
    pub fn into_parts(self) -> (P, R) {
        (self.engine.policy, self.engine.predictor)
    }

    /// Carries out the next event, or returns `None` when every job has ended.
    ///
    /// It assumes that nothing more comes from outside. So when nothing else is left to happen, it
    /// rejects the jobs that are held, need drained nodes or wait for each other.
    ///
    /// # Errors
    /// Whatever the policy returns, and [`Error::Stalled`] if it leaves jobs waiting for ever.
    #[inline]
    pub fn step(&mut self) -> Result<Option<Event>, Error> {
        self.with(Engine::step)
    }

    /// Carries out the next event if it is before `time`. Otherwise moves the clock to `time`,
    /// unless that is [`Seconds::NEVER`], and returns `None`. Jobs that cannot start go on waiting.
    ///
    /// # Errors
    /// Whatever the policy returns.
    pub fn step_before(&mut self, time: Seconds) -> Result<Option<Event>, Error> {
        self.with(|engine, cluster| engine.step_before(cluster, time))
    }

    /// Carries out every event before `time`, and moves the clock there. It never moves back.
    ///
    /// # Errors
    /// Whatever the policy returns.
    pub fn run_until(&mut self, time: Seconds) -> Result<(), Error> {
        while self.step_before(time)?.is_some() {}
        Ok(())
    }

    /// Runs to the end. Progress is counted in jobs that have ended.
    ///
    /// # Errors
    /// Those of [`step`](Self::step), and a cancellation.
    pub fn run(self, progress: &mut dyn Progress) -> Result<Schedule<'log>, Error> {
        self.finish(progress).map(|(schedule, ..)| schedule)
    }

    /// Runs to the end as [`run`](Self::run) does, and gives back the policy and the predictor too.
    ///
    /// # Errors
    /// Those of [`step`](Self::step), and a cancellation.
    pub fn finish(mut self, progress: &mut dyn Progress) -> Result<(Schedule<'log>, P, R), Error> {
        let (broken, nodes) = self.with(|engine, cluster| {
            let mut next_report = 0;
            while engine.step(cluster)?.is_some() {
                if engine.resolved >= next_report {
                    progress.report(engine.resolved, cluster.jobs.len())?;
                    next_report = engine.resolved + 1_024;
                }
            }
            Ok::<_, Error>((std::mem::take(&mut cluster.broken), cluster.nodes.take()))
        })?;
        let Engine { settings, policy, predictor, start, records, rejections, freed, .. } =
            self.engine;
        let results = Results { start, records, rejections, freed, broken, nodes };
        Ok((Schedule::new(self.cluster.jobs(), settings.procs, results), policy, predictor))
    }

    #[inline(always)]
    pub(super) fn with<T>(
        &mut self,
        work: impl FnOnce(&mut Engine<P, R>, &mut Cluster<'_>) -> T,
    ) -> T {
        self.cluster.with_dependent_mut(|_, cluster| work(&mut self.engine, cluster))
    }
}
