use alloc::collections::VecDeque;

use num_traits::Float;

use super::number::{usable, widen};
use super::{Calibrated, Error, Outlook, Predictor, TimedPredictor};

/// How good a predictor's forecasts were.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The number of values that had a forecast and were past the warm-up.
    pub count: u64,
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The share of intervals that contained their value, if any had one.
    pub coverage: Option<f64>,
}

/// Replays a series through a predictor and scores it, at the predictor's
/// [horizon](Calibrated::horizon).
///
/// The backtest owns the predictor, and the one call that shows it a value takes the forecast of
/// that value first. So a forecast cannot be scored against a value that it has seen.
///
/// ```
/// use predict_core::Probability;
/// use predict_core::series::{Backtest, Calibrated, LastValue};
///
/// let mut backtest = Backtest::new(Calibrated::new(LastValue::new(), Probability::P90));
/// for value in [Some(10.0), Some(13.0), None, Some(12.0)] {
///     backtest.step(value)?;
/// }
/// let score = backtest.score().unwrap();
/// assert_eq!((score.count, score.mae), (2, 2.0));
/// # Ok::<(), predict_core::series::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Backtest<P, F = f64> {
    predictor: Calibrated<P, F>,
    /// Forecasts of the values after the next, made a full horizon before each.
    waiting: VecDeque<Outlook<F>>,
    warm_up: usize,
    totals: Totals,
}

#[derive(Clone, Debug, Default)]
struct Totals {
    count: u64,
    squared_error: f64,
    absolute_error: f64,
    intervals: u64,
    covered: u64,
}

impl<P, F: Float> Backtest<P, F> {
    /// A backtest that scores every value that has a forecast.
    pub fn new(predictor: Calibrated<P, F>) -> Self {
        let unforecast = Outlook { forecast: None, interval: None };
        let waiting = core::iter::repeat_n(unforecast, predictor.horizon() - 1).collect();
        Self { predictor, waiting, warm_up: 0, totals: Totals::default() }
    }

    /// Leaves the next `steps` steps out of the score. The predictor still learns from them.
    #[must_use]
    pub fn with_warm_up(self, steps: usize) -> Self {
        Self { warm_up: steps, ..self }
    }

    /// The score so far, or `None` if nothing has been scored.
    pub fn score(&self) -> Option<Score> {
        let Totals { count, squared_error, absolute_error, intervals, covered } = self.totals;
        (count > 0).then(|| Score {
            count,
            rmse: libm::sqrt(squared_error / count as f64),
            mae: absolute_error / count as f64,
            coverage: (intervals > 0).then(|| covered as f64 / intervals as f64),
        })
    }

    /// The predictor, with all that it has learned.
    pub fn predictor(&self) -> &Calibrated<P, F> {
        &self.predictor
    }

    fn record(&mut self, outlook: Outlook<F>, value: Option<F>) -> Outlook<F> {
        if self.warm_up > 0 {
            self.warm_up -= 1;
        } else if let (Some(forecast), Some(value)) = (usable(outlook.forecast), value) {
            let error = widen(value) - forecast;
            let totals = &mut self.totals;
            totals.count += 1;
            totals.squared_error += error * error;
            totals.absolute_error += error.abs();
            totals.intervals += u64::from(outlook.interval.is_some());
            totals.covered += u64::from(outlook.interval.is_some_and(|i| i.contains(value)));
        }
        outlook
    }
}

impl<P: Predictor<F>, F: Float> Backtest<P, F> {
    /// Reveals the next value, or a gap, and returns what had been forecast for it.
    ///
    /// # Errors
    /// A value that the predictor refuses, which changes nothing.
    pub fn step(&mut self, value: Option<F>) -> Result<Outlook<F>, Error> {
        let newest = self.predictor.outlook(self.predictor.horizon());
        match value {
            Some(value) => self.predictor.observe(value)?,
            None => self.predictor.observe_gap(),
        }
        let due = self.waiting.pop_front();
        if due.is_some() {
            self.waiting.push_back(newest);
        }
        Ok(self.record(due.unwrap_or(newest), value))
    }
}

impl<P: TimedPredictor<F>, F: Float> Backtest<P, F> {
    /// Reveals the value at `time`, or a gap, and returns what was forecast for that time from all
    /// earlier values. The horizon plays no part.
    ///
    /// # Errors
    /// A time or a value that the predictor refuses.
    pub fn step_at(&mut self, time: f64, value: Option<F>) -> Result<Outlook<F>, Error> {
        let outlook = Outlook {
            forecast: self.predictor.predict_at(time),
            interval: self.predictor.interval_at(time),
        };
        if let Some(value) = value {
            self.predictor.observe_at(time, value)?;
        }
        Ok(self.record(outlook, value))
    }
}
