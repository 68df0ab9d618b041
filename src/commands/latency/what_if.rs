use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use bayes_net::kert::{Query, ResponseModel};
use bayes_net::spans::{EndpointModel, TraceModel};
use trace_formats::text::inert_cell;

use super::figures::{Figures, Gain};
use super::options::{Change, save};
use super::traces::{self, Reading};
use super::what_if_result::{Endpoint, WhatIfResult};
use crate::context::{Context, note};

/// With fewer requests than this, the 99th percentile is the slowest request.
const FEW_REQUESTS: usize = 100;

const EXAMPLES: &str = "Examples:
  foresched latency what-if traces/ --tree
  foresched latency what-if traces.json.gz --scale database=0.5 --slo 0.25";

/// Give each endpoint's response time if a service were faster, or rank the services, from traces
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct WhatIf {
    /// Files or folders of OTLP, Jaeger or Zipkin v2 JSON
    #[arg(value_name = "SPANS", required = true)]
    spans: Vec<PathBuf>,
    #[command(flatten)]
    change: Change,
    /// Keep only the endpoints whose "service operation" contains this
    #[arg(long, value_name = "TEXT")]
    endpoint: Option<String>,
    /// Print the recovered workflow
    #[arg(long)]
    tree: bool,
    /// Answer from the paper's linear-Gaussian model, for comparison
    #[arg(long, conflicts_with = "speed_up")]
    gaussian: bool,
    /// Write a CSV row for each endpoint and case
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a page that opens offline: the distributions, the ranking and the workflow
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write each endpoint's network for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Write each endpoint's workflow for Graphviz
    #[arg(long, value_name = "FILE")]
    workflow_dot: Option<PathBuf>,
}

fn name(endpoint: &EndpointModel) -> String {
    format!("{} {}", endpoint.service(), endpoint.operation())
}

impl WhatIf {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let model = traces::fit(&self.spans, context)?;
        let chosen = self.choose(&model)?;
        if chosen[0].requests() < FEW_REQUESTS {
            note("with under 100 requests an endpoint, the order of calls and the tails are rough");
        }
        let endpoints = chosen.iter().map(|endpoint| self.answer(endpoint, context.seed));
        let result = WhatIfResult {
            read: Reading::of(model.census()),
            scale: self.change.scale.clone(),
            slo: self.change.slo,
            rank_factor: self.change.rank_factor,
            endpoints: endpoints.collect::<Result<_>>()?,
            prints_trees: self.tree,
        };

        let networks = || chosen.iter().map(|endpoint| endpoint.structure().to_dot()).collect();
        save(context, self.dot.as_deref(), networks)?;
        let workflows = || result.endpoints.iter().map(|found| found.workflow.to_dot()).collect();
        save(context, self.workflow_dot.as_deref(), workflows)?;
        if let Some(path) = &self.out {
            let header = [
                "endpoint",
                "requests",
                "case",
                "service",
                "mean",
                "p50",
                "p95",
                "p99",
                "above_slo",
            ];
            let rows = result.endpoints.iter().flat_map(|endpoint| {
                let cases = endpoint.cases().into_iter().map(|(case, figures)| (case, "", figures));
                let ranked =
                    endpoint.ranking.iter().map(|gain| ("ranked", &*gain.service, &gain.after));
                cases.chain(ranked).map(|(case, service, f)| {
                    let (name, service) = (inert_cell(&endpoint.name), inert_cell(service));
                    (
                        name,
                        endpoint.requests,
                        case,
                        service,
                        f.mean,
                        f.p50,
                        f.p95,
                        f.p99,
                        f.above_slo,
                    )
                })
            });
            context.write_csv(path, &header, rows)?;
        }
        if let Some(path) = &self.report {
            super::page::what_if(&result, context.source())?.save(context, path)?;
        }
        context.print(&result)
    }

    /// The endpoints that were asked for, which between them must have every scaled service.
    fn choose<'a>(&self, model: &'a TraceModel) -> Result<Vec<&'a EndpointModel>> {
        let wanted = self.endpoint.as_deref().unwrap_or("");
        let all = model.endpoints().iter();
        let chosen: Vec<_> =
            all.clone().filter(|endpoint| name(endpoint).contains(wanted)).collect();
        let unknown =
            |kind, name: &str, known| bayes_net::Error::Unknown { kind, name: name.into(), known };
        if chosen.is_empty() {
            return Err(unknown("endpoint with", wanted, all.map(name).collect()).into());
        }
        let known: BTreeSet<_> = chosen.iter().flat_map(|endpoint| endpoint.services()).collect();
        match self.change.scale.iter().find(|(service, _)| !known.contains(service)) {
            Some((service, _)) => {
                let mut known: Vec<_> = known.into_iter().cloned().collect();
                known.sort_by_key(|name| name.starts_with("network:"));
                Err(unknown("service", service, known).into())
            }
            None => Ok(chosen),
        }
    }

    fn answer(&self, endpoint: &EndpointModel, seed: u64) -> Result<Endpoint> {
        let slo = self.change.slo;
        let figures = |query: &Query| {
            let response = match self.gaussian {
                true => endpoint.gaussian_response(query)?,
                false => endpoint.query(query)?.into_response(),
            };
            anyhow::Ok(Figures::of(response, slo))
        };
        let base = self.change.query(seed).only(None::<String>);
        let scales =
            self.change.scale.iter().filter(|(service, _)| endpoint.services().contains(service));
        let changed =
            scales.fold(base.clone(), |query, (service, factor)| query.scale(service, *factor));
        let before = figures(&base)?;
        let ranks = (self.change.scale.is_empty() || self.report.is_some()) && !self.gaussian;
        let ranking =
            if ranks { endpoint.rank(&base, self.change.rank_factor)? } else { Vec::new() };
        Ok(Endpoint {
            name: name(endpoint),
            requests: endpoint.requests(),
            measured: Figures::of(endpoint.measured(), slo),
            after: if changed == base { before.clone() } else { figures(&changed)? },
            before,
            ranking: ranking.into_iter().map(|opportunity| Gain::of(opportunity, slo)).collect(),
            workflow: endpoint.call_tree(),
        })
    }
}
