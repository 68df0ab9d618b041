//! The CPU time of a round of `slurm watch --apply` over 100,000 waiting jobs, beside that of `awk`
//! splitting the same queue into fields: `cargo bench --bench slurm_round`.
//!
//! A script plays back the output of Slurm's commands, in the form that 22.05 prints.

#![allow(clippy::print_stdout, reason = "the figures are this program's result")]

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use predict_core::jobs::{Job, Label};
use sched_sim::Workload;
use serde_json::Value;

const WAITING: usize = 100_000;
const HISTORY: usize = 10_000;
const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/slurm-stand-in");

/// A job's user, account, partition and QOS, and then its limit, resources and name.
fn request(Job { submission: job, .. }: &Job) -> (String, String) {
    let [user, name] = [job.user, job.executable].map(|label| label.map_or(0, Label::get) % 9_973);
    let (minutes, cpus) = (job.limit().map_or(60, |limit| limit.whole() / 60 + 1), job.procs);
    let resources = format!("cpu={cpus},mem={}M,node=1,billing={cpus}", 2_000 * cpus);
    (format!("user{user}|lab|batch|normal"), format!("{minutes}:00|{resources}|program{name}"))
}

fn write_history(folder: &Path, jobs: &[Job], now: i64) -> Result<()> {
    let mut text = String::new();
    for (id, job) in (1..).zip(jobs) {
        let ((owner, rest), runtime) = (request(job), job.outcome.runtime.whole().clamp(1, 9_000));
        let submit = now - 80_000 + 6 * id;
        let start = submit + id * 37 % 3_000;
        let times = format!("{submit}|{submit}|{start}|{}|0:{runtime}", start + runtime);
        writeln!(text, "{id}|{id}|COMPLETED|{owner}|{times}|{rest}|")?;
    }
    Ok(fs::write(folder.join("accounting"), text)?)
}

fn write_queue(folder: &Path, jobs: &[Job], tasks: usize, now: i64) -> Result<()> {
    let (mut queue, mut priorities) = (String::new(), String::new());
    for (place, job) in jobs.iter().take(WAITING / tasks).enumerate() {
        let (id, (owner, rest), age) = (1_000_000 + place, request(job), WAITING - place);
        let submit = now - age as i64 / 200;
        writeln!(priorities, "{id} {age} 0 {age} 0 0 0 0 0 0 ")?;
        for task in 0..tasks {
            let task = if tasks == 1 { "N/A".into() } else { task.to_string() };
            write!(queue, "{id}|{id}|{task}|N/A|PENDING|Priority|(null)|{age}|1000|{owner}|")?;
            writeln!(queue, "{submit}|{submit}|N/A|N/A|0:00|{rest}|")?;
        }
    }
    fs::write(folder.join("queue"), queue)?;
    Ok(fs::write(folder.join("priorities"), priorities)?)
}

fn watch(folder: &Path, options: &str) -> Result<Vec<Value>> {
    let mut watch = Command::new(env!("CARGO_BIN_EXE_foresched"));
    watch.args("slurm watch --json --history 1 --every 1 --state state".split(' '));
    watch.args(options.split(' ')).current_dir(folder).env("FORESCHED_SOCKET", "socket");
    let output =
        watch.env("PATH", format!("{}:{}", folder.display(), env::var("PATH")?)).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

#[cfg(unix)]
fn main() -> Result<()> {
    let jobs = (Workload { jobs: HISTORY + WAITING, ..Workload::default() }).generate()?;
    for (case, tasks) in [("separate jobs", 1), ("100 arrays", 1_000)] {
        let (folder, now) = (tempfile::tempdir()?, jiff::Timestamp::now().as_second());
        let folder = folder.path();
        for program in ["squeue", "sacct", "sprio", "scontrol", "sacctmgr"] {
            std::os::unix::fs::symlink(format!("{STAND_IN}/slurm"), folder.join(program))?;
        }
        fs::copy(format!("{STAND_IN}/config"), folder.join("config"))?;
        write_history(folder, &jobs[..HISTORY], now)?;
        write_queue(folder, &[], 1, now)?;
        watch(folder, "--rounds 1")?;

        write_history(folder, &[], now)?;
        write_queue(folder, &jobs[HISTORY..], tasks, now)?;
        let mut seconds = Vec::new();
        for round in watch(folder, "--rounds 4 --apply --max-updates 10")? {
            ensure!(round["waiting"] == WAITING, "{round}");
            seconds.push(round["cpu_seconds"].as_f64().context("no CPU time")?);
        }
        let began = Instant::now();
        let mut awk = Command::new("awk");
        awk.args(["-F|", "{ n += NF }"])
            .arg(folder.join("queue"))
            .stdout(Stdio::null())
            .status()?;
        println!(
            "{case:13}  when all are new {:.2} s; later rounds {:.2?} s; awk {:.2} s",
            seconds[0],
            &seconds[1..],
            began.elapsed().as_secs_f64()
        );
    }
    Ok(())
}

#[cfg(not(unix))]
fn main() {}
