//! A [`Learned`] as the saved-model format holds it, and the checks that make any such form safe.

use std::sync::Arc;

use predict_core::jobs::{JobId, Label, Seconds};
use predict_core::{Probability, Unwatched};

use super::attributes::{Attributes, Average, Number, Slot, Values};
use super::features::{self, Row};
use super::history::{Activity, History, KEYS, Outcomes, Summary, key_name};
use super::neighbours::{Neighbours, Past, Traits};
use super::overruns::Overruns;
use super::params::LearnedParams;
use super::predictor::{Active, Learned};
use super::survival::{Bin, LifeTable, LogForecast};
use crate::LoadError;
use crate::online::log_time::is_log_time;
use crate::online::saved::Columns;
use crate::online::{Calibration, RecentMap, Target};
use crate::wire::v2;

impl Learned {
    pub(crate) fn save(&self) -> v2::Predictor {
        let LearnedParams { level, underestimate_cost, window, seed } = self.params;
        let bins = |bins: &[Bin; _]| bins.iter().map(|bin| (bin.reached, bin.ended)).collect();
        let jobs = |jobs: &[Past]| jobs.iter().map(Past::save).collect();
        let Neighbours { by_user, by_category } = &self.neighbours;
        v2::Predictor {
            params: v2::Params {
                level: level.get(),
                underestimate_cost,
                window: window as u64,
                seed,
            },
            features: features::names(),
            keys: (0..KEYS).map(key_name).collect(),
            history: self.history.0.save(|key, summary| (key.hash_value(), summary.save())),
            neighbours: by_user.save(|user, kept| (user.map(Label::hash_value), jobs(kept))),
            neighbours_by_category: by_category.save(|key, kept| (key.hash_value(), jobs(kept))),
            attributes: self.attributes.save(),
            active: self.active.save(|id, job| (id.0, job.save())),
            examples: self.learner.window.save(),
            trees: self.learner.save_trees(),
            calibration: self.calibration.save(),
            overruns: self.overruns.0.save(|user, &trust| (user.map(Label::hash_value), trust)),
            life_table: self.life_table.0.iter().map(bins).collect(),
            finished: self.learner.learned,
        }
    }

    pub(crate) fn load(saved: v2::Predictor) -> Result<Self, LoadError> {
        let columns = Columns::new(&saved.features, features::names());
        let keys = Columns::new(&saved.keys, (0..KEYS).map(key_name));
        let jobs = |jobs: Vec<v2::Past>| {
            LoadError::unless(!jobs.is_empty(), "a list of neighbours is empty")?;
            Ok(jobs.into_iter().map(Past::load).collect())
        };
        let user = |user: Option<v2::Label>| user.map(Label::from_hash);
        let mut loaded = Self {
            params: load_params(&saved.params)
                .ok_or(LoadError::Invalid("a parameter is out of range"))?,
            attributes: Attributes::load(&saved.attributes),
            history: History(RecentMap::load(saved.history, |key, summary| {
                Ok((Label::from_hash(key), Summary::load(summary)))
            })?),
            neighbours: Neighbours {
                by_user: RecentMap::load(saved.neighbours, |key, kept| {
                    Ok((user(key), jobs(kept)?))
                })?,
                by_category: RecentMap::load(saved.neighbours_by_category, |key, kept| {
                    Ok((Label::from_hash(key), jobs(kept)?))
                })?,
            },
            active: RecentMap::load(saved.active, |id, job| {
                Ok((JobId(id), Box::new(Active::load(job, &columns, &keys)?)))
            })?,
            learner: columns.learner(
                Target::Runtime,
                &saved.examples,
                saved.trees,
                saved.finished,
                is_valid,
            )?,
            calibration: Calibration::load(saved.calibration)?,
            overruns: Overruns(RecentMap::load(saved.overruns, |key, trust| {
                Ok((user(key), trust))
            })?),
            life_table: load_life_table(&saved.life_table)
                .ok_or(LoadError::Invalid("the life table has the wrong shape"))?,
        };
        if loaded.learner.drop_unusable_trees() {
            loaded.learner.refit =
                loaded.refit_task().and_then(|task| task.run(&mut Unwatched).ok());
        }
        Ok(loaded)
    }
}

fn is_valid(row: &[f32]) -> bool {
    let row = Row(row);
    row.crowd().is_finite() && is_log_time(row.anchor()) && row.request().is_none_or(is_log_time)
}

fn load_params(saved: &v2::Params) -> Option<LearnedParams> {
    let params = LearnedParams {
        level: Probability::new(saved.level).ok()?,
        underestimate_cost: saved.underestimate_cost,
        window: saved.window.try_into().ok()?,
        seed: saved.seed,
    };
    params.check().ok().map(|()| params)
}

