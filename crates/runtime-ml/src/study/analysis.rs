//! What a model relies on, and how uncertain a log's runtimes are.

use predict_core::Progress;
use predict_core::jobs::Job;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use crate::evaluate::{Partition, Scores};
use crate::paper::{Feature, FeatureGroup};
use crate::{Error, Model, Regressor, Table};

const SHUFFLES: usize = 3;
const ENTROPY_BINS: usize = 50;

/// How much worse a model does on the test jobs when one feature's values are shuffled among them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Importance {
    /// The feature.
    pub feature: Feature,
    /// The fall in R², as a mean over three shuffles.
    pub r2_fall: f64,
    /// The rise in the mean absolute error, in seconds.
    pub mae_rise: f64,
}

impl Partition<'_> {
    /// Scores `regressor` on every set of feature groups that is not empty, all of them first.
    /// Progress is counted in fits.
    ///
    /// # Errors
    /// The regressor's, or a cancellation.
    pub fn ablate(
        &self,
        regressor: &dyn Regressor,
        progress: &mut dyn Progress,
    ) -> Result<Vec<(Vec<FeatureGroup>, Scores)>, Error> {
        const SETS: [u8; 7] = [0b111, 0b110, 0b101, 0b011, 0b100, 0b010, 0b001];
        let score = |(done, set): (usize, u8)| {
            let groups: Vec<_> = FeatureGroup::ALL
                .into_iter()
                .filter(|&group| set >> group as u8 & 1 == 1)
                .collect();
            let progress = &mut |_, _| progress.report(done, SETS.len());
            let evaluation =
                self.score_table(regressor, &self.features().only(&groups), progress)?;
            Ok((groups, evaluation.scores()))
        };
        SETS.into_iter().enumerate().map(score).collect()
    }

    /// The permutation importance of every feature, the largest first, in a model that was
    /// [fitted](Self::fit) on all of them.
    ///
    /// # Errors
    /// The model's, or a cancellation.
    pub fn importance(
        &self,
        model: &dyn Model,
        seed: u64,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Importance>, Error> {
        let score =
            |table: &Table| Ok::<_, Error>(self.score_predictions(model.predict(table)?).scores());
        let table = self.test_table(&self.features());
        let intact = score(&table)?;

        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let mut importances = Vec::new();
        for (column, feature) in Feature::ALL.into_iter().enumerate() {
            progress.report(column, Feature::ALL.len())?;
            let mut importance = Importance { feature, r2_fall: 0.0, mae_rise: 0.0 };
            for _ in 0..SHUFFLES {
                let mut shuffled = table.clone();
                match column.checked_sub(table.numbers.len()) {
                    None => shuffled.numbers[column].shuffle(random),
                    Some(column) => shuffled.categories[column].shuffle(random),
                }
                let shuffled = score(&shuffled)?;
                importance.r2_fall +=
                    (intact.r2.unwrap_or(0.0) - shuffled.r2.unwrap_or(0.0)) / SHUFFLES as f64;
                importance.mae_rise += (shuffled.mae - intact.mae) / SHUFFLES as f64;
            }
            importances.push(importance);
        }
        importances.sort_by(|a, b| b.r2_fall.total_cmp(&a.r2_fall));
        Ok(importances)
    }
}

/// The entropy of ln(1 + runtime), over 50 equal bins from the shortest runtime to the longest.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Entropy {
    /// In bits.
    pub bits: f64,
    /// As a share of the most that the bins with jobs could hold; 0 if there is only one.
    pub normalised: f64,
}

impl Entropy {
    /// The entropy of the runtimes of `jobs`.
    pub fn of(jobs: &[Job]) -> Self {
        let logs = || jobs.iter().map(|job| libm::log1p(job.outcome.runtime.as_f64()));
        let (low, high) = (logs().fold(f64::INFINITY, f64::min), logs().fold(0.0, f64::max));
        let mut counts = [0_usize; ENTROPY_BINS];
        for log in logs() {
            let bin = (log - low) / (high - low) * ENTROPY_BINS as f64;
            counts[(bin as usize).min(ENTROPY_BINS - 1)] += 1;
        }
        let shares = || {
            counts.iter().filter(|&&count| count > 0).map(|&count| count as f64 / jobs.len() as f64)
        };
        let bits = shares().fold(0.0, |bits, share| bits - share * libm::log2(share));
        let most = libm::log2(shares().count() as f64);
        Self { bits, normalised: if most > 0.0 { bits / most } else { 0.0 } }
    }
}
