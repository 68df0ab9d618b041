use predict_core::Progress;

use crate::{Error, Table};

/// A way to fit a model to the rows of a table.
///
/// Everything that it derives from data, such as an encoding or a scale, comes from the rows that
/// it is fitted on.
pub trait Regressor: Send + Sync {
    /// Fits a model that predicts `targets` from `table`.
    ///
    /// # Errors
    /// A table or targets that it cannot learn from, or a cancellation.
    fn fit_model(
        &self,
        table: &Table,
        targets: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<Box<dyn Model>, Error>;
}

/// A fitted [`Regressor`].
pub trait Model: Send + Sync {
    /// A prediction for each row of `table`, in which it finds its columns by name.
    ///
    /// # Errors
    /// [`Error::MissingColumn`], or [`Error::Length`] if those with no name are too few or many.
    fn predict(&self, table: &Table) -> Result<Vec<f64>, Error>;
}
