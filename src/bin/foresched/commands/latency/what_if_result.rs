//! What `latency what-if` finds, and how it is printed.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use bayes_net::spans::{CallTree, HighestLoad, ResponseRange};
use serde::Serialize;
use trace_formats::text::printable;

use super::declines::Declined;
use super::figures::{Figures, Gain, time};
use super::pools::{Pools, names};
use super::traces::Reading;
use crate::table::Table;
use crate::units::{count, or_dash, percent, to_digits};

/// The terminal shows this many endpoints, services and levels of a tree; the files have them all.
const MOST_ENDPOINTS: usize = 10;
const MOST_SERVICES: usize = 15;
const DEEPEST_INDENT: usize = 30;

#[derive(Debug, Serialize)]
pub(super) struct WhatIfResult {
    pub(super) read: Reading,
    pub(super) scale: Vec<(String, f64)>,
    pub(super) load: f64,
    pub(super) workers: Vec<(String, usize)>,
    pub(super) slo: Option<f64>,
    pub(super) slo_share: f64,
    pub(super) rank_factor: f64,
    #[serde(flatten)]
    pub(super) pools: Pools,
    /// The busiest first.
    pub(super) endpoints: Vec<Endpoint>,
    #[serde(skip)]
    pub(super) is_gaussian: bool,
    #[serde(skip)]
    pub(super) prints_trees: bool,
}

#[derive(Debug, Serialize)]
pub(super) struct Endpoint {
    pub(super) name: String,
    pub(super) requests: usize,
    /// The root spans' durations.
    pub(super) measured: Figures,
    /// The model's response time without the change. Only the Gaussian's is not the measured one.
    pub(super) before: Figures,
    /// `None` if it is overloaded or declined.
    pub(super) after: Option<Figures>,
    pub(super) range: Option<ResponseRange>,
    pub(super) declined: Option<Declined>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) highest_load: Option<HighestLoad>,
    /// For a page.
    #[serde(skip)]
    pub(super) by_load: Vec<LoadPoint>,
    /// Empty if anything is changed, unless a page needs it.
    pub(super) ranking: Vec<Gain>,
    pub(super) unranked: Vec<Unranked>,
    pub(super) workflow: CallTree,
}

/// A service whose gain the traces do not settle.
#[derive(Debug, Serialize)]
pub(super) struct Unranked {
    pub(super) service: String,
    pub(super) declined: Declined,
}

#[derive(Debug)]
pub(super) struct LoadPoint {
    pub(super) load: f64,
    pub(super) mean: f64,
    pub(super) p95: f64,
}

impl Endpoint {
    /// Why services are missing from the ranking: a sentence or two for each reason.
    pub(super) fn unranked_reasons(&self) -> Vec<String> {
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        for Unranked { service, declined } in &self.unranked {
            reasons.entry(declined.why()).or_default().push(service);
        }
        let say = |(why, services)| format!("No gain is given for {}: {why}", names(services));
        reasons.into_iter().take(MOST_SERVICES).map(say).collect()
    }

    pub(super) fn cases(&self) -> impl Iterator<Item = (&'static str, &Figures)> {
        let after = self.after.as_ref().map(|after| ("after", after));
        [("measured", &self.measured), ("before", &self.before)].into_iter().chain(after)
    }
}

impl Display for WhatIfResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for endpoint in self.endpoints.iter().take(MOST_ENDPOINTS) {
            writeln!(
                f,
                "{} (requests: {})\n",
                printable(&endpoint.name),
                count(endpoint.requests)
            )?;
            writeln!(f, "{}\n", self.distributions(endpoint))?;
            if let Some(declined) = &endpoint.declined {
                writeln!(f, "Declined: {}\n", declined.sentences())?;
            }
            if let Some(sentence) = self.highest_load(endpoint) {
                writeln!(f, "{sentence}\n")?;
            }
            if !endpoint.ranking.is_empty() || !endpoint.unranked.is_empty() {
                writeln!(f, "If one service's own time were multiplied by {}:", self.rank_factor)?;
                writeln!(f, "{}", self.gains(endpoint))?;
                if let rest @ 1.. = endpoint.ranking.len().saturating_sub(MOST_SERVICES) {
                    writeln!(f, "and {} more, which --json and --out list", count(rest))?;
                }
                endpoint.unranked_reasons().iter().try_for_each(|why| writeln!(f, "{why}"))?;
                writeln!(f)?;
            }
            if self.prints_trees {
                writeln!(f, "{}\n", outline(&endpoint.workflow))?;
            }
        }
        if let rest @ 1.. = self.endpoints.len().saturating_sub(MOST_ENDPOINTS) {
            writeln!(f, "and {} more endpoints: see --endpoint, --json and --out", count(rest))?;
        }
        if !self.pools.pools_after.is_empty() {
            writeln!(f, "{}\n", self.pools.table(self.is_changed()))?;
        }
        self.pools.caveats().iter().try_for_each(|caveat| writeln!(f, "{caveat}"))
    }
}

impl WhatIfResult {
    /// Each part of the change, in words.
    pub(super) fn changes(&self) -> Vec<String> {
        let scales =
            self.scale.iter().map(|(name, factor)| format!("{} × {factor}", printable(name)));
        let workers = self
            .workers
            .iter()
            .map(|(name, count)| format!("{count} workers for {}", printable(name)));
        scales
            .chain(workers)
            .chain((self.load != 1.0).then(|| format!("load × {}", self.load)))
            .collect()
    }

