use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use bayes_net::kert::{Bins, Distribution, KertBn, KertLearner, Query, ResponseModel};
use bayes_net::{Table, Workflow};
use trace_formats::table::Problem;
use trace_formats::text::inert_cell;
use trace_formats::{times, wfformat};

use super::figures::{Figures, Gain};
use super::options::{Scaling, assignment, probability, save};
use super::query_result::QueryResult;
use super::traces;
use crate::commands::infer::Ordered;
use crate::context::{Context, note, usage};
use crate::spelling::Mark;

/// Below this many effective samples, even the standard errors are unreliable.
const FEW_SAMPLES: f64 = 100.0;

const EXAMPLES: &str = "Examples:
  foresched latency query times.csv --workflow 'A + max(B, C)' --scale B=0.5 --slo 40
  foresched latency query times.csv --workflow 'A + max(B, C)' --given A=10 --given D=34
  foresched latency query wfformat-runs/ --scale bowtie2=0.5";

/// Estimate unobserved services, or the effect of faster ones, from a table of times (KERT-BN)
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct QueryCommand {
    /// A table with a column a service and one named D, the response time; or, without
    /// --workflow, files or folders of runs of one workflow in WfFormat
    #[arg(value_name = "TIMES.csv", required = true)]
    times: Vec<PathBuf>,
    /// A formula such as 'A + max(B, C)', or a workflow file
    #[arg(long, value_name = "EXPR")]
    workflow: Option<String>,
    /// Observe a service, a resource or the response time
    #[arg(long, value_name = "VAR=X", value_parser = assignment)]
    given: Vec<(String, f64)>,
    #[command(flatten)]
    change: Scaling,
    /// Rank the services by what speeding each up would gain
    #[arg(long)]
    rank: bool,
    /// Use tables over bins, which suit many rows of skewed times, in place of Gaussians
    #[arg(long)]
    discrete: bool,
    /// Bins a variable [default: the cube root of the rows, at most 16]
    #[arg(long, value_name = "N", requires = "discrete")]
    #[arg(value_parser = clap::value_parser!(u8).range(2..=100))]
    bins: Option<u8>,
    /// The probability that the response time is not the workflow's [default: learned]
    #[arg(long, value_name = "P", value_parser = probability)]
    leak: Option<f64>,
    /// Rows are means over many requests, so choices and retries are averaged
    #[arg(long)]
    averaged: bool,
    /// Draws for an answer that has no closed form [default: 100000, fewer past 50 services]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(100..))]
    samples: Option<u32>,
    /// How to read 1,234 [default: the table decides]
    #[arg(long, value_name = "MARK", value_enum)]
    decimal: Option<Mark>,
    /// Write a CSV row for each variable
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write a page that opens offline: the distributions, the ranking and the workflow
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the network for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
}

struct Input {
    workflow: Workflow,
    times: Table,
    /// By service, where a name may have stood for many tasks.
    scales: Vec<(String, f64)>,
}

impl QueryCommand {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let Input { workflow, times, scales } = match (&self.workflow, self.times.as_slice()) {
            (Some(workflow), [path]) => self.read_table(workflow, path, context)?,
            (Some(_), _) => return Err(usage("--workflow goes with one table")),
            (None, paths) => self.read_runs(paths, context)?,
        };
        let workflow = if self.averaged { workflow.averaged() } else { workflow };
        let model = self.learner().fit(&workflow, &times)?;
        let result = self.answer(&model, &times, &scales, context.seed)?;

