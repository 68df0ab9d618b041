//! `--until`: when a series will reach a value.

use anyhow::Result;
use predict_core::series::{Crossing, Direction, MAX_MAGNITUDE, Plan, Reach};
use serde::Serialize;

use super::clock::Clock;
use super::model::explain;
use crate::units::or_dash;

/// Fewer values than this cannot show a trend.
const LEAST_VALUES: usize = 5;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "When is it full?")]
pub(super) struct UntilOptions {
    /// Say when the series will reach this value
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true, value_parser = parse_threshold)]
    #[arg(conflicts_with_all = ["compare", "by_time"])]
    pub(super) until: Option<f64>,
    /// The way to cross it; a series that is already past it crosses at once [default: from where
    /// the series is now]
    #[arg(long, value_name = "WAY", requires = "until")]
    pub(super) direction: Option<Way>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(super) enum Way {
    Up,
    Down,
}

fn parse_threshold(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|x: &f64| x.abs() <= MAX_MAGNITUDE).ok_or("expected a number within ±1e60")
}

/// A crossing, as times.
#[derive(Serialize)]
pub(super) struct Reached {
    pub(super) threshold: f64,
    pub(super) direction: Way,
    pub(super) median: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
    /// The same in rows ahead.
    pub(super) steps: Steps,
    /// Whether the last value is at or past the threshold.
    already: bool,
    /// The clock of those rows.
    #[serde(skip)]
    pub(super) clock: Clock,
    #[serde(skip)]
    values: usize,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Steps {
    pub(super) median: Option<usize>,
    pub(super) lower: Option<usize>,
    pub(super) upper: Option<usize>,
    searched: usize,
}

impl UntilOptions {
    /// The threshold and when the series reaches it, if that was asked.
    pub(super) fn search(&self, plan: &Plan) -> Result<Option<(f64, Reach)>> {
        let Some(threshold) = self.until else { return Ok(None) };
        let direction = self.direction.map(|way| match way {
            Way::Up => Direction::Up,
            Way::Down => Direction::Down,
        });
        Ok(Some((threshold, plan.reach(threshold, direction).map_err(explain)?)))
    }
}

impl Reached {
    pub(super) fn new(threshold: f64, reach: &Reach, plan: &Plan) -> Self {
        let Crossing { direction, median, lower, upper, .. } = reach.crossing;
        let time = |steps: Option<usize>| reach.timeline.time(steps?);
        Self {
            threshold,
            direction: if direction == Direction::Up { Way::Up } else { Way::Down },
            median: time(median),
            lower: time(lower),
            upper: time(upper),
            steps: Steps { median, lower, upper, searched: reach.searched },
            already: reach.already,
            clock: Clock::new(reach.timeline),
            values: plan.rows().iter().filter(|row| row.1.is_some()).count(),
        }
    }

    /// The answer, about the series called `subject`.
    pub(super) fn sentence(&self, subject: &str) -> String {
        let Self { threshold, clock, steps: Steps { median, lower, upper, searched }, .. } = *self;
        let (side, verb) =
            if self.direction == Way::Up { ("below", "rise") } else { ("above", "fall") };
        let length = |steps| clock.wait(steps).unwrap_or_else(|| "no time".into());
        if self.already {
            return format!("At its last value, {subject} had already reached {threshold}.");
        }
        let Some(median) = median else {
            if self.values < LEAST_VALUES {
                return format!(
                    "There are too few values to say when {subject} will reach {threshold}."
                );
            }
            let risk =
                lower.map(|steps| format!(" Its interval reaches that in {}.", length(steps)));
            return format!(
                "No crossing is in sight: {subject} is {side} {threshold} now, and should stay so for the next {}.{}",
                length(searched),
                risk.unwrap_or_default()
            );
        };
        let range = match (length(lower.unwrap_or(median)), upper) {
            (soonest, Some(latest)) => format!("between {soonest} and {}", length(latest)),
            (soonest, None) => format!("{soonest} at the soonest, and perhaps never"),
        };
        let date = clock.label(median).map(|date| format!(", at {date}")).unwrap_or_default();
        format!("Expect {subject} to {verb} to {threshold} in {}{date} ({range}).", length(median))
    }

    pub(super) const COLUMNS: [&str; 4] = ["crosses", "in", "soonest", "latest"];

    pub(super) fn cells(&self) -> [String; 4] {
        if self.already {
            return ["already", "-", "-", "-"].map(String::from);
        }
        let way = match (self.steps.median, self.direction) {
            (Some(_), Way::Up) => "up",
            (Some(_), Way::Down) => "down",
            (None, Way::Up) => "stays below",
            (None, Way::Down) => "stays above",
        };
        let Steps { median, lower, upper, .. } = self.steps;
        let [median, lower, upper] = [median, lower, upper].map(|steps| {
            or_dash(steps, |steps| self.clock.wait(steps).unwrap_or_else(|| "overdue".into()))
        });
        [way.into(), median, lower, upper]
    }
}
