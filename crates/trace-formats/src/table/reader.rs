//! Reading a table's rows as they stream past.
//!
//! Only a row that fails is examined as a header or a title, so exports may be joined whatever
//! their columns and separators, at no cost to the rows between.

use std::io::Read;
use std::rc::Rc;

use super::mapping::{Export, Fit, Intake, Mapping};
use super::notation::Notation;
use super::row::Row;
use super::search::{self, Candidate, Hints, MAX_SEARCHED_BYTES};
use super::splitter::Splitter;
use crate::limits::within;
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// The most rows that may be titles or other text. They are slow to examine.
const MAX_REMARKS: u64 = 100_000;

/// Reads a whole table into `mapping`.
pub(crate) fn read<M: Mapping>(
    input: impl Read,
    mapping: M,
    notation: Notation,
) -> Result<M, Error> {
    let (mut intake, mut row) = (Intake::new(mapping, notation), Row::default());
    let mut table = TableReader::open(Lines::new(input), &mut intake, Hints::default())?;
    while table.next_row(&mut row)? {
        table.take(&mut row)?;
    }
    intake.finish()
}

pub(crate) struct TableReader<'a, R, M: Mapping> {
    pub(crate) lines: Lines<R>,
    pub(crate) export: Rc<Export<M::Columns>>,
    intake: &'a mut Intake<M>,
    hints: Hints<'a>,
    splitter: Splitter,
    /// The line of the first header or, without one, of the first row.
    first_line: u64,
    /// The line that named the columns, if one did.
    header: Option<Vec<u8>>,
    remarks: u64,
}

impl<'a, R: Read, M: Mapping> TableReader<'a, R, M> {
    pub(crate) fn open(
        mut lines: Lines<R>,
        intake: &'a mut Intake<M>,
        hints: Hints<'a>,
    ) -> Result<Self, Error> {
        let (export, first_line, is_data) = lines.preview(|lines| match hints.names {
            Some(names) => search::by_names(lines, &intake.mapping, hints, names),
            None => search::by_header(lines, &intake.mapping, hints),
        })?;
        let header = lines.preview(|lines| {
            (0..first_line).try_for_each(|_| lines.advance().map(drop))?;
            Ok::<_, Error>((!is_data).then(|| lines.current().to_vec()))
        })?;
        let (export, splitter) = (Rc::new(export), Splitter::default());
        let mut table =
            Self { lines, export, intake, hints, splitter, first_line, header, remarks: 0 };
        table.study(first_line, is_data)?;
        table.begin();
        Ok(table)
    }

    /// Shows the mapping the first rows of the export that starts on the line `start`.
    fn study(&mut self, start: u64, is_data: bool) -> Result<(), Error> {
        let (mapping, mut sample, mut bytes) = (&self.intake.mapping, Vec::new(), 0);
        self.lines.preview(|lines| {
            while sample.len() < M::SAMPLE_ROWS && bytes < MAX_SEARCHED_BYTES && lines.advance()? {
                if lines.number() + u64::from(is_data) > start && !lines.current().starts_with(b"#")
                {
                    let mut row = Row::on_line(lines.number());
                    self.splitter.split_row(&self.export.layout, lines, &mut row)?;
                    bytes += row.footprint();
                    let is_header =
                        |fit: Fit| fit.is_complete || (fit.is_likely && !sample.is_empty());
                    match row.data_cells() {
                        0 if mapping.fit(&row).is_some_and(is_header) => break,
                        0 => {}
                        _ => sample.push(row),
                    }
                }
            }
            Ok::<_, Error>(())
        })?;
        let columns = &mut Rc::make_mut(&mut self.export).columns;
        mapping.study(columns, &sample).map_err(|fault| fault.at(start))
    }

    fn begin(&mut self) {
        self.intake.exports += 1;
        Rc::make_mut(&mut self.export).number = self.intake.exports;
        // Spreadsheets write semicolons where the decimal mark is a comma.
        self.intake.notation.doubts_points |= self.export.layout.separator() == Some(";");
        self.intake.mapping.begin(&self.export.columns, &mut self.intake.notation);
    }

