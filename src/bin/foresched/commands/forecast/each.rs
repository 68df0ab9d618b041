//! `--each`: every series of the inputs, in one table and one page.

use std::fmt::{self, Display};

use anyhow::{Context as _, Result};
use predict_core::Progress;
use predict_core::series::{Answer, Direction, Plan};
use rayon::prelude::*;
use serde::Serialize;
use trace_formats::series::NamedSeries;
use trace_formats::text::{inert_cell, printable};

use super::clock::Clock;
use super::future::Next;
use super::model::explain;
use super::reached::Reached;
use super::{Forecast, page};
use crate::context::{Context, note, usage};
use crate::page::{Page, Section};
use crate::progress::Bar;
use crate::table::Table;
use crate::units::{count, figure, or_dash};

/// The most forecasts that are held, over all series.
const MAX_FORECASTS: usize = 10_000_000;
/// The series between two updates of the progress bar.
const BATCH: usize = 256;
const MAX_CHARTS: usize = 12;

#[derive(Serialize)]
struct EachResult<'a> {
    model: &'static str,
    level: f64,
    series: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    rows: usize,
    gaps: usize,
    last: Option<f64>,
    period: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crossing: Option<Reached>,
    next: Vec<Next>,
    #[serde(skip)]
    clock: Clock,
    #[serde(skip)]
    source: &'a NamedSeries,
}

pub(super) fn run(context: &Context, command: &Forecast, all: &[NamedSeries]) -> Result<()> {
    let (mut bar, mut series) = (Bar::new("forecasting the series"), Vec::new());
    let ends = all.iter().filter_map(|one| Some(one.points().last()?.0));
    let (now, mut lone) = (ends.fold(f64::MIN, f64::max), Vec::new());
    let has_pace = |one: &NamedSeries| one.points().len() > 1;
    let any_has_pace = all.iter().any(has_pace);
    for batch in all.chunks(BATCH) {
        bar.report(series.len(), all.len())?;
        let entry = |one| Entry::new(command, one, now, MAX_FORECASTS / all.len());
        // Collected in order, so that the first fault is the same at any thread count.
        let entries: Vec<_> = batch.par_iter().map(entry).collect();
        for (entry, one) in entries.into_iter().zip(batch) {
            match entry {
                // A length of time means nothing for a new series, which must not stop the rest.
                Err(_) if any_has_pace && !has_pace(one) => lone.push(&one.name),
                entry => series.push(entry.with_context(|| format!("the series {:?}", one.name))?),
            }
        }
    }
    drop(bar);
    if let Some(first) = lone.first() {
        note(format_args!(
            "series left out for having one row: {}, such as {first:?}",
            count(lone.len())
        ));
    }
    let forecaster = command.forecaster();
    let report =
        EachResult { model: forecaster.model.name(), level: forecaster.level.get(), series };
    if let Some(caveat) = report.caveat().filter(|_| command.until.direction.is_none()) {
        note(caveat);
    }
    report.write_csv(context, command)?;
    if let Some(path) = &command.report {
        report.page(command, context.source())?.save(context, path)?;
    }
    context.print(&report)
}

fn plan(command: &Forecast, series: &NamedSeries) -> Result<Plan> {
    command.forecaster().plan(series.points(), series.is_dated).map_err(explain)
}

impl<'a> Entry<'a> {
    fn new(
        command: &Forecast,
        source: &'a NamedSeries,
        now: f64,
        max_horizon: usize,
    ) -> Result<Self> {
        let plan = plan(command, source)?;
        if plan.settings().horizon > max_horizon {
            let limit = count(MAX_FORECASTS);
            return Err(usage(format!("the series times the horizon may not pass {limit}")));
        }
        let clock = Clock::new(plan.timeline());
        let mut crossing = command.until.search(&plan, clock.seen_at(now))?;
        // Only a few are drawn, and the page searches those again.
        if let Some(crossing) = &mut crossing {
            crossing.reach.path = Vec::new();
        }
        let fitted = plan.fit().map_err(explain)?;
        let values = source.points().filter_map(|(_, value)| value);
        let next = |steps| Next::new(steps, fitted.outlook(steps), clock);
        Ok(Self {
            name: &source.name,
            rows: source.points().len(),
            gaps: source.points().len() - values.clone().count(),
            last: values.last(),
            period: fitted.period(),
            crossing,
            next: (1..=plan.settings().horizon).map(next).collect(),
            clock,
            source,
        })
    }

    fn answer(&self) -> Option<Answer> {
        self.crossing.as_ref().map(|crossing| crossing.reach.answer)
    }
}

