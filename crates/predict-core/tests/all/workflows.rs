//! Graphs of tasks, their runs, and their jobs.

use predict_core::jobs::{Dependency, JobId, JobRecord, Label, Phase, Seconds, Status, Submission};
use predict_core::workflow::{Error, Run, Task, TaskProgress, Workflow, workflows_among};

fn graph(tasks: &[(&str, &[&str])]) -> Result<Workflow, Error> {
    let task = |&(id, parents): &(&str, &[&str])| Task::new(id, "p").after(parents.iter().copied());
    Workflow::new(tasks.iter().map(task).collect())
}

/// `c` waits for `a` and `b`, and is listed first.
fn whole_run() -> Run {
    let workflow = graph(&[("c", &["a", "b", "a"]), ("a", &[]), ("b", &[])]).unwrap();
    let mut run = Run::new(workflow).starting_at(Seconds::new(100));
    for (id, start, end) in [("a", 101, 105), ("b", 102, 110), ("c", 111, 111)] {
        run.start_task(id, Seconds::new(start)).unwrap();
        run.end_task(id, Seconds::new(end)).unwrap();
    }
    run
}

#[test]
fn faults_in_a_graph_name_their_task() {
    let behind_a_cycle =
        graph(&[("late", &["x"]), ("x", &["y"]), ("y", &["ok", "x"]), ("ok", &[])]);
    assert_eq!(behind_a_cycle, Err(Error::Cycle { task: "x".into(), parent: "y".into() }));
    assert_eq!(graph(&[("a", &["a"])]), Err(Error::Cycle { task: "a".into(), parent: "a".into() }));
    assert_eq!(
        graph(&[("a", &["z"])]),
        Err(Error::UnknownParent { task: "a".into(), parent: "z".into() })
    );
    assert_eq!(graph(&[("a", &[]), ("a", &[])]), Err(Error::DuplicateTask("a".into())));
    assert_eq!(graph(&[]), Err(Error::NoTasks));
    assert_eq!(
        Workflow::new(vec![Task::new("a", "p").with_procs(0)]),
        Err(Error::NoProcs("a".into()))
    );
    assert!(matches!(
        Workflow::check_size(Workflow::MAX_TASKS + 1, 0),
        Err(Error::TooLarge { .. })
    ));
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let link = |task: u32| {
        Task::new(task.to_string(), "p").after((task > 0).then(|| (task - 1).to_string()))
    };
    let chain = Workflow::new((0..50_000).rev().map(link).collect()).unwrap();
    assert!(chain.in_order().eq((0..50_000).rev()));
}

#[test]
fn a_refused_event_changes_nothing() {
    let mut run = whole_run();
    run.start_task("c", Seconds::new(120)).unwrap();
    let before = run.clone();
    assert_eq!(run.end_task("c", Seconds::new(119)), Err(Error::EndBeforeStart("c".into())));
    assert_eq!(run.end_task("a", Seconds::new(130)), Err(Error::NotRunning("a".into())));
    assert_eq!(run.start_task("z", Seconds::ZERO), Err(Error::UnknownTask("z".into())));
    assert_eq!(run.start_task("a", Seconds::NEVER), Err(Error::OutOfRange("a".into())));
    assert_eq!(run, before);
    assert_eq!((run.makespan(), run.check_whole()), (None, Err(Error::Unfinished("c".into()))));
}

#[test]
fn a_moment_shows_only_what_had_happened() {
    let (mut run, at) = (whole_run(), |seconds| Some(Seconds::new(seconds)));
    assert_eq!(run.makespan(), at(11));
    let expected = [(None, None), (at(101), at(4)), (at(102), None)];
    let expected = expected.map(|(start, runtime)| TaskProgress { start, runtime });
    assert_eq!(run.progress_at(Seconds::new(105)).unwrap(), expected);

    run.record("b", TaskProgress { start: None, runtime: at(8) }).unwrap();
    let run = run.with_makespan(Seconds::new(20));
    assert_eq!(run.progress_at(Seconds::new(100)).unwrap(), [TaskProgress::default(); 3]);
    assert_eq!(run.progress_at(Seconds::new(105)), Err(Error::Undated("b".into())));
    assert_eq!(run.progress_at(Seconds::new(120)).unwrap(), run.progress());
}

#[test]
fn a_run_and_its_jobs_are_the_same_graph() {
    let jobs = whole_run().jobs(JobId(10)).unwrap();
    assert_eq!(Vec::from_iter(jobs.iter().map(|job| job.submission.id.0)), [11, 12, 10]);
    assert!(jobs.iter().all(|job| job.outcome.runtime > Seconds::ZERO));

    let again = Run::of_jobs(&jobs, |label| (label == Label::new("p")).then_some("p")).unwrap();
    let workflow = again.workflow();
    assert_eq!((workflow.place("10"), workflow.tasks()[2].program()), (Some(2), "p"));
    assert!(workflow.parents(2).eq([0, 1]));
    assert_eq!(
        (again.start(), again.progress()[1].runtime),
        (Some(Seconds::new(100)), Some(Seconds::new(8)))
    );
}

#[test]
fn a_live_queue_gives_a_run_under_way() {
    let (end, runtime) = (Seconds::new(9), Seconds::new(4));
    let record = |id: u64, start: Option<i64>, phase| {
        let job = Submission::new(JobId(id), Seconds::ZERO, 2).with_name("step");
        let submission = job.with_dependency(Dependency::after_success(JobId(id - 1)));
        JobRecord { id: format!("job{id}"), submission, start: start.map(Seconds::new), phase }
    };
    let records = [
        record(
            1,
            Some(5),
            Phase::Finished { end, runtime, status: Status::Completed, peak_memory: None },
        ),
        record(2, Some(9), Phase::Withdrawn { end }),
        record(2, Some(12), Phase::Running),
        record(3, None, Phase::Waiting),
    ];
    let run = Run::of_records(&records, |_| None).unwrap();
    assert_eq!((run.progress()[0].end(), run.progress()[1].is_running()), (Some(end), true));
    assert_eq!(Vec::from_iter((0..3).map(|task| run.workflow().parents(task).len())), [0, 1, 1]);
}

#[test]
fn jobs_are_grouped_by_name_or_else_by_dependency() {
    let job = |id| Submission::new(JobId(id), Seconds::ZERO, 1);
    let after = |job: Submission, parent| job.with_dependency(Dependency::after_end(JobId(parent)));
    let named = |id, name: &str| job(id).with_attribute("workflow", name);
    let jobs = [
        job(0),
        named(1, "x"),
        job(2),
        after(after(job(3), 0), 2),
        after(named(4, "x"), 3),
        job(5),
    ];
    assert_eq!(workflows_among(jobs.iter()), [vec![0, 2, 3], vec![1, 4], vec![5]]);
}
