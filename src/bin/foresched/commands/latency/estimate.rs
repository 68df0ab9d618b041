use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Result, bail};
use bayes_net::spans::SilentService;
use serde::Serialize;
use trace_formats::text::inert_cell;

use super::figures::time;
use super::traces::read_spans;
use crate::context::{Context, note};
use crate::table::Table;
use crate::units::{count, or_dash};

/// Estimate the time of a service that has no spans in the current period (dComp)
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  foresched latency estimate --normal monday/ --current today.json.gz"
)]
pub(super) struct Estimate {
    /// Files or folders of spans from a period in which the service had spans
    #[arg(long, value_name = "SPANS", required = true, num_args = 1..)]
    normal: Vec<PathBuf>,
    /// Files or folders of spans from the current period
    #[arg(long, value_name = "SPANS", required = true, num_args = 1..)]
    current: Vec<PathBuf>,
    /// Estimate this service, ignoring any current spans of it [default: each one that has none]
    #[arg(long, value_name = "NAME")]
    service: Vec<String>,
    /// Write a CSV row for each service
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Estimate {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (normal, current) =
            (read_spans(&self.normal, context)?, read_spans(&self.current, context)?);
        let names = match self.service.as_slice() {
            [] => SilentService::candidates(&normal, &current),
            named => named.to_vec(),
        };
        if names.is_empty() {
            bail!("no service lacks spans in the current period; name one with --service");
        }
        let mut services = Vec::new();
        for name in names {
            match SilentService::estimate(&normal, &current, &name)? {
                Some(service) => services.push(service),
                None => note(format_args!("{name:?} is left out: too few spans of its callers")),
            }
        }
        if services.is_empty() {
            bail!("no service can be estimated");
        }
        if let Some(path) = &self.out {
            let header = [
                "service",
                "calls",
                "normal",
                "estimate",
                "low",
                "high",
                "if_callers_unchanged",
                "measured",
            ];
            let rows = services.iter().map(|s| {
                (
                    inert_cell(&s.service),
                    s.calls,
                    s.normal,
                    s.estimate,
                    s.interval,
                    s.if_callers_unchanged,
                    s.measured,
                )
            });
            context.write_csv(path, &header, rows)?;
        }
        context.print(&EstimateResult { services })
    }
}

#[derive(Debug, Serialize)]
pub(super) struct EstimateResult {
    pub(super) services: Vec<SilentService>,
}

impl Display for EstimateResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = [
            "service",
            "calls",
            "normal",
            "estimate",
            "90% range",
            "if callers unchanged",
            "measured",
        ];
        let mut table = Table::new(1, header);
        for service in &self.services {
            table.row([
                service.service.clone(),
                count(service.calls.round() as u64),
                time(service.normal),
                time(service.estimate),
                format!("{} to {}", time(service.interval.0), time(service.interval.1)),
                time(service.if_callers_unchanged),
                or_dash(service.measured, time),
            ]);
        }
        writeln!(f, "{table}\n\nTimes are a call's mean own time, with the network to the service.")
    }
}
