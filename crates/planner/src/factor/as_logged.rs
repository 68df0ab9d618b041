//! The forecasts that jobs would have had when they were really submitted.

use std::sync::Arc;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Job, JobId, Submission};
use runtime_ml::evaluate::replay;
use runtime_ml::learned::{Learned, RefitAtOnce};
use rustc_hash::FxHashMap;

use crate::{Error, Watcher};

/// Only so many of the latest jobs are learned from. More would add time and little else.
pub(crate) const MOST_JOBS: usize = 100_000;

/// One for each of a log's latest [`MOST_JOBS`]. Learning costs more than a simulation, so choosing a
/// rule and scoring the forecasts share these.
pub(crate) struct AsLogged(pub(crate) Vec<Option<Forecast>>);

/// Gives each job the forecast that it had.
#[derive(Clone)]
pub(super) struct ById(Arc<FxHashMap<JobId, Forecast>>);

impl AsLogged {
    /// Give it the jobs as they were logged, since that is all that a live predictor sees.
    pub(crate) fn learn(
        jobs: &[Job],
        learned: &Learned,
        watcher: &dyn Watcher,
    ) -> Result<Self, Error> {
        let (jobs, mut learned) = (latest(jobs, MOST_JOBS), RefitAtOnce(learned.clone()));
        Ok(Self(replay(jobs, &mut learned, &mut *watcher.begin("learning"))?))
    }

    /// For the first `count` of `jobs`, which are the log's latest.
    pub(super) fn by_id(&self, jobs: &[Job], count: usize) -> ById {
        let pairs = jobs[..count].iter().zip(latest(&self.0, jobs.len()));
        ById(Arc::new(pairs.filter_map(|(job, &it)| Some((job.submission.id, it?))).collect()))
    }
}

impl RuntimePredictor for ById {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        self.0.get(&job.id).copied()
    }
}

pub(crate) fn latest<T>(all: &[T], most: usize) -> &[T] {
    &all[all.len().saturating_sub(most)..]
}
