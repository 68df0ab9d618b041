//! The forecasts beyond a series' last row.

use predict_core::series::Outlook;
use serde::Serialize;

use super::clock::Clock;
use crate::table::Table;
use crate::units::{count, figure, or_dash};

#[derive(Serialize)]
pub(super) struct Next {
    steps: usize,
    timestamp: Option<f64>,
    forecast: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
}

/// The cells of a row of `--future`.
type Cells = (Option<String>, Option<f64>, Option<f64>, Option<f64>);

impl Next {
    pub(super) const HEADER: [&str; 4] = ["timestamp", "forecast", "lower", "upper"];

    pub(super) fn new(steps: usize, Outlook { forecast, interval }: Outlook, clock: Clock) -> Self {
        let (lower, upper) = interval.map(|interval| (interval.lower, interval.upper)).unzip();
        Self { steps, timestamp: clock.time(steps), forecast, lower, upper }
    }

    pub(super) fn cells(&self, clock: Clock) -> Cells {
        (self.timestamp.map(|time| clock.cell(time)), self.forecast, self.lower, self.upper)
    }

    pub(super) fn figures(&self) -> [String; 3] {
        [self.forecast, self.lower, self.upper].map(|value| or_dash(value, figure))
    }
}

pub(super) fn table(next: &[Next], clock: Clock) -> Table {
    let mut table = Table::new(2, ["rows ahead", "time", "forecast", "lower", "upper"]);
    for next in next {
        let names = [count(next.steps), or_dash(next.timestamp, |time| clock.label(time))];
        table.row(names.into_iter().chain(next.figures()));
    }
    table
}
