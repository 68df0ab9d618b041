//! Reading runs in WfFormat.

use std::path::PathBuf;

use predict_core::jobs::Seconds;
use predict_core::workflow::{Run, Workflow};
use trace_formats::wfformat::{self, Runs};

/// The N-shaped graph, which is not series-parallel.
const RUN: &str = r#"{"workflow": {
  "specification": {"tasks": [
    {"id": "c", "name": "join_ID0000003", "parents": ["a", "b"], "children": []},
    {"id": "a", "name": "map_ID0000001", "parents": [], "children": ["c"]},
    {"id": "b", "name": "map_ID0000002", "parents": [], "children": ["c", "d"]},
    {"id": "d", "name": "report2"}]},
  "execution": {"makespanInSeconds": 12, "tasks": [
    {"id": "d", "runtimeInSeconds": 8}, {"id": "c", "runtimeInSeconds": 4},
    {"id": "b", "runtimeInSeconds": 2}, {"id": "a", "runtimeInSeconds": 5.5}]}}}"#;

fn read(text: &str) -> Runs {
    wfformat::read(text.as_bytes()).unwrap()
}

fn longest_path(runs: &Runs) -> (f64, f64) {
    let row = runs.times().rows().next().unwrap();
    let (makespan, runtimes) = row.split_last().unwrap();
    (runs.workflow().response_time(runtimes, 0).unwrap(), *makespan)
}

