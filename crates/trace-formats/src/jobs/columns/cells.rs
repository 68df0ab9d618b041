//! Reading the cells of a row as times, lengths of time, counts and amounts of memory.

use std::borrow::Cow;

use jiff::{Span, SpanRelativeTo};
use predict_core::jobs::{Label, Seconds};

use super::header::{Column, Header};
use super::nextflow;
use crate::jobs::{Field, Format, MAX_SECONDS, Problem};
use crate::slurm_values::{self as slurm, ClockTime, Per};
use crate::table::{Notation, Row, Unit, excerpt, numbers, split_unit};
use crate::timestamp::{self, Instant};
use crate::{Error, ErrorKind};

/// What schedulers write where there is no value, beside what any table does.
const NO_VALUE: &str =
    "unknown unlimited infinite partition_limit partition+ invalid nat (null) \\n";
/// Slurm's raw numbers for "not set" and "no limit" are the two largest of 32 bits.
const SLURM_NO_VALUE: std::ops::Range<f64> = 4.2949e9..4.2950e9;

/// A cell's value, or `None` if it is unknown or the table has no such column.
///
/// The error is boxed so that most results fit in registers.
pub(super) type CellValue<T> = Result<Option<T>, Error>;

/// A row under its header.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub(super) header: &'a Header,
    pub(super) row: &'a Row,
}

