//! The charts and sentences of the `--report` pages.

use anyhow::Result;
use predict_core::Probability;
use predict_core::series::{Outlook, Plan, Replay};

use super::clock::Clock;
use super::reached::Reached;
use crate::page::{Axis, Chart, Colour, Section};
use crate::units::figure;

/// More rows than this are drawn in groups.
const MAX_POINTS: usize = 900;
const CLOSE_UP_ROWS: usize = 200;
/// The most forecasts that are drawn on the way to the horizon.
const PROJECTED_POINTS: usize = 300;

pub(super) fn answer(
    model: &str,
    next: Option<&Outlook>,
    relative_rmse: Option<f64>,
    level: &str,
) -> String {
    let Some((forecast, interval)) = next.and_then(|next| Some((next.forecast?, next.interval)))
    else {
        return format!("The series is too short for {model} to forecast.");
    };
    let band = interval.map(|band| {
        format!(", with a {level} interval from {} to {}", figure(band.lower), figure(band.upper))
    });
    let record = relative_rmse.map(|ratio| {
        format!(" So far its error has been {ratio:.2} times that of repeating the last value.")
    });
    format!(
        "The model {model} forecasts the next value as {}{}.{}",
        figure(forecast),
        band.unwrap_or_default(),
        record.unwrap_or_default()
    )
}

/// The series with its band: the last rows with the forecasts beyond them, and then the whole.
pub(super) fn series(plan: &Plan, replay: &Replay, level: &str) -> Result<Section> {
    let clock = Clock::new(plan.timeline());
    let seen = plan.rows().iter().zip(&replay.outlooks).map(|(row, it)| (row.0, row.1, *it));
    let future = (1..).zip(&replay.ahead).map(|(steps, it)| (clock.position(steps), None, *it));
    let rows: Vec<_> = seen.chain(future).collect();

    let section = Section::new("The series");
    let recent = &rows[plan.rows().len().saturating_sub(CLOSE_UP_ROWS)..];
    let section =
        section.chart(chart("The last rows, and the forecast beyond them", recent, level, None))?;
    if recent.len() == rows.len() {
        Ok(section)
    } else {
        section.chart(chart("All of it", &rows, level, None))
    }
}

/// The series, and its forecast up to the horizon or its way to a threshold.
pub(super) fn projection(
    title: &str,
    plan: &Plan,
    level: Probability,
    reached: Option<&Reached>,
) -> Result<Chart> {
    let unforecast = Outlook { forecast: None, interval: None };
    let mut rows: Vec<_> =
        plan.rows().iter().map(|&(time, value)| (time, value, unforecast)).collect();
    if let Some(reached) = reached {
        rows.extend(reached.path().map(|(time, outlook)| (time, None, outlook)));
    } else {
        let (fitted, clock, horizon) =
            (plan.fit()?, Clock::new(plan.timeline()), plan.settings().horizon);
        let ahead = (1..=horizon).step_by(horizon.div_ceil(PROJECTED_POINTS));
        rows.extend(ahead.map(|steps| (clock.position(steps), None, fitted.outlook(steps))));
    }
    let level = format!("{}%", 100.0 * level.get() as f32);
    Ok(chart(title, &rows, &level, reached.map(|reached| reached.threshold)))
}

/// Where rows are grouped, each group shows its extremes, so that no spike is lost.
fn chart(
    title: &str,
    rows: &[(f64, Option<f64>, Outlook)],
    level: &str,
    threshold: Option<f64>,
) -> Chart {
    let extremes = |values: &mut dyn Iterator<Item = f64>| {
        values
            .map(|value| value..value)
            .reduce(|span, next| span.start.min(next.start)..span.end.max(next.end))
    };
    let (mut band, mut values, mut forecasts) = (Vec::new(), Vec::new(), Vec::new());
    // The forecasts beyond the last value may be few and far apart, so they are grouped on their own.
    let (seen, ahead) =
        rows.split_at(rows.iter().rposition(|row| row.1.is_some()).map_or(0, |at| at + 1));
    let parts = [seen, ahead].into_iter();
    for group in parts.flat_map(|part| part.chunks(part.len().div_ceil(MAX_POINTS).max(1))) {
        let time = group[0].0;
        let bounds = group.iter().filter_map(|row| row.2.interval);
        band.extend(
            extremes(&mut bounds.flat_map(|band| [band.lower, band.upper]))
                .map(|span| (time, span)),
        );
        let span = extremes(&mut group.iter().filter_map(|row| row.1));
        values.extend(span.into_iter().flat_map(|span| [(time, span.start), (time, span.end)]));
        forecasts.extend(group[0].2.forecast.map(|forecast| (time, forecast)));
    }
    let drawn = values
        .iter()
        .chain(&forecasts)
        .map(|point| point.1)
        .chain(threshold)
        .chain(band.iter().flat_map(|(_, span)| [span.start, span.end]));
    let heights = Axis::numbers("", extremes(&mut drawn.into_iter()).unwrap_or(0.0..1.0));
    let span = rows[0].0..rows[rows.len() - 1].0;
    let mut chart = Chart::new(title, Axis::dates_or_numbers(span.clone()), heights).wide();
    chart.band(&band, Colour::BLUE.tint(0.22));
    chart.thin_line(values, Colour::INK);
    chart.thin_line(forecasts, Colour::RED);
    chart.key("value", Colour::INK);
    chart.key("forecast", Colour::RED);
    chart.key(format!("{level} interval"), Colour::BLUE.tint(0.22));
    if let Some(height) = threshold {
        chart.thin_line([(span.start, height), (span.end, height)], Colour::GREY);
        chart.key("threshold", Colour::GREY);
    }
    chart
}
