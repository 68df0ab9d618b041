//! Feeding a collector from a table, or from a format whose records name their own fields.

use std::io::Read;
use std::rc::Rc;

use super::collector::Collector;
use super::header::Header;
use super::mend;
use super::options::Options;
use crate::Error;
use crate::jobs::{Field, Format, JobLog, Problem, SkipReason};
use crate::table::{Candidate, Export, Intake, Layout, Mapping, Notation, Row, TableReader};
use crate::text::Lines;

/// A log that is being read from any number of inputs.
pub(crate) struct Source(Intake<Collector>);

impl Source {
    pub(crate) fn new(options: &Options) -> Self {
        let zone = options.zone.clone().unwrap_or_default();
        let notation = Notation::new(options.date_order, options.decimal_mark, zone);
        Self(Intake::new(Collector::new(options), notation))
    }

    /// Reads a whole log in one `format`, by means of `read`.
    pub(crate) fn read_one(
        format: Format,
        options: &Options,
        read: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<JobLog, Error> {
        let mut source = Self::new(options);
        source.0.mapping.format = Some(format);
        read(&mut source)?;
        source.finish()
    }

    /// Whether `line` names all the columns that a job needs.
    pub(crate) fn is_header(&self, line: &[u8]) -> bool {
        let collector = &self.0.mapping;
        Candidate::best(line, collector, collector.options.hints())
            .is_some_and(|(_, fit)| fit.is_complete)
    }

    pub(crate) fn read_table(&mut self, lines: Lines<impl Read>) -> Result<(), Error> {
        let (options, mut row) = (self.0.mapping.options.clone(), Row::default());
        let mut table = TableReader::open(lines, &mut self.0, options.hints())?;
        while table.next_row(&mut row)? {
            if mend::may_be_broken(&table.export, &row) {
                // A title or a header would run on into the row below it.
                let may_be_text = row.cell_count() < table.export.width || row.data_cells() == 0;
                if may_be_text && table.takes_as_text(&row)? {
                    continue;
                }
                mend::join_lines(&mut table.lines, &table.export, &mut row)?;
            }
            let (expected, found) = (table.export.width, row.cell_count());
            if found < expected && !table.lines.is_ended() {
                let format = table.export.columns.format;
                table.refuse(&row, Problem::CellCount { format, expected, found }.into())?;
            } else {
                table.take(&mut row)?;
            }
        }
        Ok(())
    }

    /// Starts an input in a `format` whose records name their own fields.
    pub(crate) fn records(&mut self, format: Format) -> Records<'_> {
        let intake = &mut self.0;
        let columns = Header::of_all_fields(format, &intake.mapping.options);
        intake.mapping.begin(&columns, &mut intake.notation);
        intake.exports += 1;
        let (layout, width) = (Layout::Separated(String::new()), Field::ALL.len());
        let export = Export { number: intake.exports, columns, layout, cell_count: width, width };
        Records { intake, export: Rc::new(export) }
    }

    pub(crate) fn finish(self) -> Result<JobLog, Error> {
        let clock_change =
            self.0.notation.clock_change.filter(|_| self.0.mapping.options.zone.is_none());
        let mut log = self.0.finish()?.finish()?;
        log.clock_change = clock_change;
        Ok(log)
    }
}

/// Takes records as the rows of a table that has every field.
pub(crate) struct Records<'a> {
    intake: &'a mut Intake<Collector>,
    export: Rc<Export<Header>>,
}

impl Records<'_> {
    /// Adds a job from the text of its fields, in which bare numbers are seconds and bytes.
    pub(crate) fn add(&mut self, line: u64, fields: &[(Field, &str)]) -> Result<(), Error> {
        let mut cells = [""; Field::ALL.len()];
        fields.iter().for_each(|&(field, text)| cells[field as usize] = text);
        let mut row: Row = cells.into_iter().collect();
        row.line = line;
        let entry = self.intake.read(&self.export, &mut row).map_err(|fault| fault.at(line))?;
        self.intake.add(&self.export, &row, entry)
    }

    pub(crate) fn skip(&mut self, reason: SkipReason) {
        self.intake.mapping.log.skip(reason, 1);
    }
}
