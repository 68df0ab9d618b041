//! Choosing the splits of one oblivious tree.

use std::ops::Range;

use pulp::Arch;

use crate::parallel;
use crate::trees::{
    Binned, Block, CHUNK, Candidate, Gains, Gradient, Histogram, Penalty, partition,
};
use crate::vector::vectorised;

/// A node that has rows. Its index in the list of nodes is also that of its histograms.
#[derive(Clone, Debug)]
struct Node {
    rows: Range<usize>,
    total: Gradient,
    /// The node that still holds its parent's histogram, if this one's is yet to be filled.
    sibling: Option<usize>,
}

/// Grows trees on one table of at most `BINS` bins a feature, reusing its buffers.
#[derive(Debug)]
pub(super) struct Grower<'a, const BINS: usize = 256> {
    binned: &'a Binned,
    arch: Arch,
    /// The rows that choose the splits, a node's side by side.
    pub(super) rows: Vec<u32>,
    spare: Vec<u32>,
    /// The gradients in the order of `rows`, gathered once for all blocks.
    gathered: Vec<Gradient>,
    nodes: Vec<Node>,
    /// By block, then by node.
    histograms: Vec<Vec<Histogram<BINS>>>,
    /// Whether each block is searched for splits.
    searched: Vec<bool>,
}

impl<'a, const BINS: usize> Grower<'a, BINS> {
    pub(super) fn new(binned: &'a Binned, arch: Arch) -> Self {
        Self {
            binned,
            arch,
            rows: (0..binned.rows as u32).collect(),
            spare: vec![0; binned.rows],
            gathered: vec![Gradient::default(); binned.rows],
            nodes: Vec::new(),
            histograms: vec![Vec::new(); binned.blocks.len()],
            searched: vec![true; binned.blocks.len()],
        }
    }

    /// Has the next trees search only the `chosen` blocks of features, or all if that is none.
    pub(super) fn search_blocks(&mut self, chosen: impl FnMut() -> bool) {
        self.searched.fill_with(chosen);
        if !self.searched.contains(&true) {
            self.searched.fill(true);
        }
    }

    /// The split of each level, up to `depth` of them; fewer if no further split gains anything.
    pub(super) fn grow(
        &mut self,
        gradients: &[Gradient],
        depth: usize,
        penalty: Penalty,
    ) -> Vec<Candidate> {
        let pieces = self.rows.chunks(CHUNK).zip(self.gathered.chunks_mut(CHUNK));
        let sums =
            parallel::map(pieces, self.rows.len(), |(rows, into)| gather(gradients, rows, into));
        let total = sums.into_iter().fold(Gradient::default(), |sum, part| sum + part);
        self.nodes = vec![Node { rows: 0..self.rows.len(), total, sibling: None }];

        let mut splits = Vec::with_capacity(depth);
        let mut first_new = 0;
        while let Some(split) = self.best_split(first_new, penalty) {
            splits.push(split);
            if splits.len() == depth {
                break;
            }
            first_new = self.nodes.len();
            self.split_nodes(gradients, split);
        }
        splits
    }

    /// Brings the histograms of the nodes from `first_new` on up to date, and scores every split.
    fn best_split(&mut self, first_new: usize, penalty: Penalty) -> Option<Candidate> {
        let Self { binned, arch, rows, gathered, nodes, histograms, searched, .. } = self;
        let search = |(block, histograms): (&Block, &mut Vec<Histogram<BINS>>)| {
            if histograms.len() < nodes.len() {
                histograms.resize_with(nodes.len(), Histogram::default);
            }
            let (old, new) = histograms.split_at_mut(first_new);
            let mut gains = Gains::default();
            let mut scored = [false; 256];
            for (node, histogram) in nodes[first_new..].iter().zip(new) {
                histogram.fill(block, &rows[node.rows.clone()], &gathered[node.rows.clone()]);
                // Both siblings are scored now, while their histograms are in the cache.
                vectorised(
                    *arch,
                    #[inline(always)]
                    || {
                        gains.add(block, histogram, node.total, penalty);
                        if let Some(sibling) = node.sibling {
                            old[sibling].subtract(block, histogram);
                            gains.add(block, &old[sibling], nodes[sibling].total, penalty);
                            scored[sibling] = true;
                        }
                    },
                );
            }
            vectorised(
                *arch,
                #[inline(always)]
                || {
                    for index in (0..first_new).filter(|&index| !scored[index]) {
                        gains.add(block, &old[index], nodes[index].total, penalty);
                    }
                },
            );
            Candidate::best(gains.best_by_feature(block))
        };
        let work = (rows.len() + BINS * nodes.len()) * binned.features.len() / 4;
        let blocks = binned.blocks.iter().zip(histograms).zip(searched);
        let blocks = blocks.filter_map(|(block, is_searched)| is_searched.then_some(block));
        let best_by_block = parallel::map(blocks, work, search);
        Candidate::best(best_by_block.into_iter().flatten())
    }

