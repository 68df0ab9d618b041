//! The events that hooks send.

use predict_core::Progress;
use predict_core::jobs::{Forecast, Job, Outcome, Seconds, Status, Submission};

use super::EventError;
use super::clock::{Clock, LONGEST_STEP, Timing, check_time};
use super::ended::Ended;
use super::ledger::{LONGEST_WAIT, Ledger, Stage, Tracked};
use super::tally::{Tally, count};
use crate::Error;
use crate::learned::{Learned, LearnedParams, Refit, RefitTask};
use crate::memory::LearnedMemory;
use crate::wait::LearnedWaits;

const MAX_ID_BYTES: usize = 256;
/// How many ends are remembered, to know a repeated one.
const MAX_ENDED: usize = 20_000;

/// Who runs refits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refits {
    /// The call that makes one due, before it returns. Results can then be reproduced.
    AtOnce,
    /// The caller, who asks for each as a task. No other call then waits for one.
    ByCaller,
}

/// A predictor that takes events as a scheduler's hooks send them.
///
/// - An event that is earlier than one before it counts as happening now. A runtime is still taken
///   from the times that were given, though no job starts before its submission.
/// - So does an event that is over a week ahead. From the third in a row, time passes by the new
///   dates, but the leap itself does not count, and the earlier dates are followed again as soon as
///   they return. No runtime or wait is learned across such a leap, unless the job's limit allows it.
/// - An id can be used again once its job has ended.
/// - A job is forgotten if it waits for 90 days, or runs for a day more than twice its request (61
///   days if it has none), once a hundred events in a row show that time to have passed. It is taken
///   back if a later event names it, or if the dates go back. Past 500,000 jobs, the nearest to
///   expiring is dropped.
#[derive(Clone, Debug, Default)]
pub struct Live {
    pub(super) predictor: LearnedWaits,
    pub(super) memory: LearnedMemory,
    pub(super) ledger: Ledger,
    pub(super) forgotten: Ledger,
    pub(super) ended: Ended,
    pub(super) clock: Clock,
    pub(super) submissions: u64,
    pub(super) tally: Tally,
    /// Every job that ended before this time has been learned from, so [`follow`](Self::follow)
    /// passes over them. `None` if that is not known.
    pub known_until: Option<Seconds>,
    /// The name of the zone that gives submissions their local time. It is only kept here, so that
    /// it is saved with the model that learned by it.
    pub time_zone: Option<String>,
}

impl Live {
    /// The most named resources that a caller outside Rust may give a job.
    pub const MAX_RESOURCES: usize = 16;
    /// The most attributes, likewise.
    pub const MAX_ATTRIBUTES: usize = 64;
    /// The most dependencies, likewise.
    pub const MAX_DEPENDENCIES: usize = 256;

    /// Carries on from `predictor`, which should have no jobs waiting or running.
    pub fn new(predictor: impl Into<LearnedWaits>) -> Self {
        Self { predictor: predictor.into(), ..Self::default() }
    }

    /// A predictor of runtimes, waits and memory that has lived through `jobs`, which must be in
    /// submit order. Progress is counted in jobs.
    ///
    /// # Errors
    /// A parameter out of range, jobs out of order, or a cancellation.
    pub fn train(
        params: LearnedParams,
        jobs: &[Job],
        progress: &mut dyn Progress,
    ) -> Result<Self, Error> {
        let predictor = LearnedWaits::train(params, jobs, progress)?;
        let memory =
            LearnedMemory::train(jobs, &mut |_, _| progress.report(jobs.len(), jobs.len()))?;
        let known_until = jobs.iter().map(Job::end).max().map(|end| end + Seconds::from_millis(1));
        Ok(Self { predictor, memory, known_until, ..Self::default() })
    }

    /// The predictor, for forecasts that change nothing.
    pub fn predictor(&self) -> &Learned {
        self.predictor.runtimes()
    }

    /// The predictor of waits, likewise.
    pub fn waits(&self) -> &LearnedWaits {
        &self.predictor
    }

    /// The predictor of memory, likewise.
    pub fn memory(&self) -> &LearnedMemory {
        &self.memory
    }

