//! The scores of some models, as they are printed.

use std::fmt::{self, Display};

use runtime_ml::evaluate::{Moment, Scores};
use runtime_ml::study::{LengthScores, MethodScores, Scorecard};
use serde::Serialize;

use crate::table::Table;
use crate::units::{count, or_dash, percent};

#[derive(Serialize)]
pub(crate) struct Accuracy {
    #[serde(flatten)]
    pub(super) card: Scorecard,
    /// Whether the tables by length are printed. JSON always has them.
    #[serde(skip)]
    pub(super) by_length: bool,
}

impl From<Scorecard> for Accuracy {
    fn from(card: Scorecard) -> Self {
        Self { card, by_length: false }
    }
}

impl Accuracy {
    pub(crate) fn main_table(&self) -> Table {
        let more = ["too short", "too short, 6 h+", "within bound"];
        let mut table = Table::new(1, ["model"].iter().chain(&MAIN_SCORES).chain(&more));
        for MethodScores { model, scores, long_underestimated, .. } in &self.card.models {
            let shares = [Some(scores.underestimated), *long_underestimated, scores.coverage];
            let shares = shares.map(|share| or_dash(share, percent));
            table.row([model.to_string()].into_iter().chain(main_scores(scores)).chain(shares));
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
        let (training, test) = (count(self.card.training_jobs), count(self.card.test_jobs));
        let at = if self.card.at == Moment::Start { ", each as it was about to start" } else { "" };
        writeln!(
            f,
            "Split: {}. Trained on {training} jobs, scored on {test}{at}.\n",
            self.card.split
        )?;
        writeln!(f, "{}\n", self.main_table())?;

        if self.card.learned_has_advantage() {
            writeln!(
                f,
                "learned goes on refitting as test jobs end, an advantage that paper does not have."
            )?;
        }
        for MethodScores { model, abstentions, .. } in
            self.card.models.iter().filter(|m| m.abstentions > 0)
        {
            let jobs = count(*abstentions);
            writeln!(f, "{model} had no forecast for {jobs} jobs; the training median stood in.")?;
        }
        if self.by_length {
            let mut table = Table::new(
                2,
                ["model", "runtime", "jobs", "MAE (s)", "mean error (s)", "too short"],
            );
            for MethodScores { model, by_length, .. } in &self.card.models {
                for LengthScores { length, scores, .. } in by_length {
                    table.row([
                        model.to_string(),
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
