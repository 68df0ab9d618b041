//! The `inspect` command, and the options of every command that reads a job log.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::support::Folder;

/// A row of `--out`: id, submit, wait, runtime, processors, request and user.
type Row = (String, f64, Option<f64>, f64, u32, Option<f64>, String);

fn fixture(name: &str) -> Vec<u8> {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/trace-formats/tests/fixtures/logs");
    fs::read(folder.join(name)).unwrap()
}

fn inspect(log: impl Into<Vec<u8>>, options: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_foresched"));
    command.args(["inspect", "-"]).args(options.split_whitespace()).write_stdin(log);
    command
}

fn written(log: impl Into<Vec<u8>>, options: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    inspect(log, options).arg("--out").arg(&path).assert().success();
    fs::read_to_string(path).unwrap()
}

fn rows(log: impl Into<Vec<u8>>, options: &str) -> Vec<Row> {
    let text = written(log, options);
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_refused(log: impl Into<Vec<u8>>, options: &str, code: i32, message: &str) {
    let run = inspect(log, options).assert().code(code);
    let said = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(said.contains(message), "{options}: {said}");
}

#[test]
fn each_sample_gives_its_jobs_and_what_is_written_reads_back() {
    let cases: BTreeMap<String, Vec<Row>> =
        serde_json::from_slice(&fixture("expected.json")).unwrap();
    for (name, expected) in cases {
        assert_eq!(rows(fixture(&name), ""), expected, "{name}");
        assert_eq!(rows(written(fixture(&name), ""), ""), expected, "{name}");
    }
}

fn input(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/inputs").join(name))
        .unwrap()
}

fn summary(log: impl Into<Vec<u8>>, options: &str) -> Value {
    serde_json::from_slice(
        &inspect(log, options).arg("--json").assert().success().get_output().stdout,
    )
    .unwrap()
}

#[test]
fn accounting_records_give_the_times_that_they_mean() {
    for (name, expected) in [
        (
            "database-limit.csv",
            &[(60.0, 3_600.0, Some(7_200.0)), (100.0, 7_200.0, Some(86_400.0))][..],
        ),
        ("never-started.csv", &[(60.0, 3_600.0, None)]),
        ("resized.psv", &[(600.0, 36_300.0, Some(43_200.0))]),
        ("suspended.psv", &[(100.0, 3_600.0, Some(7_200.0))]),
        ("repeated-hour.psv", &[(6_600.0, 1_200.0, None), (1_200.0, 7_200.0, None)]),
        ("parts.swf", &[(10.0, 600.0, Some(5_000.0)), (0.0, 50.0, Some(5_000.0))]),
    ] {
        let rows = rows(input(name), "--timezone Europe/Berlin");
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| (row.2.unwrap(), row.3, row.5))),
            expected,
            "{name}"
        );
    }
}

#[test]
fn the_summary_has_what_jobs_asked_for_and_held() {
    assert_eq!(summary(input("database-memory.csv"), "")["memory"]["max"], (8_u64 << 30) as f64);
    let whole = summary(input("whole-node.psv"), "");
    assert_eq!((&whole["procs"]["max"], &whole["held_procs"]["max"]), (&json!(1.0), &json!(64.0)));
    let renamed = summary(input("renamed-column.psv"), "--column submit=Eligible");
    assert_eq!((&renamed["format"], &renamed["jobs"]), (&json!("sacct"), &json!(1)));
    let held = trace_formats::jobs::read(&input("eligible.psv")[..], &Default::default()).unwrap();
    assert_eq!(held.jobs[1].submission.earliest_start().whole(), 1_700_036_010);
}

#[test]
fn an_early_submission_does_not_dilute_the_utilisation() {
    let line =
        |submit, wait| format!("1 {submit} {wait} 3600 2 -1 -1 2 -1 -1 1 1 1 -1 1 -1 -1 -1\n");
    let steady: String = (2_400..2_500).map(|hour| line(hour * 3_600, 0)).collect();
    let found = summary(format!("; MaxProcs: 4\n{}{steady}", line(0, 2_500 * 3_600)), "");
    assert_eq!((&found["utilisation"], &found["jobs_before_period"]), (&json!(0.5), &json!(1)));
}

#[test]
fn no_command_takes_two_clusters_for_one_machine() {
    let folder = Folder::new();
    folder.write("two.psv", input("two-clusters.psv"));
    for command in
        ["simulate --procs 64", "report --out page.html", "evaluate", "train --out model"]
    {
        let run = folder.command(&format!("{command} two.psv")).assert().code(1);
        assert!(
            String::from_utf8_lossy(&run.get_output().stderr).contains("--cluster"),
            "{command}"
        );
    }
    assert_eq!(folder.json("inspect two.psv")["clusters"], json!(["a", "b"]));
    assert_eq!(folder.json("inspect two.psv --cluster b")["jobs"], 10);
    for choice in ["--cluster a", "--column cluster="] {
        folder
            .command(&format!("simulate two.psv --procs 64 --policy easy {choice}"))
            .assert()
            .success();
    }
}

