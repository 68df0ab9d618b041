//! The options that choose a predictor.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use predict_core::Probability;
use predict_core::series::{Alpha, Calibrated, Model, ModelKind, ModelSettings};

use super::length::Length;
use crate::context::{note, usage};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The model")]
pub(super) struct ModelOptions {
    /// The predictor; auto is a mixture that tunes itself [default: auto]
    #[arg(long, value_name = "NAME", value_parser = model_parser(), ignore_case = true)]
    model: Option<ModelKind>,
    /// Values in the window of mv, olr, afmv, afolr and median [default: 5]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// The weight of the newest value, from 0 to 1; for afmv and afolr also `fitted` or `stdev`
    /// [default: fitted; for ewma 0.3]
    #[arg(long, value_name = "A", value_parser = parse_alpha, allow_negative_numbers = true)]
    alpha: Option<Alpha>,
    /// The seasonal cycle, in rows or as a time such as 24h [default: a day or a week, as the
    /// timestamps and the values show]
    #[arg(long, value_name = "LENGTH")]
    pub(super) period: Option<Length>,
    /// Forecast and score this far ahead, in rows or as a time such as 24h [default: 1]
    #[arg(long, value_name = "LENGTH")]
    pub(super) horizon: Option<Length>,
    /// The share of values that the intervals contain [default: 0.9]
    #[arg(long, value_name = "P", value_parser = parse_level)]
    level: Option<Probability>,
    /// Fit olr or afolr to the timestamps, not to evenly spaced rows
    #[arg(long, conflicts_with = "horizon")]
    pub(super) by_time: bool,
    /// Take the rows as they are: find no period and no missing rows from the timestamps
    #[arg(long)]
    pub(super) by_row: bool,
}

fn model_parser() -> impl TypedValueParser<Value = ModelKind> {
    PossibleValuesParser::new(ModelKind::ALL.iter().map(|kind| kind.name())).try_map(|n| n.parse())
}

fn parse_alpha(text: &str) -> Result<Alpha, &'static str> {
    match text {
        "fitted" => Ok(Alpha::Fitted),
        "stdev" => Ok(Alpha::Deviation),
        number => number.parse().map(Alpha::Fixed).or(Err("expected a number, fitted or stdev")),
    }
}

fn parse_level(text: &str) -> Result<Probability> {
    Ok(Probability::new(text.parse()?)?)
}

pub(super) fn is_seasonal(kind: ModelKind) -> bool {
    matches!(kind, ModelKind::Auto | ModelKind::Best | ModelKind::Seasonal)
}

impl ModelOptions {
    pub(super) fn kind(&self) -> ModelKind {
        self.model.unwrap_or_default()
    }

    pub(super) fn level(&self) -> Probability {
        self.level.unwrap_or(Probability::P90)
    }

    /// The settings that need no timestamps. A `Plan` has the rest.
    pub(super) fn settings(&self) -> ModelSettings {
        let defaults = ModelSettings::default();
        ModelSettings::default()
            .with_window(self.window.unwrap_or(defaults.window))
            .with_alpha(self.alpha)
            .with_period(self.period.and_then(Length::stated_rows))
            .with_horizon(self.horizon.and_then(Length::stated_rows).unwrap_or(defaults.horizon))
    }

    pub(super) fn is_for_one_series(&self) -> bool {
        self.horizon.is_some() || self.level.is_some() || self.by_time
    }

    /// The predictor `kind` with intervals. An EWMA that is only there for comparison keeps its
    /// default where the filters are told to choose their own α.
    pub(super) fn build(
        &self,
        kind: ModelKind,
        mut settings: ModelSettings,
    ) -> Result<Calibrated<Model>> {
        if kind == ModelKind::Ewma && self.kind() != kind {
            settings.alpha.take_if(|alpha| !matches!(alpha, Alpha::Fixed(a) if *a > 0.0));
        }
        let calibrate = |model| Calibrated::with_horizon(model, self.level(), settings.horizon);
        kind.build(&settings).and_then(calibrate).map_err(usage)
    }

    /// Refuses a value out of range before any input is read, and notes options that do nothing.
    pub(super) fn check(&self, is_comparing: bool) -> Result<()> {
        use ModelKind::{Afmv, Afolr, Ewma, Median, Mv, Olr};

        if is_comparing {
            return ModelKind::ALL
                .iter()
                .try_for_each(|&kind| self.build(kind, self.settings()).map(drop));
        }
        let kind = self.kind();
        if self.by_time && !matches!(kind, Olr | Afolr) {
            return Err(usage("--by-time needs --model olr or afolr"));
        }
        for (option, is_given, is_used) in [
            ("--window", self.window.is_some(), matches!(kind, Mv | Olr | Afmv | Afolr | Median)),
            ("--alpha", self.alpha.is_some(), matches!(kind, Afmv | Afolr | Ewma)),
            ("--period", self.period.is_some(), is_seasonal(kind)),
        ] {
            if is_given && !is_used {
                note(format_args!("the model {kind} does not use {option}"));
            }
        }
        self.build(kind, self.settings()).map(drop)
    }
}
