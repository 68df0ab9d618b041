//! The options of the `learned` predictor, which several commands take.

use anyhow::Result;
use predict_core::Probability;
use runtime_ml::learned::{Learned, LearnedParams};
use runtime_ml::memory::FailureCost;

use crate::context::usage;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Options of the learned predictor")]
pub(crate) struct LearnedOptions {
    /// The share of jobs that should end within their upper bound [default: 0.9]
    #[arg(long, value_name = "SHARE")]
    level: Option<f64>,
    /// How many times worse too short a forecast is than too long a one [default: 1]
    #[arg(long, value_name = "FACTOR")]
    underestimate_cost: Option<f64>,
    /// How many of the latest jobs a refit learns from [default: 50000]
    #[arg(long, value_name = "JOBS")]
    window: Option<usize>,
}

/// The value of `--failure-cost`.
pub(crate) fn failure_cost(text: &str) -> Result<FailureCost, &'static str> {
    let cost = text.parse().ok().and_then(|factor| FailureCost::new(factor).ok());
    cost.ok_or("expected a number from 1 to 1000")
}

impl LearnedOptions {
    /// A predictor that has seen no job yet.
    pub(crate) fn predictor(&self, seed: u64) -> Result<Learned> {
        Learned::new(self.over(LearnedParams::default().with_seed(seed))?).map_err(usage)
    }

    /// `params`, with the options that were given in place of its own.
    pub(crate) fn over(&self, params: LearnedParams) -> Result<LearnedParams> {
        let level = self.level.map_or(Ok(params.level), Probability::new);
        Ok(params
            .with_level(level.map_err(|error| usage(format!("--level: {error}")))?)
            .with_underestimate_cost(self.underestimate_cost.unwrap_or(params.underestimate_cost))
            .with_window(self.window.unwrap_or(params.window)))
    }
}
