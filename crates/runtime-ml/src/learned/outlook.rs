//! From a job's history and the trees' quantiles to one distribution.

use predict_core::jobs::{Forecast, Seconds};

use super::ballots::Memory;
use super::features::Gist;
use super::refit::predict;
use super::tuning::blend::*;
use super::votes::Votes;
use crate::boost::{Lanes, MEAN, QuantileTrees};
use crate::log_time::seconds;
use crate::online::LearnedParams;
use crate::online::{BOUND, MEDIAN, levels, mean_of};

/// A distribution in log times.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outlook {
    /// At [`levels`].
    pub(super) quantiles: Lanes,
    pub(super) mean: f32,
    /// The most that it could run; infinite if nothing says.
    pub(super) longest: f32,
}

/// All that a forecast is made from.
pub(super) struct Evidence<'a> {
    pub(super) params: &'a LearnedParams,
    pub(super) row: &'a [f32],
    pub(super) votes: Option<&'a Votes>,
    /// The plain mean of the jobs that are just like it.
    pub(super) mean_of_identical: Option<f32>,
    pub(super) trees: Option<&'a QuantileTrees>,
    pub(super) are_trees_young: bool,
    /// What calibration adds to the bound.
    pub(super) margin: f32,
}

impl Outlook {
    /// No figure is below `age`.
    pub(super) fn in_seconds(&self, params: &LearnedParams, age: Seconds) -> Option<Forecast> {
        let seconds = |log| (seconds(log) - age.as_f64()).max(0.0);
        let [quantiles @ .., upper, _] = self.quantiles.map(seconds);
        let (mean, bound) = (seconds(self.mean), (params.bound_level(), upper));
        let forecast = Forecast::from_quantiles(mean, quantiles, bound, seconds(self.longest))?;
        Some(forecast.after(age).leaning_to(params.centre()))
    }
}

impl Evidence<'_> {
    pub(super) fn outlook(&self) -> Outlook {
        let (gist, levels) = (Gist::of(self.row), levels(self.params.bound_level()));
        let voted = |memory, level| self.votes.map_or(gist.anchor(), |v| v.quantile(memory, level));
        let mut quantiles = match self.trees {
            Some(trees) => predict(trees, self.row, levels),
            None => {
                let mut quantiles = levels.map(|level| voted(Memory::Short, level));
                quantiles[BOUND - 1] = quantiles[BOUND - 1].max(voted(Memory::Long, HIGH_VOTE));
                quantiles[MEDIAN] = gist.anchor();
                quantiles[MEAN] = libm::logf(mean_of(&quantiles));
                quantiles[BOUND] =
                    gist.request().unwrap_or(voted(Memory::Long, HIGH_VOTE) + UNFITTED_SLACK);
                quantiles
            }
        };

        // A request limits a forecast, unless this user's like jobs are seen to pass it.
        let limit = gist.request().map_or(f32::INFINITY, |request| request.max(gist.anchor()));
        let ceiling = limit.max(voted(Memory::Long, HIGH_VOTE));
        if let Some(votes) = self.votes.filter(|_| self.are_trees_young) {
            quantiles[MEDIAN] = votes.near_twins(quantiles[MEDIAN]);
        }
        if let Some(votes) = self.votes {
            votes.sharpen(&mut quantiles[MEDIAN - 1..BOUND - 1], &levels[MEDIAN - 1..]);
        }
        let median = quantiles[MEDIAN].min(limit);
        let upper = quantiles[BOUND].max(median) + self.margin;
        let capped = |log: f32| log.min(ceiling) + PACE_PAST_REQUEST * (log - ceiling).max(0.0);
        // The trees are too coarse for a job whose runtimes all lie close together.
        let finest =
            if gist.irregularity() < 1.0 { voted(Memory::Long, levels[BOUND]) } else { median };
        let upper = capped(upper).max(finest);
        quantiles = quantiles.map(capped);
        (quantiles[MEDIAN], quantiles[BOUND]) = (median, upper.max(median));

        let of_quantiles = mean_of(&quantiles);
        let identical =
            self.mean_of_identical.map_or(of_quantiles, |mean| libm::expf(mean.min(limit)));
        // The trees' mean is a share of the request, so it is coarse on short jobs. The rest reins it in.
        let learned = libm::expf(quantiles[MEAN].min(limit)).min(identical.max(libm::expf(upper)));
        let learned = learned.max(identical.min(libm::expf(median)));
        let parts = [learned, identical, of_quantiles].into_iter().zip(MEAN_SHARES);
        let mean = libm::logf(parts.map(|(part, share)| share * part).sum());
        Outlook { quantiles, mean, longest: ceiling.max(quantiles[BOUND - 1]) + TAIL_PAST_REQUEST }
    }
}
