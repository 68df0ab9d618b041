use std::collections::{BTreeMap, BTreeSet};

use predict_core::jobs::{Forecast, Job, JobId, Outcome, Seconds, Submission, Wait, WaitPredictor};
use predict_core::{Progress, RuntimePredictor};

use super::active::{Observation, QueuedJob, example};
use super::features::{FEATURES, Subject, crowd, features, turns};
use super::queue::{Place, Queue};
use super::refit::{self, RECIPE};
use super::starts::StartHistory;
use super::tuning::*;
use crate::Error;
use crate::evaluate::replay_waits;
use crate::learned::{Learned, LearnedParams, Refit, RefitAtOnce, RefitTask, Refittable};
use crate::online::{Calibration, Learner, RecentMap, RowWriter, Target, draw};

const ACTIVE_GENERATION: usize = 100_000;

/// Forecasts how long jobs will wait, and through a [`Learned`] how long they will run.
///
/// A wait counts from when the job is free to start. It is learned only from
/// [`on_start`](RuntimePredictor::on_start), so a job whose start is not reported teaches none. One
/// that is withdrawn, or is still waiting at a refit, teaches that it waited at least that long.
///
/// An event takes logarithmic time in the number of active jobs. No call blocks or fits a model.
///
/// # Memory
/// Beside the [`Learned`], it keeps at most [`window`](LearnedParams::window) examples of 0.7 KB,
/// 60,000 summaries and 200,000 active jobs. With the defaults that is under 60 MB, and up to 5 KB
/// for each active job.
#[derive(Clone, Debug, Default)]
pub struct LearnedWaits {
    pub(super) runtimes: Learned,
    pub(super) active: RecentMap<JobId, Box<QueuedJob>, ACTIVE_GENERATION>,
    pub(super) queue: Queue,
    pub(super) alarms: BTreeSet<(Seconds, JobId)>,
    pub(super) dependents: BTreeMap<JobId, Vec<JobId>>,
    pub(super) looks: BTreeMap<JobId, Vec<Observation>>,
    pub(super) history: StartHistory,
    pub(super) learner: Learner,
    pub(super) calibration: Calibration,
    /// The time of the latest event.
    pub(super) now: Seconds,
}

impl From<Learned> for LearnedWaits {
    /// Goes on from what `runtimes` knows, with nothing known of waits.
    fn from(runtimes: Learned) -> Self {
        Self { runtimes, ..Self::default() }
    }
}

impl LearnedWaits {
    /// A predictor that has seen no job yet. Its bounds on waits are at the same `level`.
    ///
    /// # Errors
    /// [`Error::Parameter`] names a parameter that is out of range.
    pub fn new(params: LearnedParams) -> Result<Self, Error> {
        Learned::new(params).map(Self::from)
    }

    /// A predictor that has lived through `jobs`, which must be in submit order, and has been
    /// refitted after the last. Progress is counted in jobs.
    ///
    /// # Errors
    /// A parameter out of range, jobs out of order, or a cancellation.
    pub fn train(
        params: LearnedParams,
        jobs: &[Job],
        progress: &mut dyn Progress,
    ) -> Result<Self, Error> {
        let mut trained = RefitAtOnce(Self::new(params)?);
        replay_waits(jobs, &mut trained, |_| false, |_| false, progress)?;
        let RefitAtOnce(mut predictor) = trained;
        for task in [predictor.runtimes.refit_task(), predictor.refit_task()].into_iter().flatten()
        {
            predictor.install(task.run(&mut |_, _| progress.report(jobs.len(), jobs.len()))?);
        }
        Ok(predictor)
    }

    /// The predictor of runtimes.
    pub fn runtimes(&self) -> &Learned {
        &self.runtimes
    }

    /// The predictor of runtimes alone.
    pub fn into_runtimes(self) -> Learned {
        self.runtimes
    }

    /// A refit of runtimes or of waits, if one is due. Both may be, so ask again.
    pub fn take_refit_task(&mut self) -> Option<RefitTask> {
        self.runtimes
            .take_refit_task()
            .or_else(|| self.learner.is_due(RECIPE).then(|| self.refit_task())?)
    }

    /// Forecasts with the trees of `refit` from now on, unless later ones are in use already.
    pub fn install(&mut self, refit: Refit) {
        match refit.target {
            Target::Runtime => self.runtimes.install(refit),
            Target::Wait => self.learner.install(refit),
        }
    }

    /// Takes in a job. Returns the forecast of its runtime and, if it is free to start, of its wait.
    pub(crate) fn submit(&mut self, job: &Submission) -> (Option<Forecast>, Option<Forecast>) {
        self.advance(job.time);
        if let Some(old) = self.active.remove(&job.id) {
            self.unqueue(job.id, &old, job.time, None);
        }
        let runtime = self.runtimes.on_submit(job);
        let mut active = QueuedJob::new(job, runtime);
        for other in self.blockers(job).collect::<Vec<_>>() {
            self.dependents.entry(other).or_default().push(job.id);
            active.blockers += 1;
        }
        let is_free = active.blockers == 0 && active.eligible <= job.time;
        active.alarm = Some(active.eligible).filter(|_| active.blockers == 0 && !is_free);
        self.keep(job.id, active, job.time);
        (runtime, is_free.then(|| self.attend(job.id, job.time)).flatten())
    }

