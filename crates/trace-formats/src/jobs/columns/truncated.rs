//! Jobs that `sacct --truncate` cut at the bounds of its exports, which give a record for each piece.

use predict_core::jobs::{Job, Label, Seconds, Status};
use rustc_hash::FxHashMap;

use super::usage::Usage;
use crate::jobs::{Format, JobLog, SkipReason};

/// The most time between two pieces that touch, for exports that end at 23:59.
const SEAM: Seconds = Seconds::MINUTE;

/// The records of jobs that were still running, with their ids. Each may be an early piece.
#[derive(Default)]
pub(super) struct Running(pub(super) Vec<(Label, Job)>);

/// Whether `later`, which has the id, user and submission of `job`, is a further piece of it and
/// not another attempt.
pub(super) fn continues(job: &Job, later: &Job, is_other_export: bool) -> bool {
    let status = job.outcome.status;
    let ends_job = !matches!(status, Status::NodeFailure | Status::Preempted);
    let touches = job.outcome.wait.is_some()
        && (job.end()..=job.end() + SEAM).contains(&later.start())
        && later.start().as_millis() % Seconds::MINUTE.as_millis() == 0;
    status == later.outcome.status && (touches || (is_other_export && ends_job))
}

/// Extends `job` by a piece that starts no earlier.
pub(super) fn extend(job: &mut Job, later: &Job) {
    if job.outcome.wait.is_some() && later.start() <= job.end() + SEAM {
        job.outcome.runtime = job.end().max(later.end()) - job.start();
    } else {
        job.outcome.runtime += later.outcome.runtime;
    }
    // What a job used is not cut, so each piece has all of it so far.
    let usage = Usage {
        peak_memory: job.outcome.peak_memory().max(later.outcome.peak_memory()),
        cpu_time: job.outcome.cpu_time().max(later.outcome.cpu_time()),
    };
    usage.give_to(&mut job.outcome);
}

/// Whether jobs of this format can have been cut.
pub(super) fn applies_to(format: Format) -> bool {
    matches!(format, Format::Sacct | Format::SlurmJson)
}

impl Running {
    /// Gives each finished job of a sorted `log` the pieces that came before its own start. They
    /// have been counted as unfinished.
    pub(super) fn join(mut self, log: &mut JobLog) {
        let mut joined = 0;
        // The latest pieces come first, so that each is put before a job that has all the later ones.
        self.0.sort_by_key(|(_, piece)| std::cmp::Reverse((piece.submission.time, piece.start())));
        for pieces in self.0.chunk_by(|a, b| a.1.submission.time == b.1.submission.time) {
            let submitted = pieces[0].1.submission.time;
            let first = log.jobs.partition_point(|job| job.submission.time < submitted);
            let mut places = FxHashMap::default();
            for (place, job) in (first..).zip(&log.jobs[first..]) {
                if job.submission.time > submitted {
                    break;
                }
                let id = Label::new(log.id(job.submission.id).unwrap_or_default());
                places.entry((id, job.submission.cluster(), job.submission.user)).or_insert(place);
            }
            for (id, piece) in pieces {
                let key = (*id, piece.submission.cluster(), piece.submission.user);
                let Some(job) = places.get(&key).map(|&place| &mut log.jobs[place]) else {
                    continue;
                };
                if piece.start() < job.start() && piece.end() <= job.start() + SEAM {
                    let mut whole = piece.clone();
                    extend(&mut whole, job);
                    (job.outcome.wait, job.outcome.runtime) =
                        (whole.outcome.wait, whole.outcome.runtime);
                    joined += 1;
                }
            }
        }
        log.recount(joined, SkipReason::Unfinished, SkipReason::PartOfJob);
    }
}
