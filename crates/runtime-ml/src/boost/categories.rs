//! Categories as numbers: ordered target statistics of the columns and of their combinations.

use predict_core::jobs::Label;
use rand::Rng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dataset::weighted_mean;
use super::params::MAX_COMBINATIONS;
use crate::{Category, Table, parallel};

/// A group gives two numbers: its mean target, less the prior, and its weight of rows.
pub(super) const STATISTICS: usize = 2;
pub(super) const MAX_GROUPINGS: usize = Table::MAX_CATEGORICAL_COLUMNS + MAX_COMBINATIONS;
/// The statistics of a missing or unseen category: the prior, and no rows behind it.
const UNKNOWN: [f32; STATISTICS] = [0.0, f32::NAN];
/// The prior counts as this many rows of every group.
const PRIOR_WEIGHT: f64 = 1.0;
/// In this share of the training rows each category is hidden with even odds. Otherwise the trees
/// would never meet an unknown one, and would treat it as whichever known one is nearest.
const HIDDEN_SHARE: f64 = 1.0 / 16.0;
/// The statistics go by targets of which one in this many, at each end, is clipped.
const CLIPPED_ONE_IN: usize = 1_000;
const MIN_ROWS_TO_CLIP: usize = 100;
/// Combinations are built from this many columns at most: those that predict best alone.
const MAX_PARTS: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct CategoryEncoder {
    pub(super) groupings: Vec<Grouping>,
}

/// The rows grouped by one categorical column, or by several together.
#[derive(Clone, Debug)]
pub(super) struct Grouping {
    pub(super) columns: Vec<usize>,
    pub(super) groups: FxHashMap<Label, [f32; STATISTICS]>,
}

/// A grouping with what only the fit needs.
struct ScoredGrouping {
    grouping: Grouping,
    /// A column a statistic. A row's mean is of the rows before it, so never of its own target.
    training: [Vec<f32>; STATISTICS],
    squared_error: f64,
    /// Equal for groupings that divide the rows alike.
    fingerprint: Label,
}

struct Training<'a> {
    columns: &'a [Vec<Category>],
    targets: &'a [f64],
    weights: &'a [f64],
    prior: f64,
    /// The rows in random order, each with a bit for every column that is hidden in it.
    order: Vec<(usize, u128)>,
}

