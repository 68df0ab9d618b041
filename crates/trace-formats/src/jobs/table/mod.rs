//! Job logs with named columns: `sacct` output, CSV and the CSV export of GWF.
//!
//! Rows are read as they stream past. Only one that fails is examined as a header or a title, so
//! exports may be joined whatever their columns and delimiters, at no cost to the rows between.

mod builder;
mod duplicates;
mod header;
mod job;
mod mend;
mod search;
mod slurm;
mod values;

use std::io::Read;
use std::rc::Rc;

use self::builder::Builder;
use self::header::{Header, Names};
use self::job::Cells;
#[cfg(feature = "job-logs")]
pub(super) use self::search::is_header;
use self::search::{Candidate, MAX_NUMBERED};
#[cfg(feature = "sacct")]
pub(crate) use self::slurm::{is_limit, state};
use super::{Field, Format, JobLog, Options, Problem, SkipReason};
use crate::table::{Cutter, MAX_HEADER_LINE, Row};
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// The most text, comments included, that is searched for the first header.
const MAX_SEARCHED_BYTES: usize = 4 << 20;
/// The most rows that may be titles or other text. They are slow to examine.
const MAX_REMARKS: u64 = 100_000;

/// One of the exports in a file: the rows from one header to the next.
#[derive(Clone, Debug)]
struct Export {
    /// Its place in the file, from 0.
    number: u64,
    header: Header,
    /// The line that named the columns; empty if the options did.
    header_line: Vec<u8>,
    /// The number of cells up to the last that is named.
    width: usize,
    /// `None` if cells are aligned with spaces.
    separator: Option<String>,
    quotes: Quotes,
}

/// What a quote in a row means. `sacct` never quotes a cell, but its output may have been through a
/// spreadsheet, so its rows take whichever reading gives the right number of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Quotes {
    Enclose,
    LikelyEnclose,
    LikelyText,
}

impl Export {
    /// The export whose first line is `line`, and whose columns have `names`.
    fn new(names: &Row, cutter: &Cutter, line: &[u8], header: Header) -> Self {
        let separator = cutter.layout().separator().map(String::from);
        let quotes = match separator.as_deref() {
            _ if header.format != Format::Sacct || line.starts_with(b"\"") => Quotes::Enclose,
            Some("," | ";" | "\t") => Quotes::LikelyEnclose,
            _ => Quotes::LikelyText,
        };
        let (header_line, width) = (line.into(), names.width());
        Self { number: 0, header, header_line, width, separator, quotes }
    }
}

/// Reads a table in `format`, or in the one that its header suggests.
pub(crate) fn read(
    mut lines: Lines<impl Read>,
    format: Option<Format>,
    options: &Options,
) -> Result<JobLog, Error> {
    let (cutter, export, first_line) = lines.preview(|lines| match &options.columns {
        Some(names) => first_row(lines, names, format, options),
        None => first_header(lines, format, options),
    })?;
    let mut builder = Builder::new(options);
    builder.begin(&export);
    let export = Rc::new(export);
    let mut reader = Reader { options, format, cutter, export, builder, first_line, remarks: 0 };
    let mut row = Row::default();
    while lines.advance()? {
        reader.take_row(&mut lines, &mut row)?;
    }
    reader.builder.finish()
}

/// How to cut and read a table's first rows, and the line on which it starts.
type Start = (Cutter, Export, u64);

/// Hands `visit` the lines that could start a table, until it finds the start.
fn search(
    lines: &mut Lines<impl Read>,
    mut visit: impl FnMut(&[u8], u64) -> Result<Option<Start>, Error>,
) -> Result<Option<Start>, Error> {
    let (mut searched, mut bytes, mut is_empty) = (0, 0, true);
    while searched < MAX_HEADER_LINE && bytes < MAX_SEARCHED_BYTES && lines.advance()? {
        let line = lines.current();
        bytes += line.len() + 1;
        if !line.trim_ascii().is_empty() {
            (searched, is_empty) = (searched + usize::from(!line.starts_with(b"#")), false);
            if let Some(start) = visit(line, lines.number())? {
                return Ok(Some(start));
            }
        }
    }
    if is_empty { Err(ErrorKind::Empty("job records").into()) } else { Ok(None) }
}

