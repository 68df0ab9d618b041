//! The page of `workflow finish --report`.

use std::ops::Range;

use anyhow::Result;
use planner::workflow::{FinishForecast, Scenario};
use predict_core::Probability;
use predict_core::jobs::Seconds;

use super::result::Outcome;
use super::wording::main_programs;
use crate::page::{Axis, Chart, Colour, Page, Section};
use crate::table::Table;
use crate::units::whole_percent;

/// The points of a curve.
const POINTS: u32 = 200;
const SINCE_START: &str = "since the run's start";

pub(super) fn page(outcome: &Outcome<'_>, source: String) -> Result<Page> {
    let mut page = Page {
        title: "When the workflow finishes".into(),
        source: format!("{source}. {}", outcome.state()),
        answer: outcome.sentences().join(" "),
        ..Page::default()
    };
    let Some(forecast) = outcome.finish.forecast() else { return Ok(page) };
    let plot = Plot::new(outcome, forecast);
    let mut range = Section::new("The range");
    if Outcome::is_thin(forecast) {
        page.caveats.push(Outcome::basis(forecast));
    } else {
        range = range.text(Outcome::basis(forecast));
    }
    range = range.chart(plot.chances())?.chart(plot.tasks_ended())?;
    page.sections.push(outcome.what_if_table().into_iter().fold(range, Section::table));
    page.sections.push(Section::new("The run").chart(plot.programs())?);

    let mut tasks = Table::new(2, ["task", "program", "critical"]);
    for (task, chance) in outcome.critical_tasks(forecast) {
        tasks.row([task.id().into(), task.program().into(), whole_percent(chance)]);
    }
    let meaning = "“Critical” is the chance of being on that path, and “adds” the mean time on it.";
    page.sections.push(
        Section::new("What decides the finish")
            .text(format!("{} {meaning}", Outcome::time_between(forecast)))
            .table(outcome.programs_table(forecast))
            .text("The tasks that have yet to end and are likeliest to be on it:")
            .table(tasks),
    );
    Ok(page)
}

/// The charts share one axis of seconds since the run's start.
struct Plot<'a> {
    outcome: &'a Outcome<'a>,
    forecast: &'a FinishForecast,
    what_if: Option<&'a FinishForecast>,
    length: f64,
}

impl<'a> Plot<'a> {
    fn new(outcome: &'a Outcome<'a>, forecast: &'a FinishForecast) -> Self {
        let what_if = outcome.what_if.as_ref().and_then(|what_if| what_if.finish.forecast());
        let ends = [forecast].into_iter().chain(what_if).map(|it| it.quantile(Probability::P95));
        let last = (ends.max().unwrap_or(outcome.now) - outcome.start).as_f64();
        let deadline = outcome.deadline.map(|deadline| (deadline - outcome.start).as_f64());
        // A far deadline would squeeze the run into a corner.
        let length =
            deadline.filter(|&deadline| deadline < 2.0 * last).map_or(last, |it| it.max(last));
        Self { outcome, forecast, what_if, length: (1.04 * length).max(1.0) }
    }

    fn at(&self, time: Seconds) -> f64 {
        (time - self.outcome.start).as_f64().clamp(0.0, self.length)
    }

    fn times(&self) -> impl Iterator<Item = (f64, Seconds)> {
        let at = |point: u32| self.length * f64::from(point) / f64::from(POINTS);
        (0..=POINTS)
            .map(at)
            .map(|at| (at, self.outcome.start + Seconds::from_f64(at).unwrap_or_default()))
    }

    fn chart(&self, title: &str, y: Axis) -> Chart {
        Chart::new(title, Axis::durations(SINCE_START, 0.0..self.length), y)
    }

    fn mark_moments(&self, chart: &mut Chart, heights: Range<f64>) {
        let now = Some(self.outcome.now).filter(|&now| now > self.outcome.start);
        let deadline = self.outcome.deadline.filter(|&deadline| self.at(deadline) < self.length);
        for (name, time, colour) in [("now", now, Colour::INK), ("deadline", deadline, Colour::RED)]
        {
            if let Some(at) = time.map(|time| self.at(time)) {
                chart.line([(at, heights.start), (at, heights.end)], colour);
                chart.key(name, colour);
            }
        }
    }

