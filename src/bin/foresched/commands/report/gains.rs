//! The report's parts on what a site factor would change, and for whom.

use anyhow::Result;
use planner::compare::ClassChange;
use planner::report::Gains;

use crate::commands::simulate::{change_rows, class_table, relative};
use crate::page::{Axis, Chart, Colour, Section};
use crate::table::Table;

/// How many users the page lists at each end, and how many partitions.
const USERS: usize = 6;
const PARTITIONS: usize = 12;

pub(super) fn sections(gains: &Gains) -> Result<[Section; 2]> {
    let runs = match gains.repeats {
        1 => "once, so there are no intervals".into(),
        runs => format!(
            "{runs} times, with submissions moved by up to a minute. Figures are means of the runs, and ± is a \
                 95% confidence interval of the paired change. It covers chance, and not the simulation's own error"
        ),
    };
    let text = format!(
        "site-predictive is the site's own scheduler with a site factor added to each job's priority, as “foresched \
             slurm watch --apply” sets it. No limit is changed, and a job that has waited long goes first. The log was \
             replayed under each policy {runs}. Work is runtime times CPUs, and slowdown is wait and runtime over runtime."
    );
    let once =
        if gains.predictive_repeats < gains.repeats { " predictive was run once." } else { "" };
    let mut table = Table::new(
        1,
        ["", "the site as it is", "site-predictive", "the same without forecasts", "predictive"],
    );
    let policies =
        [&gains.site_predictive, &gains.without_forecasts, &gains.predictive].map(change_rows);
    for (row, (name, change, spell)) in policies[0].into_iter().enumerate() {
        let cells = policies
            .iter()
            .map(|rows| format!("{} ({})", spell(rows[row].1.after), relative(rows[row].1)));
        table.row([name.into(), spell(change.before)].into_iter().chain(cells));
    }
    let policies = Section::new("What would change?").text(text + once).table(table);

    let mut who = Section::new("Who gains, and who pays?")
        .chart(before_and_after("Mean wait by size", &gains.by_size))?
        .chart(before_and_after("Mean wait by runtime", &gains.by_length))?
        .table(class_table("size", &gains.by_size));
    if gains.by_partition.len() > 1 {
        who = who.table(class_table("partition", gains.by_partition.iter().take(PARTITIONS)));
    }
    let gainers = gains.by_user.iter().take(USERS).filter(|user| user.mean_wait.by.mean < 0.0);
    let payers = gains.by_user.iter().rev().take(USERS).filter(|user| user.mean_wait.by.mean > 0.0);
    let tables = [
        class_table("users who gain most in all", gainers),
        class_table("users who pay most in all", payers),
    ];
    Ok([
        policies,
        tables.into_iter().filter(|table| !table.rows.is_empty()).fold(who, Section::table),
    ])
}

fn before_and_after(title: &str, classes: &[ClassChange]) -> Chart {
    let longest = classes
        .iter()
        .fold(1.0, |most, class| class.mean_wait.before.max(class.mean_wait.after).max(most));
    let names = Axis::names("", classes.iter().map(|class| &class.class)).downwards();
    let mut chart = Chart::new(title, Axis::durations("", 0.0..longest * 1.05), names);
    for (row, class) in (0..).map(f64::from).zip(classes) {
        chart.rectangle(0.0..class.mean_wait.before, row - 0.36..row, Colour::ORANGE);
        chart.rectangle(0.0..class.mean_wait.after, row..row + 0.36, Colour::BLUE);
    }
    chart.key("the site as it is", Colour::ORANGE);
    chart.key("site-predictive", Colour::BLUE);
    chart
}
