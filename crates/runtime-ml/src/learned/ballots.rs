//! What each of a job's neighbours says, and how much that weighs.

use super::tuning::neighbours::*;
use crate::vector::{from_order_key, order_key};

pub(super) const MEMORIES: usize = 3;

/// A figure for each ballot. Loops run over all of it, in vectors and without a branch.
pub(super) type Each<T> = [T; KEPT];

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

impl Memory {
    pub(super) const ALL: [Self; MEMORIES] = [Self::Short, Self::Long, Self::Batch];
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

/// Ballots by field, from the latest to end. Past the count they have no likeness, so weigh nothing.
pub(super) struct Ballots {
    pub(super) count: usize,
    pub(super) runtimes: Each<f32>,
    likeness: Each<f32>,
    ages: Each<f32>,
    /// Each of these is 0 or 1.
    pub(super) censored: Each<f32>,
    twins: Each<f32>,
    strangers: Each<f32>,
}

impl Default for Ballots {
    fn default() -> Self {
        let [runtimes, likeness, ages, censored, twins, strangers] = [[0.0; KEPT]; 6];
        Self { count: 0, runtimes, likeness, ages, censored, twins, strangers }
    }
}

/// Those beyond [`KEPT`] are left out.
impl Extend<Ballot> for Ballots {
    #[inline]
    fn extend<I: IntoIterator<Item = Ballot>>(&mut self, ballots: I) {
        for (at, ballot) in (self.count..KEPT).zip(ballots) {
            self.runtimes[at] = ballot.runtime;
            self.likeness[at] = ballot.likeness;
            self.ages[at] = ballot.age;
            self.censored[at] = ballot.censored.into();
            self.twins[at] = ballot.is_twin.into();
            self.strangers[at] = ballot.is_stranger.into();
            self.count = at + 1;
        }
    }
}

impl FromIterator<Ballot> for Ballots {
    fn from_iter<I: IntoIterator<Item = Ballot>>(cast: I) -> Self {
        let mut ballots = Self::default();
        ballots.extend(cast);
        ballots
    }
}

impl Ballots {
    /// What each weighs under each [`Memory`].
    #[inline(always)]
    pub(super) fn weights(&self) -> [Each<f32>; MEMORIES] {
        // Only like jobs age a vote, so a burst of others does not drown an old match.
        let mut kept = [[0.0; KEPT]; 2];
        for (kept, decay) in kept.iter_mut().zip(DECAY) {
            for (kept, likeness) in kept.iter_mut().zip(&self.likeness) {
                *kept = 1.0 - (1.0 - decay) * likeness.max(LEAST_AGEING);
            }
        }
        let mut weights = [[0.0; KEPT]; MEMORIES];
        let [short, long, batch] = &mut weights;
        let mut recency = (1.0, 1.0);
        for at in 0..KEPT {
            (short[at], long[at]) = recency;
            recency = (recency.0 * kept[0][at], recency.1 * kept[1][at]);
        }
        let (mut others, mut other_strangers) = ([0.0; KEPT], [0.0; KEPT]);
        for at in 0..KEPT {
            short[at] *= self.likeness[at];
            batch[at] = long[at] / (self.ages[at].abs() + BATCH_SECONDS) * self.likeness[at];
            long[at] *= self.likeness[at];
            others[at] = 1.0 - self.twins[at];
            other_strangers[at] = others[at] * self.strangers[at];
        }
        // However many tasks of other names ended since, they must not outvote its own last runs.
        // But jobs that were sent with it under like names say more than its twins of other days.
        for (weights, rivals) in weights.iter_mut().zip([&others, &others, &other_strangers]) {
            let raised = sum_of(weights, rivals) / (BESIDE_TWINS * sum_of(weights, &self.twins));
            if raised.is_finite() && raised > 1.0 {
                for (weight, &twin) in weights.iter_mut().zip(&self.twins) {
                    *weight *= if twin > 0.0 { raised } else { 1.0 };
                }
            }
        }
        weights
    }

