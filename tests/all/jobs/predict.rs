use std::fs;

use serde_json::json;

use crate::support::{ASK, Folder, job_events};

#[test]
fn every_line_gets_one_reply_and_bad_ones_change_nothing() {
    let long = format!("{{\"event\":\"submit\",\"id\":\"9\",\"name\":\"{}\"}}", "x".repeat(70_000));
    let bad = [
        ("not JSON", "expected"),
        ("", "EOF"),
        (r#"{"event":"launch"}"#, "unknown variant"),
        (r#"{"event":"start"}"#, "missing field `id`"),
        (r#"{"event":"finish","id":"1"}"#, "not known"),
        (r#"{"event":"submit","id":"2","procs":0}"#, "procs"),
        (r#"{"event":"submit","id":"2","time":1700000000000}"#, "in seconds"),
        (&long, "at most 65536 bytes"),
    ];
    let lines: String = bad.iter().map(|(line, _)| format!("{line}\n")).collect();
    let replies = Folder::new().predict(
        "",
        [job_events(1, 300).as_bytes(), lines.as_bytes(), b"\xff\n", ASK.as_bytes()].concat(),
    );
    assert_eq!(replies.len(), bad.len() + 5);
    assert_eq!(["mean", "median", "upper"].map(|figure| &replies[0][figure]), [3600.0; 3]);
    assert_eq!(replies[1], json!({"id": "1", "ok": true}));
    for (reply, (_, message)) in replies[3..].iter().zip(bad) {
        assert!(reply["error"].as_str().unwrap().contains(message), "{reply}");
    }
    assert_eq!(replies[replies.len() - 1]["median"], 300.0);
}

#[test]
fn slurms_ways_of_saying_no_limit_are_no_request() {
    for minutes in [525_600, u64::from(u32::MAX)] {
        let event = json!({"event": "submit", "id": "1", "requested_time": 60 * minutes});
        let replies = Folder::new().predict("", format!("{event}\n"));
        assert_eq!(
            ["mean", "median", "upper"].map(|it| replies[0].get(it)),
            [Some(&json!(null)); 3]
        );
    }
}

#[test]
fn a_trained_model_knows_the_logs_users_and_names() {
    let folder = Folder::new();
    let row = |id: u32| {
        let (name, elapsed) = [("plot", "00:02:00"), ("solve", "00:45:00")][id as usize % 2];
        format!(
            "{id}|ada|phys|{name}|short|{}|{elapsed}|8|01:00:00|COMPLETED\n",
            1_700_000_000 + 4_000 * id
        )
    };
    let header = "JobID|User|Account|JobName|Partition|Submit|Elapsed|ReqCPUS|Timelimit|State\n";
    folder.write("sacct.psv", header.to_owned() + &(1..300).map(row).collect::<String>());
    folder.output("train sacct.psv --out model");
    let ask = |name| {
        let job = json!({"event": "submit", "id": name, "time": 1_701_200_000, "user": "ada", "account": "phys",
                         "name": name, "partition": "short", "procs": 8.0, "group": "staff", "requested_time": 3600});
        format!("{job}\n")
    };
    let replies = folder.predict("model", ask("plot") + &ask("solve"));
    assert_eq!([&replies[0]["median"], &replies[1]["median"]], [120.0, 2_700.0]);

    let model = fs::read(folder.path("model")).unwrap();
    folder.write("cut", &model[..model.len() - 100]);
    folder.assert_refused("predict cut", 1, "cut short");
    folder.assert_refused("predict log.swf", 1, "not a foresched model");
    assert!(folder.predict("model --level 0.9 --seed 3", "").is_empty());
    folder.assert_refused("predict model --state model", 2, "would replace the model");
    folder.assert_refused("predict model --level 0.8", 2, "other options");
    folder.assert_refused("train log.swf --out .", 1, "not a regular file");
}

#[test]
fn a_state_carries_on_as_one_run_would() {
    let folder = Folder::new();
    let events: String = (0..330).map(|id| job_events(id, 100 + id * 37 % 900)).collect();
    let whole = folder.predict("--sync", events.clone());
    // The cut falls between a job's start and its end.
    let (first, second) = events.split_at(events.find(r#"{"event":"finish","id":"280""#).unwrap());
    let parts = [first, second].map(|part| folder.predict("--sync --state state", part)).concat();
    assert!(parts == whole);
}

#[test]
fn a_damaged_state_is_left_as_it_is() {
    let folder = Folder::new();
    folder.write("state", "notes that someone kept here");
    folder.assert_refused("predict --state state", 1, "not a foresched model");
    assert_eq!(folder.read("state"), "notes that someone kept here");
    folder.assert_refused("predict --state absent/state", 1, "cannot write");
}

#[test]
fn a_wrong_date_is_logged_once_and_summed_up_at_the_end() {
    let odd = |id| format!("{}\n", json!({"event": "submit", "id": id, "time": 1_800_000_000}));
    let events = job_events(1, 300) + &odd("a") + &odd("b") + &job_events(2, 300) + &odd("c");
    let run = Folder::new().command("predict").write_stdin(events).assert().success();
    let said = String::from_utf8_lossy(&run.get_output().stderr);
    let counts: Vec<_> =
        said.lines().filter_map(|line| line.split_once("happening now: ")).collect();
    assert_eq!(counts.iter().map(|line| line.1).collect::<Vec<_>>(), ["1 more", "2 more"]);
}

#[cfg(unix)]
#[test]
fn a_failed_last_save_is_reported_though_nobody_reads_the_replies() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let folder = Folder::new();
    fs::create_dir(folder.path("volume")).unwrap();
    let mut command = folder.process("predict --state volume/state");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut events = child.stdin.take().unwrap();
    events.write_all(ASK.as_bytes()).unwrap();
    // A reply shows that the first save is done. The pipe is then closed.
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    fs::remove_dir_all(folder.path("volume")).unwrap();
    // Another test's child may hold the pipe for a moment, so events go on until the command stops.
    let _ =
        (1..100_000).try_for_each(|id| events.write_all(job_events(id % 1_000, 300).as_bytes()));
    drop(events);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
}
