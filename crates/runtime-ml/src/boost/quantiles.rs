//! Seven quantiles and a mean from one set of oblivious trees.

use pulp::Arch;

use super::lanes::GROUP;
use super::routes::{Routes, Threshold};

/// A figure for each quantile, and last one for the mean. They fill one vector register.
pub(crate) type Lanes = [f32; 8];
pub(crate) const MEAN: usize = 7;

#[derive(Clone, Debug)]
pub(crate) struct QuantileTrees {
    pub(crate) start: Lanes,
    trees: Vec<QuantileTree>,
    routes: Routes,
    /// How many fits have led to this one.
    pub(crate) generation: u64,
}

/// The split of level k gives bit k of a leaf's index.
#[derive(Clone, Debug)]
pub(crate) struct QuantileTree {
    pub(crate) splits: Vec<Threshold>,
    pub(crate) leaves: Vec<Lanes>,
}

impl Default for QuantileTrees {
    fn default() -> Self {
        Self::new(Lanes::default(), Vec::new(), 0)
    }
}

impl QuantileTrees {
    /// The trees may test a column against at most 255 borders.
    pub(crate) fn new(start: Lanes, trees: Vec<QuantileTree>, generation: u64) -> Self {
        let routes = Routes::new(&trees.iter().map(|tree| &tree.splits[..]).collect::<Vec<_>>());
        Self { start, trees, routes, generation }
    }

    pub(crate) fn trees(&self) -> &[QuantileTree] {
        &self.trees
    }

    /// A value above a border goes right, and a missing one left. The trees are added in order.
    pub(crate) fn predict(&self, row: &[f32]) -> Lanes {
        self.routes.fold_row(
            Arch::new(),
            |column| row[column],
            self.start,
            #[inline(always)]
            |mut all, group, leaves| {
                for (tree, leaf) in self.trees[group * GROUP..].iter().zip(leaves) {
                    all = sum(all, tree.leaves[usize::from(leaf)]);
                }
                all
            },
        )
    }
}

#[inline(always)]
pub(super) fn sum(mut a: Lanes, b: Lanes) -> Lanes {
    (0..8).for_each(|lane| a[lane] += b[lane]);
    a
}

#[inline(always)]
pub(super) fn product(mut a: Lanes, b: Lanes) -> Lanes {
    (0..8).for_each(|lane| a[lane] *= b[lane]);
    a
}

/// In a fixed order that vectorises.
#[inline(always)]
pub(crate) fn total(a: Lanes) -> f32 {
    ((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]))
}