impl<'a> EachResult<'a> {
    /// Those with a date, then those that cannot be judged, then those that are clear. Within each,
    /// the soonest first, and then as in the input.
    fn soonest_first(&self) -> Vec<&Entry<'a>> {
        let key = |entry: &Entry<'_>| {
            let [lower, median, _] =
                entry.crossing.as_ref().map_or([f64::INFINITY; 3], Reached::positions);
            (median, matches!(entry.answer(), Some(Answer::Clear { .. })), lower)
        };
        let mut entries: Vec<_> = self.series.iter().collect();
        entries.sort_by(|a, b| {
            let (a, b) = (key(a), key(b));
            a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)).then(a.2.total_cmp(&b.2))
        });
        entries
    }

    /// Series that are watched in both directions suggest that some have crossed already.
    fn caveat(&self) -> Option<String> {
        let crossings = self.series.iter().filter_map(|entry| entry.crossing.as_ref());
        let falling = crossings.clone().filter(|it| it.reach.direction == Direction::Down).count();
        let (threshold, rising) =
            (crossings.clone().next()?.threshold, crossings.count() - falling);
        (falling > 0 && rising > 0).then(|| {
            format!(
                "series watched for a fall to {threshold}: {}, and for a rise: {}; --direction up or \
                 down puts those that are already past it first",
                count(falling),
                count(rising)
            )
        })
    }

    /// How many series get each answer.
    fn tally(&self) -> String {
        let with = |test: fn(Answer) -> bool| {
            count(self.series.iter().filter(|entry| entry.answer().is_some_and(test)).count())
        };
        format!(
            "Already there: {}. With a date: {}. Too little evidence: {}. Clear for now: {}.",
            with(|answer| answer == Answer::Already),
            with(|answer| matches!(answer, Answer::Date { .. })),
            with(|answer| matches!(answer, Answer::Unknown { .. })),
            with(|answer| matches!(answer, Answer::Clear { .. })),
        )
    }

    fn table(&self) -> Table {
        let has_crossing = self.series.iter().any(|entry| entry.crossing.is_some());
        let header = ["series", "cycle", "last", "ahead", "forecast", "lower", "upper"];
        let crossing_header = Reached::COLUMNS.into_iter().filter(|_| has_crossing);
        let mut table = Table::new(1, header.into_iter().chain(crossing_header));
        for Entry { name, last, period, crossing, next, clock, .. } in self.soonest_first() {
            let cycle = or_dash(*period, |period| clock.length(period));
            let known = [(*name).into(), cycle, or_dash(*last, figure), clock.length(next.len())];
            let figures = next.last().into_iter().flat_map(Next::figures);
            let crossing = crossing.iter().flat_map(Reached::cells);
            table.row(known.into_iter().chain(figures).chain(crossing));
        }
        table
    }

    fn write_csv(&self, context: &Context, command: &Forecast) -> Result<()> {
        if let Some(path) = &command.out {
            let crossing = Reached::CSV_HEADER;
            let rows = self.soonest_first().into_iter().filter_map(|entry| {
                let crossing = entry.crossing.as_ref().map(Reached::csv_cells).unwrap_or_default();
                let furthest = entry.next.last()?.cells(entry.clock);
                Some((inert_cell(entry.name), entry.last, furthest, crossing))
            });
            let header = [&["series", "last"][..], &Next::HEADER, &crossing].concat();
            context.write_csv(path, &header, rows)?;
        }
        if let Some(path) = &command.future {
            let rows = self.series.iter().flat_map(|entry| {
                entry.next.iter().map(|next| (inert_cell(entry.name), next.cells(entry.clock)))
            });
            context.write_csv(path, &[&["series"][..], &Next::HEADER].concat(), rows)?;
        }
        Ok(())
    }

    fn page(&self, command: &Forecast, source: String) -> Result<Page> {
        let entries = self.soonest_first();
        let mut charts = Section::new(if entries.len() > MAX_CHARTS {
            format!("The first {MAX_CHARTS}")
        } else {
            "The series".into()
        });
        for entry in entries.iter().take(MAX_CHARTS) {
            let (plan, level) = (plan(command, entry.source)?, command.forecaster().level);
            let reached = command.until.search(&plan, entry.clock)?;
            let title = printable(entry.name);
            charts = charts.chart(page::projection(&title, &plan, level, reached.as_ref())?)?;
        }
        let answer = match entries.first().and_then(|e| Some((e, e.crossing.as_ref()?))) {
            None => format!("{} series were forecast by {}.", count(entries.len()), self.model),
            Some((first, crossing)) => {
                format!("{} {}", crossing.sentence(&printable(first.name)), self.tally())
            }
        };
        Ok(Page {
            title: "What will these series do next?".into(),
            source,
            answer,
            caveats: self.caveat().into_iter().collect(),
            sections: vec![charts, Section::new("All of them").table(self.table())],
        })
    }
}

impl Display for EachResult<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let crossing = self.series.first().and_then(|entry| entry.crossing.as_ref());
        let order = crossing.map(|it| format!(" The soonest to reach {} first.", it.threshold));
        let total = count(self.series.len());
        writeln!(f, "Series: {total}, forecast by {}.{}\n", self.model, order.unwrap_or_default())?;
        writeln!(f, "{}", self.table())?;
        if crossing.is_some() {
            writeln!(f, "\n{}", self.tally())?;
        }
        Ok(())
    }
}
