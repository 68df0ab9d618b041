//! The report's pictures of the simulated machine.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;
use planner::compare::Contender;
use predict_core::jobs::Seconds;
use sched_sim::Schedule;
use sched_sim::metrics::Period;

use crate::page::{Axis, Chart, Colour, Section};
use crate::units::{count, duration};

const PERIODS: f64 = 200.0;
/// More boxes than this could not be told apart, and would only make the page large.
const MAX_BOXES: usize = 6_000;

/// What is kept of the simulated schedules, which come from several threads.
#[derive(Default)]
pub(super) struct Pictures {
    site: OnceLock<Timeline>,
    predictive: OnceLock<(Timeline, BusyDay)>,
}

impl Pictures {
    pub(super) fn take(&self, contender: &Contender, schedule: &Schedule<'_>) -> Result<()> {
        if *contender == Contender::SITE {
            _ = self.site.set(Timeline::of(schedule)?);
        } else if *contender == Contender::SITE_PREDICTIVE {
            _ = self.predictive.set((Timeline::of(schedule)?, BusyDay::of(schedule)));
        }
        Ok(())
    }

    pub(super) fn sections(&self) -> Result<Vec<Section>> {
        let (Some(site), Some((predictive, day))) = (self.site.get(), self.predictive.get()) else {
            return Ok(Vec::new());
        };
        Ok(vec![over_time(site, predictive)?, day.section()?])
    }
}

/// What turns a time on the log's clock into one on the site's wall clock, or near enough.
fn wall_clock(schedule: &Schedule<'_>, near: Seconds) -> impl Fn(Seconds) -> f64 + use<> {
    let jobs = schedule.jobs();
    let job = &jobs[jobs.partition_point(|job| job.submission.time < near).min(jobs.len() - 1)]
        .submission;
    let offset = job.local_time - job.time;
    move |time| (time + offset).as_f64()
}

/// A schedule's load and queue while jobs were being submitted, by wall-clock time.
struct Timeline {
    length: Seconds,
    periods: Vec<(f64, Period)>,
}

impl Timeline {
    fn of(schedule: &Schedule<'_>) -> Result<Self> {
        let first = schedule.start();
        let last = schedule
            .jobs()
            .iter()
            .map(|job| job.submission.earliest_start() + job.outcome.runtime)
            .fold(first, Ord::max);
        let length = Seconds::new(((last - first).as_f64() / PERIODS).ceil() as i64);
        let (clock, periods) = (wall_clock(schedule, first), schedule.timeline(length)?);
        Ok(Self {
            length,
            periods: periods
                .into_iter()
                .map(|period| (clock(period.start), period))
                .take(2 * PERIODS as usize)
                .collect(),
        })
    }
}

fn over_time(site: &Timeline, predictive: &Timeline) -> Result<Section> {
    let all = || site.periods.iter().chain(&predictive.periods);
    let times = all().fold(f64::INFINITY..f64::NEG_INFINITY, |span, (time, _)| {
        span.start.min(*time)..span.end.max(*time)
    });
    let longest_queue = all().fold(1.0, |longest, (_, period)| period.queue_length.max(longest));
    let chart = |title, y, figure: fn(&Period) -> f64| {
        let mut chart = Chart::new(title, Axis::dates("", times.clone()), y).wide();
        for (name, timeline, colour) in [
            ("the site as it is", site, Colour::ORANGE),
            ("site-predictive", predictive, Colour::BLUE),
        ] {
            chart.line(
                timeline.periods.iter().map(|(time, period)| (*time, figure(period))),
                colour,
            );
            chart.key(name, colour);
        }
        chart
    };
    Section::new("Load and queue over time")
        .text(format!("Simulated, as means over periods of {}.", duration(site.length.as_f64())))
        .chart(chart(
            "Processors in use, of those that are ever usable",
            Axis::shares("", 0.0..1.0),
            |period| period.load,
        ))?
        .chart(chart("Jobs waiting", Axis::numbers("", 0.0..longest_queue * 1.05), |period| {
            period.queue_length
        }))
}

