use super::{Bins, Blueprint, KertBn};
use crate::{Result, Table, Workflow};

/// Builds a [`KertBn`] from a workflow and a table of times, in time proportional to the size of
/// the table.
///
/// | Kind | Each service is | Suits |
/// |---|---|---|
/// | [`continuous`](Self::continuous) | linear-Gaussian in those upstream | few rows |
/// | [`discrete`](Self::discrete) | a table over their bins | many rows, skewed times |
///
/// The table has a column for each service. A column named as the response time gives the leak,
/// which is otherwise 0, and one named as a resource makes that resource a node. Other columns are
/// ignored. Rows with missing values are used, by EM. A service that a choice passed by is missing
/// or 0 in that row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KertLearner {
    pub(super) bins: Option<Bins>,
    pub(super) leak: Option<f64>,
}

impl KertLearner {
    /// The continuous kind, which is the default.
    pub fn continuous() -> Self {
        Self::default()
    }

    /// The discrete kind.
    pub fn discrete(bins: Bins) -> Self {
        Self { bins: Some(bins), leak: None }
    }

    /// Fixes the leak's probability, from 0 to 1, where it would be learned.
    ///
    /// Its size is still learned. If no row leaks, it is as wide as the response time's own spread.
    #[must_use]
    pub fn leak(self, probability: f64) -> Self {
        Self { leak: Some(probability), ..self }
    }

    /// Learns a model centrally.
    ///
    /// # Errors
    /// A service with no column or under two values, or a setting out of range.
    pub fn fit(&self, workflow: &Workflow, times: &Table) -> Result<KertBn> {
        self.blueprint(workflow, times)?.into_fitted(times)
    }

    /// Settles what agents must agree on before they learn apart.
    ///
    /// The columns of `history` say which resources are measured. Only the discrete kind needs its
    /// rows, for bins.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn blueprint(&self, workflow: &Workflow, history: &Table) -> Result<Blueprint> {
        let mut blueprint = Blueprint::new(workflow.clone(), history.names(), self.leak)?;
        if let Some(bins) = self.bins {
            blueprint.learn_bins(history, bins)?;
        }
        Ok(blueprint)
    }
}
