//! Fitted trees laid out for scoring.

use pulp::Arch;

use super::lanes::{BATCH, GROUP};
use super::params::MAX_DEPTH;
use super::routes::{MAX_INPUTS, Routes, Threshold};
use crate::parallel;
use crate::vector::vectorised;

const _: () = assert!(
    crate::Table::MAX_NUMERIC_COLUMNS
        + super::categories::MAX_GROUPINGS * super::categories::STATISTICS
        <= MAX_INPUTS
);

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

/// The sum of some oblivious trees.
///
/// Leaves are integers in a common unit, so a sum is exact: every way of scoring gives the same
/// bits, in whatever order it takes the trees.
#[derive(Clone, Debug)]
pub(super) struct Forest {
    routes: Routes,
    /// 2^depth leaves a tree, and 256 more so that any byte can index any tree unchecked.
    leaves: Vec<i32>,
    unit: f64,
}

impl Forest {
    pub(super) fn new(trees: &[Tree]) -> Self {
        let routes = Routes::new(&trees.iter().map(|tree| &tree.splits[..]).collect::<Vec<_>>());
        let largest = |tree: &Tree| {
            f64::from(tree.leaves.iter().fold(0.0, |most, leaf| leaf.abs().max(most)))
        };
        let unit = (trees.iter().map(largest).sum::<f64>() / 2e9).max(f64::MIN_POSITIVE);
        let mut leaves = vec![0; (routes.trees() << routes.depth()) + (1 << MAX_DEPTH)];
        for (index, tree) in trees.iter().enumerate() {
            for (slot, &leaf) in leaves[index << routes.depth()..].iter_mut().zip(&tree.leaves) {
                *slot = (f64::from(leaf) / unit).round() as i32;
            }
        }
        Self { routes, leaves, unit }
    }

    /// The sum for one row, given its value in each column.
    #[inline]
    pub(super) fn score_row(&self, arch: Arch, value: impl Fn(usize) -> f32) -> f64 {
        let depth = self.routes.depth();
        let sum = self.routes.fold_row(
            arch,
            value,
            0,
            #[inline(always)]
            |mut sum, group, leaves| {
                let values = &self.leaves[(group * GROUP) << depth..];
                for (tree, leaf) in leaves.into_iter().enumerate() {
                    sum += values[(tree << depth) + usize::from(leaf)];
                }
                sum
            },
        );
        f64::from(sum) * self.unit
    }

    /// The sum for each row of `columns`. Vector lanes run across the rows.
    pub(super) fn score(&self, arch: Arch, columns: &[&[f32]], sums: &mut [f64]) {
        const PIECE: usize = 8 * BATCH;
        let work = sums.len() * self.routes.trees();
        parallel::map(sums.chunks_mut(PIECE).enumerate(), work, |(piece, sums)| {
            let mut bins = self.routes.batch();
            for (batch, sums) in sums.chunks_mut(BATCH).enumerate() {
                let first = piece * PIECE + batch * BATCH;
                vectorised(
                    arch,
                    #[inline(always)]
                    || {
                        self.routes.bin_batch(arch, columns, first..first + sums.len(), &mut bins);
                        self.score_batch(arch, &bins, sums);
                    },
                );
            }
        });
    }

    #[inline(always)]
    fn score_batch(&self, arch: Arch, bins: &[[u8; BATCH]], sums: &mut [f64]) {
        // Several trees are looked up in one pass over the sums, which saves most of its stores.
        const TOGETHER: usize = 4;
        let (depth, mut totals) = (self.routes.depth(), [0; BATCH]);
        for first in (0..self.routes.trees()).step_by(TOGETHER) {
            let mut leaves = [[0_u8; BATCH]; TOGETHER];
            let mut values = [&[0; 1 << MAX_DEPTH]; TOGETHER];
            for (tree, (leaves, values)) in (first..).zip(leaves.iter_mut().zip(&mut values)) {
                *leaves = self.routes.leaves_of_batch(tree, bins);
                *values =
                    self.leaves[tree << depth..].first_chunk().expect("the leaves are padded");
            }
            match arch {
                #[cfg(target_arch = "x86_64")]
                Arch::V4(simd) if depth <= 6 => {
                    super::shuffle::add_leaves::<64, _>(simd, &mut totals, &leaves, values);
                }
                #[cfg(target_arch = "x86_64")]
                Arch::V4(simd) => {
                    super::shuffle::add_leaves::<256, _>(simd, &mut totals, &leaves, values);
                }
                _ => add_leaves(&mut totals, &leaves, values),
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

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..crate::testing::seeded() })]

        #[test]
        fn every_path_gives_the_same_bits_and_agrees_with_walking_the_trees(
            seed: u64,
            columns in prop::sample::select(vec![1, 5, 16, 17, 66, 128, 129, 200, 256, 300]),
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
            for arch in crate::testing::instruction_sets() {
                let mut batch = vec![0.0; rows];
                forest.score(arch, &slices, &mut batch);
                let singly: Vec<f64> = (0..rows).map(|row| forest.score_row(arch, |c| table[c][row])).collect();
                prop_assert_eq!(&batch, &portable);
                prop_assert_eq!(&singly, &portable);
            }
        }
    }
}
