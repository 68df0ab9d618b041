//! A whole series with its timestamps: what the `forecast` command does, as a library.

mod error;
mod fitted;
mod forecaster;
mod months;
mod replay;
mod timeline;

use alloc::{vec, vec::Vec};

pub use self::error::PlanError;
pub use self::fitted::Fitted;
pub use self::forecaster::{Extent, Forecaster};
pub use self::replay::{Comparison, Replay};
pub use self::timeline::Timeline;
use super::number::{accept, check_time, saturate};
use super::{
    Cadence, Direction, Growth, MAX_HORIZON, MAX_WINDOW, ModelKind, ModelSettings, Reach,
    missed_steps,
};

/// A time in seconds, and the value then or a gap.
pub type Row = (f64, Option<f64>);

/// One series, with a [`Forecaster`]'s settings resolved against its timestamps.
#[derive(Clone, Debug)]
pub struct Plan {
    forecaster: Forecaster,
    settings: ModelSettings,
    rows: Vec<Row>,
    /// How many gaps before each row keep a season in phase.
    missed: Vec<usize>,
    timeline: Timeline,
}

impl Forecaster {
    /// Finds the pace, the period and the missing rows of a series in time order.
    ///
    /// `is_dated` says that the times were written as dates. Bare numbers may be codes such as
    /// `20240131`, which have no steady pace.
    ///
    /// # Errors
    /// A row that is out of order or out of range, or a length of time that does not suit the pace.
    pub fn plan(
        &self,
        rows: impl IntoIterator<Item = Row>,
        is_dated: bool,
    ) -> Result<Plan, PlanError> {
        let rows: Vec<Row> = rows.into_iter().collect();
        check_rows(&rows)?;
        let times: Vec<f64> = rows.iter().map(|row| row.0).collect();
        let is_timed = is_dated || !times.iter().all(|&time| timeline::is_date_code(time));
        let cadence = is_timed.then(|| Cadence::of(&times)).flatten();
        let timeline = Timeline::new(&times, cadence.as_ref().map(|it| it.step), is_dated);
        let in_rows =
            |length: Extent, setting, allowed| length.rows(setting, timeline.step, allowed);
        let horizon = in_rows(self.horizon, "horizon", 1..=MAX_HORIZON)?;
        let period = self.period.map(|period| in_rows(period, "period", 2..=MAX_WINDOW));
        let mut settings = self.settings().with_horizon(horizon).with_period(period.transpose()?);

        let follows_times = !self.by_row && self.model.is_seasonal();
        let missed = match (cadence.filter(|_| follows_times), settings.period) {
            (None, _) => vec![0; times.len()],
            (Some(Cadence { period, missed, .. }), None) => {
                settings.period = period;
                missed
            }
            // A day or a week of the clock includes its regular pauses, as one of rows does not.
            (Some(Cadence { period, long_period, missed, .. }), given)
                if matches!(self.period, Some(Extent::Seconds(_)))
                    && [period, long_period].contains(&given) =>
            {
                missed
            }
            (Some(_), Some(period)) => missed_steps(&times, period),
        };
        Ok(Plan { forecaster: *self, settings, rows, missed, timeline })
    }
}

fn check_rows(rows: &[Row]) -> Result<(), PlanError> {
    let mut latest = None;
    for (row, &(time, value)) in rows.iter().enumerate() {
        check_time(time, latest.replace(time))
            .and_then(|()| value.map(accept).transpose())
            .map_err(|problem| PlanError::Row { row, problem })?;
    }
    Ok(())
}

impl Plan {
    /// The rows of the series.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The predictor's settings, with the horizon and the period in rows.
    pub fn settings(&self) -> ModelSettings {
        self.settings
    }

    /// When the rows after the last one fall.
    pub fn timeline(&self) -> Timeline {
        self.timeline
    }

    /// The number of places where rows are missing, and are taken as gaps.
    pub fn outages(&self) -> usize {
        self.missed.iter().filter(|&&rows| rows > 0).count()
    }

    /// When the series will reach `threshold`, as [`Growth::reach`] says. The forecaster's model and
    /// horizon play no part. Where the pace is not known, a row counts as a second.
    ///
    /// # Errors
    /// A threshold or a period that is out of range.
    pub fn reach(&self, threshold: f64, direction: Option<Direction>) -> Result<Reach, PlanError> {
        let step = self.timeline.step.unwrap_or(1.0);
        let mut growth = match self.forecaster.period.and(self.settings.period) {
            Some(rows) => Growth::with_period(step * rows as f64)?,
            None => Growth::new(),
        };
        let goes_by_row = self.forecaster.by_row || self.timeline.step.is_none();
        for (row, &(time, value)) in self.rows.iter().enumerate() {
            let time = if goes_by_row { saturate(step * row as f64) } else { time };
            match value {
                Some(value) => growth.observe_at(time, value)?,
                None => growth.observe_gap_at(time)?,
            }
        }
        Ok(growth.reach(threshold, direction, self.forecaster.level)?)
    }

    /// The models that can forecast this series: `seasonal` needs a period.
    fn candidates(&self) -> impl Iterator<Item = ModelKind> {
        let has_period = self.settings.period.is_some();
        ModelKind::ALL.iter().copied().filter(move |&it| it != ModelKind::Seasonal || has_period)
    }
}
