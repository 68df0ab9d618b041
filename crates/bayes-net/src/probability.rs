use crate::error::check;
use crate::{Error, Result};

/// A probability strictly between 0 and 1, such as the level of a quantile or of an interval.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Probability(f64);

impl Probability {
    /// The level of a median.
    pub const P50: Self = Self(0.5);
    /// Nine in ten.
    pub const P90: Self = Self(0.9);
    /// Nineteen in twenty.
    pub const P95: Self = Self(0.95);
    /// Ninety-nine in a hundred.
    pub const P99: Self = Self(0.99);

    /// Checks that `value` is above 0 and below 1.
    ///
    /// # Errors
    /// Any other number.
    pub fn new(value: f64) -> Result<Self> {
        check(value, value > 0.0 && value < 1.0, "above 0 and below 1", || {
            "a probability".to_owned()
        })
        .map(Self)
    }

    /// The probability as a number.
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Probability {
    type Error = Error;

    fn try_from(value: f64) -> Result<Self> {
        Self::new(value)
    }
}
