//! How whole workflows fared.

use predict_core::jobs::{Distribution, JobId, Seconds};
use predict_core::workflow::{membership, workflows_among};
use rustc_hash::FxHashMap;

use crate::{Fate, Schedule};

/// What happened to one workflow. Its jobs share a
/// [`MEMBERSHIP`](predict_core::workflow::MEMBERSHIP), or depend on one another.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WorkflowOutcome {
    /// The places of its jobs among those simulated.
    pub jobs: Vec<usize>,
    /// When the first of them was submitted.
    pub arrived: Seconds,
    /// When the last ended; `None` if one was rejected or killed.
    pub ended: Option<Seconds>,
    /// The least seconds that it could have taken with the machine to itself: its critical path, or
    /// its work over the processors if that is more.
    pub alone: f64,
}

impl WorkflowOutcome {
    /// The seconds from its arrival to its end.
    pub fn time(&self) -> Option<f64> {
        Some((self.ended? - self.arrived).as_f64())
    }

    /// Its time over its time [`alone`](Self::alone), at least 1, with under 10 s counted as 10 s.
    pub fn slowdown(&self) -> Option<f64> {
        Some((self.time()? / self.alone.max(10.0)).max(1.0))
    }
}

/// How the workflows of a schedule fared. Times are in seconds, and 0 if none finished.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WorkflowMetrics {
    /// The workflows all of whose jobs ran to their ends. The other figures are of these.
    pub finished: usize,
    /// Those of which a job was rejected or killed.
    pub unfinished: usize,
    /// From a workflow's arrival to its last end.
    pub time: Distribution,
    /// The mean of [`WorkflowOutcome::slowdown`].
    pub slowdown: f64,
    /// The greatest of them.
    pub worst_slowdown: f64,
}

impl Schedule<'_> {
    /// Each workflow, in the order of arrival. A lone job counts only if it names its workflow.
    pub fn workflows(&self) -> Vec<WorkflowOutcome> {
        let mut workflows = workflows_among(self.jobs().iter().map(|job| &job.submission));
        let is_named = |job: usize| membership(&self.jobs()[job].submission).is_some();
        workflows.retain(|jobs| jobs.len() > 1 || is_named(jobs[0]));
        workflows.into_iter().map(|jobs| self.outcome_of(jobs)).collect()
    }

    /// The figures of all its [`workflows`](Self::workflows).
    pub fn workflow_metrics(&self) -> WorkflowMetrics {
        let workflows = self.workflows();
        let slowdowns = Vec::from_iter(workflows.iter().filter_map(WorkflowOutcome::slowdown));
        let times = Vec::from_iter(workflows.iter().filter_map(WorkflowOutcome::time));
        WorkflowMetrics {
            finished: times.len(),
            unfinished: workflows.len() - times.len(),
            time: Distribution::of(times).unwrap_or_default(),
            slowdown: slowdowns.iter().sum::<f64>() / slowdowns.len().max(1) as f64,
            worst_slowdown: slowdowns.into_iter().fold(0.0, f64::max),
        }
    }

    fn outcome_of(&self, jobs: Vec<usize>) -> WorkflowOutcome {
        let mut runs = Vec::from_iter(jobs.iter().filter_map(|&job| self.run(job)));
        let is_whole =
            runs.len() == jobs.len() && runs.iter().all(|run| run.fate == Fate::Finished);
        // A parent ends before its child does, whenever the two were submitted.
        runs.sort_by_key(|run| run.end);
        let mut paths = FxHashMap::<JobId, f64>::default();
        let (mut longest, mut work) = (0.0_f64, 0.0);
        for run in &runs {
            let parents = run.job.submission.dependencies().iter();
            let before = parents.filter_map(|parent| paths.get(&parent.job).copied());
            let path = before.fold(0.0, f64::max) + run.runtime.as_f64();
            paths.insert(run.job.submission.id, path);
            longest = longest.max(path);
            work += f64::from(run.procs) * run.runtime.as_f64();
        }
        WorkflowOutcome {
            arrived: self.jobs()[jobs[0]].submission.time,
            ended: runs.last().filter(|_| is_whole).map(|run| run.end),
            alone: longest.max(work / f64::from(self.procs())),
            jobs,
        }
    }
}
