//! The charts and sentences of the `--report` pages.

use anyhow::Result;
use predict_core::series::Outlook;
use trace_formats::series::Point;

use super::plan::Clock;
use super::projection::Projection;
use super::until::Reached;
use crate::page::{Axis, Chart, Colour, Section};
use crate::units::figure;

/// More rows than this are drawn in groups.
const MAX_POINTS: usize = 900;
const CLOSE_UP_ROWS: usize = 200;
/// The most forecasts that are drawn on the way to a crossing.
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
pub(super) fn series(
    points: &[Point<'_>],
    outlooks: &[Outlook],
    ahead: &[Outlook],
    clock: Clock,
    level: &str,
) -> Result<Section> {
    let seen =
        points.iter().zip(outlooks).map(|(point, outlook)| (point.time, point.value, *outlook));
    let future = (1..).zip(ahead).map(|(steps, outlook)| (clock.position(steps), None, *outlook));
    let rows: Vec<_> = seen.chain(future).collect();

    let section = Section::new("The series");
    let recent = &rows[points.len().saturating_sub(CLOSE_UP_ROWS)..];
    let section =
        section.chart(chart("The last rows, and the forecast beyond them", recent, level, None))?;
    if recent.len() == rows.len() {
        Ok(section)
    } else {
        section.chart(chart("All of it", &rows, level, None))
    }
}

/// What has been `seen`, and the forecast up to the horizon or a little past the crossing.
pub(super) fn projection(
    title: &str,
    seen: impl Iterator<Item = (f64, Option<f64>)>,
    Projection { plan, fitted, .. }: &Projection,
    crossing: Option<&Reached>,
) -> Chart {
    let reach = crossing.map(|it| it.steps.median.map_or(plan.missed.len() / 2, |at| at + at / 10));
    let reach = reach.unwrap_or(0).max(plan.settings.horizon);
    let unforecast = Outlook { forecast: None, interval: None };
    let future = (1..=reach).step_by(reach.div_ceil(PROJECTED_POINTS));
    let future = future.map(|steps| (plan.clock.position(steps), None, fitted.outlook(steps)));
    let rows: Vec<_> = seen.map(|(time, value)| (time, value, unforecast)).chain(future).collect();
    let level = format!("{}%", 100.0 * fitted.model.level().get() as f32);
    chart(title, &rows, &level, crossing.map(|crossing| crossing.threshold))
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
    for group in rows.chunks(rows.len().div_ceil(MAX_POINTS)) {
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
