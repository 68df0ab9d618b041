//! Many workflows on one machine.

use predict_core::jobs::{
    Dependency, Job, JobId, Oracle, Outcome, Requested, Seconds, Status, Submission,
};
use predict_core::{RuntimePredictor, Unwatched};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use sched_sim::policy::{Backfilling, LeastWorkLeft};
use sched_sim::workload::perturb;
use sched_sim::{Policy, Schedule, Settings, Simulation};

fn task(id: u64, workflow: Option<&str>, submit: i64, runtime: i64, parents: &[u64]) -> Job {
    let mut submission = Submission::new(JobId(id), Seconds::new(submit), 1);
    if let Some(workflow) = workflow {
        submission = submission.with_attribute("workflow", workflow);
    }
    for &parent in parents {
        submission = submission.with_dependency(Dependency::after_success(JobId(parent)));
    }
    Job { submission, outcome: Outcome::new(Seconds::new(runtime), Status::Completed) }
}

fn run(
    jobs: &[Job],
    procs: u32,
    policy: impl Policy,
    predictor: impl RuntimePredictor,
) -> Schedule<'_> {
    let simulation = Simulation::new(jobs, Settings::new(procs), policy, predictor).unwrap();
    simulation.run(&mut Unwatched).unwrap()
}

fn starts(jobs: &[Job], procs: u32) -> Vec<i64> {
    let schedule = run(jobs, procs, LeastWorkLeft::default(), Oracle::new(jobs));
    schedule.runs().map(|run| run.start.whole()).collect()
}

#[test]
fn work_that_is_not_yet_ready_counts() {
    for (large, small) in [(Some("large"), Some("small")), (None, None)] {
        let jobs = [
            task(0, large, 0, 1, &[]),
            task(1, large, 0, 1, &[]),
            task(2, large, 0, 100, &[0, 1]),
            task(3, small, 0, 10, &[]),
            task(4, small, 0, 10, &[3]),
        ];
        assert_eq!(starts(&jobs, 1), [20, 21, 22, 0, 10]);
    }
}

#[test]
fn the_critical_path_goes_first_within_a_workflow() {
    let one = Some("one");
    let jobs = [
        task(0, one, 0, 20, &[]),
        task(1, one, 0, 20, &[]),
        task(2, one, 0, 5, &[]),
        task(3, one, 0, 50, &[2]),
    ];
    assert_eq!(starts(&jobs, 2), [0, 20, 0, 5]);
}

#[test]
fn an_endless_stream_of_small_workflows_starves_no_large_one() {
    for procs in [1, 4] {
        let mut jobs = vec![task(0, None, 0, 10, &[]), task(1, Some("large"), 0, 100, &[])];
        jobs[1].submission.procs = procs;
        jobs.extend((2..4_000).map(|id| task(id, None, id as i64 - 2, procs.into(), &[])));
        let start = starts(&jobs, procs)[1];
        assert!((100..=1_020).contains(&start), "{start}");
    }
}

#[test]
fn a_job_passes_one_that_does_not_fit_only_if_it_does_not_delay_it() {
    let one = Some("one");
    let mut jobs = [
        task(0, one, 0, 100, &[]),
        task(1, one, 1, 300, &[]),
        task(2, one, 1, 200, &[]),
        task(3, one, 1, 50, &[]),
    ];
    jobs[1].submission.procs = 2;
    assert_eq!(starts(&jobs, 2), [0, 100, 400, 1]);
}

/// Fan-outs of two applications, one of which takes twenty times as long, at a load of about 90%.
fn stream(seed: u64) -> Vec<Job> {
    let (random, mut jobs) = (&mut Pcg64Mcg::seed_from_u64(seed), Vec::new());
    for workflow in 0..60 {
        let (program, runtime) =
            if random.random_bool(0.5) { ("short", 10) } else { ("long", 200) };
        let (name, first) = (workflow.to_string(), jobs.len() as u64);
        for id in first..first + 20 {
            let parents = if id == first { &[][..] } else { &[first] };
            let runtime = random.random_range(runtime / 2..runtime * 3 / 2);
            let mut job = task(id, Some(&name), workflow * 290, runtime, parents);
            job.submission = job.submission.with_name(program);
            jobs.push(job);
        }
    }
    jobs
}

