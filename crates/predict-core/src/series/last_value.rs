use core::marker::PhantomData;

use num_traits::Float;

use super::number::{accept, narrow};
use super::{Error, Predictor};

/// Expects the last value to come again: the baseline that any other predictor has to beat.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct LastValue<F = f64> {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "crate::series::saved::level"))]
    last: Option<f64>,
    #[cfg_attr(feature = "serde", serde(skip))]
    float: PhantomData<F>,
}

impl<F: Float> LastValue<F> {
    /// A predictor that has seen nothing.
    pub fn new() -> Self {
        Self { last: None, float: PhantomData }
    }
}

impl<F: Float> Predictor<F> for LastValue<F> {
    #[inline]
    fn observe(&mut self, value: F) -> Result<(), Error> {
        self.last = Some(accept(value)?);
        Ok(())
    }

    #[inline]
    fn predict(&self) -> Option<F> {
        self.last.map(narrow)
    }
}
