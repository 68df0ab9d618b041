//! The report's first lines.

use planner::factor::{Evidence, FactorChoice};
use planner::report::{Credit, Findings, Gains, NextStep, Verdict, WaitTrend};
use sched_sim::fit::{Agreement, Obstacle};

use crate::commands::simulate::{in_words, movement, relative};
use crate::commands::site::{closeness, oversized, rejections};
use crate::units::{count, duration, whole_percent};

/// The finding with its range, any doubt of it, and what to do next.
pub(super) fn verdict(found: &Findings<'_>, gains: &Gains, verdict: Verdict) -> String {
    let wait = gains.site_predictive.mean_wait;
    let (before, after) = (duration(wait.before), duration(wait.after));
    let [low, high] = gains.range.map(|share| whole_percent(share.abs()));
    let span = |least: &str, most: &str| {
        if least == most { format!("about {most}") } else { format!("{least} to {most}") }
    };
    let finding = match verdict.trend {
        WaitTrend::Falls => format!(
            "would have cut the mean wait by {}, most likely from {before} to {after}.",
            span(&high, &low)
        ),
        WaitTrend::Rises => format!(
            "would have raised the mean wait by {}, most likely from {before} to {after}.",
            span(&low, &high)
        ),
        WaitTrend::Unclear => format!(
            "shows no clear gain here. The change in the mean wait of {before} could be anywhere from {:+.0}% to {:+.0}%.",
            100.0 * gains.range[0],
            100.0 * gains.range[1]
        ),
    };
    let price = match WaitTrend::of(gains.site_predictive.wait_by_work) {
        WaitTrend::Rises => " The largest and longest jobs would have waited longer.",
        _ => "",
    };
    let doubt = found.held_out.as_ref().filter(|_| verdict.fails_unseen_half).map(|later| {
        format!(
            " This may not hold for the months ahead: a model built from the first half of the log misses the second \
             half, with ×{:.2} of its mean wait and {} off period by period.{}",
            later.ratio(),
            whole_percent(later.error_by_period),
            rejections(later)
        )
    });
    let next = match verdict.next {
        NextStep::Apply if found.choice.as_ref().is_some_and(|it| it.to_apply().is_none()) => {
            "run “foresched slurm watch --apply --factor brevity”, since it cannot confirm the gain itself on so busy a site."
        }
        NextStep::Apply => {
            "run “foresched slurm watch --apply”. It changes no limit, and undoes itself when it is stopped."
        }
        NextStep::ExportConfiguration => {
            "the cluster's rules were guessed here. To settle it, export its slurm.conf, associations and QOS, or \
             run this report again on the cluster with --live."
        }
        NextStep::ExportRecentJobs => {
            "to settle it, export only the time since the machine or its rules last changed."
        }
        NextStep::ExportMoreJobs => {
            "to settle it, export a longer time, so that chance counts for less."
        }
        _ => "leave the priorities as they are. No gain is confirmed at a fair price.",
    };
    let is_unsaid = !found.has_real_priorities && verdict.next != NextStep::ExportConfiguration;
    let guessed = if is_unsaid {
        " The cluster's priorities were guessed, and the range allows for that."
    } else {
        ""
    };
    format!(
        "Starting short and small jobs first {finding}{price}{guessed}{}\n\nWhat to do next: {next}",
        doubt.unwrap_or_default()
    )
}

/// The findings that rest on the simulated policies.
pub(super) fn findings(gains: &Gains, choice: Option<&FactorChoice>) -> Vec<String> {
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
        Credit::Nothing => {
            format!(
                "Time limits alone give {without}, which is within chance of that, so forecasts add nothing clear."
            )
        }
        Credit::LimitsDoBetter => {
            format!("Time limits alone do better, at {without}, so forecasts are not needed.")
        }
    };
    let mut findings = vec![
        format!(
            "With a site factor from forecasts, the simulated mean wait {}. {credit}",
            movement(ours.mean_wait)
        ),
        format!(
            "The mean wait weighed by work {}, and the longest wait {}.",
            movement(ours.wait_by_work),
            movement(ours.longest_wait)
        ),
        in_words(&gains.who),
    ];
    findings.extend(choice.map(|choice| format!("The site factor is {}.", evidence(choice))));
    findings
}

/// A rule, and what the site's history says of it.
pub(crate) fn evidence(choice: &FactorChoice) -> String {
    let chosen = "chosen on the earlier jobs. On the later ones the mean wait changes by";
    let evidence = match choice.evidence {
        Evidence::Confirmed { mean_wait } => {
            format!("{chosen} {}, which confirms it", relative(mean_wait))
        }
        Evidence::NoGain { mean_wait } => {
            format!("{chosen} {}, which is no clear gain", relative(mean_wait))
        }
        Evidence::TooCostly { mean_wait } => {
            format!(
                "{chosen} {}, but light users or the largest jobs pay too much",
                relative(mean_wait)
            )
        }
        Evidence::Untested { obstacle: Obstacle::Mismatch, .. } => {
            "untested, since the simulation does not match the history".into()
        }
        Evidence::Untested { obstacle: Obstacle::HardlyWaiting { .. }, .. } => {
            "untested, since jobs hardly wait".into()
        }
        Evidence::Untested { obstacle: Obstacle::TooShort { .. }, .. } => {
            "untested, since the latest jobs span too little time".into()
        }
        _ => "untested, for want of history".into(),
    };
    format!("{}, {evidence}", choice.rule)
}

pub(super) fn no_verdict(obstacle: Obstacle, agreement: &Agreement) -> String {
    let reason = match obstacle {
        Obstacle::NoWaits => "the log does not say when its jobs started, so no simulation can be checked against it. \
            Export the starts too, or use “foresched simulate” to rank policies on a machine that you describe."
            .into(),
        Obstacle::NoUsers => "the log does not say whose its jobs are, and both forecasts and fair share go by that. \
            Export the users too; made-up names will do."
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
