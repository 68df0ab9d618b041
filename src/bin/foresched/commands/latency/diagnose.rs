use std::path::PathBuf;

use anyhow::Result;
use bayes_net::spans::{Diagnosis, Known, SamplingRate, Slowdown};
use trace_formats::text::inert_cell;

use super::diagnose_result::{DiagnoseResult, Period};
use super::{options, traces};
use crate::context::{Context, note};
use crate::units::count;

/// Rank the services that made an incident slower or less reliable than a normal period, from traces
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
    /// The share of requests that were traced, in place of what the spans say
    #[arg(long, value_name = "SHARE", value_parser = options::sampling_rate)]
    sampled: Option<SamplingRate>,
    /// Write a CSV row for each suspect
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a page that opens offline: the two distributions, the suspects and their causes
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Diagnose {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let known = self.sampled.map_or(Known::new(), |rate| Known::new().sampled(rate));
        let normal = traces::fit(&self.normal, &known, context)?;
        let incident = traces::fit(&self.incident, &known, context)?;
        let diagnosis = Diagnosis::new(&normal, &incident)?;
        let verdict = diagnosis.verdict();
        let Diagnosis { suspects, slowdown, response_p_value, unmatched_spans, .. } = diagnosis;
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
                "cause",
                "traces",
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
                    s.cause,
                    s.traces.join(" "),
                )
            });
            context.write_csv(path, &header, rows)?;
        }
        let result = DiagnoseResult {
            verdict,
            normal: Period::of(&normal),
            incident: Period::of(&incident),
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
