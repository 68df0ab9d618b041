//! What a report finds.

use planner::compare::{Contender, Replay};
use planner::report::{Caveat, NextStep, Report, WaitTrend};
use planner::{Error, Unwatched};
use sched_sim::fit::Obstacle;
use sched_sim::metrics::Change;
use sched_sim::site::{NodeGroup, Partition, Site};
use sched_sim::workload::Demonstration;
use sched_sim::{Machine, Settings};

use crate::comparisons::Impatient;
use crate::factors::{logged_on, pool, workload};

#[test]
fn a_site_that_matches_its_log_gets_a_verdict() {
    let log = Demonstration::new(3_000, 0).unwrap();
    let names = |label| log.name(label);
    let report = Report::default().with_names(&names);
    let findings =
        report.on(&log.machine).with_unrun_jobs(1_000).run(&log.jobs, &Unwatched).unwrap();
    assert!((findings.agreement.ratio() - 1.0).abs() < 0.01);
    assert_eq!(findings.caveats[0], Caveat::Unrun { jobs: 1_000, share: 0.25 });

    let logged: f64 = log.jobs.iter().map(|job| job.outcome.wait.unwrap().as_f64()).sum();
    let explained: f64 = findings.waiting_by_reason().iter().map(|reason| reason.1).sum();
    assert!((explained / logged - 1.0).abs() < 1e-6);

    let gains = findings.gains.unwrap();
    let replay = Replay::new(Settings::on(findings.machine.clone()))
        .with_repeats(gains.repeats.try_into().unwrap());
    let contenders = [Contender::SITE, Contender::SITE_BY_LIMITS, Contender::SITE_PREDICTIVE];
    let results = replay.compare(&log.jobs, &contenders, &Unwatched).unwrap().results;
    let (by_limits, by_forecasts) =
        (gains.without_forecasts.mean_wait, gains.site_predictive.mean_wait);
    let waits = results.iter().map(|result| result.over_repeats.mean_wait.mean);
    assert_eq!(Vec::from_iter(waits), [by_forecasts.before, by_limits.after, by_forecasts.after]);
    assert_eq!(gains.who.by_user.iter().map(|user| user.jobs).sum::<usize>(), log.jobs.len());
    assert!(gains.who.by_user.iter().all(|user| user.class.to_string().starts_with("user")));
    let misses = findings.forecasts.unwrap().misses();
    assert!(misses.forecasts.unwrap().median_factor < misses.requests.unwrap().median_factor);
}

#[test]
fn the_range_from_a_log_alone_holds_the_gain_on_the_site_that_made_it() {
    let machine = pool(256, 2_000, 7_000);
    let log = logged_on(&machine, workload());
    let replay = Replay::new(Settings::on(machine)).with_repeats(5.try_into().unwrap());
    let results = replay
        .compare(&log, &[Contender::SITE, Contender::SITE_PREDICTIVE], &Unwatched)
        .unwrap()
        .results;
    let [before, after] = [0, 1].map(|policy| results[policy].over_repeats.mean_wait);
    // The true gain is itself a mean of five chaotic runs.
    let (truth, margin) = (after.mean / before.mean - 1.0, after.margin.unwrap() / before.mean);

    let mut findings = Report::default().run(&log, &Unwatched).unwrap();
    let [low, high] = findings.gains.as_ref().unwrap().range;
    assert!(low <= truth + margin && truth - margin <= high, "{low} {high}: {truth} ± {margin}");
    assert!(findings.machine.site().priority.fair_share > 0);

    let gains = findings.gains.as_mut().unwrap();
    (gains.range, gains.site_predictive.mean_wait) = ([-0.3, -0.1], Change::of([(1e3, 8e2); 3]));
    let verdict = |findings: &planner::report::Findings<'_>| {
        let (_, verdict) = findings.verdict().unwrap();
        (verdict.trend, verdict.next)
    };
    findings.held_out = None;
    assert_eq!(verdict(&findings), (WaitTrend::Falls, NextStep::Apply));
    findings.held_out = Some(Default::default());
    assert_eq!(verdict(&findings), (WaitTrend::Falls, NextStep::ExportConfiguration));
    findings.held_out = None;
    findings.gains.as_mut().unwrap().range[1] = 0.01;
    assert_eq!(verdict(&findings), (WaitTrend::Unclear, NextStep::ExportConfiguration));
}

#[test]
fn a_log_without_users_gets_no_gain() {
    let (machine, mut jobs) = (pool(256, 1_000, 0), workload());
    jobs.iter_mut().for_each(|job| job.submission.user = None);
    let log = logged_on(&machine, jobs);
    assert_eq!(
        Report::default().on(&machine).run(&log, &Unwatched).unwrap().gains,
        Err(Obstacle::NoUsers)
    );
}

#[test]
fn a_site_that_misses_its_log_gets_none() {
    let log = Demonstration::new(3_000, 0).unwrap();
    let far_too_large = Site::default()
        .with_nodes(NodeGroup::new("n[1-99]", 32).with_resource("gpu", 4))
        .with_partition(Partition::new("cpu", "ALL"))
        .with_partition(Partition::new("gpu", "ALL"));
    let machine = Machine::new(&far_too_large).unwrap();
    let findings = Report::default().on(&machine).run(&log.jobs, &Unwatched).unwrap();
    assert_eq!(findings.gains, Err(Obstacle::Mismatch));
    assert_eq!(findings.caveats.last(), Some(&Caveat::UnknownRules));
}

#[test]
fn no_log_is_too_small_for_an_answer_or_an_error() {
    let log = Demonstration::new(10, 0).unwrap();
    for jobs in [0, 1, 2] {
        let jobs = &log.jobs[..jobs];
        assert!(Report::default().on(&log.machine).run(jobs, &Unwatched).unwrap().gains.is_err());
        assert_eq!(Report::default().run(jobs, &Unwatched).is_err(), jobs.is_empty());
    }
    assert!(matches!(Report::default().run(&log.jobs, &Impatient), Err(Error::Cancelled(_))));
}
