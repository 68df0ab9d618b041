//! The examples that a refit learns from, and how much of them one user may be.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use predict_core::jobs::Label;
use rustc_hash::FxHashMap;

use crate::trees::Binned;

/// In a full window, a user who has one in this many of the places replaces their own examples.
const USERS_PLACES: usize = 4;
/// A user's examples weigh no more than all the others', unless that would shrink them past this.
const LEAST_USER_SCALE: f32 = 0.1;
/// The newest example weighs e to this power times as much as the oldest.
const RECENCY: f32 = 0.5;
const BINS: usize = 64;

/// A job to learn from.
#[derive(Clone, Debug)]
pub(crate) struct Example {
    /// Its features. Those past the end are missing.
    pub(crate) row: Box<[f32]>,
    /// A log time.
    pub(crate) target: f32,
    pub(crate) user: Option<Label>,
    /// Whether the truth is only known to be at least the target.
    pub(crate) is_censored: bool,
}

/// The latest examples.
#[derive(Clone, Debug, Default)]
pub(crate) struct Window {
    /// By their order of arrival.
    examples: BTreeMap<u64, Arc<Example>>,
    by_user: FxHashMap<Option<Label>, VecDeque<u64>>,
    arrivals: u64,
}

/// A window's examples at one moment, oldest first. They are shared with it, not copied.
#[derive(Clone, Debug)]
pub(crate) struct Sample(pub(crate) Vec<Arc<Example>>);

impl Window {
    pub(crate) fn len(&self) -> usize {
        self.examples.len()
    }

    /// Adds an example, and drops one if there are then more than `most`.
    pub(crate) fn push(&mut self, example: Example, most: usize) {
        let user = example.user;
        self.arrivals += 1;
        self.examples.insert(self.arrivals, Arc::new(example));
        let own = self.by_user.entry(user).or_default();
        own.push_back(self.arrivals);
        if self.examples.len() > most {
            let oldest = self.examples.values().next().filter(|_| own.len() <= most / USERS_PLACES);
            self.drop_oldest_of(oldest.map_or(user, |example| example.user));
        }
    }

    pub(crate) fn sample(&self) -> Sample {
        Sample(self.examples.values().cloned().collect())
    }

    fn drop_oldest_of(&mut self, user: Option<Label>) {
        let Some(own) = self.by_user.get_mut(&user) else { return };
        own.pop_front().map(|arrival| self.examples.remove(&arrival));
        if own.is_empty() {
            self.by_user.remove(&user);
        }
    }
}

impl FromIterator<Example> for Window {
    fn from_iter<I: IntoIterator<Item = Example>>(examples: I) -> Self {
        let mut window = Self::default();
        examples.into_iter().for_each(|example| window.push(example, usize::MAX));
        window
    }
}

impl Sample {
    pub(crate) fn binned(&self) -> Binned {
        // So many rows stay in the cache while they are read across.
        const PAGE: usize = 64;
        let width = self.0.iter().map(|example| example.row.len()).max().unwrap_or(0);
        let mut columns: Vec<Vec<f32>> =
            (0..width).map(|_| Vec::with_capacity(self.0.len())).collect();
        for page in self.0.chunks(PAGE) {
            let rows: Vec<&[f32]> = page.iter().map(|example| &*example.row).collect();
            for (feature, column) in columns.iter_mut().enumerate() {
                column.extend(rows.iter().map(|row| row.get(feature).copied().unwrap_or(f32::NAN)));
            }
        }
        Binned::new(self.0.len(), width, BINS, |feature| &columns[feature])
    }

    /// Each example's `own` weight, raised for the recent ones and lowered for a user who would
    /// outweigh the rest. Their mean is 1.
    pub(crate) fn weights(&self, own: impl Fn(&Example) -> f32) -> Vec<f32> {
        let count = self.0.len() as f32;
        let mut by_user = FxHashMap::<Option<Label>, f32>::default();
        let mut weights = Vec::with_capacity(self.0.len());
        for (index, example) in self.0.iter().enumerate() {
            weights.push(own(example) * libm::expf(RECENCY * index as f32 / count));
            *by_user.entry(example.user).or_default() += weights[index];
        }
        let total: f32 = weights.iter().sum();
        for (weight, example) in weights.iter_mut().zip(&self.0) {
            let users = by_user[&example.user];
            *weight *= ((total - users) / users).clamp(LEAST_USER_SCALE, 1.0);
        }
        let mean = weights.iter().sum::<f32>() / count;
        weights.into_iter().map(|weight| weight / mean).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_can_fill_an_empty_window_but_take_only_a_quarter_of_a_full_one() {
        let mut window = Window::default();
        let mut push = |user: &dyn Fn(u64) -> u64| {
            for job in 0..1_000 {
                let user = Some(Label::from_number(user(job)));
                window.push(Example { row: [].into(), target: 0.0, user, is_censored: false }, 100);
            }
            window.sample().0.iter().filter(|e| e.user == Some(Label::from_number(0))).count()
        };
        assert_eq!([push(&|_| 0), push(&|job| job + 1), push(&|_| 0)], [100, 0, 25]);
        assert_eq!((window.len(), window.by_user.len()), (100, 76));
    }
}
