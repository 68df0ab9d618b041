//! How a table writes its dates and numbers, as far as its cells have shown.

use super::name::excerpt;
use super::numbers::{self, DecimalMark};
use super::problem::Problem;
use crate::timestamp::{self, DateOrder, Instant, Zone};
use crate::{Error, ErrorKind};

/// Which of two ways of writing a table uses, such as day or month first.
#[derive(Clone, Debug)]
struct Convention {
    allowed: [bool; 2],
    /// The first cell that was read in two ways, and its line.
    doubt: Option<(Problem, u64)>,
}

impl Convention {
    /// Open, unless it is given whether the first way is used.
    fn new(is_first: Option<bool>) -> Self {
        Self { allowed: [is_first != Some(false), is_first != Some(true)], doubt: None }
    }

    /// A cell's value, or `None` if no remaining way reads it. It is provisional during a doubt.
    fn choose<T: PartialEq>(
        &mut self,
        [first, second]: [Option<T>; 2],
        doubt: impl FnOnce() -> (Problem, u64),
    ) -> Option<T> {
        let (first, second) =
            (first.filter(|_| self.allowed[0]), second.filter(|_| self.allowed[1]));
        if first.is_some() || second.is_some() {
            self.allowed = [first.is_some(), second.is_some()];
        }
        if self.allowed == [true; 2] && first != second {
            self.doubt.get_or_insert_with(doubt);
        }
        first.or(second)
    }

    /// Gives up the second way, if the first is still possible.
    fn prefer_first(&mut self) {
        self.allowed[1] &= !self.allowed[0];
    }

    fn open_doubt(&self) -> Option<&(Problem, u64)> {
        self.doubt.as_ref().filter(|_| self.allowed == [true; 2])
    }
}

/// Reads cells, and learns from each how the others are to be read.
#[derive(Clone, Debug)]
pub(crate) struct Notation {
    pub(crate) zone: Zone,
    dates: Convention,
    marks: Convention,
    clocks: Convention,
    /// Whether the point in `1.234` could be grouping thousands.
    pub(crate) doubts_points: bool,
    has_both_marks: bool,
    is_mark_given: bool,
    /// The first number that depends on a mark which was not given.
    ambiguous_number: Option<String>,
    /// The first line whose times show a change of the clocks.
    pub(crate) clock_change: Option<u64>,
    /// The line of the cells being read.
    pub(super) line: u64,
}

impl Notation {
    pub(crate) fn new(order: Option<DateOrder>, mark: Option<DecimalMark>, zone: Zone) -> Self {
        Self {
            zone,
            dates: Convention::new(order.map(|order| order == DateOrder::DayFirst)),
            marks: Convention::new(mark.map(|mark| mark == DecimalMark::Point)),
            clocks: Convention::new(None),
            doubts_points: false,
            has_both_marks: false,
            is_mark_given: mark.is_some(),
            ambiguous_number: None,
            clock_change: None,
            line: 0,
        }
    }

    /// The first cell whose value may be wrong, until a later one settles how to read it.
    pub(super) fn doubt(&self) -> Option<&(Problem, u64)> {
        [&self.dates, &self.marks, &self.clocks].into_iter().find_map(Convention::open_doubt)
    }

    /// How many of the conventions have been in doubt at some time.
    #[inline]
    pub(super) fn doubts_raised(&self) -> usize {
        [&self.dates, &self.marks, &self.clocks].iter().filter(|c| c.doubt.is_some()).count()
    }

    pub(crate) fn has_doubtful_dates(&self) -> bool {
        self.dates.open_doubt().is_some()
    }

    /// Settles what has a usual reading, and refuses any other doubt.
    pub(super) fn settle(&mut self) -> Result<(), Error> {
        if !self.doubts_points && self.doubt().is_some() {
            self.marks.prefer_first();
        }
        self.doubt().cloned().map_or(Ok(()), |(doubt, line)| Err(ErrorKind::from(doubt).at(line)))
    }

    /// A date and time, or bare seconds. The error is what was expected.
    pub(crate) fn instant(&mut self, cell: &str) -> Result<Instant, &'static str> {
        let readings = timestamp::readings(cell, &self.zone);
        let doubt = || (Problem::AmbiguousDate(excerpt(cell)), self.line);
        self.dates.choose(readings, doubt).ok_or(match readings {
            [None, None] => "seconds, or a time like 2024-01-31 14:05:09",
            _ => "the table's one order of day and month",
        })
    }

    /// Takes `01:30` to be minutes and seconds from here on.
    pub(crate) fn expect_minutes_first(&mut self) {
        self.clocks.prefer_first();
    }

    /// The length of a `cell` like `01:30`, which is `seconds` if the minutes come first.
    pub(crate) fn short_clock(&mut self, role: &'static str, cell: &str, seconds: f64) -> f64 {
        let doubt = || (Problem::AmbiguousDuration { role, value: excerpt(cell) }, self.line);
        self.clocks.choose([Some(seconds), Some(60.0 * seconds)], doubt).unwrap_or(seconds)
    }

    /// A number that `is_possible`, or `Some(None)` for a missing one. `None` if it is neither.
    pub(crate) fn number(
        &mut self,
        cell: &str,
        is_possible: impl Fn(f64) -> bool,
    ) -> Result<Option<Option<f64>>, ErrorKind> {
        let readings = numbers::readings(cell).map(|r| r.filter(|n| n.is_none_or(&is_possible)));
        if readings == [None, None] {
            return Ok(None);
        }
        self.doubts_points |= cell.contains(',');
        if matches!(readings, [Some(a), Some(b)] if a != b) && !self.is_mark_given {
            self.ambiguous_number.get_or_insert_with(|| excerpt(cell));
        }
        let doubt = || (Problem::AmbiguousNumber(excerpt(cell)), self.line);
        let chosen = self.marks.choose(readings, doubt);
        // A mixture of marks does no harm until some number depends on which is meant.
        self.has_both_marks |= chosen.is_none();
        if let Some(number) = self.ambiguous_number.as_ref().filter(|_| self.has_both_marks) {
            return Err(Problem::AmbiguousNumber(number.clone()).into());
        }
        Ok(chosen.or(readings[0]).or(readings[1]))
    }

    /// The value of the column `name`, or `None` for a missing one.
    pub(crate) fn value(&mut self, name: &str, cell: &str) -> Result<Option<f64>, ErrorKind> {
        self.number(cell, |_| true)?
            .ok_or_else(|| ErrorKind::field(name, "a number", cell.as_bytes()))
    }
}