        save(context, self.dot.as_deref(), || model.structure().to_dot())?;
        if let Some(path) = &self.out {
            let header = ["variable", "mean", "sd", "p05", "p50", "p95", "p99", "mean_error"];
            let rows = result.variables.0.iter().map(|(name, f)| {
                (inert_cell(name), f.mean, f.sd, f.p05, f.p50, f.p95, f.p99, f.mean_error)
            });
            context.write_csv(path, &header, rows)?;
        }
        if let Some(path) = &self.report {
            super::page::query(&result, context.source())?.save(context, path)?;
        }
        context.print(&result)
    }

    fn read_runs(&self, paths: &[PathBuf], context: &mut Context) -> Result<Input> {
        let read = |input| {
            wfformat::read(input).map_err(|error| anyhow!("{error} (a table needs --workflow)"))
        };
        let paths = traces::files(paths)?;
        let mut runs = context.read(&paths[0], read)?;
        for path in &paths[1..] {
            context.read(path, |input| runs.append(&wfformat::read(input)?))?;
        }
        if paths.len() == 1 {
            note("one run shows no spread, so it is counted twice and its times are constants");
            runs.append(&runs.clone())?;
        }
        let mut scales = Vec::new();
        for (name, factor) in &self.change.scale {
            let tasks: Vec<_> = runs.tasks_of_kind(name).collect();
            let tasks = if tasks.is_empty() { vec![name.as_str()] } else { tasks };
            scales.extend(tasks.into_iter().map(|task| (task.into(), *factor)));
        }
        Ok(Input { workflow: runs.workflow().clone(), times: runs.times().clone(), scales })
    }

    fn read_table(&self, workflow: &str, path: &Path, context: &mut Context) -> Result<Input> {
        let workflow = read_workflow(workflow, context)?;
        let mark = self.decimal.map(Into::into);
        let times = context.read(path, |input| {
            times::read(input, &workflow, mark).map_err(|error| match Problem::of(&error) {
                Some(Problem::AmbiguousNumber(_)) => anyhow!("{error}; say which with --decimal"),
                _ => error.into(),
            })
        })?;
        if times.column(workflow.response()).is_err() {
            let name = workflow.response();
            note(format_args!("no column is named {name:?}, so the workflow is taken to be exact"));
        }
        Ok(Input { workflow, times, scales: self.change.scale.clone() })
    }

    fn learner(&self) -> KertLearner {
        let bins = self.bins.map_or(Bins::Auto, |count| Bins::Count(count.into()));
        let learner =
            if self.discrete { KertLearner::discrete(bins) } else { KertLearner::continuous() };
        self.leak.map_or(learner, |leak| learner.leak(leak))
    }

    fn answer(
        &self,
        model: &KertBn,
        times: &Table,
        scales: &[(String, f64)],
        seed: u64,
    ) -> Result<QueryResult> {
        let (slo, response) = (self.change.slo, model.workflow().response());
        let mut query = Query::new().seed(seed).speed_up(self.change.speed_up());
        if let Some(samples) = self.samples {
            query = query.samples(samples as usize);
        }
        for (name, value) in &self.given {
            query = query.given(name, *value);
        }
        for (name, factor) in scales {
            query = query.scale(name, *factor);
        }

        let answer = model.query(&query)?;
        if let Some(few) = answer.effective_samples().filter(|&least| least < FEW_SAMPLES - 0.5) {
            note(format_args!("the draws are worth only {few:.0}; ask for more --samples"));
        }
        let variables = answer.iter().map(|(name, found)| {
            (name.into(), Figures::of(found.clone(), slo.filter(|_| name == response)))
        });
        let figures = |distribution| Figures::of(distribution, slo);
        let ranking = (self.rank || self.report.is_some())
            .then(|| model.rank(&query, self.change.rank_factor));
        Ok(QueryResult {
            workflow: model.workflow().to_string(),
            response: response.into(),
            rows: times.len(),
            leak: model.leak(),
            slo,
            variables: Ordered(variables.collect()),
            before: model.before_scaling(&query)?.map(figures),
            measured: Distribution::of_column(times, response).ok().map(figures),
            rank_factor: self.change.rank_factor,
            ranking: (ranking.transpose()?.into_iter().flatten())
                .map(|opportunity| Gain::of(opportunity, slo))
                .collect(),
        })
    }
}

fn read_workflow(argument: &str, context: &mut Context) -> Result<Workflow> {
    let path = Path::new(argument);
    if path.exists() && !path.is_dir() {
        return context.read(path, times::read_workflow);
    }
    let workflow: Workflow =
        argument.parse().map_err(|error| usage(format!("--workflow: {error}")))?;
    if workflow.services() == [argument] && argument.contains(['/', '.']) {
        bail!("there is no workflow file {argument:?}; a service of that name needs double quotes");
    }
    Ok(workflow)
}
