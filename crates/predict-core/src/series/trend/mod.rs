//! A level that moves, if its history shows beyond doubt that it does.

mod fit;
mod scales;
mod slope;

use alloc::boxed::Box;
use core::marker::PhantomData;

use num_traits::Float;

use self::scales::Scales;
pub use self::slope::Trend;
use super::number::{accept, blend, check_period, narrow, saturate};
use super::{Error, MovingAverage, Predictor, SeasonalMedian};

const LEVEL_RATE: f64 = 0.2;
const ERROR_RATE: f64 = 0.05;
/// A lone value that misses its forecast by this many usual errors is passed over.
const OUTLIER_ERRORS: f64 = 8.0;
const SEASONS: usize = 5;

/// A level, a cycle if it is given a period, and a [`Trend`] that fades with its uncertainty.
///
/// The slope is measured on block means at many time scales. Lone spikes and one jump, such as a
/// disk's clean-up, do not count, and after a change of pace only the new pace does. A series that
/// merely wanders has no trend, and gets a flat forecast.
///
/// ```
/// use predict_core::series::{DampedTrend, Predictor};
///
/// let mut used = DampedTrend::<f64>::new(None)?;
/// for day in 0..=14 {
///     used.observe(f64::from(50 + 2 * day))?;
/// }
/// assert!((used.predict_ahead(11).unwrap() - 100.0).abs() < 0.1);
/// # Ok::<(), predict_core::series::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct DampedTrend<F = f64> {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::series::saved::consistent"))]
    state: State,
    #[cfg_attr(feature = "serde", serde(skip))]
    float: PhantomData<F>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct State {
    /// The smoothed value, less its seasonal offset.
    level: Option<f64>,
    /// The mean age of the values in the level, by which it lags a trend.
    age: f64,
    usual_error: f64,
    follows_outlier: bool,
    season: Option<Box<Season>>,
    scales: Scales,
}

/// How far each step of the cycle usually lies from the mean of the cycle that it ends.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Season {
    mean: MovingAverage,
    offsets: SeasonalMedian,
    steps_to_first_mean: usize,
}

impl Season {
    fn advance(&mut self, value: f64) {
        // Both are given saturated values, which they never refuse.
        let _ = self.mean.observe(saturate(value));
        self.steps_to_first_mean = self.steps_to_first_mean.saturating_sub(1);
        if let Some(mean) = self.mean.predict().filter(|_| self.steps_to_first_mean == 0) {
            let _ = self.offsets.observe(saturate(value - mean));
        }
    }
}

impl<F: Float> DampedTrend<F> {
    /// A predictor that has seen no value yet.
    ///
    /// # Errors
    /// Fails unless `period` is from 2 to [`MAX_WINDOW`](super::MAX_WINDOW).
    pub fn new(period: Option<usize>) -> Result<Self, Error> {
        let season = |period| {
            check_period(period)?;
            let (mean, offsets) =
                (MovingAverage::new(period)?, SeasonalMedian::new(period, SEASONS)?);
            Ok::<_, Error>(Box::new(Season { mean, offsets, steps_to_first_mean: period }))
        };
        let state = State {
            level: None,
            age: 0.0,
            usual_error: 0.0,
            follows_outlier: false,
            season: period.map(season).transpose()?,
            scales: Scales::new(period),
        };
        Ok(Self { state, float: PhantomData })
    }
}

impl State {
    #[inline]
    fn offset(&self, steps: usize) -> Option<f64> {
        self.season.as_ref()?.offsets.predict_ahead(steps)
    }

    #[inline]
    fn forecast(&self, steps: usize) -> Option<f64> {
        let moved = self.scales.trend().map_or(0.0, |t| t.slope * self.age + t.change(steps));
        Some(saturate(self.level? + moved + self.offset(steps).unwrap_or(0.0)))
    }

    fn is_outlier(&mut self, value: f64) -> bool {
        let error = self.forecast(1).map_or(0.0, |forecast| (value - forecast).abs());
        let limit = OUTLIER_ERRORS * self.usual_error;
        let is_far = limit > 0.0 && error > limit;
        self.usual_error += ERROR_RATE * (if is_far { limit } else { error } - self.usual_error);
        let is_alone = is_far && !self.follows_outlier;
        self.follows_outlier = is_far;
        is_alone
    }

    fn advance(&mut self, value: Option<f64>) {
        let Some(filled) = value.or_else(|| self.forecast(1)) else { return };
        let offset = self.offset(1);
        self.age += 1.0;
        if let Some(value) = value {
            let adjusted = saturate(value - offset.unwrap_or(0.0));
            let rate = if self.level.is_some() { LEVEL_RATE } else { 1.0 };
            self.level = Some(blend(self.level.unwrap_or(adjusted), adjusted, rate));
            self.age *= 1.0 - rate;
        }
        self.scales.advance(value);
        if let Some(season) = &mut self.season {
            season.advance(filled);
            // The level so far included the offsets, so it starts again when they are known.
            // They are measured from the mean, and so make up for its lag.
            if offset.is_none() && season.offsets.predict().is_some() {
                (self.level, self.age) = (season.mean.predict(), 0.0);
            }
        }
    }
}

impl<F: Float> Predictor<F> for DampedTrend<F> {
    fn observe(&mut self, value: F) -> Result<(), Error> {
        let value = accept(value)?;
        let is_outlier = self.state.is_outlier(value);
        self.state.advance((!is_outlier).then_some(value));
        Ok(())
    }

    fn predict(&self) -> Option<F> {
        self.predict_ahead(1)
    }

    fn observe_gap(&mut self) {
        self.state.advance(None);
    }

    #[inline]
    fn predict_ahead(&self, steps: usize) -> Option<F> {
        self.state.forecast(steps).map(narrow)
    }

    #[inline]
    fn trend(&self) -> Option<Trend> {
        self.state.scales.trend()
    }
}

#[cfg(feature = "serde")]
impl super::saved::Consistent for State {
    const PROBLEM: &'static str = "the trend's level or blocks are out of range";

    fn is_consistent(&self) -> bool {
        let figures = [self.level.unwrap_or(0.0), self.age, self.usual_error];
        figures.into_iter().all(super::saved::is_level) && self.scales.is_consistent()
    }
}
