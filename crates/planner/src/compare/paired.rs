//! Two sets of runs of the same jobs, side by side.

use std::cmp::Reverse;

use predict_core::jobs::{Job, Label, Length};
use sched_sim::metrics::{Change, Size, WaitsByClass, changes_by_class};
use sched_sim::{Metrics, Schedule};

use super::{Breakdown, JobClass};

/// How the main figures changed, run by run. Waits are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Changes {
    /// The mean wait.
    pub mean_wait: Change,
    /// The median wait.
    pub median_wait: Change,
    /// The mean wait, with each job weighed by its runtime times its processors.
    pub wait_by_work: Change,
    /// The 95th percentile of the waits.
    pub p95_wait: Change,
    /// The longest wait.
    pub longest_wait: Change,
    /// The mean bounded slowdown.
    pub bounded_slowdown: Change,
}

/// The change in the mean wait of one class of jobs.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ClassChange {
    /// The class.
    pub class: JobClass,
    /// How many jobs it has.
    pub jobs: usize,
    /// Their mean wait, in seconds.
    pub mean_wait: Change,
}

/// The change in the mean wait of each class of jobs.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WhoPays {
    /// For each size of job.
    pub by_size: Vec<ClassChange>,
    /// For each length of job.
    pub by_length: Vec<ClassChange>,
    /// For each partition, the one with the most jobs first.
    pub by_partition: Vec<ClassChange>,
    /// For each user, the one who is spared the most waiting in all first.
    pub by_user: Vec<ClassChange>,
}

/// What is kept of one run.
#[derive(Clone)]
pub(crate) struct RunFigures {
    pub(crate) metrics: Metrics,
    by_size: WaitsByClass<Size>,
    by_length: WaitsByClass<Length>,
    by_partition: WaitsByClass<String>,
    pub(crate) by_user: WaitsByClass<Label>,
}

impl RunFigures {
    pub(crate) fn of(schedule: &Schedule<'_>, is_scored: impl Fn(&Job) -> bool) -> Self {
        let partition = |job: &Job| schedule.machine()?.partition_name(job.submission.queue);
        let by_partition =
            schedule.waits_by(|run| partition(run.job).filter(|_| is_scored(run.job)));
        Self {
            metrics: schedule.metrics_where(&is_scored),
            by_size: schedule
                .waits_by(|run| is_scored(run.job).then(|| Size::of(run.job.held_procs()))),
            by_length: schedule
                .waits_by(|run| is_scored(run.job).then(|| Length::of(run.job.outcome.runtime))),
            by_partition: by_partition
                .into_iter()
                .map(|(name, waits)| (name.into(), waits))
                .collect(),
            by_user: schedule
                .waits_by(|run| run.job.submission.user.filter(|_| is_scored(run.job))),
        }
    }
}

impl Changes {
    pub(crate) fn between(before: &[RunFigures], after: &[RunFigures]) -> Self {
        let change = |figure: fn(&Metrics) -> f64| {
            let pairs = before.iter().zip(after);
            Change::of(
                pairs.map(|(before, after)| (figure(&before.metrics), figure(&after.metrics))),
            )
        };
        Self {
            mean_wait: change(|metrics| metrics.wait.mean),
            median_wait: change(|metrics| metrics.wait.median),
            wait_by_work: change(|metrics| metrics.wait_by_work),
            p95_wait: change(|metrics| metrics.wait.p95),
            longest_wait: change(|metrics| metrics.wait.max),
            bounded_slowdown: change(|metrics| metrics.bounded_slowdown),
        }
    }
}

impl WhoPays {
    pub(crate) fn between(
        before: &[RunFigures],
        after: &[RunFigures],
        name: &dyn Fn(Label) -> String,
    ) -> Self {
        let mut by_user = ClassChange::between(
            before,
            after,
            |run| &run.by_user,
            |user| JobClass::User(name(user)),
        );
        let in_all = |user: &ClassChange| user.mean_wait.by.mean * user.jobs as f64;
        by_user.sort_by(|a, b| in_all(a).total_cmp(&in_all(b)));
        let [by_size, by_length, mut by_partition] =
            [Breakdown::Size, Breakdown::Length, Breakdown::Partition]
                .map(|by| ClassChange::by(by, before, after));
        by_partition.sort_by_key(|partition| Reverse(partition.jobs));
        Self { by_size, by_length, by_partition, by_user }
    }
}

impl ClassChange {
    pub(crate) fn by(
        breakdown: Breakdown,
        before: &[RunFigures],
        after: &[RunFigures],
    ) -> Vec<Self> {
        match breakdown {
            Breakdown::Size => Self::between(before, after, |run| &run.by_size, JobClass::Size),
            Breakdown::Length => {
                Self::between(before, after, |run| &run.by_length, JobClass::Length)
            }
            Breakdown::Partition => {
                Self::between(before, after, |run| &run.by_partition, JobClass::Partition)
            }
            Breakdown::Cause => Vec::new(),
        }
    }

    fn between<K: Ord + Clone>(
        before: &[RunFigures],
        after: &[RunFigures],
        waits: fn(&RunFigures) -> &WaitsByClass<K>,
        class: impl Fn(K) -> JobClass,
    ) -> Vec<Self> {
        let pairs: Vec<_> = before.iter().map(waits).zip(after.iter().map(waits)).collect();
        let changes = changes_by_class(&pairs).into_iter();
        changes.map(|(key, jobs, mean_wait)| Self { class: class(key), jobs, mean_wait }).collect()
    }
}