fn load_life_table(saved: &[Vec<(f32, f32)>]) -> Option<LifeTable> {
    let class = |bins: &Vec<(f32, f32)>| {
        let bins = <[_; _]>::try_from(&bins[..]).ok()?;
        Some(bins.map(|(reached, ended)| Bin { reached, ended }))
    };
    saved.iter().map(class).collect::<Option<Vec<_>>>()?.try_into().ok().map(LifeTable)
}

impl Summary {
    fn save(&self) -> v2::Summary {
        let outcomes = self.outcomes.as_ref().map(|own| v2::Outcomes {
            count: own.count,
            last: own.last,
            last_but_one: own.last_but_one,
            fast_mean: own.fast_mean,
            slow_mean: own.slow_mean,
            spread: own.spread,
            plain_mean: own.plain_mean,
            last_end: own.last_end.as_millis(),
            last_ending: own.last_ending,
        });
        let activity = Some(&self.activity).filter(|&own| *own != Activity::default());
        let activity = activity.map(|own| v2::Activity {
            waiting: own.waiting,
            running: own.running,
            starts: own.starts,
            last_start: own.last_start.as_millis(),
            last_submit: own.last_submit.map(Seconds::as_millis),
            worked: own.worked,
            stopped: own.stopped,
            worked_until: own.worked_until.as_millis(),
        });
        v2::Summary { outcomes, activity }
    }

    fn load(v2::Summary { outcomes, activity }: v2::Summary) -> Self {
        let outcomes = outcomes.map(|saved| Outcomes {
            count: saved.count,
            last: saved.last,
            last_but_one: saved.last_but_one,
            fast_mean: saved.fast_mean,
            slow_mean: saved.slow_mean,
            spread: saved.spread,
            plain_mean: saved.plain_mean,
            last_end: Seconds::from_millis(saved.last_end),
            last_ending: saved.last_ending,
        });
        let activity = activity.map(|saved| Activity {
            waiting: saved.waiting,
            running: saved.running,
            starts: saved.starts,
            last_start: Seconds::from_millis(saved.last_start),
            last_submit: saved.last_submit.map(Seconds::from_millis),
            worked: saved.worked,
            stopped: saved.stopped,
            worked_until: Seconds::from_millis(saved.worked_until),
        });
        Self { outcomes, activity: activity.unwrap_or_default() }
    }
}

impl Past {
    fn save(&self) -> v2::Past {
        let Self { traits, submitted, runtime, censored, .. } = *self;
        let Traits { request, procs, user, executable, family, rest, shape, array } = traits;
        let submitted = submitted.as_millis();
        let attributes = self.values.as_ref().map(|values| {
            let categories = values.categories.map(|category| category.map(Label::hash_value));
            (v2::Floats::new(&values.numbers), categories.into())
        });
        v2::Past {
            request,
            procs,
            executable,
            family,
            rest,
            user,
            shape,
            array,
            attributes,
            submitted,
            runtime,
            censored,
        }
    }

    fn load(saved: v2::Past) -> Self {
        let v2::Past { request, procs, user, executable, family, rest, shape, array, .. } = saved;
        let traits = Traits { request, procs, user, executable, family, rest, shape, array };
        let values = saved.attributes.map(|(numbers, categories)| {
            let numbers = numbers.at_most(usize::MAX).unwrap_or_default();
            Arc::new(Values {
                numbers: std::array::from_fn(|at| {
                    numbers.get(at).map_or(f32::NAN, |&n| f32::from_le_bytes(n))
                }),
                categories: std::array::from_fn(|at| categories.get(at)?.map(Label::from_hash)),
            })
        });
        let (submitted, runtime, censored) =
            (Seconds::from_millis(saved.submitted), saved.runtime, saved.censored);
        Self { traits, values, submitted, runtime, censored }
    }
}

impl Attributes {
    fn save(&self) -> v2::Attributes {
        fn slots<T: Copy, U>(
            own: &[Option<Slot<T>>],
            save: impl Fn(T) -> U,
        ) -> Vec<Option<v2::Slot<U>>> {
            let slot = |Slot { name, seen, known }| v2::Slot {
                name: Label::hash_value(name),
                seen,
                known: save(known),
            };
            own.iter().map(|own| own.map(slot)).collect()
        }
        let average = |Average { value, count }| (value, count);
        v2::Attributes {
            numbers: slots(&self.numbers, |Number { unit, mean, variance, slope }| v2::Number {
                unit,
                mean: average(mean),
                variance: average(variance),
                slope: average(slope),
            }),
            categories: slots(&self.categories, average),
            error_by_user: average(self.error_by_user),
            submissions: self.submissions,
        }
    }

