use nalgebra::{DMatrix, DVector};
use predict_core::Progress;

use super::scaling::Scaling;
use crate::{Error, Model, Regressor, Table};

/// The ridge penalty, in rows. It only settles columns that repeat each other, as one-hot ones do.
const RIDGE: f64 = 1e-3;
const SUPPORT_VECTOR_STEPS: usize = 50;

/// A linear model on standardised numeric columns. A missing value counts as its column's mean.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Linear {
    /// Minimises the squared error.
    LeastSquares,
    /// Support vector regression with C = 1 on the standardised target, solved in the primal by
    /// reweighted least squares.
    SupportVector {
        /// The error that costs nothing, in the target's units: 0 or more.
        tube: f64,
    },
}

struct LinearModel {
    scaling: Scaling,
    /// One for each column, and then the intercept.
    weights: DVector<f64>,
}

/// A row's values that are not 0, by column, ending with a 1 for the intercept.
type SparseRow = Vec<(usize, f64)>;

fn sparse_row(scaling: &Scaling, table: &Table, row: usize) -> SparseRow {
    scaling.row(table, row).chain([1.0]).enumerate().filter(|&(_, value)| value != 0.0).collect()
}

fn dot(row: &SparseRow, weights: &DVector<f64>) -> f64 {
    row.iter().map(|&(column, value)| value * weights[column]).sum()
}

/// Weighted ridge regression by the normal equations. `aim` gives a row's target and its weight.
fn solve(
    rows: &[SparseRow],
    width: usize,
    ridge: f64,
    aim: impl Fn(usize) -> (f64, f64),
) -> DVector<f64> {
    let mut gram = DMatrix::from_diagonal_element(width + 1, width + 1, ridge);
    gram[(width, width)] = 0.0;
    let mut moments = DVector::zeros(width + 1);
    for (index, row) in rows.iter().enumerate() {
        let (target, weight) = aim(index);
        for (first, &(column, value)) in row.iter().enumerate() {
            moments[column] += weight * value * target;
            for &(other, other_value) in &row[first..] {
                gram[(other, column)] += weight * value * other_value;
            }
        }
    }
    gram.fill_upper_triangle_with_lower_triangle();
    gram.lu().solve(&moments).unwrap_or_else(|| DVector::zeros(width + 1))
}

impl Regressor for Linear {
    fn fit_model(
        &self,
        table: &Table,
        targets: &[f64],
        progress: &mut dyn Progress,
    ) -> Result<Box<dyn Model>, Error> {
        let scaling = Scaling::fit(table, targets)?;
        let rows: Vec<SparseRow> =
            (0..table.rows()).map(|row| sparse_row(&scaling, table, row)).collect();
        let mut weights = solve(&rows, scaling.width(), RIDGE, |row| (targets[row], 1.0));

        if let Self::SupportVector { tube } = *self {
            Error::require((0.0..=1e15).contains(&tube), "tube", "from 0 to 1e15", tube)?;
            let spread = DVector::from_column_slice(targets).variance().sqrt().max(1e-9);
            for step in 0..SUPPORT_VECTOR_STEPS {
                progress.report(step, SUPPORT_VECTOR_STEPS)?;
                // Twice the loss is |e - tube| + |e + tube|, less a constant. Each term lies under
                // the parabola that touches it at the current error, and the two add up to one.
                weights = solve(&rows, scaling.width(), 1.0, |row| {
                    let error = targets[row] - dot(&rows[row], &weights);
                    let [above, below] = [error - tube, error + tube]
                        .map(|miss| 0.5 / (miss.abs() / spread).max(1e-4));
                    (targets[row] - tube * (above - below) / (above + below), above + below)
                });
            }
        }
        Ok(Box::new(LinearModel { scaling, weights }))
    }
}

impl Model for LinearModel {
    fn predict(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let table = &*table.arranged(&self.scaling.columns)?;
        let predict = |row| dot(&sparse_row(&self.scaling, table, row), &self.weights);
        Ok((0..table.rows()).map(predict).collect())
    }
}
