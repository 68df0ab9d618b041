//! Which request ends soonest, and which of two sites to send work to, from forecasts of waits.

#![allow(clippy::print_stdout, reason = "the tables are this program's result")]

use std::error::Error;

use foresched::predict::RuntimePredictor;
use foresched::predict::jobs::{JobId, Requested, Seconds, Submission, WaitPredictor};
use foresched::predict::series::LastValue;
use foresched::predict::sites::{Criterion, Probe, SiteProfiles};
use foresched::runtime::learned::RefitAtOnce;
use foresched::runtime::wait::LearnedWaits;
use foresched::sim::policy::Backfilling;
use foresched::sim::{Settings, Simulation, Workload};

/// A predictor that has lived through a simulated site's jobs, and the time at which it stands. A
/// real scheduler would send it the same events.
fn live_through(seed: u64) -> Result<(LearnedWaits, Seconds), Box<dyn Error>> {
    let workload = Workload { jobs: 3_000, seed, ..Workload::default() };
    let jobs = workload.generate()?;
    let (mut predictor, now) = (RefitAtOnce(LearnedWaits::default()), jobs[2_900].submission.time);
    Simulation::new(
        &jobs,
        Settings::new(workload.procs),
        Backfilling::easy().reserve_by_limits(),
        &mut predictor,
    )?
    .run_until(now)?;
    Ok((predictor.0, now))
}

fn main() -> Result<(), Box<dyn Error>> {
    let request = |now, procs, hours| {
        Submission::new(JobId(u64::MAX), now, procs).with_request(Seconds::HOUR * hours)
    };
    let sites = [("north", live_through(1)?), ("south", live_through(2)?)];

    // The same 256 processor hours, asked for in three ways. Asking changes nothing.
    let (predictor, now) = &sites[0].1;
    println!("procs  hours  likely start  likely end  end, 9 times in 10");
    for (procs, hours) in [(16, 16), (64, 4), (256, 1)] {
        let job = request(*now, procs, hours);
        let wait = predictor.wait(&job, *now).forecast().ok_or("no wait")?;
        // Here the user knows the runtime. `predictor.forecast(&job)` would go by their past jobs.
        let end = wait.followed_by(&Requested.forecast(&job).ok_or("no limit")?);
        let [start, likely, latest] =
            [wait.median(), end.median(), end.upper().ok_or("no bound")?].map(|s| s / 3_600.0);
        println!("{procs:5}  {hours:5}  {start:10.1} h  {likely:8.1} h  {latest:16.1} h");
    }

    // A forecast stands in for a probe job, which would itself have to wait.
    let mut profiles = SiteProfiles::new(LastValue::default(), f64::INFINITY)?;
    for (name, (predictor, now)) in &sites {
        let queue_wait =
            predictor.wait(&request(*now, 64, 4), *now).forecast().map(|wait| wait.median());
        let response_time = queue_wait.map(|wait| wait + 4.0 * 3_600.0);
        profiles.record(*name, 0.0, &Probe { queue_wait, response_time, ..Probe::default() })?;
    }
    let best = profiles.top(1, Criterion::ResponseTime, 0.0)?;
    println!(
        "\nFour hours on 64 processors end soonest at {}.",
        best.first().ok_or("no site")?.site
    );
    Ok(())
}
