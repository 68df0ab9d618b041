use alloc::string::ToString;

use super::months::Months;

/// Smaller times, before March 1973, are taken to count from some other start than Unix time's.
const EARLIEST_DATE: f64 = 1e8;

/// When the rows after a series' last one fall.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeline {
    /// The time of the last row.
    pub last: f64,
    /// The usual seconds between rows, if the timestamps show them.
    pub step: Option<f64>,
    /// Whether the times were written as dates.
    pub is_dated: bool,
    months: Option<Months>,
}

impl Timeline {
    pub(super) fn new(times: &[f64], step: Option<f64>, is_dated: bool) -> Self {
        let last = times.last().copied().unwrap_or(0.0);
        let plain = Self { last, step, is_dated, months: None };
        match Months::of(times).filter(|_| step.is_some() && plain.is_unix_time()) {
            Some(months) => Self { step: Some(months.step()), months: Some(months), ..plain },
            None => plain,
        }
    }

    /// The time of the row that is `steps` after the last, if the pace is known. Monthly, quarterly
    /// and yearly rows go on by the calendar.
    pub fn time(&self, steps: usize) -> Option<f64> {
        match self.months {
            Some(months) => Some(months.time(steps)),
            None => Some(self.last + self.step? * steps as f64),
        }
    }

    /// The rows in a `wait` of a [`Reach`](crate::series::Reach), and at least 1.
    pub fn steps(&self, wait: f64) -> usize {
        (libm::round(wait / self.step.unwrap_or(1.0)) as usize).max(1)
    }

    /// The time at which that wait ends, if the pace is known. It is a row's time where the wait is
    /// nil or whole rows, and for rows that go by the calendar.
    pub fn time_after(&self, wait: f64) -> Option<f64> {
        let (step, steps) = (self.step?, self.steps(wait));
        let is_whole = (wait / step - steps as f64).abs() < 0.01;
        if wait == 0.0 || is_whole || self.months.is_some() {
            self.time(steps)
        } else {
            Some(self.last + wait)
        }
    }

    /// Whether the times are Unix times: they were written as dates, or are large enough to be.
    pub fn is_unix_time(&self) -> bool {
        self.is_dated || self.last >= EARLIEST_DATE
    }
}

/// Whether `time` is like `20240131` or `202401`, which as numbers jump at a month's or year's end.
pub(super) fn is_date_code(time: f64) -> bool {
    let text = time.to_string();
    let has_year = text.starts_with("20") || (text.starts_with("19") && text.len() != 10);
    has_year && matches!(text.len(), 6 | 8 | 10 | 12 | 14) && libm::trunc(time) == time
}
