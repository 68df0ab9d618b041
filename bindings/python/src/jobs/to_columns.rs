//! Jobs as a table.

use foresched::predict::jobs::{Job, Label, Resource, Seconds, Status};
use pyo3::prelude::*;

use super::Jobs;
use crate::convert::output::Arrays;

type Figure = fn(&Job) -> Option<f64>;
type Name = fn(&Job) -> Option<Label>;

/// These are left out if no job has a value.
const RARE_FIGURES: [(&str, Figure); 7] = [
    ("eligible", |job| {
        job.submission.eligible.filter(|&it| it != Seconds::NEVER).map(Seconds::as_f64)
    }),
    ("nodes", |job| job.submission.nodes().map(f64::from)),
    ("gpus", |job| amount(job, Resource::GPUS)),
    ("memory", |job| amount(job, Resource::MEMORY)),
    ("allocated_procs", |job| Some(job.outcome.allocated()?.procs().into())),
    ("peak_memory", |job| Some(job.outcome.peak_memory()? as f64)),
    ("cpu_time", |job| job.outcome.cpu_time().map(Seconds::as_f64)),
];

/// These too, but for the user.
const NAMES: [(&str, Name); 4] = [
    ("user", |job| job.submission.user),
    ("group", |job| job.submission.group),
    ("name", |job| job.submission.executable),
    ("queue", |job| job.submission.queue),
];

pub(super) fn columns<'py>(py: Python<'py>, table: &Jobs) -> PyResult<Arrays<'py>> {
    let (rows, arrays) = (table.by_row(), Arrays::new(py));
    let jobs = || rows.iter().copied();
    if let Some(log) = table.log() {
        arrays.add_texts("job_id", jobs().map(|job| log.id(job.submission.id)))?;
    }
    arrays.add("submit", jobs().map(|job| job.submission.time.as_f64()))?;
    arrays.add_optional("wait", jobs().map(|job| job.outcome.wait.map(Seconds::as_f64)))?;
    arrays.add("runtime", jobs().map(|job| job.outcome.runtime.as_f64()))?;
    arrays.add("procs", jobs().map(|job| i64::from(job.submission.procs)))?;
    let limits = jobs().map(|job| job.submission.limit().map(Seconds::as_f64));
    arrays.add_optional("requested_time", limits)?;
    for (name, label) in NAMES {
        if name == "user" || jobs().any(|job| label(job).is_some()) {
            arrays.add_categories(name, jobs().map(label), |label| table.name_or_number(label))?;
        }
    }
    let statuses = jobs().map(|job| Some(status_name(job.outcome.status)));
    arrays.add_categories("status", statuses, |name| name)?;
    for (name, figure) in RARE_FIGURES {
        if jobs().any(|job| figure(job).is_some()) {
            arrays.add_optional(name, jobs().map(figure))?;
        }
    }
    if jobs().any(|job| job.submission.local_time != job.submission.time) {
        arrays.add("local_time", jobs().map(|job| job.submission.local_time.as_f64()))?;
    }
    Ok(arrays)
}

fn amount(job: &Job, resource: Resource) -> Option<f64> {
    Some(job.submission.amount(resource) as f64).filter(|&amount| amount > 0.0)
}

/// A word that `State::named` reads back.
pub(crate) fn status_name(status: Status) -> &'static str {
    match status {
        Status::Completed => "completed",
        Status::Failed => "failed",
        Status::Cancelled => "cancelled",
        Status::TimedOut => "timeout",
        Status::OutOfMemory => "out_of_memory",
        Status::NodeFailure => "node_fail",
        Status::Preempted => "preempted",
        _ => "unknown",
    }
}