    /// A job started. Its wait is learned only if it `is_timed`: `now` is known to be right.
    pub(crate) fn start(&mut self, job: &Submission, now: Seconds, is_timed: bool) {
        self.advance(now);
        self.runtimes.on_start(job, now);
        let known = self.active.remove(&job.id).map(|known| *known);
        let active = known.unwrap_or_else(|| QueuedJob::new(job, self.runtimes.forecast(job)));
        if let Some(Place::RunningSince(_)) = active.place {
            return self.keep(job.id, active, now);
        }
        self.unqueue(job.id, &active, now, is_timed.then_some(Ending::Started));
        let place = Place::RunningSince(now);
        self.queue.insert(job.id, &active.demand, place);
        if let Some(Place::WaitingSince(since)) = active.place.filter(|_| is_timed) {
            self.history.started(&active.demand, now - since, &self.queue, now);
        }
        self.keep(
            job.id,
            QueuedJob { place: Some(place), blockers: 0, deadline: None, alarm: None, ..active },
            now,
        );
    }

    /// Takes back a job that was withdrawn, and has been running since `started` if it is.
    pub(crate) fn reinstate(&mut self, job: &Submission, started: Option<Seconds>) {
        self.submit(job);
        // When it joined the queue is no longer known, so its wait teaches nothing.
        self.looks.remove(&job.id);
        if let Some(started) = started {
            self.start(job, started, false);
        }
    }

    pub(super) fn refit_task(&mut self) -> Option<RefitTask> {
        let params = *self.runtimes.params();
        let mut task = self.learner.task(RECIPE, params)?;
        let looks =
            self.looks.iter().flat_map(|(id, looks)| looks.iter().map(move |look| (id, look)));
        let censored = looks.filter(|(_, look)| look.0 < self.now).take(task.sample.0.len() / 4);
        for (id, look) in censored {
            let user = self.active.get(id).and_then(|job| job.demand.user);
            task.sample.0.push(example(look.clone(), user, self.now, true).into());
        }
        Some(task)
    }

    fn features_of(&self, id: JobId, job: &QueuedJob, now: Seconds) -> [f32; FEATURES] {
        let (since, turns) = match job.place {
            Some(Place::WaitingSince(since)) => (since, Some(&job.turns)),
            _ => (job.eligible, None),
        };
        features(
            &Subject { id, demand: &job.demand, zone: job.zone, since, turns },
            &self.queue,
            &self.history,
            now,
        )
    }

    fn forecast_from(&self, row: &[f32], job: &QueuedJob) -> Option<Forecast> {
        let margin = self.calibration.margin(job.demand.user, CALIBRATION);
        refit::forecast(row, self.learner.trees(), self.runtimes.params().level, margin)
    }

    /// Does what has fallen due by `now`. Nothing else has changed since the last event, so each
    /// sees the queue as it was at its time.
    fn advance(&mut self, now: Seconds) {
        while let Some(&(time, id)) = self.alarms.first().filter(|alarm| alarm.0 <= now) {
            self.alarms.pop_first();
            self.calibration.advance(time, self.runtimes.params().level, CALIBRATION);
            self.attend(id, time);
        }
        self.calibration.advance(now, self.runtimes.params().level, CALIBRATION);
        self.now = self.now.max(now);
    }

    /// Lets a job join the queue and returns its wait, or looks at it again.
    fn attend(&mut self, id: JobId, now: Seconds) -> Option<Forecast> {
        let (mut job, mut wait) = (**self.active.get(&id)?, None);
        let (row, seed) = (self.features_of(id, &job, now), self.runtimes.params().seed);
        let next_look = if let Some(Place::WaitingSince(since)) = job.place {
            Some(since.as_f64() + (now - since).as_f64() * f64::from(LOOK_FACTOR))
        } else {
            wait = self.forecast_from(&row, &job);
            let bound = wait.and_then(|wait| Seconds::from_f64(wait.upper()?));
            job.deadline = bound.map(|bound| now + bound);
            if let Some(deadline) = job.deadline {
                self.calibration.watch(id, job.demand.user, now, deadline);
            }
            (job.turns, job.place) =
                (turns(&job.demand, &self.queue, &self.history), Some(Place::WaitingSince(now)));
            self.queue.insert(id, &job.demand, Place::WaitingSince(now));
            // The larger its burst, the less likely a job is to be an example.
            if draw(seed, id, 2) * crowd(&row) < LARGEST_CROWD {
                self.looks.insert(id, Vec::new());
            }
            let age = FIRST_LOOK * libm::powf(LOOK_FACTOR, draw(seed, id, 3));
            (draw(seed, id, 4) < LOOKED_AT).then(|| now.as_f64() + f64::from(age))
        };
        let looks = self.looks.get_mut(&id);
        job.alarm =
            next_look.and_then(Seconds::from_f64).filter(|&next| next > now && looks.is_some());
        if let Some(looks) = looks {
            looks.push((now, RowWriter::trimmed(&row)));
        }
        self.alarms.extend(job.alarm.map(|time| (time, id)));
        **self.active.get_mut(&id)? = job;
        wait
    }

