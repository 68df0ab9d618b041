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
    /// A run cannot be seen as of the moment that was asked about.
    #[error(transparent)]
    Workflow(#[from] predict_core::workflow::Error),
    /// A what-if names a program that the workflow lacks.
    #[error("no task runs the program {0:?}")]
    UnknownProgram(String),
    /// A what-if scales a program by too much.
    #[error("the factor for {program:?} must be from 0 to 1,000, and is {factor}")]
    Scale {
        /// The program.
        program: String,
        /// The factor.
        factor: f64,
    },
    /// A what-if has too few processors for a task.
    #[error("the task {task:?} needs {needs} processors, and there would be {procs}")]
    TaskTooWide {
        /// The task's id.
        task: String,
        /// What it needs.
        needs: u32,
        /// What there would be.
        procs: u32,
    },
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