    /// Splits the next row that is neither blank nor the header. Returns `false` at the end.
    #[inline]
    pub(crate) fn next_row(&mut self, row: &mut Row) -> Result<bool, Error> {
        while self.lines.advance()? {
            row.line = self.lines.number();
            if self.header.as_deref() == Some(self.lines.current()) {
                if row.line > self.first_line {
                    self.begin();
                }
            } else if M::IS_FREE_FORM || row.line >= self.first_line {
                self.split(row)?;
                if row.width() > 0 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    #[inline]
    fn split(&mut self, row: &mut Row) -> Result<(), Error> {
        let (line, export, layout) = (self.lines.current(), &*self.export, &self.export.layout);
        // A title or a comment need not close its quotes.
        let may_run_on =
            (row.line > self.first_line || !M::IS_FREE_FORM) && !line.starts_with(b"#");
        let is_quoted = !M::is_unquoted(export)
            || self.header.as_ref().is_some_and(|header| header.starts_with(b"\""));
        if is_quoted && may_run_on {
            return self.splitter.split_row(layout, &mut self.lines, row);
        }
        // Unquoted output may have been through a spreadsheet, so its rows take whichever reading
        // gives the right number of cells.
        let prefers_text = !is_quoted && !matches!(layout.separator(), Some("," | ";" | "\t"));
        if prefers_text {
            layout.split(line, row);
            if row.cell_count() == export.cell_count {
                return Ok(());
            }
        }
        self.splitter.split_line(layout, line, row);
        let is_short = |row: &Row| row.cell_count() < export.width;
        if !is_quoted && row.cell_count() != export.cell_count && (prefers_text || is_short(row)) {
            layout.split(line, row);
            if is_short(row) && may_run_on {
                return self.splitter.split_row(layout, &mut self.lines, row);
            }
        }
        Ok(())
    }

    /// Adds the record in `row`, or deals with it as text.
    #[inline]
    pub(crate) fn take(&mut self, row: &mut Row) -> Result<(), Error> {
        match self.intake.read(&self.export, row) {
            Ok(record) => {
                if M::may_be_text(&self.export.columns, row, &record) && self.takes_as_text(row)? {
                    return Ok(());
                }
                self.intake.add(&self.export, row, record)
            }
            Err(fault) => self.refuse(row, fault),
        }
    }

    /// Fails with `fault`, unless `row` is text.
    pub(crate) fn refuse(&mut self, row: &Row, fault: ErrorKind) -> Result<(), Error> {
        if self.takes_as_text(row)? { Ok(()) } else { Err(fault.at(row.line)) }
    }

    /// Deals with a row that holds no record, if it is a header, a ruler, a title or the like.
    #[cold]
    pub(crate) fn takes_as_text(&mut self, row: &Row) -> Result<bool, Error> {
        let line = self.lines.current();
        if row.cells().all(|cell| cell.bytes().all(|byte| b"-=+:| ".contains(&byte))) {
            let export = Rc::make_mut(&mut self.export);
            export.layout.follow_ruler(line, export.cell_count);
            return Ok(true);
        }
        let is_text = if row.line < self.first_line {
            line.starts_with(b"#") || row.data_cells() < 3
        } else {
            self.takes_as_header()?
                || self.intake.mapping.takes_remark(Rc::make_mut(&mut self.export), row)
        };
        self.remarks += u64::from(is_text);
        let count = within(self.remarks, MAX_REMARKS, "rows of titles or other text");
        count.map(|()| is_text).map_err(|fault| fault.at(row.line))
    }

    /// Starts another export, if the current line is its header.
    fn takes_as_header(&mut self) -> Result<bool, Error> {
        let (line, mapping) = (self.lines.current(), &self.intake.mapping);
        let Some((found, fit)) = Candidate::best(line, mapping, self.hints) else {
            return Ok(false);
        };
        let is_separated = found.layout.separator().is_some() && !line.starts_with(b"#");
        if !(fit.is_complete || (fit.is_likely && is_separated)) {
            return Ok(false);
        } else if self.hints.names.is_none() {
            let export = found.export(mapping).map_err(|fault| fault.at(self.lines.number()))?;
            (self.export, self.header) = (Rc::new(export), Some(line.into()));
            self.study(self.lines.number(), false)?;
        }
        self.begin();
        Ok(true)
    }
}
