//! The options that the latency commands share.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bayes_net::kert::SpeedUp;
use bayes_net::spans::SamplingRate;

use crate::context::Context;

#[derive(Debug, clap::Args)]
pub(super) struct Scaling {
    /// Multiply a service's own time: 0.5 is twice as fast
    #[arg(long, value_name = "SERVICE=FACTOR", value_parser = scaling)]
    pub(super) scale: Vec<(String, f64)>,
    /// What scaling a service does to the others
    #[arg(long, value_name = "HOW", value_enum, default_value_t = Effect::Own)]
    speed_up: Effect,
    /// The factor that a ranking tries on each service
    #[arg(long, value_name = "FACTOR", default_value_t = 0.5, value_parser = factor)]
    pub(super) rank_factor: f64,
    /// Also give the chance of a response time above this
    #[arg(long, value_name = "SECONDS", value_parser = threshold)]
    pub(super) slo: Option<f64>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Effect {
    /// No other service changes
    Own,
    /// Services downstream respond as the network's edges say
    Downstream,
    /// The service is observed at the factor times its mean, as in the paper
    Condition,
}

impl Scaling {
    pub(super) fn speed_up(&self) -> SpeedUp {
        match self.speed_up {
            Effect::Own => SpeedUp::Own,
            Effect::Downstream => SpeedUp::Downstream,
            Effect::Condition => SpeedUp::Condition,
        }
    }
}

fn number(text: &str) -> Result<f64, String> {
    let parsed = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    parsed.ok_or_else(|| format!("expected a number such as 0.5, found {text:?}"))
}

pub(super) fn assignment(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.rsplit_once('=').ok_or("expected a name, `=` and a number")?;
    Ok((name.trim().into(), number(value)?))
}

fn scaling(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.rsplit_once('=').ok_or("expected a service, `=` and a factor")?;
    Ok((name.trim().into(), factor(value)?))
}

fn factor(text: &str) -> Result<f64, String> {
    within(text, 1e6, "a factor is from 0 to a million")
}

pub(super) fn load(text: &str) -> Result<f64, String> {
    let load = Some(number(text)?).filter(|load| (1e-6..=1e6).contains(load));
    load.ok_or_else(|| "a load is from a millionth to a million".into())
}

pub(super) fn workers(text: &str) -> Result<(String, usize), String> {
    let (name, value) = text.rsplit_once('=').ok_or("expected a service, `=` and a count")?;
    let count = value.trim().parse().ok().filter(|count| (1..=1_000_000).contains(count));
    Ok((name.trim().into(), count.ok_or("workers are a whole number from 1 to a million")?))
}

pub(super) fn sampling_rate(text: &str) -> Result<SamplingRate, String> {
    SamplingRate::new(number(text)?).map_err(|error| error.to_string())
}

fn threshold(text: &str) -> Result<f64, String> {
    within(text, f64::MAX, "a time is 0 or more")
}

pub(super) fn probability(text: &str) -> Result<f64, String> {
    within(text, 1.0, "a probability is from 0 to 1")
}

fn within(text: &str, largest: f64, rule: &str) -> Result<f64, String> {
    Some(number(text)?).filter(|value| (0.0..=largest).contains(value)).ok_or_else(|| rule.into())
}

/// Writes `text` to `path`, if one was asked for.
pub(super) fn save(
    context: &Context,
    path: Option<&Path>,
    text: impl FnOnce() -> String,
) -> Result<()> {
    path.map_or(Ok(()), |path| context.write(path, |file| Ok(file.write_all(text().as_bytes())?)))
}
