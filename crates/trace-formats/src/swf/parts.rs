//! Telling the parts of a preempted job from jobs whose status field holds an exit code.
//!
//! A job in parts has a line for each, with status 2 in all but the last, which has 3 or 4. Some
//! logs hold exit codes in that field, so a status alone does not show a part.

use std::io::Read;

use super::fields::{self, Edges, Fields};
use crate::Error;
use crate::jobs::Format;
use crate::text::Lines;

/// How much text is searched for a job's next part, where other jobs may come between its parts.
const FAR_BYTES: usize = 4 << 20;
/// How many such searches may fail. After that, only the next few lines are searched.
const FAR_SEARCHES: u32 = 3;
const NEAR_BYTES: usize = 512;

/// What a log has shown of the meaning of its statuses.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    /// Whether its header, or a job so far, shows that it has parts.
    pub(super) has_parts: bool,
    /// Whether a status was above 5, the last that the format defines.
    pub(super) has_exit_codes: bool,
    failed_searches: u32,
}

impl Evidence {
    /// Whether the statuses from 2 to 4 are known to mark parts.
    pub(super) fn marks_parts(&self) -> bool {
        self.has_parts && !self.has_exit_codes
    }

    /// Whether the current line, which has these `edges`, is a part that another will follow.
    #[cold]
    pub(super) fn is_continued(
        &mut self,
        lines: &mut Lines<impl Read>,
        edges: &Edges,
        format: Format,
    ) -> Result<bool, Error> {
        let has_status = matches!(edges.of(lines.current()).number(fields::STATUS), Ok(Some(2.0)));
        if !has_status || self.marks_parts() {
            return Ok(has_status);
        }
        let (first, mut later) = (lines.current().to_vec(), Edges::NONE);
        let first = edges.of(&first);
        let identity =
            |fields: &Fields<'_, '_>| [fields::ID, fields::USER].map(|f| fields.label(f));
        let is_far = self.failed_searches < FAR_SEARCHES && !self.has_exit_codes;
        let mut left = if is_far { FAR_BYTES } else { NEAR_BYTES };
        let is_found = lines.preview(|lines| {
            while left > 0 && first.label(fields::ID).is_some() && lines.advance()? {
                left = left.saturating_sub(lines.current().len() + 1);
                let Ok(()) = later.find(lines.current(), format) else { continue };
                let later = later.of(lines.current());
                let Ok(Some(status)) = later.number(fields::STATUS) else { continue };
                self.has_exit_codes |= status > 5.0;
                if identity(&later) == identity(&first) && (2.0..=4.0).contains(&status) {
                    // Only a later part has no submit time.
                    let lacks_submit = matches!(later.number(fields::SUBMIT), Ok(None));
                    if lacks_submit || (status > 2.0 && !self.has_exit_codes) {
                        return Ok(true);
                    }
                }
            }
            Ok::<_, Error>(false)
        })?;
        self.has_parts |= is_found;
        self.failed_searches += u32::from(is_far && !is_found);
        Ok(is_found)
    }
}
