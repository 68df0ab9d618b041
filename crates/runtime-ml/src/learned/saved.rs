//! A [`Learned`] as the saved-model format holds it, and the checks that make any such form safe.

use std::sync::Arc;

use predict_core::{Probability, Unwatched};

use super::attributes::{Attributes, Average, Number, Slot, Values};
use super::features::{self, Gist};
use super::history::{Activity, History, KEYS, Outcomes, Summary, key_name};
use super::neighbours::{Neighbours, Past, Traits};
use super::overruns::Overruns;
use super::predictor::{Active, Learned};
use super::survival::{Bin, LifeTable, LogForecast};
use crate::LoadError;
use crate::log_time::is_log_time;
use crate::online::saved::SavedNames;
use crate::online::{LearnedParams, RecentMap, Target};
use crate::stored::{Stored, stored_as, stored_by_field};
use crate::wire::v2;

impl Learned {
    pub(crate) fn save(&self) -> v2::Predictor {
        let LearnedParams { level, underestimate_cost, window, seed } = self.params;
        let bins = |bins: &[Bin; _]| bins.iter().map(|bin| (bin.reached, bin.ended)).collect();
        v2::Predictor {
            params: v2::Params {
                level: level.get(),
                underestimate_cost,
                window: window as u64,
                seed,
            },
            features: features::names(),
            keys: (0..KEYS).map(key_name).collect(),
            history: self.history.0.save(),
            neighbours: self.neighbours.by_user.save(),
            neighbours_by_category: self.neighbours.by_category.save(),
            attributes: self.attributes.save(),
            active: self.active.save_with(|_, job| job.save()),
            examples: self.learner.window.save(),
            trees: self.learner.save_trees(),
            calibration: self.calibration.save(),
            overruns: self.overruns.0.save(),
            life_table: self.life_table.0.iter().map(bins).collect(),
            finished: self.learner.learned,
        }
    }

    pub(crate) fn load(saved: v2::Predictor) -> Result<Self, LoadError> {
        let columns = SavedNames::new(&saved.features, features::names());
        let keys = SavedNames::new(&saved.keys, (0..KEYS).map(key_name));
        let jobs = |jobs: Vec<v2::Past>| -> Result<_, LoadError> {
            LoadError::unless(!jobs.is_empty(), "a list of neighbours is empty")?;
            Ok(Stored::load(jobs))
        };
        let active = |job| Active::load(job, &columns, &keys).map(Box::new);
        let mut loaded = Self {
            params: load_params(&saved.params)
                .ok_or(LoadError::Invalid("a parameter is out of range"))?,
            attributes: Stored::load(saved.attributes),
            history: History(Stored::load(saved.history)),
            neighbours: Neighbours {
                by_user: RecentMap::load_with(saved.neighbours, jobs)?,
                by_category: RecentMap::load_with(saved.neighbours_by_category, jobs)?,
            },
            active: RecentMap::load_with(saved.active, active)?,
            learner: columns.learner(
                Target::Runtime,
                &saved.examples,
                saved.trees,
                saved.finished,
                is_valid,
            )?,
            calibration: Stored::load(saved.calibration),
            overruns: Overruns(Stored::load(saved.overruns)),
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
    let row = Gist::of(row);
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

stored_by_field!(Outcomes => v2::Outcomes {
    count, last, last_but_one, fast_mean, slow_mean, spread, plain_mean, last_end, last_ending
});
stored_by_field!(Activity => v2::Activity {
    waiting, running, starts, last_start, last_submit, worked, stopped, worked_until
});
stored_by_field!(Attributes => v2::Attributes { numbers, categories, error_by_user, submissions });
stored_by_field!(Slot<Number> => v2::Slot<v2::Number> { name, seen, known });
stored_by_field!(Slot<Average> => v2::Slot<v2::Average> { name, seen, known });
stored_by_field!(Number => v2::Number { unit, mean, variance, slope });
stored_as! {
    Average => v2::Average:
        |Average { value, count }| (value, count), |(value, count)| Average { value, count };
}

impl Stored<v2::Summary> for Summary {
    fn save(&self) -> v2::Summary {
        let activity = (self.activity != Activity::default()).then(|| self.activity.save());
        v2::Summary { outcomes: self.outcomes.save(), activity }
    }

    fn load(v2::Summary { outcomes, activity }: v2::Summary) -> Self {
        let activity = activity.map(Activity::load).unwrap_or_default();
        Self { outcomes: Stored::load(outcomes), activity }
    }
}

impl Stored<v2::Past> for Past {
    fn save(&self) -> v2::Past {
        let Self { traits, submitted, runtime, censored, .. } = *self;
        let Traits { request, procs, user, executable, family, rest, shape, array } = traits;
        let submitted = submitted.as_millis();
        let attributes =
            self.values.as_ref().map(|own| (v2::Floats::new(&own.numbers), own.categories.save()));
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
                categories: Stored::load(categories),
            })
        });
        let v2::Past { submitted, runtime, censored, .. } = saved;
        Self { traits, values, submitted: Stored::load(submitted), runtime, censored }
    }
}

impl Active {
    fn save(&self) -> v2::Active {
        let count = self.keys.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        v2::Active {
            keys: self.keys[..count].iter().map(Stored::save).collect(),
            started: self.started.save(),
            had_turn: self.had_turn,
            forecast: self.forecast.map(|forecast| (forecast.median, forecast.upper)),
            features: self.row.as_deref().map(v2::Floats::new),
        }
    }

    fn load(saved: v2::Active, columns: &SavedNames, keys: &SavedNames) -> Result<Self, LoadError> {
        let row = saved.features.map(|features| columns.row(&features)).transpose()?;
        LoadError::unless(
            row.as_deref().is_none_or(is_valid),
            "a job's features are out of range",
        )?;
        Ok(Self {
            keys: std::array::from_fn(|key| Stored::load(*saved.keys.get(keys.place(key)?)?)),
            started: Stored::load(saved.started),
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
        let mut splits = refit.trees.trees().iter().flat_map(|tree| &tree.splits).peekable();
        assert!(splits.peek().is_some() && splits.all(|split| split.column != tested));
    }
}
