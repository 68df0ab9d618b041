//! The scores of some models, as they are printed.

use std::fmt::{self, Display};

use predict_core::jobs::Length;
use runtime_ml::evaluate::{Evaluation, Moment, Partition, Scores, Split};
use serde::Serialize;

use super::Model;
use crate::table::Table;
use crate::units::{count, or_dash, percent};

#[derive(Serialize)]
pub(crate) struct Accuracy {
    split: Split,
    pub(crate) at: Moment,
    training_jobs: usize,
    test_jobs: usize,
    models: Vec<ModelScores>,
    /// Whether the tables by length are printed. JSON always has them.
    #[serde(skip)]
    pub(crate) by_length: bool,
    #[serde(skip)]
    learned_has_advantage: bool,
}

#[derive(Serialize)]
struct ModelScores {
    model: String,
    #[serde(flatten)]
    scores: Scores,
    /// The share of the jobs of 6 hours or more that outran their median.
    long_underestimated: Option<f64>,
    abstentions: usize,
    by_length: Vec<LengthScores>,
}

#[derive(Serialize)]
struct LengthScores {
    length: Length,
    #[serde(flatten)]
    scores: Scores,
}

impl Accuracy {
    pub(crate) fn new(partition: &Partition<'_>, evaluations: &[(Model, Evaluation<'_>)]) -> Self {
        let models = evaluations.iter().map(|(model, evaluation)| ModelScores {
            model: model.to_string(),
            scores: evaluation.scores(),
            long_underestimated: evaluation
                .scores_where(|job| Length::of(job.outcome.runtime) >= Length::VeryLong)
                .map(|scores| scores.underestimated),
            abstentions: evaluation.abstentions,
            by_length: (evaluation.by_length().into_iter())
                .map(|(length, scores)| LengthScores { length, scores })
                .collect(),
        });
        Self {
            split: partition.split(),
            at: Moment::Submission,
            training_jobs: partition.training().count(),
            test_jobs: partition.test().count(),
            models: models.collect(),
            by_length: false,
            learned_has_advantage: partition.split() == Split::Temporal
                && evaluations.iter().any(|(model, _)| *model == Model::Learned),
        }
    }

    pub(crate) fn main_table(&self) -> Table {
        let more = ["too short", "too short, 6 h+", "within bound"];
        let mut table = Table::new(1, ["model"].iter().chain(&MAIN_SCORES).chain(&more));
        for ModelScores { model, scores, long_underestimated, .. } in &self.models {
            let shares = [Some(scores.underestimated), *long_underestimated, scores.coverage];
            let shares = shares.map(|share| or_dash(share, percent));
            table.row([model.clone()].into_iter().chain(main_scores(scores)).chain(shares));
        }
        table
    }
}

/// R², MAE, RMSE and LogMAE as cells.
pub(super) fn main_scores(scores: &Scores) -> [String; 4] {
    let seconds = |error: f64| count(error.round() as u64);
    let r2 = or_dash(scores.r2, |r2| format!("{r2:.3}"));
    [r2, seconds(scores.mae), seconds(scores.rmse), format!("{:.3}", scores.log_mae)]
}

pub(super) const MAIN_SCORES: [&str; 4] = ["R²", "MAE (s)", "RMSE (s)", "LogMAE"];

impl Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (training, test) = (count(self.training_jobs), count(self.test_jobs));
        let at = if self.at == Moment::Start { ", each as it was about to start" } else { "" };
        writeln!(f, "Split: {}. Trained on {training} jobs, scored on {test}{at}.\n", self.split)?;
        writeln!(f, "{}\n", self.main_table())?;

        if self.learned_has_advantage {
            writeln!(
                f,
                "learned goes on refitting as test jobs end, an advantage that paper does not have."
            )?;
        }
        for ModelScores { model, abstentions, .. } in
            self.models.iter().filter(|m| m.abstentions > 0)
        {
            let jobs = count(*abstentions);
            writeln!(f, "{model} had no forecast for {jobs} jobs; the training median stood in.")?;
        }
        if self.by_length {
            let mut table = Table::new(
                2,
                ["model", "runtime", "jobs", "MAE (s)", "mean error (s)", "too short"],
            );
            for ModelScores { model, by_length, .. } in &self.models {
                for LengthScores { length, scores } in by_length {
                    table.row([
                        model.clone(),
                        length.to_string(),
                        count(scores.jobs),
                        count(scores.mae.round() as u64),
                        format!("{:+.0}", scores.bias),
                        percent(scores.underestimated),
                    ]);
                }
            }
            writeln!(f, "\n{table}")?;
        }
        Ok(())
    }
}
