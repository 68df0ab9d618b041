//! The runtimes that a job's neighbours suggest, weighed by how recent and how like it they are.

use super::tuning::neighbours::*;
use crate::online::RowWriter;

const LEVELS: [f32; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
const VOTE_NAMES: [&str; LEVELS.len() + 3] =
    ["p10", "p30", "p50", "p70", "p90", "mean", "weight", "censored"];
const NEAREST_NAMES: [&str; 3] = ["runtime", "likeness", "age"];
const MEMORIES: usize = 3;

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

/// How old votes fade.
#[derive(Clone, Copy, Debug)]
pub(super) enum Memory {
    /// Quickly, as like jobs end.
    Short,
    /// Slowly.
    Long,
    /// With the time between the two submissions, so that jobs sent together count most.
    Batch,
}

/// One neighbour's say.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ballot {
    pub(super) runtime: f32,
    pub(super) likeness: f32,
    /// How many seconds before the job it was submitted.
    pub(super) age: f32,
    pub(super) censored: bool,
    /// Whether it had the job's name and request.
    pub(super) is_twin: bool,
    /// Whether its name differs in more than digits.
    pub(super) is_stranger: bool,
}

/// Log times, ascending, each with a weight for each [`Memory`].
pub(super) struct Votes {
    votes: [(f32, [f32; MEMORIES]); KEPT],
    count: usize,
    totals: [f32; MEMORIES],
    censored: [f32; MEMORIES],
    /// The weightiest vote's runtime, likeness and age.
    nearest: [f32; 3],
    /// The shortest and the longest of its twins.
    twins: Option<[f32; 2]>,
}

impl Votes {
    /// Counts `ballots`, which come from the latest to end.
    pub(super) fn count(ballots: impl Iterator<Item = Ballot>) -> Self {
        let mut votes = Self {
            votes: [(0.0, [0.0; MEMORIES]); KEPT],
            count: 0,
            totals: [0.0; _],
            censored: [0.0; _],
            nearest: [0.0; _],
            twins: None,
        };
        let mut cast = [Ballot::default(); KEPT];
        let (mut recency, mut of_twins, mut of_others) =
            ([1.0_f32; 2], [0.0; MEMORIES], [0.0; MEMORIES]);
        for (at, ballot) in ballots.take(KEPT).enumerate() {
            let closeness = recency[1] / (ballot.age.abs() + BATCH_SECONDS);
            let weights =
                [recency[0], recency[1], closeness].map(|recency| recency * ballot.likeness);
            (votes.votes[at], cast[at], votes.count) = ((ballot.runtime, weights), ballot, at + 1);
            if ballot.is_twin {
                let [least, most] = votes.twins.unwrap_or([ballot.runtime; 2]);
                votes.twins = Some([least.min(ballot.runtime), most.max(ballot.runtime)]);
            }
            let mut counted = weights;
            if !ballot.is_twin && !ballot.is_stranger {
                // Jobs that were sent with it under like names say more than its twins of other days.
                counted[Memory::Batch as usize] = 0.0;
            }
            let side = if ballot.is_twin { &mut of_twins } else { &mut of_others };
            side.iter_mut().zip(counted).for_each(|(total, weight)| *total += weight);
            for (recency, decay) in recency.iter_mut().zip(DECAY) {
                // Only like jobs age a vote, so a burst of others does not drown an old match.
                *recency *= 1.0 - (1.0 - decay) * ballot.likeness.max(LEAST_AGEING);
            }
        }
        // However many tasks of other names ended since, they must not outvote its own last runs.
        let raised: [f32; MEMORIES] = std::array::from_fn(|memory| {
            let raised = of_others[memory] / (BESIDE_TWINS * of_twins[memory]);
            if raised.is_finite() { raised.max(1.0) } else { 1.0 }
        });
        let mut weightiest = 0.0;
        for ((_, weights), ballot) in votes.votes[..votes.count].iter_mut().zip(cast) {
            for (memory, weight) in weights.iter_mut().enumerate() {
                *weight *= if ballot.is_twin { raised[memory] } else { 1.0 };
                votes.totals[memory] += *weight;
                votes.censored[memory] += *weight * f32::from(ballot.censored);
            }
            if weights[Memory::Long as usize] > weightiest {
                weightiest = weights[Memory::Long as usize];
                votes.nearest = [ballot.runtime, ballot.likeness, ballot.age];
            }
        }
        votes.votes[..votes.count].sort_by(|a, b| a.0.total_cmp(&b.0));
        votes
    }