impl CategoryEncoder {
    /// The encoder for new rows, and the columns of statistics to train on.
    pub(crate) fn fit(
        table: &Table,
        targets: &[f64],
        weights: &[f64],
        combinations: usize,
        random: &mut Pcg64Mcg,
    ) -> (Self, Vec<Vec<f32>>) {
        let columns = table.categories();
        if columns.is_empty() {
            return Default::default();
        }
        let mut hidden = || if random.random_bool(HIDDEN_SHARE) { random.random() } else { 0 };
        let mut order: Vec<_> = (0..table.rows()).map(|row| (row, hidden())).collect();
        order.shuffle(random);
        let targets = &winsorised(targets);
        let prior = weighted_mean(targets, weights);
        let training = Training { columns, targets, weights, prior, order };

        let mut seen = FxHashSet::default();
        let mut best = |candidates: Vec<Vec<usize>>, most: usize| {
            let work = candidates.len() * table.rows() * 8;
            let mut trials =
                parallel::map(candidates, work, |columns| training.try_grouping(columns));
            trials.retain(|trial| seen.insert(trial.fingerprint));
            trials.sort_by(|a, b| a.squared_error.total_cmp(&b.squared_error));
            trials.truncate(most);
            trials
        };
        let varies =
            |&column: &usize| columns[column].iter().any(|&value| value != columns[column][0]);
        let mut chosen = best(
            (0..columns.len()).filter(varies).map(|column| vec![column]).collect(),
            usize::MAX,
        );
        let parts: Vec<usize> =
            chosen.iter().take(MAX_PARTS).map(|t| t.grouping.columns[0]).collect();
        let pairs = best(extensions(&chosen, &parts), combinations);
        let triples = best(extensions(&pairs, &parts), combinations - pairs.len());
        chosen.extend(pairs.into_iter().chain(triples));

        let (groupings, columns): (_, Vec<_>) =
            chosen.into_iter().map(|t| (t.grouping, t.training)).unzip();
        (Self { groupings }, columns.into_iter().flatten().collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groupings.is_empty()
    }

    /// The statistics of one row, a grouping at a time.
    pub(super) fn encode_row(&self, row: &[Category]) -> impl Iterator<Item = [f32; STATISTICS]> {
        self.groupings.iter().map(|grouping| grouping.look_up(|column| row[column]))
    }

    /// The columns of statistics for the rows of `table`.
    pub(crate) fn encode(&self, table: &Table) -> Vec<Vec<f32>> {
        let work = self.groupings.len() * table.rows() * 8;
        let columns = parallel::map(&self.groupings, work, |grouping| {
            let look_up = |row| grouping.look_up(|column| table.categories()[column][row]).into();
            <[Vec<f32>; STATISTICS]>::from((0..table.rows()).map(look_up).unzip::<f32, f32, _, _>())
        });
        columns.into_iter().flatten().collect()
    }
}

/// The targets with the most extreme at each end drawn in to the next.
///
/// One huge target shifts the running mean of even the largest group at its own place in the order.
/// Trees then single that row out by the narrow band of means around it, and every new row of the
/// group, which has one mean, may fall in that band.
fn winsorised(targets: &[f64]) -> Vec<f64> {
    let clipped =
        if targets.len() < MIN_ROWS_TO_CLIP { 0 } else { targets.len().div_ceil(CLIPPED_ONE_IN) };
    let mut ranked = targets.to_vec();
    let [low, high] = [clipped, targets.len() - 1 - clipped]
        .map(|rank| *ranked.select_nth_unstable_by(rank, f64::total_cmp).1);
    targets.iter().map(|target| target.clamp(low, high)).collect()
}

/// Each of the best `trials` with one more of `parts`.
fn extensions(trials: &[ScoredGrouping], parts: &[usize]) -> Vec<Vec<usize>> {
    let mut extended = Vec::new();
    for ScoredGrouping { grouping, .. } in trials.iter().take(MAX_PARTS) {
        for &part in parts.iter().filter(|part| !grouping.columns.contains(part)) {
            let mut columns = [&grouping.columns[..], &[part]].concat();
            columns.sort_unstable();
            extended.push(columns);
        }
    }
    extended.sort_unstable();
    extended.dedup();
    extended
}

/// The group of a row, or `None` if one of its categories is missing.
#[inline]
fn group_of(columns: &[usize], category: impl Fn(usize) -> Category) -> Option<Label> {
    let (&first, rest) = columns.split_first()?;
    rest.iter()
        .try_fold(category(first)?, |group, &column| Some(group.and(category(column)?.get())))
}

impl Grouping {
    #[inline]
    fn look_up(&self, category: impl Fn(usize) -> Category) -> [f32; STATISTICS] {
        let statistics =
            group_of(&self.columns, category).and_then(|group| self.groups.get(&group));
        statistics.copied().unwrap_or(UNKNOWN)
    }
}

impl Training<'_> {
    fn try_grouping(&self, columns: Vec<usize>) -> ScoredGrouping {
        let mean = |(sum, weight): (f64, f64)| (sum / (weight + PRIOR_WEIGHT)) as f32;
        let rows = self.targets.len();
        let mask = columns.iter().fold(0_u128, |mask, column| mask | 1 << column);
        let [mut means, mut sizes] = UNKNOWN.map(|unknown| vec![unknown; rows]);
        let mut indices = FxHashMap::<Label, usize>::default();
        let mut sums: Vec<(f64, f64)> = Vec::new();
        let mut shown = Vec::with_capacity(rows);
        let mut fingerprint = Label::from_number(0);
        for &(row, hidden) in &self.order {
            let Some(group) = group_of(&columns, |column| self.columns[column][row]) else {
                fingerprint = fingerprint.and(u64::MAX);
                continue;
            };
            let index = *indices.entry(group).or_insert_with(|| {
                sums.push((0.0, 0.0));
                sums.len() - 1
            });
            fingerprint = fingerprint.and(index as u64);
            if hidden & mask == 0 {
                means[row] = mean(sums[index]);
                shown.push((row, index));
            }
            sums[index].0 += self.weights[row] * (self.targets[row] - self.prior);
            sums[index].1 += self.weights[row];
        }
        // A row that is alone in its group is what a new row of an unseen category would be.
        let size = |weight: f64| if weight > 0.0 { weight as f32 } else { UNKNOWN[1] };
        for &(row, index) in &shown {
            let alone = sums[index].1 <= self.weights[row];
            sizes[row] = if alone { UNKNOWN[1] } else { size(sums[index].1) };
        }

        let errors = self
            .targets
            .iter()
            .zip(&means)
            .map(|(target, &mean)| target - self.prior - f64::from(mean));
        let squared_error =
            errors.zip(self.weights).map(|(error, weight)| weight * error * error).sum();
        let groups = indices
            .into_iter()
            .map(|(group, index)| (group, [mean(sums[index]), size(sums[index].1)]))
            .collect();
        ScoredGrouping {
            grouping: Grouping { columns, groups },
            training: [means, sizes],
            squared_error,
            fingerprint,
        }
    }
}
