//! The boosting loop.

use std::ops::Range;

use predict_core::Progress;
use pulp::Arch;
use rand::{RngCore, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::categories::CategoryEncoder;
use super::dataset::{Dataset, weighted_mean};
use super::forest::Tree;
use super::grow::Grower;
use super::loss::Rows;
use super::routes::Threshold;
use super::validation::{EarlyStopped, Validation};
use super::{BoostedTrees, BoosterParams, Loss};
use crate::trees::{Binned, CHUNK, Candidate, Gradient, Penalty, Scale, sum_of_magnitudes};
use crate::vector::vectorised;
use crate::{Error, Model, Regressor, Table, parallel};

/// Fits [`BoostedTrees`]. [`BoosterParams::check`] makes one.
///
/// A fit takes time in proportion to rows × columns × trees, and about two bytes a cell beside the
/// table. The same input and seed give the same bits on any processor and at any thread count.
#[derive(Clone, Debug, PartialEq)]
pub struct Booster {
    pub(super) params: BoosterParams,
}

impl Booster {
    /// The parameters that it was made from.
    pub fn params(&self) -> &BoosterParams {
        &self.params
    }

    /// Fits a model that predicts `targets` from `table`. Progress is counted in trees.
    ///
    /// # Errors
    /// A table or targets that are empty, unequal in length, past the stated limits or not finite;
    /// a target that the loss cannot take; a cancellation.
    pub fn fit(
        &self,
        table: &Table,
        targets: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<BoostedTrees, Error> {
        self.boost(Arch::new(), Dataset::new(table, targets), None, progress)
    }

    /// As [`fit`](Self::fit), with each row's loss multiplied by its weight.
    ///
    /// # Errors
    /// Those of [`fit`](Self::fit), and weights that are out of range or too few.
    pub fn fit_weighted(
        &self,
        table: &Table,
        targets: &[f64],
        weights: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<BoostedTrees, Error> {
        self.boost(Arch::new(), Dataset::new(table, targets).with_weights(weights), None, progress)
    }

    /// Fits to `training` until `patience` trees in a row have not lowered the loss on
    /// `validation`, or until there are [`trees`](BoosterParams::trees). The model keeps the trees
    /// up to the best, and nothing else in it depends on the validation rows.
    ///
    /// # Errors
    /// Those of [`fit_weighted`](Self::fit_weighted), for either set; a training column that
    /// `validation` lacks; a `patience` of 0.
    pub fn fit_early_stopping(
        &self,
        training: Dataset<'_>,
        validation: Dataset<'_>,
        patience: usize,
        progress: &mut dyn Progress,
    ) -> Result<EarlyStopped, Error> {
        let mut validation =
            Validation::new(validation, &training.table.columns, self.params.loss, patience)?;
        let model = self.boost(Arch::new(), training, Some(&mut validation), progress)?;
        Ok(validation.finish(&model))
    }

    fn boost(
        &self,
        arch: Arch,
        training: Dataset<'_>,
        mut validation: Option<&mut Validation<'_>>,
        progress: &mut dyn Progress,
    ) -> Result<BoostedTrees, Error> {
        let BoosterParams { loss, combinations, bins, seed, l2, .. } = self.params;
        let Dataset { table, targets, .. } = training;
        let weights = &training.checked_weights(loss)?;

        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let (encoder, statistics) =
            CategoryEncoder::fit(table, targets, weights, combinations, random);
        let columns: Vec<&Vec<f32>> = table.numbers().iter().chain(&statistics).collect();
        let binned = &Binned::new(table.rows(), columns.len(), bins, |index| columns[index]);
        drop(statistics);
        if let Some(validation) = &mut validation {
            validation.encode(&encoder);
        }

        let start = loss.start(targets, weighted_mean(targets, weights));
        let mut fit = Fit::new(arch, binned, loss, targets, weights, start);
        let mut grower: Grower<'_> = Grower::new(binned, arch);
        let mut trees = Vec::with_capacity(self.params.trees);
        for index in 0..self.params.trees {
            progress.report(index, self.params.trees)?;
            let scale = fit.update_gradients();
            sample_rows(&mut grower.rows, 0..binned.rows, self.params.row_fraction, random);
            let penalty = Penalty { l2: scale.weight(l2), min_weight: 0.0 };
            let splits = grower.grow(&fit.gradients, self.params.depth, penalty);
            let step = |sum| self.params.learning_rate * loss.limit_step(scale.step(sum, l2));
            let leaves: Vec<f32> = fit.leaf_sums(&splits).map(|sum| step(sum) as f32).collect();
            fit.add_to_scores(&leaves);
            let gains = splits.iter().map(|split| scale.gain(split.gain)).collect();
            trees.push(Tree { splits: splits_of(binned, &splits), leaves, gains });
            if let Some(validation) = &mut validation {
                validation.add(&trees[index], start);
                if validation.has_stalled() {
                    break;
                }
            }
        }
        Ok(BoostedTrees::new(table.columns.clone(), encoder, trees, start, loss.has_log_link()))
    }
}

/// The splits as tests of the numbers that were binned.
pub(super) fn splits_of(binned: &Binned, splits: &[Candidate]) -> Vec<Threshold> {
    let test = |split: &Candidate| {
        let feature = &binned.features[split.feature];
        Threshold { column: feature.column, border: feature.borders[usize::from(split.border)] }
    };
    splits.iter().map(test).collect()
}

/// The leaf of each row from `first` on. The first level is the lowest bit.
#[inline(always)]
pub(super) fn find_leaves(binned: &Binned, splits: &[Candidate], first: usize, leaves: &mut [u8]) {
    // So many leaves stay in a register while the levels are tested.
    const ROWS: usize = 64;
    for (first, leaves) in (first..).step_by(ROWS).zip(leaves.chunks_mut(ROWS)) {
        match <&mut [u8; ROWS]>::try_from(&mut *leaves) {
            Ok(whole) => {
                let mut found = [0; ROWS];
                descend(binned, splits, first, &mut found);
                *whole = found;
            }
            Err(_) => {
                leaves.fill(0);
                descend(binned, splits, first, leaves);
            }
        }
    }
}

#[inline(always)]
fn descend(binned: &Binned, splits: &[Candidate], first: usize, leaves: &mut [u8]) {
    for split in splits.iter().rev() {
        let bins = &binned.features[split.feature].bins[first..][..leaves.len()];
        for (leaf, &bin) in leaves.iter_mut().zip(bins) {
            *leaf = (*leaf << 1) | u8::from(bin > split.border);
        }
    }
}

impl Regressor for Booster {
    fn fit_model(
        &self,
        table: &Table,
        targets: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<Box<dyn Model>, Error> {
        Ok(Box::new(self.fit(table, targets, progress)?))
    }
}

/// Sets `rows` to a sample of `among`, ascending.
pub(super) fn sample_rows(
    rows: &mut Vec<u32>,
    among: Range<usize>,
    fraction: f64,
    random: &mut Pcg64Mcg,
) {
    // Below this many rows a sample saves no time, and could miss the only rows of a kind.
    const MIN_ROWS: usize = 256;
    let count = among.len();
    rows.resize(count, 0);
    let threshold = (fraction.max(MIN_ROWS as f64 / count as f64) * 256.0).ceil() as u32;
    let mut kept = 0;
    for first in among.clone().step_by(8) {
        for (row, draw) in (first..among.end).zip(random.next_u64().to_le_bytes()) {
            rows[kept] = row as u32;
            kept += usize::from(u32::from(draw) < threshold);
        }
    }
    rows.truncate(kept);
}

/// What is kept for each training row while boosting.
struct Fit<'a> {
    arch: Arch,
    binned: &'a Binned,
    loss: Loss,
    targets: Vec<f32>,
    importance: Vec<f32>,
    scores: Vec<f32>,
    pulls: Vec<f32>,
    weights: Vec<f32>,
    gradients: Vec<Gradient>,
    leaves: Vec<u8>,
}

impl<'a> Fit<'a> {
    fn new(
        arch: Arch,
        binned: &'a Binned,
        loss: Loss,
        targets: &[f64],
        weights: &[f64],
        start: f64,
    ) -> Self {
        let rows = targets.len();
        Self {
            arch,
            binned,
            loss,
            targets: targets.iter().map(|&target| loss.relative(target, start)).collect(),
            importance: weights.iter().map(|&weight| weight as f32).collect(),
            scores: vec![0.0; rows],
            pulls: vec![0.0; rows],
            weights: vec![0.0; rows],
            gradients: vec![Gradient::default(); rows],
            leaves: vec![0; rows],
        }
    }

    fn update_gradients(&mut self) -> Scale {
        let Self { arch, loss, targets, importance, scores, pulls, weights, gradients, .. } = self;
        let pieces = pulls.chunks_mut(CHUNK).zip(weights.chunks_mut(CHUNK)).enumerate();
        let sums = parallel::map(pieces, targets.len(), |(index, (pulls, weights))| {
            let from = index * CHUNK;
            let rows = Rows {
                targets: &targets[from..],
                scores: &scores[from..],
                importance: &importance[from..],
            };
            vectorised(
                *arch,
                #[inline(always)]
                || {
                    loss.derivatives(rows, pulls, weights);
                    (sum_of_magnitudes(pulls), sum_of_magnitudes(weights))
                },
            )
        });
        let scale =
            Scale::new(sums.iter().map(|sum| sum.0).sum(), sums.iter().map(|sum| sum.1).sum());
        let pieces =
            gradients.chunks_mut(CHUNK).zip(pulls.chunks(CHUNK).zip(weights.chunks(CHUNK)));
        parallel::map(pieces, targets.len(), |(gradients, (pulls, weights))| {
            vectorised(
                *arch,
                #[inline(always)]
                || scale.quantise_all(pulls, weights, gradients),
            );
        });
        scale
    }

    /// Finds every row's leaf, and sums the gradients by leaf.
    fn leaf_sums(&mut self, splits: &[Candidate]) -> impl Iterator<Item = Gradient> + use<> {
        let pieces = self.leaves.chunks_mut(CHUNK).zip(self.gradients.chunks(CHUNK)).enumerate();
        let parts = parallel::map(pieces, self.binned.rows, |(index, (leaves, gradients))| {
            vectorised(
                self.arch,
                #[inline(always)]
                || find_leaves(self.binned, splits, index * CHUNK, leaves),
            );
            let mut sums = [Gradient::default(); 256];
            leaves
                .iter()
                .zip(gradients)
                .for_each(|(&leaf, &gradient)| sums[usize::from(leaf)] += gradient);
            sums
        });
        (0..1 << splits.len())
            .map(move |leaf| parts.iter().fold(Gradient::default(), |sum, part| sum + part[leaf]))
    }

    fn add_to_scores(&mut self, leaves: &[f32]) {
        let mut values = [0.0; 256];
        values[..leaves.len()].copy_from_slice(leaves);
        let pieces = self.scores.chunks_mut(CHUNK).zip(self.leaves.chunks(CHUNK));
        parallel::map(pieces, self.binned.rows, |(scores, leaves)| {
            scores
                .iter_mut()
                .zip(leaves)
                .for_each(|(score, &leaf)| *score += values[usize::from(leaf)]);
        });
    }
}

#[cfg(test)]
mod tests {
    use predict_core::{Probability, Unwatched};

    use super::*;

    #[test]
    fn vector_and_portable_fits_give_the_same_bits() {
        let (table, targets) = crate::testing::mixed_table(3_001);
        let quantile = Loss::Quantile { level: Probability::P90, smoothing: 0.1 };
        for loss in
            [Loss::Squared, Loss::Asymmetric { under: 4.0 }, quantile, Loss::Tweedie { power: 1.4 }]
        {
            let booster = BoosterParams { loss, trees: 20, ..Default::default() }.check().unwrap();
            let [fast, portable] = [Arch::new(), Arch::Scalar].map(|arch| {
                let model =
                    booster.boost(arch, Dataset::new(&table, &targets), None, &mut Unwatched);
                model.unwrap().predict(&table).unwrap()
            });
            assert_eq!(fast, portable, "{loss:?}");
        }
    }
}
