//! Fitted trees laid out for scoring.

use pulp::Arch;

#[cfg(target_arch = "x86_64")]
use super::lanes::MAX_SHUFFLED_INPUTS;
use super::lanes::{GROUP, Tests};
use super::params::MAX_DEPTH;
use crate::parallel;
use crate::trees::count_borders_below;
use crate::vector::vectorised;

/// The most columns that a forest may use: a row's bins are kept on the stack.
const MAX_INPUTS: usize = 4_096;
const _: () = assert!(
    crate::Table::MAX_NUMERIC_COLUMNS
        + super::categories::MAX_GROUPINGS * super::categories::STATISTICS
        <= MAX_INPUTS
);
/// The rows of a batch that are scored together.
const BATCH: usize = 256;
/// Borders are compared with a value this many at a time.
const LANES: usize = 16;

/// One level of a tree: a value above the border goes right, and a missing one left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    pub(crate) column: usize,
    pub(crate) border: f32,
}

/// A tree as it was fitted. The split of level k gives bit k of a leaf's index.
#[derive(Clone, Debug)]
pub(super) struct Tree {
    pub(super) splits: Vec<Threshold>,
    pub(super) leaves: Vec<f32>,
    /// What each split gained. Empty for a tree that was saved without.
    pub(super) gains: Vec<f64>,
}

impl Tree {
    /// The leaf of a row, given its value in each column.
    pub(super) fn leaf(&self, value: impl Fn(usize) -> f32) -> f32 {
        let bits = self.splits.iter().map(|split| usize::from(value(split.column) > split.border));
        self.leaves[bits.enumerate().map(|(level, bit)| bit << level).sum::<usize>()]
    }
}

/// A column that some tree tests, and the borders that it is tested against, ascending.
#[derive(Clone, Debug)]
struct Input {
    column: usize,
    /// Padded with infinity, which no value is above.
    borders: Vec<[f32; LANES]>,
}

/// The sum of some oblivious trees.
///
/// Leaves are integers in a common unit, so a sum is exact: every way of scoring gives the same
/// bits, in whatever order it takes the trees.
#[derive(Clone, Debug)]
pub(super) struct Forest {
    inputs: Vec<Input>,
    /// The depth of the deepest tree. The others are padded with tests that no bin passes.
    depth: usize,
    /// `depth` levels for each group, the last level first.
    tests: Vec<Tests>,
    /// 2^depth leaves a tree, and 256 more so that any byte can index any tree unchecked.
    leaves: Vec<i32>,
    unit: f64,
}

impl Forest {
    pub(super) fn new(trees: &[Tree]) -> Self {
        let mut splits: Vec<Threshold> =
            trees.iter().flat_map(|tree| tree.splits.iter().copied()).collect();
        splits.sort_by(|a, b| a.column.cmp(&b.column).then(a.border.total_cmp(&b.border)));
        splits.dedup_by(|a, b| (a.column, a.border) == (b.column, b.border));
        let by_column: Vec<&[Threshold]> = splits.chunk_by(|a, b| a.column == b.column).collect();

        let depth = trees.iter().map(|tree| tree.splits.len()).fold(1, usize::max);
        let groups = trees.len().div_ceil(GROUP);
        let largest = |tree: &Tree| {
            f64::from(tree.leaves.iter().fold(0.0, |most, leaf| leaf.abs().max(most)))
        };
        let unit = (trees.iter().map(largest).sum::<f64>() / 2e9).max(f64::MIN_POSITIVE);
        let mut tests =
            vec![Tests { inputs: [0; GROUP], borders: [u8::MAX; GROUP] }; groups * depth];
        let mut leaves = vec![0; ((groups * GROUP) << depth) + (1 << MAX_DEPTH)];
        for (index, tree) in trees.iter().enumerate() {
            let levels = tests[index / GROUP * depth..][..depth].iter_mut().rev();
            for (level, split) in levels.zip(&tree.splits) {
                let input = by_column.partition_point(|splits| splits[0].column < split.column);
                level.inputs[index % GROUP] = input as u16;
                level.borders[index % GROUP] =
                    by_column[input].partition_point(|s| s.border < split.border) as u8;
            }
            for (slot, &leaf) in leaves[index << depth..].iter_mut().zip(&tree.leaves) {
                *slot = (f64::from(leaf) / unit).round() as i32;
            }
        }

        let pad = |splits: &[Threshold]| {
            std::array::from_fn(|k| splits.get(k).map_or(f32::INFINITY, |s| s.border))
        };
        let inputs = by_column.iter().map(|splits| Input {
            column: splits[0].column,
            borders: splits.chunks(LANES).map(pad).collect(),
        });
        Self { inputs: inputs.collect(), depth, tests, leaves, unit }
    }

