//! Rows that come once a month, a quarter or a year, and so at no fixed number of seconds.

use alloc::vec::Vec;

use crate::series::cadence::DAY;

/// How far a row may be from its usual place in the month: a change of the clocks, and some delay.
const SLACK: f64 = 2.0 * 3_600.0;
const MEAN_MONTH: f64 = 365.2425 / 12.0 * DAY;
/// About 30,000 years. The calendar means nothing beyond that.
const LATEST_TIME: f64 = 1e12;
/// The days from 1 March of the year 0 to 1 January 1970.
const EPOCH_DAYS: f64 = 719_468.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Months {
    /// The last row's month, from January 1970.
    last: f64,
    /// The months between rows.
    stride: f64,
    /// The seconds from the start of a row's month to the row. Rows at months' ends count back from
    /// the start of the next.
    offset: f64,
}

impl Months {
    /// `None` unless the Unix `times` all lie at one place in different months.
    pub(super) fn of(times: &[f64]) -> Option<Self> {
        let is_sparse =
            |[a, b]: &[f64; 2]| b - a > 27.0 * DAY && a.abs().max(b.abs()) < LATEST_TIME;
        if times.len() < 2 || !times.array_windows().all(is_sparse) {
            return None;
        }
        let day_of_month = |time: f64| time - start(month_of(time));
        let last = times[times.len() - 1];
        // A short month holds a row for the 30th on its last day, so the latest day shows the rule.
        let latest = times.iter().map(|&time| day_of_month(time)).fold(0.0, f64::max);
        let from_end = last - start(month_of(last) + 1.0);
        [day_of_month(last), from_end, latest].into_iter().find_map(|offset| {
            let nearest = |time: f64| libm::round((time - offset) / MEAN_MONTH);
            let months: Vec<f64> = times.iter().map(|&time| nearest(time)).collect();
            let stride = months.array_windows().map(|[a, b]| b - a).fold(f64::INFINITY, f64::min);
            let fits = |(time, &month): (&f64, &f64)| (time - place(month, offset)).abs() <= SLACK;
            let found = Self { last: nearest(last), stride, offset };
            (stride >= 1.0 && times.iter().zip(&months).all(fits)).then_some(found)
        })
    }

    /// The time of the row that is `steps` after the last.
    pub(super) fn time(self, steps: usize) -> f64 {
        place(self.last + self.stride * steps as f64, self.offset)
    }

    /// The mean seconds between rows.
    pub(super) fn step(self) -> f64 {
        self.stride * MEAN_MONTH
    }
}

/// The time at `offset` in `month`, or on its last day if it is too short.
fn place(month: f64, offset: f64) -> f64 {
    let (time, end) = (start(month) + offset, start(month + 1.0));
    if time < end { time } else { end - DAY + offset % DAY }
}

/// The Unix time at which a month starts. Years that begin in March have their leap day last.
fn start(month: f64) -> f64 {
    let from_march = month + 1970.0 * 12.0 - 2.0;
    let year = libm::floor(from_march / 12.0);
    let leap_days = libm::floor(year / 4.0) - libm::floor(year / 100.0) + libm::floor(year / 400.0);
    let day_of_year = libm::floor((153.0 * (from_march - 12.0 * year) + 2.0) / 5.0);
    (365.0 * year + leap_days + day_of_year - EPOCH_DAYS) * DAY
}

fn month_of(time: f64) -> f64 {
    let nearest = libm::round(time / MEAN_MONTH);
    if start(nearest) <= time { nearest } else { nearest - 1.0 }
}
