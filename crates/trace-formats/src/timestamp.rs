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

#![cfg_attr(not(feature = "job-table"), allow(dead_code, reason = "job logs use all of it"))]

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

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
    ///
    /// # Errors
    /// A name that the time zone database lacks.
    pub fn named(name: &str) -> Result<Self, Error> {
        let unknown =
            |_| ErrorKind::field("time zone", "a name like Europe/Paris", name.as_bytes());
        Ok(Self(TimeZone::get(name).map_err(unknown)?))
    }

    #[inline(always)]
    fn instant(&self, civil: DateTime) -> Option<Instant> {
        if self.0 == TimeZone::UTC {
            let since_epoch = Offset::UTC.to_timestamp(civil).ok()?.as_duration();
            return Some(since_epoch.as_secs_f64().into());
        }
        self.local_instant(civil)
    }

    fn local_instant(&self, civil: DateTime) -> Option<Instant> {
        let candidates = self.0.to_ambiguous_timestamp(civil);
        let repeats_after = match candidates.offset() {
            AmbiguousOffset::Fold { before, after } => before.seconds() - after.seconds(),
            _ => 0,
        };
        let seconds = candidates.compatible().ok()?.as_duration().as_secs_f64();
        Some(Instant { seconds, repeats_after })
    }
}

/// A time as a cell gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Instant {
    pub(crate) seconds: f64,
    /// The seconds until clocks show this time again, having been set back; otherwise 0.
    pub(crate) repeats_after: i32,
}

impl From<f64> for Instant {
    fn from(seconds: f64) -> Self {
        Self { seconds, repeats_after: 0 }
    }
}

/// The numbers that spreadsheets store for the dates from 1990 to 2100.
pub(crate) const SPREADSHEET_DAYS: std::ops::Range<f64> = 32_874.0..73_051.0;

/// The instant of a date as spreadsheets store it, to the second.
pub(crate) fn spreadsheet_date(days: f64, zone: &Zone) -> Option<Instant> {
    let elapsed = jiff::SignedDuration::try_from_secs_f64((days * 86_400.0).round()).ok()?;
    let civil = DateTime::constant(1899, 12, 30, 0, 0, 0, 0).checked_add(elapsed).ok()?;
    zone.instant(civil)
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

/// Whether `cell` is a timestamp in either order of day and month.
pub(crate) fn is_timestamp(cell: &str) -> bool {
    readings(cell, &Zone::default()) != [None, None]
}

/// The cell with the day first, and with the month first.
pub(crate) fn readings(cell: &str, zone: &Zone) -> [Option<Instant>; 2] {
    if let Some(seconds) = plain_iso(cell, zone) {
        return [Some(seconds); 2];
    }
    if let Ok(seconds) = cell.parse::<f64>() {
        return [seconds.is_finite().then_some(seconds.into()); 2];
    }
    let read = |dates: &[&str]| dates.iter().find_map(|date| seconds(cell, date, zone));
    let with_decimal_comma =
        || cell.replacen(',', ".", 1).parse().ok().filter(|s: &f64| s.is_finite()).map(Into::into);
    let as_ctime = || zone.instant(DateTime::strptime("%a %b %d %H:%M:%S %Y", cell).ok()?);
    match read(CERTAIN_DATES).or_else(with_decimal_comma).or_else(as_ctime) {
        Some(seconds) => [Some(seconds); 2],
        None => [DAY_FIRST_DATES, MONTH_FIRST_DATES].map(read),
    }
}

/// `2024-01-31T14:05:09`, which is most of every large log, without the cost of trying formats.
#[inline(always)]
pub(crate) fn plain_iso(cell: &str, zone: &Zone) -> Option<Instant> {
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
    zone.instant(civil)
}

fn seconds(cell: &str, date_format: &str, zone: &Zone) -> Option<Instant> {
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
    match rest {
        "" => zone.instant(civil),
        "Z" | "z" | "UTC" | "GMT" => Zone::default().instant(civil),
        offset => {
            let parsed = ["%:::z", "%z"].iter().find_map(|f| BrokenDownTime::parse(f, offset).ok());
            Zone(TimeZone::fixed(parsed?.offset()?)).instant(civil)
        }
    }
}

fn parse_start<'a>(format: &str, text: &'a str) -> Option<(BrokenDownTime, &'a str)> {
    let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    Some((parsed, text.get(length..)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cell: &str, zone: &str) -> f64 {
        let [day_first, month_first] = readings(cell, &Zone::named(zone).unwrap());
        day_first.or(month_first).unwrap().seconds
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
            assert_eq!(read(cell, "UTC"), 1_706_709_900.0, "{cell}");
        }
    }

    #[test]
    fn the_zone_applies_only_to_times_without_one() {
        let cells = ["1970-01-01 09:00", "1970-01-01 00:00Z", "0"];
        assert_eq!(cells.map(|cell| read(cell, "Asia/Tokyo")), [0.0; 3]);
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
    fn what_is_not_a_time_is_refused() {
        for cell in ["", "NaN", "2024-02-30", "2024-01-31 25:00", "2024-01-31 14:05 CEST", "soon"] {
            assert!(!is_timestamp(cell), "{cell}");
        }
    }
}
