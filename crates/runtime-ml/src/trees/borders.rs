//! Where a column's bins part, and which bin a value falls in.

use pulp::Arch;

use crate::vector::{from_order_key, order_key, vectorised};

/// Values are binned this many at a time.
const ROWS: usize = 64;
/// Up to this many borders, comparing with them all in vectors is quicker than a scalar search.
const FEW_BORDERS: usize = 64;

/// At most `most` ascending borders that give the bins about equal shares of `values`.
pub(super) fn place_borders(values: &[f32], most: usize) -> Vec<f32> {
    // Finer bins need more values each, to be as even.
    let size = ((most + 1).pow(2) / 2).max(2_048);
    let mut sample: Vec<i32> = spread_over(values.len(), size)
        .map(|row| values[row])
        .filter(|&value| is_present(value))
        .map(order_key)
        .collect();
    // The extremes are added so that a rare flag, which the sample may miss, still gets its border.
    let (least, greatest, has_missing) = extremes(values);
    sample.extend([least, greatest].into_iter().filter(|_| least <= greatest));
    sample.sort_unstable();
    let sample: Vec<f32> = sample.into_iter().map(from_order_key).collect();

    let mut borders = Vec::new();
    if !sample.is_empty() && has_missing {
        borders.push(f32::NEG_INFINITY);
    }
    let runs: Vec<&[f32]> = sample.chunk_by(|a, b| a == b).collect();
    let (mut unbinned, mut in_bin) = (sample.len(), 0);
    for (index, pair) in runs.windows(2).enumerate() {
        let spare = most - borders.len();
        in_bin += pair[0].len();
        let has_its_share = (in_bin + pair[1].len() / 2 + 1) * (spare + 1) > unbinned;
        let a_border_for_every_gap = runs.len() - 1 - index <= spare;
        if spare > 0 && (a_border_for_every_gap || has_its_share) {
            let (low, high) = (pair[0][0], pair[1][0]);
            let middle = low.midpoint(high);
            borders.push(if middle < high { middle } else { low });
            unbinned -= in_bin;
            in_bin = 0;
        }
    }
    borders
}

/// All of `0..rows`, or `size` of them if there are more.
pub(super) fn spread_over(rows: usize, size: usize) -> impl Iterator<Item = usize> {
    // Golden-ratio steps cover the rows evenly, and cannot fall in step with a periodic column.
    let fraction = |k: usize| u64::from((k as u32).wrapping_mul(0x9e37_79b9));
    (0..size.min(rows))
        .map(move |k| if rows <= size { k } else { ((fraction(k) * rows as u64) >> 32) as usize })
}

#[inline(always)]
fn is_present(value: f32) -> bool {
    value > f32::NEG_INFINITY
}

/// The keys of the least and the greatest value that is present, and whether any is not.
fn extremes(values: &[f32]) -> (i32, i32, bool) {
    vectorised(
        Arch::new(),
        #[inline(always)]
        || {
            let (mut least, mut greatest, mut has_missing) = (i32::MAX, i32::MIN, false);
            for &value in values {
                least = least.min(if is_present(value) { order_key(value) } else { i32::MAX });
                greatest =
                    greatest.max(if is_present(value) { order_key(value) } else { i32::MIN });
                has_missing |= !is_present(value);
            }
            (least, greatest, has_missing)
        },
    )
}

/// Up to 255 borders, laid out to count those below each of many values.
#[derive(Clone, Debug)]
pub(crate) struct BinFinder {
    ascending: Vec<f32>,
    /// The bits of a binary search tree whose node k has the children 2k and 2k + 1. It is padded
    /// with infinity, which no value is above.
    tree: Box<[[u32; 16]; 16]>,
    levels: u32,
}

impl BinFinder {
    pub(crate) fn new(ascending: &[f32]) -> Self {
        let levels = (ascending.len() + 1).next_power_of_two().ilog2();
        let mut tree = Box::new([[f32::INFINITY.to_bits(); 16]; 16]);
        for (rank, border) in (1_usize..).zip(ascending) {
            let node = (rank | 1 << levels) >> (rank.trailing_zeros() + 1);
            tree.as_flattened_mut()[node] = border.to_bits();
        }
        Self { ascending: ascending.to_vec(), tree, levels }
    }