    fn chances(&self) -> Chart {
        let mut chart = self.chart("The chance that it has finished", Axis::shares("", 0.0..1.0));
        for (name, forecast, colour) in [
            ("as it is", Some(self.forecast), Colour::BLUE),
            ("what if", self.what_if, Colour::GREEN),
        ] {
            if let Some(forecast) = forecast {
                chart.line(self.times().map(|(at, time)| (at, forecast.chance_by(time))), colour);
                chart.key(name, colour);
            }
        }
        self.mark_moments(&mut chart, 0.0..1.0);
        chart
    }

    fn tasks_ended(&self) -> Chart {
        let FinishForecast { early, likely, late, .. } = self.forecast;
        let [early, likely, late] = [early, likely, late].map(|Scenario { tasks, .. }| {
            let mut ends = Vec::from_iter(tasks.iter().map(|task| task.end));
            ends.sort_unstable();
            move |time: Seconds| ends.partition_point(|&end| end <= time) as f64 / ends.len() as f64
        });
        let mut chart = self.chart("The tasks that have ended", Axis::shares("", 0.0..1.0));
        let band = self.times().map(|(at, time)| {
            let shares = [early(time), likely(time), late(time)];
            (at, shares.into_iter().fold(1.0, f64::min)..shares.into_iter().fold(0.0, f64::max))
        });
        chart.band(&Vec::from_iter(band), Colour::BLUE.tint(0.22));
        chart.line(self.times().map(|(at, time)| (at, likely(time))), Colour::BLUE);
        chart.key("likely", Colour::BLUE);
        chart.key("early to late", Colour::BLUE.tint(0.22));
        self.mark_moments(&mut chart, 0.0..1.0);
        chart
    }

    fn programs(&self) -> Chart {
        let (forecast, programs) = (self.forecast, main_programs(self.forecast));
        let names =
            Axis::names("", programs.iter().map(|program| last_part(&program.name))).downwards();
        let mut chart =
            self.chart("Each program, from its first start to its last end", names).wide();
        let (heights, now) = (-0.6..programs.len() as f64 - 0.4, self.at(self.outcome.now));
        let (finish, later) = (Colour::ORANGE.tint(0.25), Colour::BLUE.tint(0.4));
        chart.rectangle(
            self.at(forecast.lower())..self.at(forecast.upper()),
            heights.clone(),
            finish,
        );
        for (row, program) in (0..).map(f64::from).zip(programs) {
            let mut bar = |span: Range<f64>, half: f64, colour| {
                // A short task must still be seen.
                let end = span.end.max(span.start + self.length / 400.0);
                chart.rectangle(span.start..end, row - half..row + half, colour);
            };
            let likely = forecast.likely.span(program);
            let (start, end) = (self.at(likely.start), self.at(likely.end));
            if program.ended < program.tasks.len() {
                let first = self.at(forecast.early.span(program).start).min(start);
                bar(first.max(now)..self.at(forecast.late.span(program).end).max(end), 0.08, later);
                bar(start.max(now)..end, 0.3, Colour::BLUE);
            }
            if program.ended + program.running > 0 {
                bar(start..end.min(now), 0.3, Colour::GREY);
            }
        }
        if now > 0.0 {
            chart.key("so far", Colour::GREY);
        }
        chart.key("likely", Colour::BLUE);
        chart.key("early to late", later);
        chart.key("the finish, from 10% to 90%", finish);
        self.mark_moments(&mut chart, heights);
        chart
    }
}

/// An axis cuts long names short, and Nextflow's differ only at their ends: `RNASEQ:ALIGN:STAR`.
fn last_part(name: &str) -> &str {
    const LONG: usize = 20;
    let last = name.rsplit([':', '.', '/']).next().filter(|last| last.len() > 3);
    last.filter(|_| name.len() > LONG).unwrap_or(name)
}