#[test]
fn what_a_table_leaves_out_gets_a_note_with_its_option() {
    let log = "id_job|tres_req|time_submit|time_start|time_end\n1|1=4,1002=2|100|100|200\n";
    let notes =
        |options| String::from_utf8(inspect(log, options).output().unwrap().stderr).unwrap();
    assert!(notes("").contains("--tres 1002=gres/gpu") && notes("").contains("--column user=NAME"));
    assert_eq!(notes("--tres 1002=gres/gpu --column user="), "");
    assert_eq!(summary(log, "--tres 1002=gres/gpu")["gpus"]["max"], 2.0);
}

#[test]
fn several_files_or_a_folder_are_one_log() {
    let folder = Folder::new();
    fs::create_dir(folder.path("days")).unwrap();
    folder.write("days/1", fixture("sacct-parsable.txt"));
    folder.write("days/2", "");
    folder.write("days/3", fixture("sacct-trailing-pipe.txt"));
    folder.write("days/.hidden", "\0\0\0\0\0\0");
    for log in ["days", "days/3 days/2 days/1", "days days/1"] {
        assert_eq!(folder.json(&format!("inspect {log}"))["jobs"], 7, "{log}");
    }
    folder.write("days/4", "submit,runtime,cpus\n0,soon,1\n");
    let run = folder.command("inspect days").assert().code(1);
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("4: line 2"));
}

#[test]
fn compressed_exports_may_be_joined() {
    let gzip = |name| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&fixture(name)).unwrap();
        encoder.finish().unwrap()
    };
    let joined = [gzip("sacct-parsable.txt"), gzip("sacct-trailing-pipe.txt")].concat();
    assert_eq!(rows(joined, "").len(), 7);
}

#[test]
fn skipped_records_are_counted_by_reason() {
    let run = inspect(fixture("sacct-parsable.txt"), "--json").assert().success();
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!((&report["format"], &report["jobs"]), (&json!("sacct"), &json!(5)));
    let expected = json!({"part of another job": 2, "not finished": 2, "runtime of 0": 1});
    assert_eq!(report["skipped"], expected);
}

#[test]
fn a_refusal_names_the_option_that_settles_it() {
    for (log, advice, options, runtime) in [
        ("1|0|01:00|4\n", "--columns", "--columns JobID,Submit,Elapsed,NCPUS", 60.0),
        ("submit,took,cpus\n0,5,1\n", "--column runtime=", "--column runtime=took", 5.0),
        ("submit,runtime,elapsed,cpus\n0,5,6,1\n", "--column runtime=", "--column runtime=3", 6.0),
        ("submit,walltime,cpus\n0,5,1\n", "--column runtime=", "--column runtime=walltime", 5.0),
        ("submit,runtime,cpus\n1/2/2024,5,1\n", "--date-order", "--date-order day-first", 5.0),
        ("submit;runtime;cpus\n0;1,200;1\n", "--decimal", "--decimal point", 1200.0),
        ("submit,runtime,cpus\n0,1:00,1\n", "runtime=hh:mm", "--unit runtime=hh:mm", 3600.0),
        ("submit,runtime,cpus\n1700000000000,5,1\n", "--unit submit=", "--unit submit=ms", 5.0),
        (
            "submit,start,end,runtime,cpus\n0,0,120,2,1\n",
            "--unit runtime=",
            "--unit runtime=min",
            120.0,
        ),
        ("submit,runtime,cpus\n45355.25,5,1\n", "submit=serial", "--unit submit=serial", 5.0),
    ] {
        assert_refused(log, "", 1, advice);
        assert_eq!(rows(log, options)[0].3, runtime, "{options}");
    }
}

#[test]
fn a_missing_sacct_column_comes_with_the_documented_command() {
    let (log, command) = ("JobID|Submit|ReqCPUS\n1|0|4\n", trace_formats::sacct::COMMAND);
    assert_refused(log, "", 1, "add Elapsed to sacct's --format");
    assert_refused(log, "", 1, command);
    assert!(include_str!("../../docs/job-logs.md").replace("\\\n  ", "").contains(command));
}

#[test]
fn the_manual_lists_every_field_and_column_name() {
    let manual = include_str!("../../docs/job-logs.md").replace('_', "").to_lowercase();
    for field in trace_formats::jobs::Field::ALL {
        let start = format!("| `{}` |", field.key().replace('_', ""));
        let row = manual.lines().rfind(|line| line.starts_with(&start)).unwrap();
        let listed: Vec<_> = row.split([' ', ',', ';']).collect();
        assert!(field.names().flatten().all(|name| listed.contains(&name)), "{field}");
    }
}

