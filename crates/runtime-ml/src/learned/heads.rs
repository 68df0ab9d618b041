//! The three boosted models behind a forecast, and the task that fits them.

use std::sync::Arc;

use predict_core::Progress;

use super::LearnedParams;
use super::features::{FEATURES, Row};
use super::outlook::LogForecast;
use super::window::{Example, Window};
use crate::Error;
use crate::boost::{BoostedTrees, BoosterParams, Loss};
use crate::trees::Binned;

const BINS: usize = 64;
/// The newest example of a window weighs e to this power times as much as the oldest.
const RECENCY: f64 = 0.5;
/// The jobs of a burst tend to share one fate, so each weighs as its size to minus this power.
const CROWDING: f64 = 0.4;

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "[crate::boost::SavedTrees; 3]"))]
pub(super) struct Heads([BoostedTrees; 3]);

/// What the bound is learned relative to: mostly the request, drawn towards the anchor.
fn bound_base(row: &Row) -> f32 {
    0.25 * row.anchor() + 0.75 * row.request().unwrap_or(row.anchor())
}

impl Heads {
    pub(super) fn predict(&self, row: &Row) -> Option<LogForecast> {
        let [mean, median, upper] =
            self.0.each_ref().map(|head| Some(head.predict_row(row.values(), &[]).ok()? as f32));
        Some(LogForecast {
            mean: libm::logf(mean?),
            median: row.anchor() + median?,
            upper: bound_base(row) + upper?,
        })
    }
}

#[cfg(feature = "serde")]
impl TryFrom<[crate::boost::SavedTrees; 3]> for Heads {
    type Error = crate::LoadError;

    fn try_from(saved: [crate::boost::SavedTrees; 3]) -> Result<Self, Self::Error> {
        let shape = crate::table::Shape { numbers: FEATURES, categories: 0 };
        let suit = saved.iter().all(|head| head.shape == shape && head.tree_count() <= 1_000);
        Self::Error::unless(suit, "a head has the wrong shape")?;
        let [mean, median, upper] = saved.map(BoostedTrees::try_from);
        Ok(Self([mean?, median?, upper?]))
    }
}

/// The work of one refit, to be run on any thread.
#[derive(Clone, Debug)]
pub struct RefitTask {
    pub(super) params: LearnedParams,
    pub(super) window: Window,
    /// How many jobs had finished when it was handed out.
    pub(super) finished: u64,
}

/// What a [`RefitTask`] learned, for [`Learned::install`](super::Learned::install).
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Refit {
    pub(super) heads: Arc<Heads>,
    pub(super) finished: u64,
}

impl RefitTask {
    /// Fits new models. The only error is a cancellation. Progress is counted in trees.
    pub fn run(self, progress: &mut dyn Progress) -> Result<Refit, Error> {
        let rows = self.window.len();
        let columns = self.window.columns();
        let binned = Binned::new(rows, FEATURES, BINS, |feature| &columns[feature]);
        drop(columns);
        let weight = |(index, example): (usize, &Example)| {
            let recency = libm::exp(RECENCY * index as f64 / rows as f64);
            recency * libm::pow(1.0 + f64::from(example.row.active_twins()), -CROWDING)
        };
        let mut weights: Vec<f64> = self.window.iter().enumerate().map(weight).collect();
        let mean_weight = weights.iter().sum::<f64>() / rows as f64;
        weights.iter_mut().for_each(|weight| *weight /= mean_weight);

        let seed = self.params.seed ^ self.finished;
        let head = |loss, trees, learning_rate, l2| BoosterParams {
            loss,
            trees,
            learning_rate,
            l2,
            row_fraction: 0.5,
            seed,
            ..Default::default()
        };
        let quantile = |level| Loss::Quantile { level, smoothing: 0.1 };
        let mean = head(Loss::Tweedie { power: 1.15 }, 40, 0.12, 30.0);
        let median = head(quantile(self.params.centre()), 128, 0.3, 10.0);
        let upper = head(quantile(self.params.level), 50, 0.5, 3.0);

        let (mut done, total) = (0, mean.trees + median.trees + upper.trees);
        let mut fit = |params: BoosterParams, target: fn(&Example) -> f32| {
            let targets: Vec<f64> = self.window.iter().map(|e| target(e).into()).collect();
            let before = done;
            done += params.trees;
            let progress = &mut |trees, _| progress.report(before + trees, total);
            params.check()?.fit_binned(&binned, FEATURES, &targets, &weights, progress)
        };
        let heads = Heads([
            fit(mean, |example| libm::expf(example.runtime))?,
            fit(median, |example| example.runtime - example.row.anchor())?,
            fit(upper, |example| example.runtime - bound_base(&example.row))?,
        ]);
        Ok(Refit { heads: Arc::new(heads), finished: self.finished })
    }
}
