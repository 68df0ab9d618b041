//! What a live predictor has seen, and how right it was.

use predict_core::jobs::{Forecast, Seconds};

/// Counts since a [`Live`](super::Live) predictor was made. They are saved with it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tally {
    /// Jobs that it learned from.
    pub finished: u64,
    /// Jobs that it gave up and has not taken back: their ends never came, or there were too many.
    pub forgotten: u64,
    /// Events whose times were over a week ahead of the others, and were not believed.
    pub far_ahead: u64,
    /// Events whose times were over a day behind the others.
    pub far_behind: u64,
    /// The longest that a job waited once it was eligible.
    pub longest_wait: Seconds,
    /// Of the runtimes that it forecast at submission.
    pub runtimes: Accuracy,
    /// Of those jobs' time limits, taken as forecasts.
    pub limits: Accuracy,
    /// Of the waits that it forecast at submission.
    pub waits: Accuracy,
}

/// Forecasts beside what then happened, as sums.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// How many were scored.
    pub jobs: u64,
    /// The sum of |ln(median / outcome)|, with a second added to runtimes and a minute to waits.
    pub log_error: f64,
    /// How many outcomes were within the bound.
    pub covered: u64,
}

impl Accuracy {
    /// The geometric mean of the factor by which a forecast missed.
    pub fn mean_factor(&self) -> Option<f64> {
        (self.jobs > 0).then(|| libm::exp(self.log_error / self.jobs as f64))
    }

    /// The share of outcomes that were within the bound.
    pub fn coverage(&self) -> Option<f64> {
        (self.jobs > 0).then(|| self.covered as f64 / self.jobs as f64)
    }

    pub(super) fn score(&mut self, forecast: Option<Forecast>, outcome: Seconds, offset: Seconds) {
        let Some(forecast) = forecast else { return };
        let (outcome, offset) = (outcome.as_f64(), offset.as_f64());
        count(&mut self.jobs);
        self.log_error += libm::log((forecast.median() + offset) / (outcome + offset)).abs();
        if outcome <= forecast.upper().unwrap_or(forecast.median()) {
            count(&mut self.covered);
        }
    }
}

/// A loaded count may be any number.
pub(super) fn count(counter: &mut u64) {
    *counter = counter.saturating_add(1);
}