    /// The predictor, with every waiting or running job withdrawn.
    pub fn into_predictor(mut self) -> Learned {
        self.expire(Seconds::NEVER);
        self.predictor.into_runtimes()
    }

    /// As [`LearnedWaits::take_refit_task`].
    pub fn take_refit_task(&mut self) -> Option<RefitTask> {
        self.predictor.take_refit_task()
    }

    /// As [`LearnedWaits::install`].
    pub fn install(&mut self, refit: Refit) {
        self.predictor.install(refit);
    }

    /// A job was submitted; its own `JobId` is ignored, and those of its dependencies come from
    /// [`job_id`](Self::job_id). One that is held is eligible at [`Seconds::NEVER`]. Returns its
    /// forecast, which is `None` only if it has no request and nothing like it has finished.
    ///
    /// # Errors
    /// An id that is empty, too long or in use, and a time out of range.
    pub fn submit(&mut self, id: &str, job: Submission) -> Result<Option<Forecast>, EventError> {
        let clock = self.clock.after(job.time)?;
        let is_in_use =
            |old: &Tracked| old.stage != Stage::Requeued && old.expiry() > job.time - clock.skew;
        if self.ledger.get(check_id(id)?).is_some_and(is_in_use) {
            return Err(EventError::AlreadySubmitted(id.into()));
        }
        // The id of a forgotten job is free for a new one.
        self.forgotten.remove(id);
        Ok(self.at(clock, id, |live| live.admit(id, job, Stage::Waiting)))
    }

    /// A job's request was changed at `request.time`, or it was held or released. Start from
    /// [`request`](Self::request). A waiting job is forecast as if it had just been submitted.
    ///
    /// # Errors
    /// An unknown job, and a time out of range.
    pub fn update(&mut self, id: &str, request: Submission) -> Result<(), EventError> {
        let (clock, _) = (self.clock.after(request.time)?, self.job(id)?);
        self.at(clock, id, |live| live.change(id, request));
        Ok(())
    }

    /// A waiting job started.
    ///
    /// # Errors
    /// An unknown or running job, and a time out of range.
    pub fn start(&mut self, id: &str, time: Seconds) -> Result<(), EventError> {
        let (clock, _) = (self.clock.after(time)?, self.waiting(id)?);
        self.at(clock, id, |live| live.begin(id, time));
        Ok(())
    }

    /// A job ended or was cancelled. It is learned from if it ran: for `runtime` if that is given,
    /// and otherwise since its start, if that is believed.
    ///
    /// # Errors
    /// An unknown job, and a time or a runtime out of range.
    pub fn finish(
        &mut self,
        id: &str,
        time: Seconds,
        status: Status,
        runtime: Option<Seconds>,
    ) -> Result<(), EventError> {
        self.finish_with(id, time, runtime, Outcome::new(Seconds::ZERO, status))
    }

    /// As [`finish`](Self::finish), with an `outcome` that also says how much memory the job had and
    /// used. The outcome's own runtime is not read.
    ///
    /// # Errors
    /// The same.
    pub fn finish_with(
        &mut self,
        id: &str,
        time: Seconds,
        runtime: Option<Seconds>,
        mut outcome: Outcome,
    ) -> Result<(), EventError> {
        let (clock, job) = (self.clock.after(time)?, self.job(id)?);
        let since_start = match job.stage {
            Stage::Running => self.believed_runtime(id, None, job.reported, time),
            _ => Seconds::ZERO,
        };
        // An end that is no later than the start does not show a forgotten job to have been alive.
        if self.ledger.get(id).is_none() && job.stage == Stage::Running && time <= job.reported {
            return Err(EventError::UnknownJob(id.into()));
        }
        outcome.runtime = runtime.map_or(Ok(since_start), check_time)?;
        if outcome.runtime > Seconds::ZERO {
            self.at(clock, id, |live| live.end(id, time, &outcome));
        } else {
            // A job's peak is known even if its start is not.
            self.at(clock, id, |live| {
                if let Some(job) = live.withdraw(id) {
                    live.memory.on_finish(&job.submission, &outcome);
                }
            });
        }
        Ok(())
    }