    /// The mean of the seconds, as a log time.
    pub(super) fn plain_mean(&self, memory: Memory) -> f32 {
        let index = memory as usize;
        let votes = self.votes[..self.count].iter();
        let sum: f32 = votes.map(|(runtime, weights)| libm::expf(*runtime) * weights[index]).sum();
        libm::logf(sum / self.totals[index])
    }

    pub(super) fn quantile(&self, memory: Memory, level: f32) -> f32 {
        let mut left = level * self.totals[memory as usize];
        let votes = &self.votes[..self.count];
        let reached = votes.iter().find(|(_, weights)| {
            left -= weights[memory as usize];
            left <= 0.0
        });
        reached.or(votes.last()).map_or(f32::NAN, |vote| vote.0)
    }

    /// The weighted quantile of `forecast` and the votes near it. Trees find the right cluster of
    /// runtimes, but only the votes know just where it lies.
    pub(super) fn sharpen(&self, forecast: f32, level: f32) -> f32 {
        let votes = &self.votes[..self.count];
        let shares: [f32; MEMORIES] =
            std::array::from_fn(|memory| PULL[memory] / self.totals[memory]);
        let weigh = |&(runtime, weights): &(f32, [f32; MEMORIES])| {
            let distance = (runtime - forecast) / PULL_WIDTH;
            let nearness = (1.0 - distance * distance).max(0.0);
            (
                runtime,
                nearness
                    * (weights[0] * shares[0] + weights[1] * shares[1] + weights[2] * shares[2]),
            )
        };
        let (below, above) = votes.split_at(votes.partition_point(|vote| vote.0 < forecast));
        let all = || {
            below.iter().map(weigh).chain([(forecast, OWN_WEIGHT)]).chain(above.iter().map(weigh))
        };
        let mut left = all().map(|(_, weight)| weight).sum::<f32>() * level;
        let reached = all().find(|(_, weight)| {
            left -= weight;
            left <= 0.0
        });
        reached.map_or(forecast, |(runtime, _)| runtime)
    }

    /// `forecast`, but not far outside what its twins took.
    pub(super) fn near_twins(&self, forecast: f32) -> f32 {
        self.twins.map_or(forecast, |[least, most]| {
            forecast.max(least - PAST_TWINS).min(most + PAST_TWINS)
        })
    }

    /// The quantile of the votes above `age`, if they weigh enough to go by.
    pub(super) fn quantile_beyond(&self, age: f32, level: f32) -> Option<f32> {
        let weight = |vote: &(f32, [f32; MEMORIES])| vote.1[Memory::Long as usize];
        let beyond =
            self.votes[..self.count].iter().filter(|vote| vote.0 > age).map(weight).sum::<f32>();
        let passed = 1.0 - (1.0 - level) * beyond / self.totals[Memory::Long as usize];
        (beyond >= LEAST_WEIGHT_TO_REVISE).then(|| self.quantile(Memory::Long, passed))
    }

    /// Writes [`FEATURES`] features, with runtimes relative to `anchor`.
    pub(super) fn write(votes: Option<&Self>, anchor: f32, row: &mut RowWriter<'_>) {
        let Some(votes) = votes else { return row.push([f32::NAN; FEATURES]) };
        for memory in [Memory::Short, Memory::Long, Memory::Batch] {
            let index = memory as usize;
            let sum: f32 =
                votes.votes.iter().map(|(runtime, weights)| runtime * weights[index]).sum();
            let total = votes.totals[index];
            row.push(LEVELS.map(|level| votes.quantile(memory, level) - anchor));
            row.push([sum / total - anchor, total, votes.censored[index] / total]);
        }
        row.push([votes.nearest[0] - anchor, votes.nearest[1], votes.nearest[2]]);
    }
}
