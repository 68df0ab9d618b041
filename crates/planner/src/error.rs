use predict_core::Cancelled;
use sched_sim::site::SiteError;
use sched_sim::site::hostlist::HostListError;

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A simulation could not be set up, or could not go on.
    #[error(transparent)]
    Simulation(sched_sim::Error),
    /// A predictor could not be fitted or scored.
    #[error(transparent)]
    Prediction(runtime_ml::Error),
    /// A site cannot be simulated.
    #[error(transparent)]
    Site(#[from] SiteError),
    /// A list of nodes cannot be read.
    #[error(transparent)]
    HostList(#[from] HostListError),
    /// A list of nodes names one that the site lacks.
    #[error("the site has no node {0:?}")]
    UnknownNode(String),
    /// The dependency of a new job cannot be followed.
    #[error("--dependency: expected {expected}, found {text:?}")]
    Dependency {
        /// The start of it.
        text: String,
        /// What it lacks.
        expected: &'static str,
    },
    /// Too few jobs, contenders or sites were given.
    #[error("a comparison needs a job and a contender, and one of sites needs two sites")]
    NothingToCompare,
    /// Each job is rejected by one of the sites that were to be compared.
    #[error("no job can run on all of these sites; simulate each alone to see why")]
    NoCommonJobs,
    /// The caller stopped the work, in whichever crate it then was.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl From<sched_sim::Error> for Error {
    fn from(error: sched_sim::Error) -> Self {
        match error {
            sched_sim::Error::Cancelled(cancelled) => Self::Cancelled(cancelled),
            error => Self::Simulation(error),
        }
    }
}

impl From<runtime_ml::Error> for Error {
    fn from(error: runtime_ml::Error) -> Self {
        match error {
            runtime_ml::Error::Cancelled(cancelled) => Self::Cancelled(cancelled),
            error => Self::Prediction(error),
        }
    }
}
