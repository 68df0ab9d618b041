//! The events that hooks send.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Outcome, Seconds, Status, Submission};

use super::EventError;
use super::clock::{Clock, Timing, check_time};
use super::ended::Ended;
use super::ledger::{Ledger, Stage, Tracked};
use super::tally::{Tally, count};
use crate::learned::{Learned, Refit, RefitTask};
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
/// - An event that is earlier than one before it counts as happening now. So does one that is over
///   a week ahead, unless it is the third in a row. A runtime is still taken from the times that
///   were given, though no job starts before its submission.
/// - An id can be used again once its job has ended.
/// - A job is forgotten if it waits for 90 days, or runs for a day more than twice its request (61
///   days if it has none), once a hundred events in a row show that time to have passed. Past
///   500,000 jobs, the nearest to that is forgotten.
#[derive(Clone, Debug, Default)]
pub struct Live {
    pub(super) predictor: LearnedWaits,
    pub(super) ledger: Ledger,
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
    /// Carries on from `predictor`, which should have no jobs waiting or running.
    pub fn new(predictor: impl Into<LearnedWaits>) -> Self {
        Self { predictor: predictor.into(), ..Self::default() }
    }

    /// The predictor, for forecasts that change nothing.
    pub fn predictor(&self) -> &Learned {
        self.predictor.runtimes()
    }

    /// The predictor of waits, likewise.
    pub fn waits(&self) -> &LearnedWaits {
        &self.predictor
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
        let is_in_use = |old: &Tracked| old.stage != Stage::Requeued && old.expiry() > job.time;
        if self.ledger.get(check_id(id)?).is_some_and(is_in_use) {
            return Err(EventError::AlreadySubmitted(id.into()));
        }
        Ok(self.at(clock, |live| live.admit(id, job, Stage::Waiting)))
    }

    /// A job's request was changed at `request.time`, or it was held or released. Start from
    /// [`request`](Self::request). A waiting job is forecast as if it had just been submitted.
    ///
    /// # Errors
    /// An unknown job, and a time out of range.
    pub fn update(&mut self, id: &str, request: Submission) -> Result<(), EventError> {
        let (clock, _) = (self.clock.after(request.time)?, self.job(id)?);
        self.at(clock, |live| live.change(id, request));
        Ok(())
    }

    /// A waiting job started.
    ///
    /// # Errors
    /// An unknown or running job, and a time out of range.
    pub fn start(&mut self, id: &str, time: Seconds) -> Result<(), EventError> {
        let (clock, _) = (self.clock.after(time)?, self.waiting(id)?);
        self.at(clock, |live| live.begin(id, time));
        Ok(())
    }

    /// A job ended or was cancelled. It is learned from if it ran: for `runtime` if that is given,
    /// and otherwise since its start.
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
        let (clock, job) = (self.clock.after(time)?, self.job(id)?);
        let since_start =
            if job.stage == Stage::Running { time - job.reported } else { Seconds::ZERO };
        let outcome = Outcome::new(runtime.map_or(Ok(since_start), check_time)?, status);
        if outcome.runtime > Seconds::ZERO {
            self.at(clock, |live| live.end(id, time, &outcome));
        } else {
            self.at(clock, |live| live.withdraw(id));
        }
        Ok(())
    }

    /// A job that was never submitted here ended at `time`, for a hook that sees only ends. It
    /// teaches runtimes, and nothing of waits.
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
            self.at(clock, |live| live.learn_whole(id, job, time, outcome));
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
        self.at(clock, |live| live.admit(id, submission, Stage::Requeued));
        Ok(())
    }

    pub(super) fn job(&self, id: &str) -> Result<&Tracked, EventError> {
        self.ledger.get(id).ok_or_else(|| EventError::UnknownJob(id.into()))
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

    /// Takes the `step` of an event that has been accepted, and that leaves the `clock` so.
    fn at<T>(&mut self, clock: Clock, step: impl FnOnce(&mut Self) -> T) -> T {
        self.clock = clock;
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

    fn expire(&mut self, by: Seconds) {
        while let Some(job) = self.ledger.pop_expired(by) {
            let given_up = self.clock.now().min(job.expiry() + self.clock.lead);
            self.predictor.on_withdraw(&job.submission, given_up.max(job.submission.time));
            count(&mut self.tally.forgotten);
        }
    }
}

fn check_id(id: &str) -> Result<&str, EventError> {
    (1..=MAX_ID_BYTES).contains(&id.len()).then_some(id).ok_or(EventError::IdLength(id.len()))
}
