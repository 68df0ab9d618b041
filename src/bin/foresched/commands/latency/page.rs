//! The `--report` pages of the latency commands.

use std::ops::Range;

use anyhow::Result;
use bayes_net::spans::CallTree;
use trace_formats::text::printable;

use super::diagnose_result::{DiagnoseResult, MOST_DESCRIBED, describe};
use super::figures::{Figures, Gain, significant, time};
use super::pools::{label, names};
use super::query_result::QueryResult;
use super::what_if_result::{Endpoint, LoadPoint, WhatIfResult, outline};
use crate::page::{Axis, Chart, Colour, Page, Section};
use crate::units::{count, percent};

const MOST_ENDPOINTS: usize = 5;
const MOST_BARS: usize = 10;
const MOST_CALLS: usize = 40;

/// Spans are in seconds, and a table is in a unit that we are not told.
type TimeAxis = fn(&str, Range<f64>) -> Axis;

fn distributions(cases: &[(&str, &Figures, Colour)], scale: TimeAxis) -> Chart {
    let start = cases
        .iter()
        .fold(0.0, |start, case| (case.1.p05 - case.1.sd).min(start).max(case.1.p05.min(0.0)));
    let end = 1.15 * cases.iter().fold(0.0, |end, case| case.1.p99.max(end));
    let mut chart = Chart::new(
        "Requests answered within a time",
        scale("response time", start..end),
        Axis::shares("", 0.0..1.0),
    );
    for &(name, figures, colour) in cases {
        let times = (0..=200).map(|step| start + (end - start) * f64::from(step) / 200.0);
        chart.line(times.map(|time| (time, 1.0 - figures.distribution.exceedance(time))), colour);
        chart.key(name, colour);
    }
    chart
}

fn gains(ranking: &[Gain], factor: f64, scale: TimeAxis) -> Chart {
    let bars: Vec<_> =
        ranking.iter().take(MOST_BARS).map(|gain| (gain.service.clone(), gain.gain)).collect();
    Chart::bars(
        format!("Gain if one service's time were multiplied by {factor}"),
        |range| scale("fall in the mean", range),
        &bars,
    )
}

/// A call's own time is drawn first, and its calls after that.
fn workflow(tree: &CallTree) -> Chart {
    let (sites, calls) = (tree.sites(), tree.outline());
    let spans = tree.timeline();
    let shown = &calls[..calls.len().min(MOST_CALLS)];
    let names =
        (1..).zip(shown).map(|(number, &(at, _))| format!("{number} {}", sites[at].service));
    let end = spans.iter().fold(0.0, |end, span| span.end.max(end));
    let mut chart = Chart::new(
        "The first calls at their mean lengths, each as early as its order allows",
        Axis::durations("", 0.0..end),
        Axis::names("", names).downwards(),
    )
    .wide();
    for (row, &(at, _)) in (0..).map(f64::from).zip(shown) {
        let Range { start, end } = spans[at];
        let own = (end - start) * (sites[at].own / sites[at].duration).min(1.0);
        chart.rectangle(start..end, row - 0.35..row + 0.35, Colour::BLUE.tint(0.3));
        chart.rectangle(start..start + own, row - 0.35..row + 0.35, Colour::BLUE);
    }
    chart.key("own time", Colour::BLUE);
    chart.key("waiting for its calls", Colour::BLUE.tint(0.3));
    chart
}

fn by_load(points: &[LoadPoint], slo: Option<f64>) -> Chart {
    let last = points.last().map_or(1.0, |point| point.load);
    // Near capacity the curve is so steep that it would flatten the rest.
    let top = points.iter().fold(0.0, |top, point| point.p95.max(top)).min(6.0 * points[0].p95);
    let top = 1.05 * top.max(slo.unwrap_or(0.0));
    let mut chart = Chart::new(
        "Response time against load",
        Axis::numbers("times the recorded load", 0.0..last),
        Axis::durations("", 0.0..top),
    );
    let shown = |time: fn(&LoadPoint) -> f64| {
        points.iter().map(move |point| (point.load, time(point))).take_while(move |it| it.1 <= top)
    };
    chart.line(shown(|point| point.mean), Colour::BLUE);
    chart.key("mean", Colour::BLUE);
    chart.line(shown(|point| point.p95), Colour::ORANGE);
    chart.key("p95", Colour::ORANGE);
    if let Some(slo) = slo {
        chart.thin_line([(0.0, slo), (last, slo)], Colour::RED);
        chart.key("objective", Colour::RED);
    }
    chart
}

