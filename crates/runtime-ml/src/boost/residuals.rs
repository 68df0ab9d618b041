//! What the trees of quantiles have yet to learn of some rows.

use std::ops::Range;

use pulp::Arch;

use super::fit::find_leaves;
use super::quantile_fit::QuantileData;
use super::quantiles::{Lanes, MEAN, product, sum, total};
use crate::parallel;
use crate::trees::{Binned, CHUNK, Candidate, Gradient, Scale, sum_of_magnitudes};
use crate::vector::vectorised;

const LEAVES: usize = 64;
/// So many rows' errors stay in the first-level cache while several trees are taken off them.
const PAGE: usize = 512;

/// A tree whose splits are in the bins of the fit under way.
pub(super) struct BinnedTree {
    pub(super) splits: Vec<Candidate>,
    pub(super) leaves: Box<[Lanes; LEAVES]>,
}

#[derive(Clone, Copy)]
pub(super) struct Pinball {
    levels: Lanes,
    smoothing: f32,
    /// As data, so that all lanes are worked out alike.
    is_mean: [bool; 8],
}

impl Pinball {
    pub(super) fn new(levels: Lanes, smoothing: f32) -> Self {
        Self { levels, smoothing, is_mean: std::array::from_fn(|lane| lane == MEAN) }
    }

    /// The curvature of the parabola that touches the loss at each error, as in [`super::Loss`].
    #[inline(always)]
    fn weights(self, errors: &Lanes, [under, over, mean]: [f32; 3]) -> Lanes {
        let mut weights = [0.0; 8];
        for lane in 0..8 {
            let (error, level) = (errors[lane], self.levels[lane]);
            let slope = if error > 0.0 { level * under } else { (1.0 - level) * over };
            let size = if error.abs() > self.smoothing { error.abs() } else { self.smoothing };
            let weight = 2.0 * self.smoothing * slope / size;
            weights[lane] = if self.is_mean[lane] { mean } else { weight };
        }
        weights
    }
}

/// The quantile of each lane's targets.
pub(super) fn starting_point(data: &QuantileData<'_>) -> Lanes {
    // The trees make up for what a sample misses.
    const SAMPLE: usize = 512;
    let rows = data.targets.iter().zip(data.weights).step_by(data.targets.len().div_ceil(SAMPLE));
    std::array::from_fn(|lane| {
        let mut sample: Vec<(f32, f32)> =
            rows.clone().map(|(targets, &weight)| (targets[lane], weight)).collect();
        sample.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut left = data.levels[lane] * sample.iter().map(|row| row.1).sum::<f32>();
        let reached = sample.iter().find(|row| {
            left -= row.1;
            left <= 0.0
        });
        reached.map_or(0.0, |row| row.0)
    })
}

/// One part of the rows, while boosting.
pub(super) struct Residuals<'a> {
    arch: Arch,
    binned: &'a Binned,
    loss: Pinball,
    /// Where its rows begin in `binned`.
    first: usize,
    errors: Vec<Lanes>,
    /// How many trees have been taken off the errors.
    trees: usize,
    /// A row's weight when the fit is below its target, and when above; then its weight in the mean.
    importance: Vec<[f32; 3]>,
    pulls: Vec<f32>,
    weights: Vec<f32>,
}

impl<'a> Residuals<'a> {
    /// For these `rows` of `data`, which are those of `binned` from `first` on.
    pub(super) fn new(
        arch: Arch,
        binned: &'a Binned,
        loss: Pinball,
        first: usize,
        rows: &[usize],
        data: &QuantileData<'_>,
        start: Lanes,
    ) -> Self {
        // No forecast is known to be too high for a censored row.
        let importance = |&row: &usize| {
            let weight = data.weights[row];
            [weight, if (data.is_censored)(row) { 0.0 } else { weight }, data.mean_weights[row]]
        };
        Self {
            arch,
            binned,
            loss,
            first,
            errors: rows.iter().map(|&row| difference(data.targets[row], start)).collect(),
            trees: 0,
            importance: rows.iter().map(importance).collect(),
            pulls: vec![0.0; rows.len()],
            weights: vec![0.0; rows.len()],
        }
    }

    pub(super) fn rows(&self) -> Range<usize> {
        self.first..self.first + self.errors.len()
    }

