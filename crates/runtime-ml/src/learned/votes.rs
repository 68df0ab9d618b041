//! The runtimes that a job's neighbours suggest, weighed by how recent and how like it they are.

use pulp::Arch;

use super::ballots::{Ballots, Each, MEMORIES, Memory, sum_of};
use super::tuning::neighbours::*;
use crate::online::RowWriter;
use crate::vector::{order_key, vectorised};

const LEVELS: [f32; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
const VOTE_NAMES: [&str; LEVELS.len() + 3] =
    ["p10", "p30", "p50", "p70", "p90", "mean", "weight", "censored"];
const NEAREST_NAMES: [&str; 3] = ["runtime", "likeness", "age"];

pub(super) const FEATURES: usize = MEMORIES * VOTE_NAMES.len() + NEAREST_NAMES.len();

/// Where among the features the long memory's `p10`, `p90` and `weight` are.
pub(super) const LONG_SPREAD: [usize; 3] =
    [VOTE_NAMES.len(), VOTE_NAMES.len() + 4, VOTE_NAMES.len() + 6];

/// In the order in which [`Votes::write`] gives them.
#[cfg(feature = "serde")]
pub(super) fn feature_names() -> impl Iterator<Item = String> {
    let parts = [
        ("short_votes", &VOTE_NAMES[..]),
        ("long_votes", &VOTE_NAMES),
        ("batch_votes", &VOTE_NAMES),
        ("nearest", &NEAREST_NAMES),
    ];
    parts
        .into_iter()
        .flat_map(|(part, names)| names.iter().map(move |name| format!("{part}.{name}")))
}

/// Log times, ascending, each with a weight for each [`Memory`].
pub(super) struct Votes {
    count: usize,
    /// Past the count they are infinite, and weigh nothing.
    runtimes: Each<f32>,
    weights: [Each<f32>; MEMORIES],
    /// The weight of each vote and of all before it.
    reached: [Each<f32>; MEMORIES],
    means: [f32; MEMORIES],
    /// The share of the weight that is of censored jobs.
    censored: [f32; MEMORIES],
    /// The weightiest vote's runtime, likeness and age.
    nearest: [f32; 3],
    /// The shortest and the longest of its twins.
    twins: Option<[f32; 2]>,
}

impl Votes {
    pub(super) fn count(ballots: &Ballots) -> Self {
        vectorised(
            Arch::new(),
            #[inline(always)]
            || Self::count_in_lanes(ballots),
        )
    }

    #[inline(always)]
    fn count_in_lanes(ballots: &Ballots) -> Self {
        let weights = ballots.weights();
        let mut votes = Self {
            count: ballots.count,
            runtimes: [f32::INFINITY; KEPT],
            weights: [[0.0; KEPT]; MEMORIES],
            reached: [[0.0; KEPT]; MEMORIES],
            means: [0.0; MEMORIES],
            censored: [0.0; MEMORIES],
            nearest: ballots.weightiest(&weights[Memory::Long as usize]),
            twins: ballots.range_of_twins(),
        };
        // Equal runtimes have one rank, and take the places from it on.
        let mut taken = [0_u8; KEPT];
        for (at, &rank) in
            ranks(&ballots.runtimes, ballots.count)[..ballots.count].iter().enumerate()
        {
            let rank = rank as usize % KEPT;
            let place = (rank + usize::from(taken[rank])) % KEPT;
            taken[rank] += 1;
            votes.runtimes[place] = ballots.runtimes[at];
            for (sorted, weights) in votes.weights.iter_mut().zip(&weights) {
                sorted[place] = weights[at];
            }
        }
        let mut totals = [0.0; MEMORIES];
        for at in 0..KEPT {
            for (memory, total) in totals.iter_mut().enumerate() {
                *total += votes.weights[memory][at];
                votes.reached[memory][at] = *total;
            }
        }
        for (memory, (weights, total)) in weights.iter().zip(totals).enumerate() {
            votes.means[memory] = sum_of(weights, &ballots.runtimes) / total;
            votes.censored[memory] = sum_of(weights, &ballots.censored) / total;
        }
        votes
    }

    fn total(&self, memory: Memory) -> f32 {
        self.reached[memory as usize][KEPT - 1]
    }

    /// The mean of the seconds, as a log time.
    pub(super) fn plain_mean(&self, memory: Memory) -> f32 {
        let votes = self.runtimes[..self.count].iter().zip(&self.weights[memory as usize]);
        let sum: f32 = votes.map(|(&runtime, weight)| libm::expf(runtime) * weight).sum();
        libm::logf(sum / self.total(memory))
    }

    pub(super) fn quantile(&self, memory: Memory, level: f32) -> f32 {
        let short = count_below(&self.reached[memory as usize], level * self.total(memory));
        self.count.checked_sub(1).map_or(f32::NAN, |last| self.runtimes[short.min(last)])
    }

    /// Moves each of `forecasts` to the weighted quantile, at its level, of itself and the votes
    /// near it. Trees find the right cluster of runtimes, but only the votes know just where it lies.
    pub(super) fn sharpen(&self, forecasts: &mut [f32], levels: &[f32]) {
        vectorised(
            Arch::new(),
            #[inline(always)]
            || {
                let mut pulls = [0.0; KEPT];
                for memory in Memory::ALL {
                    let share = PULL[memory as usize] / self.total(memory);
                    for (pull, weight) in pulls.iter_mut().zip(&self.weights[memory as usize]) {
                        *pull += weight * share;
                    }
                }
                for (forecast, &level) in forecasts.iter_mut().zip(levels) {
                    *forecast = self.drawn(*forecast, level, &pulls);
                }
            },
        );
    }

    #[inline(always)]
    fn drawn(&self, forecast: f32, level: f32, pulls: &Each<f32>) -> f32 {
        let (mut nearness, mut nearness_below) = ([0.0; KEPT], [0.0; KEPT]);
        for (at, &runtime) in self.runtimes.iter().enumerate() {
            let distance = (runtime - forecast) / PULL_WIDTH;
            nearness[at] = (1.0 - distance * distance).max(0.0);
            nearness_below[at] = if runtime < forecast { nearness[at] } else { 0.0 };
        }
        // The weight to pass, going up or down from the forecast.
        let up = level * (sum_of(pulls, &nearness) + OWN_WEIGHT) - sum_of(pulls, &nearness_below);
        let (mut at, mut drawn) = (count_below(&self.runtimes, forecast), forecast);
        if up <= 0.0 {
            let mut left = -up;
            while left >= 0.0 && at > 0 && nearness[at - 1] > 0.0 {
                at -= 1;
                (drawn, left) = (self.runtimes[at], left - pulls[at] * nearness[at]);
            }
        } else {
            let mut left = up - OWN_WEIGHT;
            while left > 0.0 && at < KEPT && nearness[at] > 0.0 {
                (drawn, left) = (self.runtimes[at], left - pulls[at] * nearness[at]);
                at += 1;
            }
        }
        drawn
    }

    /// `forecast`, but not far outside what its twins took.
    pub(super) fn near_twins(&self, forecast: f32) -> f32 {
        self.twins.map_or(forecast, |[least, most]| {
            forecast.max(least - PAST_TWINS).min(most + PAST_TWINS)
        })
    }

    /// The quantile of the votes above `age`, if they weigh enough to go by.
    pub(super) fn quantile_beyond(&self, age: f32, level: f32) -> Option<f32> {
        let votes = self.runtimes.iter().zip(&self.weights[Memory::Long as usize]);
        let beyond: f32 = votes.filter(|&(&runtime, _)| runtime > age).map(|vote| vote.1).sum();
        let passed = 1.0 - (1.0 - level) * beyond / self.total(Memory::Long);
        (beyond >= LEAST_WEIGHT_TO_REVISE).then(|| self.quantile(Memory::Long, passed))
    }

    /// Writes [`FEATURES`] features, with runtimes relative to `anchor`.
    pub(super) fn write(votes: Option<&Self>, anchor: f32, row: &mut RowWriter<'_>) {
        let Some(votes) = votes else { return row.push([f32::NAN; FEATURES]) };
        for memory in Memory::ALL {
            for level in LEVELS {
                row.push([votes.quantile(memory, level) - anchor]);
            }
            let index = memory as usize;
            row.push([votes.means[index] - anchor, votes.total(memory), votes.censored[index]]);
        }
        row.push([votes.nearest[0] - anchor, votes.nearest[1], votes.nearest[2]]);
    }
}

/// For each of `values`, how many of the first `count` are less. For so few, comparing all pairs in
/// vectors is several times as quick as a sort, whose branches cannot be predicted.
#[inline(always)]
fn ranks(values: &Each<f32>, count: usize) -> Each<u32> {
    let (mut keys, mut ranks) = ([0; KEPT], [0; KEPT]);
    keys.iter_mut().zip(values).for_each(|(key, &value)| *key = order_key(value));
    for &other in &keys[..count] {
        for (rank, &key) in ranks.iter_mut().zip(&keys) {
            *rank += u32::from(other < key);
        }
    }
    ranks
}

#[inline(always)]
fn count_below(values: &Each<f32>, bound: f32) -> usize {
    values.iter().map(|&value| u32::from(value < bound)).sum::<u32>() as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::ballots::tests::any_ballots;
    use super::*;

    /// Whether `found` is a weighted quantile of `votes`, allowing for the order of the sums.
    fn is_quantile(found: f32, level: f32, votes: &[(f32, f32)]) -> bool {
        let weight = |counts: &dyn Fn(f32) -> bool| {
            votes.iter().filter(|vote| counts(vote.0)).map(|vote| f64::from(vote.1)).sum::<f64>()
        };
        let share = |counts: &dyn Fn(f32) -> bool| weight(counts) / weight(&|_| true);
        let level = f64::from(level);
        share(&|vote| vote < found) <= level + 1e-5 && level - 1e-5 <= share(&|vote| vote <= found)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn quantiles_means_and_pulls_follow_their_definitions(
            cast in any_ballots(),
            level in 0.01..0.99_f32,
            forecast in -1.0..5.0_f32,
        ) {
            let ballots: Ballots = cast.iter().copied().collect();
            let (votes, weights) = (Votes::count(&ballots), ballots.weights());
            let mut near = vec![(forecast, OWN_WEIGHT)];
            for memory in Memory::ALL {
                let index = memory as usize;
                let all: Vec<_> = cast.iter().map(|cast| cast.runtime).zip(weights[index]).collect();
                prop_assert!(is_quantile(votes.quantile(memory, level), level, &all));
                let total: f32 = weights[index].iter().sum();
                let mean = all.iter().map(|(runtime, weight)| runtime * weight).sum::<f32>() / total;
                prop_assert!((votes.means[index] - mean).abs() < 1e-4);
                near.extend(all.iter().map(|&(runtime, weight)| {
                    let nearness = (1.0 - ((runtime - forecast) / PULL_WIDTH).powi(2)).max(0.0);
                    (runtime, nearness * weight * PULL[index] / total)
                }));
            }
            let mut drawn = [forecast];
            votes.sharpen(&mut drawn, &[level]);
            prop_assert!(is_quantile(drawn[0], level, &near));
        }
    }
}
