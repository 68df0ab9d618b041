//! Rows of `sacct` output with a delimiter or a line break inside a value. It escapes neither, and
//! any user can put both in a job's name or command line.

use std::io::Read;

use predict_core::jobs::Job;

use super::Export;
use super::header::Header;
use super::job::Cells;
use super::values::Values;
use crate::Error;
use crate::jobs::Format;
use crate::table::{Cutter, Row};
use crate::text::{Lines, MAX_LINE_BYTES};

/// The most lines of one row. Each costs a pass over the row so far.
const MAX_ROW_LINES: usize = 500;
/// The most partial readings that are tried for one row.
const MAX_TRIES: usize = 2_000;

/// Whether `row` may have been stopped short by a line break in free text.
#[inline]
pub(super) fn may_be_broken(export: &Export, row: &Row) -> bool {
    // A break in the first or the last column leaves a whole row on one line.
    let inner = 1..row.cell_count().min(export.width - 1);
    export.header.format == Format::Sacct
        && export.header.free_text.iter().any(|column| inner.contains(column))
        && !is_whole(export, row)
}

/// The number of cells cannot tell this alone, because delimiters in free text add to it.
fn is_whole(export: &Export, row: &Row) -> bool {
    let (header, Some(separator)) = (&export.header, &export.separator) else { return true };
    if row.cell_count() > header.cell_count {
        shares(header, &header.may_hold(separator), row).is_none_or(|ways| !ways.is_empty())
    } else {
        row.cell_count() >= export.width && header.fits(0..export.width, row, 0)
    }
}

/// Makes `row` whole with the lines that follow, if they do that and none is a record of its own.
#[cold]
pub(super) fn join_lines(
    lines: &mut Lines<impl Read>,
    cutter: &Cutter,
    export: &Export,
    row: &mut Row,
) -> Result<(), Error> {
    let more_lines = lines.preview(|lines| {
        let (mut text, mut joined) = (lines.current().to_vec(), row.clone());
        for count in 1..MAX_ROW_LINES {
            if text.len() as u64 > MAX_LINE_BYTES || !lines.advance()? {
                break;
            }
            cutter.cut_verbatim(lines.current(), &mut joined);
            let is_step = Cells { header: &export.header, row: &joined }.has_step_id();
            if is_step || joined.cell_count() >= export.width {
                break;
            }
            text.push(b' ');
            text.extend(lines.current());
            cutter.cut_verbatim(&text, &mut joined);
            if is_whole(export, &joined) {
                *row = joined;
                return Ok(count);
            }
        }
        Ok::<_, Error>(0)
    })?;
    (0..more_lines).try_for_each(|_| lines.advance().map(drop))
}

/// `row` with its surplus cells put back into its columns of free text, if every way to do so that
/// leaves it readable gives the same job but for its name.
#[cold]
pub(super) fn join_cells(export: &Export, row: &Row, values: &Values) -> Option<Row> {
    let (header, separator) = (&export.header, export.separator.as_deref().unwrap_or(" "));
    let columns = header.may_hold(separator);
    let mut readable = shares(header, &columns, row)?.into_iter().filter_map(|shares| {
        let rejoin = |row: Row, (&column, share)| match share {
            0 => row,
            _ => row.rejoined(column, share, separator),
        };
        let row = columns.iter().zip(shares).fold(row.clone(), rejoin);
        let mut reading = Cells { header, row: &row }.read(&mut values.clone(), None).ok()?;
        if let Ok(Job { submission, .. }) = &mut reading {
            (submission.executable, submission.family) = (None, None);
        }
        Some((row, reading))
    });
    let (mended, reading) = readable.next()?;
    readable.all(|(_, other)| other == reading).then_some(mended)
}

/// The ways to share the surplus cells among `columns` that leave the cells between them looking
/// right. Those that give more to earlier columns come first. `None` if there are too many to try.
fn shares(header: &Header, columns: &[usize], row: &Row) -> Option<Vec<Vec<usize>>> {
    let surplus = row.cell_count() - header.cell_count;
    let (mut ways, mut tries) = (vec![Vec::new()], 0);
    for (place, &column) in columns.iter().enumerate() {
        let next = columns.get(place + 1).copied();
        let between = column + 1..next.unwrap_or(header.cell_count);
        let mut longer = Vec::new();
        for way in &ways {
            let taken: usize = way.iter().sum();
            let least = if next.is_some() { taken } else { surplus };
            for shift in (least..=surplus).rev() {
                tries += 1;
                if tries > MAX_TRIES {
                    return None;
                }
                if header.fits(between.clone(), row, shift) {
                    longer.push([way, &[shift - taken][..]].concat());
                }
            }
        }
        ways = longer;
    }
    (!columns.is_empty()).then_some(ways)
}