#[test]
fn a_run_gives_its_graph_its_times_and_its_kinds() {
    let runs = read(RUN);
    assert_eq!(longest_path(&runs), (10.0, 12.0));
    assert_eq!(runs.tasks_of_kind("map").collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(runs.tasks_of_kind("report2").collect::<Vec<_>>(), ["d"]);
}

#[test]
fn only_runs_of_the_same_graph_are_joined() {
    let mut runs = read(RUN);
    runs.append(&read(&RUN.replace("5.5", "7"))).unwrap();
    assert!(runs.append(&read(&RUN.replace(", \"d\"]", "]"))).is_err());
    assert_eq!(runs.times().column("a").unwrap(), [5.5, 7.0]);
}

#[test]
fn mistakes_are_named() {
    for (text, expected) in [
        (
            RUN.replace("\"children\": []", "\"children\": [\"a\"]"),
            "a cycle: \"a\" -> \"c\" -> \"a\"",
        ),
        (RUN.replace("[\"a\", \"b\"]", "[\"z\"]"), "there is no variable \"z\""),
        (RUN.replace("5.5", "-1"), "the task \"a\" needs"),
        (RUN.replace("specification", "other"), "missing field `specification`"),
        (RUN[..200].into(), "cut short"),
    ] {
        let found = wfformat::read(text.as_bytes()).unwrap_err().to_string();
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
#[ignore = "needs FORESCHED_DATA"]
fn real_runs_take_at_least_their_longest_path() {
    let data = PathBuf::from(std::env::var_os("FORESCHED_DATA").expect("FORESCHED_DATA is set"));
    let entries = std::fs::read_dir(data.join("workflows")).unwrap();
    let runs = Vec::from_iter(entries.map(|entry| entry.unwrap().path()).filter(|it| it.is_file()));
    assert!(!runs.is_empty());
    for path in runs {
        let (longest, makespan) = longest_path(&read(&std::fs::read_to_string(&path).unwrap()));
        assert!(longest > 0.0 && longest <= makespan, "{path:?}");
    }
}

/// `a` has ended and `b` is running. `b` will write `part`, which `c` reads.
const UNDER_WAY: &str = r#"{"schemaVersion": "1.5", "workflow": {
  "specification": {"tasks": [
    {"id": "a", "name": "map_ID0000001", "children": ["c"], "inputFiles": ["raw", "ref"]},
    {"id": "b", "name": "map_map_chr7_ID0000002", "outputFiles": ["part"]},
    {"id": "c", "name": "JOIN (sample 1)", "parents": ["b"], "inputFiles": ["part", "ref"]}],
    "files": [{"id": "raw", "sizeInBytes": 900}, {"id": "ref", "sizeInBytes": 50},
              {"id": "part", "sizeInBytes": 7777}]},
  "execution": {"executedAt": "1970-01-01T00:01:00Z",
    "machines": [{"cpu": {"coreCount": 8}}, {"cpu": {"coreCount": 4}}], "tasks": [
    {"id": "a", "executedAt": "1970-01-01T00:01:02.5Z", "runtimeInSeconds": 4, "coreCount": 1.5},
    {"id": "b", "executedAt": 70}]}}}"#;

fn read_run(text: &str) -> Run {
    wfformat::read_run(text.as_bytes()).unwrap()
}

#[test]
fn a_run_under_way_gives_its_programs_its_machine_and_its_progress() {
    let run = read_run(UNDER_WAY);
    let tasks = run.workflow().tasks().iter().map(|task| {
        let bytes = task.request().attribute(wfformat::INPUT_BYTES).and_then(|it| it.number());
        (task.program(), task.request().procs, bytes)
    });
    assert!(tasks.eq([("map", 2, Some(950.0)), ("map", 1, None), ("JOIN", 1, Some(50.0))]));
    assert!(run.workflow().parents(2).eq([0, 1]));
    assert_eq!((run.start(), run.procs()), (Some(Seconds::MINUTE), Some(12)));
    assert_eq!(
        (run.progress()[0].end(), run.progress()[1].is_running()),
        (Seconds::from_f64(66.5), true)
    );
}

#[test]
fn the_size_of_a_file_that_a_task_writes_is_not_read() {
    assert_eq!(read_run(&UNDER_WAY.replace("7777", "1")), read_run(UNDER_WAY));
    assert_ne!(read_run(&UNDER_WAY.replace("900", "1")), read_run(UNDER_WAY));
}

#[test]
fn dates_are_read_as_real_files_spell_them() {
    for date in [
        "20200403T232446+0000",
        "04-03-20T23:24:46Z",
        "2020-04-03T13:24:46-10:00",
        "2020-04-03 23:24:46",
    ] {
        let run =
            read_run(&RUN.replace("\"makespan", &format!("\"executedAt\": {date:?}, \"makespan")));
        assert_eq!(run.start(), Some(Seconds::new(1_585_956_286)), "{date}");
    }
}

#[test]
fn faults_in_a_run_name_their_task() {
    for (from, to, expected) in [
        ("\"parents\": [\"b\"]", "\"children\": [\"a\"]", "the task \"a\" is on a cycle"),
        ("[\"b\"]", "[\"z\"]", "the task \"c\" waits for \"z\""),
        ("[\"c\"]", "[\"z\"]", "the task \"a\" has the child \"z\""),
        ("Seconds\": 4", "Seconds\": -0.0001", "the task \"a\" ended before it began"),
        ("Seconds\": 4", "Seconds\": 1e300", "the task \"a\" has a time that is out of range"),
        ("70}", "\"noon\"}", "`executedAt` of the task \"b\": expected a date"),
        ("\"b\", \"executedAt", "\"z\", \"executedAt", "has no task \"z\""),
        ("\"b\", \"name", "\"a\", \"name", "two tasks have the id \"a\""),
    ] {
        let found =
            wfformat::read_run(UNDER_WAY.replace(from, to).as_bytes()).unwrap_err().to_string();
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_graph_past_the_limit_is_refused_before_its_end_is_parsed() {
    let tasks = r#"{"id":""},"#.repeat(Workflow::MAX_TASKS + 1);
    let text = format!(r#"{{"workflow": {{"specification": {{"tasks": [{tasks} not JSON"#);
    let found = wfformat::read_run(text.as_bytes()).unwrap_err().to_string();
    assert!(found.contains("more than 1000000 tasks"), "{found}");
}

#[cfg(feature = "job-logs")]
#[test]
fn runs_are_a_job_log_whose_jobs_depend_on_one_another() {
    use trace_formats::jobs::{Format, Options, Reader};

    let mut reader = Reader::new(&Options::default());
    reader.add(RUN.replace("\"makespan", "\"executedAt\": 50, \"makespan").as_bytes()).unwrap();
    reader.add(RUN.as_bytes()).unwrap();
    assert!(
        reader.add(UNDER_WAY.as_bytes()).unwrap_err().to_string().contains("\"b\" has not ended")
    );
    assert!(
        reader.add(&b"JobID|Submit|Elapsed|NCPUS\n7|2024-03-04T08:00:00|10:00|4\n"[..]).is_err()
    );
    let log = reader.finish().unwrap();
    assert_eq!((log.format, log.jobs.len()), (Format::WfFormat, 8));
    let join = &log.jobs[4].submission;
    let parents = Vec::from_iter(join.dependencies().iter().map(|it| (it.job.0, log.id(it.job))));
    assert_eq!((log.id(join.id), join.time), (Some("c"), Seconds::new(50)));
    assert_eq!(parents, [(5, Some("a")), (6, Some("b"))]);
}
