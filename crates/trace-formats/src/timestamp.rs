//! Dates and times in their common spellings, as seconds since 1970 UTC.
//!
//! | Part | Spellings |
//! |---|---|
//! | date | `2024-01-31`, `2024/01/31`, `31.01.2024`, `31/01/2024`, `1/31/24`, `31 Jan 2024`, `January 31, 2024` |
//! | time, optional | `14:05`, `14:05:09`, `14:05:09.25`, `2:05 PM`, after a space or a `T` |
//! | zone, optional | `Z`, `UTC`, `GMT`, `+01:00`, `+0100` |
//!
//! `Wed Jan 31 14:05:09 2024`, as C's `ctime` writes it, is read too. A bare number is taken as
//! seconds.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};

use crate::table::{Problem, Readings};
use crate::{Error, ErrorKind};

/// How to read a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

/// The zone of times that do not state their own. The default is UTC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(pub(crate) TimeZone);

impl Zone {
    /// The zone with an IANA name such as `Europe/Paris`.
    pub fn named(name: &str) -> Result<Self, Error> {
        let unknown =
            |_| ErrorKind::field("time zone", "a name like Europe/Paris", name.as_bytes());
        Ok(Self(TimeZone::get(name).map_err(unknown)?))
    }
}

/// The instant of a date as spreadsheets store it, to the second.
#[cfg(feature = "job-table")]
pub(crate) fn spreadsheet_date(days: f64, zone: &Zone) -> Option<f64> {
    let elapsed = jiff::SignedDuration::try_from_secs_f64((days * 86_400.0).round()).ok()?;
    let civil = DateTime::constant(1899, 12, 30, 0, 0, 0, 0).checked_add(elapsed).ok()?;
    Some(zone.0.to_timestamp(civil).ok()?.as_second() as f64)
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

const CERTAIN_DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%a, %d %b %Y",
];
const DAY_FIRST_DATES: &[&str] = &["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"];
const MONTH_FIRST_DATES: &[&str] = &["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"];
const TIMES: &[&str] = &["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// A column of timestamps, which together show whether the day or the month comes first.
///
/// ```
/// use trace_formats::timestamp::{Timestamps, Zone};
///
/// let mut column = Timestamps::new("start", None, Zone::default());
/// column.push("02/01/1970", 2)?;
/// column.push("13/01/1970 00:01", 3)?;
/// assert_eq!(column.finish()?, [86_400.0, 12.0 * 86_400.0 + 60.0]);
/// # Ok::<(), trace_formats::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Timestamps {
    name: String,
    zone: Zone,
    readings: Readings<f64>,
}

impl Timestamps {
    /// An empty column that messages call `name`. Without an `order`, its cells decide.
    pub fn new(name: &str, order: Option<DateOrder>, zone: Zone) -> Self {
        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
        let allowed = orders.map(|candidate| order.is_none_or(|order| order == candidate));
        Self { name: name.into(), zone, readings: Readings::new(allowed) }
    }

    /// Whether `cell` is a timestamp in either order.
    pub fn reads(cell: &str) -> bool {
        readings(cell, &Zone::default()) != [None, None]
    }

    /// Adds the cell on `line`. Fails, and changes nothing, if it is not a time like the others.
    pub fn push(&mut self, cell: &str, line: u64) -> Result<(), Error> {
        if self.readings.push(readings(cell, &self.zone), cell, line) {
            return Ok(());
        }
        let expected = if Self::reads(cell) {
            "the column's one order of day and month"
        } else {
            "seconds, or a time like 2024-01-31 14:05:09"
        };
        Err(ErrorKind::field(&self.name, expected, cell.as_bytes()).at(line))
    }

    /// The times, in order. Fails with [`Problem::AmbiguousDate`] if the order is still open.
    pub fn finish(self) -> Result<Vec<f64>, Error> {
        self.readings.finish(Problem::AmbiguousDate)
    }
}

/// The cell with the day first, and with the month first.
pub(crate) fn readings(cell: &str, zone: &Zone) -> [Option<f64>; 2] {
    if let Some(seconds) = plain_iso(cell, zone) {
        return [Some(seconds); 2];
    }
    if let Ok(seconds) = cell.parse::<f64>() {
        return [seconds.is_finite().then_some(seconds); 2];
    }
    let read = |dates: &[&str]| dates.iter().find_map(|date| seconds(cell, date, zone));
    let with_decimal_comma =
        || cell.replacen(',', ".", 1).parse().ok().filter(|s: &f64| s.is_finite());
    let as_ctime = || {
        let civil = DateTime::strptime("%a %b %d %H:%M:%S %Y", cell).ok()?;
        Some(zone.0.to_timestamp(civil).ok()?.as_second() as f64)
    };
    match read(CERTAIN_DATES).or_else(with_decimal_comma).or_else(as_ctime) {
        Some(seconds) => [Some(seconds); 2],
        None => [DAY_FIRST_DATES, MONTH_FIRST_DATES].map(read),
    }
}

