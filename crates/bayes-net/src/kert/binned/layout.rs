use super::binning::bin_of;

/// With more parents than this, a table has a row for each level of their mean bin, not for each
/// combination.
const MOST_SEPARATE_PARENTS: usize = 2;
const POOLED_LEVELS: usize = 12;

/// Which row of a variable's table its parents' bins select.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    parent_bins: Vec<usize>,
    pub(crate) bins: usize,
}

impl Layout {
    /// For a family with these bin edges: the parents', then the child's.
    pub(crate) fn new<'a>(edges: impl Iterator<Item = &'a Vec<f64>>) -> Self {
        let mut parent_bins: Vec<_> = edges.map(|edges| edges.len() + 1).collect();
        Self { bins: parent_bins.pop().unwrap_or(1), parent_bins }
    }

    fn is_pooled(&self) -> bool {
        self.parent_bins.len() > MOST_SEPARATE_PARENTS
    }

    pub(crate) fn entries(&self) -> usize {
        let rows = if self.is_pooled() { POOLED_LEVELS } else { self.parent_bins.iter().product() };
        rows.saturating_mul(self.bins)
    }

    /// The position of the first entry of the row for the parents' `bins`.
    pub(crate) fn row_start(&self, bins: impl Iterator<Item = usize>) -> usize {
        let bins = bins.zip(&self.parent_bins);
        let row = if self.is_pooled() {
            let sum: f64 = bins.map(|(bin, &count)| (bin as f64 + 0.5) / count as f64).sum();
            (sum / self.parent_bins.len() as f64 * POOLED_LEVELS as f64) as usize
        } else {
            bins.fold(0, |row, (bin, count)| row * count + bin)
        };
        row * self.bins
    }

    /// How often each entry occurs in the rows that have the whole family.
    pub(crate) fn count(&self, edges: &[&[f64]], family: &[&[f64]]) -> Vec<f64> {
        let mut counts = vec![0.0; self.entries()];
        let child = self.parent_bins.len();
        for row in (0..family[child].len())
            .filter(|&row| family.iter().all(|column| !column[row].is_nan()))
        {
            let bin = |member: usize| bin_of(edges[member], family[member][row]);
            counts[self.row_start((0..child).map(bin)) + bin(child)] += 1.0;
        }
        counts
    }
}
