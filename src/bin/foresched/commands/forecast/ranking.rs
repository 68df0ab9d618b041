//! Several sites: which will have the most room, or answer soonest.

use std::fmt::{self, Display};
use std::num::NonZeroUsize;

use anyhow::{Context as _, Result, ensure};
use predict_core::Progress;
use predict_core::sites::{Criterion, Probe, SiteProfiles, usual_stale_after};
use serde::Serialize;
use trace_formats::series::{Point, Series};
use trace_formats::text::{inert_cell, printable};

use super::Forecast;
use super::model::explain;
use crate::context::{Context, note, usage};
use crate::page::{Axis, Chart, Page, Section};
use crate::progress::Bar;
use crate::table::Table;
use crate::units::{count, figure, or_dash, percent};

/// The most sites times the window or period, which bounds the memory of the profiles.
const MAX_REMEMBERED_VALUES: usize = 10_000_000;
/// A column with one of these in its name holds times, of which less is better.
const TIME_WORDS: [&str; 7] = ["time", "wait", "latency", "delay", "response", "rtt", "second"];
/// These words name what is free, and outrank the next, which name what is in use.
const FREE_WORDS: [&str; 5] = ["free", "idle", "avail", "spare", "unused"];
const LOAD_WORDS: [&str; 7] = ["util", "usage", "used", "load", "busy", "percent", "%"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Ranking sites")]
pub(super) struct RankOptions {
    /// What the values are [default: time or load if the column's name says so, otherwise cores]
    #[arg(long, value_name = "BY")]
    rank: Option<Quantity>,
    /// Show only the best N sites
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Also give each site's probability of supplying N cores
    #[arg(long, value_name = "N")]
    need: Option<u32>,
    /// Leave out sites with no value in the table's last SECONDS [default: ten usual intervals]
    #[arg(long, value_name = "SECONDS")]
    stale_after: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Quantity {
    /// Free cores: the most is best
    Cores,
    /// Response time or wait: the least is best
    Time,
    /// Use or load: the least is best
    Load,
}

impl RankOptions {
    pub(super) fn is_requested(&self) -> bool {
        self.rank.is_some()
            || self.top.is_some()
            || self.need.is_some()
            || self.stale_after.is_some()
    }

    pub(super) fn run(
        &self,
        context: &Context,
        series: &Series,
        points: &[Point<'_>],
        command: &Forecast,
    ) -> Result<()> {
        let sites = series.sites().len();
        ensure!(sites > 0, "the table has no column of sites; name one with --column site=NAME");
        let mut forecaster = command.forecaster();
        let first_site = points.iter().filter(|point| point.site == points[0].site);
        // Probes need not keep a steady pace, so only a period that was given is used.
        forecaster.by_row = true;
        let plan = forecaster.plan(first_site.map(|point| (point.time, None)), true);
        let settings = plan.map_err(explain)?.settings().with_looks_far(false);
        if sites.saturating_mul(settings.window.max(settings.period.unwrap_or(0)))
            > MAX_REMEMBERED_VALUES
        {
            let limit = count(MAX_REMEMBERED_VALUES);
            return Err(usage(format!(
                "the sites times the window or period may not pass {limit}"
            )));
        }
        let quantity = self.quantity(series)?;
        let stale_after = self.stale_after.unwrap_or_else(|| {
            usual_stale_after(points.iter().map(|point| (point.site, point.time)))
        });
        let predictor = forecaster.model.build(&settings)?;
        let mut profiles = SiteProfiles::new(predictor, stale_after).map_err(usage)?;

        let (mut bar, mut now) = (Bar::new("profiling the sites"), 0.0);
        for (done, point) in points.iter().enumerate() {
            if done.is_multiple_of(4096) {
                bar.report(done, points.len())?;
            }
            now = point.time;
            let recorded =
                profiles.record(point.site.unwrap_or(""), now, &quantity.probe(point.value));
            recorded.with_context(|| format!("line {}", point.line))?;
        }
        drop(bar);

        let top = profiles.top(self.top.map_or(sites, usize::from), quantity.criterion(), now)?;
        let ranking = top.iter().zip(1..).map(|(ranked, rank)| Place {
            rank,
            site: ranked.site,
            forecast: ranked.score,
            probability: self.need.and_then(|cores| ranked.profile.supply_probability(cores)),
        });
        let report = Ranking {
            rows: points.len(),
            gaps: points.iter().filter(|point| point.value.is_none()).count(),
            model: forecaster.model.name(),
            rank_by: quantity,
            need: self.need,
            sites: ranking.collect(),
            stale: profiles.stale(now).copied().collect(),
        };
        if let Some(path) = &command.out {
            let rows = report
                .sites
                .iter()
                .map(|p| (p.rank, inert_cell(p.site), p.forecast, p.probability));
            context.write_csv(path, &["rank", "site", "forecast", "probability"], rows)?;
        }
        if let Some(path) = &command.report {
            report.page(&context.source())?.save(context, path)?;
        }
        context.print(&report)
    }

    fn quantity(&self, series: &Series) -> Result<Quantity> {
        match (self.rank, self.need) {
            (Some(Quantity::Time | Quantity::Load), Some(_)) => {
                return Err(usage("--need goes with --rank cores"));
            }
            (Some(quantity), _) => return Ok(quantity),
            (None, Some(_)) => return Ok(Quantity::Cores),
            (None, None) => {}
        }
        let name = series.value_name().unwrap_or("").to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has(&TIME_WORDS) {
            return Ok(Quantity::Time);
        } else if has(&FREE_WORDS) {
            return Ok(Quantity::Cores);
        }
        let is_cpu = name.split(|c: char| !c.is_alphabetic()).any(|word| word == "cpu");
        let (quantity, other) = if has(&LOAD_WORDS) || is_cpu {
            (Quantity::Load, "cores")
        } else {
            (Quantity::Cores, "load")
        };
        let (order, meaning) = quantity.words();
        note(format_args!(
            "the values were taken as {meaning}, with the {order} first; --rank {other} turns that \
             round, and --each forecasts every series"
        ));
        Ok(quantity)
    }
}

impl Quantity {
    fn probe(self, value: Option<f64>) -> Probe {
        match self {
            _ if value.is_none() => Probe::FAILED,
            Self::Cores => Probe { free_cores: value, ..Probe::default() },
            Self::Time | Self::Load => Probe { response_time: value, ..Probe::default() },
        }
    }

    /// Which end is best, and of what.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Cores => ("most", "free cores"),
            Self::Time => ("least", "time"),
            Self::Load => ("least", "load"),
        }
    }

    fn criterion(self) -> Criterion {
        match self {
            Self::Cores => Criterion::FreeCores,
            Self::Time | Self::Load => Criterion::ResponseTime,
        }
    }
}

#[derive(Serialize)]
struct Ranking<'a> {
    rows: usize,
    gaps: usize,
    model: &'static str,
    rank_by: Quantity,
    need: Option<u32>,
    sites: Vec<Place<'a>>,
    stale: Vec<&'a str>,
}

