//! Contenders side by side on one machine.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;

use predict_core::jobs::Job;
use predict_core::workflow::membership;
use sched_sim::metrics::{Interval, ResourceUse, WorkflowMetrics, compare};
use sched_sim::{Metrics, Schedule};

use super::replay::Runner;
use super::{Breakdown, Contender, JobClass, PolicyChoice, Replay};
use crate::{Error, Watcher};

/// How some contenders fared on one log.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Comparison {
    /// The machine's processors.
    pub procs: u32,
    /// How many times each contender was run.
    pub repeats: usize,
    /// Whether only the last fifth of the jobs was scored, as the paper's model had seen the rest.
    pub test_period_only: bool,
    /// How many reservations conservative backfilling held, if it was run with a limit.
    pub depth: Option<NonZeroUsize>,
    /// In the order of the contenders.
    pub results: Vec<ContenderResult>,
}

/// How one contender fared. All but `over_repeats` is of the first run, on the log as it is.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ContenderResult {
    /// What was run.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub contender: Contender,
    /// Of all the scored jobs.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub metrics: Metrics,
    /// The main figures over all the runs.
    pub over_repeats: OverRepeats,
    /// Of each class in the replay's breakdowns.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub breakdown: Vec<ClassMetrics>,
    /// The use of each resource, on a machine of nodes.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub resources: Vec<ResourceUse>,
    /// How many jobs were rejected, by the reason in words.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "BTreeMap::is_empty"))]
    pub rejections: BTreeMap<String, usize>,
    /// Of whole workflows, if jobs name theirs.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub workflows: Option<WorkflowMetrics>,
}

/// Means over the runs, with their 95% confidence intervals. Waits are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct OverRepeats {
    /// The mean bounded slowdown.
    pub bounded_slowdown: Interval,
    /// The mean wait.
    pub mean_wait: Interval,
    /// The 95th percentile of the waits.
    pub p95_wait: Interval,
    /// The longest wait.
    pub longest_wait: Interval,
}

/// The metrics of one class of jobs.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ClassMetrics {
    /// The class.
    pub class: JobClass,
    /// Its metrics.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub metrics: Metrics,
}

/// What is worked out only for the log as it is.
#[derive(Default)]
struct Details {
    breakdown: Vec<ClassMetrics>,
    resources: Vec<ResourceUse>,
    rejections: BTreeMap<String, usize>,
    workflows: Option<WorkflowMetrics>,
}

impl Replay {
    /// Runs every contender on `jobs`, which are in submit order.
    ///
    /// # Errors
    /// No jobs or no contenders, those of a simulation, too few jobs for the paper's model, and a cancellation.
    pub fn compare(
        &self,
        jobs: &[Job],
        contenders: &[Contender],
        watcher: &dyn Watcher,
    ) -> Result<Comparison, Error> {
        self.compare_and_inspect(jobs, contenders, watcher, |_, _| Ok(()))
    }

    /// The same, and shows `inspect` each contender's schedule of the log as it is.
    ///
    /// # Errors
    /// Those of [`compare`](Self::compare), and what `inspect` returns.
    pub fn compare_and_inspect<E: From<Error> + Send>(
        &self,
        jobs: &[Job],
        contenders: &[Contender],
        watcher: &dyn Watcher,
        inspect: impl Fn(&Contender, &Schedule<'_>) -> Result<(), E> + Sync,
    ) -> Result<Comparison, E> {
        if jobs.is_empty() || contenders.is_empty() {
            return Err(Error::NothingToCompare.into());
        }
        let runner = Runner::new(self, jobs, contenders, watcher)?;
        let is_scored = |job: &Job| runner.is_scored(job);
        let runs =
            compare(jobs, contenders, self.repeats, self.seed, |contender, repeat, jobs| {
                let schedule = runner.run(contender, jobs)?;
                let mut details = Details::default();
                if repeat == 0 {
                    inspect(contender, &schedule)?;
                    details = self.details(&schedule, is_scored);
                }
                Ok::<_, E>((schedule.metrics_where(is_scored), details))
            })?;
        let results = contenders.iter().cloned().zip(runs).map(|(contender, mut runs)| {
            let over = |figure: fn(&Metrics) -> f64| {
                Interval::of(runs.iter().map(|(metrics, _)| figure(metrics)))
            };
            let over_repeats = OverRepeats {
                bounded_slowdown: over(|metrics| metrics.bounded_slowdown),
                mean_wait: over(|metrics| metrics.wait.mean),
                p95_wait: over(|metrics| metrics.wait.p95),
                longest_wait: over(|metrics| metrics.wait.max),
            };
            let (metrics, Details { breakdown, resources, rejections, workflows }) =
                runs.swap_remove(0);
            ContenderResult {
                contender,
                metrics,
                over_repeats,
                breakdown,
                resources,
                rejections,
                workflows,
            }
        });
        let has_conservative =
            contenders.iter().any(|contender| contender.policy == PolicyChoice::Conservative);
        Ok(Comparison {
            procs: self.settings.procs,
            repeats: self.repeats.get(),
            test_period_only: runner.test_period.is_some(),
            depth: self.depth.filter(|_| has_conservative),
            results: results.collect(),
        })
    }

    fn details(&self, schedule: &Schedule<'_>, is_scored: impl Fn(&Job) -> bool + Copy) -> Details {
        fn named<K>(classes: Vec<(K, Metrics)>, class: fn(K) -> JobClass) -> Vec<ClassMetrics> {
            classes
                .into_iter()
                .map(|(key, metrics)| ClassMetrics { class: class(key), metrics })
                .collect()
        }
        let classes = self.breakdowns.iter().flat_map(|breakdown| match breakdown {
            Breakdown::Size => named(schedule.metrics_by_size(is_scored), JobClass::Size),
            Breakdown::Length => named(schedule.metrics_by_length(is_scored), JobClass::Length),
            Breakdown::Partition => named(schedule.metrics_by_partition(is_scored), |name| {
                JobClass::Partition(name.to_string())
            }),
            Breakdown::Cause => named(metrics_by_cause(schedule, is_scored), JobClass::Cause),
        });
        Details {
            breakdown: classes.collect(),
            resources: schedule.resource_use(),
            rejections: schedule.rejection_counts(),
            workflows: (schedule.jobs().iter().any(|job| membership(&job.submission).is_some()))
                .then(|| schedule.workflow_metrics()),
        }
    }
}

fn metrics_by_cause(
    schedule: &Schedule<'_>,
    is_scored: impl Fn(&Job) -> bool,
) -> Vec<(String, Metrics)> {
    let waited = schedule.jobs().iter().zip(schedule.wait_causes());
    let causes: HashMap<_, _> =
        waited.filter_map(|(job, cause)| Some((job.submission.id, cause?))).collect();
    let names: BTreeMap<_, _> =
        causes.values().map(|&cause| (schedule.cause_name(cause), cause)).collect();
    let class = |(name, cause): (&str, _)| {
        let is_chosen =
            |job: &Job| is_scored(job) && causes.get(&job.submission.id) == Some(&cause);
        (name.to_owned(), schedule.metrics_where(is_chosen))
    };
    names.into_iter().map(class).collect()
}
