//! Scoring a fit on held-out rows after each tree.

use super::categories::CategoryEncoder;
use super::dataset::{Dataset, weighted_mean};
use super::forest::Tree;
use super::loss::{Loss, prediction};
use super::model::BoostedTrees;
use crate::columns::Columns;
use crate::{Error, Table};

/// What [`Booster::fit_early_stopping`](super::Booster::fit_early_stopping) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EarlyStopped {
    /// The model, cut back to its best iteration.
    pub model: BoostedTrees,
    /// The number of trees that scored best; of equals, the least.
    pub best_iteration: usize,
    /// The mean [`Loss`] of the validation rows after each tree that was grown: the squared error,
    /// the pinball loss or the Tweedie deviance.
    pub scores: Vec<f64>,
}

impl EarlyStopped {
    /// The score of [`model`](Self::model).
    pub fn best_score(&self) -> f64 {
        self.scores[self.best_iteration - 1]
    }
}

pub(super) struct Validation<'a> {
    loss: Loss,
    table: Table,
    targets: &'a [f64],
    weights: Vec<f64>,
    /// The sum of the trees so far, for each row.
    sums: Vec<f64>,
    patience: usize,
    scores: Vec<f64>,
    best_iteration: usize,
}

impl<'a> Validation<'a> {
    pub(super) fn new(
        rows: Dataset<'a>,
        columns: &Columns,
        loss: Loss,
        patience: usize,
    ) -> Result<Self, Error> {
        Error::require(patience > 0, "patience", "at least 1", 0.0)?;
        let table = rows.table.arranged(columns)?.into_owned();
        let (targets, weights) = (rows.targets, rows.checked_weights(loss)?);
        let sums = vec![0.0; targets.len()];
        Ok(Self {
            loss,
            table,
            targets,
            weights,
            sums,
            patience,
            scores: Vec::new(),
            best_iteration: 1,
        })
    }

    /// Appends the statistics of the categories to the numbers, as the trees expect them.
    pub(super) fn encode(&mut self, encoder: &CategoryEncoder) {
        let statistics = encoder.encode(&self.table);
        self.table.numbers.extend(statistics);
    }

    /// Scores the rows with one more tree, in a fit that began at `start`.
    pub(super) fn add(&mut self, tree: &Tree, start: f64) {
        let mut losses = Vec::with_capacity(self.sums.len());
        for (row, (sum, &target)) in self.sums.iter_mut().zip(self.targets).enumerate() {
            *sum += f64::from(tree.leaf(|column| self.table.numbers[column][row]));
            losses.push(self.loss.of(target, prediction(start, *sum, self.loss.has_log_link())));
        }
        let score = weighted_mean(&losses, &self.weights);
        self.scores.push(score);
        if score < self.scores[self.best_iteration - 1] {
            self.best_iteration = self.scores.len();
        }
    }

    pub(super) fn has_stalled(&self) -> bool {
        self.scores.len() - self.best_iteration >= self.patience
    }

    pub(super) fn finish(self, model: &BoostedTrees) -> EarlyStopped {
        let Self { best_iteration, scores, .. } = self;
        EarlyStopped { model: model.truncated(best_iteration), best_iteration, scores }
    }
}
