//! Two sets of runs of the same jobs, side by side.

use predict_core::jobs::{Job, Label, Length};
use sched_sim::metrics::{Change, Size, WaitsByClass, changes_by_class};
use sched_sim::{Metrics, Schedule};
use serde::Serialize;

use crate::table::Table;
use crate::units::{count, duration};

/// What is kept of one run.
pub(crate) struct Figures {
    pub(crate) metrics: Metrics,
    pub(crate) by_size: WaitsByClass<Size>,
    pub(crate) by_length: WaitsByClass<Length>,
    pub(crate) by_partition: WaitsByClass<String>,
    pub(crate) by_user: WaitsByClass<Label>,
}

impl Figures {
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

/// How the main figures changed.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Changes {
    pub(crate) mean_wait: Change,
    pub(crate) median_wait: Change,
    pub(crate) wait_by_work: Change,
    pub(crate) p95_wait: Change,
    pub(crate) longest_wait: Change,
    pub(crate) bounded_slowdown: Change,
}

impl Changes {
    pub(crate) fn between(before: &[Figures], after: &[Figures]) -> Self {
        let change = |figure: fn(&Metrics) -> f64| {
            Change::of(
                before.iter().zip(after).map(|(a, b)| (figure(&a.metrics), figure(&b.metrics))),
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

    /// Each figure's name, its change, and how it is written.
    pub(crate) fn rows(&self) -> [(&'static str, Change, Spelling); 6] {
        [
            ("mean wait", self.mean_wait, duration),
            ("median wait", self.median_wait, duration),
            ("mean wait weighed by work", self.wait_by_work, duration),
            ("95th percentile of the waits", self.p95_wait, duration),
            ("longest wait", self.longest_wait, duration),
            ("mean slowdown", self.bounded_slowdown, |slowdown| format!("{slowdown:.1}")),
        ]
    }
}

type Spelling = fn(f64) -> String;

/// The change in the mean wait of some jobs.
#[derive(Clone, Serialize)]
pub(crate) struct ClassChange {
    pub(crate) class: String,
    pub(crate) jobs: usize,
    pub(crate) mean_wait: Change,
}

impl ClassChange {
    pub(crate) fn between<K: Ord + Clone>(
        [before, after]: [&[Figures]; 2],
        classes: fn(&Figures) -> &WaitsByClass<K>,
        name: impl Fn(&K) -> String,
    ) -> Vec<Self> {
        let pairs: Vec<_> = before.iter().map(classes).zip(after.iter().map(classes)).collect();
        let changes = changes_by_class(&pairs).into_iter();
        changes
            .map(|(class, jobs, mean_wait)| Self { class: name(&class), jobs, mean_wait })
            .collect()
    }
}

/// A change in percent, with its 95% confidence interval.
pub(crate) fn relative(change: Change) -> String {
    let Some(share) = change.relative else { return "-".into() };
    // Adding 0 turns a -0 into 0.
    let percent = (share.mean * 100.0).round() + 0.0;
    match share.margin {
        Some(margin) => format!("{percent:+}% ± {:.0}%", margin * 100.0),
        None => format!("{percent:+}%"),
    }
}

pub(crate) fn class_table<'a>(
    heading: &str,
    classes: impl IntoIterator<Item = &'a ClassChange>,
) -> Table {
    let mut table = Table::new(1, [heading, "jobs", "mean wait before", "after", "change"]);
    for ClassChange { class, jobs, mean_wait } in classes {
        let [before, after] = [mean_wait.before, mean_wait.after].map(duration);
        table.row([class.clone(), count(*jobs), before, after, relative(*mean_wait)]);
    }
    table
}
