//! The report's first lines.

use planner::compare::ClassChange;
use planner::report::{Credit, Gains, WaitTrend};
use sched_sim::fit::{Agreement, Obstacle};
use sched_sim::metrics::Change;

use crate::commands::simulate::relative;
use crate::commands::site::{closeness, oversized};
use crate::units::{count, duration, whole_percent};

fn movement(change: Change) -> String {
    let (before, after, by) = (duration(change.before), duration(change.after), relative(change));
    match WaitTrend::of(change) {
        WaitTrend::Falls => format!("falls from {before} to {after} ({by})"),
        WaitTrend::Unclear => format!("shows no clear change, from {before} to {after} ({by})"),
        WaitTrend::Rises => format!("rises from {before} to {after} ({by})"),
    }
}

pub(super) fn verdict(gains: &Gains) -> String {
    let (ours, without) =
        (&gains.site_predictive, duration(gains.without_forecasts.mean_wait.after));
    let credit = match gains.credit() {
        Credit::Shared { by_limits } => {
            let share = whole_percent(by_limits);
            format!("Time limits alone give {without}, so {share} of that gain needs no forecasts.")
        }
        Credit::AllForecasts => {
            format!("Time limits alone give {without}, so the gain needs the forecasts.")
        }
        Credit::LimitsDoWorse => format!("Time limits alone do worse, at {without}."),
        Credit::Nothing => format!(
            "Time limits alone give {without}, which is within chance of that, so forecasts add nothing clear."
        ),
        Credit::LimitsDoBetter => {
            format!("Time limits alone do better, at {without}, so forecasts are not needed.")
        }
    };
    let price = if WaitTrend::of(ours.wait_by_work) == WaitTrend::Rises {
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
    let going = |way| move |class: &&ClassChange| WaitTrend::of(class.mean_wait) == way;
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
        let lists = lists.take(if way == WaitTrend::Falls { 1 } else { 2 });
        let lists: Vec<_> = lists.map(|(link, list)| format!("jobs {link} {list}")).collect();
        if lists.is_empty() {
            format!("The mean wait {clearly}{verb} for no size or runtime of job.")
        } else {
            format!("The mean wait {verb} for {}.", lists.join(", and for "))
        }
    };
    let mut who =
        format!("{} {}", sentence("falls", WaitTrend::Falls), sentence("rises", WaitTrend::Rises));
    if !gains.by_user.is_empty() {
        let users = |way| count(gains.by_user.iter().filter(going(way)).count());
        let (all, less, more) =
            (count(gains.by_user.len()), users(WaitTrend::Falls), users(WaitTrend::Rises));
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

pub(super) fn no_verdict(obstacle: Obstacle, agreement: &Agreement) -> String {
    let reason = match obstacle {
        Obstacle::NoWaits => "the log does not say when its jobs started, so no simulation can be checked against it. \
            Export the starts too, or use “foresched simulate” to rank policies on a machine that you describe."
            .into(),
        Obstacle::HardlyWaiting { mean_wait } => {
            format!("jobs hardly wait here. The mean logged wait, once eligible, is {}, so there is nothing to shorten.", duration(mean_wait))
        }
        Obstacle::TooFewJobs { jobs, needed } => {
            format!("the export is too short to judge. It needs {} jobs at least, and has {}.", count(needed), count(jobs))
        }
        Obstacle::TooShort { length, needed } => format!(
            "the export is too short to judge. Its jobs were submitted over {}, and they wait and run for so long \
             that it needs {} at least. Export a longer time.",
            duration(length),
            duration(needed)
        ),
        Obstacle::Oversized { procs, peak } => oversized(procs, peak),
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
