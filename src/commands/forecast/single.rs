//! One series: its forecasts under one model, or the scores of all models.

use anyhow::{Context as _, Result};
use predict_core::Progress;
use predict_core::series::{
    AlphaFilter, Backtest, Calibrated, Error, ModelKind, Outlook, Predictor, Score, TimedPredictor,
    TimedRegression, missed_steps,
};
use trace_formats::series::Point;
use trace_formats::text::inert_cell;

use super::Outputs;
use super::model::ModelOptions;
use super::single_result::Report;
use crate::context::{Context, note};
use crate::progress::Bar;
use crate::units::count;

/// One model's pass over the series.
struct Run {
    outlooks: Vec<Outlook>,
    score: Option<Score>,
    ahead: Vec<Outlook>,
}

pub(super) fn forecast(
    context: &Context,
    points: &[Point<'_>],
    options: &ModelOptions,
    warm_up: usize,
    out: &Outputs<'_>,
) -> Result<()> {
    let kind = options.kind();
    let missed = missed_rows(points, options, &[kind]);
    let run = if options.by_time {
        let settings = options.settings();
        let line = TimedRegression::new(settings.window)?;
        if kind == ModelKind::Afolr {
            let filter = AlphaFilter::new(line, settings.alpha.unwrap_or_default())?;
            run_by_time(Calibrated::new(filter, options.level()), points, warm_up)?
        } else {
            run_by_time(Calibrated::new(line, options.level()), points, warm_up)?
        }
    } else {
        run_by_row(kind, options, points, &missed, warm_up)?
    };
    if let Some(path) = out.csv {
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
        scores.push((
            ModelKind::Last,
            run_by_row(ModelKind::Last, options, points, &missed, warm_up)?.score,
        ));
    }
    let report = Report::new(points, options, &scores, &run.ahead);
    report.save_page(context, out, points, &run.outlooks, &run.ahead)?;
    context.print(&report)
}

pub(super) fn compare(
    context: &Context,
    points: &[Point<'_>],
    options: &ModelOptions,
    warm_up: usize,
    out: &Outputs<'_>,
) -> Result<()> {
    let missed = missed_rows(points, options, ModelKind::ALL);
    let score = |&kind| Ok((kind, run_by_row(kind, options, points, &missed, warm_up)?.score));
    let mut scores = ModelKind::ALL.iter().map(score).collect::<Result<Vec<_>>>()?;
    let rmse = |score: &Option<Score>| score.map_or(f64::INFINITY, |score| score.rmse);
    scores.sort_by(|(_, a), (_, b)| rmse(a).total_cmp(&rmse(b)));
    let report = Report::new(points, options, &scores, &[]);
    if out.page.is_some() {
        let best = run_by_row(scores[0].0, options, points, &missed, warm_up)?;
        report.save_page(context, out, points, &best.outlooks, &best.ahead)?;
    }
    if let Some(path) = out.csv {
        let header =
            ["model", "scored", "rmse", "mae", "relative_rmse", "relative_mae", "coverage"];
        context.write_csv(path, &header, &report.models)?;
    }
    context.print(&report)
}

/// How many gaps before each row keep a season in phase.
fn missed_rows(points: &[Point<'_>], options: &ModelOptions, kinds: &[ModelKind]) -> Vec<usize> {
    let is_timed = !options.by_row && !points.iter().all(|point| is_date_code(point.timestamp));
    let Some(period) = options.period_for(kinds).filter(|_| is_timed) else {
        return vec![0; points.len()];
    };
    let missed = missed_steps(&points.iter().map(|point| point.time).collect::<Vec<_>>(), period);
    let outages = missed.iter().filter(|&&rows| rows > 0).count();
    if outages > 0 {
        note(format_args!("places where rows are missing, taken as gaps: {}", count(outages)));
    }
    missed
}

/// Whether `text` is like `20240131` or `202401`, which as numbers jump at a month's or year's end.
fn is_date_code(text: &str) -> bool {
    let has_year = text.starts_with("20") || (text.starts_with("19") && text.len() != 10);
    has_year && matches!(text.len(), 6 | 8 | 10 | 12 | 14) && text.parse::<u64>().is_ok()
}

fn run_by_row(
    kind: ModelKind,
    options: &ModelOptions,
    points: &[Point<'_>],
    missed: &[usize],
    warm_up: usize,
) -> Result<Run> {
    let warm_up = warm_up.saturating_add(missed.iter().take(warm_up).sum());
    let mut backtest = Backtest::new(options.build(kind)?).with_warm_up(warm_up);
    let mut missed = missed.iter().copied();
    let outlooks = replay(kind.name(), points, |point| {
        for _ in 0..missed.next().unwrap_or(0) {
            backtest.step(None)?;
        }
        backtest.step(point.value)
    })?;
    let model = backtest.predictor();
    let next = |steps| Outlook {
        forecast: model.predict_ahead(steps),
        interval: model.interval_ahead(steps),
    };
    Ok(Run { outlooks, score: backtest.score(), ahead: (1..=model.horizon()).map(next).collect() })
}

fn run_by_time(
    model: Calibrated<impl TimedPredictor>,
    points: &[Point<'_>],
    warm_up: usize,
) -> Result<Run> {
    let mut backtest = Backtest::new(model).with_warm_up(warm_up);
    let outlooks = replay("the line", points, |point| backtest.step_at(point.time, point.value))?;
    // The next row is expected after the mean spacing of the others.
    let (first, last) = (points[0].time, points[points.len() - 1].time);
    let time = last + (last - first) / (points.len() - 1).max(1) as f64;
    let model = backtest.predictor();
    let next = Outlook { forecast: model.predict_at(time), interval: model.interval_at(time) };
    Ok(Run { outlooks, score: backtest.score(), ahead: vec![next] })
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
