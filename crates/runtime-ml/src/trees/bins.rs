use pulp::Arch;

use crate::parallel;
use crate::vector::vectorised;

/// The features whose histograms are filled in one pass. Their bins fit the first-level cache.
pub(crate) const BLOCK_WIDTH: usize = 8;
/// Up to this many borders, comparing with them all in vectors is quicker than a search.
const FEW_BORDERS: usize = 64;

/// A table's numbers as bytes. A value's bin is the number of borders below it, so NaN is in bin 0.
#[derive(Debug)]
pub(crate) struct Binned {
    pub(crate) rows: usize,
    /// The columns that can be split, which leaves out constant and wholly missing ones.
    pub(crate) features: Vec<BinnedColumn>,
    /// The same bins again, a row's side by side.
    pub(crate) blocks: Vec<Block>,
}

#[derive(Debug)]
pub(crate) struct BinnedColumn {
    /// Its index among the columns given.
    pub(crate) column: usize,
    pub(crate) borders: Vec<f32>,
    pub(crate) bins: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Block {
    /// The index of its first feature.
    pub(crate) first: usize,
    /// The number of borders of each of its features.
    pub(crate) borders: Vec<usize>,
    pub(crate) rows: Vec<[u8; BLOCK_WIDTH]>,
}

impl Binned {
    /// Bins `count` columns into at most `max_bins` each. Each is made when needed and then
    /// dropped, so that derived columns are never all in memory as floats.
    pub(crate) fn new<C: AsRef<[f32]>>(
        rows: usize,
        count: usize,
        max_bins: usize,
        column: impl Fn(usize) -> C + Sync + Send,
    ) -> Self {
        let features = parallel::map(0..count, rows * count, |index| {
            let values = column(index);
            let borders = place_borders(values.as_ref(), max_bins - 1);
            (!borders.is_empty()).then(|| BinnedColumn {
                column: index,
                bins: bin(values.as_ref(), &borders),
                borders,
            })
        });
        let features: Vec<BinnedColumn> = features.into_iter().flatten().collect();
        let groups = features.chunks(BLOCK_WIDTH).enumerate();
        let blocks = parallel::map(groups, rows * count, |(index, group)| {
            let mut packed = vec![[0; BLOCK_WIDTH]; rows];
            for (lane, feature) in group.iter().enumerate() {
                packed.iter_mut().zip(&feature.bins).for_each(|(row, &bin)| row[lane] = bin);
            }
            let borders = group.iter().map(|feature| feature.borders.len()).collect();
            Block { first: index * BLOCK_WIDTH, borders, rows: packed }
        });
        Self { rows, features, blocks }
    }
}

/// At most `most` ascending borders that give the bins about equal shares of `values`.
fn place_borders(values: &[f32], most: usize) -> Vec<f32> {
    // Finer bins need more values each, to be as even.
    let size = ((most + 1).pow(2) / 2).max(2_048);
    let mut sample: Vec<f32> = if values.len() <= size {
        values.to_vec()
    } else {
        // Golden-ratio steps cover the rows evenly, and cannot fall in step with a periodic column.
        let fraction = |k: usize| u64::from((k as u32).wrapping_mul(0x9e37_79b9));
        (0..size).map(|k| values[((fraction(k) * values.len() as u64) >> 32) as usize]).collect()
    };
    // The extremes are added so that a rare flag, which the sample may miss, still gets its border.
    let present = |value: &f32| *value > f32::NEG_INFINITY;
    let (least, greatest, has_missing) = extremes(values);
    sample.extend([least, greatest].into_iter().filter(|_| least <= greatest));
    sample.retain(present);
    sample.sort_unstable_by(f32::total_cmp);

    let mut borders = Vec::new();
    if !sample.is_empty() && has_missing {
        borders.push(f32::NEG_INFINITY);
    }
    let runs: Vec<&[f32]> = sample.chunk_by(|a, b| a == b).collect();
    let (mut unbinned, mut in_bin) = (sample.len(), 0);
    for (index, pair) in runs.windows(2).enumerate() {
        let spare = most - borders.len();
        in_bin += pair[0].len();
        let share = unbinned / (spare + 1);
        let a_border_for_every_gap = runs.len() - 1 - index <= spare;
        if spare > 0 && (a_border_for_every_gap || in_bin + pair[1].len() / 2 >= share) {
            let (low, high) = (pair[0][0], pair[1][0]);
            let middle = low.midpoint(high);
            borders.push(if middle < high { middle } else { low });
            unbinned -= in_bin;
            in_bin = 0;
        }
    }
    borders
}

/// The least and the greatest of the values that are present, and whether any is not.
fn extremes(values: &[f32]) -> (f32, f32, bool) {
    // As integers in the same order, since only their least and greatest vectorise.
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let (least, greatest, missing) = vectorised(
        Arch::new(),
        #[inline(always)]
        || {
            let [mut least, mut greatest] =
                [f32::INFINITY, f32::NEG_INFINITY].map(|end| ordered(end.to_bits() as i32));
            let mut missing = false;
            for &value in values {
                let (key, is_present) =
                    (ordered(value.to_bits() as i32), value > f32::NEG_INFINITY);
                least = least.min(if is_present { key } else { i32::MAX });
                greatest = greatest.max(if is_present { key } else { i32::MIN });
                missing |= !is_present;
            }
            (least, greatest, missing)
        },
    );
    (f32::from_bits(ordered(least) as u32), f32::from_bits(ordered(greatest) as u32), missing)
}

/// How many of `borders` are below each value, by comparing it with them all.
#[inline(always)]
pub(crate) fn count_borders_below(values: &[f32], borders: &[f32], bins: &mut [u8]) {
    const ROWS: usize = 64;
    for (bins, values) in bins.chunks_mut(ROWS).zip(values.chunks(ROWS)) {
        let (mut padded, mut counts) = ([0.0; ROWS], [0_u32; ROWS]);
        padded[..values.len()].copy_from_slice(values);
        for &border in borders {
            for (count, &value) in counts.iter_mut().zip(&padded) {
                *count += u32::from(value > border);
            }
        }
        for (bin, count) in bins.iter_mut().zip(counts) {
            *bin = count as u8;
        }
    }
}

fn bin(values: &[f32], borders: &[f32]) -> Vec<u8> {
    if borders.len() <= FEW_BORDERS {
        let mut bins = vec![0; values.len()];
        vectorised(
            Arch::new(),
            #[inline(always)]
            || count_borders_below(values, borders, &mut bins),
        );
        return bins;
    }
    let mut padded = [f32::INFINITY; 256];
    padded[..borders.len()].copy_from_slice(borders);
    // A binary search of fixed length, so that it has no branches and searches overlap.
    let search = |value: f32| {
        [128, 64, 32, 16, 8, 4, 2, 1].into_iter().fold(0, |below: u8, step| {
            below + u8::from(value > padded[usize::from(below + (step - 1))]) * step
        })
    };
    values.iter().map(|&value| search(value)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn few_values_get_a_bin_each_and_missing_ones_their_own() {
        let values = [4.0, f32::NAN, 1.0, 2.0, 2.0, f32::INFINITY];
        assert_eq!(bin(&values, &place_borders(&values, 255)), [3, 0, 1, 2, 2, 4]);
    }

    #[test]
    fn columns_that_say_nothing_are_left_out() {
        let columns = [[7.0, 7.0], [f32::NAN, f32::NAN], [0.0, -0.0], [1.0, f32::NAN]];
        let binned = Binned::new(2, 4, 256, |index| columns[index]);
        assert_eq!(binned.features.iter().map(|f| f.column).collect::<Vec<_>>(), [3]);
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
            for (value, bin) in values.iter().zip(bin(&values, &borders)) {
                prop_assert_eq!(usize::from(bin), borders.iter().filter(|b| value > b).count());
            }
        }
    }
}
