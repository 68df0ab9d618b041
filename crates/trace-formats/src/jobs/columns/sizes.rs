//! Giving jobs a size where a log counts no processors.

use predict_core::jobs::{Job, Resource};

use crate::jobs::{JobLog, SkipReason};

/// Lets nodes or GPUs stand in for the processors of all the jobs or of none, so that sizes have
/// one unit.
pub(super) fn settle(log: &mut JobLog) {
    let count = |has: fn(&Job) -> bool| log.jobs.iter().filter(|job| has(job)).count();
    let with_procs = count(|job| job.submission.procs > 0);
    let with_either = count(|job| job.submission.procs > 0 || job.submission.nodes().is_some());
    log.counts_gpus = 2 * with_either < log.jobs.len();
    log.counts_nodes = !log.counts_gpus && 2 * with_procs < with_either;
    if log.counts_gpus || log.counts_nodes {
        for Job { submission, outcome } in &mut log.jobs {
            let gpus = log.counts_gpus.then(|| submission.gpus());
            submission.procs = gpus.or(submission.nodes()).unwrap_or(0);
            if let Some(held) = outcome.allocated().cloned() {
                let size = gpus.or(held.nodes()).unwrap_or(submission.procs);
                *outcome = outcome.clone().with_allocated(held.with(Resource::CPUS, size.into()));
            }
        }
    }
    let sizeless = log.jobs.iter().filter(|job| job.submission.procs == 0);
    let sizeless: Vec<_> = sizeless.map(|job| job.submission.id).collect();
    log.skip(SkipReason::NoProcessors, sizeless.len());
    log.remove(sizeless);
}
