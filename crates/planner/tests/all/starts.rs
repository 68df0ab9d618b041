//! Starts from a live queue.

use planner::starts::{
    LiveMachine, NoForecast, NotSimulated, Queued, StartForecast, Starts, WaitsFor,
};
use planner::{Error, Unwatched};
use predict_core::Cancelled;
use predict_core::jobs::{Dependency, JobId, JobRecord, Phase, Seconds, Status, Submission};
use runtime_ml::live::{Live, Look, Refits};
use sched_sim::Rejection;
use sched_sim::site::{NodeGroup, Partition, Site};

const NOW: Seconds = Seconds::new(1_000_000);

/// A job of a whole node, which runs for an hour of the two that it asks for.
fn job(id: u64, time: Seconds) -> JobRecord {
    let submission =
        Submission::new(JobId(id), time, 4).with_user("ada").with_request(Seconds::HOUR * 2);
    JobRecord { id: id.to_string(), submission, start: None, phase: Phase::Waiting }
}

/// One job that began half an hour ago, and then `waiting` more.
fn queue(waiting: u64) -> Vec<JobRecord> {
    let start = NOW - Seconds::MINUTE * 30;
    let running = JobRecord { start: Some(start), phase: Phase::Running, ..job(1_000, start) };
    [running].into_iter().chain((1..=waiting).map(|id| job(1_000 + id, NOW))).collect()
}

/// A predictor that has seen 100 such jobs wait a minute each, and then `queue`.
fn following(queue: &[JobRecord]) -> Live {
    let ended = |id: u64| {
        let job = job(id, Seconds::HOUR * 2 * id as i64);
        let (start, runtime) = (job.submission.time + Seconds::MINUTE, Seconds::HOUR);
        let phase = Phase::Finished {
            end: start + runtime,
            runtime,
            status: Status::Completed,
            peak_memory: None,
        };
        JobRecord { start: Some(start), phase, ..job }
    };
    let (mut live, ended) = (Live::default(), Vec::from_iter((0..100).map(ended)));
    let look = Look { time: NOW, queue, accounting: Some(&ended), accounted_until: None };
    live.follow(look, Refits::AtOnce, &mut Unwatched).unwrap();
    live
}

fn nodes(names: &str) -> Site {
    Site::default().with_nodes(NodeGroup::new(names, 4))
}

/// The likely waits, to the nearest half hour.
fn half_hours(starts: &Starts<'_>) -> Vec<Option<i64>> {
    let rounded =
        |forecast: StartForecast| Some(((forecast.start()?.likely - NOW).whole() + 900) / 1_800);
    starts.waiting(&mut Unwatched).into_iter().map(|(_, forecast)| rounded(forecast)).collect()
}

#[test]
fn jobs_start_in_the_order_of_their_priorities_as_those_ahead_are_forecast_to_end() {
    let (queue, machine) = (queue(3), LiveMachine::new(&nodes("n1")).unwrap());
    let live = following(&queue);
    let starts = Starts::new(&live, NOW, &queue).on(&machine);
    assert_eq!(half_hours(&starts), [1, 3, 5].map(Some));

    let last_first = queue.iter().zip(0..).map(|(job, rank)| Queued::from(job).with_priority(rank));
    assert_eq!(half_hours(&Starts::new(&live, NOW, last_first).on(&machine)), [5, 3, 1].map(Some));

    // Its own time, long past, does not move it up the queue.
    let new = starts.if_submitted(&job(0, Seconds::ZERO).submission, &mut Unwatched);
    let (start, end) = (new.start().unwrap(), new.end().unwrap());
    assert_eq!(((start.likely - NOW).whole() + 900) / 1_800, 7);
    assert_eq!(((end.likely - start.likely).whole() + 900) / 1_800, 2);
    assert!(start.likely <= start.latest && start.latest <= end.latest);
}

#[test]
fn a_job_that_cannot_start_has_no_times_and_holds_up_nobody() {
    let mut queue = queue(4);
    queue[1].submission.eligible = Some(Seconds::NEVER);
    let (live, machine) = (following(&queue), LiveMachine::new(&nodes("n1")).unwrap());
    let reasons = ["None", "Priority", "PartitionDown", "BurstBufferStageIn", "Resources"]
        .map(WaitsFor::of_slurm);
    let queued =
        queue.iter().zip(reasons).map(|(job, reason)| Queued::from(job).waiting_for(reason));
    let starts = Starts::new(&live, NOW, queued).on(&machine);
    let forecasts = Vec::from_iter(starts.waiting(&mut Unwatched).into_iter().map(|job| job.1));
    let unknown = NoForecast::NotModelled("BurstBufferStageIn".into());
    for (job, why) in forecasts.iter().zip([NoForecast::Held, NoForecast::NeedsChange, unknown]) {
        assert_eq!((&job.wait, job.end()), (&Err(why), None));
    }
    assert_eq!(half_hours(&starts)[3], Some(1));
}

