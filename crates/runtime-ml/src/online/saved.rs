//! The shared parts as the saved-model format holds them, and the checks that make them safe.

use std::convert::Infallible;
use std::hash::Hash;

use predict_core::jobs::{JobId, Seconds};
use rustc_hash::FxHashMap;

use super::calibration::{Account, Calibration, Watched};
use super::fair_turns::{FairTurns, Turns};
use super::{Example, Learner, RecentMap, Refit, RowWriter, Target, Window};
use crate::LoadError;
use crate::boost::{QuantileTree, QuantileTrees, Threshold, have_few_borders};
use crate::log_time::is_log_time;
use crate::stored::{Stored, stored_as};
use crate::wire::v2;

/// Far more than are fitted, and few enough to score quickly.
const MAX_TREES: usize = 1_000;
const MAX_DEPTH: usize = 8;

/// Where a file keeps the features that this release uses. A feature that the file lacks is a missing
/// value, and one that only the file has is passed over.
pub(crate) struct SavedNames {
    /// The file's column for each of our features.
    places: Vec<Option<usize>>,
    width: usize,
}

impl SavedNames {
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
            Ok(Example { row, target, user: Stored::load(saved.user), is_censored: saved.censored })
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
            Some(Threshold { column, border })
        };
        let tree = |saved: &v2::Tree| {
            let leaves = saved.leaves.at_most(usize::MAX)?.as_chunks().0.iter();
            Some(QuantileTree {
                splits: saved.splits.iter().map(split).collect::<Option<_>>()?,
                leaves: leaves.map(|lanes| lanes.map(f32::from_le_bytes)).collect(),
            })
        };
        let trees: Vec<_> = saved.trees.iter().map(tree).collect::<Option<_>>().unwrap_or_default();
        let splits = trees.iter().flat_map(|tree| tree.splits.iter().copied());
        LoadError::unless(have_few_borders(splits), "a feature's borders do not make bins")?;
        Ok(QuantileTrees::new(saved.start, trees, saved.generation))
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
            trees: trees.trees().iter().map(tree).collect(),
            generation,
            learned: *learned,
        })
    }

    /// Whether the file's trees were not of the kind, or not of the features, that this release uses.
    pub(crate) fn drop_unusable_trees(&mut self) -> bool {
        self.refit.take_if(|refit| refit.trees.trees().is_empty()).is_some()
    }
}

impl Window {
    pub(crate) fn save(&self) -> Vec<v2::Example> {
        let examples = self.sample().0.into_iter().map(|example| v2::Example {
            features: v2::Floats::new(&example.row),
            target: example.target,
            user: example.user.save(),
            censored: example.is_censored,
        });
        examples.collect()
    }
}

stored_as! {
    Account => v2::Account:
        |Account { margin, turns: Turns { spent, counted, time } }| {
            v2::Account { margin, spent, counted, time: time.as_millis() }
        },
        |v2::Account { margin, spent, counted, time }| {
            Account { margin, turns: Turns { spent, counted, time: Seconds::from_millis(time) } }
        };
}

impl Stored<v2::Calibration> for Calibration {
    fn save(&self) -> v2::Calibration {
        let watched = self.watched.iter().map(|(&(deadline, job), watched)| v2::Watched {
            deadline: deadline.as_millis(),
            job: job.0,
            user: watched.user.save(),
            had_turn: watched.had_turn,
        });
        let (margin, users) = (self.margin, self.users.save());
        v2::Calibration { margin, users, counted: self.turns.0, watched: watched.collect() }
    }

    fn load(v2::Calibration { margin, users, counted, watched }: v2::Calibration) -> Self {
        let watched = watched.into_iter().map(|v2::Watched { deadline, job, user, had_turn }| {
            let watched = Watched { user: Stored::load(user), had_turn };
            ((Seconds::from_millis(deadline), JobId(job)), watched)
        });
        let (users, turns) = (Stored::load(users), FairTurns(counted));
        Self { margin, users, turns, watched: watched.collect() }
    }
}

impl<K, V, L, W, const N: usize> Stored<v2::Generations<L, W>> for RecentMap<K, V, N>
where
    K: Stored<L> + Hash + Eq,
    V: Stored<W>,
    L: Ord + Copy,
{
    fn save(&self) -> v2::Generations<L, W> {
        self.save_with(|_, value| value.save())
    }

    fn load(saved: v2::Generations<L, W>) -> Self {
        let Ok(map) = Self::load_with(saved, |value| Ok::<_, Infallible>(V::load(value)));
        map
    }
}

impl<K: Hash + Eq, V, const N: usize> RecentMap<K, V, N> {
    /// The entries are sorted, so that the bytes do not depend on the order of a hash table.
    pub(crate) fn save_with<L: Ord + Copy, W>(
        &self,
        save: impl Fn(&K, &V) -> W,
    ) -> v2::Generations<L, W>
    where
        K: Stored<L>,
    {
        let [young, old] = [&self.young, &self.old].map(|half| {
            let mut entries: Vec<_> =
                half.iter().map(|(key, value)| (key.save(), save(key, value))).collect();
            entries.sort_unstable_by_key(|&(key, _)| key);
            entries
        });
        v2::Generations { young, old }
    }

    pub(crate) fn load_with<L, W, E>(
        saved: v2::Generations<L, W>,
        load: impl Fn(W) -> Result<V, E>,
    ) -> Result<Self, E>
    where
        K: Stored<L>,
    {
        let entry = |(key, value)| Ok((K::load(key), load(value)?));
        let [young, old]: [Result<FxHashMap<K, V>, E>; 2] =
            [saved.young, saved.old].map(|half| half.into_iter().map(entry).collect());
        Ok(Self { young: young?, old: old? })
    }
}
