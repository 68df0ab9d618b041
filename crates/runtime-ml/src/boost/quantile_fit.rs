//! Refitting the trees of quantiles, again and again.
//!
//! Three things keep that cheap. The quantiles share each tree's splits, and have a leaf value each.
//! A refit keeps most of the last fit's splits, and only sets their leaves anew. And many rows are
//! dealt into parts, which take turns to teach a tree.

use std::ops::Range;

use predict_core::Progress;
use pulp::Arch;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::fit::{sample_rows, splits_of};
use super::grow::Grower;
use super::quantiles::{Lanes, QuantileTree, QuantileTrees};
use super::residuals::{BinnedTree, Pinball, Residuals, starting_point};
use super::routes::Threshold;
use crate::Error;
use crate::trees::{Binned, Candidate, Gradient, Penalty};

const BINS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct QuantileParams {
    pub(crate) trees: usize,
    /// At most 6.
    pub(crate) depth: usize,
    pub(crate) learning_rate: f32,
    pub(crate) l2: f32,
    /// Errors smaller than this are squared.
    pub(crate) smoothing: f32,
    /// The rows are dealt into parts of at least this many, and into no more than so many parts.
    pub(crate) least_part: usize,
    pub(crate) most_parts: usize,
    /// The greatest share of all rows, and the share of the blocks of features, that choose a
    /// tree's splits.
    pub(crate) row_fraction: f64,
    pub(crate) feature_fraction: f64,
    /// A refit searches anew for the splits of one tree in this many.
    pub(crate) renewal: usize,
    /// How much say each quantile has in the splits, for one tree after another.
    pub(crate) says: &'static [Lanes],
}

/// What to fit.
pub(crate) struct QuantileData<'a> {
    /// Values past the end of a row are missing.
    pub(crate) rows: &'a [&'a [f32]],
    pub(crate) levels: Lanes,
    /// A row's target, less what each quantile is learned relative to.
    pub(crate) targets: &'a [Lanes],
    pub(crate) weights: &'a [f32],
    /// The rows' weights in the mean's squared loss.
    pub(crate) mean_weights: &'a [f32],
    /// Whether a row's truth is only known to be at least its target.
    pub(crate) is_censored: &'a dyn Fn(usize) -> bool,
}

impl QuantileTrees {
    /// The next fit after this one, which may have no trees. Progress is counted in trees.
    pub(crate) fn refit(
        &self,
        params: &QuantileParams,
        data: QuantileData<'_>,
        seed: u64,
        progress: &mut dyn Progress,
    ) -> Result<Self, Error> {
        let (arch, random) = (Arch::new(), &mut Pcg64Mcg::seed_from_u64(seed));
        let count = (data.rows.len() / params.least_part).clamp(1, params.most_parts);
        let (order, parts) = deal(data.rows.len(), count, random);
        let dealt: Vec<&[f32]> = order.iter().map(|&row| data.rows[row]).collect();
        let binned = &Binned::of_rows(&dealt, BINS);

        let (loss, start) = (Pinball::new(data.levels, params.smoothing), starting_point(&data));
        let residuals = |rows: Range<usize>| {
            Residuals::new(arch, binned, loss, rows.start, &order[rows], &data, start)
        };
        let mut parts: Vec<Residuals<'_>> = parts.into_iter().map(residuals).collect();
        let mut grower = Grower::<BINS>::new(binned, arch);
        let mut gradients = vec![Gradient::default(); binned.rows];
        let mut trees: Vec<BinnedTree> = Vec::with_capacity(params.trees);
        for index in 0..params.trees {
            progress.report(index, params.trees)?;
            // The turns slip by one in each round of renewal, so that every part chooses splits.
            let part = &mut parts[(index + index / params.renewal) % count];
            part.catch_up(&trees);
            let is_due =
                (index as u64).wrapping_add(self.generation).is_multiple_of(params.renewal as u64);
            let kept = self.trees().get(index).filter(|_| !is_due).and_then(|tree| tree.on(binned));
            let splits = kept.unwrap_or_else(|| {
                let scale = part.gradients(params.says[index % params.says.len()], &mut gradients);
                let fraction = params.row_fraction * count as f64;
                sample_rows(&mut grower.rows, part.rows(), fraction, random);
                grower.search_blocks(|| random.random_bool(params.feature_fraction));
                let penalty = Penalty { l2: scale.weight(params.l2.into()), min_weight: 0.0 };
                grower.grow(&gradients, params.depth, penalty)
            });
            trees.push(part.fit_leaves(splits, params.learning_rate, params.l2));
        }
        let trees = trees.iter().map(|BinnedTree { splits, leaves }| QuantileTree {
            splits: splits_of(binned, splits),
            leaves: leaves[..1 << splits.len()].to_vec(),
        });
        Ok(Self::new(start, trees.collect(), self.generation.wrapping_add(1)))
    }
}

