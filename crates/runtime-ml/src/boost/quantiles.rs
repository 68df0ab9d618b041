//! Seven quantiles and a mean from one set of oblivious trees, refitted again and again.
//!
//! Searching for splits is nearly all the cost of boosting, so it is shared twice over. The
//! quantiles share each tree's splits, and have a leaf value each. And a refit keeps most of the
//! last fit's splits, and only sets their leaves anew.

use predict_core::Progress;
use pulp::Arch;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::fit::{find_leaves, sample_rows, splits_of};
use super::forest::Threshold;
use super::grow::Grower;
use crate::trees::{Binned, CHUNK, Candidate, Gradient, Penalty, Scale, sum_of_magnitudes};
use crate::vector::vectorised;
use crate::{Error, parallel};

/// A figure for each quantile, and last one for the mean. They fill one vector register.
pub(crate) type Lanes = [f32; 8];
pub(crate) const MEAN: usize = 7;

#[derive(Clone, Debug, Default)]
pub(crate) struct QuantileTrees {
    pub(crate) start: Lanes,
    pub(crate) trees: Vec<QuantileTree>,
    /// How many fits have led to this one.
    pub(crate) generation: u64,
}

/// The split of level k gives bit k of a leaf's index.
#[derive(Clone, Debug)]
pub(crate) struct QuantileTree {
    pub(crate) splits: Vec<Threshold>,
    pub(crate) leaves: Vec<Lanes>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct QuantileParams {
    pub(crate) trees: usize,
    pub(crate) depth: usize,
    pub(crate) learning_rate: f32,
    pub(crate) l2: f32,
    /// Errors smaller than this are squared.
    pub(crate) smoothing: f32,
    /// The shares of the rows, and of the blocks of features, that choose a tree's splits.
    pub(crate) row_fraction: f64,
    pub(crate) feature_fraction: f64,
    /// A refit searches anew for the splits of one tree in this many.
    pub(crate) renewal: usize,
    /// How much say each quantile has in the splits, for one tree after another.
    pub(crate) says: &'static [Lanes],
}

/// What to fit.
pub(crate) struct QuantileData<'a> {
    pub(crate) binned: &'a Binned,
    pub(crate) levels: Lanes,
    /// A row's target, less what each quantile is learned relative to.
    pub(crate) targets: Vec<Lanes>,
    pub(crate) weights: &'a [f32],
    /// The rows' weights in the mean's squared loss.
    pub(crate) mean_weights: &'a [f32],
    /// Whether a row's truth is only known to be at least its target.
    pub(crate) is_censored: &'a dyn Fn(usize) -> bool,
}

impl QuantileTrees {
    /// A value above a border goes right, and a missing one left.
    pub(crate) fn predict(&self, row: &[f32]) -> Lanes {
        self.trees.iter().fold(self.start, |sum, tree| {
            let leaf =
                tree.splits.iter().rev().fold(0, |leaf, split| {
                    leaf << 1 | usize::from(row[split.column] > split.border)
                });
            std::array::from_fn(|lane| sum[lane] + tree.leaves[leaf][lane])
        })
    }

    /// The next fit after this one, which may have no trees. Progress is counted in trees.
    pub(crate) fn refit(
        &self,
        params: &QuantileParams,
        data: QuantileData<'_>,
        seed: u64,
        progress: &mut dyn Progress,
    ) -> Result<Self, Error> {
        let (arch, binned) = (Arch::new(), data.binned);
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let mut grower = Grower::new(binned, arch);
        let mut fit = QuantileFit::new(arch, params, data);
        let start = fit.centre();
        let mut trees = Vec::with_capacity(params.trees);
        for index in 0..params.trees {
            progress.report(index, params.trees)?;
            let is_due =
                (index as u64).wrapping_add(self.generation).is_multiple_of(params.renewal as u64);
            let kept = self.trees.get(index).filter(|_| !is_due).and_then(|tree| tree.on(binned));
            let splits = kept.unwrap_or_else(|| {
                let scale = fit.update_gradients(params.says[index % params.says.len()]);
                sample_rows(&mut grower.rows, binned.rows, params.row_fraction, random);
                grower.search_blocks(|| random.random_bool(params.feature_fraction));
                let penalty = Penalty { l2: scale.weight(params.l2.into()), min_weight: 0.0 };
                grower.grow(&fit.gradients, params.depth, penalty)
            });
            let leaves = fit.add_tree(&splits);
            trees.push(QuantileTree { splits: splits_of(binned, &splits), leaves });
        }
        Ok(Self { start, trees, generation: self.generation.wrapping_add(1) })
    }
}

