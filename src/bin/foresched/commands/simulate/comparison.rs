//! How some contenders fared, as it is printed.

use std::fmt::{self, Display};

use planner::compare::{ClassMetrics, Comparison, Contender, ContenderResult, OverRepeats};
use sched_sim::Metrics;
use serde::Serialize;
use trace_formats::text::printable;

use crate::table::Table;
use crate::units::{count, duration, duration_with_margin, percent, with_margin};

#[derive(Serialize)]
pub(crate) struct Compared(pub(crate) Comparison);

const WAITS: [&str; 6] = ["slowdown", "mean wait", "median", "p95", "p99", "longest"];

fn waits(metrics: &Metrics) -> impl Iterator<Item = String> {
    let wait = metrics.wait;
    let waits = [wait.mean, wait.median, wait.p95, wait.p99, wait.max].map(duration);
    [format!("{:.1}", metrics.bounded_slowdown)].into_iter().chain(waits)
}

fn names(contender: &Contender) -> impl Iterator<Item = String> {
    [contender.policy.to_string(), contender.estimates.to_string()].into_iter()
}

impl Compared {
    fn table<R: IntoIterator<Item = String>>(
        &self,
        header: &[&str],
        row: impl Fn(&ContenderResult) -> R,
    ) -> Table {
        let mut table = Table::new(2, ["policy", "estimates"].iter().chain(header));
        for result in &self.0.results {
            table.row(names(&result.contender).chain(row(result)));
        }
        table
    }

    /// The same over all the repeats.
    fn repeats_table(&self) -> Table {
        self.table(&["slowdown", "mean wait", "p95", "longest"], |result| {
            let OverRepeats { bounded_slowdown, mean_wait, p95_wait, longest_wait, .. } =
                result.over_repeats;
            let waits = [mean_wait, p95_wait, longest_wait]
                .map(|wait| duration_with_margin(wait.mean, wait.margin));
            [with_margin(bounded_slowdown.mean, bounded_slowdown.margin, 1)]
                .into_iter()
                .chain(waits)
        })
    }

    fn workflows_table(&self) -> Option<Table> {
        self.0.results.first()?.workflows.as_ref()?;
        let header =
            ["finished", "unfinished", "mean time", "median", "longest", "slowdown", "worst"];
        Some(self.table(&header, |result| {
            let all = result.workflows.clone().unwrap_or_default();
            let counts = [all.finished, all.unfinished].map(count).into_iter();
            let slowdowns = [all.slowdown, all.worst_slowdown].map(|it| format!("{it:.1}"));
            counts
                .chain([all.time.mean, all.time.median, all.time.max].map(duration))
                .chain(slowdowns)
        }))
    }

    /// Slowdowns and waits: the short answer.
    pub(crate) fn main_table(&self) -> Table {
        self.table(&WAITS, |result| waits(&result.metrics).collect::<Vec<_>>())
    }
}

impl Display for Compared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(ContenderResult { metrics: first, rejections, resources, .. }) =
            self.0.results.first()
        else {
            return Ok(());
        };
        let period = if self.0.test_period_only { ", from the last fifth of the log," } else { "" };
        let (jobs, procs, rejected) =
            (count(first.jobs), count(self.0.procs), count(first.rejected));
        writeln!(f, "{jobs} jobs{period} ran on {procs} processors. Rejected: {rejected}.")?;
        for (reason, &jobs) in rejections {
            writeln!(f, "  {}: {}", count(jobs), printable(reason))?;
        }
        if let Some(depth) = self.0.depth {
            writeln!(
                f,
                "Under conservative, only the first {depth} waiting jobs can start (--depth)."
            )?;
        }
        if let Some(table) = self.workflows_table() {
            writeln!(f, "\nWhole workflows, from arrival to end\n{table}")?;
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
            self.0.results.iter().any(|result| result.metrics.killed_at_forecast > 0);
        let columns = header.len() - usize::from(!has_hard_limit);
        let table = self.table(&header[..columns], |ContenderResult { metrics, .. }| {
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
                        + metrics.killed_by_outage
                        + metrics.killed_by_preemption,
                ),
                count(metrics.killed_at_forecast),
            ];
            cells.into_iter().take(columns)
        });
        writeln!(f, "\n{table}")?;

        if !resources.is_empty() {
            let mut table =
                Table::new(3, ["policy", "estimates", "resource", "utilisation", "wait by work"]);
            for ContenderResult { contender, resources, .. } in &self.0.results {
                for used in resources {
                    let cells = [
                        used.resource.clone(),
                        percent(used.utilisation),
                        duration(used.wait_by_work),
                    ];
                    table.row(names(contender).chain(cells));
                }
            }
            writeln!(f, "\n{table}")?;
        }
        if self.0.repeats > 1 {
            let table = self.repeats_table();
            writeln!(
                f,
                "\nMeans of {} runs, with 95% confidence intervals\n{table}",
                self.0.repeats
            )?;
        }
        if self.0.results.iter().any(|result| !result.breakdown.is_empty()) {
            let mut table =
                Table::new(3, ["policy", "estimates", "class", "jobs"].iter().chain(&WAITS));
            for ContenderResult { contender, breakdown, .. } in &self.0.results {
                for ClassMetrics { class, metrics, .. } in breakdown {
                    let cells = names(contender).chain([class.to_string(), count(metrics.jobs)]);
                    table.row(cells.chain(waits(metrics)));
                }
            }
            writeln!(f, "\n{table}")?;
        }
        Ok(())
    }
}