    /// Sets each of `bins` to the number of borders below its value, which is 0 for NaN. Call it
    /// inside [`vectorised`], with the same `arch`.
    #[inline(always)]
    pub(crate) fn find(&self, arch: Arch, values: &[f32], bins: &mut [u8]) {
        let (whole, rest) = values.as_chunks::<ROWS>();
        let (whole_bins, rest_bins) = bins[..values.len()].as_chunks_mut::<ROWS>();
        for (bins, values) in whole_bins.iter_mut().zip(whole) {
            *bins = self.bins_of(arch, values);
        }
        if !rest.is_empty() {
            let mut padded = [0.0; ROWS];
            padded[..rest.len()].copy_from_slice(rest);
            rest_bins.copy_from_slice(&self.bins_of(arch, &padded)[..rest.len()]);
        }
    }

    #[inline(always)]
    fn bins_of(&self, arch: Arch, values: &[f32; ROWS]) -> [u8; ROWS] {
        match arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => self.search_in_registers(simd, values),
            _ if self.ascending.len() <= FEW_BORDERS => self.compare_with_all(values),
            _ => self.search(values),
        }
    }

    #[inline(always)]
    fn compare_with_all(&self, values: &[f32; ROWS]) -> [u8; ROWS] {
        let mut counts = [0_u32; ROWS];
        for &border in &self.ascending {
            for (count, &value) in counts.iter_mut().zip(values) {
                *count += u32::from(value > border);
            }
        }
        let mut bins = [0; ROWS];
        bins.iter_mut().zip(counts).for_each(|(bin, count)| *bin = count as u8);
        bins
    }

    /// A level at a time, so that there are no branches and the searches overlap.
    fn search(&self, values: &[f32; ROWS]) -> [u8; ROWS] {
        let (tree, mut nodes) = (self.tree.as_flattened(), [1_usize; ROWS]);
        for _ in 0..self.levels {
            for (node, &value) in nodes.iter_mut().zip(values) {
                *node = 2 * *node + usize::from(value > f32::from_bits(tree[*node % 256]));
            }
        }
        nodes.map(|node| (node - (1 << self.levels)) as u8)
    }

    /// As [`search`](Self::search), sixteen values to an instruction.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn search_in_registers(&self, simd: pulp::x86::V4, values: &[f32; ROWS]) -> [u8; ROWS] {
        use std::arch::x86_64::{__m512, _CMP_GT_OQ};

        use pulp::cast;

        let avx = simd.avx512f;
        let (values, one): ([__m512; 4], _) = (cast(*values), avx._mm512_set1_epi32(1));
        let mut nodes = [one; 4];
        for level in 0..self.levels.min(8) {
            // The first four levels share a register.
            let first = (1 << level) / 16;
            let table = &self.tree[first..(2 * first).max(1)];
            for (nodes, values) in nodes.iter_mut().zip(values) {
                let borders = cast(crate::vector::look_up(simd, table, *nodes));
                let is_above = avx._mm512_cmp_ps_mask::<_CMP_GT_OQ>(values, borders);
                let left = avx._mm512_add_epi32(*nodes, *nodes);
                *nodes = avx._mm512_mask_add_epi32(left, is_above, left, one);
            }
        }
        let first_leaf = avx._mm512_set1_epi32(1 << self.levels);
        let mut bins = [[0_u8; 16]; 4];
        for (bins, nodes) in bins.iter_mut().zip(nodes) {
            *bins = cast(avx._mm512_cvtepi32_epi8(avx._mm512_sub_epi32(nodes, first_leaf)));
        }
        cast(bins)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bin(arch: Arch, values: &[f32], borders: &[f32]) -> Vec<u8> {
        let mut bins = vec![0; values.len()];
        BinFinder::new(borders).find(arch, values, &mut bins);
        bins
    }

    #[test]
    fn few_values_get_a_bin_each_and_missing_ones_their_own() {
        let values = [4.0, f32::NAN, 1.0, 2.0, 2.0, f32::INFINITY];
        assert_eq!(bin(Arch::new(), &values, &place_borders(&values, 255)), [3, 0, 1, 2, 2, 4]);
    }

    #[test]
    fn a_rare_flag_in_a_long_column_is_kept() {
        for row in [1, 77_777, 199_998] {
            let mut values = vec![0.0; 200_000];
            values[row] = 1.0;
            assert_eq!(place_borders(&values, 255), [0.5]);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_bin_counts_the_borders_below(
            values in prop::collection::vec(prop::num::f32::ANY, 1..600),
            most in 1..=255_usize,
        ) {
            let borders = place_borders(&values, most);
            prop_assert!(borders.len() <= most && borders.is_sorted_by(|a, b| a < b));
            for arch in crate::testing::instruction_sets() {
                for (value, bin) in values.iter().zip(bin(arch, &values, &borders)) {
                    prop_assert_eq!(usize::from(bin), borders.iter().filter(|b| value > b).count());
                }
            }
        }
    }
}
