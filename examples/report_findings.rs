//! What `foresched report` concludes, as data: here, of a made-up cluster's log.

#![allow(clippy::print_stdout, reason = "the findings are this program's result")]

use foresched::planner::report::{Credit, Report, WaitTrend};
use foresched::planner::{Error, Unwatched};
use foresched::sim::workload::Demonstration;

fn main() -> Result<(), Error> {
    // For a log of your own, `formats::jobs::read` gives the jobs and the names.
    let log = Demonstration::new(3_000, 0)?;
    let names = |label| log.name(label);
    let findings = Report::default().with_names(&names).run(&log.jobs, &Unwatched)?;

    let ratio = findings.agreement.ratio();
    println!("the fitted site gives {ratio:.2} times the logged mean wait");
    for (reason, seconds) in findings.waiting_by_reason() {
        println!("{:7.0} h of waiting: {}", seconds / 3_600.0, reason.describe(&findings.machine));
    }

    // Where the log cannot support a figure, the answer is the reason.
    let (gains, verdict) = match findings.verdict() {
        Ok(found) => found,
        Err(obstacle) => {
            println!("no verdict: {obstacle:?}");
            return Ok(());
        }
    };
    let wait = gains.site_predictive.mean_wait;
    let (before, after) = (wait.before / 60.0, wait.after / 60.0);
    println!("with a site factor the mean wait goes from {before:.0} to {after:.0} min");
    let [low, high] = gains.range.map(|share| 100.0 * share);
    println!("that is from {low:+.0}% to {high:+.0}%; next: {:?}", verdict.next);
    match gains.credit() {
        Credit::Shared { by_limits } => {
            println!("time limits alone give {:.0}% of that", 100.0 * by_limits);
        }
        credit => println!("what forecasts add to time limits: {credit:?}"),
    }
    for change in gains.who.by_size.iter().chain(&gains.who.by_length) {
        if WaitTrend::of(change.mean_wait) == WaitTrend::Rises {
            println!("those who pay: the {} jobs of {}", change.jobs, change.class);
        }
    }
    for caveat in &findings.caveats {
        println!("caveat: {caveat:?}");
    }
    if let Some(advice) = findings.waste.programs.first() {
        let (limit, enough) = (advice.limit / 60.0, advice.enough / 60.0);
        println!("{} asks for {limit:.0} min, where {enough:.0} would do", advice.user);
    }
    Ok(())
}