fn first_header(
    lines: &mut Lines<impl Read>,
    format: Option<Format>,
    options: &Options,
) -> Result<Start, Error> {
    let mut likeliest: Option<(usize, Error)> = None;
    let start = search(lines, |line, number| {
        let found = Candidate::of(line, options).map_err(|fault| fault.at(number))?;
        let Some(Candidate { cutter, row, score, is_complete }) = found else { return Ok(None) };
        match Names::new(&row, options).header(format) {
            Ok(header) => {
                let export = Export::new(&row, &cutter, line, header);
                return Ok(Some((cutter, export, number)));
            }
            Err(fault) if is_complete && !line.starts_with(b"#") => return Err(fault.at(number)),
            Err(fault) if likeliest.as_ref().is_none_or(|(best, _)| score > *best) => {
                likeliest = Some((score, fault.at(number)));
            }
            Err(_) => {}
        }
        Ok(None)
    })?;
    start.ok_or_else(|| likeliest.map_or(ErrorKind::from(Problem::NoHeader).into(), |(_, e)| e))
}

/// The start of a table whose columns have the given `names`: its first row of as many cells.
fn first_row(
    lines: &mut Lines<impl Read>,
    names: &[String],
    format: Option<Format>,
    options: &Options,
) -> Result<Start, Error> {
    let mut named = Row::default();
    names.iter().for_each(|name| named.push(name));
    let header = Names::new(&named, options).header(format)?;
    let (format, expected) = (header.format, header.cell_count);
    let mut widest = (0, 0);
    let start = search(lines, |line, number| {
        for (cutter, row) in search::cuts(line, options).map_err(|fault| fault.at(number))? {
            let cell_count = row.cell_count();
            let fits = (expected..=expected + 1).contains(&cell_count) && row.width() <= expected;
            if fits && search::data_cells(&row) > 1 {
                let mut header = header.clone();
                header.cell_count = cell_count;
                let export = Export {
                    header_line: Vec::new(),
                    ..Export::new(&named, &cutter, line, header)
                };
                return Ok(Some((cutter, export, number)));
            } else if cell_count > widest.0 {
                widest = (cell_count, number);
            }
        }
        Ok(None)
    })?;
    let (found, line) = widest;
    start.ok_or_else(|| ErrorKind::from(Problem::CellCount { format, expected, found }).at(line))
}

struct Reader<'a> {
    options: &'a Options,
    format: Option<Format>,
    cutter: Cutter,
    export: Rc<Export>,
    builder: Builder,
    /// The line of the first header or, without one, of the first row.
    first_line: u64,
    remarks: u64,
}

