//! Job logs in every format, as people save them.

mod accounting;
mod csv;
mod datasets;
mod detection;
mod grid_engine;
mod lsf;
mod nextflow;
mod pbs;
mod properties;
mod sacct;
mod slurm_json;
mod times;
mod truncated;
mod usage;

use predict_core::jobs::Job;
use trace_formats::Error;
use trace_formats::jobs::{self, JobLog, Options, Problem, SkipReason};

fn configured(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

fn fixture(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/logs");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

#[track_caller]
fn read_with(text: &str, options: &Options) -> JobLog {
    match jobs::read(text.as_bytes(), options) {
        Ok(log) => log,
        Err(error) => panic!("{error}, in:\n{text}"),
    }
}

#[track_caller]
fn read(text: &str) -> JobLog {
    read_with(text, &Options::default())
}

#[track_caller]
fn refusal(text: &str) -> Error {
    jobs::read(text.as_bytes(), &Options::default()).unwrap_err()
}

#[track_caller]
fn problem(text: &str) -> Problem {
    let error = refusal(text);
    Problem::of(&error).unwrap_or_else(|| panic!("{error}")).clone()
}

/// Each job with its id and its user's name.
fn contents(log: &JobLog) -> Vec<(String, Option<String>, Job)> {
    let content = |job: &Job| {
        let user = job.submission.user.map(|user| log.user_name(user).unwrap().into());
        (log.id(job.submission.id).unwrap().into(), user, job.clone())
    };
    log.jobs.iter().map(content).collect()
}

fn ids(log: &JobLog) -> Vec<&str> {
    log.jobs.iter().map(|job| log.id(job.submission.id).unwrap()).collect()
}

fn runtimes(log: &JobLog) -> Vec<f64> {
    log.jobs.iter().map(|job| job.outcome.runtime.as_f64()).collect()
}

fn waits(log: &JobLog) -> Vec<Option<i64>> {
    log.jobs.iter().map(|job| job.outcome.wait.map(|wait| wait.whole())).collect()
}

fn skipped(log: &JobLog) -> Vec<(SkipReason, u64)> {
    log.skipped.clone().into_iter().collect()
}

fn with_columns(names: &str) -> Options {
    configured(|options| options.columns = Some(names.split([',', '|']).map(Into::into).collect()))
}