/// An order of `0..rows`, and the range of each of `count` parts in it.
///
/// Neighbouring rows tend to be alike, so each part gets one of every `count` in a row. Who gets
/// the first is drawn each time, lest the parts fall in step with a period in the rows.
fn deal(rows: usize, count: usize, random: &mut Pcg64Mcg) -> (Vec<usize>, Vec<Range<usize>>) {
    let mut parts = vec![Vec::new(); count];
    for first in (0..rows).step_by(count) {
        let (last_served, first_served) = parts.split_at_mut(random.random_range(0..count));
        for (part, row) in first_served.iter_mut().chain(last_served).zip(first..rows) {
            part.push(row);
        }
    }
    let ranges = parts.iter().scan(0, |end, part| {
        *end += part.len();
        Some(*end - part.len()..*end)
    });
    (parts.concat(), ranges.collect())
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
        least_part: 1_000,
        most_parts: 3,
        row_fraction: 0.5,
        feature_fraction: 0.5,
        renewal: 3,
        says: &[[0.125; 8]],
    };

    /// Targets are even from 0 to 1 where the feature is 0, and from `low` to `low` + 4 where it is 1.
    fn refit(last: &QuantileTrees, low: f32) -> QuantileTrees {
        let rows: Vec<&[f32]> = (0..4_000).map(|row| [&[0.0][..], &[1.0]][row % 2]).collect();
        let even = |row: usize| (row / 2 * 37 % 2_000) as f32 / 2_000.0;
        let target = |row: usize| [[even(row), low + 4.0 * even(row)][row % 2]; 8];
        let data = QuantileData {
            rows: &rows,
            levels: LEVELS,
            targets: &(0..4_000).map(target).collect::<Vec<_>>(),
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

    #[test]
    fn a_prediction_is_the_sum_of_the_leaves_that_walking_each_tree_finds() {
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let rows: Vec<Vec<f32>> =
            (0..600).map(|_| (0..200).map(|_| random.random()).collect()).collect();
        let targets: Vec<Lanes> = rows.iter().map(|row| [row[3] * row[190]; 8]).collect();
        let data = QuantileData {
            rows: &rows.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            levels: LEVELS,
            targets: &targets,
            weights: &[1.0; 600],
            mean_weights: &[1.0; 600],
            is_censored: &|_| false,
        };
        let params = QuantileParams { trees: 100, depth: 6, ..PARAMS };
        let fitted = QuantileTrees::default().refit(&params, data, 0, &mut Unwatched).unwrap();
        for row in &rows {
            let walked = fitted.trees().iter().fold(fitted.start, |all, tree| {
                let goes_right = |split: &Threshold| usize::from(row[split.column] > split.border);
                let leaf = tree.splits.iter().rev().fold(0, |leaf, s| 2 * leaf + goes_right(s));
                std::array::from_fn(|lane| all[lane] + tree.leaves[leaf][lane])
            });
            assert_eq!(fitted.predict(row), walked);
        }
    }

    #[test]
    fn parts_share_out_the_rows_evenly_whatever_their_period() {
        let (order, parts) = deal(12_001, 4, &mut Pcg64Mcg::seed_from_u64(0));
        let mut dealt = order.clone();
        dealt.sort_unstable();
        assert_eq!(dealt, Vec::from_iter(0..12_001));
        for part in parts {
            let in_step = order[part.clone()].iter().filter(|&&row| row % 4 == 0).count();
            assert!((3_000..=3_001).contains(&part.len()) && (650..850).contains(&in_step));
        }
    }
}
