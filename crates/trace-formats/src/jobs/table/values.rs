//! Reading one cell as a time, a length of time, a count or an amount of memory.

use jiff::{Span, SpanRelativeTo};
use predict_core::jobs::Seconds;

use super::header::{Column, excerpt};
use super::slurm::{self, Clock, Per};
use crate::jobs::{Field, Format, MAX_SECONDS, Options, Problem, Unit};
use crate::table::{self, Convention, DecimalMark, Numbers};
use crate::timestamp::{self, DateOrder, Zone};
use crate::{Error, ErrorKind};

/// What schedulers write where there is no value, beside what any table does.
const NO_VALUE: &str =
    "unknown unlimited infinite partition_limit partition+ invalid nat (null) \\n";

/// A cell's value, or `None` if it is unknown.
type Value<T> = Result<Option<T>, ErrorKind>;

/// A cell that reads in two ways, and its line.
type Doubt = (Field, String, u64);

/// Reads cells, and learns from them how the table writes its dates and numbers.
#[derive(Clone, Debug)]
pub(super) struct Values {
    zone: Zone,
    dates: Convention<Doubt>,
    marks: Convention<Doubt>,
    clocks: Convention<Doubt>,
    /// Whether the point in `1.234` could be grouping thousands.
    doubts_points: bool,
    has_both_marks: bool,
    is_mark_given: bool,
    /// The first number that depends on a mark which was not given.
    twofold_number: Option<String>,
    /// The line of the cells being read.
    pub(super) line: u64,
}