    /// Takes a job out of the queue. With `learn`, its wait until `now` is learned.
    fn unqueue(&mut self, id: JobId, job: &QueuedJob, now: Seconds, learn: Option<Ending>) {
        if let Some(time) = job.alarm {
            self.alarms.remove(&(time, id));
        }
        if let Some(place) = job.place {
            self.queue.remove(id, &job.demand, place);
        }
        let within = job.deadline.and_then(|deadline| self.calibration.release(id, deadline));
        let (looks, params) = (self.looks.remove(&id).unwrap_or_default(), self.runtimes.params());
        let Some(is_censored) = learn.map(|ending| ending == Ending::Withdrawn) else { return };
        if let Some(watched) = within.filter(|_| !is_censored) {
            self.calibration.count(watched, false, params.level, CALIBRATION);
        }
        for look in looks.into_iter().filter(|look| !is_censored || look.0 < now) {
            self.learner.learn(example(look, job.demand.user, now, is_censored), params);
        }
    }

    fn leave(&mut self, id: JobId, now: Seconds, learn: Option<Ending>) {
        if let Some(job) = self.active.remove(&id) {
            self.unqueue(id, &job, now, learn);
        }
        // A dependent that was submitted twice is listed twice.
        for dependent in BTreeSet::from_iter(self.dependents.remove(&id).unwrap_or_default()) {
            if let Some(job) = self.active.get_mut(&dependent).filter(|job| job.blockers > 0) {
                (job.blockers, job.eligible) = (job.blockers - 1, job.eligible.max(now));
                job.alarm = Some(job.eligible).filter(|_| job.blockers == 0);
                self.alarms.extend(job.alarm.map(|time| (time, dependent)));
            }
        }
    }

    pub(super) fn keep(&mut self, id: JobId, job: QueuedJob, now: Seconds) {
        let mut lost: Vec<_> = self.active.make_room(&id).into_iter().collect();
        lost.sort_unstable_by_key(|&(id, _)| id);
        for (id, job) in lost {
            self.unqueue(id, &job, now, None);
            self.leave(id, now, None);
        }
        self.alarms.extend(job.alarm.map(|time| (time, id)));
        self.active.change(id, || Box::new(job));
    }

    fn blockers<'a>(&'a self, job: &'a Submission) -> impl Iterator<Item = JobId> + 'a {
        let others = job.dependencies().iter().map(|dependency| dependency.job);
        others.filter(|other| *other != job.id && self.active.get(other).is_some())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Started,
    Withdrawn,
}

impl Refittable for LearnedWaits {
    fn take_refit_task(&mut self) -> Option<RefitTask> {
        self.take_refit_task()
    }

    fn install(&mut self, refit: Refit) {
        self.install(refit);
    }
}

impl WaitPredictor for LearnedWaits {
    fn wait(&self, job: &Submission, now: Seconds) -> Wait {
        if let Some(other) = self.blockers(job).next() {
            return Wait::After(other);
        }
        Wait::of_eligible(job, now, || {
            let known = self.active.get(&job.id).map(|known| **known);
            let active = known.unwrap_or_else(|| QueuedJob::new(job, self.runtimes.forecast(job)));
            if let Some(Place::RunningSince(_)) = active.place {
                return Forecast::point(0.0);
            }
            self.forecast_from(&self.features_of(job.id, &active, now), &active)
        })
    }
}

impl RuntimePredictor for LearnedWaits {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        self.runtimes.forecast(job)
    }

    fn on_submit(&mut self, job: &Submission) -> Option<Forecast> {
        self.submit(job).0
    }

    fn on_start(&mut self, job: &Submission, now: Seconds) {
        self.start(job, now, true);
    }

    fn on_finish(&mut self, job: &Submission, outcome: &Outcome, now: Seconds) {
        self.advance(now);
        self.runtimes.on_finish(job, outcome, now);
        self.leave(job.id, now, None);
    }

    fn on_withdraw(&mut self, job: &Submission, now: Seconds) {
        self.advance(now);
        self.runtimes.on_withdraw(job, now);
        self.leave(job.id, now, Some(Ending::Withdrawn));
    }

    fn refresh(&self, job: &Submission, now: Seconds) -> Option<Forecast> {
        self.runtimes.refresh(job, now)
    }

    fn revise(&self, job: &Submission, age: Seconds) -> Option<Forecast> {
        self.runtimes.revise(job, age)
    }
}