    pub(super) fn is_changed(&self) -> bool {
        !self.changes().is_empty()
    }

    pub(super) fn highest_load(&self, endpoint: &Endpoint) -> Option<String> {
        let objective =
            format!("{} of requests within {}", percent(self.slo_share), time(self.slo?));
        Some(match endpoint.highest_load? {
            HighestLoad::At(load) => format!(
                "The highest load that keeps {objective} is {} times the recorded one.",
                to_digits(load, 3)
            ),
            HighestLoad::Missed => format!("No load is low enough to keep {objective}."),
            HighestLoad::AtLeast(load) => format!(
                "It keeps {objective} at {} times the recorded load. The traces do not settle a higher one.",
                to_digits(load, 3)
            ),
            _ => format!("The traces do not show up to what load it keeps {objective}."),
        })
    }

    fn slo_column(&self) -> Option<String> {
        self.slo.map(|slo| format!("above {}", time(slo)))
    }

    pub(super) fn distributions(&self, endpoint: &Endpoint) -> Table {
        let header = ["", "mean", "p50", "p95", "p99"].map(String::from);
        let mut table = Table::new(1, header.into_iter().chain(self.slo_column()));
        let times = |f: &Figures| [f.mean, f.p50, f.p95, f.p99];
        // A replay of the unchanged system is the measurement again, and only looks like a test.
        let model = self.is_gaussian.then_some(("Gaussian", &endpoint.before));
        let after = endpoint.after.as_ref().filter(|_| self.is_changed());
        let rows = [Some(("measured", &endpoint.measured)), model, after.map(|it| ("after", it))];
        for (label, figures) in rows.into_iter().flatten() {
            let cells = times(figures).map(time).into_iter().chain(figures.above_slo.map(percent));
            table.row([label.into()].into_iter().chain(cells));
        }
        if self.is_changed() && after.is_none() {
            table.row([
                "after",
                if endpoint.declined.is_some() { "declined" } else { "overloaded" },
            ]);
        }
        if let Some(after) = after {
            let pairs = times(&endpoint.before).into_iter().zip(times(after));
            let changes = pairs.map(|(before, after)| {
                or_dash((before > 0.0).then(|| after / before - 1.0), |x| {
                    format!("{:+.1}%", 100.0 * x)
                })
            });
            table.row(["change".into()].into_iter().chain(changes));
            if let Some(ResponseRange { mean, p50, p95, p99, .. }) = endpoint.range {
                for (label, end) in [("range from", 0), ("range to", 1)] {
                    let cells = [mean, p50, p95, p99].map(|range| time(range[end]));
                    table.row([label.into()].into_iter().chain(cells));
                }
            }
        }
        table
    }

    pub(super) fn gains(&self, endpoint: &Endpoint) -> Table {
        let header =
            ["service", "mean gain", "p99 gain", "share of critical path"].map(String::from);
        let mut table = Table::new(1, header.into_iter().chain(self.slo_column()));
        for Gain { service, gain, critical_share, after, .. } in
            endpoint.ranking.iter().take(MOST_SERVICES)
        {
            let (mean, tail) = (time(*gain), time(endpoint.before.p99 - after.p99));
            let cells = [service.clone(), mean, tail, or_dash(*critical_share, percent)];
            table.row(cells.into_iter().chain(after.above_slo.map(percent)));
        }
        for Unranked { service, declined } in endpoint.unranked.iter().take(MOST_SERVICES) {
            let least =
                |most: &Figures| format!("at least {}", time(endpoint.before.mean - most.mean));
            table
                .row([service.clone(), declined.at_most.as_ref().map_or("declined".into(), least)]);
        }
        table
    }
}

/// The calls as an indented list. Siblings that do not wait for each other run in parallel.
pub(super) fn outline(tree: &CallTree) -> Table {
    let outline = tree.outline();
    let mut numbers = vec![0; outline.len()];
    outline.iter().zip(1..).for_each(|(&(at, _), number)| numbers[at] = number);
    let mut table = Table::new(3, ["#", "call", "starts", "a request", "duration", "own"]);
    for (at, depth) in outline {
        let site = &tree.sites()[at];
        let after = site.after.iter().filter(|&&earlier| earlier != at);
        let after: Vec<_> = after.map(|&earlier| numbers[earlier].to_string()).collect();
        let remarks = [
            (!after.is_empty()).then(|| format!("after {}", after.join(", "))),
            site.after.contains(&at).then(|| "one by one".into()),
            (site.awaited < 0.5).then(|| "not awaited".into()),
        ];
        let owner = if site.variable == site.service {
            String::new()
        } else {
            format!(" ({})", site.variable)
        };
        let indent = "  ".repeat(depth.min(DEEPEST_INDENT));
        table.row([
            numbers[at].to_string(),
            format!("{indent}{} {}{owner}", site.service, site.operation),
            Vec::from_iter(remarks.into_iter().flatten()).join("; "),
            format!("{:.2}", site.calls),
            time(site.duration),
            time(site.own),
        ]);
    }
    table
}
