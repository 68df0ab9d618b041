//! The few figures by which two sets of response times are compared.

use super::standing::ResponseRange;
use crate::gaussian::Moments;
use crate::spans::timing::quantiles;

/// Responses that are close in time are alike, so chance is judged from this many stretches.
const STRETCHES: usize = 8;
const STANDARD_ERRORS: f64 = 2.0;

/// The mean, the median, and the 95th and 99th percentiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Summary([f64; 4]);

impl Summary {
    /// There must be a time.
    pub(super) fn of(times: &[f64]) -> Self {
        let [p50, p95, p99] = quantiles(times.iter().copied(), [0.5, 0.95, 0.99]);
        Self([times.iter().sum::<f64>() / times.len() as f64, p50, p95, p99])
    }

    pub(super) fn mean(self) -> f64 {
        self.0[0]
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self(self.0.map(|figure| figure * factor))
    }

    /// The greater ratio, either way, between the means or the 95th percentiles.
    pub(super) fn ratio_to(self, other: Self) -> f64 {
        let ratio = |at: usize| (self.0[at] / other.0[at]).max(other.0[at] / self.0[at]);
        ratio(0).max(ratio(2)).max(1.0)
    }
}

/// What `times`, which are in order of arrival, and the `others` leave open.
pub(super) fn range(times: &[f64], others: &[Summary]) -> ResponseRange {
    let central = Summary::of(times);
    let stretches = times.chunks(times.len().div_ceil(STRETCHES));
    let stretches: Vec<_> = stretches.map(Summary::of).collect();
    let [mean, p50, p95, p99] = std::array::from_fn(|at| {
        let moments = Moments::of(&[&Vec::from_iter(stretches.iter().map(|it| it.0[at]))]);
        let margin =
            STANDARD_ERRORS * (moments.variance(0) / (moments.count - 1.0).max(1.0)).sqrt();
        let figures = || others.iter().map(|other| other.0[at]);
        let least = figures().fold(central.0[at], f64::min);
        [(least - margin).max(0.0), figures().fold(central.0[at], f64::max) + margin]
    });
    ResponseRange { mean, p50, p95, p99 }
}
