//! `evaluate --target wait`.

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::Result;
use predict_core::jobs::Length;
use runtime_ml::evaluate::{Partition, Split, WaitEvaluation, WaitScores};
use runtime_ml::learned::RefitAtOnce;
use runtime_ml::wait::{LearnedWaits, RecentWaits};
use serde::Serialize;
use trace_formats::jobs::JobLog;
use trace_formats::text::inert_cell;

use super::{Model, Setup};
use crate::context::{Context, usage};
use crate::progress::Bar;
use crate::table::Table;
use crate::units::{count, percent};

pub(super) const MODELS: [Model; 2] = [Model::RecentWaits, Model::Learned];

type Scored<'a> = (Model, WaitEvaluation<'a>);

/// Refuses the models and the options that are about runtimes.
pub(super) fn check(models: &[Model], has_runtime_options: bool) -> Result<()> {
    match models.iter().find(|model| !MODELS.contains(model)) {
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
    models: &[Model],
    partition: &Partition<'a>,
    setup: &Setup,
) -> Result<Vec<Scored<'a>>> {
    let score = |&model: &Model| {
        let bar = &mut Bar::new(format!("scoring {model}"));
        let evaluation = if model == Model::Learned {
            partition.score_waits(&mut RefitAtOnce(LearnedWaits::from(setup.learned.clone())), bar)
        } else {
            partition.score_waits(&mut RecentWaits::default(), bar)
        };
        Ok((model, evaluation?))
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
pub(super) struct Accuracy {
    target: &'static str,
    split: Split,
    training_jobs: usize,
    test_jobs: usize,
    models: Vec<ModelScores>,
    /// Whether the table by length is printed. JSON always has it.
    #[serde(skip)]
    by_length: bool,
}

#[derive(Serialize)]
struct ModelScores {
    model: String,
    #[serde(flatten)]
    scores: WaitScores,
    abstentions: usize,
    by_length: Vec<LengthScores>,
}

#[derive(Serialize)]
struct LengthScores {
    length: Length,
    #[serde(flatten)]
    scores: WaitScores,
}

impl Accuracy {
    pub(super) fn new(partition: &Partition<'_>, scored: &[Scored<'_>], by_length: bool) -> Self {
        let models = scored.iter().map(|(model, evaluation)| ModelScores {
            model: model.to_string(),
            scores: evaluation.scores(),
            abstentions: evaluation.abstentions,
            by_length: evaluation
                .by_length()
                .into_iter()
                .map(|(length, scores)| LengthScores { length, scores })
                .collect(),
        });
        Self {
            target: "wait",
            split: partition.split(),
            training_jobs: partition.training().count(),
            test_jobs: scored.first().map_or(0, |(_, evaluation)| evaluation.forecasts.len()),
            models: models.collect(),
            by_length,
        }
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

impl Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (training, test) = (count(self.training_jobs), count(self.test_jobs));
        writeln!(
            f,
            "Split: {}. Trained on {training} jobs, scored on the waits of {test}.\n",
            self.split
        )?;
        let mut table = Table::new(1, ["model"].iter().chain(&SCORES));
        let mut by_length = Table::new(2, ["model", "wait", "jobs"].iter().chain(&SCORES));
        for ModelScores { model, scores, by_length: lengths, .. } in &self.models {
            table.row([model.clone()].into_iter().chain(cells(scores)));
            for LengthScores { length, scores } in lengths {
                by_length.row(
                    [model.clone(), length.to_string(), count(scores.jobs)]
                        .into_iter()
                        .chain(cells(scores)),
                );
            }
        }
        write!(f, "{table}\n\nThe log error and the factor of two are of the wait plus a minute.")?;
        for ModelScores { model, abstentions, .. } in
            self.models.iter().filter(|m| m.abstentions > 0)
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