    /// Takes off the errors those of `trees` that came since its last turn.
    pub(super) fn catch_up(&mut self, trees: &[BinnedTree]) {
        let Self { arch, binned, first, .. } = *self;
        let new = &trees[std::mem::replace(&mut self.trees, trees.len())..];
        let work = self.errors.len() * new.len();
        parallel::map(self.errors.chunks_mut(CHUNK).enumerate(), work, |(piece, errors)| {
            vectorised(
                arch,
                #[inline(always)]
                || {
                    let mut leaves = [0; PAGE];
                    for (page, errors) in errors.chunks_mut(PAGE).enumerate() {
                        let (first, leaves) =
                            (first + piece * CHUNK + page * PAGE, &mut leaves[..errors.len()]);
                        for tree in new {
                            find_leaves(binned, &tree.splits, first, leaves);
                            take_off(&tree.leaves, leaves, errors);
                        }
                    }
                },
            );
        });
    }

    /// Sets its rows' gradients to those of moving the quantiles together, each with its `say`.
    pub(super) fn gradients(&mut self, say: Lanes, all: &mut [Gradient]) -> Scale {
        let gradients = &mut all[self.rows()];
        let Self { arch, loss, errors, importance, pulls, weights, .. } = self;
        let pieces = pulls.chunks_mut(CHUNK).zip(weights.chunks_mut(CHUNK)).enumerate();
        let sums = parallel::map(pieces, 8 * errors.len(), |(index, (pulls, weights))| {
            let rows = errors[index * CHUNK..].iter().zip(&importance[index * CHUNK..]);
            let loss = *loss;
            vectorised(
                *arch,
                #[inline(always)]
                || {
                    for ((pull, weight), (errors, &importance)) in
                        pulls.iter_mut().zip(weights.iter_mut()).zip(rows)
                    {
                        let own = product(loss.weights(errors, importance), say);
                        (*pull, *weight) = (total(product(own, *errors)), total(own));
                    }
                    (sum_of_magnitudes(pulls), sum_of_magnitudes(weights))
                },
            )
        });
        let scale =
            Scale::new(sums.iter().map(|sum| sum.0).sum(), sums.iter().map(|sum| sum.1).sum());
        vectorised(
            *arch,
            #[inline(always)]
            || scale.quantise_all(pulls, weights, gradients),
        );
        scale
    }

    /// The tree with these splits, whose leaves take a Newton step of this `rate`.
    pub(super) fn fit_leaves(&self, splits: Vec<Candidate>, rate: f32, l2: f32) -> BinnedTree {
        let pieces = self.errors.chunks(CHUNK).zip(self.importance.chunks(CHUNK)).enumerate();
        let parts =
            parallel::map(pieces, 4 * self.errors.len(), |(piece, (errors, importance))| {
                vectorised(
                    self.arch,
                    #[inline(always)]
                    || {
                        let (loss, mut leaves) = (self.loss, [0; PAGE]);
                        let mut sums = [LeafSums::default(); LEAVES];
                        let pages = errors.chunks(PAGE).zip(importance.chunks(PAGE));
                        for (page, (errors, importance)) in pages.enumerate() {
                            let first = self.first + piece * CHUNK + page * PAGE;
                            find_leaves(self.binned, &splits, first, &mut leaves[..errors.len()]);
                            for (&leaf, (errors, &importance)) in
                                leaves.iter().zip(errors.iter().zip(importance))
                            {
                                let weights = loss.weights(errors, importance);
                                sums[usize::from(leaf) % LEAVES]
                                    .add(product(weights, *errors), weights);
                            }
                        }
                        sums
                    },
                )
            });
        let mut leaves = Box::new([[0.0; 8]; LEAVES]);
        for (leaf, values) in leaves.iter_mut().enumerate() {
            let mut all = LeafSums::default();
            parts.iter().for_each(|part| all.add(part[leaf].pulls, part[leaf].weights));
            for (lane, value) in values.iter_mut().enumerate() {
                *value = rate * all.pulls[lane] / (all.weights[lane] + l2);
            }
        }
        BinnedTree { splits, leaves }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct LeafSums {
    pulls: Lanes,
    weights: Lanes,
}

impl LeafSums {
    #[inline(always)]
    fn add(&mut self, pulls: Lanes, weights: Lanes) {
        *self = Self { pulls: sum(self.pulls, pulls), weights: sum(self.weights, weights) };
    }
}

#[inline(always)]
fn take_off(values: &[Lanes; LEAVES], leaves: &[u8], errors: &mut [Lanes]) {
    for (errors, &leaf) in errors.iter_mut().zip(leaves) {
        *errors = difference(*errors, values[usize::from(leaf) % LEAVES]);
    }
}

#[inline(always)]
fn difference(mut a: Lanes, b: Lanes) -> Lanes {
    (0..8).for_each(|lane| a[lane] -= b[lane]);
    a
}