impl QuantileTree {
    /// Its splits at the nearest borders of `binned`; `None` if it has none or lacks one's column.
    fn on(&self, binned: &Binned) -> Option<Vec<Candidate>> {
        let place = |&Threshold { column, border }: &Threshold| {
            let feature = binned.features.binary_search_by_key(&column, |f| f.column).ok()?;
            let borders = &binned.features[feature].borders;
            let above = borders.partition_point(|&new| new < border).min(borders.len() - 1);
            let is_nearer_below =
                above > 0 && border - borders[above - 1] < borders[above] - border;
            Some(Candidate {
                gain: 0.0,
                feature,
                border: (above - usize::from(is_nearer_below)) as u8,
            })
        };
        self.splits.iter().map(place).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    }
}

/// What is kept for each training row while boosting.
struct QuantileFit<'a> {
    arch: Arch,
    params: &'a QuantileParams,
    binned: &'a Binned,
    loss: Pinball,
    errors: Vec<Lanes>,
    /// A row's weight when the fit is below its target, and when above; then its weight in the mean.
    importance: Vec<[f32; 3]>,
    pulls: Vec<f32>,
    weights: Vec<f32>,
    gradients: Vec<Gradient>,
    leaves: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Pinball {
    levels: Lanes,
    smoothing: f32,
    /// As data, so that all lanes are worked out alike.
    is_mean: [bool; 8],
}

impl Pinball {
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

impl<'a> QuantileFit<'a> {
    fn new(arch: Arch, params: &'a QuantileParams, data: QuantileData<'a>) -> Self {
        let QuantileData { binned, levels, targets, weights, mean_weights, is_censored } = data;
        // No forecast is known to be too high for a censored row.
        let importance = |(row, &weight)| {
            [weight, if is_censored(row) { 0.0 } else { weight }, mean_weights[row]]
        };
        Self {
            arch,
            params,
            binned,
            loss: Pinball {
                levels,
                smoothing: params.smoothing,
                is_mean: std::array::from_fn(|lane| lane == MEAN),
            },
            errors: targets,
            importance: weights.iter().enumerate().map(importance).collect(),
            pulls: vec![0.0; binned.rows],
            weights: vec![0.0; binned.rows],
            gradients: vec![Gradient::default(); binned.rows],
            leaves: vec![0; binned.rows],
        }
    }

    /// Starts each lane from the quantile of its targets.
    fn centre(&mut self) -> Lanes {
        let start: Lanes = std::array::from_fn(|lane| {
            // The trees make up for what a sample misses.
            let rows =
                self.errors.iter().zip(&self.importance).step_by(self.errors.len().div_ceil(2_048));
            let mut sample: Vec<(f32, f32)> =
                rows.map(|(errors, weight)| (errors[lane], weight[0])).collect();
            sample.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut left = self.loss.levels[lane] * sample.iter().map(|row| row.1).sum::<f32>();
            let reached = sample.iter().find(|row| {
                left -= row.1;
                left <= 0.0
            });
            reached.map_or(0.0, |row| row.0)
        });
        for errors in &mut self.errors {
            errors.iter_mut().zip(start).for_each(|(error, start)| *error -= start);
        }
        start
    }

