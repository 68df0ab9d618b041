//! The one quantity that best explains why a program's peaks differ.

use super::tuning::{LEAST_FOR_SLOPE, LEAST_SHARE_FOR_SLOPE, LEAST_SLOPE_GAIN};

/// A straight line from the logarithm of a quantity to the peaks' sizes.
#[derive(Debug)]
pub(super) struct Slope {
    /// Twice the log-likelihood that it gains.
    gain: f32,
    /// What brings each run's size to that of the job in question.
    pub(super) shifts: Vec<f32>,
    /// The variance that its own error adds, as a share of that about the line.
    pub(super) leverage: f32,
}

/// Keeps the best of the lines that it is offered.
#[derive(Debug)]
pub(super) struct Search<'a> {
    sizes: &'a [f32],
    pub(super) best: Option<Slope>,
    offsets: Vec<Option<f32>>,
}

impl<'a> Search<'a> {
    pub(super) fn new(sizes: &'a [f32]) -> Self {
        Self { sizes, best: None, offsets: Vec::with_capacity(sizes.len()) }
    }

    /// Tries a quantity that is `own` for the job, and `each` for the runs that have it.
    pub(super) fn offer(
        &mut self,
        own: f32,
        each: impl Iterator<Item = Option<f32>>,
        may_fall: bool,
    ) {
        self.offsets.clear();
        self.offsets.extend(each.map(|value| Some(value? - own)));
        let pairs = || self.offsets.iter().zip(self.sizes).filter_map(|(x, &y)| Some(((*x)?, y)));
        let count = pairs().count() as f32;
        if count < LEAST_FOR_SLOPE.max(LEAST_SHARE_FOR_SLOPE * self.sizes.len() as f32) {
            return;
        }
        let sums = pairs().fold((0.0, 0.0), |sums, (x, y)| (sums.0 + x, sums.1 + y));
        let (mean_x, mean_y) = (sums.0 / count, sums.1 / count);
        let (mut xx, mut xy, mut yy) = (1e-6, 0.0, 1e-6);
        for (x, y) in pairs().map(|(x, y)| (x - mean_x, y - mean_y)) {
            (xx, xy, yy) = (xx + x * x, xy + x * y, yy + y * y);
        }
        let gain = -(count - 2.0) * libm::logf(1.0 - (xy * xy / (xx * yy)).min(0.999));
        let least = self.best.as_ref().map_or(LEAST_SLOPE_GAIN, |best| best.gain);
        if gain > least && (may_fall || xy > 0.0) {
            let shifts = self.offsets.iter().map(|x| -xy / xx * x.unwrap_or(mean_x)).collect();
            self.best = Some(Slope { gain, shifts, leverage: mean_x * mean_x / xx });
        }
    }
}
