//! The jobs that several records describe: those that overlapping exports hold twice, and those
//! that were cut into pieces.

use predict_core::jobs::{Job, JobId};

use super::header::Header;
use super::truncated;
use crate::jobs::{Field, Format, JobLog, SkipReason};

/// When two records with the same id, cluster, user and times are one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Identity {
    /// Always: a scheduler gives each array task an id of its own.
    Always,
    /// Only in different exports: in one, they may be tasks of an array that share its id.
    AcrossExports,
    /// Never, because the table has no ids.
    Never,
}

/// The jobs of one export, from `first` on.
pub(super) struct ExportedJobs {
    first: JobId,
    pub(super) number: u64,
    identity: Identity,
    may_be_cut: bool,
}

impl ExportedJobs {
    pub(super) fn new(first: JobId, number: u64, header: &Header) -> Self {
        let identity = match (header.column(Field::Id), header.format) {
            (None, _) => Identity::Never,
            (_, Format::Csv | Format::Gwf | Format::Nextflow) => Identity::AcrossExports,
            _ => Identity::Always,
        };
        let may_be_cut = identity == Identity::Always && truncated::applies_to(header.format);
        Self { first, number, identity, may_be_cut }
    }
}

/// Leaves one job in a sorted `log` for each that has several records.
pub(super) fn merge(log: &mut JobLog, exports: &[ExportedJobs]) {
    if exports.len() == 1 && exports[0].identity != Identity::Always {
        return;
    }
    let export_of = |job: &Job| exports.partition_point(|of| of.first <= job.submission.id) - 1;
    let mut jobs = std::mem::take(&mut log.jobs);
    // A resumed pipeline numbers its cached tasks anew, so there the process stands for the id.
    let is_renumbered = log.format == Format::Nextflow;
    let identity = |Job { submission, .. }: &Job| {
        let id = log.id(submission.id).filter(|_| !is_renumbered).unwrap_or_default();
        (id, submission.executable.filter(|_| is_renumbered), submission.cluster(), submission.user)
    };
    let times = |job: &Job| (job.outcome.wait, job.outcome.runtime);
    let (mut duplicates, mut pieces, mut order) = (Vec::new(), Vec::new(), Vec::new());
    let groups = jobs.chunk_by_mut(|a, b| a.submission.time == b.submission.time);
    for group in groups.filter(|group| group.len() > 1) {
        // The tasks of an array have ids that rise, as numbers do, so none repeats.
        let place = |job: &Job| log.id(job.submission.id).map(|id| (id.len(), id));
        if !is_renumbered && group.iter().map(place).is_sorted_by(|a, b| a < b) {
            continue;
        }
        order.clear();
        order.extend(
            (0..).zip(&*group).map(|(at, job): (usize, _)| (identity(job), times(job), at)),
        );
        order.sort_unstable();
        for namesakes in order.chunk_by(|a, b| a.0 == b.0).filter(|all| all.len() > 1) {
            // An id that was cut to fit its column no longer tells tasks apart.
            let is_id_whole = !namesakes[0].0.0.ends_with('+');
            let mut whole: Option<usize> = None;
            for alike in namesakes.chunk_by(|a, b| a.1 == b.1) {
                let first = alike[0].2;
                for job in alike[1..].iter().map(|&(.., at)| &group[at]) {
                    let is_repeat = match exports[export_of(job)].identity {
                        Identity::Never => false,
                        Identity::Always if is_id_whole => true,
                        _ => export_of(job) != export_of(&group[first]),
                    };
                    if is_repeat {
                        duplicates.push(job.submission.id);
                    }
                }
                let (piece, export) = (group[first].clone(), export_of(&group[first]));
                match whole.map(|at| &mut group[at]) {
                    Some(job) if truncated::continues(job, &piece, export != export_of(job)) => {
                        truncated::extend(job, &piece);
                        pieces.push(piece.submission.id);
                    }
                    _ => whole = (is_id_whole && exports[export].may_be_cut).then_some(first),
                }
            }
        }
    }
    log.jobs = jobs;
    log.skip(SkipReason::Duplicate, duplicates.len());
    log.skip(SkipReason::PartOfJob, pieces.len());
    log.remove([duplicates, pieces].concat());
}