/// The jobs that ran during the busiest 24 hours of a schedule.
struct BusyDay {
    span: Range<f64>,
    procs: u32,
    /// Time, processors, and the job's wait in seconds. The largest come first.
    boxes: Vec<(Range<f64>, Range<f64>, f64)>,
    left_out: usize,
}

impl BusyDay {
    fn of(schedule: &Schedule<'_>) -> Self {
        // Busy means both full and changing: a day under one huge job would show nothing.
        let first = schedule.jobs()[0].submission.time;
        let mut days = std::collections::BTreeMap::<i64, (f64, f64)>::new();
        for run in schedule.runs() {
            let day = days.entry((run.start - first).whole() / 86_400).or_default();
            let work = run.runtime.min(Seconds::DAY).as_f64() * f64::from(run.job.held_procs());
            *day = (day.0 + 1.0, day.1 + work);
        }
        let busyness = |&(jobs, work): &(f64, f64)| jobs.min(500.0).sqrt() * work;
        let day = days
            .iter()
            .max_by(|a, b| busyness(a.1).total_cmp(&busyness(b.1)))
            .map_or(0, |day| *day.0);
        let (start, end) = (first + Seconds::DAY * day, first + Seconds::DAY * (day + 1));

        let (clock, mut boxes) = (wall_clock(schedule, start), Vec::new());
        let placed = schedule.placements().take_while(|(segment, _)| segment.start < end);
        for (segment, ranges) in placed.filter(|(segment, _)| segment.end > start) {
            let wait = schedule.run(segment.index).map_or(0.0, |run| run.wait().as_f64());
            let time = clock(segment.start.max(start))..clock(segment.end.min(end));
            boxes.extend(
                ranges
                    .iter()
                    .map(|procs| (time.clone(), procs.start.into()..procs.end.into(), wait)),
            );
        }
        let area = |(time, procs, _): &(Range<f64>, Range<f64>, f64)| {
            (time.end - time.start) * (procs.end - procs.start)
        };
        boxes.sort_by(|a, b| area(b).total_cmp(&area(a)));
        let left_out = boxes.len().saturating_sub(MAX_BOXES);
        boxes.truncate(MAX_BOXES);
        let last = boxes.iter().fold(clock(start), |last, part| part.0.end.max(last));
        Self { span: clock(start)..last, procs: schedule.procs(), boxes, left_out }
    }

    fn section(&self) -> Result<Section> {
        let classes = [
            (600.0, "waited under 10 min", Colour::BLUE),
            (21_600.0, "under 6 h", Colour::GREEN),
            (86_400.0, "under a day", Colour::ORANGE),
            (f64::INFINITY, "longer", Colour::RED),
        ];
        let procs = Axis::numbers("processor", 0.0..self.procs.into());
        let mut chart =
            Chart::new("Jobs under site-predictive", Axis::dates("", self.span.clone()), procs)
                .wide();
        classes.iter().for_each(|&(_, name, colour)| chart.key(name, colour));
        for (time, procs, wait) in &self.boxes {
            let colour =
                classes.iter().find(|class| *wait < class.0).map_or(Colour::RED, |class| class.2);
            // The shade follows from the job's times, so its parts match and its neighbours differ.
            let shade = ((time.start + time.end + wait) * 0.618_034).fract().abs();
            chart.rectangle(time.clone(), procs.clone(), colour.tint(0.5 + 0.5 * shade));
        }
        let text = match self.left_out {
            0 => "A box is a job on its processors, and white is idle.".into(),
            small => format!(
                "A box is a job on its processors. White is idle, or one of the {} smallest boxes.",
                count(small)
            ),
        };
        Section::new("A busy day").text(text).chart(chart)
    }
}
