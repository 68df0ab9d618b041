//! Gathering rows into a log, in their order, however late the table shows how to read them.

use std::fmt::Write;
use std::rc::Rc;

use jiff::tz::TimeZone;
use predict_core::jobs::{Job, JobId, Seconds};

use super::Export;
use super::duplicates::{self, Identity};
use super::job::{Cells, Reading};
use super::mend;
use super::values::Values;
use crate::jobs::{Field, Format, JobLog, Options, Problem, Record, SkipReason};
use crate::table::Row;
use crate::{Error, ErrorKind};

/// The most memory for rows that wait until a later one settles the order of day and month, or the
/// decimal mark. It holds several hundred thousand rows.
const MAX_HELD_BYTES: usize = 256 << 20;

pub(super) struct Builder {
    log: JobLog,
    values: Values,
    zone: Option<TimeZone>,
    held: Vec<(Rc<Export>, Row)>,
    held_bytes: usize,
    doubts_settled: usize,
    /// Each export's first job and its number, and what makes two of its jobs the same.
    exports: Vec<(JobId, u64, Identity)>,
    last_id: String,
    has_clock_unit: bool,
}

impl Builder {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            log: JobLog::default(),
            values: Values::new(options),
            zone: options.zone.as_ref().map(|zone| zone.0.clone()),
            held: Vec::new(),
            held_bytes: 0,
            doubts_settled: 0,
            exports: Vec::new(),
            last_id: String::new(),
            has_clock_unit: false,
        }
    }

    /// Prepares for the rows of `export`.
    pub(super) fn begin(&mut self, export: &Export) {
        self.log.format = export.header.format;
        self.values.expect(export.header.format, export.separator.as_deref());
        let submit = export.header.column(Field::Submit);
        self.has_clock_unit |= submit.is_some_and(|column| column.unit.is_some());
    }

    /// Reads `row` without adding it. A row with the delimiter inside a cell is mended in place.
    #[inline]
    pub(super) fn read(&mut self, export: &Export, row: &mut Row) -> Result<Reading, ErrorKind> {
        let header = &export.header;
        let (format, expected, found) = (header.format, header.cell_count, row.cell_count());
        let is_ambiguous = found > expected
            && format == Format::Sacct
            && mend::join_cells(export, row, &self.values).is_err();
        // Spreadsheets drop empty cells from the end of a row. Between spaces they leave no trace.
        let may_be_short = format != Format::Sacct && export.separator.is_some();
        let least = if may_be_short { header.essential_cells } else { export.width };
        let cells = Cells { header, row };
        if cells.is_step(&self.last_id)? {
            Ok(Err(SkipReason::PartOfJob))
        } else if is_ambiguous
            || mend::is_shifted(export, row)
            || found < least
            || (found > expected && row.width() > expected)
        {
            Err(Problem::CellCount { format, expected, found }.into())
        } else {
            cells.read(&mut self.values, self.zone.as_ref())
        }
    }

    /// Adds a row that has just been read.
    #[inline]
    pub(super) fn add(&mut self, export: &Rc<Export>, row: &Row, job: Job) -> Result<(), Error> {
        if !self.is_provisional() {
            self.push(export, row, Ok(job))
        } else {
            self.hold(export, row)
        }
    }

    /// Counts a row that has just been read and is no job, unless another reading could make it one.
    pub(super) fn add_skipped(
        &mut self,
        export: &Rc<Export>,
        row: &Row,
        reason: SkipReason,
    ) -> Result<(), Error> {
        if reason == SkipReason::NoRuntime && self.is_provisional() {
            self.hold(export, row)
        } else {
            self.skip(reason);
            Ok(())
        }
    }

    pub(super) fn skip(&mut self, reason: SkipReason) {
        *self.log.skipped.entry(reason).or_default() += 1;
    }

    /// Whether the row just read must be read again. It may have settled its own doubt too late.
    #[inline]
    fn is_provisional(&self) -> bool {
        !self.held.is_empty() || self.values.doubts_raised() > self.doubts_settled
    }

    fn hold(&mut self, export: &Rc<Export>, row: &Row) -> Result<(), Error> {
        self.held.push((export.clone(), row.clone()));
        self.held_bytes += row.footprint();
        self.note_id(export, row);
        if self.held_bytes > MAX_HELD_BYTES || !self.values.is_in_doubt() {
            self.release()?;
        }
        Ok(())
    }

    fn release(&mut self) -> Result<(), Error> {
        if self.values.is_in_doubt() {
            self.values.settle()?;
        }
        (self.held_bytes, self.doubts_settled) = (0, self.values.doubts_raised());
        for (export, row) in std::mem::take(&mut self.held) {
            let cells = Cells { header: &export.header, row: &row };
            let reading = cells.read(&mut self.values, self.zone.as_ref());
            self.push(&export, &row, reading.map_err(|fault| fault.at(row.line()))?)?;
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, export: &Export, row: &Row, reading: Reading) -> Result<(), Error> {
        let mut job = match reading {
            Ok(job) => job,
            Err(reason) => {
                self.skip(reason);
                return Ok(());
            }
        };
        let cells = Cells { header: &export.header, row };
        job.submission.id = JobId(self.log.jobs.len() as u64);
        if self.exports.last().is_none_or(|(_, number, _)| *number != export.number) {
            self.exports.push((
                job.submission.id,
                export.number,
                Identity::in_table(&export.header),
            ));
        }
        if export.separator.is_none() && export.header.format == Format::Sacct {
            self.log.jobs_with_cut_names += u64::from(cells.has_cut_name());
        }
        self.note_id(export, row);
        let (id, user) =
            (self.last_id.as_bytes(), cells.name(Field::User).unwrap_or("").as_bytes());
        self.log.push(Record::Job { job, id, user }).map_err(|fault| fault.at(row.line()))
    }

    #[inline]
    fn note_id(&mut self, export: &Export, row: &Row) {
        self.last_id.clear();
        if export.header.column(Field::Id).is_some() {
            self.last_id.extend(Cells { header: &export.header, row }.name(Field::Id));
        } else {
            // Writing to a string cannot fail.
            let _ = write!(self.last_id, "{}", self.log.jobs.len() + 1);
        }
    }

    pub(super) fn finish(mut self) -> Result<JobLog, Error> {
        self.release()?;
        self.log.time_zone = self.zone.as_ref().and_then(TimeZone::iana_name).map(String::from);
        let mut log = self.log.finish()?;
        if !self.has_clock_unit
            && let Some(time) = spreadsheet_date(&log.jobs)
        {
            return Err(ErrorKind::from(Problem::AmbiguousClock(time.to_string())).into());
        }
        let exports: Vec<_> = self.exports.iter().map(|&(first, _, same)| (first, same)).collect();
        log.remove_duplicates(duplicates::find(&log, &exports));
        Ok(log)
    }
}

/// A submit time with a fraction, if all of them could be a spreadsheet's dates from 1990 to 2100.
fn spreadsheet_date(jobs: &[Job]) -> Option<Seconds> {
    let mut times = jobs.iter().map(|job| job.submission.time);
    let all_fit = times.clone().all(|time| (32_874..73_051).contains(&time.whole()));
    all_fit.then(|| times.find(|time| time.as_millis() % 1_000 != 0))?
}
