//! When a predictor's forecast reaches a threshold.

use num_traits::Float;

use super::number::{accept, usable};
use super::{Calibrated, Error, Predictor};

/// The search looks at every step up to twice this, and then at strides of this share of the way.
const RESOLUTION: usize = 512;

/// The way in which a threshold is crossed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From below, as a disk's use does.
    Up,
    /// From above, as its free space does.
    Down,
}

/// When a threshold is reached, in steps after the last value. `None` is not in sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Crossing {
    /// The way that was searched.
    pub direction: Direction,
    /// When the forecast reaches it.
    pub median: Option<usize>,
    /// The soonest that is likely: when the interval's near end reaches it.
    pub lower: Option<usize>,
    /// The latest that is likely: when the whole interval has reached it.
    pub upper: Option<usize>,
}

impl<P: Predictor<F>, F: Float> Calibrated<P, F> {
    /// When this predictor's forecast first reaches `threshold`, looking up to `within` steps ahead.
    /// Finding no crossing is not an all-clear: for that, ask [`Growth`](super::Growth).
    ///
    /// With no `direction`, it is the one from the next forecast to the threshold. With one, a series
    /// that is already past the threshold reaches it at step 1. Past 1,024 steps, the search moves in
    /// strides of 0.2% of the distance. Intervals beyond the [horizon](Self::horizon) are
    /// extrapolated, so build the predictor with a horizon of a cycle or so.
    ///
    /// ```
    /// use predict_core::series::{Auto, AutoSettings, Predictor};
    ///
    /// let mut used: Auto = AutoSettings { horizon: 24, ..AutoSettings::default() }.build()?;
    /// for hour in 0..=14 * 24 {
    ///     used.observe(50.0 + f64::from(hour) / 12.0)?;
    /// }
    /// // At 78% and two points a day, the disk is full in eleven days.
    /// let hours = used.crossing(100.0, None, 365 * 24)?.median.unwrap();
    /// assert_eq!(hours / 24, 11);
    /// # Ok::<(), predict_core::series::Error>(())
    /// ```
    ///
    /// # Errors
    /// A threshold that is not finite, or beyond [`MAX_MAGNITUDE`](super::MAX_MAGNITUDE).
    pub fn crossing(
        &self,
        threshold: F,
        direction: Option<Direction>,
        within: usize,
    ) -> Result<Crossing, Error> {
        let threshold = accept(threshold)?;
        let is_above = usable(self.predict()).is_some_and(|next| next > threshold);
        let direction = direction.unwrap_or(if is_above { Direction::Down } else { Direction::Up });
        let (mut found, mut emptied) = ([None; 3], None);
        let onwards = |&steps: &usize| steps.checked_add((steps / RESOLUTION).max(1));
        for steps in core::iter::successors(Some(1), onwards).take_while(|&steps| steps <= within) {
            let Some(mut forecast) = usable(self.predict_ahead(steps)) else { continue };
            // A forecast is held at zero, but the far end of its interval goes on falling.
            if forecast == 0.0
                && let Some(trend) = self.trend()
            {
                let since = *emptied.get_or_insert(steps);
                forecast = (trend.change(steps) - trend.change(since)).min(0.0);
            }
            let bounds = self.bounds_around(forecast, steps);
            let (low, high) = bounds.unwrap_or((forecast, forecast));
            let has_reached = match direction {
                Direction::Up => [high, forecast, low].map(|value| value >= threshold),
                Direction::Down => [low, forecast, high].map(|value| value <= threshold),
            };
            for (first, has_reached) in found.iter_mut().zip(has_reached) {
                *first = first.or(has_reached.then_some(steps));
            }
            if found[2].is_some() {
                break;
            }
        }
        let [lower, median, upper] = found;
        Ok(Crossing { direction, median, lower, upper })
    }
}
