//! `workflow finish`, and `simulate` on WfFormat.

use serde_json::{Value, json};

use crate::support::Folder;

const START: f64 = 1_700_000_000.0;

/// `split`, then `width` of `program`, each 10 s after it could have started. Only what has happened
/// within `known` seconds is recorded, but for the size of every file.
fn run(width: usize, program: &str, known: f64, written_bytes: u64) -> String {
    let mut tasks = vec![
        json!({"id": "split", "name": "split", "inputFiles": ["raw"], "outputFiles": ["parts"]}),
    ];
    let mut ran = vec![("split".to_owned(), 10.0, 20.0)];
    for task in 0..width {
        let id = format!("w{task}");
        tasks.push(
            json!({"id": id, "name": program, "parents": ["split"], "inputFiles": ["parts"]}),
        );
        ran.push((id, 40.0 + 110.0 * (task / 4) as f64, 100.0));
    }
    let ran = ran.into_iter().filter(|task| task.1 <= known).map(|(id, start, runtime)| {
        let runtime = (start + runtime <= known).then_some(runtime);
        json!({"id": id, "executedAt": START + start, "runtimeInSeconds": runtime})
    });
    let files =
        json!([{"id": "raw", "sizeInBytes": 100}, {"id": "parts", "sizeInBytes": written_bytes}]);
    let execution = json!({"executedAt": START, "machines": [{"cpu": {"coreCount": 4}}], "tasks": Value::from_iter(ran)});
    json!({"workflow": {"specification": {"tasks": tasks, "files": files}, "execution": execution}})
        .to_string()
}

/// With three whole runs in `runs`, and `new.json`, which would take 470 s.
fn folder(program: &str) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("runs")).unwrap();
    for width in [8, 12, 20] {
        folder.write(&format!("runs/{width}.json"), run(width, program, 1e9, 10 * width as u64));
    }
    folder.write("new.json", run(16, program, 0.0, 160));
    folder
}

fn since_start(time: &Value) -> f64 {
    time.as_f64().unwrap() - START
}

#[test]
fn a_run_is_forecast_before_and_while_it_runs() {
    let folder = folder("work");
    let before = folder.json("workflow finish new.json --history runs --deadline 10m --procs 16");
    assert!((since_start(&before["finish"]["median"]) - 470.0).abs() < 25.0, "{before}");
    assert!((since_start(&before["what_if"]["finish"]["median"]) - 140.0).abs() < 15.0);
    assert!(before["deadline"]["chance"].as_f64().unwrap() > 0.8);

    folder.write("runs/new.json", run(16, "work", 300.0, 160));
    let during =
        folder.json("workflow finish runs/new.json --history runs --now 2023-11-14T22:18:20Z");
    assert_eq!(
        (&during["tasks"], &during["earlier_runs"]),
        (&json!({"all": 17, "ended": 9, "running": 4}), &json!(3))
    );
    assert!((470.0..500.0).contains(&since_start(&during["finish"]["upper"])), "{during}");

    let rows = folder.rows("workflow finish runs/new.json --history runs");
    assert_eq!(
        [&rows[0]["state"], &rows[0]["end"], &rows[16]["state"]],
        ["ended", "1700000030", "waiting"]
    );
    assert!(
        folder
            .output("workflow finish runs/8.json")
            .starts_with("The run ended at 2023-11-14 22:17:30 UTC")
    );
}

#[test]
fn neither_a_file_yet_to_be_written_nor_a_later_event_moves_a_forecast() {
    let folder = folder("work");
    for now in [0.0, 15.0, 200.0] {
        let answer = |known, bytes| {
            folder.write("new.json", run(16, "work", known, bytes));
            folder.json(&format!("workflow finish new.json --history runs --now {}", START + now))
        };
        assert_eq!(answer(now, 1), answer(1e9, 1 << 40));
    }
}

#[test]
fn what_is_missing_is_said() {
    let folder = folder("work");
    assert_eq!(folder.json("workflow finish new.json")["unknown"]["lacks"], "history");
    folder.write("new.json", run(16, "novel", 0.0, 1));
    let answer = folder.json("workflow finish new.json --history runs --report page.html");
    assert_eq!(
        (&answer["finish"], &answer["unknown"]["programs"]),
        (&Value::Null, &json!(["novel"]))
    );
    assert!(since_start(&answer["unknown"]["not_before"]) > 20.0);
    assert!(folder.read("page.html").contains("There is no forecast"));
}

#[test]
fn the_page_keeps_names_as_text() {
    let folder = folder("<script>x</script>");
    folder.output(
        "workflow finish new.json --history runs --deadline 8m --procs 8 --report page.html",
    );
    let page = folder.read("page.html");
    assert_eq!((page.matches("<svg").count(), page.contains("<script")), (3, false));
}

#[test]
fn mistakes_are_refused() {
    let folder = folder("work");
    folder.write("cycle.json", run(1, "work", 0.0, 1).replace("[\"split\"]", "[\"w0\"]"));
    folder.assert_refused(
        "workflow finish new.json --history cycle.json",
        1,
        "cycle.json: the task \"w0\" is on a cycle",
    );
    folder.assert_refused(
        "workflow finish new.json --scale wok=2",
        2,
        "no task runs the program \"wok\"",
    );
    folder.assert_refused("workflow finish new.json --deadline 600", 2, "give its unit");
    folder.assert_refused("simulate new.json", 1, "\"split\" has not ended");
}

#[test]
fn simulate_runs_the_smallest_workflow_first() {
    let folder = folder("work");
    let results = &folder.json("simulate runs/20.json runs/8.json --procs 1")["results"];
    let figures = |at: usize| {
        (results[at]["policy"].clone(), results[at]["workflows"]["time"]["mean"].clone())
    };
    assert_eq!(
        (figures(0), figures(1)),
        ((json!("fcfs"), json!(2_440.0)), (json!("workflow"), json!(1_830.0)))
    );
    assert_eq!(results[1]["estimates"], "learned");

    let rows = folder.rows("simulate runs/8.json --policy workflow");
    assert_eq!(
        (rows.len(), &*rows[8]["job_id"], &*rows[8]["starting_time"]),
        (9, "w7", "1700000120")
    );
}
