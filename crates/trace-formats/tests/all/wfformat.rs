//! Reading runs in WfFormat.

use std::path::PathBuf;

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