#[test]
fn with_no_forecasts_it_learns_which_workflows_are_short() {
    let jobs = stream(1);
    let ours = run(&jobs, 8, LeastWorkLeft::default(), Requested).workflow_metrics();
    let plain = run(&jobs, 8, Backfilling::fcfs(), Requested).workflow_metrics();
    assert_eq!((ours.finished, plain.finished), (60, 60));
    assert!(
        ours.slowdown < 0.5 * plain.slowdown && ours.time.mean < plain.time.mean,
        "{ours:?} {plain:?}"
    );
}

#[test]
fn no_decision_depends_on_the_runtime_of_a_job_that_has_not_ended() {
    let jobs = stream(2);
    let (schedule, now) = (run(&jobs, 8, LeastWorkLeft::default(), Requested), Seconds::new(9_000));
    let mut rewritten = jobs.clone();
    for (job, _) in rewritten.iter_mut().zip(schedule.runs()).filter(|(_, run)| run.end > now) {
        job.outcome.runtime = job.outcome.runtime * 7;
    }
    let again = run(&rewritten, 8, LeastWorkLeft::default(), Requested);
    let by_now = |it: &Schedule<'_>| Vec::from_iter(it.runs().map(|run| run.start.min(now)));
    assert_eq!(by_now(&schedule), by_now(&again));
}

#[test]
fn a_cancelled_task_is_no_longer_work_left() {
    let (a, b) = (Some("a"), Some("b"));
    let jobs = [
        task(0, None, 0, 5, &[]),
        task(1, a, 1, 10, &[]),
        task(2, a, 1, 10, &[1]),
        task(3, a, 1, 500, &[2]),
        task(4, b, 1, 30, &[]),
    ];
    let mut simulation =
        Simulation::new(&jobs, Settings::new(1), LeastWorkLeft::default(), Oracle::new(&jobs))
            .unwrap();
    simulation.run_until(Seconds::new(2)).unwrap();
    simulation.cancel(JobId(2)).unwrap();
    let schedule = simulation.run(&mut Unwatched).unwrap();
    assert_eq!(Vec::from_iter(schedule.runs().map(|run| run.start.whole())), [0, 5, 15]);
    let metrics = schedule.workflow_metrics();
    assert_eq!((metrics.finished, metrics.unfinished), (1, 1));
}

#[test]
fn a_workflows_slowdown_is_over_its_path_or_its_work() {
    let (a, b) = (Some("a"), Some("b"));
    let mut jobs = Vec::from_iter((0..4).map(|id| task(id, a, 0, 50, &[])));
    jobs.extend([task(4, b, 0, 20, &[]), task(5, b, 0, 30, &[4])]);
    let schedule = run(&jobs, 2, Backfilling::fcfs(), Requested);
    let figures = schedule.workflows().into_iter().map(|it| (it.time(), it.alone, it.slowdown()));
    assert_eq!(
        Vec::from_iter(figures),
        [(Some(100.0), 100.0, Some(1.0)), (Some(150.0), 50.0, Some(3.0))]
    );
    assert_eq!(schedule.workflow_metrics().slowdown, 2.0);
}

#[test]
fn a_repeat_delays_the_tasks_of_a_workflow_together() {
    let mut jobs = stream(3);
    perturb(&mut jobs, 1);
    assert!(
        jobs.chunks(20)
            .all(|tasks| tasks.iter().all(|it| it.submission.time == tasks[0].submission.time))
    );
    assert!(jobs.iter().any(|job| job.submission.time.whole() % 290 != 0));
}

#[test]
fn a_new_kind_of_task_is_tried_early_and_put_back_once_it_runs_long() {
    let mut jobs = vec![task(0, None, 0, 100, &[])];
    jobs.extend((1..10).map(|id| task(id, Some("new"), 100, 1_000, &[])));
    jobs.extend((10..13).map(|id| task(id, Some("known"), 100, 100, &[])));
    jobs.insert(1, task(13, None, 0, 300, &[]));
    for job in &mut jobs {
        let is_new = (1..10).contains(&job.submission.id.0);
        job.submission = job.submission.clone().with_name(if is_new { "new" } else { "known" });
    }
    let schedule = run(&jobs, 2, LeastWorkLeft::default(), Requested);
    let start = |place| schedule.run(place).unwrap().start.whole();
    assert_eq!([start(2), start(11), start(12), start(13), start(3)], [100, 300, 400, 500, 600]);
}
