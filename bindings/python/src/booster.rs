//! The gradient booster.

use foresched::predict::Probability;
use foresched::runtime::Table;
use foresched::runtime::boost::{BoostedTrees, Booster, BoosterParams, Dataset, Loss};
use numpy::ndarray::{ArrayView2, Axis};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::columns::{Frame, NamedColumns};
use crate::convert::options::Options;
use crate::convert::{choose, refused};
use crate::watch::Watch;

/// The rows of a matrix that are turned into columns at a time, so that they stay in the cache.
const BLOCK: usize = 512;

#[derive(FromPyObject)]
pub(crate) enum Features<'py> {
    Doubles(PyReadonlyArray2<'py, f64>, Vec<String>),
    Singles(PyReadonlyArray2<'py, f32>, Vec<String>),
    Columns(NamedColumns<'py>),
}

impl Features<'_> {
    fn table(&self, py: Python<'_>) -> PyResult<Table> {
        match self {
            Self::Doubles(matrix, names) => {
                let matrix = matrix.as_array();
                py.detach(|| from_matrix(matrix, names, |value| value as f32))
            }
            Self::Singles(matrix, names) => {
                let matrix = matrix.as_array();
                py.detach(|| from_matrix(matrix, names, |value| value))
            }
            Self::Columns(columns) => {
                let frame = Frame::new(columns)?;
                py.detach(|| from_frame(&frame))
            }
        }
    }
}

fn from_matrix<T: Copy>(
    matrix: ArrayView2<'_, T>,
    names: &[String],
    narrow: impl Fn(T) -> f32,
) -> PyResult<Table> {
    let mut columns =
        Vec::from_iter((0..matrix.ncols()).map(|_| Vec::with_capacity(matrix.nrows())));
    for block in matrix.axis_chunks_iter(Axis(0), BLOCK) {
        for (column, values) in columns.iter_mut().zip(block.columns()) {
            column.extend((0..values.len()).map(|row| narrow(values[row])));
        }
    }
    let add =
        |table: Table, (name, column): (&String, Vec<f32>)| table.with_numeric_column(name, column);
    names.iter().zip(columns).try_fold(Table::new(matrix.nrows()), add).map_err(refused)
}

fn from_frame(frame: &Frame<'_>) -> PyResult<Table> {
    let mut table = Table::new(frame.rows);
    for column in &frame.numbers {
        table = table
            .with_numeric_column(column.name, column.values.iter().copied())
            .map_err(refused)?;
    }
    for column in &frame.texts {
        let texts = (0..frame.rows).map(|row| column.get(row).unwrap_or_default());
        table = table.with_categorical_column(column.name, texts).map_err(refused)?;
    }
    Ok(table)
}

#[pyclass(frozen, module = "foresched._native")]
pub(crate) struct Trees(BoostedTrees);

#[pymethods]
impl Trees {
    /// The model, and the validation loss after each tree if there are rows to validate on.
    #[staticmethod]
    fn fit(
        features: Features<'_>,
        targets: PyReadonlyArray1<'_, f64>,
        options: Options<'_>,
    ) -> PyResult<(Self, Vec<f64>)> {
        let (py, booster, watch) = (options.py(), booster(&options)?, Watch::new(&options)?);
        let (table, targets) = (features.table(py)?, targets.as_slice()?);
        let weights = options.get::<PyReadonlyArray1<'_, f64>>("sample_weight")?;
        let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
        let validation = match options
            .get::<(Features<'_>, PyReadonlyArray1<'_, f64>)>("eval_set")?
        {
            Some((features, targets)) => Some((features.table(py)?, targets.as_slice()?.to_vec())),
            None => None,
        };
        let patience = options.require("patience")?;
        watch.run(py, || {
            let progress = &mut watch.task("growing trees");
            let Some((held_out, held_targets)) = &validation else {
                let model = match weights {
                    Some(weights) => booster.fit_weighted(&table, targets, weights, progress),
                    None => booster.fit(&table, targets, progress),
                };
                return Ok((Self(model.map_err(refused)?), Vec::new()));
            };
            let training = Dataset::new(&table, targets);
            let training = weights.map_or(training, |weights| training.with_weights(weights));
            let validation = Dataset::new(held_out, held_targets);
            let stopped = booster.fit_early_stopping(training, validation, patience, progress);
            stopped.map(|it| (Self(it.model), it.scores)).map_err(refused)
        })
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        serde_json::from_str(text).map(Self).map_err(refused)
    }

    fn to_json(&self) -> PyResult<String> {
        serde_json::to_string(&self.0).map_err(refused)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        Ok((this.get_type().getattr("from_json")?, (this.get().to_json()?,)))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        features: Features<'py>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let table = features.table(py)?;
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.predict(&table)).map_err(refused)?))
    }

    fn tree_count(&self) -> usize {
        self.0.tree_count()
    }

    /// Each column's name with the gain of its splits.
    fn gains(&self) -> Vec<(String, f64)> {
        self.0.importance().into_iter().map(|it| (it.column, it.gain)).collect()
    }
}

fn booster(options: &Options<'_>) -> PyResult<Booster> {
    let level = options.probability("quantile")?.unwrap_or(Probability::P50);
    let losses = [
        ("squared", Loss::Squared),
        ("asymmetric", Loss::Asymmetric { under: options.require("underestimate_cost")? }),
        ("quantile", Loss::Quantile { level, smoothing: options.require("smoothing")? }),
        ("tweedie", Loss::Tweedie { power: options.require("power")? }),
    ];
    let mut params = BoosterParams::default();
    params.loss = choose("loss", &options.require::<String>("loss")?, losses)?;
    options.set("trees", &mut params.trees)?;
    options.set("depth", &mut params.depth)?;
    options.set("learning_rate", &mut params.learning_rate)?;
    options.set("l2", &mut params.l2)?;
    options.set("bins", &mut params.bins)?;
    options.set("row_fraction", &mut params.row_fraction)?;
    options.set("combinations", &mut params.combinations)?;
    options.set("random_state", &mut params.seed)?;
    params.check().map_err(refused)
}
