//! What `forecast` finds of one series, and how it is shown.

use std::fmt::{self, Display};

use anyhow::Result;
use predict_core::series::{ModelKind, Outlook, Score};
use serde::Serialize;
use trace_formats::series::Point;

use super::model::ModelOptions;
use super::{Outputs, count_gaps, page};
use crate::context::Context;
use crate::page::{Page, Section};
use crate::table::Table;
use crate::units::{count, figure, or_dash, percent};

#[derive(Serialize)]
pub(super) struct Report {
    rows: usize,
    gaps: usize,
    horizon: usize,
    level: f64,
    pub(super) models: Vec<ModelScore>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    next: Vec<Next>,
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

#[derive(Serialize)]
struct Next {
    steps: usize,
    forecast: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
}

impl Next {
    fn new(steps: usize, Outlook { forecast, interval }: Outlook) -> Self {
        let (lower, upper) = interval.map(|interval| (interval.lower, interval.upper)).unzip();
        Self { steps, forecast, lower, upper }
    }
}

impl Report {
    pub(super) fn new(
        points: &[Point<'_>],
        options: &ModelOptions,
        scores: &[(ModelKind, Option<Score>)],
        ahead: &[Outlook],
    ) -> Self {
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
            rows: points.len(),
            gaps: count_gaps(points),
            horizon: options.settings().horizon,
            level: options.level().get(),
            models: models.collect(),
            next: (1..).zip(ahead).map(|(steps, &outlook)| Next::new(steps, outlook)).collect(),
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

    fn next_table(&self) -> Table {
        let mut table = Table::new(1, ["rows ahead", "forecast", "lower", "upper"]);
        for next in &self.next {
            let figures = [next.forecast, next.lower, next.upper].map(|x| or_dash(x, figure));
            table.row([count(next.steps)].into_iter().chain(figures));
        }
        table
    }

    /// Writes the page, if one was asked for. The outlooks are the first model's.
    pub(super) fn save_page(
        &self,
        context: &Context,
        out: &Outputs<'_>,
        points: &[Point<'_>],
        outlooks: &[Outlook],
        ahead: &[Outlook],
    ) -> Result<()> {
        let (Some(path), Some(first)) = (out.page, self.models.first()) else { return Ok(()) };
        let level = format!("{}%", 100.0 * self.level as f32);
        let mut sections = vec![page::series(points, outlooks, ahead, &level)?];
        sections.push(Section::new("How good were the forecasts?").table(self.scores_table()));
        sections.extend(
            (self.next.len() > 1).then(|| Section::new("What comes next").table(self.next_table())),
        );
        let page = Page {
            title: "What will this series do next?".into(),
            source: format!(
                "{}: {} rows, of which {} are gaps",
                context.source(),
                count(self.rows),
                count(self.gaps)
            ),
            answer: page::answer(first.model, ahead.first(), first.relative_rmse, &level),
            caveats: Vec::new(),
            sections,
        };
        page.save(context, path)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scored = count(self.models.first().map_or(0, |model| model.scored));
        let (rows, gaps, horizon) = (count(self.rows), count(self.gaps), count(self.horizon));
        writeln!(f, "Rows: {rows}. Gaps: {gaps}. Scored: {scored}, each from {horizon} back.\n")?;

        writeln!(f, "{}", self.scores_table())?;

        if !self.next.is_empty() {
            writeln!(f, "\n{}", self.next_table())?;
        }
        Ok(())
    }
}
