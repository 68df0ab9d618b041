//! The Rust side of `overhead.py`, which starts this program and names a folder of data.
//!
//! Each line of input is a case, its rows and how often to call it. The reply is the CPU seconds of
//! one call, and a figure of its result, which Python's must equal.

use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::path::PathBuf;

use cpu_time::ProcessTime;
use foresched::formats::jobs::{self, JobLog};
use foresched::predict::jobs::{Job, JobId, Outcome, Requested, Seconds, Status, Submission};
use foresched::predict::series::{Forecaster, ModelKind};
use foresched::predict::{RuntimePredictor, Unwatched};
use foresched::runtime::Table;
use foresched::runtime::boost::{BoostedTrees, BoosterParams};
use foresched::runtime::learned::LearnedParams;
use foresched::runtime::live::Live;
use foresched::sim::policy::Backfilling;
use foresched::sim::{Schedule, Settings, Simulation};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const COLUMNS: usize = 10;
/// How many of the jobs the saved predictor has lived through.
const TRAINING_JOBS: usize = 20_000;

struct Data {
    folder: PathBuf,
    log: JobLog,
    live: Live,
    trees: BoostedTrees,
    /// By row.
    matrix: Vec<f64>,
    targets: Vec<f64>,
}

struct Columns<'a> {
    submit: Vec<f64>,
    runtime: Vec<f64>,
    requested_time: Vec<f64>,
    procs: Vec<u32>,
    user: Vec<&'a str>,
}

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("run benches/overhead.py")?);
    let numbers = |name: &str| -> Result<Vec<f64>> {
        Ok(fs::read(folder.join(name))?
            .as_chunks()
            .0
            .iter()
            .map(|&it| f64::from_ne_bytes(it))
            .collect())
    };
    let data = Data {
        log: read_log(folder.join("all.csv"))?,
        live: Live::from_bytes(&fs::read(folder.join("live.model"))?)?,
        trees: serde_json::from_slice(&fs::read(folder.join("trees.json"))?)?,
        matrix: numbers("matrix")?,
        targets: numbers("targets")?,
        folder,
    };
    for line in std::io::stdin().lines() {
        let line = line?;
        let [case, rows, calls] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err("expected CASE ROWS CALLS".into());
        };
        let (seconds, figure) = data.measure(case, rows.parse()?, calls.parse()?)?;
        println!("{seconds} {figure}");
    }
    Ok(())
}

impl Data {
    fn measure(&self, case: &str, rows: usize, calls: u32) -> Result<(f64, f64)> {
        let (jobs, targets) = (&self.log.jobs[..rows], &self.targets[..rows]);
        let median =
            |job: &Submission| self.live.predictor().forecast(job).map_or(0.0, |it| it.median());
        match case {
            "read" => {
                let path = self.folder.join(if rows == 1 { "one.csv" } else { "all.csv" });
                time(calls, || Ok(read_log(path.clone())?.jobs.len() as f64))
            }
            "simulate" => time(calls, || Ok(easy(jobs)?.metrics().wait.mean)),
            "simulate-columns" => {
                let columns = self.columns(jobs);
                time(calls, || simulate_columns(&columns))
            }
            "train" => time(calls, || {
                Ok(Live::train(LearnedParams::default(), jobs, &mut Unwatched)?.active_jobs()
                    as f64)
            }),
            "forecast" => time(calls, || {
                Ok(black_box(Vec::from_iter(jobs.iter().map(|job| median(&job.submission))))
                    [rows - 1])
            }),
            "events" => {
                let (mut live, mut job) = (self.live.clone(), jobs[0].submission.clone());
                job.time = self.log.jobs[TRAINING_JOBS].submission.time;
                time(calls, || {
                    live.submit("7", job.clone())?;
                    live.start("7", job.time)?;
                    job.time += Seconds::MINUTE;
                    live.finish("7", job.time, Status::Completed, None)?;
                    Ok(0.0)
                })
            }
            "fit" => time(calls, || {
                let booster = BoosterParams::default().with_trees(100).check()?;
                Ok(booster.fit(&self.table(rows)?, targets, &mut Unwatched)?.tree_count() as f64)
            }),
            "predict" => time(calls, || Ok(self.trees.predict(&self.table(rows)?)?[rows - 1])),
            "predict-table" => {
                let table = self.table(rows)?;
                time(calls, || Ok(self.trees.predict(&table)?[rows - 1]))
            }
            "series" => time(calls, || {
                let points =
                    targets.iter().enumerate().map(|(row, &value)| (row as f64, Some(value)));
                let replay = Forecaster::default()
                    .plan(points, false)?
                    .replay(ModelKind::Auto, &mut Unwatched)?;
                Ok(replay.ahead[0].forecast.unwrap_or_default())
            }),
            _ => Err(format!("there is no case {case}").into()),
        }
    }

    fn columns(&self, jobs: &[Job]) -> Columns<'_> {
        let user = |job: &Job| self.log.user_name(job.submission.user?);
        let seconds =
            |time: fn(&Job) -> Seconds| Vec::from_iter(jobs.iter().map(|job| time(job).as_f64()));
        Columns {
            submit: seconds(|job| job.submission.time),
            runtime: seconds(|job| job.outcome.runtime),
            requested_time: seconds(|job| job.submission.limit().unwrap_or_default()),
            procs: jobs.iter().map(|job| job.submission.procs).collect(),
            user: jobs.iter().map(|job| user(job).unwrap_or_default()).collect(),
        }
    }

    fn table(&self, rows: usize) -> Result<Table> {
        let mut table = Table::new(rows);
        for column in 0..COLUMNS {
            let values = (0..rows).map(|row| self.matrix[row * COLUMNS + column]);
            table = table.with_numeric_column(&format!("x{column}"), values)?;
        }
        Ok(table)
    }
}

/// What a Rust program does that holds its jobs as a table, and wants a table back.
fn simulate_columns(columns: &Columns<'_>) -> Result<f64> {
    let seconds = |column: &[f64], row: usize| Seconds::from_f64(column[row]).ok_or("a bad time");
    let mut jobs = Vec::with_capacity(columns.submit.len());
    for (row, user) in columns.user.iter().enumerate() {
        let submission =
            Submission::new(JobId(row as u64), seconds(&columns.submit, row)?, columns.procs[row])
                .with_request(seconds(&columns.requested_time, row)?)
                .with_user(user);
        jobs.push(Job {
            submission,
            outcome: Outcome::new(seconds(&columns.runtime, row)?, Status::Unknown),
        });
    }
    let schedule = easy(&jobs)?;
    let runs = schedule
        .runs()
        .map(|run| (run.start.as_f64(), run.end.as_f64(), run.wait().as_f64(), run.fate));
    black_box::<(Vec<_>, Vec<_>, Vec<_>, Vec<_>)>(runs.collect());
    Ok(schedule.metrics().wait.mean)
}

fn easy(jobs: &[Job]) -> Result<Schedule<'_>> {
    Ok(Simulation::new(jobs, Settings::new(256), Backfilling::easy(), Requested)?
        .run(&mut Unwatched)?)
}

fn read_log(path: PathBuf) -> Result<JobLog> {
    let mut options = jobs::Options::default();
    (options.keep_names, options.keep_usage) = (true, true);
    Ok(jobs::read(File::open(path)?, &options)?)
}

fn time(calls: u32, mut call: impl FnMut() -> Result<f64>) -> Result<(f64, f64)> {
    let (began, mut figure) = (ProcessTime::now(), 0.0);
    for _ in 0..calls {
        figure = black_box(call()?);
    }
    Ok((began.elapsed().as_secs_f64() / f64::from(calls), figure))
}