fn pools(result: &WhatIfResult) -> Result<Section> {
    let section = Section::new("Pools of workers");
    if result.pools.pools_after.is_empty() {
        return Ok(section
            .left_out("No queue was replayed, so a faster service frees no worker for others."));
    }
    let mut bars: Vec<_> =
        result.pools.pools_after.iter().map(|it| (label(it), it.utilisation)).collect();
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    bars.truncate(MOST_BARS);
    let title = if result.is_changed() { "Utilisation after the change" } else { "Utilisation" };
    let chart = Chart::bars(title, |range| Axis::shares("", 0.0..range.end.max(1.0)), &bars);
    section.table(result.pools.table(result.is_changed())).chart(chart)
}

fn change(before: &Figures, after: &Figures, unit: fn(f64) -> String) -> String {
    let [mean, new_mean, tail, new_tail] =
        [before.mean, after.mean, before.p99, after.p99].map(unit);
    format!(
        "the mean response time goes from {mean} to {new_mean}, and the 99th percentile from {tail} to {new_tail}"
    )
}

pub(super) fn what_if(result: &WhatIfResult, source: String) -> Result<Page> {
    let answer = |endpoint: &Endpoint| {
        let (name, before) = (printable(&endpoint.name), &endpoint.before);
        match (&result.changes()[..], endpoint.ranking.first()) {
            ([], _) if !endpoint.unranked.is_empty() => format!(
                "{name} answers in {} on average. The traces do not settle which service is most worth speeding up.",
                time(before.mean)
            ),
            ([], None) => format!("{name} answers in {} on average.", time(before.mean)),
            ([], Some(Gain { service, after, .. })) => format!(
                "{name} would gain most from a faster {}. With its own time multiplied by {}, {}.",
                printable(service),
                result.rank_factor,
                change(before, after, time),
            ),
            (changes, _) => {
                let effect = match (&endpoint.after, &endpoint.declined) {
                    (Some(after), _) => change(before, after, time) + ".",
                    (_, Some(declined)) => {
                        format!("no figure can be given: {}", declined.sentences())
                    }
                    _ => format!("{} would be overloaded.", names(&result.pools.overloaded)),
                };
                format!("For {name} with {}, {effect}", changes.join(" and "))
            }
        }
    };
    let mut sections = Vec::new();
    for endpoint in result.endpoints.iter().take(MOST_ENDPOINTS) {
        let name = printable(&endpoint.name);
        let best = endpoint
            .ranking
            .first()
            .filter(|_| !result.is_changed() && endpoint.unranked.is_empty());
        let after = endpoint.after.as_ref().filter(|_| result.is_changed());
        let cases = [
            Some(("measured", &endpoint.measured, Colour::GREY)),
            result.is_gaussian.then_some(("Gaussian", &endpoint.before, Colour::ORANGE)),
            after.map(|after| ("after", after, Colour::BLUE)),
            best.map(|gain| ("after the best change", &gain.after, Colour::BLUE)),
        ];
        let cases = Vec::from_iter(cases.into_iter().flatten());
        let mut section = Section::new(format!("{name}: {} requests", count(endpoint.requests)))
            .table(result.distributions(endpoint))
            .chart(distributions(&cases, Axis::durations))?;
        if let Some(declined) = &endpoint.declined {
            section = section.text(format!("Declined: {}", declined.sentences()));
        }
        if !endpoint.ranking.is_empty() {
            section =
                section.chart(gains(&endpoint.ranking, result.rank_factor, Axis::durations))?;
        }
        if !endpoint.ranking.is_empty() || !endpoint.unranked.is_empty() {
            section = section.table(result.gains(endpoint));
        }
        for why in endpoint.unranked_reasons() {
            section = section.text(why);
        }
        if endpoint.by_load.len() > 1 {
            section = section.chart(by_load(&endpoint.by_load, result.slo))?;
        }
        if let Some(sentence) = result.highest_load(endpoint) {
            section = section.text(sentence);
        }
        let calls =
            Section::new(format!("{name}: the workflow")).chart(workflow(&endpoint.workflow))?;
        sections.extend([section, calls.table(outline(&endpoint.workflow))]);
    }
    sections.insert(1, pools(result)?);
    let hidden = result.endpoints.len().saturating_sub(MOST_ENDPOINTS);
    let caveat = (hidden > 0).then(|| {
        format!(
            "Quieter endpoints that are not shown: {}. Choose one with --endpoint.",
            count(hidden)
        )
    });
    Ok(Page {
        title: "What if a service or the load changed?".into(),
        source,
        answer: result.endpoints.first().map(answer).unwrap_or_default(),
        caveats: result.pools.caveats().into_iter().chain(caveat).collect(),
        sections,
    })
}