#[test]
fn options_that_cannot_apply_are_usage_errors() {
    for options in ["--column colour=red", "--unit runtime=gb", "--timezone Mars", "--format xls"] {
        assert_refused(fixture("spreadsheet.csv"), options, 2, "invalid value");
    }
    assert_refused(fixture("untidy.swf"), "--unit runtime=min", 2, "fixed columns");
    assert_refused(fixture("grid.gwf"), "--unit runtime=min", 2, "fixed columns");
}

#[test]
fn a_zone_shifts_times_that_have_none() {
    let log = "submit,runtime,cpus\n1970-01-01 10:00,5,1\n1970-01-01 10:00Z,5,1\n";
    let submits: Vec<_> = rows(log, "--timezone Asia/Tokyo").iter().map(|row| row.1).collect();
    assert_eq!(submits, [3_600.0, 36_000.0]);
}

#[test]
fn text_from_a_log_stays_text() {
    let log = "id,user,submit,runtime,cpus\n=1+1,@ada\u{1b}[2J,0,5,1\n";
    let (id, .., user) = rows(log, "").remove(0);
    assert_eq!((&*id, &*user), ("'=1+1", "'@ada\\u{1b}[2J"));
    for log in ["submit,cpus,\u{1b}[2J\n0,1,1\n", "submit,runtime [\u{1b}],cpus\n0,5\u{1b}[2J,1\n"]
    {
        let run = inspect(log, "").assert().code(1);
        assert!(!run.get_output().stderr.contains(&0x1b));
    }
}

#[test]
#[ignore = "needs the public logs, in the folder that FORESCHED_DATA names"]
fn public_logs_give_their_jobs() {
    let data = PathBuf::from(std::env::var_os("FORESCHED_DATA").expect("FORESCHED_DATA is set"));
    let log = |name| fs::read(data.join(name)).unwrap();
    let xdmod = "--columns jobid,jobidraw,cluster,partition,qos,account,group,gid,user,uid,submit,\
                 eligible,start,end,elapsed,exitcode,state,nnodes,ncpus,reqcpus,reqmem,reqtres,\
                 alloctres,timelimit,nodelist,jobname";
    let aws = "--columns State,JobID,ReqCPUS,ReqMem,ReqNodes,Constraints,Submit,Eligible,Start,\
               Elapsed,Suspended,End,ExitCode,DerivedExitCode,AllocNodes,NCPUS,,,,,,,,,TotalCPU";
    for (name, options, jobs, runtime) in [
        ("sacct/xdmod-pozidriv.psv.xz", xdmod, 10_673, 24_184_750.0),
        ("sacct/aws-steps.psv", aws, 374, 95_925.0),
        ("sacct/ub-microcluster.psv", "", 444, 264_869.0),
        ("jobs/ALCF-Mira.csv.xz", "", 22_508, 181_612_328.0),
        ("jobs/ALCF-Theta.swf.xz", "", 3_000, 21_836_514.0),
        ("jobs/LLNL-Thunder.swf.xz", "", 113_613, 264_659_127.0),
        ("jobs/NASA-iPSC.swf.xz", "", 18_066, 13_950_781.0),
        ("jobs/NREL-Eagle.csv", "", 1_000, 9_871_709.0),
    ] {
        let rows = rows(log(name), options);
        assert_eq!((rows.len(), rows.iter().map(|row| row.3).sum()), (jobs, runtime), "{name}");
    }
    assert_refused(log("sacct/kabre-2024.psv.xz"), "", 1, "add Elapsed");
}

#[test]
fn a_folder_is_read_at_any_depth_and_each_file_once() {
    let folder = Folder::new();
    for (place, submit) in [("logs", 30), ("logs/2023/old", 10), ("logs/.trash", 20)] {
        fs::create_dir_all(folder.path(place)).unwrap();
        folder
            .write(&format!("{place}/jobs.csv"), format!("submit,runtime,procs\n{submit},60,1\n"));
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("2023", folder.path("logs/latest")).unwrap();
    let rows = folder.rows("inspect logs");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["submit"])), ["10", "30"]);
    fs::create_dir_all(folder.path("empty/inner")).unwrap();
    folder.assert_refused("inspect empty", 1, "has no files");
}

#[test]
fn swfs_used_memory_is_shown() {
    let folder = Folder::new();
    folder.write("used.swf", input("used-memory.swf"));
    assert_eq!(folder.json("inspect used.swf")["peak_memory"]["max"], 2_147_483_648.0);
}

#[test]
fn what_is_assumed_of_a_log_is_said() {
    for (name, note) in [("spring-hour.psv", "--timezone"), ("gpus-only.csv", "each GPU counts")] {
        let run = inspect(fixture(name), "").assert().success();
        assert!(String::from_utf8_lossy(&run.get_output().stderr).contains(note), "{name}");
    }
}