impl Reader<'_> {
    #[inline]
    fn take_row(&mut self, lines: &mut Lines<impl Read>, row: &mut Row) -> Result<(), Error> {
        self.cut(lines, row)?;
        if row.width() == 0 {
            return Ok(());
        } else if mend::may_be_broken(&self.export, row) {
            // A title or a header would run on into the row below it.
            let may_be_text = row.cell_count() < self.export.width || search::data_cells(row) == 0;
            if may_be_text && self.takes_as_text(lines.current(), row)? {
                return Ok(());
            }
            mend::join_lines(lines, &self.cutter, &self.export, row)?;
        }
        let header = &self.export.header;
        let (format, expected, found) = (header.format, self.export.width, row.cell_count());
        let reading = if found < expected && !lines.is_ended() {
            Err(Problem::CellCount { format, expected, found }.into())
        } else if (Cells { header, row }).is_total() {
            Ok(Err(SkipReason::NotARecord))
        } else {
            self.builder.read(&self.export, row)
        };
        match reading {
            Ok(Ok(job)) => self.builder.add(&self.export, row, job),
            Ok(Err(reason)) => {
                let submit = Cells { header: &self.export.header, row }.text(Field::Submit);
                let may_be_text = values::is_unknown(submit);
                if may_be_text && self.takes_as_text(lines.current(), row)? {
                    return Ok(());
                }
                self.builder.add_skipped(&self.export, row, reason)
            }
            Err(_) if self.takes_as_text(lines.current(), row)? => Ok(()),
            Err(fault) => Err(fault.at(row.line())),
        }
    }

    #[inline]
    fn cut(&mut self, lines: &mut Lines<impl Read>, row: &mut Row) -> Result<(), Error> {
        let (line, number, export) = (lines.current(), lines.number(), &self.export);
        // A title or a comment need not close its quotes.
        let may_run_on = number > self.first_line && !line.starts_with(b"#");
        if export.quotes == Quotes::Enclose && may_run_on {
            return self.cutter.cut_row(lines, row);
        }
        row.line = number;
        let fits = |row: &Row| row.cell_count() == export.header.cell_count;
        let is_text = export.quotes == Quotes::LikelyText;
        if is_text {
            self.cutter.cut_verbatim(line, row);
            if fits(row) {
                return Ok(());
            }
        }
        self.cutter.cut_line(line, row).map_err(|fault| fault.at(number))?;
        let is_short = |row: &Row| row.cell_count() < export.width;
        if export.quotes != Quotes::Enclose && !fits(row) && (is_text || is_short(row)) {
            self.cutter.cut_verbatim(line, row);
            if is_short(row) && may_run_on {
                return self.cutter.cut_row(lines, row);
            }
        }
        Ok(())
    }

    /// Deals with a row that holds no job, if it is a header, a ruler, a title or the like.
    #[cold]
    fn takes_as_text(&mut self, line: &[u8], row: &Row) -> Result<bool, Error> {
        let (number, is_above) = (row.line(), row.line() < self.first_line);
        if number == self.first_line && self.options.columns.is_none() {
            return Ok(true);
        } else if line == self.export.header_line {
            Rc::make_mut(&mut self.export).number += 1;
            return Ok(true);
        } else if search::is_rule(row) {
            self.cutter.follow_ruler(line, self.export.header.cell_count);
            return Ok(true);
        }
        self.remarks += 1;
        if self.remarks > MAX_REMARKS {
            let unit = "rows of titles or other text";
            return Err(ErrorKind::TooLarge { limit: MAX_REMARKS, unit }.at(number));
        }
        let data_cells = search::data_cells(row);
        if is_above {
            Ok(line.starts_with(b"#") || data_cells < 3)
        } else if data_cells <= MAX_NUMBERED && self.takes_as_header(line, number)? {
            Ok(true)
        } else if search::is_remark(row, self.export.width) && !mend::is_piece(&self.export, row) {
            Rc::make_mut(&mut self.export).header.take_units(row);
            self.builder.skip(SkipReason::NotARecord);
            Ok(true)
        } else {
            self.remarks -= 1;
            Ok(false)
        }
    }

    /// Starts another export, if `line` is its header.
    fn takes_as_header(&mut self, line: &[u8], number: u64) -> Result<bool, Error> {
        let found = Candidate::of(line, self.options).map_err(|fault| fault.at(number))?;
        // A title may name a few fields. A header that lacks a column names most of its cells.
        let is_header = |found: &Candidate| {
            let is_separated = found.cutter.layout().separator().is_some();
            found.is_complete || (is_separated && found.score >= 3 && !line.starts_with(b"#"))
        };
        let Some(Candidate { cutter, row, .. }) = found.filter(is_header) else { return Ok(false) };
        let next = self.export.number + 1;
        if self.options.columns.is_some() {
            Rc::make_mut(&mut self.export).number = next;
            return Ok(true);
        }
        let header = Names::new(&row, self.options).header(self.format);
        let header = header.map_err(|fault| fault.at(number))?;
        self.export = Rc::new(Export { number: next, ..Export::new(&row, &cutter, line, header) });
        self.cutter = cutter;
        self.builder.begin(&self.export);
        Ok(true)
    }
}