/// `2024-01-31T14:05:09`, which is most of every large log, without the cost of trying formats.
#[inline]
pub(crate) fn plain_iso(cell: &str, zone: &Zone) -> Option<f64> {
    let text: &[u8; 19] = cell.as_bytes().try_into().ok()?;
    let [b'-', b'-', b'T' | b' ', b':', b':'] = [4, 7, 10, 13, 16].map(|at| text[at]) else {
        return None;
    };
    let pair = |at: usize| {
        let [tens, ones] = [text[at], text[at + 1]].map(|digit| digit.wrapping_sub(b'0'));
        (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
    };
    let year = i16::from(pair(0).filter(|&century| century >= 10)?) * 100 + i16::from(pair(2)?);
    let civil = DateTime::new(year, pair(5)?, pair(8)?, pair(11)?, pair(14)?, pair(17)?, 0).ok()?;
    Some(zone.0.to_timestamp(civil).ok()?.as_second() as f64)
}

fn seconds(cell: &str, date_format: &str, zone: &Zone) -> Option<f64> {
    let (date, rest) = parse_start(date_format, cell)?;
    // `%Y` would take the 24 of 1/2/24 for the year 24.
    let date: Date = date.to_date().ok().filter(|date| date.year() >= 1000)?;
    let (time, rest) = if rest.is_empty() {
        (Time::midnight(), rest)
    } else {
        let rest = rest.strip_prefix([' ', 'T', 't', '_', ','])?.trim_start();
        let (time, rest) = TIMES.iter().find_map(|format| parse_start(format, rest))?;
        (time.to_time().ok()?, rest.trim_start())
    };
    let civil = date.to_datetime(time);
    let instant = match rest {
        "" => zone.0.to_timestamp(civil),
        "Z" | "z" | "UTC" | "GMT" => Offset::UTC.to_timestamp(civil),
        offset => {
            let parsed = ["%:::z", "%z"].iter().find_map(|f| BrokenDownTime::parse(f, offset).ok());
            parsed?.offset()?.to_timestamp(civil)
        }
    };
    Some(instant.ok()?.as_duration().as_secs_f64())
}

fn parse_start<'a>(format: &str, text: &'a str) -> Option<(BrokenDownTime, &'a str)> {
    let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    Some((parsed, text.get(length..)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(cells: &[&str], order: Option<DateOrder>, zone: &str) -> Result<Vec<f64>, Error> {
        let mut times = Timestamps::new("time", order, Zone::named(zone)?);
        cells.iter().zip(1..).try_for_each(|(cell, line)| times.push(cell, line))?;
        times.finish()
    }

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for cell in [
            "1706709900",
            "2024-01-31T14:05:00Z",
            "2024-01-31T14:05:00",
            "Wed Jan 31 14:05:00 2024",
            "2024-01-31 14:05",
            "2024-01-31 14:05:00.000 UTC",
            "2024-01-31T15:05:00+01:00",
            "2024-01-31 15:05:00+01",
            "2024/01/31 08:35:00 -0530",
            "31.01.2024 14:05",
            "31/01/2024 14:05:00",
            "1/31/24 2:05 PM",
            "1/31/2024, 2:05:00 pm",
            "31 Jan 2024 14:05",
            "31-JAN-24 14:05",
            "January 31, 2024 14:05",
            "Wed, 31 Jan 2024 14:05:00 GMT",
        ] {
            assert_eq!(column(&[cell], None, "UTC").unwrap(), [1_706_709_900.0], "{cell}");
        }
    }

    #[test]
    fn the_zone_applies_only_to_times_without_one() {
        let cells = ["1970-01-01 09:00", "1970-01-01 00:00Z", "0"];
        assert_eq!(column(&cells, None, "Asia/Tokyo").unwrap(), [0.0; 3]);
        assert!(Zone::named("Mars/Olympus").is_err());
    }

    #[test]
    fn the_quick_path_agrees_with_the_formats_through_summer_time() {
        let zone = Zone::named("Europe/Paris").unwrap();
        for (month, day, hour) in (0..14 * 33 * 25).map(|n| (n / 825, n / 25 % 33, n % 25)) {
            let cell = format!("2024-{month:02}-{day:02}T{hour:02}:30:59");
            assert_eq!(plain_iso(&cell, &zone), seconds(&cell, "%Y-%m-%d", &zone), "{cell}");
        }
    }

    #[test]
    fn an_open_order_is_refused_until_it_is_given() {
        let cells = ["01/01/1970", "01/02/1970"];
        let error = column(&cells, None, "UTC").unwrap_err();
        assert_eq!(Problem::of(&error), Some(&Problem::AmbiguousDate("01/02/1970".into())));
        assert_eq!(column(&cells, Some(DateOrder::MonthFirst), "UTC").unwrap(), [0.0, 86_400.0]);
        assert_eq!(column(&["13/01/1970", "01/13/1970"], None, "UTC").unwrap_err().line(), Some(2));
    }

    #[test]
    fn what_is_not_a_time_is_refused() {
        for cell in ["", "NaN", "2024-02-30", "2024-01-31 25:00", "2024-01-31 14:05 CEST", "soon"] {
            assert!(!Timestamps::reads(cell), "{cell}");
        }
    }
}
