//! The report's part on why the logged jobs waited.

use std::collections::BTreeMap;

use anyhow::Result;
use planner::report::Findings;
use sched_sim::logged::{Reason, Waited};
use serde::Serialize;

use crate::page::{Axis, Chart, Section};
use crate::table::Table;
use crate::units::{count, whole_percent};

const PARTITIONS: usize = 12;

/// Seconds of waiting.
#[derive(Serialize)]
pub(super) struct Reasons {
    /// The commonest first.
    in_all: Vec<(String, f64)>,
    /// Those with the most waiting first.
    by_partition: Vec<InPartition>,
}

#[derive(Serialize)]
struct InPartition {
    partition: String,
    seconds: BTreeMap<String, f64>,
}

impl InPartition {
    fn total(&self) -> f64 {
        self.seconds.values().sum()
    }
}

impl Reasons {
    pub(super) fn of(found: &Findings<'_>) -> Self {
        let name = |reason: Reason| reason.describe(&found.machine);
        let named = |one: &Waited| InPartition {
            partition: one.partition.clone(),
            seconds: one
                .seconds
                .iter()
                .map(|(&reason, &seconds)| (name(reason), seconds))
                .collect(),
        };
        let in_all = found.waiting_by_reason().into_iter();
        Self {
            in_all: in_all.map(|(reason, seconds)| (name(reason), seconds)).collect(),
            by_partition: found.why_jobs_waited.iter().map(named).collect(),
        }
    }

    fn shares(&self) -> Vec<(String, f64)> {
        let total: f64 = self.in_all.iter().map(|reason| reason.1).sum();
        self.in_all.iter().map(|(reason, seconds)| (reason.clone(), seconds / total)).collect()
    }

    pub(super) fn finding(&self) -> Option<String> {
        let main = self.shares().into_iter().filter(|reason| reason.1 >= 0.03);
        let main: Vec<_> =
            main.map(|(reason, share)| format!("{reason} ({})", whole_percent(share))).collect();
        (!main.is_empty()).then(|| {
            format!("Why jobs waited, by share of the logged waiting: {}.", main.join(", "))
        })
    }

    pub(super) fn section(&self) -> Result<Section> {
        let section = Section::new("Why did jobs wait?");
        if self.in_all.is_empty() {
            return Ok(section.left_out("the log has no waits"));
        }
        let text = "From the log itself, by what else was running at five moments of each wait. “The user's own jobs” \
                    means that the user was at a limit, or held over half of what the job lacked. An outage includes the \
                    time before it that a job's limit would have reached into. “Room left idle” was free in all, but kept \
                    for other jobs, scattered over nodes, or barred by something that the log does not show.";
        let chart = Chart::bars(
            "Share of all the waiting",
            |range| Axis::shares("", range),
            &self.shares(),
        );
        let reasons = || self.in_all.iter().map(|reason| reason.0.as_str());
        let mut table = Table::new(1, ["partition", "hours waited"].into_iter().chain(reasons()));
        for one in self.by_partition.iter().take(PARTITIONS) {
            let share =
                |reason| whole_percent(one.seconds.get(reason).unwrap_or(&0.0) / one.total());
            let hours = count((one.total() / 3_600.0).round() as u64);
            table.row([one.partition.clone(), hours].into_iter().chain(reasons().map(share)));
        }
        Ok(section.text(text).chart(chart)?.table(table))
    }
}
