//! Telling a header, and a title, from a row of data.

use super::header::Names;
use crate::ErrorKind;
use crate::jobs::Options;
use crate::table::{Cutter, Layout, Row};
use crate::timestamp::Timestamps;

/// The most columns of a header whose names may be numbers, like a data frame's unnamed ones.
pub(super) const MAX_NUMBERED: usize = 2;

/// A line under the layout in which it names the most fields.
pub(super) struct Candidate {
    pub(super) cutter: Cutter,
    pub(super) row: Row,
    pub(super) score: usize,
    pub(super) is_complete: bool,
}

impl Candidate {
    pub(super) fn of(line: &[u8], options: &Options) -> Result<Option<Self>, ErrorKind> {
        let mut best: Option<Self> = None;
        for (cutter, mut row) in cuts(line, options)? {
            if cutter.layout().separator().is_none() && matches!(row.cell(0), Some("#" | ";")) {
                row = without_first_cell(&row);
            }
            let names = Names::new(&row, options);
            let (score, is_complete) = (names.score(), names.is_complete());
            // Columns chosen by number are found in any row, so only the lack of data shows names.
            if score > best.as_ref().map_or(1, |best| best.score)
                && data_cells(&row) <= MAX_NUMBERED
            {
                best = Some(Self { cutter, row, score, is_complete });
            }
        }
        Ok(best)
    }
}

/// Whether `line` names all the columns that a job needs.
#[cfg(feature = "job-logs")]
pub(in crate::jobs) fn is_header(line: &[u8], options: &Options) -> bool {
    Candidate::of(line, options).is_ok_and(|found| found.is_some_and(|found| found.is_complete))
}

/// `line` under each layout that it could have.
pub(super) fn cuts(line: &[u8], options: &Options) -> Result<Vec<(Cutter, Row)>, ErrorKind> {
    let layouts = match options.delimiter.as_deref() {
        None | Some("") => Layout::candidates(line),
        Some(" ") => vec![Layout::Spaced(1)],
        Some(delimiter) => vec![Layout::Separated(delimiter.into())],
    };
    let cut = |layout| {
        let (mut cutter, mut row) = (Cutter::new(layout), Row::default());
        cutter.cut_line(line, &mut row).map(|()| (cutter, row))
    };
    layouts.into_iter().map(cut).collect()
}

fn without_first_cell(row: &Row) -> Row {
    let mut rest = Row::default();
    row.cells().skip(1).for_each(|cell| rest.push(cell));
    rest
}

/// The number of cells that hold a number, a time or a numeric id.
pub(super) fn data_cells(row: &Row) -> usize {
    let has_word =
        |cell: &str| cell.as_bytes().windows(3).any(|w| w.iter().all(u8::is_ascii_alphabetic));
    let is_data = |cell: &&str| {
        cell.starts_with(|c: char| c.is_ascii_digit())
            && (!has_word(cell) || Timestamps::reads(cell))
    };
    row.cells().filter(is_data).count()
}

/// Whether a row that holds no job is a title, a comment or a total, and not damaged data.
pub(super) fn is_remark(row: &Row, columns: usize) -> bool {
    let mut filled = row.cells().filter(|cell| !cell.is_empty());
    let first = filled.next().unwrap_or_default();
    let is_label = !first.starts_with(|c: char| c.is_ascii_digit());
    // Such as `Exported,2024-03-01`.
    let is_detail = is_label && row.width() < columns.min(4) && row.cell(0) == Some(first);
    first.starts_with('#') || row.is_summary() || is_detail || data_cells(row) == 0
}

/// Whether `row` is only the dashes or other punctuation that underline a header.
pub(super) fn is_rule(row: &Row) -> bool {
    row.cells().all(|cell| cell.bytes().all(|byte| b"-=+:| ".contains(&byte)))
}
