//! Tracks how far below and above its forecasts a series falls.

const SCALE_RATE: f64 = 0.05;
/// A miss widens its side by about this share.
const WIDENING: f64 = 0.1;
/// The first steps are larger, to find the right width quickly: this over the root of the count.
const EARLY_WIDENING: f64 = 1.0;
/// A side stays within these multiples of the scale, so that it can recover from a long calm.
const WIDTHS: (f64, f64) = (0.01, 1000.0);
/// Beyond these distances ahead, the widths and the scale learn slower in proportion.
const QUICK_WIDTH_STEPS: f64 = 4.0;
const QUICK_SCALE_STEPS: f64 = 3.0;
/// An error of this many whole intervals may be a shift in level.
const SHIFT_WIDTHS: f64 = 1.5;
/// How fast the scale moves to a shift's size, over the steps for which it is missed.
const SHIFT_RATE: f64 = 2.0;

/// A forecast with the bounds that were given for it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Issued {
    pub(super) forecast: f64,
    pub(super) bounds: Option<(f64, f64)>,
}

/// Each side is a multiple of the recent mean absolute error. The multiple grows on a miss and
/// shrinks otherwise, by amounts that balance when misses are as frequent as promised.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Band {
    count: u32,
    scale: f64,
    below: f64,
    above: f64,
}

/// The quantile of a Laplace error that leaves `tail` beyond it, in mean absolute errors.
pub(super) fn first_width(tail: f64) -> f64 {
    (-libm::log(2.0 * tail)).clamp(WIDTHS.0, WIDTHS.1)
}

impl Band {
    /// `tail` is the share of values that may fall beyond each side.
    pub(super) fn new(tail: f64) -> Self {
        let width = first_width(tail);
        Self { count: 0, scale: 0.0, below: width, above: width }
    }

    /// The distances from a forecast to its bounds, once an error has been seen.
    #[inline]
    pub(super) fn margins(&self) -> Option<(f64, f64)> {
        (self.count > 0).then_some((self.below * self.scale, self.above * self.scale))
    }

    /// The same, once there are enough errors for a band that is `steps` ahead.
    #[inline]
    pub(super) fn scored_margins(&self, steps: usize) -> Option<(f64, f64)> {
        self.margins().filter(|_| super::horizon::is_scored(self.count.into(), steps))
    }

    /// A change shows only after `steps`, and misses come in runs that long. So a far band moves
    /// slowly, or it would swing between far too wide and far too narrow.
    #[inline]
    pub(super) fn learn(&mut self, issued: Issued, value: f64, tail: f64, steps: usize) {
        let pace = |quick_steps: f64| (quick_steps / steps as f64).min(1.0);
        self.count = self.count.saturating_add(1);
        let share = 1.0 / f64::from(self.count);
        if let Some((lower, upper)) = issued.bounds {
            let step = pace(QUICK_WIDTH_STEPS) * WIDENING.max(EARLY_WIDENING * libm::sqrt(share));
            for (width, missed) in
                [(&mut self.below, value < lower), (&mut self.above, value > upper)]
            {
                // This ratio is close to exp(2 half), and as cheap as one division.
                let half = 0.5 * step * if missed { 1.0 - tail } else { -tail };
                *width = (*width * (1.0 + half) / (1.0 - half)).clamp(WIDTHS.0, WIDTHS.1);
            }
        }
        self.scale += (pace(QUICK_SCALE_STEPS) * SCALE_RATE).max(share)
            * ((value - issued.forecast).abs() - self.scale);
    }

    /// Widens the band towards the size of a shift in level, since a series that has moved once may
    /// move back. A shift, unlike a spike, is far outside the band though the `near_error` is small.
    #[inline]
    pub(super) fn follow_shift(
        &mut self,
        issued: Issued,
        value: f64,
        near_error: f64,
        steps: usize,
    ) {
        let Some((lower, upper)) = issued.bounds else { return };
        let error = (value - issued.forecast).abs();
        if error > SHIFT_WIDTHS * (upper - lower).max(near_error) && error > self.scale {
            self.scale += (SHIFT_RATE / steps as f64).min(0.1) * (error - self.scale);
        }
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_consistent(&self) -> bool {
        self.scale >= 0.0
            && super::saved::is_level(self.scale)
            && [self.below, self.above].iter().all(|width| (WIDTHS.0..=WIDTHS.1).contains(width))
    }
}
