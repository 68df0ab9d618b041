use pulp::Arch;

use super::categories::{CategoryEncoder, MAX_GROUPINGS, STATISTICS};
use super::forest::{Forest, Tree};
use super::loss::prediction;
use crate::columns::Columns;
use crate::{Category, Error, Model, Table};

/// A fitted [`Booster`](super::Booster).
///
/// Scoring uses the widest vector instructions that the processor has. Every path gives the same
/// bits, and so do [`predict`](Self::predict) and [`predict_row`](Self::predict_row). A missing
/// number counts as lower than any other; a missing or unseen category gets the prior.
///
/// With the `serde` feature it can be saved in any format, and is validated on load. serde_json
/// gives back the same bits with its feature `float_roundtrip`.
#[derive(Clone, Debug)]
pub struct BoostedTrees {
    pub(super) columns: Columns,
    pub(super) encoder: CategoryEncoder,
    pub(super) trees: Vec<Tree>,
    forest: Forest,
    pub(super) start: f64,
    pub(super) log_link: bool,
}

impl BoostedTrees {
    pub(super) fn new(
        columns: Columns,
        encoder: CategoryEncoder,
        trees: Vec<Tree>,
        start: f64,
        log_link: bool,
    ) -> Self {
        Self { columns, encoder, forest: Forest::new(&trees), trees, start, log_link }
    }

    /// How many trees it has.
    pub fn tree_count(&self) -> usize {
        self.trees.len()
    }

    /// The model that a fit would have given if it had stopped after `trees` trees.
    #[must_use]
    pub fn truncated(&self, trees: usize) -> Self {
        let kept = self.trees.iter().take(trees).cloned().collect();
        Self::new(self.columns.clone(), self.encoder.clone(), kept, self.start, self.log_link)
    }

    /// A prediction for each row of `table`, in which it finds its columns by name.
    ///
    /// # Errors
    /// [`Error::MissingColumn`], or [`Error::Length`] if those with no name are too few or many.
    pub fn predict(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let table = table.arranged(&self.columns)?;
        let statistics = self.encoder.encode(&table);
        let columns: Vec<&[f32]> =
            table.numbers().iter().chain(&statistics).map(Vec::as_slice).collect();
        let mut predictions = vec![0.0; table.rows()];
        self.forest.score(Arch::new(), &columns, &mut predictions);
        predictions.iter_mut().for_each(|sum| *sum = self.prediction(*sum));
        Ok(predictions)
    }

    /// The prediction for one row, whose values have no names: they must be in the order of the
    /// training table's columns. It allocates nothing and takes no lock.
    ///
    /// # Errors
    /// [`Error::Length`] if the values are too few or too many.
    pub fn predict_row(&self, numbers: &[f32], categories: &[Category]) -> Result<f64, Error> {
        Error::require_length("numbers", self.columns.numbers.len(), numbers.len())?;
        Error::require_length("categories", self.columns.categories.len(), categories.len())?;
        let sum = if self.encoder.is_empty() {
            self.forest.score_row(Arch::new(), |column| numbers[column])
        } else {
            let mut statistics = [[0.0; STATISTICS]; MAX_GROUPINGS];
            statistics
                .iter_mut()
                .zip(self.encoder.encode_row(categories))
                .for_each(|(slot, found)| *slot = found);
            self.forest.score_row(Arch::new(), |column| match column.checked_sub(numbers.len()) {
                None => numbers[column],
                Some(statistic) => statistics.as_flattened()[statistic],
            })
        };
        Ok(self.prediction(sum))
    }

    #[inline]
    fn prediction(&self, sum: f64) -> f64 {
        prediction(self.start, sum, self.log_link)
    }
}

impl Model for BoostedTrees {
    fn predict(&self, table: &Table) -> Result<Vec<f64>, Error> {
        self.predict(table)
    }
}
