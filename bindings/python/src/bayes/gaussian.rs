//! Linear-Gaussian networks.

use foresched::bayes::gaussian::{self, GaussianLearner};
use pyo3::prelude::*;

use super::{Structure, edges, measurements};
use crate::convert::columns::{Frame, NamedColumns};
use crate::convert::options::Options;
use crate::convert::refused;
use crate::watch::Watch;

#[pyclass(frozen, module = "foresched._native")]
pub(crate) struct GaussianNetwork(gaussian::GaussianNetwork);

#[pymethods]
impl GaussianNetwork {
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        serde_json::from_str(text).map(Self).map_err(refused)
    }

    #[staticmethod]
    fn fit(columns: NamedColumns<'_>, options: Options<'_>) -> PyResult<Self> {
        let (frame, structure) = (Frame::new(&columns)?, Structure::new(&options)?);
        let watch = Watch::new(&options)?;
        watch.run_aside(options.py(), || {
            let (table, names) = (measurements(&frame)?, frame.numbers.iter().map(|it| it.name));
            let dag = structure
                .dag(names, |k2| k2.gaussian_watched(&table, &mut watch.task("searching")))?;
            let learned =
                GaussianLearner::default().fit_watched(&dag, &table, &mut watch.task("learning"));
            learned.map(Self).map_err(refused)
        })
    }

    fn to_json(&self) -> PyResult<String> {
        serde_json::to_string(&self.0).map_err(refused)
    }

    fn edges(&self) -> Vec<(String, String)> {
        edges(self.0.dag())
    }

    fn intervene(&self, settings: Vec<(String, f64)>) -> PyResult<Self> {
        self.0.intervene(&borrowed(&settings)).map(Self).map_err(refused)
    }

    /// Each variable's name, mean and variance.
    fn query(
        &self,
        py: Python<'_>,
        given: Vec<(String, f64)>,
    ) -> PyResult<Vec<(String, f64, f64)>> {
        let moments = py.detach(|| {
            let posterior = self.0.condition(&borrowed(&given))?;
            let of = |name: &String| {
                Ok((name.clone(), posterior.mean(name)?, posterior.variance(name)?))
            };
            self.0.dag().names().iter().map(of).collect::<foresched::bayes::Result<_>>()
        });
        moments.map_err(refused)
    }
}

fn borrowed(settings: &[(String, f64)]) -> Vec<(&str, f64)> {
    settings.iter().map(|(variable, value)| (&**variable, *value)).collect()
}
