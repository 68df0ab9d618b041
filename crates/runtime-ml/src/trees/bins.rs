use pulp::Arch;

use super::borders::{BinFinder, place_borders, spread_over};
use crate::parallel;
use crate::vector::vectorised;

/// The features whose histograms are filled in one pass. Their bins fit the first-level cache.
pub(crate) const BLOCK_WIDTH: usize = 8;
/// The rows that are turned into columns at a time. So many stay in the cache.
const PAGE: usize = 256;
/// How many rows place the borders of a table that is given by rows.
const SAMPLED_ROWS: usize = 1_024;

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
        let arch = Arch::new();
        let features = parallel::map(0..count, rows * count, |index| {
            let values = column(index);
            let mut feature = BinnedColumn::new(index, values.as_ref(), max_bins, rows)?;
            let finder = BinFinder::new(&feature.borders);
            vectorised(
                arch,
                #[inline(always)]
                || finder.find(arch, values.as_ref(), &mut feature.bins),
            );
            Some(feature)
        });
        Self::with_blocks(rows, features.into_iter().flatten().collect())
    }

    /// Bins a table that is given by rows, in one pass. Values past a row's end are missing.
    ///
    /// A sample of the rows places the borders, so a value that it misses shares its neighbour's bin.
    pub(crate) fn of_rows(rows: &[&[f32]], max_bins: usize) -> Self {
        const PIECE: usize = 8 * PAGE;
        let (arch, width) = (Arch::new(), rows.iter().map(|row| row.len()).max().unwrap_or(0));
        let sampled: Vec<&[f32]> = spread_over(rows.len(), SAMPLED_ROWS).map(|k| rows[k]).collect();
        let mut sample = vec![[0.0; SAMPLED_ROWS]; width];
        transpose(&sampled, &mut sample);
        let features = parallel::map(0..width, 10 * sampled.len() * width, |column| {
            BinnedColumn::new(column, &sample[column][..sampled.len()], max_bins, rows.len())
        });
        let mut features: Vec<BinnedColumn> = features.into_iter().flatten().collect();

        let finders: Vec<(usize, BinFinder)> =
            features.iter().map(|f| (f.column, BinFinder::new(&f.borders))).collect();
        let mut bins: Vec<_> = features.iter_mut().map(|f| f.bins.chunks_mut(PIECE)).collect();
        let pieces = rows.chunks(PIECE).map(|rows| {
            (rows, bins.iter_mut().filter_map(Iterator::next).collect::<Vec<&mut [u8]>>())
        });
        parallel::map(pieces, rows.len() * width, |(rows, mut bins)| {
            let mut columns = vec![[0.0; PAGE]; width];
            for (page, rows) in rows.chunks(PAGE).enumerate() {
                transpose(rows, &mut columns);
                vectorised(
                    arch,
                    #[inline(always)]
                    || {
                        for ((column, finder), bins) in finders.iter().zip(&mut bins) {
                            let values = &columns[*column][..rows.len()];
                            finder.find(arch, values, &mut bins[page * PAGE..]);
                        }
                    },
                );
            }
        });
        Self::with_blocks(rows.len(), features)
    }

    fn with_blocks(rows: usize, features: Vec<BinnedColumn>) -> Self {
        let groups = features.chunks(BLOCK_WIDTH).enumerate();
        let blocks = parallel::map(groups, rows * features.len(), |(index, group)| {
            let mut packed = vec![[0; BLOCK_WIDTH]; rows];
            // The spare lanes of the last block repeat its last feature, and are never scored.
            let lanes = std::array::from_fn(|lane| &group[lane.min(group.len() - 1)].bins[..]);
            vectorised(
                Arch::new(),
                #[inline(always)]
                || interleave(lanes, &mut packed),
            );
            let borders = group.iter().map(|feature| feature.borders.len()).collect();
            Block { first: index * BLOCK_WIDTH, borders, rows: packed }
        });
        Self { rows, features, blocks }
    }
}

impl BinnedColumn {
    /// With borders among `values`, and bins yet to be found. `None` if it cannot be split.
    fn new(column: usize, values: &[f32], max_bins: usize, rows: usize) -> Option<Self> {
        let borders = place_borders(values, max_bins - 1);
        (!borders.is_empty()).then(|| Self { column, borders, bins: vec![0; rows] })
    }
}

/// Copies `rows` into the first places of `columns`.
fn transpose<const ROWS: usize>(rows: &[&[f32]], columns: &mut [[f32; ROWS]]) {
    // Each visit to a column fills a whole cache line of it.
    const LINE: usize = 16;
    for (line, rows) in rows.chunks(LINE).enumerate() {
        let shortest = rows.iter().map(|row| row.len()).min().unwrap_or(0).min(columns.len());
        let whole: [&[f32]; LINE] = std::array::from_fn(|k| &rows[k % rows.len()][..shortest]);
        for (index, column) in columns[..shortest].iter_mut().enumerate() {
            let slots: &mut [f32; LINE] = &mut column.as_chunks_mut().0[line];
            slots.iter_mut().zip(&whole).for_each(|(slot, row)| *slot = row[index]);
        }
        for (index, column) in columns.iter_mut().enumerate().skip(shortest) {
            for (slot, row) in column[line * LINE..].iter_mut().zip(rows) {
                *slot = row.get(index).copied().unwrap_or(f32::NAN);
            }
        }
    }
}

#[inline(always)]
fn interleave(mut lanes: [&[u8]; BLOCK_WIDTH], rows: &mut [[u8; BLOCK_WIDTH]]) {
    lanes.iter_mut().for_each(|lane| *lane = &lane[..rows.len()]);
    for index in 0..rows.len() {
        let mut word = 0;
        for (lane, bins) in lanes.iter().enumerate() {
            word |= u64::from(bins[index]) << (8 * lane);
        }
        rows[index] = word.to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn columns_that_say_nothing_are_left_out() {
        let columns = [[7.0, 7.0], [f32::NAN, f32::NAN], [0.0, -0.0], [1.0, f32::NAN]];
        let binned = Binned::new(2, 4, 256, |index| columns[index]);
        assert_eq!(binned.features.iter().map(|f| f.column).collect::<Vec<_>>(), [3]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::testing::seeded() })]

        #[test]
        fn a_table_of_ragged_rows_is_binned_as_its_columns_are(
            rows in prop::collection::vec(prop::collection::vec(-50.0..50.0_f32, 7..13), 20..5_000),
        ) {
            let value = |row: &Vec<f32>, column: usize| row.get(column).copied().unwrap_or(f32::NAN);
            let binned = Binned::of_rows(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>(), 64);
            prop_assert!(binned.features.len() >= 7);
            for (index, feature) in binned.features.iter().enumerate() {
                let values: Vec<f32> = rows.iter().map(|row| value(row, feature.column)).collect();
                if rows.len() <= SAMPLED_ROWS {
                    prop_assert_eq!(&feature.borders, &place_borders(&values, 63));
                }
                let block = &binned.blocks[index / BLOCK_WIDTH];
                for (row, value) in values.iter().enumerate() {
                    let bin = feature.borders.iter().filter(|border| value > border).count() as u8;
                    prop_assert_eq!([feature.bins[row], block.rows[row][index % BLOCK_WIDTH]], [bin; 2]);
                }
            }
        }
    }
}
