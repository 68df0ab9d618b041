//! How quickly `foresched predict` answers, refits and checkpoints included, beside `cat` echoing
//! the same lines: `cargo bench --bench predict`.

#![allow(clippy::print_stdout, reason = "the figures are this program's result")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use predict_core::jobs::{Distribution, Job};
use sched_sim::Workload;
use serde_json::json;

/// Enough for the window to fill, so that most refits are of the largest size.
const JOBS: usize = 200_000;

fn events() -> Result<Vec<String>> {
    let mut events = Vec::new();
    for job in (Workload { jobs: JOBS, ..Workload::default() }).generate()? {
        let Job { submission, .. } = &job;
        let (id, start, end) = (submission.id.0, job.start().whole(), job.end().whole());
        let [user, name] =
            [submission.user, submission.executable].map(|label| label.map(|label| label.get()));
        let request = submission.limit().map(|limit| limit.whole());
        events.extend([
            (start, json!({"event": "submit", "id": id, "time": start, "user": user, "name": name, "procs": submission.procs, "requested_time": request})),
            (start, json!({"event": "start", "id": id, "time": start})),
            (end, json!({"event": "finish", "id": id, "time": end, "status": "completed"})),
        ]);
    }
    events.sort_by_key(|event| event.0);
    Ok(events.into_iter().map(|(_, event)| format!("{event}\n")).collect())
}

/// Sends each event once the one before has been answered.
fn converse(name: &str, command: &mut Command, events: &[String]) -> Result<()> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = child.stdin.take().context("no input")?;
    let mut output = BufReader::new(child.stdout.take().context("no output")?);
    let (mut reply, mut microseconds, began) = (String::new(), Vec::new(), Instant::now());
    for event in events {
        let sent = Instant::now();
        reply.clear();
        input.write_all(event.as_bytes())?;
        output.read_line(&mut reply)?;
        microseconds.push(sent.elapsed().as_secs_f64() * 1e6);
        ensure!(!reply.is_empty() && !reply.contains("error"), "{event} got {reply}");
    }
    let rate = events.len() as f64 / began.elapsed().as_secs_f64();
    let Distribution { median, p99, max, .. } =
        Distribution::of(microseconds).context("no events")?;
    println!(
        "{name:8} {rate:7.0} events a second; round trip {median:.0} µs, p99 {p99:.0} µs, longest {max:.0} µs"
    );
    drop(input);
    ensure!(child.wait()?.success(), "{name} failed");
    Ok(())
}

fn main() -> Result<()> {
    let (events, folder) = (events()?, tempfile::tempdir()?);
    converse("cat", &mut Command::new("cat"), &events)?;
    let mut predict = Command::new(env!("CARGO_BIN_EXE_foresched"));
    predict
        .args(["predict", "--checkpoint-every", "2", "--state"])
        .arg(folder.path().join("state"));
    converse("predict", &mut predict, &events)
}