    /// The sum for one row, given its value in each column. Vector lanes run across the trees.
    #[inline]
    pub(super) fn score_row(&self, arch: Arch, value: impl Fn(usize) -> f32) -> f64 {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) =
            super::shuffle::avx2(arch).filter(|_| self.inputs.len() <= MAX_SHUFFLED_INPUTS)
        {
            return vectorised(
                arch,
                #[inline(always)]
                || {
                    let mut bins = [0; MAX_SHUFFLED_INPUTS];
                    for (bin, input) in bins.iter_mut().zip(&self.inputs) {
                        *bin =
                            super::shuffle::count_below(avx2, &input.borders, value(input.column));
                    }
                    let row = super::shuffle::RowBins::new(avx2, &bins, self.inputs.len());
                    self.sum_groups(
                        #[inline(always)]
                        |levels| row.leaves(levels),
                    )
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
        self.sum_groups(|levels| {
            levels.iter().fold([0; GROUP], |leaves, level| {
                let bins = level.inputs.map(|input| bins[usize::from(input) % MAX_INPUTS]);
                std::array::from_fn(|tree| {
                    (leaves[tree] << 1) | u8::from(bins[tree] > level.borders[tree])
                })
            })
        })
    }

    #[inline(always)]
    fn sum_groups(&self, leaves_of: impl Fn(&[Tests]) -> [u8; GROUP]) -> f64 {
        let mut sum = 0;
        for (group, levels) in self.tests.chunks_exact(self.depth).enumerate() {
            let values = &self.leaves[(group * GROUP) << self.depth..];
            for (tree, leaf) in leaves_of(levels).into_iter().enumerate() {
                sum += values[(tree << self.depth) + usize::from(leaf)];
            }
        }
        f64::from(sum) * self.unit
    }

    /// The sum for each row of `columns`. Vector lanes run across the rows.
    pub(super) fn score(&self, arch: Arch, columns: &[&[f32]], sums: &mut [f64]) {
        const PIECE: usize = 8 * BATCH;
        let work = sums.len() * self.tests.len() * 4;
        parallel::map(sums.chunks_mut(PIECE).enumerate(), work, |(piece, sums)| {
            let mut bins = vec![[0; BATCH]; self.inputs.len().max(1)];
            for (batch, sums) in sums.chunks_mut(BATCH).enumerate() {
                let first = piece * PIECE + batch * BATCH;
                vectorised(
                    arch,
                    #[inline(always)]
                    || {
                        for (bins, input) in bins.iter_mut().zip(&self.inputs) {
                            input.bin(&columns[input.column][first..][..sums.len()], bins);
                        }
                        self.score_batch(&bins, sums);
                    },
                );
            }
        });
    }

    #[inline(always)]
    fn score_batch(&self, bins: &[[u8; BATCH]], sums: &mut [f64]) {
        // Several trees are looked up in one pass over the sums, which saves most of its stores.
        const TOGETHER: usize = 4;
        let mut totals = [0; BATCH];
        for (group, levels) in self.tests.chunks_exact(self.depth).enumerate() {
            for first in (0..GROUP).step_by(TOGETHER) {
                let mut leaves = [[0_u8; BATCH]; TOGETHER];
                let mut values = [&[0; 1 << MAX_DEPTH]; TOGETHER];
                for (tree, (leaves, values)) in (first..).zip(leaves.iter_mut().zip(&mut values)) {
                    for level in levels {
                        let (bins, border) =
                            (&bins[usize::from(level.inputs[tree])], level.borders[tree]);
                        for (leaf, &bin) in leaves.iter_mut().zip(bins) {
                            *leaf = (*leaf << 1) | u8::from(bin > border);
                        }
                    }
                    let own = &self.leaves[(group * GROUP + tree) << self.depth..];
                    *values = own.first_chunk().expect("the leaves are padded");
                }
                add_leaves(&mut totals, &leaves, values);
            }
        }
        sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum = f64::from(total) * self.unit);
    }
}

/// Kept out of the vectorised caller, where it would become gathers: plain loads are quicker.
#[inline(never)]
fn add_leaves<const TREES: usize>(
    totals: &mut [i32; BATCH],
    leaves: &[[u8; BATCH]; TREES],
    values: [&[i32; 1 << MAX_DEPTH]; TREES],
) {
    for (row, total) in totals.iter_mut().enumerate() {
        *total += (0..TREES).map(|tree| values[tree][usize::from(leaves[tree][row])]).sum::<i32>();
    }
}

impl Input {
    #[inline(always)]
    fn bin(&self, values: &[f32], bins: &mut [u8; BATCH]) {
        let borders = self.borders.as_flattened();
        let borders = &borders[..borders.partition_point(|&border| border < f32::INFINITY)];
        count_borders_below(values, borders, bins);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;

    /// Walks each tree on the floats themselves.
    fn reference(trees: &[Tree], value: impl Fn(usize) -> f32) -> f64 {
        trees.iter().map(|tree| f64::from(tree.leaf(&value))).sum()
    }

    /// Every instruction set that this processor has.
    fn instruction_sets() -> Vec<Arch> {
        let mut sets = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
        sets
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..crate::testing::seeded() })]

