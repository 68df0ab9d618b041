//! A horizon or a period, in rows or as a length of time.

use std::str::FromStr;

use anyhow::Result;
use jiff::{Span, SpanRelativeTo};

use crate::context::usage;
use crate::units::{count, duration};

#[derive(Clone, Copy, Debug)]
pub(super) enum Length {
    Rows(usize),
    Seconds(f64),
}

impl FromStr for Length {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let seconds = || {
            let span = text.parse::<Span>().or_else(|_| text.to_lowercase().parse()).ok()?;
            let exact = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            Some(exact.as_secs_f64()).filter(|&seconds| seconds > 0.0).map(Self::Seconds)
        };
        let length = text.parse().ok().map(Self::Rows).or_else(seconds);
        length.ok_or("expected a number of rows, or a length of time such as 90min, 24h, 7d or 2w")
    }
}

impl Length {
    pub(super) fn stated_rows(self) -> Option<usize> {
        match self {
            Self::Rows(rows) => Some(rows),
            Self::Seconds(_) => None,
        }
    }

    /// The nearest number of rows that are `step` seconds apart, which must be from `least` to `most`.
    pub(super) fn rows(
        self,
        option: &str,
        step: Option<f64>,
        [least, most]: [usize; 2],
    ) -> Result<usize> {
        let (seconds, step) = match (self, step) {
            (Self::Rows(rows), _) => return Ok(rows),
            (Self::Seconds(seconds), Some(step)) => (seconds, step),
            (Self::Seconds(_), None) => {
                let cause = "the timestamps do not show how far apart the rows are";
                return Err(usage(format!("{cause}, so give {option} in rows")));
            }
        };
        let rows = ((seconds / step).round() as usize).max(1);
        if (least..=most).contains(&rows) {
            return Ok(rows);
        }
        Err(usage(format!(
            "{option} of {} is {} rows at one every {}, and must be from {least} to {}",
            duration(seconds),
            count(rows),
            duration(step),
            count(most)
        )))
    }
}
