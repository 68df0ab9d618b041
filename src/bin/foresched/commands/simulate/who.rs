//! Who gains from a change and who pays, for a page.

use anyhow::Result;
use planner::compare::{ClassChange, WhoPays};
use planner::report::WaitTrend;

use super::paired::{class_table, relative};
use crate::page::{Axis, Chart, Colour, Section};
use crate::units::count;

/// How many users the page lists at each end, and how many partitions.
const USERS: usize = 6;
const PARTITIONS: usize = 12;

/// `names` are those of before and after.
pub(crate) fn who_pays(who: &WhoPays, names: [&str; 2]) -> Result<Section> {
    let gainers = who.by_user.iter().take(USERS).filter(|user| user.mean_wait.by.mean < 0.0);
    let payers = who.by_user.iter().rev().take(USERS).filter(|user| user.mean_wait.by.mean > 0.0);
    let partitions = if who.by_partition.len() > 1 { PARTITIONS } else { 0 };
    let tables = [
        class_table("partition", who.by_partition.iter().take(partitions)),
        class_table("users who gain most in all", gainers),
        class_table("users who pay most in all", payers),
        class_table("size", &who.by_size),
    ];
    let section = Section::new("Who gains, and who pays?")
        .chart(before_and_after("Mean wait by size", &who.by_size, names))?
        .chart(before_and_after("Mean wait by runtime", &who.by_length, names))?;
    Ok(tables.into_iter().filter(|table| !table.rows.is_empty()).fold(section, Section::table))
}

pub(crate) fn in_words(who: &WhoPays) -> String {
    let going = |way| move |class: &&ClassChange| WaitTrend::of(class.mean_wait) == way;
    let named = |classes: &[ClassChange], way| {
        let named = classes
            .iter()
            .filter(going(way))
            .map(|one| format!("{} ({})", one.class, relative(one.mean_wait)));
        named.collect::<Vec<_>>().join(", ")
    };
    // A single run cannot tell a change from chance.
    let is_one_run = who.by_size.iter().all(|size| size.mean_wait.by.margin.is_none());
    let clearly = if is_one_run { "" } else { "clearly " };
    let sentence = |verb: &str, way| {
        let kinds = [("of", &who.by_size), ("that run", &who.by_length)];
        let lists = kinds
            .iter()
            .map(|(link, classes)| (link, named(classes, way)))
            .filter(|list| !list.1.is_empty());
        // Short jobs gain by design, so they are named only if no size of job gains.
        let lists = lists.take(if way == WaitTrend::Falls { 1 } else { 2 });
        let lists: Vec<_> = lists.map(|(link, list)| format!("jobs {link} {list}")).collect();
        if lists.is_empty() {
            format!("The mean wait {clearly}{verb} for no size or runtime of job.")
        } else {
            format!("The mean wait {verb} for {}.", lists.join(", and for "))
        }
    };
    let mut words =
        format!("{} {}", sentence("falls", WaitTrend::Falls), sentence("rises", WaitTrend::Rises));
    if !who.by_user.is_empty() {
        let users = |way| count(who.by_user.iter().filter(going(way)).count());
        let (all, less, more) =
            (count(who.by_user.len()), users(WaitTrend::Falls), users(WaitTrend::Rises));
        words += &format!(" Of {all} users, {less} {clearly}wait less and {more} longer.");
    }
    if is_one_run {
        words += " That is from one run, and may be chance.";
    }
    words
}

fn before_and_after(title: &str, classes: &[ClassChange], [before, after]: [&str; 2]) -> Chart {
    let longest = classes
        .iter()
        .fold(1.0, |most, class| class.mean_wait.before.max(class.mean_wait.after).max(most));
    let names = Axis::names("", classes.iter().map(|class| &class.class)).downwards();
    let mut chart = Chart::new(title, Axis::durations("", 0.0..longest * 1.05), names);
    for (row, class) in (0..).map(f64::from).zip(classes) {
        chart.rectangle(0.0..class.mean_wait.before, row - 0.36..row, Colour::ORANGE);
        chart.rectangle(0.0..class.mean_wait.after, row..row + 0.36, Colour::BLUE);
    }
    chart.key(before, Colour::ORANGE);
    chart.key(after, Colour::BLUE);
    chart
}
