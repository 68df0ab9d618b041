//! An ordinary decision tree, in which each node has its own split. It is grown with the booster's
//! bins and split finder.

use rand::Rng;
use rand_pcg::Pcg64Mcg;

use crate::trees::{Binned, Candidate, Gains, Gradient, Histogram, Penalty, partition};

/// A tree as a flat array. The root is last.
#[derive(Clone, Debug, Default)]
pub(super) struct DecisionTree(Vec<DecisionNode>);

#[derive(Clone, Copy, Debug)]
enum DecisionNode {
    Leaf(f64),
    /// A value above the border goes to the second child, and a missing one to the first.
    Split {
        column: usize,
        border: f32,
        children: [usize; 2],
    },
}

impl DecisionTree {
    pub(super) fn predict(&self, columns: &[Vec<f32>], row: usize) -> f64 {
        let mut index = self.0.len() - 1;
        loop {
            match self.0[index] {
                DecisionNode::Leaf(value) => return value,
                DecisionNode::Split { column, border, children } => {
                    index = children[usize::from(columns[column][row] > border)];
                }
            }
        }
    }
}

/// What one tree is grown from.
pub(super) struct Growth<'a> {
    pub(super) binned: &'a Binned,
    /// By row: what the splits are chosen by.
    pub(super) gradients: &'a [Gradient],
    pub(super) penalty: Penalty,
    /// The chance that a feature may split a node.
    pub(super) feature_share: f64,
    pub(super) random: &'a mut Pcg64Mcg,
    /// The value of a leaf with these rows.
    pub(super) leaf: &'a dyn Fn(&[u32]) -> f64,
}

impl Growth<'_> {
    pub(super) fn tree(&mut self, rows: &mut [u32], depth: usize) -> DecisionTree {
        let mut tree = DecisionTree::default();
        let (mut histograms, total) = self.count(rows);
        self.node(&mut tree, rows, &mut histograms, total, depth);
        tree
    }

    /// Grows the subtree of `rows`, which uses up their histograms, and returns its root.
    fn node(
        &mut self,
        tree: &mut DecisionTree,
        rows: &mut [u32],
        histograms: &mut [Histogram],
        total: Gradient,
        depth: usize,
    ) -> usize {
        let node =
            match self.may_split(total, depth).then(|| self.best(histograms, total)).flatten() {
                None => DecisionNode::Leaf((self.leaf)(rows)),
                Some(split) => {
                    let feature = &self.binned.features[split.feature];
                    let middle =
                        partition(rows, &mut vec![0; rows.len()], &feature.bins, split.border);
                    let (left, right) = rows.split_at_mut(middle);
                    let right_is_small = right.len() < left.len();
                    let (small, large) = if right_is_small { (right, left) } else { (left, right) };

                    // Only the smaller child is counted: the other's histograms are the difference.
                    let (mut part, part_total) =
                        if depth > 1 { self.count(small) } else { Default::default() };
                    for ((whole, part), block) in
                        histograms.iter_mut().zip(&part).zip(&self.binned.blocks)
                    {
                        whole.subtract(block, part);
                    }
                    let small = self.node(tree, small, &mut part, part_total, depth - 1);
                    let large = self.node(tree, large, histograms, total - part_total, depth - 1);
                    DecisionNode::Split {
                        column: feature.column,
                        border: feature.borders[usize::from(split.border)],
                        children: if right_is_small { [large, small] } else { [small, large] },
                    }
                }
            };
        tree.0.push(node);
        tree.0.len() - 1
    }

    fn may_split(&self, total: Gradient, depth: usize) -> bool {
        depth > 0 && total.weight() as f32 >= 2.0 * self.penalty.min_weight
    }

    fn count(&self, rows: &[u32]) -> (Vec<Histogram>, Gradient) {
        let gradients: Vec<Gradient> =
            rows.iter().map(|&row| self.gradients[row as usize]).collect();
        let mut histograms = vec![Histogram::default(); self.binned.blocks.len()];
        for (histogram, block) in histograms.iter_mut().zip(&self.binned.blocks) {
            histogram.fill(block, rows, &gradients);
        }
        (histograms, gradients.into_iter().fold(Gradient::default(), |sum, part| sum + part))
    }

    fn best(&mut self, histograms: &[Histogram], total: Gradient) -> Option<Candidate> {
        let mut candidates = Vec::new();
        for (block, histogram) in self.binned.blocks.iter().zip(histograms) {
            let mut gains: Gains = Gains::default();
            gains.add(block, histogram, total, self.penalty);
            candidates.extend(gains.best_by_feature(block));
        }
        // Where the draw leaves no feature that gains, the node still splits.
        let drawn =
            candidates.iter().copied().filter(|_| self.random.random_bool(self.feature_share));
        Candidate::best(drawn).or_else(|| Candidate::best(candidates))
    }
}
