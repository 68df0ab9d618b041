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

/// Learning costs more than a simulation, so whatever can do with one set of forecasts shares this.
#[derive(Clone)]
pub(crate) struct AsLogged(Arc<FxHashMap<JobId, Forecast>>);

impl AsLogged {
    /// Of the latest [`MOST_JOBS`].
    pub(crate) fn learn(
        jobs: &[Job],
        learned: &Learned,
        watcher: &dyn Watcher,
    ) -> Result<Self, Error> {
        let (jobs, mut learned) = (latest(jobs, MOST_JOBS), RefitAtOnce(learned.clone()));
        let forecasts = replay(jobs, &mut learned, &mut *watcher.begin("learning"))?;
        let by_id =
            jobs.iter().zip(forecasts).filter_map(|(job, it)| Some((job.submission.id, it?)));
        Ok(Self(Arc::new(by_id.collect())))
    }
}

impl RuntimePredictor for AsLogged {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        self.0.get(&job.id).copied()
    }
}

pub(crate) fn latest(jobs: &[Job], most: usize) -> &[Job] {
    &jobs[jobs.len().saturating_sub(most)..]
}
