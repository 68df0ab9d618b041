//! One series: its forecasts under one model, or the scores of all models.

use anyhow::{Context as _, Result};
use predict_core::Progress;
use predict_core::series::{
    AlphaFilter, Backtest, Calibrated, Error, ModelKind, Outlook, Score, TimedPredictor,
    TimedRegression,
};
use trace_formats::series::Point;
use trace_formats::text::inert_cell;

use super::future::Next;
use super::plan::{Plan, found_period, outlook};
use super::projection::Projection;
use super::single_result::Report;
use super::{Forecast, page};
use crate::context::{Context, note, usage};
use crate::progress::Bar;
use crate::units::count;

/// One model's pass over the series.
pub(super) struct Run {
    pub(super) outlooks: Vec<Outlook>,
    score: Option<Score>,
    pub(super) ahead: Vec<Outlook>,
    period: Option<usize>,
}

pub(super) fn forecast(context: &Context, points: &[Point<'_>], command: &Forecast) -> Result<()> {
    let (options, kind) = (&command.model, command.model.kind());
    let plan = plan(command, points, &[kind])?;
    if kind == ModelKind::Seasonal && plan.settings.period.is_none() {
        return Err(usage("the timestamps show no day or week, so seasonal needs --period"));
    }
    let mut run = if options.by_time {
        let line = TimedRegression::new(plan.settings.window)?;
        if kind == ModelKind::Afolr {
            let filter = AlphaFilter::new(line, plan.settings.alpha.unwrap_or_default())?;
            run_by_time(Calibrated::new(filter, options.level()), points, &plan, command.warm_up)?
        } else {
            run_by_time(Calibrated::new(line, options.level()), points, &plan, command.warm_up)?
        }
    } else {
        run_by_row(kind, command, points, &plan)?
    };
    // Gaps at the end are part of the distance to forecast.
    if !options.by_time && points.last().is_some_and(|point| point.value.is_none()) {
        let fitted = plan.fit(options, plan.settings.horizon, points.iter().map(|p| p.value))?;
        run.ahead = (1..=run.ahead.len()).map(|steps| fitted.outlook(steps)).collect();
    }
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
        scores.push((ModelKind::Last, run_by_row(ModelKind::Last, command, points, &plan)?.score));
    }
    let mut report = Report::new(points, options, &plan, &scores, &run.ahead);
    report.period = run.period;
    let mut projection = None;
    if command.until.until.is_some() {
        let seen: Vec<_> = points.iter().map(|point| (point.time, point.value)).collect();
        let far = Projection::new(command, &plan, &seen)?;
        report.crossing = command.until.search(&far)?;
        let (title, crossing) = ("The series, and where it leads", report.crossing.as_ref());
        let draw = |_| page::projection(title, seen.into_iter(), &far, crossing);
        projection = command.report.as_ref().map(draw);
    }
    if let Some(path) = &command.future {
        let rows = report.next.iter().map(|next| next.cells(plan.clock));
        context.write_csv(path, &Next::HEADER, rows)?;
    }
    if let Some(path) = &command.report {
        report.page(context.source(), points, &run, projection)?.save(context, path)?;
    }
    context.print(&report)
}

pub(super) fn compare(context: &Context, points: &[Point<'_>], command: &Forecast) -> Result<()> {
    let plan = plan(command, points, ModelKind::ALL)?;
    let has_season = plan.settings.period.is_some();
    let (mut scores, mut period) = (Vec::new(), None);
    for &kind in ModelKind::ALL.iter().filter(|&&kind| kind != ModelKind::Seasonal || has_season) {
        let run = run_by_row(kind, command, points, &plan)?;
        scores.push((kind, run.score));
        period = period.or(run.period);
    }
    let rmse = |score: &Option<Score>| score.map_or(f64::INFINITY, |score| score.rmse);
    scores.sort_by(|(_, a), (_, b)| rmse(a).total_cmp(&rmse(b)));
    let mut report = Report::new(points, &command.model, &plan, &scores, &[]);
    report.period = period;
    if let Some(path) = &command.report {
        let best = run_by_row(scores[0].0, command, points, &plan)?;
        report.page(context.source(), points, &best, None)?.save(context, path)?;
    }
    if let Some(path) = &command.out {
        let header =
            ["model", "scored", "rmse", "mae", "relative_rmse", "relative_mae", "coverage"];
        context.write_csv(path, &header, &report.models)?;
    }
    context.print(&report)
}

fn plan(command: &Forecast, points: &[Point<'_>], kinds: &[ModelKind]) -> Result<Plan> {
    let times: Vec<_> = points.iter().map(|point| point.time).collect();
    let is_dated = points[0].timestamp.replace(',', ".").parse::<f64>().is_err();
    let plan = Plan::new(&command.model, kinds, &times, is_dated)?;
    let outages = plan.missed.iter().filter(|&&rows| rows > 0).count();
    if outages > 0 {
        note(format_args!("places where rows are missing, taken as gaps: {}", count(outages)));
    }
    Ok(plan)
}

fn run_by_row(
    kind: ModelKind,
    command: &Forecast,
    points: &[Point<'_>],
    plan: &Plan,
) -> Result<Run> {
    let warm_up = command.warm_up.saturating_add(plan.missed.iter().take(command.warm_up).sum());
    let mut backtest =
        Backtest::new(command.model.build(kind, plan.settings)?).with_warm_up(warm_up);
    let mut missed = plan.missed.iter().copied();
    let outlooks = replay(kind.name(), points, |point| {
        for _ in 0..missed.next().unwrap_or(0) {
            backtest.step(None)?;
        }
        backtest.step(point.value)
    })?;
    let model = backtest.predictor();
    let ahead = (1..=model.horizon()).map(|steps| outlook(model, steps)).collect();
    Ok(Run { outlooks, score: backtest.score(), ahead, period: found_period(model) })
}

fn run_by_time(
    model: Calibrated<impl TimedPredictor>,
    points: &[Point<'_>],
    plan: &Plan,
    warm_up: usize,
) -> Result<Run> {
    let mut backtest = Backtest::new(model).with_warm_up(warm_up);
    let outlooks = replay("the line", points, |point| backtest.step_at(point.time, point.value))?;
    let time = plan.clock.time(1).unwrap_or(points[points.len() - 1].time);
    let model = backtest.predictor();
    let next = Outlook { forecast: model.predict_at(time), interval: model.interval_at(time) };
    Ok(Run { outlooks, score: backtest.score(), ahead: vec![next], period: None })
}

fn replay(
    model: &str,
    points: &[Point<'_>],
    mut step: impl FnMut(&Point<'_>) -> Result<Outlook, Error>,
) -> Result<Vec<Outlook>> {
    let mut bar = Bar::new(format!("forecasting with {model}"));
    let mut outlooks = Vec::with_capacity(points.len());
    for chunk in points.chunks(4096) {
        bar.report(outlooks.len(), points.len())?;
        for point in chunk {
            outlooks.push(step(point).with_context(|| format!("line {}", point.line))?);
        }
    }
    Ok(outlooks)
}
