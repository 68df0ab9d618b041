use std::path::PathBuf;

use anyhow::{Result, ensure};
use bayes_net::Probability;
use bayes_net::kert::{Distribution, SpeedUp};
use bayes_net::spans::{Change, EndpointStudy, Known, Method, SamplingRate, Standing, WhatIf};
use trace_formats::text::inert_cell;

use super::declines::Declined;
use super::figures::{Figures, Gain};
use super::options::{self, Scaling, save};
use super::pools::Pools;
use super::traces::{self, Reading};
use super::what_if_result::{Endpoint, LoadPoint, Unranked, WhatIfResult};
use crate::context::{Context, note};

/// With fewer requests than this, the 99th percentile is the slowest request.
const FEW_REQUESTS: usize = 100;
/// The loads at which a page shows the response time.
const LOAD_POINTS: usize = 19;

const EXAMPLES: &str = "Examples:
  foresched latency what-if traces/ --tree
  foresched latency what-if traces.json.gz --scale database=0.5 --slo 0.25
  foresched latency what-if traces/ --load 1.5 --workers database=8
  foresched latency what-if sampled/ --pool database=4 --load 1.2";

/// Give each endpoint's response time with a faster service, more load or more workers, or rank the services, from traces
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct WhatIfCommand {
    /// Files or folders of OTLP, Jaeger or Zipkin v2 JSON
    #[arg(value_name = "SPANS", required = true)]
    spans: Vec<PathBuf>,
    #[command(flatten)]
    change: Scaling,
    /// Multiply the rate at which requests arrive
    #[arg(long, value_name = "FACTOR", value_parser = options::load, conflicts_with = "gaussian")]
    load: Option<f64>,
    /// Give each instance of a service this many workers
    #[arg(long, value_name = "SERVICE=N", value_parser = options::workers, conflicts_with = "gaussian")]
    workers: Vec<(String, usize)>,
    /// State the workers that each instance of a service has today, where the traces cannot show it
    #[arg(long, value_name = "SERVICE=N", value_parser = options::workers, conflicts_with = "gaussian")]
    pool: Vec<(String, usize)>,
    /// State when a service's callers give up, in case none did in the traces
    #[arg(long, value_name = "SERVICE=SECONDS", value_parser = options::assignment, conflicts_with = "gaussian")]
    timeout: Vec<(String, f64)>,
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

impl WhatIfCommand {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let method = match self.change.speed_up() {
            _ if self.gaussian => Method::Gaussian(context.seed),
            SpeedUp::Own => Method::Replay,
            other => Method::Alone(other),
        };
        ensure!(
            method == Method::Replay || (self.load.is_none() && self.workers.is_empty()),
            "--load and --workers need --speed-up own, as only that replays the queues"
        );
        let model = traces::fit(&self.spans, &self.known(), context)?;
        let study = model.study(&self.question(method)?)?;
        let chosen: Vec<_> = study.endpoints.iter().map(|found| found.endpoint).collect();
        if chosen[0].requests() < FEW_REQUESTS {
            note("with under 100 requests an endpoint, the order of calls and the tails are rough");
        }
        if method != Method::Replay && !model.pools().is_empty() {
            note("this way of answering leaves the queues out; the default replays them");
        }
        let result = WhatIfResult {
            read: Reading::of(model.census()),
            scale: self.change.scale.clone(),
            load: self.load.unwrap_or(1.0),
            workers: self.workers.clone(),
            slo: self.change.slo,
            slo_share: self.slo_share,
            rank_factor: self.change.rank_factor,
            pools: Pools::new(&model, &study),
            endpoints: study.endpoints.into_iter().map(|it| self.describe(it)).collect(),
            is_gaussian: self.gaussian,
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

    fn known(&self) -> Known {
        let mut known = self.sampled.map_or(Known::new(), |rate| Known::new().sampled(rate));
        for (service, workers) in &self.pool {
            known = known.pool(service, *workers);
        }
        for (service, seconds) in &self.timeout {
            known = known.timeout(service, *seconds);
        }
        known
    }

    fn question(&self, method: Method) -> Result<WhatIf> {
        let mut change = Change::new().load(self.load.unwrap_or(1.0));
        for (service, factor) in &self.change.scale {
            change = change.scale(service, *factor);
        }
        for (service, count) in &self.workers {
            change = change.workers(service, *count);
        }
        let is_changed =
            !self.change.scale.is_empty() || self.load.is_some() || !self.workers.is_empty();
        let has_page = self.report.is_some();

        let mut question = WhatIf::default();
        question.change = change;
        question.method = method;
        question.endpoint = self.endpoint.clone().unwrap_or_default();
        question.rank_factor = (!is_changed || has_page).then_some(self.change.rank_factor);
        if let (Method::Replay, Some(slo)) = (method, self.change.slo) {
            let share = Probability::new(self.slo_share)?;
            question.objective = Some((share, slo));
        }
        question.load_points = if has_page { LOAD_POINTS } else { 0 };
        Ok(question)
    }

    fn describe(&self, found: EndpointStudy<'_>) -> Endpoint {
        let (slo, endpoint) = (self.change.slo, found.endpoint);
        let point = |(load, response): &(f64, Distribution)| LoadPoint {
            load: *load,
            mean: response.mean(),
            p95: response.quantile(Probability::P95),
        };
        let decline = found.standing.as_ref().and_then(Standing::decline);
        let unranked =
            |(service, decline)| Unranked { service, declined: Declined::of(decline, slo) };
        Endpoint {
            name: endpoint.name(),
            requests: endpoint.requests(),
            measured: Figures::of(endpoint.measured(), slo),
            before: Figures::of(found.before, slo),
            after: found.after.map(|after| Figures::of(after, slo)),
            range: found.standing.as_ref().and_then(Standing::range),
            declined: decline.map(|decline| Declined::of(decline.clone(), slo)),
            unranked: found.unranked.into_iter().map(unranked).collect(),
            highest_load: found.highest_load,
            by_load: found.by_load.iter().map(point).collect(),
            ranking: found.ranking.into_iter().map(|it| Gain::of(it, slo)).collect(),
            workflow: endpoint.call_tree(),
        }
    }
}