impl<'a> Cells<'a> {
    /// The text of a field; empty if the table has no such column.
    #[inline(always)]
    pub(super) fn text(self, field: Field) -> &'a str {
        self.header.column(field).map_or("", |column| self.row.text(column.index))
    }

    /// The id, user or other name in a field. Data frames write `7` as `7.0` in a column with gaps.
    #[inline(always)]
    pub(super) fn name(self, field: Field) -> Option<&'a str> {
        self.name_in(self.header.column(field)?)
    }

    #[inline(never)]
    fn name_in(self, column: &Column) -> Option<&'a str> {
        let text = self.row.text(column.index);
        if self.header.is_nextflow {
            return nextflow::name(column.field, text);
        } else if column.field == Field::Name
            && !matches!(self.header.format, Format::Csv | Format::Gwf)
        {
            return Some(text).filter(|text| !text.is_empty());
        }
        let name = match text.as_bytes() {
            [b'-', b'1', b'.' | b',', b'0'] => "",
            [digits @ .., b'.' | b',', b'0'] if digits.iter().all(u8::is_ascii_digit) => {
                &text[..digits.len()]
            }
            _ => text,
        };
        Some(name).filter(|&name| !name.is_empty() && name != "-1")
    }

    #[inline(always)]
    pub(super) fn label(self, field: Field) -> Option<Label> {
        self.name(field).map(Label::new)
    }

    /// A whole number that stands for something, however a spreadsheet has written it.
    #[inline]
    pub(super) fn code(self, field: Field) -> Option<u64> {
        let readings = numbers::readings(self.row.text(self.header.column(field)?.index));
        let mut numbers = readings.into_iter().flatten().flatten();
        numbers.find(|&number| number >= 0.0 && number.fract() == 0.0).map(|number| number as u64)
    }

    /// A field that a job can do without. It is unknown where its column holds words, such as a
    /// list of nodes, or has cut it short.
    #[inline(always)]
    pub(super) fn optional<T>(
        self,
        field: Field,
        read: impl FnOnce(Self, Field) -> CellValue<T>,
    ) -> CellValue<T> {
        read(self, field).or_else(|fault| {
            let text = self.text(field);
            let is_value = text.starts_with(|c: char| c.is_ascii_digit()) && !text.ends_with('+');
            if is_value { Err(fault) } else { Ok(None) }
        })
    }

    /// A time on the log's clock, and how much later clocks show it again. One before 0 is unknown.
    #[inline(always)]
    pub(super) fn instant(
        self,
        field: Field,
        notation: &mut Notation,
    ) -> CellValue<(Seconds, Seconds)> {
        self.header.column(field).map_or(Ok(None), |column| self.instant_in(column, notation))
    }

    #[inline(never)]
    fn instant_in(self, column: &Column, notation: &mut Notation) -> CellValue<(Seconds, Seconds)> {
        let cell = self.row.text(column.index);
        if let Some(Instant { seconds: seconds @ 0.0..MAX_SECONDS, repeats_after }) =
            timestamp::plain_iso(cell, &notation.zone)
        {
            return Ok(Some((Seconds::new(seconds as i64), Seconds::new(repeats_after.into()))));
        } else if let (None, Ok(whole)) = (column.unit, cell.parse::<u32>()) {
            return Ok(Some((Seconds::new(whole.into()), Seconds::ZERO)));
        }
        let mut cell = Cow::from(cell);
        if let Some(date) = column.date.filter(|_| cell.bytes().take(3).any(|byte| byte == b':')) {
            cell = format!("{} {cell}", self.row.text(date)).into();
        }
        let instant = if let Some(number) = number(&cell, notation, |_| true)? {
            number.and_then(|number| match column.unit {
                Some(Unit::SpreadsheetDays) => timestamp::spreadsheet_date(number, &notation.zone),
                _ => Some(Instant::from(number * scale(column))),
            })
        } else {
            Some(notation.instant(&cell).map_err(|expected| fault(column, &cell, expected))?)
        };
        let repeats_after = Seconds::new(instant.map_or(0, |instant| instant.repeats_after.into()));
        let time = seconds(column, &cell, instant.map(|instant| instant.seconds))?;
        Ok(time.map(|time| (time, repeats_after)))
    }

    /// A length of time. A negative one is unknown.
    #[inline(always)]
    pub(super) fn duration(self, field: Field, notation: &mut Notation) -> CellValue<Seconds> {
        self.header.column(field).map_or(Ok(None), |column| self.duration_in(column, notation))
    }

    #[inline(never)]
    pub(super) fn duration_in(
        self,
        column: &Column,
        notation: &mut Notation,
    ) -> CellValue<Seconds> {
        let (cell, is_limit) = (self.row.text(column.index), column.field == Field::RequestedTime);
        if let (None, Ok(whole @ ..=0x7fff_ffff)) = (column.unit, cell.parse::<u32>()) {
            return Ok(Some(Seconds::new(whole.into())));
        }
        let length = if let Some(ClockTime { seconds, is_short }) = ClockTime::parse(cell) {
            Some(match column.unit {
                _ if !is_short => {
                    // Where longer times have hours, minutes and seconds, shorter ones drop the hours.
                    notation.expect_minutes_first();
                    seconds
                }
                Some(Unit::HoursAndMinutes | Unit::Hours) => 60.0 * seconds,
                Some(Unit::MinutesAndSeconds | Unit::Minutes | Unit::Seconds) => seconds,
                _ => notation.short_clock(column.field.key(), cell, seconds),
            })
        } else if let Some(number) = number(cell, notation, |_| true)? {
            number.filter(|n| !(is_limit && SLURM_NO_VALUE.contains(n))).map(|n| n * scale(column))
        } else if is_limit && let Some(limit) = slurm::cut_limit(cell) {
            Some(limit)
        } else if is_limit && let Some(days_and_hours) = slurm::time(cell) {
            notation.expect_minutes_first();
            Some(days_and_hours.as_f64())
        } else {
            // `1h 30m`, `PT90M`, and the `1 day, 2:03:04` and `0 days 02:03:04` of Python.
            let span = cell.parse::<Span>().or_else(|_| cell.to_lowercase().parse()).ok();
            let exact = span.and_then(|s| s.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
            let expected = "seconds, or a length of time like 1-02:30:00";
            Some(exact.ok_or_else(|| fault(column, cell, expected))?.as_secs_f64())
        };
        seconds(column, cell, length)
    }

    /// A whole number above 0.
    #[inline(always)]
    pub(super) fn count(self, field: Field, notation: &mut Notation) -> CellValue<u32> {
        self.header.column(field).map_or(Ok(None), |column| self.count_in(column, notation))
    }

    /// A count that a job can [do without](Self::optional).
    #[inline(always)]
    pub(super) fn optional_count(self, field: Field, notation: &mut Notation) -> CellValue<u32> {
        let Some(column) = self.header.column(field) else { return Ok(None) };
        self.optional(field, |cells, _| cells.count_in(column, notation))
    }

    #[inline(never)]
    fn count_in(self, column: &Column, notation: &mut Notation) -> CellValue<u32> {
        let cell = self.row.text(column.index);
        if let Ok(count) = cell.parse::<u32>() {
            return Ok(Some(count).filter(|&count| count > 0));
        }
        let count = match number(cell, notation, |n| n < 0.0 || f64::from(n as u32) == n)? {
            Some(number) => number.map_or(0, |number| number as u32),
            None => slurm::count(cell).ok_or_else(|| fault(column, cell, "a whole number"))?,
        };
        Ok(Some(count).filter(|&count| count > 0))
    }

    /// Bytes above 0, and what they are for. A bare number with no unit is in megabytes, as Slurm's
    /// requests are. Its measurements are in bytes.
    #[inline(always)]
    pub(super) fn memory(self, field: Field, notation: &mut Notation) -> CellValue<(f64, Per)> {
        let Some(column) = self.header.column(field) else { return Ok(None) };
        self.memory_in(column, self.row.text(column.index), notation)
    }

    #[inline(never)]
    pub(super) fn memory_in(
        self,
        column: &Column,
        cell: &str,
        notation: &mut Notation,
    ) -> CellValue<(f64, Per)> {
        let usual = if column.field == Field::Memory { Unit::Megabytes } else { Unit::Bytes };
        let scale = column.unit.unwrap_or(usual).scale();
        let stated = cell.ends_with(|c: char| !c.is_ascii_digit()).then(|| slurm::memory(cell));
        let bytes = if let Some(bytes) = stated.flatten() {
            Some(bytes)
        } else if let (amount, unit) = split_unit(cell)
            && let Some((one, per)) =
                slurm::memory(&format!("1{unit}")).filter(|_| !unit.is_empty())
            && let Some(amount) = notation.number(amount, |_| true)?
        {
            // Such as `7,5 GB`.
            amount.map(|amount| (amount * one, per))
        } else {
            let expected = "an amount of memory like 4G";
            let number =
                number(cell, notation, |_| true)?.ok_or_else(|| fault(column, cell, expected))?;
            let is_raw =
                |n: f64| n.abs() > 9e18 || (self.header.is_database && column.unit.is_none());
            let amount = number.and_then(|n| {
                if is_raw(n) { slurm::database_memory(cell, n) } else { Some((n, Per::Job)) }
            });
            amount.map(|(amount, per)| (amount * scale, per))
        };
        Ok(bytes.filter(|&(amount, _)| 0.0 < amount && amount < slurm::BOUNDLESS))
    }
}

