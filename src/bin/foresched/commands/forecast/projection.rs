//! The model that is followed far ahead, for which a step must be a fixed length of time.

use anyhow::Result;
use predict_core::series::evenly_spaced;

use super::Forecast;
use super::length::Length;
use super::plan::{Fitted, Plan};

pub(super) struct Projection {
    pub(super) plan: Plan,
    pub(super) fitted: Fitted,
    /// Whether its steps are the series' own rows.
    pub(super) is_by_row: bool,
    pub(super) last_value: Option<f64>,
    pub(super) values: usize,
}

impl Projection {
    /// `plan` is that of the `points`, which are in time order.
    pub(super) fn new(
        command: &Forecast,
        plan: &Plan,
        points: &[(f64, Option<f64>)],
    ) -> Result<Self> {
        let known = points.iter().filter_map(|point| point.1);
        let options = &command.model;
        let goes_by_rows = options.by_row || matches!(options.period, Some(Length::Rows(_)));
        let steps = plan.missed.iter().skip(1).map(|gaps| gaps + 1).sum::<usize>();
        let step = plan.clock.step.filter(|_| !goes_by_rows);
        let grid = step.and_then(|step| evenly_spaced(points, step * steps as f64));
        let plan = match &grid {
            Some(grid) => {
                let times: Vec<f64> = grid.iter().map(|point| point.0).collect();
                Plan::new(options, &[options.kind()], &times, plan.clock.is_dated)?
            }
            None => plan.clone(),
        };
        let horizon = command.until.horizon(&plan).unwrap_or(plan.settings.horizon);
        let values = grid.as_deref().unwrap_or(points).iter().map(|point| point.1);
        let fitted = plan.fit(options, horizon, values)?;
        Ok(Self {
            plan,
            fitted,
            is_by_row: grid.is_none(),
            last_value: known.clone().next_back(),
            values: known.count(),
        })
    }
}
