//! What the predictors that learn as jobs go by share: those of runtimes and of waits.

mod calibration;
mod fair_turns;
mod learner;
mod params;
mod recent_map;
mod row_writer;
#[cfg(feature = "serde")]
pub(crate) mod saved;
mod window;

use predict_core::Probability;
use predict_core::jobs::{Forecast, JobId, Label};

use crate::boost::Lanes;

pub(crate) use calibration::{Calibration, Pace, Watched};
pub(crate) use learner::{Learner, Recipe, Target};
pub use learner::{Refit, RefitTask};
pub use params::LearnedParams;
pub(crate) use recent_map::RecentMap;
pub(crate) use row_writer::RowWriter;
pub(crate) use window::{Example, Sample, Window, crowding};

/// The trees learn the quantiles at [`Forecast::LEVELS`], then the bound, then the mean.
pub(crate) const BOUND: usize = Forecast::LEVELS.len();
pub(crate) const MEDIAN: usize = 2;

/// The level of each lane of the trees.
pub(crate) fn levels(bound: Probability) -> Lanes {
    let other = |lane| if lane == BOUND { bound.get() } else { 0.5 };
    std::array::from_fn(|lane| Forecast::LEVELS.get(lane).copied().unwrap_or(other(lane)) as f32)
}

/// The mean of a distribution of log times. Each quantile stands for the levels nearest its own.
pub(crate) fn mean_of(quantiles: &Lanes) -> f32 {
    const SHARES: [f32; BOUND] = [0.15, 0.225, 0.225, 0.175, 0.135, 0.09];
    SHARES.iter().zip(quantiles).map(|(share, &quantile)| share * libm::expf(quantile)).sum()
}

/// A number from 0 to 1 that the seed, the job and the `purpose` decide.
pub(crate) fn draw(seed: u64, job: JobId, purpose: u64) -> f32 {
    (Label::from_number(seed).and(job.0).and(purpose).get() >> 40) as f32 / (1 << 24) as f32
}