/// `None` if the cell is neither a number that `is_possible` nor a word for a missing one.
#[inline]
fn number(
    cell: &str,
    notation: &mut Notation,
    is_possible: impl Fn(f64) -> bool,
) -> CellValue<Option<f64>> {
    match cell.parse::<i64>() {
        Ok(whole) => Ok(is_possible(whole as f64).then_some(Some(whole as f64))),
        Err(_) if is_unknown(cell) => Ok(Some(None)),
        Err(_) if cell.ends_with('%') => Ok(None),
        Err(_) => Ok(notation.number(cell, is_possible)?),
    }
}

/// Whether `cell` says that there is no value.
#[inline]
pub(super) fn is_unknown(cell: &str) -> bool {
    !cell.starts_with(|c: char| c.is_ascii_digit())
        && (cell.is_empty()
            || NO_VALUE.split(' ').any(|word| cell.eq_ignore_ascii_case(word))
            || numbers::readings(cell)[0] == Some(None))
}

fn scale(column: &Column) -> f64 {
    column.unit.map_or(1.0, Unit::scale)
}

#[inline]
fn seconds(column: &Column, cell: &str, seconds: Option<f64>) -> CellValue<Seconds> {
    if seconds.is_some_and(|seconds| seconds > MAX_SECONDS) {
        return Err(Problem::UnknownUnit { field: column.field, found: excerpt(cell) }.into());
    }
    Ok(seconds.filter(|&s| s >= 0.0).map(|s| Seconds::from_millis((s * 1e3 + 0.5) as i64)))
}

#[cold]
fn fault(column: &Column, cell: &str, expected: &'static str) -> Error {
    if cell.ends_with('+') {
        Problem::CutValue { field: column.field, value: excerpt(cell) }.into()
    } else {
        ErrorKind::field(&column.name, expected, cell.as_bytes()).into()
    }
}
