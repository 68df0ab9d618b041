//! Which leaf a row reaches in each of many oblivious trees.

use std::ops::Range;

use pulp::Arch;

#[cfg(target_arch = "x86_64")]
use super::lanes::MAX_SHUFFLED_INPUTS;
use super::lanes::{BATCH, GROUP, Tests};
use crate::trees::BinFinder;

/// The most columns that the trees may use: a row's bins are kept on the stack.
pub(super) const MAX_INPUTS: usize = 4_096;
/// Borders are compared with a value this many at a time.
const LANES: usize = 16;

/// One level of a tree: a value above the border goes right, and a missing one left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    pub(crate) column: usize,
    pub(crate) border: f32,
}

/// Whether each column's borders make bins that fit a byte, as [`Routes`] needs.
#[cfg(feature = "serde")]
pub(crate) fn have_few_borders(splits: impl Iterator<Item = Threshold>) -> bool {
    let splits = distinct(splits);
    splits.iter().all(|split| split.border < f32::INFINITY)
        && splits.chunk_by(|a, b| a.column == b.column).all(|borders| borders.len() < 256)
}

/// By column, then by border.
fn distinct(splits: impl Iterator<Item = Threshold>) -> Vec<Threshold> {
    let mut splits: Vec<Threshold> = splits.collect();
    splits.sort_by(|a, b| a.column.cmp(&b.column).then(a.border.total_cmp(&b.border)));
    splits.dedup_by(|a, b| (a.column, a.border) == (b.column, b.border));
    splits
}

/// A column that some tree tests, and the borders that it is tested against.
#[derive(Clone, Debug)]
struct Input {
    column: usize,
    /// For one row. Ascending, and padded with infinity, which no value is above.
    borders: Vec<[f32; LANES]>,
    /// For a batch.
    finder: BinFinder,
}

/// The trees' splits, as tests of bins. The split of level k gives bit k of a leaf's index.
#[derive(Clone, Debug)]
pub(super) struct Routes {
    inputs: Vec<Input>,
    depth: usize,
    /// `depth` levels for each group, the last level first.
    tests: Vec<Tests>,
}

impl Routes {
    pub(super) fn new(trees: &[&[Threshold]]) -> Self {
        let splits = distinct(trees.iter().flat_map(|splits| splits.iter().copied()));
        let by_column: Vec<&[Threshold]> = splits.chunk_by(|a, b| a.column == b.column).collect();

        let depth = trees.iter().map(|splits| splits.len()).fold(1, usize::max);
        let unpassed = Tests { inputs: [0; GROUP], borders: [u8::MAX; GROUP] };
        let mut tests = vec![unpassed; trees.len().div_ceil(GROUP) * depth];
        for (index, splits) in trees.iter().enumerate() {
            let levels = tests[index / GROUP * depth..][..depth].iter_mut().rev();
            for (level, split) in levels.zip(*splits) {
                let input = by_column.partition_point(|splits| splits[0].column < split.column);
                level.inputs[index % GROUP] = input as u16;
                level.borders[index % GROUP] =
                    by_column[input].partition_point(|s| s.border < split.border) as u8;
            }
        }

        let pad = |borders: &[f32]| {
            std::array::from_fn(|k| borders.get(k).copied().unwrap_or(f32::INFINITY))
        };
        let inputs = by_column.iter().map(|splits| {
            let borders: Vec<f32> = splits.iter().map(|split| split.border).collect();
            Input {
                column: splits[0].column,
                borders: borders.chunks(LANES).map(pad).collect(),
                finder: BinFinder::new(&borders),
            }
        });
        Self { inputs: inputs.collect(), depth, tests }
    }

    /// The depth of the deepest tree. The others are padded with tests that no bin passes.
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    /// The number of trees, padded to whole groups.
    pub(super) fn trees(&self) -> usize {
        self.tests.len() / self.depth * GROUP
    }

    /// Folds the leaves of one row, given its value in each column. `add` is given each group's
    /// index and leaves in turn, and must be `#[inline(always)]`. Vector lanes run across the trees.
    #[inline]
    pub(super) fn fold_row<T>(
        &self,
        arch: Arch,
        value: impl Fn(usize) -> f32,
        mut folded: T,
        add: impl Fn(T, usize, [u8; GROUP]) -> T,
    ) -> T {
        let groups = self.tests.chunks_exact(self.depth).enumerate();
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) =
            super::shuffle::avx2(arch).filter(|_| self.inputs.len() <= MAX_SHUFFLED_INPUTS)
        {
            return crate::vector::vectorised(
                arch,
                #[inline(always)]
                || {
                    let mut bins = [0; MAX_SHUFFLED_INPUTS];
                    for (bin, input) in bins.iter_mut().zip(&self.inputs) {
                        *bin =
                            super::shuffle::count_below(avx2, &input.borders, value(input.column));
                    }
                    let row = super::shuffle::RowBins::new(avx2, &bins, self.inputs.len());
                    for (group, levels) in groups {
                        folded = add(folded, group, row.leaves(levels));
                    }
                    folded
                },
            );
        }
        let _ = arch;
        let mut bins = [0; MAX_INPUTS];
        for (bin, input) in bins.iter_mut().zip(&self.inputs) {
            let value = value(input.column);
            *bin =
                input.borders.as_flattened().iter().filter(|&&border| value > border).count() as u8;
        }
        for (group, levels) in groups {
            let leaves = levels.iter().fold([0; GROUP], |leaves: [u8; GROUP], level| {
                let bins = level.inputs.map(|input| bins[usize::from(input) % MAX_INPUTS]);
                std::array::from_fn(|tree| {
                    (leaves[tree] << 1) | u8::from(bins[tree] > level.borders[tree])
                })
            });
            folded = add(folded, group, leaves);
        }
        folded
    }

    /// Room for the bins of a batch.
    pub(super) fn batch(&self) -> Vec<[u8; BATCH]> {
        vec![[0; BATCH]; self.inputs.len().max(1)]
    }

    /// Bins these `rows` of `columns`, which are no more than a batch.
    #[inline(always)]
    pub(super) fn bin_batch(
        &self,
        arch: Arch,
        columns: &[&[f32]],
        rows: Range<usize>,
        bins: &mut [[u8; BATCH]],
    ) {
        for (bins, input) in bins.iter_mut().zip(&self.inputs) {
            input.finder.find(arch, &columns[input.column][rows.clone()], bins);
        }
    }

    /// The leaf of each row of a batch in one tree. Vector lanes run across the rows.
    #[inline(always)]
    pub(super) fn leaves_of_batch(&self, tree: usize, bins: &[[u8; BATCH]]) -> [u8; BATCH] {
        let mut leaves = [0_u8; BATCH];
        for level in &self.tests[tree / GROUP * self.depth..][..self.depth] {
            let (input, border) = (level.inputs[tree % GROUP], level.borders[tree % GROUP]);
            for (leaf, &bin) in leaves.iter_mut().zip(&bins[usize::from(input)]) {
                *leaf = (*leaf << 1) | u8::from(bin > border);
            }
        }
        leaves
    }
}
