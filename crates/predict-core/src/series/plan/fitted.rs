//! A model that has learned a whole series, and where it leads.

use super::{Extent, Plan, PlanError, Timeline};
use crate::series::{
    Calibrated, Crossing, Direction, MAX_HORIZON, Model, ModelKind, Outlook, Predictor,
    evenly_spaced,
};

/// The search for a crossing goes this many times as far ahead as the series is long.
const SEARCHED_SPANS: usize = 30;
/// How far ahead a series with no period is tuned for that search.
const PLAIN_HORIZON: usize = 64;
/// The series must be this many times as long as that distance.
const SCORED_SPANS: usize = 8;

/// A model that has seen a series up to its last value.
#[derive(Clone, Debug)]
pub struct Fitted {
    model: Calibrated<Model>,
    /// The steps from that value to the last row.
    lag: usize,
}

/// When a series reaches a threshold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reach {
    /// The crossing, in steps after the last row.
    pub crossing: Crossing,
    /// Whether the last value is at or past the threshold.
    pub already: bool,
    /// The number of steps that were searched.
    pub searched: usize,
    /// When those steps fall.
    pub timeline: Timeline,
    /// The model that was searched, which is tuned further ahead than the plan's horizon.
    pub fitted: Fitted,
    /// Whether the steps are the series' own rows. Uneven rows are first put at even times.
    pub is_by_row: bool,
    /// The number of rows that the model learned from.
    pub rows: usize,
}

impl Fitted {
    /// The forecast for `steps` after the last row. It has an interval up to the horizon.
    pub fn outlook(&self, steps: usize) -> Outlook {
        self.model.outlook(self.lag.saturating_add(steps))
    }

    /// The rows in the cycle with which the values repeat, if the model has found that they do.
    pub fn period(&self) -> Option<usize> {
        self.model.predictor().period()
    }
}

impl Plan {
    /// Teaches the model every row.
    ///
    /// # Errors
    /// A setting that is out of range.
    pub fn fit(&self) -> Result<Fitted, PlanError> {
        self.fit_model(self.forecaster.model, self.settings.horizon)
    }

    pub(super) fn fit_model(&self, kind: ModelKind, horizon: usize) -> Result<Fitted, PlanError> {
        let mut model = self.forecaster.build(kind, self.settings.with_horizon(horizon))?;
        let mut lag = 0;
        for (&(_, value), &missed) in self.rows.iter().zip(&self.missed) {
            lag += missed + 1;
            if let Some(value) = value {
                (1..core::mem::take(&mut lag)).for_each(|_| model.observe_gap());
                model.observe(value)?;
            }
        }
        Ok(Fitted { model, lag })
    }

    /// When the series will reach `threshold`, going in `direction` or from where it is now.
    ///
    /// # Errors
    /// A threshold or a setting that is out of range.
    pub fn reach(&self, threshold: f64, direction: Option<Direction>) -> Result<Reach, PlanError> {
        let even = self.at_even_times()?;
        let plan = even.as_ref().unwrap_or(self);
        let usual = plan.settings.period.unwrap_or(PLAIN_HORIZON).min(MAX_HORIZON);
        // Weights for a distance near the length of the series would come from its first rows alone.
        let scorable = plan.rows.len() / SCORED_SPANS;
        let horizon = usual.min(scorable).max(plan.settings.horizon);
        let fitted = plan.fit_model(self.forecaster.model, horizon)?;
        let searched = (SEARCHED_SPANS * plan.rows.len()).max(plan.settings.horizon);
        let mut crossing = fitted.model.crossing(threshold, direction, fitted.lag + searched)?;
        let already = self.rows.iter().rev().find_map(|row| row.1).is_some_and(|last| {
            last == threshold
                || direction.is_some_and(|way| (way == Direction::Up) == (last > threshold))
        });
        for steps in [&mut crossing.median, &mut crossing.lower, &mut crossing.upper] {
            let after_last_row = steps.map(|steps| steps.saturating_sub(fitted.lag).max(1));
            *steps = if already { Some(1) } else { after_last_row };
        }
        let (timeline, is_by_row, rows) = (plan.timeline, even.is_none(), plan.rows.len());
        Ok(Reach { crossing, already, searched, timeline, fitted, is_by_row, rows })
    }

    /// The plan in which a step is a fixed length of time, unless this one is.
    fn at_even_times(&self) -> Result<Option<Self>, PlanError> {
        let forecaster = &self.forecaster;
        let goes_by_rows = forecaster.by_row || matches!(forecaster.period, Some(Extent::Rows(_)));
        let steps: usize = self.missed.iter().skip(1).map(|gaps| gaps + 1).sum();
        let step = self.timeline.step.filter(|_| !goes_by_rows);
        let rows = step.and_then(|step| evenly_spaced(&self.rows, step * steps as f64));
        rows.map(|rows| forecaster.plan(rows, self.timeline.is_dated)).transpose()
    }
}
