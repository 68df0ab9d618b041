use predict_core::Progress;
use predict_core::jobs::Job;

use crate::boost::BoosterParams;
use crate::evaluate::{Partition, Scores, Split};
use crate::{Error, paper};

/// The settings to try, in every combination. The default is the paper's 81.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Grid {
    /// Depths of the trees.
    pub depths: Vec<usize>,
    /// Numbers of trees. Only the largest costs a fit: the others are its first trees.
    pub trees: Vec<usize>,
    /// Learning rates.
    pub learning_rates: Vec<f64>,
    /// L2 penalties.
    pub l2: Vec<f64>,
}

impl Grid {
    /// Sets [`depths`](Self::depths).
    #[must_use]
    pub fn with_depths(self, depths: Vec<usize>) -> Self {
        Self { depths, ..self }
    }

    /// Sets [`trees`](Self::trees).
    #[must_use]
    pub fn with_trees(self, trees: Vec<usize>) -> Self {
        Self { trees, ..self }
    }

    /// Sets [`learning_rates`](Self::learning_rates).
    #[must_use]
    pub fn with_learning_rates(self, learning_rates: Vec<f64>) -> Self {
        Self { learning_rates, ..self }
    }

    /// Sets [`l2`](Self::l2).
    #[must_use]
    pub fn with_l2(self, l2: Vec<f64>) -> Self {
        Self { l2, ..self }
    }
}

impl Default for Grid {
    fn default() -> Self {
        Self {
            depths: vec![4, 6, 8],
            trees: vec![200, 300, 500],
            learning_rates: vec![0.03, 0.05, 0.1],
            l2: vec![1.0, 3.0, 5.0],
        }
    }
}

/// One point of a [`Grid`], and how it did on the validation jobs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// The settings.
    pub params: BoosterParams,
    /// Its scores.
    pub scores: Scores,
}

/// The trials of a [`Grid`], and how the best of them did on the test jobs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The best first.
    pub trials: Vec<Trial>,
    /// The scores of the best, fitted again on all the training jobs.
    pub best_on_test: Scores,
}

impl Partition<'_> {
    /// [Tunes](Self::tune) the paper's model, and scores the best settings on the test jobs.
    ///
    /// # Errors
    /// Those of [`tune`](Self::tune).
    pub fn tune_and_score(
        &self,
        grid: &Grid,
        seed: u64,
        progress: &mut dyn Progress,
    ) -> Result<Tuning, Error> {
        let trials = self.tune(grid, seed, progress)?;
        let best = trials[0].params.clone().check()?;
        let best_on_test = self.score_table(&best, &self.features(), progress)?.scores();
        Ok(Tuning { trials, best_on_test })
    }

    /// Tries the paper's model at every point of `grid`, and returns the trials by increasing RMSE.
    ///
    /// Each is fitted on the first 80% of the training jobs and scored on the rest of them, so the
    /// test jobs play no part. Progress is counted in trees.
    ///
    /// # Errors
    /// A point that is out of range, too few training jobs to split again, or a cancellation.
    pub fn tune(
        &self,
        grid: &Grid,
        seed: u64,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Trial>, Error> {
        let training: Vec<Job> = self.training().cloned().collect();
        let inner = Split::Temporal.apply(&training, seed).map_err(|error| match error {
            Error::TooShort { needed, found, .. } => {
                Error::TooShort { what: "training jobs to tune on", needed, found }
            }
            other => other,
        })?;
        let (table, runtimes) = inner.training_table(&self.features());
        let validation = inner.test_table(&self.features());

        let trees = grid.trees.iter().copied().max().unwrap_or(0);
        let mut boosters = Vec::new();
        for &depth in &grid.depths {
            for &learning_rate in &grid.learning_rates {
                for &l2 in &grid.l2 {
                    let params =
                        BoosterParams { depth, trees, learning_rate, l2, ..paper::params(seed) };
                    boosters.push(params.check()?);
                }
            }
        }
        Error::require(
            !boosters.is_empty(),
            "the number of points in the grid",
            "at least 1",
            0.0,
        )?;

        let mut trials = Vec::new();
        for (index, booster) in boosters.iter().enumerate() {
            let progress =
                &mut |done, _| progress.report(index * trees + done, boosters.len() * trees);
            let model = booster.fit(&table, &runtimes, progress)?;
            for &trees in &grid.trees {
                let predictions = model.truncated(trees).predict(&validation)?;
                let params = BoosterParams { trees, ..booster.params().clone() };
                trials
                    .push(Trial { params, scores: inner.score_predictions(predictions).scores() });
            }
        }
        trials.sort_by(|a, b| a.scores.rmse.total_cmp(&b.scores.rmse));
        Ok(trials)
    }
}
