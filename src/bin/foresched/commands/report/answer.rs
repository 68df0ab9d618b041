//! The report's first lines.

use std::cmp::Ordering;

use sched_sim::fit::{Agreement, Obstacle};
use sched_sim::metrics::Change;

use super::gains::Gains;
use super::matching::Matching;
use crate::commands::simulate::{ClassChange, relative};
use crate::commands::site::{closeness, oversized};
use crate::units::{count, duration, whole_percent};

/// Which way a wait changes, where that is beyond chance and large enough to print.
fn direction(change: Change) -> Ordering {
    if duration(change.before) == duration(change.after) {
        Ordering::Equal
    } else {
        change.direction()
    }
}

fn movement(change: Change) -> String {
    let (before, after, by) = (duration(change.before), duration(change.after), relative(change));
    match direction(change) {
        Ordering::Less => format!("falls from {before} to {after} ({by})"),
        Ordering::Equal => format!("shows no clear change, from {before} to {after} ({by})"),
        Ordering::Greater => format!("rises from {before} to {after} ({by})"),
    }
}

pub(super) fn verdict(gains: &Gains) -> String {
    let (ours, blind) = (&gains.site_predictive, gains.without_forecasts.mean_wait);
    let without = duration(blind.after);
    let credit = match (direction(gains.by_forecasts), direction(blind), direction(ours.mean_wait))
    {
        (Ordering::Less, Ordering::Less, Ordering::Less) => {
            let share = whole_percent(blind.by.mean / ours.mean_wait.by.mean);
            format!("Time limits alone give {without}, so {share} of that gain needs no forecasts.")
        }
        (Ordering::Less, _, Ordering::Less) => {
            format!("Time limits alone give {without}, so the gain needs the forecasts.")
        }
        (Ordering::Less, ..) => format!("Time limits alone do worse, at {without}."),
        (Ordering::Equal, ..) => format!(
            "Time limits alone give {without}, which is within chance of that, so forecasts add nothing clear."
        ),
        (Ordering::Greater, ..) => {
            format!("Time limits alone do better, at {without}, so forecasts are not needed.")
        }
    };
    let price = if direction(ours.wait_by_work) == Ordering::Greater {
        "The jobs with the most work pay: the"
    } else {
        "The"
    };
    format!(
        "With short and small jobs put first by a site factor from forecasts (site-predictive), this cluster's \
         simulated mean wait {}. {credit} {price} mean wait weighed by work {}, and the longest wait {}.",
        movement(ours.mean_wait),
        movement(ours.wait_by_work),
        movement(ours.longest_wait),
    )
}

/// The findings that rest on the simulated policies.
pub(super) fn findings(gains: &Gains) -> Vec<String> {
    let going = |way| move |class: &&ClassChange| direction(class.mean_wait) == way;
    let named = |classes: &[ClassChange], way| {
        let named = classes
            .iter()
            .filter(going(way))
            .map(|one| format!("{} ({})", one.class, relative(one.mean_wait)));
        named.collect::<Vec<_>>().join(", ")
    };
    // A single run cannot tell a change from chance.
    let is_one_run = gains.site_predictive.mean_wait.by.margin.is_none();
    let clearly = if is_one_run { "" } else { "clearly " };
    let sentence = |verb: &str, way| {
        let kinds = [("of", &gains.by_size), ("that run", &gains.by_length)];
        let lists = kinds
            .iter()
            .map(|(link, classes)| (link, named(classes, way)))
            .filter(|list| !list.1.is_empty());
        // Short jobs gain by design, so they are named only if no size of job gains.
        let lists = lists.take(if way == Ordering::Less { 1 } else { 2 });
        let lists: Vec<_> = lists.map(|(link, list)| format!("jobs {link} {list}")).collect();
        if lists.is_empty() {
            format!("The mean wait {clearly}{verb} for no size or runtime of job.")
        } else {
            format!("The mean wait {verb} for {}.", lists.join(", and for "))
        }
    };
    let mut who =
        format!("{} {}", sentence("falls", Ordering::Less), sentence("rises", Ordering::Greater));
    if !gains.by_user.is_empty() {
        let users = |way| count(gains.by_user.iter().filter(going(way)).count());
        let (all, less, more) =
            (count(gains.by_user.len()), users(Ordering::Less), users(Ordering::Greater));
        who += &format!(" Of {all} users, {less} {clearly}wait less and {more} longer.");
    }
    if is_one_run {
        who += " That is from one run, and may be chance.";
    }
    let runs = if gains.predictive.mean_wait.by.margin.is_none() { " in one run" } else { "" };
    let beyond = format!(
        "Under a scheduler that also backfilled by forecasts and had no fair share or limits (predictive), which \
         Slurm cannot run, the mean wait {}{runs}.",
        movement(gains.predictive.mean_wait)
    );
    vec![who, beyond]
}

pub(super) fn no_verdict(matching: &Matching) -> String {
    let agreement = &matching.agreement;
    let reason = match matching.obstacle {
        Some(Obstacle::NoWaits) => "the log does not say when its jobs started, so no simulation can be checked against it. \
            Export the starts too, or use “foresched simulate” to rank policies on a machine that you describe."
            .into(),
        Some(Obstacle::HardlyWaiting { mean_wait }) => {
            format!("jobs hardly wait here. The mean logged wait, once eligible, is {}, so there is nothing to shorten.", duration(mean_wait))
        }
        Some(Obstacle::TooFewJobs { jobs, needed }) => {
            format!("the export is too short to judge. It needs {} jobs at least, and has {}.", count(needed), count(jobs))
        }
        Some(Obstacle::TooShort { length, needed }) => format!(
            "the export is too short to judge. Its jobs were submitted over {}, and they wait and run for so long \
             that it needs {} at least. Export a longer time.",
            duration(length),
            duration(needed)
        ),
        Some(Obstacle::Oversized { procs, peak }) => oversized(procs, peak),
        _ => format!(
            "the simulated site does not match the log: {} A verdict needs ×{:.2} to ×{:.2}, at most {} off, and at \
             most {} of the jobs rejected. The likeliest causes follow.",
            closeness(agreement),
            Agreement::RATIO.recip(),
            Agreement::RATIO,
            whole_percent(Agreement::ERROR),
            whole_percent(Agreement::REJECTED),
        ),
    };
    format!("No figure is given for the gain, since {reason}")
}
