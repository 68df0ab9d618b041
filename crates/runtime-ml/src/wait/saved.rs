//! A [`LearnedWaits`] as the saved-model format holds it. The queue's sums follow from its jobs.

use predict_core::jobs::{JobId, Label, Seconds, Submission};
use predict_core::{RuntimePredictor, Unwatched};

use super::active::{Observation, QueuedJob};
use super::features::{self, anchor, crowd};
use super::groups::{Demand, GROUP_NAMES};
use super::predictor::LearnedWaits;
use super::queue::Place;
use super::starts::{StartHistory, Starts};
use crate::LoadError;
use crate::learned::Learned;
use crate::log_time::is_log_time;
use crate::online::saved::SavedNames;
use crate::online::{RecentMap, Target};
use crate::stored::{Stored, stored_by_field};
use crate::wire::{v2, v2_waits};

impl LearnedWaits {
    pub(crate) fn save(&self) -> v2_waits::Waits {
        let dependents = self.dependents.iter().map(|(job, others)| (job.0, others.save()));
        v2_waits::Waits {
            features: features::names(),
            groups: GROUP_NAMES.map(String::from).into(),
            active: self.active.save_with(|id, job| job.save(self.looks.get(id))),
            dependents: dependents.collect(),
            history: self.history.0.save(),
            examples: self.learner.window.save(),
            trees: self.learner.save_trees(),
            learned: self.learner.learned,
            calibration: self.calibration.save(),
            now: self.now.as_millis(),
        }
    }

    /// Takes in a job that only the predictor of runtimes has heard of, as in a model of version 1.
    pub(crate) fn adopt(&mut self, job: &Submission, started: Option<Seconds>) {
        let place = started.map_or(Place::WaitingSince(job.time), Place::RunningSince);
        let active =
            QueuedJob { place: Some(place), ..QueuedJob::new(job, self.runtimes.forecast(job)) };
        self.queue.insert(job.id, &active.demand, place);
        self.keep(job.id, active, job.time);
    }

    /// A model of version 1 has nothing of waits.
    pub(crate) fn load(
        runtimes: Learned,
        saved: Option<v2_waits::Waits>,
    ) -> Result<Self, LoadError> {
        let mut loaded = Self::from(runtimes);
        let Some(mut saved) = saved else { return Ok(loaded) };
        let columns = SavedNames::new(&saved.features, features::names());
        let groups = SavedNames::new(&saved.groups, GROUP_NAMES.map(String::from));
        let look = |(time, row): (i64, v2::Floats)| -> Result<Observation, LoadError> {
            let row = columns.row(&row)?;
            LoadError::unless(is_valid(&row), "a job's features are out of range")?;
            Ok((Seconds::from_millis(time), row))
        };
        for (id, job) in saved.active.young.iter_mut().chain(&mut saved.active.old) {
            if let Some(looks) = job.looks.take() {
                let looks = looks.into_iter().map(look).collect::<Result<_, _>>()?;
                loaded.looks.insert(JobId(*id), looks);
            }
        }
        let active = |job| Ok::<_, LoadError>(Box::new(QueuedJob::load(&job, &groups)));
        loaded.active = RecentMap::load_with(saved.active, active)?;
        for (&id, job) in loaded.active.young.iter().chain(&loaded.active.old) {
            if let Some(place) = job.place {
                loaded.queue.insert(id, &job.demand, place);
            }
            loaded.alarms.extend(job.alarm.map(|time| (time, id)));
        }
        let dependents = saved.dependents.into_iter();
        loaded.dependents =
            dependents.map(|(job, others)| (JobId(job), Vec::load(others))).collect();
        loaded.history = StartHistory(RecentMap::load_with(saved.history, |starts| {
            let is_in_range = starts.waits.into_iter().all(is_log_time);
            LoadError::unless(is_in_range, "a wait is out of range").map(|()| Starts::load(starts))
        })?);
        loaded.learner =
            columns.learner(Target::Wait, &saved.examples, saved.trees, saved.learned, is_valid)?;
        loaded.calibration = Stored::load(saved.calibration);
        loaded.now = Seconds::from_millis(saved.now);
        if loaded.learner.drop_unusable_trees() {
            loaded.learner.refit =
                loaded.refit_task().and_then(|task| task.run(&mut Unwatched).ok());
        }
        Ok(loaded)
    }
}

stored_by_field!(Starts => v2_waits::Starts { count, waits, last, gap, peak, usage });

fn is_valid(row: &[f32]) -> bool {
    is_log_time(anchor(row)) && (0.0..1e30).contains(&crowd(row))
}

impl QueuedJob {
    fn save(&self, looks: Option<&Vec<Observation>>) -> v2_waits::Active {
        let Demand { groups, user, procs, gpus, megabytes, nodes, limit, expected } = self.demand;
        let (waiting_since, running_since) = match self.place {
            Some(Place::WaitingSince(time)) => (Some(time.as_millis()), None),
            Some(Place::RunningSince(time)) => (None, Some(time.as_millis())),
            None => (None, None),
        };
        let look = |(time, row): &Observation| (time.as_millis(), v2::Floats::new(row));
        v2_waits::Active {
            groups: groups.into_iter().map(Label::hash_value).zip(self.turns).collect(),
            user: user.map(Label::hash_value),
            procs,
            gpus,
            megabytes,
            nodes,
            limit: limit.as_millis(),
            expected: expected.as_millis(),
            zone: self.zone.as_millis(),
            eligible: self.eligible.as_millis(),
            blockers: self.blockers,
            waiting_since,
            running_since,
            deadline: self.deadline.map(Seconds::as_millis),
            alarm: self.alarm.map(Seconds::as_millis),
            looks: looks.map(|looks| looks.iter().map(look).collect()),
        }
    }

    fn load(saved: &v2_waits::Active, places: &SavedNames) -> Self {
        let v2_waits::Active { procs, gpus, megabytes, nodes, blockers, .. } = *saved;
        let time = Seconds::from_millis;
        let group = |kind: usize| saved.groups.get(places.place(kind)?).copied();
        // The jobs of a file that lacks a kind of group share one.
        let label = |kind: usize| {
            group(kind).map_or(Label::from_number(kind as u64), |group| Label::from_hash(group.0))
        };
        let (groups, user) = (std::array::from_fn(label), saved.user.map(Label::from_hash));
        let (limit, expected) = (time(saved.limit), time(saved.expected));
        let waiting = saved.waiting_since.map(time).map(Place::WaitingSince);
        Self {
            demand: Demand { groups, user, procs, gpus, megabytes, nodes, limit, expected },
            zone: time(saved.zone),
            eligible: time(saved.eligible),
            blockers,
            place: waiting.or(saved.running_since.map(time).map(Place::RunningSince)),
            turns: std::array::from_fn(|kind| group(kind).map_or(0, |group| group.1)),
            deadline: saved.deadline.map(time),
            alarm: saved.alarm.map(time),
        }
    }
}
