//! Networks of variables with named states.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foresched::bayes::discrete::{
    self, Cases, DiscreteLearner, JunctionTree, Marginals, Prior, Variable,
};
use foresched::formats::bif;
use pyo3::prelude::*;

use super::{Structure, edges};
use crate::convert::columns::{Frame, NamedColumns};
use crate::convert::options::Options;
use crate::convert::output::Arrays;
use crate::convert::refused;
use crate::files;
use crate::watch::{Watch, abandonable};

#[pyclass(frozen, module = "foresched._native")]
pub(crate) struct DiscreteNetwork {
    network: Arc<discrete::DiscreteNetwork>,
    /// Compiled at the first exact query.
    tree: OnceLock<JunctionTree>,
}

/// Each variable with the probability of each of its states.
type Probabilities = Vec<(String, Vec<(String, f64)>)>;

#[pymethods]
impl DiscreteNetwork {
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        serde_json::from_str(text).map(Self::of).map_err(refused)
    }

    #[staticmethod]
    fn read(options: Options<'_>) -> PyResult<Self> {
        let (path, watch) = (options.require::<PathBuf>("path")?, Watch::new(&options)?);
        watch.run(options.py(), || files::read(&path, &watch, bif::read)).map(Self::of)
    }

    #[staticmethod]
    fn fit(columns: NamedColumns<'_>, options: Options<'_>) -> PyResult<Self> {
        let (frame, structure) = (Frame::new(&columns)?, Structure::new(&options)?);
        let prior = Prior::EquivalentSamples(options.require("equivalent_samples")?);
        let learner = DiscreteLearner::default().prior(prior).seed(options.or_default("seed")?);
        let watch = Watch::new(&options)?;
        watch.run_aside(options.py(), || {
            let cases = cases(&frame).map_err(refused)?;
            let names = frame.texts.iter().map(|column| column.name);
            let dag = structure
                .dag(names, |k2| k2.discrete_watched(&cases, &mut watch.task("searching")))?;
            learner
                .fit_watched(&dag, &cases, &mut watch.task("learning"))
                .map(Self::of)
                .map_err(refused)
        })
    }

    fn to_json(&self) -> PyResult<String> {
        serde_json::to_string(&*self.network).map_err(refused)
    }

    fn to_bif(&self) -> PyResult<String> {
        let mut text = Vec::new();
        bif::write(&self.network, &mut text).map_err(refused)?;
        String::from_utf8(text).map_err(refused)
    }

    fn edges(&self) -> Vec<(String, String)> {
        edges(self.network.dag())
    }

    fn intervene(&self, settings: Vec<(String, String)>) -> PyResult<Self> {
        self.network.intervene(&borrowed(&settings)).map(Self::of).map_err(refused)
    }

    /// The marginals, and log10 of the probability of the evidence.
    fn query(&self, options: Options<'_>) -> PyResult<(Probabilities, f64)> {
        let given = options.or_default::<Vec<(String, String)>>("given")?;
        if let Some(samples) = options.get("samples")? {
            let (network, seed) = (Arc::clone(&self.network), options.or_default("seed")?);
            return abandonable(options.py(), move || {
                let sampled = network.likelihood_weighting(&borrowed(&given), samples, seed);
                Ok(probabilities(sampled.map_err(refused)?.marginals()))
            });
        }
        options.py().detach(|| {
            let tree = match self.tree.get() {
                Some(tree) => tree,
                None => {
                    let compiled = JunctionTree::compile(&self.network).map_err(refused)?;
                    self.tree.get_or_init(|| compiled)
                }
            };
            Ok(probabilities(&tree.condition(&borrowed(&given)).map_err(refused)?))
        })
    }

    fn sample<'py>(&self, options: Options<'py>) -> PyResult<Arrays<'py>> {
        let (rows, seed) = (options.require("rows")?, options.or_default("seed")?);
        let network = Arc::clone(&self.network);
        let cases = abandonable(options.py(), move || network.sample(rows, seed).map_err(refused))?;
        let arrays = Arrays::new(options.py());
        for (place, variable) in cases.variables().iter().enumerate() {
            let states = cases.rows().map(|row| row[place]);
            arrays.add_categories(variable.name(), states, |state| &variable.states()[state])?;
        }
        Ok(arrays)
    }
}

impl DiscreteNetwork {
    fn of(network: discrete::DiscreteNetwork) -> Self {
        Self { network: Arc::new(network), tree: OnceLock::new() }
    }
}

fn cases(frame: &Frame<'_>) -> foresched::bayes::Result<Cases> {
    let variables = frame.texts.iter().map(|column| Variable::new(column.name, column.distinct));
    let mut cases = Cases::new(variables.collect::<Result<Vec<_>, _>>()?)?;
    let mut states = Vec::new();
    for row in 0..frame.rows {
        states.clear();
        states.extend(frame.texts.iter().map(|column| column.code(row)));
        cases.push_positions(&states)?;
    }
    Ok(cases)
}

fn borrowed(settings: &[(String, String)]) -> Vec<(&str, &str)> {
    settings.iter().map(|(variable, state)| (&**variable, &**state)).collect()
}

fn probabilities(marginals: &Marginals) -> (Probabilities, f64) {
    let named = marginals.iter().map(|(variable, probabilities)| {
        let states = variable.states().iter().cloned();
        (variable.name().into(), states.zip(probabilities.iter().copied()).collect())
    });
    (named.collect(), marginals.log10_evidence())
}
