//! Forecasting each row before it is seen, under one model or all.

use alloc::{vec, vec::Vec};

use super::{Plan, PlanError};
use crate::Progress;
use crate::series::{
    AlphaFilter, Backtest, Calibrated, Error, ModelKind, Outlook, Score, TimedPredictor,
    TimedRegression,
};

const ROWS_BETWEEN_REPORTS: usize = 4096;

/// One model's pass over a series.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// What was forecast for each row, a horizon before it.
    pub outlooks: Vec<Outlook>,
    /// How good those forecasts were, if any was scored.
    pub score: Option<Score>,
    /// The forecasts beyond the last row, up to the horizon.
    pub ahead: Vec<Outlook>,
    /// The rows in the cycle with which the values repeat, if the model has found that they do.
    pub period: Option<usize>,
}

/// Every model's score on one series.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The least RMSE first.
    pub scores: Vec<(ModelKind, Option<Score>)>,
    /// The rows in the cycle with which the values repeat, if any model has found that they do.
    pub period: Option<usize>,
}

impl Plan {
    /// Forecasts and scores every row with the model `kind`.
    ///
    /// # Errors
    /// A setting that is out of range, or cancellation.
    pub fn replay(
        &self,
        kind: ModelKind,
        progress: &mut dyn Progress,
    ) -> Result<Replay, PlanError> {
        let warm_up = self.forecaster.warm_up;
        let warm_up = warm_up.saturating_add(self.missed.iter().take(warm_up).sum());
        let model = self.forecaster.build(kind, self.settings)?;
        let mut backtest = Backtest::new(model).with_warm_up(warm_up);
        let outlooks = self.each_row(progress, |row| {
            for _ in 0..self.missed[row] {
                backtest.step(None)?;
            }
            backtest.step(self.rows[row].1)
        })?;
        let model = backtest.predictor();
        let steps = 1..=model.horizon();
        // Gaps at the end are part of the distance to forecast.
        let ahead = if self.rows.last().is_some_and(|row| row.1.is_none()) {
            let fitted = self.fit_model(kind)?;
            steps.map(|steps| fitted.outlook(steps)).collect()
        } else {
            steps.map(|steps| model.outlook(steps)).collect()
        };
        Ok(Replay { outlooks, score: backtest.score(), ahead, period: model.predictor().period() })
    }

    /// Forecasts and scores every row with a line through the window's own timestamps: `afolr` if
    /// that is the forecaster's model, and otherwise `olr`. The horizon plays no part.
    ///
    /// # Errors
    /// A setting that is out of range, or cancellation.
    pub fn replay_by_time(&self, progress: &mut dyn Progress) -> Result<Replay, PlanError> {
        let line = TimedRegression::new(self.settings.window)?;
        if self.forecaster.model == ModelKind::Afolr {
            let alpha = self.settings.alpha.unwrap_or_default();
            self.replay_timed(AlphaFilter::new(line, alpha)?, progress)
        } else {
            self.replay_timed(line, progress)
        }
    }

    /// Scores every model on the same rows. `seasonal` is among them if there is a period.
    ///
    /// # Errors
    /// A setting that is out of range, or cancellation.
    pub fn compare(&self, progress: &mut dyn Progress) -> Result<Comparison, PlanError> {
        let (mut scores, mut period) = (Vec::new(), None);
        let models = self.candidates().count();
        for (finished, kind) in self.candidates().enumerate() {
            let mut overall = |done, rows| progress.report(finished * rows + done, models * rows);
            let replay = self.replay(kind, &mut overall)?;
            scores.push((kind, replay.score));
            period = period.or(replay.period);
        }
        let rmse = |score: &Option<Score>| score.map_or(f64::INFINITY, |score| score.rmse);
        scores.sort_by(|(_, a), (_, b)| rmse(a).total_cmp(&rmse(b)));
        Ok(Comparison { scores, period })
    }

    fn replay_timed(
        &self,
        predictor: impl TimedPredictor,
        progress: &mut dyn Progress,
    ) -> Result<Replay, PlanError> {
        let model = Calibrated::new(predictor, self.forecaster.level);
        let mut backtest = Backtest::new(model).with_warm_up(self.forecaster.warm_up);
        let outlooks =
            self.each_row(progress, |row| backtest.step_at(self.rows[row].0, self.rows[row].1))?;
        let time = self.timeline.time(1).unwrap_or(self.timeline.last);
        let model = backtest.predictor();
        let next = Outlook { forecast: model.predict_at(time), interval: model.interval_at(time) };
        Ok(Replay { outlooks, score: backtest.score(), ahead: vec![next], period: None })
    }

    fn each_row(
        &self,
        progress: &mut dyn Progress,
        mut forecast: impl FnMut(usize) -> Result<Outlook, Error>,
    ) -> Result<Vec<Outlook>, PlanError> {
        let mut outlooks = Vec::with_capacity(self.rows.len());
        for row in 0..self.rows.len() {
            if row.is_multiple_of(ROWS_BETWEEN_REPORTS) {
                progress.report(row, self.rows.len())?;
            }
            outlooks.push(forecast(row).map_err(|problem| PlanError::Row { row, problem })?);
        }
        Ok(outlooks)
    }
}
