//! Policies and sources of estimates, by name or written in Python.

use foresched::planner::compare::{Contender, Estimates, PolicyChoice};
use foresched::predict::RuntimePredictor;
use foresched::predict::jobs::{Job, LastTwo, Oracle, Requested};
use foresched::runtime::learned::RefitAtOnce;
use pyo3::prelude::*;

use super::cluster::PythonPolicy;
use crate::convert::options::Options;
use crate::convert::{choose_displayed, refused};
use crate::jobs::Jobs;
use crate::jobs::submission::PythonPredictor;
use crate::watch::Watch;

const POLICIES: [PolicyChoice; 10] = [
    PolicyChoice::Fcfs,
    PolicyChoice::Sjf,
    PolicyChoice::Srtf,
    PolicyChoice::Easy,
    PolicyChoice::EasySjbf,
    PolicyChoice::Conservative,
    PolicyChoice::Predictive,
    PolicyChoice::Site,
    PolicyChoice::SitePredictive,
    PolicyChoice::Workflow,
];
const ESTIMATES: [Estimates; 5] = [
    Estimates::Requested,
    Estimates::Actual,
    Estimates::LastTwo,
    Estimates::Paper,
    Estimates::Learned,
];

#[derive(FromPyObject)]
pub(crate) enum Choice {
    Named(String),
    /// A name, and a function that gives the object for each run.
    Own(String, Py<PyAny>),
}

/// With no estimates, the policy gets its usual ones.
pub(super) fn contender(
    (policy, estimates): (Choice, Option<Choice>),
    table: &Jobs,
    watch: &Watch,
) -> PyResult<Contender> {
    let policy = match policy {
        Choice::Named(name) => choose_displayed("policy", &name, POLICIES)?,
        Choice::Own(name, make) => {
            let (table, watch) = (table.clone(), watch.clone());
            PolicyChoice::own(name, move || PythonPolicy {
                function: watch.call(|py| make.call0(py)).ok(),
                table: table.clone(),
                watch: watch.clone(),
            })
        }
    };
    let estimates = match estimates {
        None => return Ok(policy.into()),
        Some(Choice::Named(name)) => choose_displayed("estimates", &name, ESTIMATES)?,
        Some(Choice::Own(name, make)) => {
            let (table, watch) = (table.clone(), watch.clone());
            Estimates::own(name, move || python_predictor(&make, &table, &watch))
        }
    };
    Ok(Contender::new(policy, estimates))
}

pub(super) fn python_predictor(make: &Py<PyAny>, table: &Jobs, watch: &Watch) -> PythonPredictor {
    let object = watch.call(|py| make.call0(py)).ok();
    PythonPredictor { object, table: table.clone(), watch: watch.clone() }
}

/// A built-in predictor that a Python object can own and copy.
pub(super) trait Estimator: RuntimePredictor + Send {
    fn boxed_clone(&self) -> Box<dyn Estimator>;
}

impl<P: RuntimePredictor + Clone + Send + 'static> Estimator for P {
    fn boxed_clone(&self) -> Box<dyn Estimator> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Estimator> {
    fn clone(&self) -> Self {
        (**self).boxed_clone()
    }
}

/// The predictor called `name`, for a caller that drives it without a comparison.
pub(super) fn estimator(
    name: &str,
    jobs: &[Job],
    options: &Options<'_>,
) -> PyResult<Box<dyn Estimator>> {
    Ok(match choose_displayed("estimates", name, ESTIMATES)? {
        Estimates::Requested => Box::new(Requested),
        Estimates::Actual => Box::new(Oracle::new(jobs)),
        Estimates::LastTwo => Box::new(LastTwo::default()),
        Estimates::Learned => Box::new(RefitAtOnce(options.learned()?)),
        other => {
            return Err(refused(format_args!(
                "only simulate and compare take the estimates {other}"
            )));
        }
    })
}
