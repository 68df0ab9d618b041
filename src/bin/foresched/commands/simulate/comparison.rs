//! How some contenders fared, as it is printed.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::num::NonZeroUsize;

use anyhow::Result;
use predict_core::jobs::Job;
use sched_sim::metrics::{Interval, ResourceUse, compare};
use sched_sim::{Metrics, Schedule};
use serde::Serialize;
use trace_formats::text::printable;

use super::{Contender, PolicyName, Rules, reasons};
use crate::table::Table;
use crate::units::{count, duration, duration_with_margin, percent, with_margin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Breakdown {
    Size,
    Length,
    Partition,
    Cause,
}

/// What to compare.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan<'a> {
    pub(crate) rules: &'a Rules,
    pub(crate) contenders: &'a [Contender],
    pub(crate) repeats: NonZeroUsize,
    pub(crate) breakdowns: &'a [Breakdown],
    pub(crate) seed: u64,
}

#[derive(Serialize)]
pub(crate) struct Comparison {
    procs: u32,
    repeats: usize,
    test_period_only: bool,
    /// How many reservations conservative backfilling held, if it was run with a limit.
    depth: Option<NonZeroUsize>,
    results: Vec<Standing>,
}

#[derive(Serialize)]
struct Standing {
    #[serde(flatten)]
    contender: Contender,
    /// Of the log as it is, as are the breakdowns.
    #[serde(flatten)]
    metrics: Metrics,
    over_repeats: Repeated,
    #[serde(flatten)]
    details: Details,
}

/// What is worked out only for the log as it is.
#[derive(Default, Serialize)]
struct Details {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    breakdown: Vec<Class>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<ResourceUse>,
    /// How many jobs were rejected, by the reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    rejections: BTreeMap<String, usize>,
}

#[derive(Serialize)]
struct Repeated {
    bounded_slowdown: Interval,
    mean_wait: Interval,
    p95_wait: Interval,
    longest_wait: Interval,
}

#[derive(Serialize)]
struct Class {
    class: String,
    #[serde(flatten)]
    metrics: Metrics,
}

impl Plan<'_> {
    /// Runs every contender. `inspect` is shown each one's schedule of the log as it is.
    pub(crate) fn run(
        self,
        jobs: &[Job],
        inspect: impl Fn(Contender, &Schedule<'_>) -> Result<()> + Sync,
    ) -> Result<Comparison> {
        let runs = compare(
            jobs,
            self.contenders,
            self.repeats,
            self.seed,
            |&contender, repeat, version| {
                let schedule = self.rules.run(contender, version)?;
                let mut details = Details::default();
                if repeat == 0 {
                    inspect(contender, &schedule)?;
                    details = Details {
                        breakdown: self.breakdown(&schedule),
                        resources: schedule.resource_use(),
                        rejections: reasons::count_rejections(&schedule),
                    };
                }
                anyhow::Ok((schedule.metrics_where(|job| self.rules.is_scored(job)), details))
            },
        )?;
        let results = self.contenders.iter().zip(runs).map(|(&contender, mut runs)| {
            let over =
                |figure: fn(&Metrics) -> f64| Interval::of(runs.iter().map(|run| figure(&run.0)));
            let over_repeats = Repeated {
                bounded_slowdown: over(|metrics| metrics.bounded_slowdown),
                mean_wait: over(|metrics| metrics.wait.mean),
                p95_wait: over(|metrics| metrics.wait.p95),
                longest_wait: over(|metrics| metrics.wait.max),
            };
            let (metrics, details) = runs.swap_remove(0);
            Standing { contender, metrics, over_repeats, details }
        });
        Ok(Comparison {
            procs: self.rules.settings.procs,
            repeats: self.repeats.get(),
            test_period_only: self.rules.test_period.is_some(),
            depth: self.rules.depth.filter(|_| {
                self.contenders.iter().any(|contender| contender.policy == PolicyName::Conservative)
            }),
            results: results.collect(),
        })
    }

    fn breakdown(&self, schedule: &Schedule<'_>) -> Vec<Class> {
        fn named(classes: Vec<(impl Display, Metrics)>) -> Vec<Class> {
            classes
                .into_iter()
                .map(|(class, metrics)| Class { class: class.to_string(), metrics })
                .collect()
        }
        let is_scored = |job: &Job| self.rules.is_scored(job);
        let classes = self.breakdowns.iter().flat_map(|breakdown| match breakdown {
            Breakdown::Size => named(schedule.metrics_by_size(is_scored)),
            Breakdown::Length => named(schedule.metrics_by_length(is_scored)),
            Breakdown::Partition => named(schedule.metrics_by_partition(is_scored)),
            Breakdown::Cause => named(by_cause(schedule, is_scored)),
        });
        classes.collect()
    }
}

