//! Changes between paired runs, as they are printed.

use planner::compare::{Changes, ClassChange};
use planner::report::WaitTrend;
use sched_sim::metrics::Change;

use crate::table::Table;
use crate::units::{count, duration};

type Spelling = fn(f64) -> String;

/// Each figure's name, its change, and how it is written.
pub(crate) fn change_rows(changes: &Changes) -> [(&'static str, Change, Spelling); 6] {
    [
        ("mean wait", changes.mean_wait, duration),
        ("median wait", changes.median_wait, duration),
        ("mean wait weighed by work", changes.wait_by_work, duration),
        ("95th percentile of the waits", changes.p95_wait, duration),
        ("longest wait", changes.longest_wait, duration),
        ("mean slowdown", changes.bounded_slowdown, |slowdown| format!("{slowdown:.1}")),
    ]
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
    for ClassChange { class, jobs, mean_wait, .. } in classes {
        let [before, after] = [mean_wait.before, mean_wait.after].map(duration);
        table.row([class.to_string(), count(*jobs), before, after, relative(*mean_wait)]);
    }
    table
}

/// Which way a wait goes, after its name.
pub(crate) fn movement(change: Change) -> String {
    let (before, after, by) = (duration(change.before), duration(change.after), relative(change));
    match WaitTrend::of(change) {
        WaitTrend::Falls => format!("falls from {before} to {after} ({by})"),
        WaitTrend::Unclear => format!("shows no clear change, from {before} to {after} ({by})"),
        WaitTrend::Rises => format!("rises from {before} to {after} ({by})"),
    }
}
