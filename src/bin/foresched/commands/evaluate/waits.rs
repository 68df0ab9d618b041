//! `evaluate --target wait`.

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::Result;
use runtime_ml::evaluate::{Partition, WaitEvaluation, WaitScores};
use runtime_ml::study::{LengthScores, Method, MethodWaitScores, Setup, WaitScorecard};
use serde::Serialize;
use trace_formats::jobs::JobLog;
use trace_formats::text::inert_cell;

use crate::context::{Context, usage};
use crate::progress::Bar;
use crate::table::Table;
use crate::units::{count, percent};

type Scored<'a> = (Method, WaitEvaluation<'a>);

/// Refuses the models and the options that are about runtimes.
pub(super) fn check(models: &[Method], has_runtime_options: bool) -> Result<()> {
    match models.iter().find(|model| !Method::FOR_WAITS.contains(model)) {
        Some(model) => {
            Err(usage(format!("{model} does not forecast waits; recent-waits and learned do")))
        }
        None if has_runtime_options => Err(usage(
            "--target wait takes none of --at start, --encoding, --completed-only, --tune, --ablation, --importance and --entropy",
        )),
        None => Ok(()),
    }
}

pub(super) fn score<'a>(
    models: &[Method],
    partition: &Partition<'a>,
    setup: &Setup,
) -> Result<Vec<Scored<'a>>> {
    let score = |&model: &Method| {
        let bar = &mut Bar::new(format!("scoring {model}"));
        Ok((model, model.score_waits(partition, setup, bar)?))
    };
    models.iter().map(score).collect()
}

pub(super) fn write(
    path: &Path,
    scored: &[Scored<'_>],
    log: &JobLog,
    context: &mut Context,
) -> Result<()> {
    let rows = scored.iter().flat_map(|(model, evaluation)| {
        evaluation.forecasts.iter().map(|(job, wait, forecast)| {
            let id = log.id(job.submission.id).map(inert_cell);
            (
                model.to_string(),
                id,
                wait.to_string(),
                forecast.mean(),
                forecast.median(),
                forecast.upper(),
            )
        })
    });
    context.write_csv(path, &["model", "job_id", "wait", "mean", "median", "upper"], rows)
}

#[derive(Serialize)]
pub(super) struct WaitAccuracy {
    target: &'static str,
    #[serde(flatten)]
    card: WaitScorecard,
    /// Whether the table by length is printed. JSON always has it.
    #[serde(skip)]
    by_length: bool,
}

impl WaitAccuracy {
    pub(super) fn new(partition: &Partition<'_>, scored: &[Scored<'_>], by_length: bool) -> Self {
        Self { target: "wait", card: WaitScorecard::new(partition, scored), by_length }
    }
}

const SCORES: [&str; 6] = ["MAE (s)", "log error", "within 1 min", "10 min", "×2", "within bound"];

fn cells(scores: &WaitScores) -> impl Iterator<Item = String> {
    let shares = [
        scores.within_minute,
        scores.within_ten_minutes,
        scores.within_factor_two,
        scores.coverage,
    ];
    [count(scores.mae.round() as u64), format!("{:.3}", scores.log_error)]
        .into_iter()
        .chain(shares.map(percent))
}

impl Display for WaitAccuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (training, test) = (count(self.card.training_jobs), count(self.card.test_jobs));
        writeln!(
            f,
            "Split: {}. Trained on {training} jobs, scored on the waits of {test}.\n",
            self.card.split
        )?;
        let mut table = Table::new(1, ["model"].iter().chain(&SCORES));
        let mut by_length = Table::new(2, ["model", "wait", "jobs"].iter().chain(&SCORES));
        for MethodWaitScores { model, scores, by_length: lengths, .. } in &self.card.models {
            table.row([model.to_string()].into_iter().chain(cells(scores)));
            for LengthScores { length, scores, .. } in lengths {
                by_length.row(
                    [model.to_string(), length.to_string(), count(scores.jobs)]
                        .into_iter()
                        .chain(cells(scores)),
                );
            }
        }
        write!(f, "{table}\n\nThe log error and the factor of two are of the wait plus a minute.")?;
        for MethodWaitScores { model, abstentions, .. } in
            self.card.models.iter().filter(|m| m.abstentions > 0)
        {
            write!(
                f,
                "\n{model} had no forecast for {} jobs; the training median stood in.",
                count(*abstentions)
            )?;
        }
        if self.by_length { write!(f, "\n\n{by_length}") } else { Ok(()) }
    }
}
