//! `foresched._native`: conversions between Python's values and the library's.
//!
//! The typed and documented interface is the package in `python/foresched`. It turns every kind of
//! table into NumPy arrays before it calls this module.

mod bayes;
mod booster;
mod convert;
mod files;
mod jobs;
mod predictor;
mod series;
mod sim;
mod watch;
mod workflow;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::bayes::{
        discrete::DiscreteNetwork, gaussian::GaussianNetwork, kert::Distribution,
        kert::WorkflowModel, traces::Traces,
    };
    #[pymodule_export]
    use crate::booster::Trees;
    #[pymodule_export]
    use crate::convert::objects::{encode_objects, numbers_of_objects};
    #[pymodule_export]
    use crate::jobs::{Jobs, submission::Submission};
    #[pymodule_export]
    use crate::predictor::Predictor;
    #[pymodule_export]
    use crate::series::Series;
    #[pymodule_export]
    use crate::sim::{
        cluster::Cluster,
        driven::Simulation,
        evaluate::evaluate,
        replay::{compare, compare_sites, simulate},
        report::{advise, report},
        schedule::fates,
        site::Site,
    };
    #[pymodule_export]
    use crate::workflow::{History, Run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
