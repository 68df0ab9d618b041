//! What the trees learn of runtimes.

use predict_core::Progress;

use super::features::Row;
use super::tuning::refit::*;
use crate::Error;
use crate::boost::{Lanes, MEAN, QuantileData, QuantileTrees};
use crate::online::{Recipe, RefitTask, Target, levels};

/// What each quantile is learned relative to: the anchor, drawn towards the request for the higher
/// ones. Where the neighbours agree the median is not drawn at all, so no stray split can move it,
/// and for a job that is quite regular no quantile is.
fn bases(row: Row<'_>, levels: Lanes) -> Lanes {
    let slack = row.request().map_or(0.0, |request| row.irregularity() * (request - row.anchor()));
    let from = 0.5 - row.doubt() * (0.5 - LEVEL_OF_ANCHOR);
    levels.map(|level| {
        row.anchor() + slack * REQUEST_IN_BOUND * ((level - from) / (0.9 - from)).clamp(0.0, 1.0)
    })
}

/// The mean is of seconds, not of their logs. It is learned as a share of this log time.
fn scale_of_mean(row: Row<'_>) -> f32 {
    row.anchor()
        + REQUEST_IN_BOUND * row.request().map_or(0.0, |request| (request - row.anchor()).max(0.0))
}

pub(super) const RECIPE: Recipe =
    Recipe { target: Target::Runtime, least_examples: MIN_EXAMPLES, renewal: RENEWAL, fit };

/// The log time at each of `levels`, which must be those that `trees` were fitted for.
pub(super) fn predict(trees: &QuantileTrees, row: Row<'_>, levels: Lanes) -> Lanes {
    let (bases, learned) = (bases(row, levels), trees.predict(row.0));
    let mut logs: Lanes = std::array::from_fn(|lane| bases[lane] + learned[lane]);
    logs[MEAN] = scale_of_mean(row) + libm::logf(learned[MEAN].max(1e-3));
    logs
}

fn fit(task: &RefitTask, progress: &mut dyn Progress) -> Result<QuantileTrees, Error> {
    let levels = levels(task.params.bound_level());
    let crowding = |crowd: f32| libm::powf(crowd.min(LARGEST_CROWD), -CROWDING);
    let rows = || task.sample.0.iter().map(|example| (Row(&example.row), example.target));
    let targets = rows().map(|(row, runtime)| {
        let mut targets = bases(row, levels).map(|base| runtime - base);
        targets[MEAN] = libm::expf(runtime - scale_of_mean(row)).min(MOST_SHARE);
        targets
    });
    let weights = |power: f32| {
        task.sample.weights(|example| {
            let row = Row(&example.row);
            crowding(row.crowd()) * libm::expf(power * scale_of_mean(row))
        })
    };
    let mean_weights: Vec<f32> =
        weights(LENGTH_IN_MEAN).iter().map(|weight| weight * MEAN_WEIGHT).collect();
    let data = QuantileData {
        binned: &task.sample.binned(),
        levels,
        targets: targets.collect(),
        weights: &weights(0.0),
        mean_weights: &mean_weights,
        is_censored: &|_| false,
    };
    task.boost(&TREES, data, progress)
}
