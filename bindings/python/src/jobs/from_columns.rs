//! The rows of a table as jobs.

use foresched::formats::timestamp::Zone;
use foresched::predict::jobs::{
    Job, JobId, Label, Outcome, Resource, Resources, Seconds, State, Status, Submission, time_limit,
};
use pyo3::prelude::*;

use crate::convert::columns::{Frame, Numbers, TIME, bad_cell, count, time};
use crate::convert::refused;

/// The jobs in submit order, each with its row as its id. Without `have_run` they need no runtime.
pub(super) fn jobs(
    frame: &Frame<'_>,
    attributes: &Frame<'_>,
    zone: Option<&Zone>,
    have_run: bool,
) -> PyResult<Vec<Job>> {
    let [submit, procs, runtime, wait, requested_time, local_time] =
        ["submit", "procs", "runtime", "wait", "requested_time", "local_time"]
            .map(|name| frame.numbers(name));
    let [user, group, queue, qos] =
        ["user", "group", "queue", "qos"].map(|name| frame.texts(name).map(|it| Label::new(it)));
    let program = frame.texts("name").map(|name| {
        let named = blank().with_name(name);
        (named.executable, named.family)
    });
    let (statuses, state) = (frame.texts("status"), frame.texts("status").map(State::named));
    let above_zero = |seconds| time(seconds).filter(|&length| length > Seconds::ZERO);

    let mut jobs = Vec::new();
    jobs.try_reserve_exact(frame.rows).map_err(refused)?;
    let (mut latest, mut is_sorted) = (Seconds::ZERO, true);
    for row in 0..frame.rows {
        let submitted = submit.require(row, TIME, time)?;
        let procs =
            procs.require(row, "a whole number from 1", |it| count(it).filter(|&n| n > 0))?;
        let mut submission = Submission::new(JobId(row as u64), submitted, procs);
        if let Some(local) = local_time.read(row, "a finite time", Seconds::from_f64)? {
            submission.local_time = local;
        } else if let Some(zone) = zone {
            submission.local_time = zone.wall_clock(submitted);
        }
        submission.requested_time = requested_time.time(row)?.and_then(time_limit);
        (submission.user, submission.group) = (user(row), group(row));
        (submission.queue, submission.qos) = (queue(row), qos(row));
        (submission.executable, submission.family) = program(row).unwrap_or_default();

        let status = match state(row) {
            None => Status::Unknown,
            Some(State::Ended(status)) => status,
            Some(_) => {
                let found = format_args!("{:?}", statuses.require(row)?);
                return Err(bad_cell("status", row, "the state of a job that has ended", found));
            }
        };
        let runtime = match have_run {
            true => runtime.require(row, "a duration from 0.001 to 1e11 seconds", above_zero)?,
            false => Seconds::ZERO,
        };
        let mut outcome = Outcome::new(runtime, status);
        outcome.wait = wait.time(row)?;
        (is_sorted, latest) = (is_sorted && submitted >= latest, submitted);
        jobs.push(Job { submission, outcome });
    }
    add_rare_columns(&mut jobs, frame)?;
    add_attributes(&mut jobs, attributes)?;
    if !is_sorted {
        jobs.sort_unstable_by_key(|job| (job.submission.time, job.submission.id));
    }
    Ok(jobs)
}

/// Each of these takes a pass of its own, so a table without them pays nothing.
fn add_rare_columns(jobs: &mut [Job], frame: &Frame<'_>) -> PyResult<()> {
    let column = |name| frame.numbers(name);
    each(jobs, column("eligible"), Numbers::time, |job, time| {
        job.submission.eligible = Some(time);
    })?;
    each(jobs, column("nodes"), Numbers::count, |job, nodes| {
        edit(job, |it| it.with_nodes(nodes));
    })?;
    each(jobs, column("gpus"), Numbers::count, |job, gpus| {
        edit(job, |it| it.with_amount(Resource::GPUS, gpus.into()));
    })?;
    each(jobs, column("memory"), Numbers::bytes, |job, bytes| {
        edit(job, |it| it.with_amount(Resource::MEMORY, bytes));
    })?;
    each(jobs, column("allocated_procs"), Numbers::count, |job, procs| {
        if procs > 0 {
            job.outcome = job.outcome.clone().with_allocated(Resources::cpus(procs));
        }
    })?;
    each(jobs, column("peak_memory"), Numbers::bytes, |job, bytes| {
        job.outcome = job.outcome.clone().with_peak_memory(bytes);
    })?;
    each(jobs, column("cpu_time"), Numbers::time, |job, time| {
        job.outcome = job.outcome.clone().with_cpu_time(time);
    })
}

fn add_attributes(jobs: &mut [Job], attributes: &Frame<'_>) -> PyResult<()> {
    let has_columns = !(attributes.numbers.is_empty() && attributes.texts.is_empty());
    if has_columns && attributes.rows != jobs.len() {
        let (found, expected) = (attributes.rows, jobs.len());
        return Err(refused(format_args!(
            "the attributes have {found} rows, and the jobs {expected}"
        )));
    }
    for &column in &attributes.numbers {
        let name = Label::new(column.name);
        let number = |column: Numbers<'_>, row| Ok(column.get(row));
        each(jobs, column, number, |job, value| edit(job, |it| it.with_attribute(name, value)))?;
    }
    for column in &attributes.texts {
        let (name, category) = (Label::new(column.name), column.map(|text| Label::new(text)));
        for (row, job) in jobs.iter_mut().enumerate() {
            if let Some(category) = category(row) {
                edit(job, |it| it.with_attribute(name, category));
            }
        }
    }
    Ok(())
}

/// Calls `set` for each job whose cell is not missing.
fn each<'a, T>(
    jobs: &mut [Job],
    column: Numbers<'a>,
    read: impl Fn(Numbers<'a>, usize) -> PyResult<Option<T>>,
    set: impl Fn(&mut Job, T),
) -> PyResult<()> {
    for (row, job) in jobs.iter_mut().enumerate().take(column.values.len()) {
        if let Some(value) = read(column, row)? {
            set(job, value);
        }
    }
    Ok(())
}

/// Applies one of the methods of `Submission` that take it by value.
fn edit(job: &mut Job, change: impl FnOnce(Submission) -> Submission) {
    job.submission = change(std::mem::replace(&mut job.submission, blank()));
}

fn blank() -> Submission {
    Submission::new(JobId(0), Seconds::ZERO, 1)
}
