//! Going on from a snapshot.

use predict_core::jobs::{Dependency, Job, JobId, Requested, Seconds, Status};
use proptest::prelude::*;
use proptest::sample::select;
use sched_sim::policy::{Backfilling, SitePolicy};
use sched_sim::site::{NodeGroup, Site};
use sched_sim::{Futures, Policy, Rejection, Settings, Simulation, Snapshot, Unwatched};

use crate::sites::*;
use crate::support::*;

/// The starts of the jobs that have not started by `time`: in a whole run, and in one that is
/// resumed from a snapshot then.
fn whole_and_resumed<P: Policy + Clone>(
    jobs: &[Job],
    settings: Settings,
    policy: P,
    time: Seconds,
) -> [Vec<(u64, Seconds)>; 2] {
    let mut whole = Simulation::new(jobs, settings.clone(), policy.clone(), Requested).unwrap();
    whole.run_until(time).unwrap();
    let (left, snapshot) = whole.snapshot();
    let resumed = Simulation::resume(&left, settings, policy, Requested, &snapshot).unwrap();
    [whole, resumed].map(|simulation| {
        let schedule = simulation.run(&mut Unwatched).unwrap();
        schedule
            .runs()
            .filter(|run| run.end >= time)
            .map(|run| (run.job.submission.id.0, run.start))
            .collect()
    })
}

proptest! {
    #![proptest_config(seeded(3_000))]

    #[test]
    fn a_resumed_run_goes_on_as_the_whole_run_did(
        site in sites(2),
        jobs in prop_oneof![node_jobs(1), linked_jobs(1)],
        moment: prop::sample::Index,
        name in select(&["fcfs", "sjf", "easy", "easy-sjbf", "pool", "site", "site", "site"][..]),
    ) {
        // A job that joins the queue makes every pass due in both runs.
        let is_free = |job: &Job| job.submission.eligible.is_none() && job.submission.dependencies().is_empty();
        let fitting: Vec<usize> = (0..jobs.len()).filter(|&index| is_free(&jobs[index]) && on(&site).machine.unwrap().rejections(&jobs[index..=index]).all(|no| no.is_none())).collect();
        prop_assume!(!fitting.is_empty());
        let time = jobs[*moment.get(&fitting)].submission.time;
        // A snapshot does not say which passes are due, so none may be just then.
        let mut site = site;
        (site.scheduler.interval, site.scheduler.backfill_interval) = (Seconds::new(997), Seconds::new(127));
        let is_recent = |end: Seconds| end < time && time < end + Seconds::ONE;
        prop_assume!(!run(&jobs, on(&site), policy("site"), "requested").runs().any(|run| is_recent(run.end)));
        let [whole, resumed] = match name {
            "site" => whole_and_resumed(&jobs, on(&site), SitePolicy::default(), time),
            "pool" => whole_and_resumed(&jobs, Settings::new(12), Backfilling::easy(), time),
            "fcfs" => whole_and_resumed(&jobs, on(&site), Backfilling::fcfs(), time),
            "sjf" => whole_and_resumed(&jobs, on(&site), Backfilling::sjf(), time),
            "easy" => whole_and_resumed(&jobs, on(&site), Backfilling::easy(), time),
            _ => whole_and_resumed(&jobs, on(&site), Backfilling::easy_sjbf(), time),
        };
        prop_assert_eq!(whole, resumed);
    }
}

#[test]
fn a_failure_outlasts_any_number_of_snapshots() {
    let mut left = jobs(&[[0, 10, 1, 10], [100, 10, 1, 10]]);
    left[0].outcome.status = Status::Failed;
    left[1].submission =
        left[1].submission.clone().with_dependency(Dependency::after_success(JobId(0)));
    let mut snapshot = Snapshot::default();
    for time in [20, 40] {
        let mut simulation =
            Simulation::resume(&left, Settings::new(1), policy("easy"), Requested, &snapshot)
                .unwrap();
        simulation.run_until(Seconds::new(time)).unwrap();
        let taken = simulation.snapshot();
        drop(simulation);
        (left, snapshot) = taken;
    }
    let resumed =
        Simulation::resume(&left, Settings::new(1), policy("easy"), Requested, &snapshot).unwrap();
    assert!(resumed.run(&mut Unwatched).unwrap().rejections().eq([(0, Rejection::Dependency)]));
}

#[test]
fn drained_nodes_stay_drained() {
    let settings = on(&Site::default().with_nodes(NodeGroup::new("n[1-2]", 1)));
    let jobs = jobs(&[[0, 10, 1, 10], [0, 10, 1, 10]]);
    let mut first = Simulation::new(&jobs, settings.clone(), policy("easy"), Requested).unwrap();
    first.drain("n2").unwrap();
    first.run_until(Seconds::new(5)).unwrap();
    let (left, snapshot) = first.snapshot();
    let resumed =
        Simulation::resume(&left, settings, policy("easy"), Requested, &snapshot).unwrap();
    assert_eq!(starts(&resumed.run(&mut Unwatched).unwrap()), [Some(0), Some(10)]);
}

#[test]
fn no_future_starts_a_job_that_waits_for_a_held_one() {
    let mut queue: Vec<_> =
        jobs(&[[0, 10, 1, 10]; 3]).into_iter().map(|job| (job.submission, None)).collect();
    queue[0].0.eligible = Some(Seconds::NEVER);
    queue[1].0 = queue[1].0.clone().with_dependency(Dependency::after_end(JobId(0)));
    let futures = Futures::new(Settings::new(4), Backfilling::easy());
    let waits = futures.waits(&queue, &Snapshot::at(Seconds::ONE), &mut Unwatched).unwrap();
    assert!(waits.iter().map(Option::is_some).eq([false, false, true]));
}