#[derive(Serialize)]
struct Place<'a> {
    rank: usize,
    site: &'a str,
    forecast: f64,
    probability: Option<f64>,
}

impl Ranking<'_> {
    fn table(&self) -> Table {
        let heading = self.rank_by.words().1;
        let chance = self.need.map(|cores| format!("chance of {cores}"));
        let mut table =
            Table::new(2, ["rank", "site", heading].into_iter().chain(chance.as_deref()));
        for place in &self.sites {
            let chance = self.need.map(|_| or_dash(place.probability, percent));
            let cells = [count(place.rank), place.site.into(), figure(place.forecast)];
            table.row(cells.into_iter().chain(chance));
        }
        table
    }

    fn page(&self, source: &str) -> Result<Page> {
        let (order, heading) = self.rank_by.words();
        let bars: Vec<_> =
            self.sites.iter().take(10).map(|place| (place.site.into(), place.forecast)).collect();
        let chart = Chart::bars("The best sites", |range| Axis::numbers(heading, range), &bars);
        let best = |place: &Place<'_>| {
            format!(
                "{} should have the {order} {heading}: {}.",
                printable(place.site),
                figure(place.forecast)
            )
        };
        let stale = (!self.stale.is_empty())
            .then(|| format!("Stale, and not ranked: {}.", printable(&self.stale.join(", "))));
        Ok(Page {
            title: "Which site should get the next job?".into(),
            source: format!("{source}: {} rows, forecast by {}", count(self.rows), self.model),
            answer: self.sites.first().map_or("No site has a recent value.".into(), best),
            caveats: stale.into_iter().collect(),
            sections: vec![Section::new("The ranking").chart(chart)?.table(self.table())],
        })
    }
}

impl Display for Ranking<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (order, heading) = self.rank_by.words();
        let (rows, gaps) = (count(self.rows), count(self.gaps));
        writeln!(
            f,
            "Rows: {rows}. Gaps: {gaps}. The {order} {heading} first, by {}.\n",
            self.model
        )?;
        writeln!(f, "{}", self.table())?;
        if !self.stale.is_empty() {
            writeln!(f, "\nStale, and not ranked: {}", printable(&self.stale.join(", ")))?;
        }
        Ok(())
    }
}
