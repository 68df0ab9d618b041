//! What only all the times of a table show: their unit, and which pass of a repeated hour each is in.

use std::collections::BTreeMap;

use crate::ErrorKind;
use crate::table::Problem;
use crate::timestamp::{Instant, SPREADSHEET_DAYS};

#[derive(Default)]
pub(super) struct Clock {
    first_and_last: Option<(f64, f64)>,
    is_beyond_days: bool,
    has_step_not_in_tens: bool,
    /// The places and times in hours that clocks show twice, by series and day.
    repeated: BTreeMap<(usize, i64), Vec<(usize, Instant)>>,
}

impl Clock {
    pub(super) fn note(&mut self, series: usize, place: usize, time: Instant) {
        let (first, last) = self.first_and_last.get_or_insert((time.seconds, 0.0));
        *last = time.seconds;
        self.is_beyond_days |= !SPREADSHEET_DAYS.contains(last);
        self.has_step_not_in_tens |= !self.is_beyond_days && (*last - *first) % 10.0 != 0.0;
        if time.repeats_after > 0 {
            let day = (time.seconds / 86_400.0) as i64;
            self.repeated.entry((series, day)).or_default().push((place, time));
        }
    }

    /// The series, place and true time of each value in a second pass, which begins where time
    /// steps back. It refuses times with no unit that could be a spreadsheet's days.
    pub(super) fn finish(self, has_unit: bool) -> Result<Vec<(usize, usize, f64)>, ErrorKind> {
        let (first, last) = self.first_and_last.ok_or(ErrorKind::Empty(super::RECORDS))?;
        if !has_unit && !self.is_beyond_days && self.has_step_not_in_tens {
            return Err(Problem::AmbiguousClock(first.to_string()).into());
        }
        let second_passes = self.repeated.into_iter().flat_map(|((series, _), mut hour)| {
            if first > last {
                hour.reverse();
            }
            let time = |place: usize| hour[place].1.seconds;
            let step_back = (1..hour.len()).find(|&place| time(place) < time(place - 1));
            let is_hourly = time(0) == time(hour.len() - 1);
            let first_pass = step_back.or(is_hourly.then_some(hour.len().div_ceil(2)));
            let later = hour.into_iter().skip(first_pass.unwrap_or(usize::MAX));
            later.map(move |(place, at)| (series, place, at.seconds + f64::from(at.repeats_after)))
        });
        Ok(second_passes.collect())
    }
}
