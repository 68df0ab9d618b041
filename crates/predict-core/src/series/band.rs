//! Tracks how far below and above its forecasts a series falls.

const SCALE_RATE: f64 = 0.05;
/// A miss widens its side by about this share.
const STEP: f64 = 0.1;
/// The first steps are larger, to find the right width quickly: this over the root of the count.
const EARLY_STEP: f64 = 1.0;
/// A side stays within these multiples of the scale, so that it can recover from a long calm.
const WIDTHS: (f64, f64) = (0.01, 1000.0);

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

impl Band {
    /// `tail` is the share of values that may fall beyond each side.
    pub(super) fn new(tail: f64) -> Self {
        // The quantile of a Laplace error, in mean absolute errors.
        let width = (-libm::log(2.0 * tail)).clamp(WIDTHS.0, WIDTHS.1);
        Self { count: 0, scale: 0.0, below: width, above: width }
    }

    /// The distances from a forecast to its bounds, once an error has been seen.
    #[inline]
    pub(super) fn margins(&self) -> Option<(f64, f64)> {
        (self.count > 0).then_some((self.below * self.scale, self.above * self.scale))
    }

    #[inline]
    pub(super) fn learn(&mut self, issued: Issued, value: f64, tail: f64) {
        self.count = self.count.saturating_add(1);
        let share = 1.0 / f64::from(self.count);
        if let Some((lower, upper)) = issued.bounds {
            let step = STEP.max(EARLY_STEP * libm::sqrt(share));
            for (width, missed) in
                [(&mut self.below, value < lower), (&mut self.above, value > upper)]
            {
                // This ratio is close to exp(2 half), and as cheap as one division.
                let half = 0.5 * step * if missed { 1.0 - tail } else { -tail };
                *width = (*width * (1.0 + half) / (1.0 - half)).clamp(WIDTHS.0, WIDTHS.1);
            }
        }
        self.scale += SCALE_RATE.max(share) * ((value - issued.forecast).abs() - self.scale);
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_consistent(&self) -> bool {
        self.scale >= 0.0
            && super::saved::is_level(self.scale)
            && [self.below, self.above].iter().all(|width| (WIDTHS.0..=WIDTHS.1).contains(width))
    }
}
