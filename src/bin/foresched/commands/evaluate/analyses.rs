//! The paper's further analyses, as they are asked for and printed.

use std::fmt::{self, Display};

use anyhow::Result;
use predict_core::jobs::Job;
use runtime_ml::evaluate::{Partition, Scores};
use runtime_ml::paper::FeatureGroup;
use runtime_ml::study::{Algorithm, Entropy, Grid, Importance, Setup};
use serde::Serialize;

use super::accuracy::{MAIN_SCORES, main_scores};
use crate::progress::Bar;
use crate::table::Table;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Analyses")]
pub(super) struct AnalysisOptions {
    /// Break the errors down by the jobs' runtimes, or by their waits
    #[arg(long)]
    pub(super) by_length: bool,
    /// Try the paper's 81 settings on the last fifth of the training jobs, and score the best
    #[arg(long)]
    tune: bool,
    /// Score the first fitted model, or paper, on each set of feature groups
    #[arg(long)]
    ablation: bool,
    /// Give the permutation importance of the features of the first fitted model, or of paper
    #[arg(long)]
    importance: bool,
    /// Give the entropy of the log runtimes
    #[arg(long)]
    entropy: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Analyses {
    #[serde(skip)]
    model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tuning: Option<Tuning>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ablation: Vec<Ablated>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    importance: Vec<Importance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    entropy: Option<Entropy>,
}

#[derive(Serialize)]
struct Tuning {
    /// The best first.
    trials: Vec<Trial>,
    best_on_test: Scores,
}

#[derive(Serialize)]
struct Trial {
    depth: usize,
    trees: usize,
    learning_rate: f64,
    l2: f64,
    #[serde(flatten)]
    scores: Scores,
}

#[derive(Serialize)]
struct Ablated {
    groups: Vec<FeatureGroup>,
    #[serde(flatten)]
    scores: Scores,
}

impl AnalysisOptions {
    pub(super) fn are_of_runtimes(&self) -> bool {
        self.tune || self.ablation || self.importance || self.entropy
    }

    pub(super) fn run(
        &self,
        jobs: &[Job],
        partition: &Partition<'_>,
        algorithm: Algorithm,
        setup: &Setup,
    ) -> Result<Analyses> {
        let regressor = &*setup.regressor(algorithm);
        let mut analyses = Analyses { model: algorithm.to_string(), ..Analyses::default() };
        analyses.entropy = self.entropy.then(|| Entropy::of(jobs));
        if self.tune {
            let bar = &mut Bar::new("tuning");
            let runtime_ml::study::Tuning { trials, best_on_test, .. } =
                partition.tune_and_score(&Grid::default(), setup.seed, bar)?;
            let trials = trials.iter().map(|trial| {
                let runtime_ml::boost::BoosterParams { depth, trees, learning_rate, l2, .. } =
                    trial.params;
                Trial { depth, trees, learning_rate, l2, scores: trial.scores }
            });
            analyses.tuning = Some(Tuning { trials: trials.collect(), best_on_test });
        }
        if self.ablation {
            let sets = partition.ablate(regressor, &mut Bar::new("leaving features out"))?;
            analyses.ablation =
                sets.into_iter().map(|(groups, scores)| Ablated { groups, scores }).collect();
        }
        if self.importance {
            let bar = &mut Bar::new("shuffling features");
            let model = partition.fit(regressor, &partition.features(), bar)?;
            analyses.importance = partition.importance(&*model, setup.seed, bar)?;
        }
        Ok(analyses)
    }
}

impl Display for Analyses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Tuning { trials, best_on_test }) = &self.tuning {
            let header = ["scored on", "depth", "trees", "rate", "L2"];
            let mut table = Table::new(1, header.iter().chain(&MAIN_SCORES));
            let validated = trials.iter().take(5).map(|trial| ("validation", trial, &trial.scores));
            for (jobs, trial, scores) in validated.chain([("test", &trials[0], best_on_test)]) {
                let Trial { depth, trees, learning_rate, l2, .. } = trial;
                let settings = [
                    jobs.into(),
                    depth.to_string(),
                    trees.to_string(),
                    learning_rate.to_string(),
                    l2.to_string(),
                ];
                table.row(settings.into_iter().chain(main_scores(scores)));
            }
            writeln!(f, "\nThe best of {} settings of paper\n{table}", trials.len())?;
        }
        if !self.ablation.is_empty() {
            let mut table = Table::new(1, ["features"].iter().chain(&MAIN_SCORES));
            for Ablated { groups, scores } in &self.ablation {
                let names: Vec<String> = groups.iter().map(ToString::to_string).collect();
                table.row([names.join(", ")].into_iter().chain(main_scores(scores)));
            }
            writeln!(f, "\nAblation of {}\n{table}", self.model)?;
        }
        if !self.importance.is_empty() {
            let mut table = Table::new(1, ["feature", "fall in R²", "rise in MAE (s)"]);
            for Importance { feature, r2_fall, mae_rise, .. } in &self.importance {
                table.row([feature.to_string(), format!("{r2_fall:.3}"), format!("{mae_rise:.0}")]);
            }
            writeln!(f, "\nPermutation importance in {}\n{table}", self.model)?;
        }
        if let Some(Entropy { bits, normalised, .. }) = self.entropy {
            writeln!(
                f,
                "\nEntropy of log runtime: {bits:.3} bits, {normalised:.3} of the most possible."
            )?;
        }
        Ok(())
    }
}
