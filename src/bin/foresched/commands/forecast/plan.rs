//! What the options come to for one series, given its timestamps.

use anyhow::Result;
use predict_core::series::{
    Cadence, Calibrated, MAX_HORIZON, MAX_WINDOW, Model, ModelKind, ModelSettings, Outlook,
    Predictor, missed_steps,
};

use super::length::Length;
use super::model::{ModelOptions, is_seasonal};
use crate::units::{count, duration};

/// Smaller times, before March 1973, are taken to count from some other start than Unix time's.
const EARLIEST_DATE: f64 = 1e8;

#[derive(Clone)]
pub(super) struct Plan {
    pub(super) settings: ModelSettings,
    /// How many gaps before each row keep a season in phase.
    pub(super) missed: Vec<usize>,
    pub(super) clock: Clock,
}

/// Where the rows after the last one fall in time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    last: f64,
    /// The seconds between rows, if the timestamps show them.
    pub(super) step: Option<f64>,
    pub(super) is_dated: bool,
    /// How long before the present the last row is.
    behind: f64,
}

/// A model that has seen a series up to its last value.
pub(super) struct Fitted {
    pub(super) model: Calibrated<Model>,
    /// The steps from that value to the last row.
    pub(super) lag: usize,
}

impl Plan {
    /// `times` ascend, and were written as dates if `is_dated`.
    pub(super) fn new(
        options: &ModelOptions,
        kinds: &[ModelKind],
        times: &[f64],
        is_dated: bool,
    ) -> Result<Self> {
        let is_timed = is_dated || !times.iter().all(|&time| is_date_code(time));
        let cadence = is_timed.then(|| Cadence::of(times)).flatten();
        let step = cadence.as_ref().map(|cadence| cadence.step);
        let rows = |length: Option<Length>, option, range| {
            length.map(|length| length.rows(option, step, range)).transpose()
        };
        let mut settings = options.settings();
        settings.horizon = rows(options.horizon, "--horizon", [1, MAX_HORIZON])?.unwrap_or(1);
        settings.period = rows(options.period, "--period", [2, MAX_WINDOW])?;
        let follows_times = !options.by_row && kinds.iter().copied().any(is_seasonal);
        let missed = match (cadence.filter(|_| follows_times), settings.period) {
            (None, _) => vec![0; times.len()],
            (Some(Cadence { period, missed, .. }), None) => {
                settings.period = period;
                missed
            }
            // A day or a week of the clock includes its regular pauses, as one of rows does not.
            (Some(Cadence { period, long_period, missed, .. }), given)
                if matches!(options.period, Some(Length::Seconds(_)))
                    && [period, long_period].contains(&given) =>
            {
                missed
            }
            (Some(_), Some(period)) => missed_steps(times, period),
        };
        let clock =
            Clock { last: times.last().copied().unwrap_or(0.0), step, is_dated, behind: 0.0 };
        Ok(Self { settings, missed, clock })
    }

    /// The chosen model after all the `values`, tuned for `horizon`.
    pub(super) fn fit(
        &self,
        options: &ModelOptions,
        horizon: usize,
        values: impl Iterator<Item = Option<f64>>,
    ) -> Result<Fitted> {
        let mut model = options.build(options.kind(), self.settings.with_horizon(horizon))?;
        let mut lag = 0;
        for (value, &missed) in values.zip(&self.missed) {
            lag += missed + 1;
            if let Some(value) = value {
                (1..std::mem::take(&mut lag)).for_each(|_| model.observe_gap());
                model.observe(value)?;
            }
        }
        Ok(Fitted { model, lag })
    }
}

impl Fitted {
    /// The forecast for `steps` after the last row.
    pub(super) fn outlook(&self, steps: usize) -> Outlook {
        outlook(&self.model, self.lag + steps)
    }
}

pub(super) fn outlook(model: &Calibrated<Model>, steps: usize) -> Outlook {
    Outlook { forecast: model.predict_ahead(steps), interval: model.interval_ahead(steps) }
}

/// The period with which the values repeat, if the model has found that they do.
pub(super) fn found_period(model: &Calibrated<Model>) -> Option<usize> {
    match model.predictor() {
        Model::Mixture(mixture) => mixture.period(),
        _ => None,
    }
}

/// Whether `time` is like `20240131` or `202401`, which as numbers jump at a month's or year's end.
fn is_date_code(time: f64) -> bool {
    let text = time.to_string();
    let has_year = text.starts_with("20") || (text.starts_with("19") && text.len() != 10);
    has_year && matches!(text.len(), 6 | 8 | 10 | 12 | 14) && time.fract() == 0.0
}

impl Clock {
    /// The time of the row `steps` after the last.
    pub(super) fn time(self, steps: usize) -> Option<f64> {
        Some(self.last + self.step? * steps as f64)
    }

    /// Where that row goes on a chart, even if its time is unknown.
    pub(super) fn position(self, steps: usize) -> f64 {
        self.time(steps).unwrap_or(self.last + steps as f64)
    }

    /// That time for a CSV file: a date in UTC if the input had dates, and otherwise seconds.
    pub(super) fn cell(self, steps: usize) -> Option<String> {
        let time = self.time(steps)?;
        Some(date(time).filter(|_| self.is_dated).map_or(time.to_string(), |date| date.to_string()))
    }

    /// That time for people.
    pub(super) fn label(self, steps: usize) -> Option<String> {
        let time = self.time(steps)?;
        let format = if self.step? < 60.0 { "%F %T UTC" } else { "%F %R UTC" };
        let date = date(time).filter(|_| self.has_dates());
        Some(date.map_or(time.to_string(), |date| date.strftime(format).to_string()))
    }

    /// How long `steps` take, for people.
    pub(super) fn length(self, steps: usize) -> String {
        match self.step.filter(|&step| self.has_dates() || step != 1.0) {
            Some(step) => duration(step * steps as f64),
            None => format!("{} rows", count(steps)),
        }
    }

    /// The same clock, for a series that may have ended before `now`.
    pub(super) fn seen_at(self, now: f64) -> Self {
        Self { behind: if self.has_dates() { now - self.last } else { 0.0 }, ..self }
    }

    /// How far the row `steps` after the last is from the present, unless it is past.
    pub(super) fn wait(self, steps: usize) -> Option<String> {
        let Some(step) = self.step.filter(|_| self.behind > 0.0) else {
            return Some(self.length(steps));
        };
        Some(step * steps as f64 - self.behind).filter(|&left| left > 0.0).map(duration)
    }

    fn has_dates(self) -> bool {
        self.is_dated || self.last >= EARLIEST_DATE
    }
}

fn date(seconds: f64) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond((seconds * 1e3).round() as i64).ok()
}
