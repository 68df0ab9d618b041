//! `--until`: when a series will reach a value.

use anyhow::Result;
use predict_core::series::{Direction, MAX_MAGNITUDE, Plan};

use super::clock::Clock;
use super::model::explain;
use super::reached::Reached;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "When is it full?")]
pub(super) struct UntilOptions {
    /// Say when the series will reach this value
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true, value_parser = parse_threshold)]
    #[arg(conflicts_with_all = ["compare", "by_time"])]
    pub(super) until: Option<f64>,
    /// The way to cross it; a series that is already past it crosses at once [default: from where
    /// the series is now, unless it has come through the value]
    #[arg(long, value_name = "WAY", requires = "until")]
    pub(super) direction: Option<Way>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Way {
    Up,
    Down,
}

fn parse_threshold(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|x: &f64| x.abs() <= MAX_MAGNITUDE).ok_or("expected a number within ±1e60")
}

impl UntilOptions {
    /// When the series reaches the threshold, if that was asked.
    pub(super) fn search(&self, plan: &Plan, clock: Clock) -> Result<Option<Reached>> {
        let Some(threshold) = self.until else { return Ok(None) };
        let direction = self.direction.map(|way| match way {
            Way::Up => Direction::Up,
            Way::Down => Direction::Down,
        });
        let mut reach = plan.reach(threshold, direction).map_err(explain)?;
        reach.answer = reach.answer.after_silence(clock.behind);
        Ok(Some(Reached { threshold, reach, clock }))
    }
}
