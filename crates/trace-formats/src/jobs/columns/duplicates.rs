//! Finding the jobs that overlapping exports hold twice.

use predict_core::jobs::{Job, JobId};

use super::header::Header;
use crate::jobs::{Field, Format, JobLog};

/// When two records with the same id, cluster, user and times are one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Identity {
    /// Always: a scheduler gives each array task an id of its own.
    Always,
    /// Only in different exports: in one, they may be tasks of an array that share its id.
    AcrossExports,
    /// Never, because the table has no ids.
    Never,
}

impl Identity {
    pub(super) fn in_table(header: &Header) -> Self {
        match header.column(Field::Id) {
            None => Self::Never,
            Some(_) if !matches!(header.format, Format::Csv | Format::Gwf) => Self::Always,
            Some(_) => Self::AcrossExports,
        }
    }
}

/// The jobs of a sorted `log` that repeat an earlier one. `exports` gives each export's first job,
/// its number and its rule.
pub(super) fn find(log: &JobLog, exports: &[(JobId, u64, Identity)]) -> Vec<JobId> {
    if exports.len() == 1 && exports[0].2 != Identity::Always {
        return Vec::new();
    }
    let export_of =
        |job: &Job| exports.partition_point(|(first, ..)| *first <= job.submission.id) - 1;
    let id = |job: &Job| log.id(job.submission.id).unwrap_or_default();
    let key = |Job { submission, outcome }: &Job| {
        (submission.cluster(), submission.user, outcome.wait, outcome.runtime)
    };
    let (mut duplicates, mut group) = (Vec::new(), Vec::new());
    let together = log.jobs.chunk_by(|a, b| a.submission.time == b.submission.time);
    for submitted_together in together.filter(|jobs| jobs.len() > 1) {
        group.clear();
        group.extend(submitted_together);
        group.sort_unstable_by_key(|job: &&Job| (id(job), key(job), job.submission.id));
        for alike in group.chunk_by(|a, b| id(a) == id(b) && key(a) == key(b)) {
            let is_repeat = |job: &&&Job| match exports[export_of(job)].2 {
                Identity::Never => false,
                // An id that was cut to fit its column no longer tells tasks apart.
                Identity::Always if !id(job).ends_with('+') => true,
                _ => export_of(job) != export_of(alike[0]),
            };
            duplicates.extend(alike[1..].iter().filter(is_repeat).map(|job| job.submission.id));
        }
    }
    duplicates
}
