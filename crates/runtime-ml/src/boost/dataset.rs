use super::loss::Loss;
use crate::table::check_values;
use crate::{Error, Table};

/// Rows with their targets, to fit or to validate on.
#[derive(Clone, Copy, Debug)]
pub struct Dataset<'a> {
    pub(super) table: &'a Table,
    pub(super) targets: &'a [f64],
    weights: Option<&'a [f64]>,
}

impl<'a> Dataset<'a> {
    /// A target for each row of `table`.
    pub fn new(table: &'a Table, targets: &'a [f64]) -> Self {
        Self { table, targets, weights: None }
    }

    /// Multiplies each row's loss by its weight, from 0 to 1e9.
    #[must_use]
    pub fn with_weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Checks that `loss` can be taken of the rows, and returns their weights.
    pub(super) fn checked_weights(&self, loss: Loss) -> Result<Vec<f64>, Error> {
        self.table.check_training(self.targets)?;
        loss.check_targets(self.targets)?;
        let weights = self.weights.map_or_else(|| vec![1.0; self.targets.len()], <[f64]>::to_vec);
        Error::require_length("weights", self.table.rows(), weights.len())?;
        check_values(&weights, "the weight", "from 0 to 1e9", |w| (0.0..=1e9).contains(&w))?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::NoRows);
        }
        Ok(weights)
    }
}

pub(super) fn weighted_mean(values: &[f64], weights: &[f64]) -> f64 {
    values.iter().zip(weights).map(|(v, w)| v * w).sum::<f64>() / weights.iter().sum::<f64>()
}