fn by_cause(schedule: &Schedule<'_>, is_scored: impl Fn(&Job) -> bool) -> Vec<(String, Metrics)> {
    let waited = schedule.jobs().iter().zip(schedule.wait_causes());
    let causes: HashMap<_, _> =
        waited.filter_map(|(job, cause)| Some((job.submission.id, cause?))).collect();
    let names: BTreeMap<_, _> =
        causes.values().map(|&cause| (reasons::cause(schedule, cause), cause)).collect();
    let class = |(name, cause)| {
        let is_chosen =
            |job: &Job| is_scored(job) && causes.get(&job.submission.id) == Some(&cause);
        (format!("waited for {name}"), schedule.metrics_where(is_chosen))
    };
    names.into_iter().map(class).collect()
}

const WAITS: [&str; 6] = ["slowdown", "mean wait", "median", "p95", "p99", "longest"];

fn waits(metrics: &Metrics) -> impl Iterator<Item = String> {
    let wait = metrics.wait;
    let waits = [wait.mean, wait.median, wait.p95, wait.p99, wait.max].map(duration);
    [format!("{:.1}", metrics.bounded_slowdown)].into_iter().chain(waits)
}

impl Comparison {
    fn table<R: IntoIterator<Item = String>>(
        &self,
        header: &[&str],
        row: impl Fn(&Standing) -> R,
    ) -> Table {
        let mut table = Table::new(2, ["policy", "estimates"].iter().chain(header));
        for standing in &self.results {
            table.row(standing.contender.names().into_iter().chain(row(standing)));
        }
        table
    }

    /// The same over all the repeats.
    fn repeats_table(&self) -> Table {
        self.table(&["slowdown", "mean wait", "p95", "longest"], |standing| {
            let Repeated { bounded_slowdown, mean_wait, p95_wait, longest_wait } =
                standing.over_repeats;
            let waits = [mean_wait, p95_wait, longest_wait]
                .map(|wait| duration_with_margin(wait.mean, wait.margin));
            [with_margin(bounded_slowdown.mean, bounded_slowdown.margin, 1)]
                .into_iter()
                .chain(waits)
        })
    }

    /// Slowdowns and waits: the short answer.
    pub(crate) fn main_table(&self) -> Table {
        self.table(&WAITS, |standing| waits(&standing.metrics).collect::<Vec<_>>())
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Standing { metrics: first, details, .. }) = self.results.first() else {
            return Ok(());
        };
        let period = if self.test_period_only { ", from the last fifth of the log," } else { "" };
        let (jobs, procs, rejected) = (count(first.jobs), count(self.procs), count(first.rejected));
        writeln!(f, "{jobs} jobs{period} ran on {procs} processors. Rejected: {rejected}.")?;
        for (reason, &jobs) in &details.rejections {
            writeln!(f, "  {}: {}", count(jobs), printable(reason))?;
        }
        if let Some(depth) = self.depth {
            writeln!(
                f,
                "Under conservative, only the first {depth} waiting jobs can start (--depth)."
            )?;
        }
        writeln!(f, "\n{}", self.main_table())?;

        let header = [
            "wait by work",
            "turnaround",
            "utilisation",
            "makespan",
            "fairness",
            "late",
            "killed",
            "by forecast",
        ];
        let has_hard_limit =
            self.results.iter().any(|standing| standing.metrics.killed_at_forecast > 0);
        let columns = header.len() - usize::from(!has_hard_limit);
        let table = self.table(&header[..columns], |Standing { metrics, .. }| {
            let cells = [
                duration(metrics.wait_by_work),
                duration(metrics.turnaround),
                percent(metrics.utilisation),
                duration(metrics.makespan),
                format!("{:.2}", metrics.fairness),
                count(metrics.reservation_violations),
                count(
                    metrics.killed_at_request
                        + metrics.killed_at_forecast
                        + metrics.killed_by_outage,
                ),
                count(metrics.killed_at_forecast),
            ];
            cells.into_iter().take(columns)
        });
        writeln!(f, "\n{table}")?;

        if !details.resources.is_empty() {
            let mut table =
                Table::new(3, ["policy", "estimates", "resource", "utilisation", "wait by work"]);
            for Standing { contender, details, .. } in &self.results {
                for used in &details.resources {
                    let cells = [
                        used.resource.clone(),
                        percent(used.utilisation),
                        duration(used.wait_by_work),
                    ];
                    table.row(contender.names().into_iter().chain(cells));
                }
            }
            writeln!(f, "\n{table}")?;
        }
        if self.repeats > 1 {
            let table = self.repeats_table();
            writeln!(
                f,
                "\nMeans of {} runs, with 95% confidence intervals\n{table}",
                self.repeats
            )?;
        }
        if self.results.iter().any(|standing| !standing.details.breakdown.is_empty()) {
            let mut table =
                Table::new(3, ["policy", "estimates", "class", "jobs"].iter().chain(&WAITS));
            for Standing { contender, details, .. } in &self.results {
                for Class { class, metrics } in &details.breakdown {
                    let names =
                        contender.names().into_iter().chain([class.clone(), count(metrics.jobs)]);
                    table.row(names.chain(waits(metrics)));
                }
            }
            writeln!(f, "\n{table}")?;
        }
        Ok(())
    }
}