#[test]
fn a_job_that_waits_for_another_leaves_room_until_that_has_ended() {
    let mut queue = queue(2);
    let parent = following(&queue).job_id("1000").unwrap();
    queue[1].submission =
        queue[1].submission.clone().with_dependency(Dependency::after_end(parent));
    let (live, machine) = (following(&queue), LiveMachine::new(&nodes("n[1-2]")).unwrap());
    assert_eq!(half_hours(&Starts::new(&live, NOW, &queue).on(&machine)), [1, 0].map(Some));
}

#[test]
fn nodes_that_are_down_take_no_jobs() {
    let queue = queue(1);
    let live = following(&queue);
    for site in [nodes("n[1-2]"), nodes("n[1-2]").with_partition(Partition::new("all", "ALL"))] {
        let without = |down| LiveMachine::new(&site).unwrap().without(down);
        let waits = |down| half_hours(&Starts::new(&live, NOW, &queue).on(&without(down).unwrap()));
        assert_eq!(
            ["", "n1", "n2", "n[1-2]"].map(waits),
            [[Some(0)], [Some(1)], [Some(1)], [None]]
        );
        assert!(matches!(without("n[1"), Err(Error::HostList(_))));
        assert!(matches!(without("n3"), Err(Error::UnknownNode(_))));
    }
}

#[test]
fn a_running_job_is_on_the_nodes_that_it_is_said_to_be_on() {
    let mut queue = queue(1);
    let mut constraints = queue[1].submission.constraints().clone();
    constraints.named_nodes = "n2".into();
    queue[1].submission = queue[1].submission.clone().with_constraints(constraints);
    let (live, machine) = (following(&queue), LiveMachine::new(&nodes("n[1-2]")).unwrap());
    let waits = |node| {
        let jobs = [Queued::from(&queue[0]).on(node, 4), Queued::from(&queue[1])];
        half_hours(&Starts::new(&live, NOW, jobs).on(&machine))
    };
    assert_eq!(["n1", "n2"].map(waits), [[Some(0)], [Some(1)]]);
}

#[test]
fn a_job_that_never_fits_gets_no_learned_wait_in_its_place() {
    let mut queue = queue(1);
    queue[1].submission.procs = 99;
    let (live, machine) = (following(&queue), LiveMachine::new(&nodes("n1")).unwrap());
    let starts = Starts::new(&live, NOW, &queue).on(&machine);
    let never = Err(NoForecast::Never(Rejection::TooLarge));
    assert_eq!(starts.waiting(&mut Unwatched)[0].1.wait, never);
    assert_eq!(starts.if_submitted(&queue[1].submission, &mut Unwatched).wait, never);
}

#[test]
fn a_request_that_is_not_modelled_gets_a_bound_and_no_times() {
    let queue = queue(1);
    let (live, machine) = (following(&queue), LiveMachine::new(&nodes("n1")).unwrap());
    let mut jobs = Vec::from_iter(queue.iter().map(Queued::from));
    jobs[1].not_modelled = Some("Contiguous=1".into());
    let (_, forecast) =
        Starts::new(&live, NOW, jobs).on(&machine).waiting(&mut Unwatched).remove(0);
    assert_eq!(forecast.wait, Err(NoForecast::NotModelled("Contiguous=1".into())));
    let bound = forecast.not_before.unwrap() - NOW;
    assert!(Seconds::MINUTE < bound && bound <= Seconds::MINUTE * 31, "{bound:?}");
}

#[test]
fn a_cancelled_simulation_leaves_the_learned_waits() {
    let (queue, machine) = (queue(2), LiveMachine::new(&nodes("n1")).unwrap());
    let live = following(&queue);
    let learned = Starts::new(&live, NOW, &queue);
    let cancelled = learned.clone().on(&machine).waiting(&mut |_, _| Err(Cancelled));
    for ((_, cancelled), (_, learned)) in cancelled.iter().zip(learned.waiting(&mut Unwatched)) {
        assert_eq!(cancelled.not_simulated, Some(NotSimulated::Cancelled));
        assert_eq!(cancelled.wait, Ok(learned.wait.unwrap()));
    }
}
