//! The times of future rows, as people read them.

use predict_core::series::Timeline;

use crate::units::{count, duration};

#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    timeline: Timeline,
    /// How long before the present the last row is.
    behind: f64,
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

    /// That time for a CSV file: a date in UTC if the input had dates, and otherwise seconds.
    pub(super) fn cell(self, steps: usize) -> Option<String> {
        let time = self.time(steps)?;
        let date = date(time).filter(|_| self.timeline.is_dated);
        Some(date.map_or(time.to_string(), |date| date.to_string()))
    }

    /// That time for people.
    pub(super) fn label(self, steps: usize) -> Option<String> {
        let time = self.time(steps)?;
        let format = if self.timeline.step? < 60.0 { "%F %T UTC" } else { "%F %R UTC" };
        let date = date(time).filter(|_| self.timeline.is_unix_time());
        Some(date.map_or(time.to_string(), |date| date.strftime(format).to_string()))
    }

    /// How long `steps` take, for people.
    pub(super) fn length(self, steps: usize) -> String {
        match self.timeline.step.filter(|&step| self.timeline.is_unix_time() || step != 1.0) {
            Some(step) => duration(step * steps as f64),
            None => format!("{} rows", count(steps)),
        }
    }

    /// How far the row `steps` after the last is from the present, unless it is past.
    pub(super) fn wait(self, steps: usize) -> Option<String> {
        let Some(step) = self.timeline.step.filter(|_| self.behind > 0.0) else {
            return Some(self.length(steps));
        };
        Some(step * steps as f64 - self.behind).filter(|&left| left > 0.0).map(duration)
    }
}

fn date(seconds: f64) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond((seconds * 1e3).round() as i64).ok()
}
