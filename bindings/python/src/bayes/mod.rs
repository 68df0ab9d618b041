//! Bayesian networks, and response times from workflows and traces.

pub(crate) mod discrete;
pub(crate) mod gaussian;
pub(crate) mod kert;
pub(crate) mod traces;

use foresched::bayes::{self, Dag, K2, Table};
use pyo3::prelude::*;

use crate::convert::columns::Frame;
use crate::convert::options::Options;
use crate::convert::refused;

/// The numeric columns of `frame`.
fn measurements(frame: &Frame<'_>) -> PyResult<Table> {
    for column in &frame.numbers {
        for row in 0..frame.rows {
            column.read(row, "a finite number", |value| value.is_finite().then_some(()))?;
        }
    }
    Table::from_columns(frame.numbers.iter().map(|it| (it.name, it.values.to_vec())))
        .map_err(refused)
}

/// A network's edges as the options give them, or how to search for them.
enum Structure {
    Given(Vec<(String, String)>),
    Searched(K2),
}

impl Structure {
    fn new(options: &Options<'_>) -> PyResult<Self> {
        Ok(match options.get("edges")? {
            Some(edges) => Self::Given(edges),
            None => Self::Searched(K2::default().max_parents(options.require("max_parents")?)),
        })
    }

    fn dag<'a>(
        self,
        variables: impl Iterator<Item = &'a str>,
        search: impl FnOnce(K2) -> bayes::Result<Dag>,
    ) -> PyResult<Dag> {
        match self {
            Self::Given(edges) => Dag::new(variables, edges).map_err(refused),
            Self::Searched(k2) => search(k2.order(variables)).map_err(refused),
        }
    }
}

fn edges(dag: &Dag) -> Vec<(String, String)> {
    dag.edges().map(|(parent, child)| (parent.into(), child.into())).collect()
}