    /// The runtime, likeness and age of the first of those that weigh most.
    #[inline(always)]
    pub(super) fn weightiest(&self, weights: &Each<f32>) -> [f32; 3] {
        let most = weights.iter().fold(i32::MIN, |most, &weight| most.max(order_key(weight)));
        let mut first = KEPT as u32 - 1;
        for (at, &weight) in (0..).zip(weights) {
            first = first.min(if order_key(weight) == most { at } else { u32::MAX });
        }
        let at = first as usize;
        [self.runtimes[at], self.likeness[at], self.ages[at]]
    }

    /// The shortest and the longest runtime of the job's twins.
    #[inline(always)]
    pub(super) fn range_of_twins(&self) -> Option<[f32; 2]> {
        let (mut least, mut most) = (i32::MAX, i32::MIN);
        for (&runtime, &twin) in self.runtimes.iter().zip(&self.twins) {
            least = least.min(if twin > 0.0 { order_key(runtime) } else { i32::MAX });
            most = most.max(if twin > 0.0 { order_key(runtime) } else { i32::MIN });
        }
        (least <= most).then(|| [from_order_key(least), from_order_key(most)])
    }
}

/// The sum of `values` times their `weights`, in an order that is the same at any vector width.
#[inline(always)]
pub(super) fn sum_of(weights: &Each<f32>, values: &Each<f32>) -> f32 {
    let mut lanes = [0.0; 8];
    for (weights, values) in weights.as_chunks::<8>().0.iter().zip(values.as_chunks::<8>().0) {
        for lane in 0..8 {
            lanes[lane] += weights[lane] * values[lane];
        }
    }
    crate::boost::total(lanes)
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Their runtimes often tie.
    pub(in crate::learned) fn any_ballots() -> impl Strategy<Value = Vec<Ballot>> {
        let parts = (-5..40_i8, 0.001..1.0_f32, -100.0..1e5_f32, any::<[bool; 3]>());
        let ballot =
            parts.prop_map(|(tenths, likeness, age, [censored, is_twin, is_stranger])| Ballot {
                runtime: f32::from(tenths) / 10.0,
                likeness,
                age,
                censored,
                is_twin,
                is_stranger,
            });
        prop::collection::vec(ballot, 1..=KEPT)
    }

    /// One ballot after another.
    fn reference(cast: &[Ballot], memory: Memory) -> Vec<f32> {
        let is_batch = matches!(memory, Memory::Batch);
        let (decay, mut recency) = (DECAY[(memory as usize).min(1)], 1.0);
        let (mut weights, mut of_twins, mut of_rivals) = (Vec::new(), 0.0, 0.0);
        for ballot in cast {
            let distance = if is_batch { ballot.age.abs() + BATCH_SECONDS } else { 1.0 };
            let weight = recency * ballot.likeness / distance;
            if ballot.is_twin {
                of_twins += weight;
            } else if ballot.is_stranger || !is_batch {
                of_rivals += weight;
            }
            weights.push(weight);
            recency *= 1.0 - (1.0 - decay) * ballot.likeness.max(LEAST_AGEING);
        }
        for (weight, _) in weights.iter_mut().zip(cast).filter(|(_, ballot)| ballot.is_twin) {
            *weight *= (of_rivals / (BESIDE_TWINS * of_twins)).max(1.0);
        }
        weights
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn ballots_weigh_what_they_do_when_counted_one_by_one(cast in any_ballots()) {
            let ballots: Ballots = cast.iter().copied().collect();
            let weights = ballots.weights();
            for memory in Memory::ALL {
                let (used, spare) = weights[memory as usize].split_at(cast.len());
                prop_assert!(spare.iter().all(|&weight| weight == 0.0));
                for (weight, expected) in used.iter().zip(reference(&cast, memory)) {
                    prop_assert!((weight / expected - 1.0).abs() < 1e-4);
                }
            }
            let long = &weights[Memory::Long as usize];
            let first = &cast[long.iter().position(|w| long.iter().all(|other| w >= other)).unwrap()];
            prop_assert_eq!(ballots.weightiest(long), [first.runtime, first.likeness, first.age]);
            let twins = || cast.iter().filter(|cast| cast.is_twin).map(|cast| cast.runtime);
            let range = twins().reduce(f32::min).zip(twins().reduce(f32::max));
            prop_assert_eq!(ballots.range_of_twins(), range.map(<[f32; 2]>::from));
        }
    }
}
