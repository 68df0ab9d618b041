//! The options that choose a predictor.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, SpanRelativeTo};
use predict_core::Probability;
use predict_core::series::{Alpha, Extent, Forecaster, ModelKind, PlanError};

use crate::context::{note, usage};
use crate::units::{count, duration};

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
    #[arg(long, value_name = "LENGTH", value_parser = parse_length)]
    period: Option<Extent>,
    /// Forecast and score this far ahead, in rows or as a time such as 24h [default: 1]
    #[arg(long, value_name = "LENGTH", value_parser = parse_length)]
    horizon: Option<Extent>,
    /// The share of values that the intervals contain [default: 0.9]
    #[arg(long, value_name = "P", value_parser = parse_level)]
    level: Option<Probability>,
    /// Fit olr or afolr to the timestamps, not to evenly spaced rows
    #[arg(long, conflicts_with = "horizon")]
    pub(super) by_time: bool,
    /// Take the rows as they are: find no period and no missing rows from the timestamps
    #[arg(long)]
    by_row: bool,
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

fn parse_length(text: &str) -> Result<Extent, &'static str> {
    let seconds = || {
        let span = text.parse::<Span>().or_else(|_| text.to_lowercase().parse()).ok()?;
        let exact = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Some(exact.as_secs_f64()).filter(|&seconds| seconds > 0.0).map(Extent::Seconds)
    };
    let length = text.parse().ok().map(Extent::Rows).or_else(seconds);
    length.ok_or("expected a number of rows, or a length of time such as 90min, 24h, 7d or 2w")
}

/// The error in the words of the command line.
pub(super) fn explain(error: PlanError) -> anyhow::Error {
    match error {
        PlanError::Setting(problem) => usage(problem),
        PlanError::Row { problem, .. } => problem.into(),
        PlanError::NoPace { setting } => usage(format!(
            "the timestamps do not show how far apart the rows are, so give --{setting} in rows"
        )),
        PlanError::Extent { setting, seconds, step, rows, allowed } => usage(format!(
            "--{setting} of {} is {} rows at one every {}, and must be from {} to {}",
            duration(seconds),
            count(rows),
            duration(step),
            allowed.start(),
            count(*allowed.end())
        )),
        other => other.into(),
    }
}

impl ModelOptions {
    pub(super) fn forecaster(&self) -> Forecaster {
        let mut forecaster = Forecaster::default();
        forecaster.model = self.model.unwrap_or(forecaster.model);
        forecaster.window = self.window.unwrap_or(forecaster.window);
        forecaster.alpha = self.alpha;
        forecaster.period = self.period;
        forecaster.horizon = self.horizon.unwrap_or(forecaster.horizon);
        forecaster.level = self.level.unwrap_or(forecaster.level);
        forecaster.by_row = self.by_row;
        forecaster
    }

    pub(super) fn is_for_one_series(&self) -> bool {
        self.horizon.is_some() || self.level.is_some() || self.by_time
    }

    /// Refuses a value out of range before any input is read, and notes options that do nothing.
    pub(super) fn check(&self, is_comparing: bool) -> Result<()> {
        use ModelKind::{Afmv, Afolr, Ewma, Median, Mv, Olr};

        let forecaster = self.forecaster();
        if is_comparing {
            return ModelKind::ALL.iter().try_for_each(|&it| forecaster.check(it)).map_err(usage);
        }
        let kind = forecaster.model;
        if self.by_time && !matches!(kind, Olr | Afolr) {
            return Err(usage("--by-time needs --model olr or afolr"));
        }
        for (option, is_given, is_used) in [
            ("--window", self.window.is_some(), matches!(kind, Mv | Olr | Afmv | Afolr | Median)),
            ("--alpha", self.alpha.is_some(), matches!(kind, Afmv | Afolr | Ewma)),
            ("--period", self.period.is_some(), kind.is_seasonal()),
        ] {
            if is_given && !is_used {
                note(format_args!("the model {kind} does not use {option}"));
            }
        }
        forecaster.check(kind).map_err(usage)
    }
}
