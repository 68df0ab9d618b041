//! The shared parts as the saved-model format holds them, and the checks that make them safe.

use std::hash::Hash;

use predict_core::jobs::{JobId, Label, Seconds};
use rustc_hash::FxHashMap;

use super::calibration::{Account, Calibration, Watched};
use super::fair_turns::{FairTurns, Turns};
use super::log_time::is_log_time;
use super::{Example, Learner, RecentMap, Refit, RowWriter, Target, Window};
use crate::LoadError;
use crate::boost::{QuantileTree, QuantileTrees, Split};
use crate::wire::v2;

/// Far more than are fitted, and few enough to score quickly.
const MAX_TREES: usize = 1_000;
const MAX_DEPTH: usize = 8;

/// Where a file keeps the features that this release uses. What it lacks is missing, and what only
/// it has is passed over.
pub(crate) struct Columns {
    /// The file's column for each of our features.
    places: Vec<Option<usize>>,
    width: usize,
}

impl Columns {
    pub(crate) fn new(saved: &[String], own: impl IntoIterator<Item = String>) -> Self {
        let place = |name: String| saved.iter().position(|saved| *saved == name);
        Self { places: own.into_iter().map(place).collect(), width: saved.len() }
    }

    pub(crate) fn place(&self, feature: usize) -> Option<usize> {
        self.places[feature]
    }

    pub(crate) fn row(&self, saved: &v2::Floats) -> Result<Box<[f32]>, LoadError> {
        let values =
            saved.at_most(self.width).ok_or(LoadError::Invalid("a row has the wrong length"))?;
        let value = |place: &Option<usize>| Some(f32::from_le_bytes(*values.get((*place)?)?));
        let row: Vec<f32> =
            self.places.iter().map(|place| value(place).unwrap_or(f32::NAN)).collect();
        Ok(RowWriter::trimmed(&row))
    }

    pub(crate) fn learner(
        &self,
        target: Target,
        examples: &[v2::Example],
        trees: Option<v2::Trees>,
        learned: u64,
        is_valid: impl Fn(&[f32]) -> bool,
    ) -> Result<Learner, LoadError> {
        let refit = |trees: v2::Trees| {
            Ok(Refit { target, learned: trees.learned, trees: self.trees(trees)?.into() })
        };
        let (window, refit) = (self.window(examples, is_valid)?, trees.map(refit).transpose()?);
        // A task that was handed out but never installed is due again.
        Ok(Learner {
            window,
            learned,
            last_task: refit.as_ref().map_or(0, |refit| refit.learned),
            refit,
        })
    }

    fn window(
        &self,
        saved: &[v2::Example],
        is_valid: impl Fn(&[f32]) -> bool,
    ) -> Result<Window, LoadError> {
        let example = |saved: &v2::Example| {
            let (row, target) = (self.row(&saved.features)?, saved.target);
            LoadError::unless(is_log_time(target) && is_valid(&row), "an example is out of range")?;
            Ok(Example {
                row,
                target,
                user: saved.user.map(Label::from_hash),
                is_censored: saved.censored,
            })
        };
        saved.iter().map(example).collect()
    }

    /// No trees, if one tests a feature that this release does not compute.
    fn trees(&self, saved: v2::Trees) -> Result<QuantileTrees, LoadError> {
        let is_whole = |tree: &v2::Tree| {
            tree.splits.len() <= MAX_DEPTH
                && tree.splits.iter().all(|&(column, _)| column < self.width as u64)
                && tree
                    .leaves
                    .at_most(usize::MAX)
                    .is_some_and(|all| all.len() == 8 << tree.splits.len())
        };
        let suits = saved.trees.len() <= MAX_TREES && saved.trees.iter().all(is_whole);
        LoadError::unless(suits, "a tree has the wrong shape")?;
        let split = |&(column, border): &(u64, f32)| {
            let column = self.places.iter().position(|&place| place == Some(column as usize))?;
            Some(Split { column, border })
        };
        let tree = |saved: &v2::Tree| {
            let leaves = saved.leaves.at_most(usize::MAX)?.as_chunks().0.iter();
            Some(QuantileTree {
                splits: saved.splits.iter().map(split).collect::<Option<_>>()?,
                leaves: leaves.map(|lanes| lanes.map(f32::from_le_bytes)).collect(),
            })
        };
        let trees = saved.trees.iter().map(tree).collect::<Option<_>>().unwrap_or_default();
        Ok(QuantileTrees { start: saved.start, trees, generation: saved.generation })
    }
}