        #[test]
        fn every_path_gives_the_same_bits_and_agrees_with_walking_the_trees(
            seed: u64,
            columns in prop::sample::select(vec![1, 5, 16, 17, 66, 128, 300]),
            trees in 0..300_usize,
            depth in 0..=MAX_DEPTH,
            rows in 1..600_usize,
        ) {
            let mut random = Pcg64Mcg::seed_from_u64(seed);
            let mut trees: Vec<Tree> = (0..trees).map(|_| {
                let splits: Vec<Threshold> = (0..random.random_range(0..=depth)).map(|_| Threshold {
                    column: random.random_range(0..columns),
                    border: f32::from(random.random_range(0..255_u8)),
                }).collect();
                let leaves = (0..1 << splits.len()).map(|_| random.random_range(-1.0..1.0)).collect();
                Tree { splits, leaves, gains: Vec::new() }
            }).collect();
            for split in trees.iter_mut().flat_map(|tree| &mut tree.splits).filter(|s| s.border == 0.0) {
                split.border = f32::NEG_INFINITY;
            }
            let mut value = || match random.random_range(0..260_u16) {
                0 => f32::NAN,
                1 => f32::INFINITY,
                value => f32::from(value),
            };
            let table: Vec<Vec<f32>> = (0..columns).map(|_| (0..rows).map(|_| value()).collect()).collect();
            let slices: Vec<&[f32]> = table.iter().map(Vec::as_slice).collect();

            let forest = Forest::new(&trees);
            let portable: Vec<f64> = (0..rows).map(|row| forest.score_row(Arch::Scalar, |c| table[c][row])).collect();
            for (row, sum) in portable.iter().enumerate() {
                // Each leaf is rounded to the forest's unit.
                let error = (sum - reference(&trees, |column| table[column][row])).abs();
                prop_assert!(error <= forest.unit * trees.len() as f64);
            }
            for arch in instruction_sets() {
                let mut batch = vec![0.0; rows];
                forest.score(arch, &slices, &mut batch);
                let singly: Vec<f64> = (0..rows).map(|row| forest.score_row(arch, |c| table[c][row])).collect();
                prop_assert_eq!(&batch, &portable);
                prop_assert_eq!(&singly, &portable);
            }
        }
    }
}