    /// A job that was never submitted here ended at `time`, for a hook that sees only ends. It
    /// teaches runtimes and memory, and nothing of waits.
    ///
    /// # Errors
    /// An id that is empty, too long or in use, a run that was reported before, and a time or a
    /// runtime out of range.
    pub fn finish_whole(
        &mut self,
        id: &str,
        job: Submission,
        time: Seconds,
        outcome: &Outcome,
    ) -> Result<(), EventError> {
        let (clock, runtime) = (self.clock.after(time)?, check_time(outcome.runtime)?);
        if self.ledger.get(check_id(id)?).is_some() {
            return Err(EventError::AlreadySubmitted(id.into()));
        }
        if self.ended.covers(id, time - runtime, time) {
            return Err(EventError::AlreadyEnded(id.into()));
        }
        if runtime > Seconds::ZERO {
            self.forgotten.remove(id);
            self.at(clock, id, |live| live.learn_whole(id, job, time, outcome));
        }
        Ok(())
    }

    /// A running job was stopped and put back in the queue. Its broken run is not learned from.
    ///
    /// # Errors
    /// A job that is not running, and a time out of range.
    pub fn requeue(&mut self, id: &str, time: Seconds) -> Result<(), EventError> {
        let clock = self.clock.after(time)?;
        let mut submission = self.running(id)?.submission.clone();
        (submission.time, submission.eligible) = (time, None);
        self.at(clock, id, |live| live.admit(id, submission, Stage::Requeued));
        Ok(())
    }

    /// The time from `start` to `end`, or 0 if one of them seems to be misdated. It is then far longer
    /// than the clock has seen pass, and than the job's limit. `limit` is for a job that is not known.
    pub(crate) fn believed_runtime(
        &self,
        id: &str,
        limit: Option<Seconds>,
        start: Seconds,
        end: Seconds,
    ) -> Seconds {
        let clock = self.clock.after(end).unwrap_or(self.clock);
        let (limit, seen) = match self.job(id) {
            Ok(job) => (job.submission.limit(), clock.calendar() - job.since),
            Err(_) if clock.timing() == Timing::FarAhead || clock.skew != self.clock.skew => {
                (limit, Seconds::ZERO)
            }
            Err(_) => (limit, LONGEST_WAIT),
        };
        // A job is stopped a little after its limit.
        let allowed = limit.map_or(Seconds::ZERO, |limit| limit + Seconds::HOUR);
        let longest = allowed.max(seen.max(Seconds::ZERO) + LONGEST_STEP);
        Some(end - start).filter(|&runtime| runtime <= longest).unwrap_or_default()
    }

    /// A job that is waiting or running, or was when it was forgotten.
    pub(super) fn job(&self, id: &str) -> Result<&Tracked, EventError> {
        self.ledger
            .get(id)
            .or_else(|| self.forgotten.get(id))
            .ok_or_else(|| EventError::UnknownJob(id.into()))
    }

    fn waiting(&self, id: &str) -> Result<&Tracked, EventError> {
        Some(self.job(id)?)
            .filter(|job| job.stage != Stage::Running)
            .ok_or_else(|| EventError::AlreadyStarted(id.into()))
    }

    fn running(&self, id: &str) -> Result<&Tracked, EventError> {
        Some(self.job(id)?)
            .filter(|job| job.stage == Stage::Running)
            .ok_or_else(|| EventError::NotRunning(id.into()))
    }

    /// Takes the `step` of an accepted event about the job `id`, and moves to its `clock`.
    fn at<T>(&mut self, clock: Clock, id: &str, step: impl FnOnce(&mut Self) -> T) -> T {
        let steps_back = clock.calendar() < self.clock.calendar();
        self.clock = clock;
        if steps_back {
            self.recall_unexpired();
        }
        self.recall(id);
        match clock.timing() {
            Timing::Plausible => {}
            Timing::FarAhead => count(&mut self.tally.far_ahead),
            Timing::FarBehind => count(&mut self.tally.far_behind),
        }
        let result = step(self);
        self.expire(clock.agreed());
        self.ended.trim(Seconds::ZERO, MAX_ENDED);
        result
    }
}

fn check_id(id: &str) -> Result<&str, EventError> {
    (1..=MAX_ID_BYTES).contains(&id.len()).then_some(id).ok_or(EventError::IdLength(id.len()))
}