    /// The gradient of moving the quantiles together, each with its `say`.
    fn update_gradients(&mut self, say: Lanes) -> Scale {
        let Self { arch, loss, errors, importance, pulls, weights, gradients, .. } = self;
        let pieces = pulls.chunks_mut(CHUNK).zip(weights.chunks_mut(CHUNK)).enumerate();
        let sums = parallel::map(pieces, 8 * errors.len(), |(index, (pulls, weights))| {
            let rows = errors[index * CHUNK..].iter().zip(&importance[index * CHUNK..]);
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

    /// Sets the leaves of a tree with these splits, and takes them off the errors.
    fn add_tree(&mut self, splits: &[Candidate]) -> Vec<Lanes> {
        let Self { arch, params, binned, loss, errors, importance, leaves, .. } = self;
        let pieces = leaves.chunks_mut(CHUNK).enumerate();
        let parts = parallel::map(pieces, 4 * errors.len(), |(index, leaves)| {
            let rows = errors[index * CHUNK..].iter().zip(&importance[index * CHUNK..]);
            let mut sums = [[[0.0; 8]; 2]; 256];
            vectorised(
                *arch,
                #[inline(always)]
                || {
                    find_leaves(binned, splits, index * CHUNK, leaves);
                    for (&leaf, (errors, &importance)) in leaves.iter().zip(rows) {
                        let weights = loss.weights(errors, importance);
                        let [pulls, total] = &mut sums[usize::from(leaf)];
                        (*pulls, *total) =
                            (sum(*pulls, product(weights, *errors)), sum(*total, weights));
                    }
                },
            );
            sums
        });
        let mut values = [[0.0; 8]; 256];
        for (leaf, value) in values[..1 << splits.len()].iter_mut().enumerate() {
            let [pulls, weights] = [0, 1]
                .map(|kind| parts.iter().fold([0.0; 8], |all, part| sum(all, part[leaf][kind])));
            *value =
                std::array::from_fn(|k| params.learning_rate * pulls[k] / (weights[k] + params.l2));
        }
        vectorised(
            *arch,
            #[inline(always)]
            || {
                for (errors, &leaf) in errors.iter_mut().zip(leaves.iter()) {
                    *errors = sum(*errors, product(values[usize::from(leaf)], [-1.0; 8]));
                }
            },
        );
        values[..1 << splits.len()].to_vec()
    }
}

#[inline(always)]
fn sum(mut a: Lanes, b: Lanes) -> Lanes {
    (0..8).for_each(|lane| a[lane] += b[lane]);
    a
}

#[inline(always)]
fn product(mut a: Lanes, b: Lanes) -> Lanes {
    (0..8).for_each(|lane| a[lane] *= b[lane]);
    a
}

/// In a fixed order that vectorises.
#[inline(always)]
fn total(a: Lanes) -> f32 {
    ((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]))
}

#[cfg(test)]
mod tests {
    use predict_core::Unwatched;

    use super::*;

    const LEVELS: Lanes = [0.05, 0.25, 0.5, 0.7, 0.85, 0.97, 0.9, 0.5];
    const PARAMS: QuantileParams = QuantileParams {
        trees: 60,
        depth: 3,
        learning_rate: 0.5,
        l2: 3.0,
        smoothing: 0.05,
        row_fraction: 0.5,
        feature_fraction: 0.5,
        renewal: 3,
        says: &[[0.125; 8]],
    };

    /// Targets are even from 0 to 1 where the feature is 0, and from `low` to `low` + 4 where it is 1.
    fn refit(last: &QuantileTrees, low: f32) -> QuantileTrees {
        let feature: Vec<f32> = (0..4_000).map(|row| (row % 2) as f32).collect();
        let even = |row: usize| (row / 2 * 37 % 2_000) as f32 / 2_000.0;
        let target = |row: usize| [[even(row), low + 4.0 * even(row)][row % 2]; 8];
        let data = QuantileData {
            binned: &Binned::new(4_000, 1, 64, |_| &feature),
            levels: LEVELS,
            targets: (0..4_000).map(target).collect(),
            weights: &[1.0; 4_000],
            mean_weights: &[1.0; 4_000],
            is_censored: &|_| false,
        };
        last.refit(&PARAMS, data, 0, &mut Unwatched).unwrap()
    }

    #[test]
    fn each_lane_finds_its_quantile_and_a_refit_forgets_the_old_targets() {
        let first = refit(&QuantileTrees::default(), 2.0);
        for (trees, low) in [(refit(&first, -3.0), -3.0), (first, 2.0)] {
            for (lane, level) in LEVELS.into_iter().enumerate() {
                assert!((trees.predict(&[0.0])[lane] - level).abs() < 0.06, "{level}");
                assert!((trees.predict(&[1.0])[lane] - low - 4.0 * level).abs() < 0.12, "{level}");
            }
        }
    }
}
