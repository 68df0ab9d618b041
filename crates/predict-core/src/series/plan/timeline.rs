use alloc::string::ToString;

/// Smaller times, before March 1973, are taken to count from some other start than Unix time's.
const EARLIEST_DATE: f64 = 1e8;

/// When the rows after a series' last one fall.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timeline {
    /// The time of the last row.
    pub last: f64,
    /// The usual seconds between rows, if the timestamps show them.
    pub step: Option<f64>,
    /// Whether the times were written as dates.
    pub is_dated: bool,
}

impl Timeline {
    pub(super) fn new(times: &[f64], step: Option<f64>, is_dated: bool) -> Self {
        Self { last: times.last().copied().unwrap_or(0.0), step, is_dated }
    }

    /// The time of the row that is `steps` after the last, if the pace is known.
    pub fn time(&self, steps: usize) -> Option<f64> {
        Some(self.last + self.step? * steps as f64)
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