    fn load(saved: &v2::Attributes) -> Self {
        fn slot<T, U>(
            saved: Option<&Option<v2::Slot<U>>>,
            load: impl Fn(&U) -> T,
        ) -> Option<Slot<T>> {
            let v2::Slot { name, seen, known } = saved?.as_ref()?;
            Some(Slot { name: Label::from_hash(*name), seen: *seen, known: load(known) })
        }
        let average = |&(value, count): &v2::Average| Average { value, count };
        let number = |v2::Number { unit, mean, variance, slope }: &v2::Number| Number {
            unit: *unit,
            mean: average(mean),
            variance: average(variance),
            slope: average(slope),
        };
        Self {
            numbers: std::array::from_fn(|at| slot(saved.numbers.get(at), number)),
            categories: std::array::from_fn(|at| slot(saved.categories.get(at), average)),
            error_by_user: average(&saved.error_by_user),
            submissions: saved.submissions,
        }
    }
}

impl Active {
    fn save(&self) -> v2::Active {
        let count = self.keys.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        v2::Active {
            keys: self.keys[..count].iter().map(|key| key.map(Label::hash_value)).collect(),
            started: self.started.map(Seconds::as_millis),
            had_turn: self.had_turn,
            forecast: self.forecast.map(|forecast| (forecast.median, forecast.upper)),
            features: self.row.as_deref().map(v2::Floats::new),
        }
    }

    fn load(saved: v2::Active, columns: &Columns, keys: &Columns) -> Result<Self, LoadError> {
        let row = saved.features.map(|features| columns.row(&features)).transpose()?;
        LoadError::unless(
            row.as_deref().is_none_or(is_valid),
            "a job's features are out of range",
        )?;
        Ok(Self {
            keys: std::array::from_fn(|key| {
                saved.keys.get(keys.place(key)?)?.map(Label::from_hash)
            }),
            started: saved.started.map(Seconds::from_millis),
            had_turn: saved.had_turn,
            forecast: saved.forecast.map(|(median, upper)| LogForecast { median, upper }),
            row,
        })
    }
}

#[cfg(test)]
mod tests {
    use predict_core::RuntimePredictor;
    use predict_core::jobs::{Forecast, Job};

    use super::super::features::FEATURES;
    use super::*;

    fn trained() -> (Learned, Vec<Job>) {
        let workload = sched_sim::Workload { jobs: 500, users: 6, ..Default::default() };
        let jobs = workload.generate().unwrap();
        (Learned::train(LearnedParams::default(), &jobs[..400], &mut Unwatched).unwrap(), jobs)
    }

    fn forecasts(predictor: &Learned, jobs: &[Job]) -> Vec<Option<Forecast>> {
        jobs[400..].iter().map(|job| predictor.forecast(&job.submission)).collect()
    }

    #[test]
    fn features_have_names_of_their_own() {
        let names: std::collections::BTreeSet<_> = features::names().into_iter().collect();
        assert_eq!(names.len(), FEATURES);
    }

    #[test]
    fn features_are_found_by_name_among_others_and_in_any_order() {
        let (predictor, jobs) = trained();
        let mut saved = predictor.save();
        saved.features.push("from_a_later_release".into());
        saved.features.reverse();
        for (saved, own) in saved.examples.iter_mut().zip(predictor.learner.window.sample().0) {
            let mut values = own.row.to_vec();
            values.resize(FEATURES, f32::NAN);
            values.push(7.0);
            values.reverse();
            saved.features = v2::Floats::new(&values);
        }
        for tree in &mut saved.trees.as_mut().unwrap().trees {
            tree.splits.iter_mut().for_each(|(column, _)| *column = FEATURES as u64 - *column);
        }
        let loaded = Learned::load(saved).unwrap();
        assert_eq!(forecasts(&loaded, &jobs), forecasts(&predictor, &jobs));
        assert_eq!(loaded.to_bytes(), predictor.to_bytes());
    }

    #[test]
    fn a_feature_that_a_file_lacks_is_missing_and_trees_that_need_a_lost_one_are_refitted() {
        let (predictor, _) = trained();
        let mut saved = predictor.save();
        let splits = saved.trees.as_ref().unwrap().trees.iter().flat_map(|tree| &tree.splits);
        let tested = splits.map(|&(column, _)| column as usize).max().unwrap();
        saved.features[tested] = "no_longer_computed".into();

        let loaded = Learned::load(saved).unwrap();
        assert_eq!(loaded.learner.window.len(), predictor.learner.window.len());
        assert!(
            loaded
                .learner
                .window
                .sample()
                .0
                .iter()
                .all(|e| e.row.get(tested).is_none_or(|v| v.is_nan()))
        );
        let refit = loaded.learner.refit.unwrap();
        let mut splits = refit.trees.trees.iter().flat_map(|tree| &tree.splits).peekable();
        assert!(splits.peek().is_some() && splits.all(|split| split.column != tested));
    }
}
