//! What `forecast` finds of one series, and how it is shown.

use std::fmt::{self, Display};

use anyhow::Result;
use predict_core::Probability;
use predict_core::series::{ModelKind, Outlook, Plan, Replay, Score};
use serde::Serialize;

use super::clock::Clock;
use super::future::{self, Next};
use super::page;
use super::reached::Reached;
use crate::page::{Chart, Page, Section};
use crate::table::Table;
use crate::units::{count, figure, or_dash, percent};

#[derive(Serialize)]
pub(super) struct SingleResult {
    rows: usize,
    gaps: usize,
    horizon: usize,
    level: f64,
    /// The rows in the cycle with which the values were found to repeat.
    period: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) crossing: Option<Reached>,
    pub(super) models: Vec<ModelScore>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) next: Vec<Next>,
    #[serde(skip)]
    pub(super) clock: Clock,
}

#[derive(Serialize)]
pub(super) struct ModelScore {
    model: &'static str,
    scored: u64,
    rmse: Option<f64>,
    mae: Option<f64>,
    relative_rmse: Option<f64>,
    relative_mae: Option<f64>,
    coverage: Option<f64>,
}

impl SingleResult {
    pub(super) fn new(
        plan: &Plan,
        level: Probability,
        scores: &[(ModelKind, Option<Score>)],
        ahead: &[Outlook],
        period: Option<usize>,
    ) -> Self {
        let clock = Clock::new(plan.timeline());
        let baseline = scores.iter().find(|(kind, _)| *kind == ModelKind::Last).and_then(|s| s.1);
        let models = scores.iter().map(|&(kind, score)| {
            let relative = |of: fn(Score) -> f64| {
                Some(of(score?) / of(baseline?)).filter(|ratio| ratio.is_finite())
            };
            ModelScore {
                model: kind.name(),
                scored: score.map_or(0, |score| score.count),
                rmse: score.map(|score| score.rmse),
                mae: score.map(|score| score.mae),
                relative_rmse: relative(|score| score.rmse),
                relative_mae: relative(|score| score.mae),
                coverage: score.and_then(|score| score.coverage),
            }
        });
        Self {
            rows: plan.rows().len(),
            gaps: plan.rows().iter().filter(|row| row.1.is_none()).count(),
            horizon: plan.settings().horizon,
            period,
            crossing: None,
            clock,
            level: level.get(),
            models: models.collect(),
            next: (1..)
                .zip(ahead)
                .map(|(steps, &outlook)| Next::new(steps, outlook, clock))
                .collect(),
        }
    }

    fn scores_table(&self) -> Table {
        let inside = format!("in {} interval", percent(self.level));
        let mut table =
            Table::new(1, ["model", "RMSE", "MAE", "RMSE / last", "MAE / last", &inside]);
        let ratio = |ratio: f64| format!("{ratio:.3}");
        for model in &self.models {
            table.row([
                model.model.into(),
                or_dash(model.rmse, figure),
                or_dash(model.mae, figure),
                or_dash(model.relative_rmse, ratio),
                or_dash(model.relative_mae, ratio),
                or_dash(model.coverage, percent),
            ]);
        }
        table
    }

    /// The `run` is the first model's, and the `projection` leads to the crossing.
    pub(super) fn page(
        &self,
        source: String,
        plan: &Plan,
        run: &Replay,
        projection: Option<Chart>,
    ) -> Result<Page> {
        let (first, level) = (&self.models[0], format!("{}%", 100.0 * self.level as f32));
        let mut sections = Vec::new();
        if let Some(chart) = projection {
            sections.push(Section::new("When is it reached?").chart(chart)?);
        }
        sections.push(page::series(plan, run, &level)?);
        sections.push(Section::new("How good were the forecasts?").table(self.scores_table()));
        if self.next.len() > 1 {
            sections
                .push(Section::new("What comes next").table(future::table(&self.next, self.clock)));
        }
        let next_value =
            || page::answer(first.model, run.ahead.first(), first.relative_rmse, &level);
        Ok(Page {
            title: "What will this series do next?".into(),
            source: format!(
                "{source}: {} rows, of which {} are gaps",
                count(self.rows),
                count(self.gaps)
            ),
            answer: self.crossing_sentence().unwrap_or_else(next_value),
            caveats: Vec::new(),
            sections,
        })
    }

    fn crossing_sentence(&self) -> Option<String> {
        Some(self.crossing.as_ref()?.sentence("the series"))
    }
}

impl Display for SingleResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scored = count(self.models.first().map_or(0, |model| model.scored));
        let (rows, gaps, horizon) = (count(self.rows), count(self.gaps), count(self.horizon));
        writeln!(f, "Rows: {rows}. Gaps: {gaps}. Scored: {scored}, each from {horizon} back.")?;
        if let Some(period) = self.period {
            writeln!(f, "The values repeat every {}.", self.clock.length(period))?;
        }
        writeln!(f, "\n{}", self.scores_table())?;

        if !self.next.is_empty() {
            writeln!(f, "\n{}", future::table(&self.next, self.clock))?;
        }
        if let Some(sentence) = self.crossing_sentence() {
            writeln!(f, "\n{sentence}")?;
        }
        Ok(())
    }
}
