//! The examples that a refit learns from, and how much of them one user may be.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use predict_core::jobs::Label;
use rustc_hash::FxHashMap;

/// In a full window, a user who has one in this many of the places replaces their own examples.
const USERS_PLACES: usize = 4;
/// A user's examples weigh no more than all the others', unless that would shrink them past this.
const LEAST_USER_SCALE: f32 = 0.1;
/// The newest example weighs e to this power times as much as the oldest.
const RECENCY: f64 = 0.5;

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
    pub(crate) fn rows(&self) -> Vec<&[f32]> {
        self.0.iter().map(|example| &*example.row).collect()
    }

    pub(crate) fn weigher(&self) -> Weigher {
        let mut numbers = FxHashMap::default();
        let users = self.0.iter().map(|example| {
            let next = numbers.len();
            *numbers.entry(example.user).or_insert(next)
        });
        Weigher { users: users.collect(), user_count: numbers.len() }
    }
}

/// Weighs the examples of a [`Sample`].
pub(crate) struct Weigher {
    /// Each example's user, numbered from 0.
    users: Vec<usize>,
    user_count: usize,
}

impl Weigher {
    /// Each example's `own` weight, raised for the recent ones and lowered for a user who would
    /// outweigh the rest. Their mean is 1.
    pub(crate) fn weights(&self, mut own: Vec<f32>) -> Vec<f32> {
        let count = own.len() as f64;
        let (growth, mut recency) = (libm::exp(RECENCY / count), 1.0);
        let mut by_user = vec![0.0_f32; self.user_count];
        for (weight, &user) in own.iter_mut().zip(&self.users) {
            *weight *= recency as f32;
            by_user[user] += *weight;
            recency *= growth;
        }
        let total: f32 = by_user.iter().sum();
        let scale = |users: f32| ((total - users) / users).clamp(LEAST_USER_SCALE, 1.0);
        let mean = by_user.iter().map(|&users| users * scale(users)).sum::<f32>() / count as f32;
        let scales: Vec<f32> = by_user.iter().map(|&users| scale(users) / mean).collect();
        own.iter_mut().zip(&self.users).for_each(|(weight, &user)| *weight *= scales[user]);
        own
    }
}

/// The weight of a job in a burst of some size: that size, up to `largest`, to minus this `power`.
pub(crate) fn crowding(largest: f32, power: f32) -> impl Fn(f32) -> f32 {
    // Sizes are whole, and a power costs more than all else that is done for an example.
    let weights: Vec<f32> =
        (0..=largest as usize).map(|size| libm::powf(size.max(1) as f32, -power)).collect();
    move |size| weights[size.min(largest) as usize]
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

    #[test]
    fn weights_rise_with_time_and_one_user_has_at_most_half() {
        let example = |job: u64| {
            let user = Some(Label::from_number(if job.is_multiple_of(4) { job } else { 1 }));
            Example { row: [].into(), target: 0.0, user, is_censored: false }
        };
        let window: Window = (0..400).map(example).collect();
        let weights = window.sample().weigher().weights(vec![2.0; 400]);
        assert!((weights.iter().sum::<f32>() - 400.0).abs() < 0.01);
        assert!((weights.iter().step_by(4).sum::<f32>() - 200.0).abs() < 0.01);
        assert!((weights[200] / weights[0] - libm::expf(0.25)).abs() < 1e-5);
    }
}
