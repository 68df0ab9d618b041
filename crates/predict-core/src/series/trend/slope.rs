use crate::series::number::saturate;

/// A lasting rise or fall of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Trend {
    /// The change in one step.
    pub slope: f64,
    /// The standard error of the slope.
    pub standard_error: f64,
    /// After this many steps, half of the change that the slope alone would give is expected.
    pub persistence: f64,
}

impl Trend {
    /// The change that is expected in `steps`.
    #[inline]
    pub fn change(&self, steps: usize) -> f64 {
        let steps = steps.max(1) as f64;
        saturate(self.slope * steps / (1.0 + steps / self.persistence))
    }
}
