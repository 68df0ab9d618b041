use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::Result;
use bayes_net::kert::Distribution;
use bayes_net::spans::{Diagnosis, Slowdown, Suspect, TraceModel};
use serde::Serialize;
use trace_formats::text::inert_cell;

use super::figures::{Figures, time};
use super::traces::{self, Reading};
use crate::context::{Context, note};
use crate::table::Table;
use crate::units::{count, percent};

const UNEXPLAINED: &str = "slower, unexplained";

/// Rank the services that made an incident slower than a normal period, from traces
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  foresched latency diagnose --normal monday/ --incident today.json.gz"
)]
pub(super) struct Diagnose {
    /// Files or folders of spans from a normal period
    #[arg(long, value_name = "SPANS", required = true, num_args = 1..)]
    normal: Vec<PathBuf>,
    /// Files or folders of spans from the incident
    #[arg(long, value_name = "SPANS", required = true, num_args = 1..)]
    incident: Vec<PathBuf>,
    /// Write a CSV row for each suspect
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a page that opens offline: the two distributions, and the ranking
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Diagnose {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let normal = traces::fit(&self.normal, context)?;
        let incident = traces::fit(&self.incident, context)?;
        let Diagnosis {
            suspects,
            slowdown,
            response_p_value,
            responses_are_slower,
            unmatched_spans,
            ..
        } = Diagnosis::new(&normal, &incident)?;
        if unmatched_spans > 0 {
            let spans = count(unmatched_spans);
            note(format_args!(
                "{spans} spans are of operations too rare in the normal period to compare"
            ));
        }
        if let Some(path) = &self.out {
            let header = [
                "service",
                "explained",
                "share",
                "p_value",
                "significant",
                "operation",
                "own_normal",
                "own_incident",
                "network_normal",
                "network_incident",
            ];
            let rows = suspects.iter().map(|s| {
                let times =
                    |part: Option<Slowdown>| part.map(|part| (part.normal, part.incident)).unzip();
                let (service, operation) = (inert_cell(&s.service), inert_cell(&s.operation));
                (
                    service,
                    s.explained,
                    s.share,
                    s.p_value,
                    s.significant,
                    operation,
                    times(s.own),
                    times(s.network),
                )
            });
            context.write_csv(path, &header, rows)?;
        }
        let result = DiagnoseResult {
            verdict: match (suspects.is_empty(), responses_are_slower) {
                (false, _) => "slower",
                (true, true) => UNEXPLAINED,
                (true, false) => "no significant change",
            },
            normal: Period::of(&normal)?,
            incident: Period::of(&incident)?,
            slowdown,
            response_p_value,
            suspects,
        };
        if let Some(path) = &self.report {
            super::page::diagnose(&result, context.source())?.save(context, path)?;
        }
        context.print(&result)
    }
}

#[derive(Debug, Serialize)]
pub(super) struct DiagnoseResult {
    pub(super) verdict: &'static str,
    pub(super) normal: Period,
    pub(super) incident: Period,
    /// What the incident's mean response time would lose if no operation were slower.
    pub(super) slowdown: f64,
    pub(super) response_p_value: f64,
    /// The likeliest first.
    pub(super) suspects: Vec<Suspect>,
}

#[derive(Debug, Serialize)]
pub(super) struct Period {
    pub(super) read: Reading,
    /// Of all endpoints together.
    pub(super) response: Figures,
}

impl Period {
    fn of(model: &TraceModel) -> Result<Self> {
        let times: Vec<_> =
            model.endpoints().iter().flat_map(|endpoint| endpoint.durations()).collect();
        let response = Figures::of(Distribution::from_draws(&times)?, None);
        Ok(Self { read: Reading::of(model.census()), response })
    }
}

impl DiagnoseResult {
    pub(super) fn without_suspects(&self) -> &'static str {
        if self.verdict == UNEXPLAINED {
            "responses are slower, but no operation is. Requests may be making more calls, or new ones."
        } else {
            "no significant change in any service."
        }
    }

    pub(super) fn periods(&self) -> Table {
        let mut periods = Table::new(1, ["", "requests", "mean", "p50", "p95", "p99"]);
        for (name, Period { read, response: r }) in
            [("normal", &self.normal), ("incident", &self.incident)]
        {
            let times = [r.mean, r.p50, r.p95, r.p99].map(time);
            periods.row([name.into(), count(read.requests)].into_iter().chain(times));
        }
        periods
    }

    pub(super) fn suspects(&self) -> Table {
        let header = ["suspect", "mostly in", "own time", "network time", "explains", "p-value"];
        let mut suspects = Table::new(4, header);
        for suspect in &self.suspects {
            let mark = if suspect.significant { "" } else { "? " };
            suspects.row([
                suspect.service.clone(),
                suspect.operation.clone(),
                change(suspect.own),
                change(suspect.network),
                format!("{} ({})", time(suspect.explained), percent(suspect.share)),
                format!("{mark}{}", p_value(suspect.p_value)),
            ]);
        }
        suspects
    }
}

impl Display for DiagnoseResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let periods = self.periods();
        writeln!(f, "{periods}\n")?;
        if self.suspects.is_empty() {
            return writeln!(f, "Verdict: {}", self.without_suspects());
        }
        writeln!(f, "Slower operations add {} to the mean response time.\n", time(self.slowdown))?;
        let suspects = self.suspects();
        writeln!(f, "{suspects}\n\nTimes are means over the requests that reach the service.")?;
        if self.suspects.iter().any(|suspect| !suspect.significant) {
            writeln!(f, "? marks a change that chance could give among this many services.")?;
        }
        Ok(())
    }
}

fn change(part: Option<Slowdown>) -> String {
    part.map_or("-".into(), |part| format!("{} -> {}", time(part.normal), time(part.incident)))
}

fn p_value(p: f64) -> String {
    if p < 1e-6 { "<1e-6".into() } else { format!("{p:.0e}") }
}
