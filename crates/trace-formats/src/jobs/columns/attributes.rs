//! The columns that a user names as attributes of the jobs.

use predict_core::jobs::{Attribute, Job, Label, Submission};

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

/// Makes the numbers of a column categories too, if it holds anything else.
pub(super) fn settle_kind(jobs: &mut [Job], name: &str) {
    let name = Label::new(name);
    if jobs.iter().any(|job| job.submission.attribute(name).and_then(Attribute::category).is_some())
    {
        for Job { submission, .. } in jobs {
            if let Some(number) = submission.attribute(name).and_then(Attribute::number) {
                *submission =
                    submission.clone().with_attribute(name, Label::new(number.to_string()));
            }
        }
    }
}
