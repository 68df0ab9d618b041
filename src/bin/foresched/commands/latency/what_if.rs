use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use bayes_net::Probability;
use bayes_net::kert::{Distribution, Opportunity, Query, ResponseModel};
use bayes_net::spans::{self, EndpointModel, SamplingRate, TraceModel};
use trace_formats::text::inert_cell;

use super::figures::{Figures, Gain};
use super::options::{self, Change, save};
use super::pools::Pools;
use super::traces::{self, Reading};
use super::what_if_result::{Endpoint, LoadPoint, WhatIfResult};
use crate::context::{Context, note};

/// With fewer requests than this, the 99th percentile is the slowest request.
const FEW_REQUESTS: usize = 100;
/// The loads at which a page shows the response time.
const LOAD_POINTS: usize = 19;

const EXAMPLES: &str = "Examples:
  foresched latency what-if traces/ --tree
  foresched latency what-if traces.json.gz --scale database=0.5 --slo 0.25
  foresched latency what-if traces/ --load 1.5 --workers database=8";

/// Give each endpoint's response time with a faster service, more load or more workers, or rank the services, from traces
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct WhatIf {
    /// Files or folders of OTLP, Jaeger or Zipkin v2 JSON
    #[arg(value_name = "SPANS", required = true)]
    spans: Vec<PathBuf>,
    #[command(flatten)]
    change: Change,
    /// Multiply the rate at which requests arrive
    #[arg(long, value_name = "FACTOR", value_parser = options::load, conflicts_with = "gaussian")]
    load: Option<f64>,
    /// Give each instance of a service this many workers
    #[arg(long, value_name = "SERVICE=N", value_parser = options::workers, conflicts_with = "gaussian")]
    workers: Vec<(String, usize)>,
    /// The share of requests that must keep --slo at the highest load
    #[arg(long, value_name = "SHARE", default_value_t = 0.95, value_parser = options::probability, requires = "slo")]
    slo_share: f64,
    /// The share of requests that were traced, in place of what the spans say
    #[arg(long, value_name = "SHARE", value_parser = options::sampling_rate)]
    sampled: Option<SamplingRate>,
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
    /// Write a page that opens offline: the distributions, the pools, the ranking and the workflow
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
        ensure!(
            self.replays_together() || (self.load.is_none() && self.workers.is_empty()),
            "--load and --workers need --speed-up own, as only that replays the queues"
        );
        let model = traces::fit(&self.spans, self.sampled, context)?;
        let chosen = self.choose(&model)?;
        if chosen[0].1.requests() < FEW_REQUESTS {
            note("with under 100 requests an endpoint, the order of calls and the tails are rough");
        }
        let (pools, endpoints) = match self.replays_together() {
            true => self.answer_together(&model, &chosen)?,
            false => {
                if !model.pools().is_empty() {
                    note("this way of answering leaves the queues out; the default replays them");
                }
                let alone =
                    chosen.iter().map(|(_, endpoint)| self.answer_alone(endpoint, context.seed));
                (Pools::new(&model, None), alone.collect::<Result<_>>()?)
            }
        };
        let result = WhatIfResult {
            read: Reading::of(model.census()),
            scale: self.change.scale.clone(),
            load: self.load.unwrap_or(1.0),
            workers: self.workers.clone(),
            slo: self.change.slo,
            slo_share: self.slo_share,
            rank_factor: self.change.rank_factor,
            pools,
            endpoints,
            is_gaussian: self.gaussian,
            prints_trees: self.tree,
        };

        let networks =
            || chosen.iter().map(|(_, endpoint)| endpoint.structure().to_dot()).collect();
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
                let cases = endpoint.cases().map(|(case, figures)| (case, "", figures));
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
    fn choose<'a>(&self, model: &'a TraceModel) -> Result<Vec<(usize, &'a EndpointModel)>> {
        let wanted = self.endpoint.as_deref().unwrap_or("");
        let all = model.endpoints().iter();
        let chosen: Vec<_> = all
            .clone()
            .enumerate()
            .filter(|(_, endpoint)| name(endpoint).contains(wanted))
            .collect();
        let unknown =
            |kind, name: &str, known| bayes_net::Error::Unknown { kind, name: name.into(), known };
        if chosen.is_empty() {
            return Err(unknown("endpoint with", wanted, all.map(name).collect()).into());
        }
        let known: BTreeSet<_> =
            chosen.iter().flat_map(|(_, endpoint)| endpoint.services()).collect();
        match self.change.scale.iter().find(|(service, _)| !known.contains(service)) {
            Some((service, _)) => {
                let mut known: Vec<_> = known.into_iter().cloned().collect();
                known.sort_by_key(|name| name.starts_with("network:"));
                Err(unknown("service", service, known).into())
            }
            None => Ok(chosen),
        }
    }

    fn replays_together(&self) -> bool {
        self.change.scales_own_time_only() && !self.gaussian
    }

    fn ranks(&self) -> bool {
        let is_changed =
            !self.change.scale.is_empty() || self.load.is_some() || !self.workers.is_empty();
        (!is_changed || self.report.is_some()) && !self.gaussian
    }

    /// All endpoints are replayed, chosen or not, since they share the pools.
    fn answer_together(
        &self,
        model: &TraceModel,
        chosen: &[(usize, &EndpointModel)],
    ) -> Result<(Pools, Vec<Endpoint>)> {
        let unchanged = spans::Change::new();
        let change = unchanged.clone().load(self.load.unwrap_or(1.0));
        let change =
            self.change.scale.iter().fold(change, |it, (name, factor)| it.scale(name, *factor));
        let change = self.workers.iter().fold(change, |it, (name, count)| it.workers(name, *count));
        let outcome = model.what_if(&change)?;
        let rankings = self.ranks().then(|| model.rank(&unchanged, self.change.rank_factor));
        let mut rankings = rankings.transpose()?.unwrap_or_default();
        let share = Probability::new(self.slo_share)?;
        let highest =
            self.change.slo.map(|slo| model.highest_loads(&change, slo, share)).transpose()?;
        let curve = if self.report.is_some() {
            model.load_curve(&change, LOAD_POINTS)?
        } else {
            Vec::new()
        };
        let answer = |&(at, endpoint): &(usize, &EndpointModel)| {
            let point = |(load, outcome): &(f64, spans::Outcome)| {
                let response = outcome.responses[at].as_ref()?;
                let p95 = response.quantile(Probability::P95);
                Some(LoadPoint { load: *load, mean: response.mean(), p95 })
            };
            let ranking = rankings.get_mut(at).map(std::mem::take).unwrap_or_default();
            Endpoint {
                highest_load: highest.as_ref().map(|loads| loads[at]),
                by_load: curve.iter().map_while(point).collect(),
                ..self.describe(
                    endpoint,
                    endpoint.measured(),
                    outcome.responses[at].clone(),
                    ranking,
                )
            }
        };
        Ok((Pools::new(model, Some(&outcome)), chosen.iter().map(answer).collect()))
    }

    fn answer_alone(&self, endpoint: &EndpointModel, seed: u64) -> Result<Endpoint> {
        let response = |query: &Query| match self.gaussian {
            true => endpoint.gaussian_response(query),
            false => endpoint.query(query).map(|answer| answer.into_response()),
        };
        let base = self.change.query(seed).only(None::<String>);
        let scales =
            self.change.scale.iter().filter(|(service, _)| endpoint.services().contains(service));
        let changed =
            scales.fold(base.clone(), |query, (service, factor)| query.scale(service, *factor));
        let before = response(&base)?;
        let after = if changed == base { before.clone() } else { response(&changed)? };
        let ranking = self.ranks().then(|| endpoint.rank(&base, self.change.rank_factor));
        Ok(self.describe(endpoint, before, Some(after), ranking.transpose()?.unwrap_or_default()))
    }

    fn describe(
        &self,
        endpoint: &EndpointModel,
        before: Distribution,
        after: Option<Distribution>,
        ranking: Vec<Opportunity>,
    ) -> Endpoint {
        let slo = self.change.slo;
        Endpoint {
            name: name(endpoint),
            requests: endpoint.requests(),
            measured: Figures::of(endpoint.measured(), slo),
            before: Figures::of(before, slo),
            after: after.map(|after| Figures::of(after, slo)),
            highest_load: None,
            by_load: Vec::new(),
            ranking: ranking.into_iter().map(|opportunity| Gain::of(opportunity, slo)).collect(),
            workflow: endpoint.call_tree(),
        }
    }
}
