//! What the trees learn of waits, and how their answers become a forecast.

use predict_core::jobs::Forecast;
use predict_core::{Probability, Progress};

use super::features::{anchor, backlog, crowd};
use super::tuning::*;
use crate::Error;
use crate::boost::{Lanes, QuantileData, QuantileTrees};
use crate::online::{BOUND, MEDIAN, Recipe, RefitTask, Target, crowding, levels, mean_of};

pub(super) fn log_wait(seconds: f32) -> f32 {
    libm::logf(seconds.max(0.0) + OFFSET)
}

/// In whole seconds.
fn seconds(log: f32) -> f64 {
    libm::round(libm::exp(log.into()) - f64::from(OFFSET)).clamp(0.0, 1e10)
}

pub(super) const RECIPE: Recipe = Recipe {
    target: Target::Wait,
    least_examples: MIN_EXAMPLES,
    due_at_one_in: DUE_AT_ONE_IN,
    fit,
};

fn fit(task: &RefitTask, progress: &mut dyn Progress) -> Result<QuantileTrees, Error> {
    let examples = &task.sample.0;
    let (rows, crowding) = (task.sample.rows(), crowding(LARGEST_CROWD, CROWDING));
    let facts = rows.iter().zip(examples).map(|(row, example)| {
        ([example.target - ANCHOR_SHARE * anchor(row); 8], crowding(crowd(row)))
    });
    let (targets, weights): (Vec<Lanes>, Vec<f32>) = facts.collect();
    let data = QuantileData {
        rows: &rows,
        levels: levels(task.params.level),
        targets: &targets,
        weights: &task.sample.weigher().weights(weights),
        // The mean of so skewed a figure is better had from the quantiles.
        mean_weights: &vec![0.0; examples.len()],
        is_censored: &|row| examples[row].is_censored,
    };
    task.boost(&TREES, data, progress)
}

/// The time still to wait, with `margin` on the log of its bound.
pub(super) fn forecast(
    row: &[f32],
    trees: Option<&QuantileTrees>,
    level: Probability,
    margin: f32,
) -> Option<Forecast> {
    let mut logs: Lanes = match trees {
        Some(trees) => trees.predict(row).map(|learned| ANCHOR_SHARE * anchor(row) + learned),
        None => {
            let centre =
                backlog(row).map_or(anchor(row), |backlog| anchor(row).midpoint(log_wait(backlog)));
            // The logistic distribution is near the normal, and has quantiles in closed form.
            levels(level)
                .map(|level| centre + 0.55 * UNFITTED_SPREAD * libm::logf(level / (1.0 - level)))
        }
    };
    logs[BOUND] = logs[BOUND].max(logs[MEDIAN]) + margin;
    let [quantiles @ .., upper, _] = logs.map(seconds);
    Forecast::from_quantiles(
        seconds(libm::logf(mean_of(&logs))),
        quantiles,
        (level, upper),
        f64::INFINITY,
    )
}
