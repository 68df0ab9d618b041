//! The times of future rows, as people read them.

use predict_core::series::Timeline;

use crate::units::{count, duration};

#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    pub(super) timeline: Timeline,
    /// How long before the present the last row is.
    pub(super) behind: f64,
}

impl Clock {
    pub(super) fn new(timeline: Timeline) -> Self {
        Self { timeline, behind: 0.0 }
    }

    /// The same clock, for a series that may have ended before `now`.
    pub(super) fn seen_at(self, now: f64) -> Self {
        let behind = if self.timeline.is_unix_time() { now - self.timeline.last } else { 0.0 };
        Self { behind, ..self }
    }

    /// The time of the row `steps` after the last.
    pub(super) fn time(self, steps: usize) -> Option<f64> {
        self.timeline.time(steps)
    }

    /// Where that row goes on a chart, even if its time is unknown.
    pub(super) fn position(self, steps: usize) -> f64 {
        self.time(steps).unwrap_or(self.timeline.last + steps as f64)
    }

    /// A time for a CSV file: a date in UTC if the input had dates, and otherwise seconds.
    pub(super) fn cell(self, time: f64) -> String {
        let date = date(time).filter(|_| self.timeline.is_dated);
        date.map_or(time.to_string(), |date| date.to_string())
    }

    /// A time for people.
    pub(super) fn label(self, time: f64) -> String {
        let is_quick = self.timeline.step.is_some_and(|step| step < 60.0);
        let format = if is_quick { "%F %T UTC" } else { "%F %R UTC" };
        let date = date(time).filter(|_| self.timeline.is_unix_time());
        date.map_or(time.to_string(), |date| date.strftime(format).to_string())
    }

    /// How long `steps` take, for people.
    pub(super) fn length(self, steps: usize) -> String {
        self.duration(self.timeline.step.unwrap_or(1.0) * steps as f64)
    }

    /// A length of time for people, which is in rows if the timestamps are not seconds.
    pub(super) fn duration(self, seconds: f64) -> String {
        match self.timeline.step.filter(|&step| self.timeline.is_unix_time() || step != 1.0) {
            Some(_) => duration(seconds),
            None => format!("{} rows", count(self.timeline.steps(seconds))),
        }
    }

    /// What is left at present of a `wait` from the last row, unless it is over. No wait at all
    /// lasts until the next row.
    pub(super) fn left_of(self, wait: f64) -> Option<String> {
        let wait = self.timeline.time_after(wait).map_or(wait, |time| time - self.timeline.last);
        (self.behind == 0.0 || wait > self.behind).then(|| self.duration(wait - self.behind))
    }
}

fn date(seconds: f64) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond((seconds * 1e3).round() as i64).ok()
}