impl Values {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            zone: options.zone.clone().unwrap_or_default(),
            dates: Convention::new(
                [DateOrder::DayFirst, DateOrder::MonthFirst],
                options.date_order,
            ),
            marks: Convention::new([DecimalMark::Point, DecimalMark::Comma], options.decimal_mark),
            clocks: Convention::new([Unit::MinutesAndSeconds, Unit::HoursAndMinutes], None),
            doubts_points: false,
            has_both_marks: false,
            is_mark_given: options.decimal_mark.is_some(),
            twofold_number: None,
            line: 0,
        }
    }

    /// Takes what a table's format and separator say of its values.
    pub(super) fn expect(&mut self, format: Format, separator: Option<&str>) {
        // Spreadsheets write semicolons where the decimal mark is a comma, and sacct writes no
        // bare number with a fraction.
        self.doubts_points |= separator == Some(";") || format == Format::Sacct;
        if format == Format::Sacct {
            self.clocks.prefer_first();
        }
    }

    /// Whether some value so far may be wrong, until a later cell settles how to read it.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.has_doubtful_dates() || self.marks.doubt().or(self.clocks.doubt()).is_some()
    }

    /// How many of the conventions have been in doubt at some time.
    pub(super) fn doubts_raised(&self) -> usize {
        [&self.dates, &self.marks, &self.clocks].iter().filter(|c| c.has_guessed()).count()
    }

    pub(super) fn has_doubtful_dates(&self) -> bool {
        self.dates.doubt().is_some()
    }

    /// Settles what has a usual reading, and refuses any other doubt.
    pub(super) fn settle(&mut self) -> Result<(), Error> {
        if !self.doubts_points {
            self.marks.prefer_first();
        }
        let (fault, line): (ErrorKind, _) = if let Some((_, cell, line)) = self.dates.doubt() {
            (table::Problem::AmbiguousDate(cell.clone()).into(), line)
        } else if let Some((_, cell, line)) = self.marks.doubt() {
            (table::Problem::AmbiguousNumber(cell.clone()).into(), line)
        } else if let Some((field, cell, line)) = self.clocks.doubt() {
            (Problem::AmbiguousDuration { field: *field, value: cell.clone() }.into(), line)
        } else {
            return Ok(());
        };
        Err(fault.at(*line))
    }

    /// A time on the log's clock. One before 0 is unknown.
    pub(super) fn instant(&mut self, column: &Column, cell: &str) -> Value<Seconds> {
        if let Some(time) = timestamp::plain_iso(cell, &self.zone) {
            return seconds(column, cell, Some(time));
        } else if let Some(number) = self.number(column, cell)? {
            let time = match column.unit {
                Some(Unit::SpreadsheetDays) => {
                    number.and_then(|days| timestamp::spreadsheet_date(days, &self.zone))
                }
                _ => number.map(|number| number * scale(column)),
            };
            return seconds(column, cell, time);
        }
        let (readings, line) = (timestamp::readings(cell, &self.zone), self.line);
        match self.dates.choose(readings, || (column.field, excerpt(cell), line)) {
            None if readings == [None, None] => {
                Err(fault(column, cell, "seconds, or a time like 2024-01-31 14:05:09"))
            }
            None => Err(fault(column, cell, "the table's one order of day and month")),
            time => seconds(column, cell, time),
        }
    }

    /// A length of time. A negative one is unknown.
    pub(super) fn duration(&mut self, column: &Column, cell: &str) -> Value<Seconds> {
        let length = if let Some(clock) = Clock::parse(cell) {
            Some(self.clock(column, cell, &clock))
        } else if let Some(number) = self.number(column, cell)? {
            number.map(|number| number * scale(column))
        } else if column.field == Field::RequestedTime
            && let Some(limit) = slurm::cut_limit(cell)
        {
            Some(limit)
        } else {
            // `1h 30m`, `PT90M`, and the `1 day, 2:03:04` and `0 days 02:03:04` of Python.
            let span = cell.parse::<Span>().or_else(|_| cell.to_lowercase().parse()).ok();
            let exact = span.and_then(|s| s.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
            let expected = "seconds, or a length of time like 1-02:30:00";
            Some(exact.ok_or_else(|| fault(column, cell, expected))?.as_secs_f64())
        };
        seconds(column, cell, length)
    }

    fn clock(&mut self, column: &Column, cell: &str, clock: &Clock) -> f64 {
        let [as_minutes, as_hours] = [clock.seconds, 60.0 * clock.seconds];
        match column.unit {
            _ if !clock.is_short => {
                // Where longer times have hours, minutes and seconds, shorter ones drop the hours.
                self.clocks.prefer_first();
                as_minutes
            }
            Some(Unit::HoursAndMinutes | Unit::Hours) => as_hours,
            Some(Unit::MinutesAndSeconds | Unit::Minutes | Unit::Seconds) => as_minutes,
            _ => {
                let doubt = || (column.field, excerpt(cell), self.line);
                self.clocks.choose([Some(as_minutes), Some(as_hours)], doubt).unwrap_or(as_minutes)
            }
        }
    }

    /// A whole number. A negative one is unknown.
    pub(super) fn count(&mut self, column: &Column, cell: &str) -> Value<u32> {
        if let Ok(count) = cell.parse() {
            return Ok(Some(count));
        }
        let is_count = |number: f64| number < 0.0 || f64::from(number as u32) == number;
        match self.number_where(column, cell, is_count)? {
            Some(number) => Ok(number.filter(|&number| number >= 0.0).map(|number| number as u32)),
            None => {
                slurm::count(cell).map(Some).ok_or_else(|| fault(column, cell, "a whole number"))
            }
        }
    }

    /// Kilobytes, and what they are for. A bare number with no unit is in megabytes, as in Slurm.
    pub(super) fn memory(&mut self, column: &Column, cell: &str) -> Value<(f64, Per)> {
        if cell.ends_with(|c: char| !c.is_ascii_digit())
            && let Some(memory) = slurm::memory(cell)
        {
            return Ok(Some(memory));
        }
        let expected = "an amount of memory like 4G";
        let number = self.number(column, cell)?.ok_or_else(|| fault(column, cell, expected))?;
        let scale = column.unit.unwrap_or(Unit::Megabytes).scale();
        Ok(number.filter(|&number| number >= 0.0).map(|number| (number * scale, Per::Job)))
    }

    /// `None` if the cell is neither a number nor a word for a missing one.
    #[inline]
    fn number(&mut self, column: &Column, cell: &str) -> Value<Option<f64>> {
        match cell.parse::<i64>() {
            Ok(whole) => Ok(Some(Some(whole as f64))),
            Err(_) => self.number_where(column, cell, |_| true),
        }
    }

    fn number_where(
        &mut self,
        column: &Column,
        cell: &str,
        is_possible: impl Fn(f64) -> bool,
    ) -> Value<Option<f64>> {
        if is_unknown(cell) {
            return Ok(Some(None));
        } else if cell.ends_with('%') {
            return Ok(None);
        }
        let readings = Numbers::readings(cell).map(|r| r.filter(|n| n.is_none_or(&is_possible)));
        if readings == [None, None] {
            return Ok(None);
        }
        self.doubts_points |= cell.contains(',');
        if matches!(readings, [Some(a), Some(b)] if a != b) && !self.is_mark_given {
            self.twofold_number.get_or_insert_with(|| excerpt(cell));
        }
        let chosen = self.marks.choose(readings, || (column.field, excerpt(cell), self.line));
        // A mixture of marks does no harm until some number depends on which is meant.
        self.has_both_marks |= chosen.is_none();
        if let Some(number) = self.twofold_number.as_ref().filter(|_| self.has_both_marks) {
            return Err(table::Problem::AmbiguousNumber(number.clone()).into());
        }
        Ok(chosen.or(readings[0]).or(readings[1]))
    }
}

/// Whether `cell` says that there is no value.
#[inline]
pub(super) fn is_unknown(cell: &str) -> bool {
    !cell.starts_with(|c: char| c.is_ascii_digit())
        && (cell.is_empty()
            || NO_VALUE.split(' ').any(|word| cell.eq_ignore_ascii_case(word))
            || Numbers::readings(cell)[0] == Some(None))
}

fn scale(column: &Column) -> f64 {
    column.unit.map_or(1.0, Unit::scale)
}

#[inline]
fn seconds(column: &Column, cell: &str, seconds: Option<f64>) -> Value<Seconds> {
    if seconds.is_some_and(|seconds| seconds > MAX_SECONDS) {
        return Err(Problem::UnknownUnit { field: column.field, found: excerpt(cell) }.into());
    }
    Ok(seconds.filter(|&s| s >= 0.0).map(|s| Seconds::from_millis((s * 1e3 + 0.5) as i64)))
}

#[cold]
fn fault(column: &Column, cell: &str, expected: &'static str) -> ErrorKind {
    if cell.ends_with('+') {
        Problem::CutValue { field: column.field, value: excerpt(cell) }.into()
    } else {
        ErrorKind::field(&column.name, expected, cell.as_bytes())
    }
}
