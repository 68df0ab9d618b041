//! The report's parts on what a site factor would change, and for whom.

use anyhow::Result;
use planner::report::Gains;
use sched_sim::site::Weights;

use crate::commands::simulate::{change_rows, relative, who_pays};
use crate::commands::site::priorities;
use crate::page::Section;
use crate::table::Table;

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
             slurm watch --apply” sets it: {}. No limit is changed, and a job that has waited long goes first. The log was \
             replayed under each policy {runs}. Work is runtime times CPUs, and slowdown is wait and runtime over runtime. predictive also \
             backfills by forecasts and has no fair share or limits. Slurm cannot run it, and it was run once.",
        gains.factor
    );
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
    let policies = Section::new("What would change?").text(text).table(table);

    Ok([policies, who_pays(&gains.who, ["the site as it is", "site-predictive"])?])
}

/// The gain on each site that explains the log, if the priorities were guessed.
pub(super) fn rivals(gains: &Gains, own: &Weights) -> Option<Section> {
    let mut table = Table::new(1, ["if the priorities are", "the mean wait changes by"]);
    let fitted = (own, gains.site_predictive.mean_wait.relative?.mean);
    for (weights, change) in
        [fitted].into_iter().chain(gains.rivals.iter().map(|it| (&it.priority, it.mean_wait)))
    {
        table.row([priorities(weights), format!("{:+.0}%", 100.0 * change)]);
    }
    let text = "The priorities were guessed from the log. These explain it about equally well, the first of them best. \
        The range covers them all, and chance.";
    (!gains.rivals.is_empty())
        .then(|| Section::new("Where does the range come from?").text(text).table(table))
}