pub(super) fn query(result: &QueryResult, source: String) -> Result<Page> {
    let response = result
        .variables
        .0
        .iter()
        .find(|(name, _)| *name == result.response)
        .map(|(_, figures)| figures);
    let cases = [
        ("measured", result.measured.as_ref(), Colour::GREY),
        ("model, before", result.before.as_ref(), Colour::ORANGE),
        (if result.before.is_some() { "after" } else { "model" }, response, Colour::BLUE),
    ];
    let cases: Vec<_> = cases
        .into_iter()
        .filter_map(|(name, figures, colour)| Some((name, figures?, colour)))
        .collect();
    let section = Section::new("The response time")
        .chart(distributions(&cases, Axis::numbers))?
        .chart(gains(&result.ranking, result.rank_factor, Axis::numbers))?
        .table(result.gains());
    let workflow = Section::new("The workflow")
        .formula(printable(&result.workflow))
        .table(result.distributions());
    let answer = response.map(|after| match &result.before {
        Some(before) => {
            format!("With the services scaled, {}.", change(before, after, significant))
        }
        None => format!(
            "The mean response time is {}, and the 99th percentile {}.",
            significant(after.mean),
            significant(after.p99)
        ),
    });
    let best = result
        .ranking
        .first()
        .map(|best| format!(" From there, a faster {} gains most.", printable(&best.service)));
    Ok(Page {
        title: "What will this workflow's response time be?".into(),
        source: format!("{source}: {} rows", count(result.rows)),
        answer: answer.into_iter().chain(best).collect(),
        caveats: Vec::new(),
        sections: vec![section, workflow],
    })
}

pub(super) fn diagnose(result: &DiagnoseResult, source: String) -> Result<Page> {
    let cases = [
        ("normal", &result.normal.response, Colour::BLUE),
        ("incident", &result.incident.response, Colour::RED),
    ];
    let mut section = Section::new("The two periods")
        .table(result.periods())
        .chart(distributions(&cases, Axis::durations))?;
    let mut answer = format!("Verdict: {}", result.without_suspects());
    let mut causes = None;
    if let Some(first) = result.suspects.first() {
        let bars: Vec<_> = result
            .suspects
            .iter()
            .take(MOST_BARS)
            .map(|suspect| (format!("{} ({})", suspect.service, suspect.cause), suspect.explained))
            .collect();
        section = section
            .chart(Chart::bars(
                "Slowdown that each suspect explains",
                |range| Axis::durations("", range),
                &bars,
            ))?
            .table(result.suspects());
        let (slowdown, share) = (time(result.slowdown), percent(first.share));
        answer = format!("The likeliest cause is {}", describe(first));
        if first.explained > 0.0 {
            answer +=
                &format!(" It explains {share} of the {slowdown} added to the mean response time.");
        }
        let mut described = Section::new("The causes");
        for suspect in result.suspects.iter().take(MOST_DESCRIBED) {
            let traces = suspect.traces.join(", ");
            described = described.text(format!("{} At its worst in: {traces}", describe(suspect)));
        }
        causes = Some(described);
    }
    Ok(Page {
        title: "Which service made us slow?".into(),
        source,
        answer,
        caveats: Vec::new(),
        sections: [section].into_iter().chain(causes).collect(),
    })
}
