//! Rows of `sacct` output with a delimiter or a line break inside a value. It escapes neither, and
//! any user can put both in a job's name or command line.

use std::io::Read;

use std::cmp::Reverse;

use predict_core::jobs::{Features, Job};

use super::cells::Cells;
use super::entry::Entry;
use super::header::Header;
use crate::Error;
use crate::jobs::{Field, Format};
use crate::table::{self, Notation, Row};
use crate::text::{Lines, MAX_LINE_BYTES};

type Export = table::Export<Header>;

/// The most lines of one row. Each costs a pass over the row so far.
const MAX_ROW_LINES: usize = 500;
/// The most partial readings that are tried for one row.
const MAX_TRIES: usize = 20_000;

/// A row can be read in several ways.
pub(super) struct Ambiguous;

/// Whether `row` may have been stopped short by a line break in free text.
#[inline]
pub(super) fn may_be_broken(export: &Export, row: &Row) -> bool {
    // A break in the first or the last column leaves a whole row on one line.
    let inner = 1..row.cell_count().min(export.width - 1);
    export.columns.format == Format::Sacct
        && export.columns.free_text.iter().any(|column| inner.contains(column))
        && !is_whole(export, row)
}

/// Whether `row` is likelier to be a piece of a broken row than a title. To pass over such a piece
/// would hide that the row above it was misread.
pub(super) fn is_piece(export: &Export, row: &Row) -> bool {
    // The further lines of a last column shift nothing, so only what could start a row counts.
    let could_start_row = || export.columns.fits(0..row.cell_count(), row, 0);
    let is_piece = |&last: &usize| last + 1 < export.width || could_start_row();
    is_as_exported(export)
        && (2..export.width).contains(&row.cell_count())
        && export.columns.free_text.last().is_some_and(is_piece)
}

/// Whether `row` has text after the bar that ends each row of `--parsable` output.
#[inline]
pub(super) fn is_shifted(export: &Export, row: &Row) -> bool {
    export.width < row.cell_count() && is_as_exported(export) && row.width() > export.width
}

/// Whether the rows are likely to be as `sacct` wrote them, with nothing added by hand.
fn is_as_exported(export: &Export) -> bool {
    export.columns.format == Format::Sacct && export.layout.separator() == Some("|")
}

/// The number of cells cannot tell this alone, because delimiters in free text add to it.
fn is_whole(export: &Export, row: &Row) -> bool {
    let (header, Some(separator)) = (&export.columns, export.layout.separator()) else {
        return true;
    };
    if row.cell_count() > export.cell_count {
        shares(export, &header.may_hold(separator), row).is_none_or(|ways| !ways.is_empty())
    } else {
        row.cell_count() >= export.width && header.fits(0..export.width, row, 0)
    }
}

/// Makes `row` whole with the lines that follow, if they do that and none is a record of its own.
#[cold]
pub(super) fn join_lines(
    lines: &mut Lines<impl Read>,
    export: &Export,
    row: &mut Row,
) -> Result<(), Error> {
    let more_lines = lines.preview(|lines| {
        let (mut text, mut joined) = (lines.current().to_vec(), row.clone());
        for count in 1..MAX_ROW_LINES {
            if text.len() as u64 > MAX_LINE_BYTES || !lines.advance()? {
                break;
            }
            export.layout.split(lines.current(), &mut joined);
            let is_step = Cells { header: &export.columns, row: &joined }.has_step_id();
            if is_step || joined.cell_count() >= export.width {
                break;
            }
            text.push(b' ');
            text.extend(lines.current());
            export.layout.split(&text, &mut joined);
            if is_whole(export, &joined) {
                *row = joined;
                return Ok(count);
            }
        }
        Ok::<_, Error>(0)
    })?;
    (0..more_lines).try_for_each(|_| lines.advance().map(drop))
}

/// Puts the surplus cells of `row` back into its columns of free text, if that makes it readable.
/// It fails if two ways to do so give jobs that differ in more than their names and constraints.
#[cold]
pub(super) fn join_cells(
    export: &Export,
    row: &mut Row,
    notation: &Notation,
) -> Result<(), Ambiguous> {
    let (header, separator) = (&export.columns, export.layout.separator().unwrap_or(" "));
    let columns = header.may_hold(separator);
    let ways = shares(export, &columns, row).ok_or(Ambiguous)?;
    let readable = ways.into_iter().filter_map(|shares| {
        let rejoin = |row: Row, (&column, share)| match share {
            0 => row,
            _ => row.rejoined(column, share, separator),
        };
        let row = columns.iter().zip(shares).fold(row.clone(), rejoin);
        let cells = Cells { header, row: &row };
        let mut reading = cells.read(&mut notation.clone(), None).ok()?;
        if let Entry::Job(Job { submission, .. }, _) = &mut reading {
            (submission.executable, submission.family) = (None, None);
            *submission = submission.clone().with_constraints(Default::default());
        }
        let id = cells.text(Field::Id).to_owned();
        let features =
            Some(cells.text(Field::Features)).filter(|text| text.parse::<Features>().is_ok());
        Some((features.map_or(0, str::len), row, (id, reading)))
    });
    let readable: Vec<_> = readable.collect();
    if readable.iter().any(|(.., job)| *job != readable[0].2) {
        return Err(Ambiguous);
    }
    // A bar beside a constraint is most likely its `or`.
    if let Some((_, mended, _)) =
        readable.into_iter().min_by_key(|(features, ..)| Reverse(*features))
    {
        *row = mended;
    }
    Ok(())
}

/// The ways to share the surplus cells among `columns` that leave the cells between them looking
/// right. Those that give more to earlier columns come first. `None` if there are too many to try.
fn shares(export: &Export, columns: &[usize], row: &Row) -> Option<Vec<Vec<usize>>> {
    let (header, surplus) = (&export.columns, row.cell_count() - export.cell_count);
    let starts_well = columns.first().is_some_and(|&first| header.fits(0..first, row, 0));
    let (mut ways, mut tries) = (Vec::from_iter(starts_well.then(Vec::new)), 0);
    for (place, &column) in columns.iter().enumerate() {
        let next = columns.get(place + 1).copied();
        let between = column + 1..next.unwrap_or(export.cell_count);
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
    Some(ways)
}