    /// Splits every node. The larger child takes its parent's place and the smaller is appended,
    /// so only the smaller needs counting: the other's histogram is the difference.
    fn split_nodes(&mut self, gradients: &[Gradient], split: Candidate) {
        let bins = &self.binned.features[split.feature].bins;
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_unstable_by_key(|&index| self.nodes[index].rows.start);

        let work = self.rows.len();
        let mut rest = (&mut self.rows[..], &mut self.spare[..], &mut self.gathered[..]);
        let pieces = order.iter().map_while(|&index| {
            let length = ..self.nodes[index].rows.len();
            let (rows, spare, gathered) = &mut rest;
            Some((
                rows.split_off_mut(length)?,
                spare.split_off_mut(length)?,
                gathered.split_off_mut(length)?,
            ))
        });
        let children = parallel::map(pieces, work, |(rows, spare, gathered)| {
            let middle = partition(rows, spare, bins, split.border);
            let (left, right) = (0..middle, middle..rows.len());
            let (small, large) =
                if left.len() <= right.len() { (left, right) } else { (right, left) };
            (gather(gradients, &rows[small.clone()], &mut gathered[small.clone()]), small, large)
        });

        for (parent, (total, small, large)) in order.into_iter().zip(children) {
            if !small.is_empty() {
                let node = &mut self.nodes[parent];
                let start = node.rows.start;
                node.rows = start + large.start..start + large.end;
                node.total = node.total - total;
                let rows = start + small.start..start + small.end;
                self.nodes.push(Node { rows, total, sibling: Some(parent) });
            }
        }
    }
}

/// Copies the gradients of `rows` side by side, and returns their sum.
fn gather(gradients: &[Gradient], rows: &[u32], into: &mut [Gradient]) -> Gradient {
    rows.iter().zip(into).fold(Gradient::default(), |sum, (&row, slot)| {
        *slot = gradients[row as usize];
        sum + *slot
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The gain of adding `split` below `levels`, straight from its definition.
    fn gain(
        binned: &Binned,
        gradients: &[Gradient],
        levels: &[Candidate],
        split: Candidate,
    ) -> f64 {
        let score = |levels: &[Candidate]| {
            let mut leaves = vec![(0.0, 0.0); 1 << levels.len()];
            for (row, gradient) in gradients.iter().enumerate() {
                let right =
                    |s: &Candidate| usize::from(binned.features[s.feature].bins[row] > s.border);
                let leaf = &mut leaves[levels.iter().fold(0, |leaf, s| 2 * leaf + right(s))];
                *leaf =
                    (leaf.0 + f64::from(gradient.pull()), leaf.1 + f64::from(gradient.weight()));
            }
            leaves.iter().map(|(pull, weight)| pull * pull / (weight + 30.0)).sum::<f64>()
        };
        score(&[levels, &[split]].concat()) - score(levels)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..crate::testing::seeded() })]

        #[test]
        fn each_level_takes_the_split_that_exhaustive_search_finds(
            rows in prop::collection::vec((prop::array::uniform11(0..20_u8), -999..999, 1..20), 30..120),
        ) {
            let column = |index: usize| rows.iter().map(|row| f32::from(row.0[index])).collect::<Vec<_>>();
            let binned = Binned::new(rows.len(), 11, 256, column);
            let gradients: Vec<_> = rows.iter().map(|row| Gradient::new(row.1, row.2)).collect();
            let penalty = Penalty { l2: 30.0, min_weight: 0.0 };
            let splits = Grower::<256>::new(&binned, Arch::new()).grow(&gradients, 4, penalty);
            prop_assert_eq!(&splits, &Grower::<32>::new(&binned, Arch::Scalar).grow(&gradients, 4, penalty));
            prop_assert_eq!(splits.len(), 4);

            for (level, &split) in splits.iter().enumerate() {
                let gain = |split| gain(&binned, &gradients, &splits[..level], split);
                let all = binned.features.iter().enumerate().flat_map(|(feature, column)| {
                    (0..column.borders.len() as u8).map(move |border| Candidate { feature, border, ..split })
                });
                let best = all.map(gain).fold(0.0, f64::max);
                // Gains are summed in single precision.
                prop_assert!(gain(split) >= best * (1.0 - 1e-4));
                prop_assert!((f64::from(split.gain) / best - 1.0).abs() < 1e-4);
            }
        }
    }
}
