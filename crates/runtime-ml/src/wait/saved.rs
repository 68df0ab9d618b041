//! A [`LearnedWaits`] as the saved-model format holds it. The queue's sums follow from its jobs.

use predict_core::jobs::{JobId, Label, Seconds, Submission};
use predict_core::{RuntimePredictor, Unwatched};

use super::active::{Active, Look};
use super::features::{self, anchor, crowd};
use super::groups::{Demand, GROUP_NAMES};
use super::predictor::LearnedWaits;
use super::queue::Place;
use super::starts::{History, Starts};
use crate::LoadError;
use crate::learned::Learned;
use crate::online::log_time::is_log_time;
use crate::online::saved::Columns;
use crate::online::{Calibration, RecentMap, Target};
use crate::wire::{v2, v2_waits};

impl LearnedWaits {
    pub(crate) fn save(&self) -> v2_waits::Waits {
        let dependents = self
            .dependents
            .iter()
            .map(|(job, others)| (job.0, others.iter().map(|other| other.0).collect()));
        v2_waits::Waits {
            features: features::names(),
            groups: GROUP_NAMES.map(String::from).into(),
            active: self.active.save(|id, job| (id.0, job.save(self.looks.get(&id)))),
            dependents: dependents.collect(),
            history: self.history.0.save(
                |group, &Starts { count, waits, last, gap, peak, usage }| {
                    (
                        group.hash_value(),
                        v2_waits::Starts { count, waits, last: last.as_millis(), gap, peak, usage },
                    )
                },
            ),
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
        let active = Active { place: Some(place), ..Active::new(job, self.runtimes.forecast(job)) };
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
        let columns = Columns::new(&saved.features, features::names());
        let groups = Columns::new(&saved.groups, GROUP_NAMES.map(String::from));
        for (id, job) in saved.active.young.iter_mut().chain(&mut saved.active.old) {
            let look = |(time, row): (i64, v2::Floats)| {
                let row = Some(columns.row(&row)?).filter(|row| is_valid(row));
                Ok((
                    Seconds::from_millis(time),
                    row.ok_or(LoadError::Invalid("a job's features are out of range"))?,
                ))
            };
            if let Some(looks) = job.looks.take() {
                loaded
                    .looks
                    .insert(JobId(*id), looks.into_iter().map(look).collect::<Result<_, _>>()?);
            }
        }
        loaded.active = RecentMap::load(saved.active, |id, job| {
            Ok((JobId(id), Box::new(Active::load(&job, &groups))))
        })?;
        for (&id, job) in loaded.active.young.iter().chain(&loaded.active.old) {
            job.place.into_iter().for_each(|place| loaded.queue.insert(id, &job.demand, place));
            loaded.alarms.extend(job.alarm.map(|time| (time, id)));
        }
        let dependents = saved.dependents.into_iter();
        loaded.dependents = dependents
            .map(|(job, others)| (JobId(job), others.into_iter().map(JobId).collect()))
            .collect();
        loaded.history = History(RecentMap::load(
            saved.history,
            |group, v2_waits::Starts { count, waits, last, gap, peak, usage }| {
                LoadError::unless(waits.into_iter().all(is_log_time), "a wait is out of range")?;
                Ok((
                    Label::from_hash(group),
                    Starts { count, waits, last: Seconds::from_millis(last), gap, peak, usage },
                ))
            },
        )?);
        loaded.learner =
            columns.learner(Target::Wait, &saved.examples, saved.trees, saved.learned, is_valid)?;
        loaded.calibration = Calibration::load(saved.calibration)?;
        loaded.now = Seconds::from_millis(saved.now);
        if loaded.learner.drop_unusable_trees() {
            loaded.learner.refit =
                loaded.refit_task().and_then(|task| task.run(&mut Unwatched).ok());
        }
        Ok(loaded)
    }
}

fn is_valid(row: &[f32]) -> bool {
    is_log_time(anchor(row)) && (0.0..1e30).contains(&crowd(row))
}

impl Active {
    fn save(&self, looks: Option<&Vec<Look>>) -> v2_waits::Active {
        let Demand { groups, user, procs, gpus, megabytes, nodes, limit, expected } = self.demand;
        let (waiting_since, running_since) = match self.place {
            Some(Place::WaitingSince(time)) => (Some(time.as_millis()), None),
            Some(Place::RunningSince(time)) => (None, Some(time.as_millis())),
            None => (None, None),
        };
        let look = |(time, row): &Look| (time.as_millis(), v2::Floats::new(row));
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

    fn load(saved: &v2_waits::Active, places: &Columns) -> Self {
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
