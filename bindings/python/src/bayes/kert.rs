//! KERT-BN: response times from a workflow's formula and a table of its services' times.

use std::sync::Arc;

use foresched::bayes::Workflow;
use foresched::bayes::kert::{
    self, Bins, KertBn, KertLearner, Opportunity, Query, ResponseModel, SpeedUp,
};
use pyo3::prelude::*;

use super::measurements;
use crate::convert::columns::{Frame, NamedColumns};
use crate::convert::options::{Options, probability};
use crate::convert::{choose, refused};
use crate::watch::abandonable;

const SPEED_UPS: [(&str, SpeedUp); 3] =
    [("own", SpeedUp::Own), ("downstream", SpeedUp::Downstream), ("condition", SpeedUp::Condition)];

/// The distribution of one time.
#[pyclass(frozen, module = "foresched.latency")]
pub(crate) struct Distribution(pub(super) kert::Distribution);

#[pymethods]
impl Distribution {
    /// The mean.
    #[getter]
    fn mean(&self) -> f64 {
        self.0.mean()
    }

    /// The standard deviation.
    #[getter]
    fn sd(&self) -> f64 {
        self.0.sd()
    }

    /// How far another seed would move the mean, as a standard error. It is 0 if that is exact.
    #[getter]
    fn mean_error(&self) -> f64 {
        self.0.mean_error()
    }

    /// The time that a share `level` of requests stay within.
    fn quantile(&self, level: f64) -> PyResult<f64> {
        Ok(self.0.quantile(probability("level", level)?))
    }

    /// The chance of a time above `threshold`.
    fn exceedance(&self, threshold: f64) -> f64 {
        self.0.exceedance(threshold)
    }

    fn __repr__(&self) -> String {
        format!("Distribution(mean={:?}, sd={:?})", self.mean(), self.sd())
    }
}

/// An [`Opportunity`], as a dict.
#[derive(IntoPyObject)]
pub(crate) struct Gain {
    service: String,
    gain: f64,
    gain_error: f64,
    critical: Option<f64>,
    after: Distribution,
}

impl From<Opportunity> for Gain {
    fn from(
        Opportunity { service, gain, gain_error, critical, response, .. }: Opportunity,
    ) -> Self {
        Self { service, gain, gain_error, critical, after: Distribution(response) }
    }
}

#[pyclass(frozen, module = "foresched._native")]
pub(crate) struct WorkflowModel(Arc<KertBn>);

#[pymethods]
impl WorkflowModel {
    /// The names of a formula's services, and of the columns that it may also use.
    #[staticmethod]
    fn columns_of(formula: &str) -> PyResult<(Vec<String>, Vec<String>)> {
        let workflow: Workflow = formula.parse().map_err(refused)?;
        let resources = workflow.resources().iter().map(|resource| resource.name.clone());
        Ok((workflow.services().to_vec(), resources.chain([workflow.response().into()]).collect()))
    }

    #[staticmethod]
    fn fit(formula: &str, columns: NamedColumns<'_>, options: Options<'_>) -> PyResult<Self> {
        let workflow: Workflow = formula.parse().map_err(refused)?;
        let times = measurements(&Frame::new(&columns)?)?;
        let bins = options.get("bins")?.map_or(Bins::Auto, Bins::Count);
        let kinds =
            [("continuous", KertLearner::continuous()), ("discrete", KertLearner::discrete(bins))];
        let mut learner = choose("kind", &options.require::<String>("kind")?, kinds)?;
        if let Some(leak) = options.get("leak")? {
            learner = learner.leak(leak);
        }
        let model =
            abandonable(options.py(), move || learner.fit(&workflow, &times).map_err(refused))?;
        Ok(Self(Arc::new(model)))
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        Ok(Self(Arc::new(serde_json::from_str(text).map_err(refused)?)))
    }

    fn to_json(&self) -> PyResult<String> {
        serde_json::to_string(&*self.0).map_err(refused)
    }

    fn query(&self, options: Options<'_>) -> PyResult<Vec<(String, Distribution)>> {
        let (model, query) = (Arc::clone(&self.0), query(&options)?);
        let answer = abandonable(options.py(), move || model.query(&query).map_err(refused))?;
        Ok(answer.iter().map(|(name, time)| (name.into(), Distribution(time.clone()))).collect())
    }

    fn rank(&self, options: Options<'_>) -> PyResult<Vec<Gain>> {
        let (model, query, factor) =
            (Arc::clone(&self.0), query(&options)?, options.require("factor")?);
        let ranking =
            abandonable(options.py(), move || model.rank(&query, factor).map_err(refused))?;
        Ok(ranking.into_iter().map(Gain::from).collect())
    }
}

fn query(options: &Options<'_>) -> PyResult<Query> {
    let mut query = Query::new().seed(options.or_default("seed")?);
    for (variable, value) in options.or_default::<Vec<(String, f64)>>("given")? {
        query = query.given(variable, value);
    }
    for (service, factor) in options.or_default::<Vec<(String, f64)>>("scale")? {
        query = query.scale(service, factor);
    }
    if let Some(name) = options.get::<String>("speed_up")? {
        query = query.speed_up(choose("speed_up", &name, SPEED_UPS)?);
    }
    if let Some(samples) = options.get("samples")? {
        query = query.samples(samples);
    }
    Ok(query)
}
