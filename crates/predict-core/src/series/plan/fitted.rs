//! A model that has learned a whole series.

use super::{Plan, PlanError};
use crate::series::{Calibrated, Model, ModelKind, Outlook, Predictor};

/// A model that has seen a series up to its last value.
#[derive(Clone, Debug)]
pub struct Fitted {
    model: Calibrated<Model>,
    /// The steps from that value to the last row.
    lag: usize,
}

impl Fitted {
    /// The forecast for `steps` after the last row. It has an interval up to the horizon.
    pub fn outlook(&self, steps: usize) -> Outlook {
        self.model.outlook(self.lag.saturating_add(steps))
    }

    /// The rows in the cycle with which the values repeat, if the model has found that they do.
    pub fn period(&self) -> Option<usize> {
        self.model.predictor().period()
    }
}

impl Plan {
    /// Teaches the model every row.
    ///
    /// # Errors
    /// A setting that is out of range.
    pub fn fit(&self) -> Result<Fitted, PlanError> {
        self.fit_model(self.forecaster.model)
    }

    pub(super) fn fit_model(&self, kind: ModelKind) -> Result<Fitted, PlanError> {
        let mut model = self.forecaster.build(kind, self.settings)?;
        let mut lag = 0;
        for (&(_, value), &missed) in self.rows.iter().zip(&self.missed) {
            lag += missed + 1;
            if let Some(value) = value {
                (1..core::mem::take(&mut lag)).for_each(|_| model.observe_gap());
                model.observe(value)?;
            }
        }
        Ok(Fitted { model, lag })
    }
}
