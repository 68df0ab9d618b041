//! The columns that a user names as attributes of the jobs.

use predict_core::jobs::{Attribute, Job, JobId, Label, Submission};

use super::cells::{Cells, is_unknown};
use crate::ErrorKind;
use crate::table::Notation;

impl Cells<'_> {
    /// Adds each cell as a number if it is one, and otherwise as a category.
    pub(super) fn with_attributes(
        self,
        mut job: Submission,
        notation: &mut Notation,
    ) -> Result<Submission, ErrorKind> {
        for &(name, column) in &self.header.attributes {
            let cell = self.row.text(column);
            job = match notation.number(cell, |_| true)? {
                Some(Some(number)) => job.with_attribute(name, number),
                None if !is_unknown(cell) => job.with_attribute(name, cell),
                _ => job,
            };
        }
        Ok(job)
    }
}

/// Makes the numbers of a column categories too, if it holds anything else. If they were most of it,
/// returns the first job that has something else.
pub(super) fn settle_kind(jobs: &mut [Job], name: &str) -> Option<JobId> {
    let name = Label::new(name);
    let has_text =
        |job: &&Job| job.submission.attribute(name).and_then(Attribute::category).is_some();
    let first = jobs.iter().find(has_text)?.submission.id;
    let (texts, mut numbers) = (jobs.iter().filter(has_text).count(), 0);
    for Job { submission, .. } in jobs {
        if let Some(number) = submission.attribute(name).and_then(Attribute::number) {
            *submission = submission.clone().with_attribute(name, Label::new(number.to_string()));
            numbers += 1;
        }
    }
    (numbers > texts).then_some(first)
}
