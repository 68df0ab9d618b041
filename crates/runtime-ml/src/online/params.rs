use predict_core::Probability;

use crate::Error;

/// How a [`Learned`](crate::learned::Learned) predictor behaves.
///
/// | Field | Default | Range |
/// |---|---|---|
/// | `level` | 0.9 | 0.5 to 0.999 |
/// | `underestimate_cost` | 1 | 1 to 100 |
/// | `window` | 50,000 | 500 to 1,000,000 |
///
/// ```
/// use runtime_ml::learned::{Learned, LearnedParams};
///
/// let predictor = Learned::new(LearnedParams::default().with_window(10_000).with_seed(7))?;
/// # Ok::<(), runtime_ml::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
#[non_exhaustive]
pub struct LearnedParams {
    /// The share of jobs that should end within their upper bound.
    pub level: Probability,
    /// How many times worse it is to forecast too short than too long. At c, the forecast's
    /// "median" is the quantile at c / (1 + c), which minimises that asymmetric loss.
    pub underestimate_cost: f64,
    /// How many of the latest finished jobs a refit learns from.
    pub window: usize,
    /// The seed of the refits.
    pub seed: u64,
}

impl Default for LearnedParams {
    fn default() -> Self {
        Self { level: Probability::P90, underestimate_cost: 1.0, window: 50_000, seed: 0 }
    }
}

impl LearnedParams {
    /// Sets [`level`](Self::level).
    #[must_use]
    pub const fn with_level(self, level: Probability) -> Self {
        Self { level, ..self }
    }

    /// Sets [`underestimate_cost`](Self::underestimate_cost).
    #[must_use]
    pub const fn with_underestimate_cost(self, underestimate_cost: f64) -> Self {
        Self { underestimate_cost, ..self }
    }

    /// Sets [`window`](Self::window).
    #[must_use]
    pub const fn with_window(self, window: usize) -> Self {
        Self { window, ..self }
    }

    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub const fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let (level, cost) = (self.level.get(), self.underestimate_cost);
        Error::require((0.5..=0.999).contains(&level), "level", "from 0.5 to 0.999", level)?;
        Error::require((1.0..=100.0).contains(&cost), "underestimate_cost", "from 1 to 100", cost)?;
        let fits = (500..=1_000_000).contains(&self.window);
        Error::require(fits, "window", "from 500 to 1,000,000", self.window as f64)
    }

    /// The bound is never below the quantile that stands as the median.
    pub(crate) fn bound_level(&self) -> Probability {
        if self.centre() > self.level { self.centre() } else { self.level }
    }

    /// The quantile that stands as the median.
    pub(crate) fn centre(&self) -> Probability {
        Probability::new(self.underestimate_cost / (1.0 + self.underestimate_cost))
            .unwrap_or(Probability::P50)
    }
}