impl Learner {
    pub(crate) fn save_trees(&self) -> Option<v2::Trees> {
        let tree = |QuantileTree { splits, leaves }: &QuantileTree| v2::Tree {
            splits: splits.iter().map(|split| (split.column as u64, split.border)).collect(),
            leaves: v2::Floats::new(leaves.as_flattened()),
        };
        let Refit { trees, learned, .. } = self.refit.as_ref()?;
        let QuantileTrees { start, generation, .. } = **trees;
        Some(v2::Trees {
            start,
            trees: trees.trees.iter().map(tree).collect(),
            generation,
            learned: *learned,
        })
    }

    /// Whether the file's trees were not of the kind, or not of the features, that this release uses.
    pub(crate) fn drop_unusable_trees(&mut self) -> bool {
        self.refit.take_if(|refit| refit.trees.trees.is_empty()).is_some()
    }
}

impl Window {
    pub(crate) fn save(&self) -> Vec<v2::Example> {
        let examples = self.sample().0.into_iter().map(|example| v2::Example {
            features: v2::Floats::new(&example.row),
            target: example.target,
            user: example.user.map(Label::hash_value),
            censored: example.is_censored,
        });
        examples.collect()
    }
}

impl Calibration {
    pub(crate) fn save(&self) -> v2::Calibration {
        let users = self.users.save(|user, &Account { margin, turns }| {
            let (spent, counted, time) = (turns.spent, turns.counted, turns.time.as_millis());
            (user.map(Label::hash_value), v2::Account { margin, spent, counted, time })
        });
        let watched = self.watched.iter().map(|(&(deadline, job), watched)| v2::Watched {
            deadline: deadline.as_millis(),
            job: job.0,
            user: watched.user.map(Label::hash_value),
            had_turn: watched.had_turn,
        });
        v2::Calibration {
            margin: self.margin,
            users,
            counted: self.turns.0,
            watched: watched.collect(),
        }
    }

    pub(crate) fn load(saved: v2::Calibration) -> Result<Self, LoadError> {
        let users =
            RecentMap::load(saved.users, |user, v2::Account { margin, spent, counted, time }| {
                let turns = Turns { spent, counted, time: Seconds::from_millis(time) };
                Ok((user.map(Label::from_hash), Account { margin, turns }))
            })?;
        let watched =
            saved.watched.into_iter().map(|v2::Watched { deadline, job, user, had_turn }| {
                let watched = Watched { user: user.map(Label::from_hash), had_turn };
                ((Seconds::from_millis(deadline), JobId(job)), watched)
            });
        Ok(Self {
            margin: saved.margin,
            users,
            turns: FairTurns(saved.counted),
            watched: watched.collect(),
        })
    }
}

impl<K: Copy + Hash + Eq, V, const N: usize> RecentMap<K, V, N> {
    /// Sorted, so that the bytes do not depend on the order of a hash table.
    pub(crate) fn save<L: Ord + Copy, W>(
        &self,
        save: impl Fn(K, &V) -> (L, W),
    ) -> v2::Generations<L, W> {
        let [young, old] = [&self.young, &self.old].map(|half| {
            let mut entries: Vec<_> = half.iter().map(|(&key, value)| save(key, value)).collect();
            entries.sort_unstable_by_key(|&(key, _)| key);
            entries
        });
        v2::Generations { young, old }
    }

    pub(crate) fn load<L, W>(
        saved: v2::Generations<L, W>,
        load: impl Fn(L, W) -> Result<(K, V), LoadError>,
    ) -> Result<Self, LoadError> {
        let [young, old]: [Result<FxHashMap<K, V>, _>; 2] = [saved.young, saved.old]
            .map(|half| half.into_iter().map(|(key, value)| load(key, value)).collect());
        Ok(Self { young: young?, old: old? })
    }
}
