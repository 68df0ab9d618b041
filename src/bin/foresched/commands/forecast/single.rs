//! One series: its forecasts under one model, or the scores of all models.

use anyhow::Result;
use predict_core::series::{Forecaster, ModelKind, Outlook, Plan, PlanError, Replay};
use trace_formats::series::Point;
use trace_formats::text::inert_cell;

use super::future::Next;
use super::model::explain;
use super::single_result::SingleResult;
use super::{Forecast, page};
use crate::context::{Context, note, usage};
use crate::progress::Bar;
use crate::units::count;

pub(super) fn forecast(context: &Context, points: &[Point<'_>], command: &Forecast) -> Result<()> {
    let forecaster = command.forecaster();
    let (plan, kind) = (plan(&forecaster, points)?, forecaster.model);
    if kind == ModelKind::Seasonal && plan.settings().period.is_none() {
        return Err(usage("the timestamps show no day or week, so seasonal needs --period"));
    }
    let run = if command.model.by_time {
        plan.replay_by_time(&mut Bar::new("forecasting with the line")).map_err(explain)?
    } else {
        replay(&plan, kind)?
    };
    if let Some(path) = &command.out {
        let mut rows: Vec<_> = points.iter().zip(&run.outlooks).collect();
        rows.sort_by_key(|(point, _)| point.index);
        let rows = rows.into_iter().map(|(point, Outlook { forecast, interval })| {
            let (lower, upper) = interval.map(|interval| (interval.lower, interval.upper)).unzip();
            (inert_cell(point.timestamp), point.value, forecast, lower, upper)
        });
        context.write_csv(path, &["timestamp", "value", "forecast", "lower", "upper"], rows)?;
    }
    let mut scores = vec![(kind, run.score)];
    if kind != ModelKind::Last {
        scores.push((ModelKind::Last, replay(&plan, ModelKind::Last)?.score));
    }
    let mut result = SingleResult::new(&plan, forecaster.level, &scores, &run.ahead, run.period);
    result.crossing = command.until.search(&plan, result.clock)?;
    if let Some(path) = &command.future {
        let rows = result.next.iter().map(|next| next.cells(result.clock));
        context.write_csv(path, &Next::HEADER, rows)?;
    }
    if let Some(path) = &command.report {
        let title = "The series, and where it leads";
        let draw = |reached| page::projection(title, &plan, forecaster.level, Some(reached));
        let projection = result.crossing.as_ref().map(draw).transpose()?;
        result.page(context.source(), &plan, &run, projection)?.save(context, path)?;
    }
    context.print(&result)
}

pub(super) fn compare(context: &Context, points: &[Point<'_>], command: &Forecast) -> Result<()> {
    let forecaster = command.forecaster();
    let plan = plan(&forecaster, points)?;
    let found = plan.compare(&mut Bar::new("comparing the models")).map_err(explain)?;
    let result = SingleResult::new(&plan, forecaster.level, &found.scores, &[], found.period);
    if let Some(path) = &command.report {
        let best = replay(&plan, found.scores[0].0)?;
        result.page(context.source(), &plan, &best, None)?.save(context, path)?;
    }
    if let Some(path) = &command.out {
        let header =
            ["model", "scored", "rmse", "mae", "relative_rmse", "relative_mae", "coverage"];
        context.write_csv(path, &header, &result.models)?;
    }
    context.print(&result)
}

fn plan(forecaster: &Forecaster, points: &[Point<'_>]) -> Result<Plan> {
    let is_dated = points[0].timestamp.replace(',', ".").parse::<f64>().is_err();
    let rows = points.iter().map(|point| (point.time, point.value));
    let plan = forecaster.plan(rows, is_dated).map_err(|error| match error {
        PlanError::Row { row, problem } => {
            anyhow::Error::new(problem).context(format!("line {}", points[row].line))
        }
        other => explain(other),
    })?;
    if let outages @ 1.. = plan.outages() {
        note(format_args!("places where rows are missing, taken as gaps: {}", count(outages)));
    }
    Ok(plan)
}

fn replay(plan: &Plan, kind: ModelKind) -> Result<Replay> {
    plan.replay(kind, &mut Bar::new(format!("forecasting with {kind}"))).map_err(explain)
}
