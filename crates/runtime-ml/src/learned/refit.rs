//! What the trees learn of runtimes.

use predict_core::Progress;

use super::features::Gist;
use super::tuning::refit::*;
use crate::Error;
use crate::boost::{Lanes, MEAN, QuantileData, QuantileTrees};
use crate::online::{Recipe, RefitTask, Target, crowding, levels};

/// What each quantile is learned relative to: the anchor, drawn towards the request for the higher
/// ones. Where the neighbours agree the median is not drawn at all, so no stray split can move it,
/// and for a job that is quite regular no quantile is.
fn bases(gist: Gist, levels: Lanes) -> Lanes {
    let slack =
        gist.request().map_or(0.0, |request| gist.irregularity() * (request - gist.anchor()));
    let from = 0.5 - gist.doubt() * (0.5 - LEVEL_OF_ANCHOR);
    let (anchor, mut bases) = (gist.anchor(), levels);
    for base in &mut bases {
        *base = anchor + slack * REQUEST_IN_BOUND * ((*base - from) / (0.9 - from)).clamp(0.0, 1.0);
    }
    bases
}

/// The mean is of seconds, not of their logs. It is learned as a share of this log time.
fn scale_of_mean(gist: Gist) -> f32 {
    gist.anchor()
        + REQUEST_IN_BOUND
            * gist.request().map_or(0.0, |request| (request - gist.anchor()).max(0.0))
}

pub(super) const RECIPE: Recipe = Recipe {
    target: Target::Runtime,
    least_examples: MIN_EXAMPLES,
    due_at_one_in: DUE_AT_ONE_IN,
    fit,
};

/// The log time at each of `levels`, which must be those that `trees` were fitted for.
pub(super) fn predict(trees: &QuantileTrees, row: &[f32], levels: Lanes) -> Lanes {
    let gist = Gist::of(row);
    let (bases, learned) = (bases(gist, levels), trees.predict(row));
    let mut logs: Lanes = std::array::from_fn(|lane| bases[lane] + learned[lane]);
    logs[MEAN] = scale_of_mean(gist) + libm::logf(learned[MEAN].max(1e-3));
    logs
}

fn fit(task: &RefitTask, progress: &mut dyn Progress) -> Result<QuantileTrees, Error> {
    let levels = levels(task.params.bound_level());
    let (rows, crowding) = (task.sample.rows(), crowding(LARGEST_CROWD, CROWDING));
    // The rows lie all over the memory. In a loop that only reads them, the cache misses overlap.
    let gists: Vec<Gist> = rows.iter().map(|row| Gist::of(row)).collect();
    let facts = gists.into_iter().zip(&task.sample.0).map(|(gist, example)| {
        let runtime = example.target;
        let mut targets = bases(gist, levels).map(|base| runtime - base);
        targets[MEAN] = libm::expf(runtime - scale_of_mean(gist)).min(MOST_SHARE);
        let weight = crowding(gist.crowd());
        (targets, weight, weight * libm::expf(LENGTH_IN_MEAN * scale_of_mean(gist)))
    });
    let (targets, weights, mean_weights): (Vec<_>, Vec<_>, Vec<_>) = facts.collect();
    let weigher = task.sample.weigher();
    let mut mean_weights = weigher.weights(mean_weights);
    mean_weights.iter_mut().for_each(|weight| *weight *= MEAN_WEIGHT);
    let data = QuantileData {
        rows: &rows,
        levels,
        targets: &targets,
        weights: &weigher.weights(weights),
        mean_weights: &mean_weights,
        is_censored: &|_| false,
    };
    task.boost(&TREES, data, progress)
}
