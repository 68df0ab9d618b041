//! The split finder: sum the gradients by bin, then score every border at once.

use super::bins::BLOCK_WIDTH;
use super::{Block, Gradient};

/// Borders are scored this many at a time, so that the loops have no scalar tails.
const LANES: usize = 16;

/// A cache line follows the bins, so that the features' low bins do not share cache sets.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
struct Bins<const BINS: usize>([Gradient; BINS], [Gradient; 8]);

/// For each feature of a block and each bin, the sum over a node's rows in that bin or a lower one.
///
/// No feature may have more than `BINS` bins, which is a power of two from 16.
#[derive(Clone, Debug)]
pub(crate) struct Histogram<const BINS: usize = 256>([Bins<BINS>; BLOCK_WIDTH]);

impl<const BINS: usize> Default for Histogram<BINS> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Bins([Gradient::default(); _], Default::default())))
    }
}

impl<const BINS: usize> Histogram<BINS> {
    /// Becomes the histogram of `rows`, whose gradients are given in the same order.
    pub(crate) fn fill(&mut self, block: &Block, rows: &[u32], gradients: &[Gradient]) {
        for (bins, &borders) in self.0.iter_mut().zip(&block.borders) {
            bins.0[..padded(borders + 1)].fill(Gradient::default());
        }
        let add = match block.borders.len() {
            1..=2 => Self::add_rows::<2>,
            3..=4 => Self::add_rows::<4>,
            5..=6 => Self::add_rows::<6>,
            _ => Self::add_rows::<BLOCK_WIDTH>,
        };
        add(self, &block.rows, rows, gradients);
        for (bins, &borders) in self.0.iter_mut().zip(&block.borders) {
            let mut sum = Gradient::default();
            for group in bins.0[..padded(borders)].as_chunks_mut::<LANES>().0 {
                for bin in group {
                    sum += *bin;
                    *bin = sum;
                }
            }
        }
    }

    /// Most of the time of a fit is spent here.
    fn add_rows<const WIDTH: usize>(
        &mut self,
        bins_by_row: &[[u8; BLOCK_WIDTH]],
        rows: &[u32],
        gradients: &[Gradient],
    ) {
        // Rows are fetched in a loop of their own, where their cache misses overlap.
        const PAGE: usize = 64;
        let mut page = [[0; BLOCK_WIDTH]; PAGE];
        for (rows, gradients) in rows.chunks(PAGE).zip(gradients.chunks(PAGE)) {
            page.iter_mut().zip(rows).for_each(|(bins, &row)| *bins = bins_by_row[row as usize]);
            for (bins, &gradient) in page.iter().zip(gradients) {
                for (histogram, &bin) in self.0[..WIDTH].iter_mut().zip(bins) {
                    histogram.0[usize::from(bin) % BINS] += gradient;
                }
            }
        }
    }

    /// Takes away a child's histogram, which leaves its sibling's.
    #[inline(always)]
    pub(crate) fn subtract(&mut self, block: &Block, child: &Self) {
        for ((bins, child), &borders) in self.0.iter_mut().zip(&child.0).zip(&block.borders) {
            for (bin, &part) in bins.0[..padded(borders)].iter_mut().zip(&child.0) {
                *bin = *bin - part;
            }
        }
    }
}

fn padded(count: usize) -> usize {
    count.next_multiple_of(LANES)
}

/// What discourages a split, in fixed-point units of weight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Penalty {
    /// Added to the weight of each side.
    pub(crate) l2: f32,
    /// A node gains nothing from a split that leaves less than this on one side.
    pub(crate) min_weight: f32,
}

/// A split: rows whose bin of `feature` is above `border` go right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub(crate) gain: f32,
    pub(crate) feature: usize,
    pub(crate) border: u8,
}

impl Candidate {
    /// The one that gains most; of equals, the first.
    pub(crate) fn best(candidates: impl IntoIterator<Item = Self>) -> Option<Self> {
        candidates.into_iter().reduce(|best, next| if next.gain > best.gain { next } else { best })
    }
}

/// How much each split of a block's features would lower the loss, summed over some nodes.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(crate) struct Gains<const BINS: usize = 256>([[f32; BINS]; BLOCK_WIDTH]);

impl<const BINS: usize> Default for Gains<BINS> {
    fn default() -> Self {
        Self([[0.0; _]; _])
    }
}

impl<const BINS: usize> Gains<BINS> {
    /// Adds the gains of a node whose rows sum to `total`.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        block: &Block,
        node: &Histogram<BINS>,
        total: Gradient,
        penalty: Penalty,
    ) {
        // At least one unit, so that an empty side scores 0 and not 0/0.
        let l2 = penalty.l2.max(1.0);
        let min_weight = penalty.min_weight.max(1.0);
        let parts = |sum: Gradient| (sum.pull() as f32, sum.weight() as f32);
        let (pull, weight) = parts(total);
        let unsplit = pull * pull / (weight + l2);
        for ((gains, bins), &borders) in self.0.iter_mut().zip(&node.0).zip(&block.borders) {
            let gains = gains[..padded(borders)].as_chunks_mut::<LANES>().0;
            for (gains, sums) in gains.iter_mut().zip(bins.0.as_chunks::<LANES>().0) {
                for (gain, &sum) in gains.iter_mut().zip(sums) {
                    let ((left_pull, left), (right_pull, right)) = (parts(sum), parts(total - sum));
                    let split = left_pull * left_pull / (left + l2)
                        + right_pull * right_pull / (right + l2);
                    // A mask, since a branch would keep the divisions from being vectorised.
                    let is_allowed = (left >= min_weight) & (right >= min_weight);
                    *gain += f32::from_bits(
                        (split - unsplit).to_bits() & u32::from(is_allowed).wrapping_neg(),
                    );
                }
            }
        }
    }

    /// The best split of each of the block's features that has one with a gain.
    pub(crate) fn best_by_feature(&self, block: &Block) -> impl Iterator<Item = Candidate> {
        self.0.iter().zip(&block.borders).enumerate().filter_map(|(lane, (gains, &borders))| {
            let gains = &gains[..borders];
            // Positive floats order as their bits do, and a maximum of integers vectorises.
            let most = gains.iter().map(|gain| gain.to_bits() as i32).max().filter(|&m| m > 0)?;
            let border = gains.iter().position(|gain| gain.to_bits() as i32 == most)?;
            Some(Candidate {
                gain: gains[border],
                feature: block.first + lane,
                border: border as u8,
            })
        })
    }
}
