use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use predict_core::jobs::{Distribution, Job, Resource, Seconds};
use serde::Serialize;
use trace_formats::jobs::JobLog;
use trace_formats::text::{inert_cell, printable};

use crate::context::Context;
use crate::job_log::LogOptions;
use crate::table::Table;
use crate::units::{count, duration, or_dash, percent};

/// Show what was read from a job log, and what was skipped and why
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  foresched inspect sacct.txt --out jobs.csv
  foresched inspect server_priv/accounting/
  foresched inspect jobs.tsv --column runtime=took --unit runtime=min")]
pub(crate) struct Inspect {
    #[command(flatten)]
    log: LogOptions,
    /// Write the jobs as CSV, in submit order
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Inspect {
    pub(crate) fn run(mut self, context: &mut Context) -> Result<()> {
        let log = self.log.with_usage().read(context)?;
        if let Some(path) = &self.out {
            let header = ["job_id", "submit", "wait", "runtime", "procs", "requested_time", "user"];
            let rows = log.jobs.iter().map(|Job { submission, outcome }| {
                (
                    log.id(submission.id).map(inert_cell),
                    submission.time.to_string(),
                    outcome.wait.map(|wait| wait.to_string()),
                    outcome.runtime.to_string(),
                    submission.procs,
                    submission.requested_time.map(|request| request.to_string()),
                    submission.user.and_then(|user| log.user_name(user)).map(inert_cell),
                )
            });
            context.write_csv(path, &header, rows)?;
        }
        context.print(&Summary::of(&log))
    }
}

#[derive(Serialize)]
struct Summary {
    format: &'static str,
    jobs: usize,
    users: usize,
    machine_procs: Option<u32>,
    time_zone: Option<String>,
    clusters: Vec<String>,
    period: Option<f64>,
    jobs_before_period: usize,
    mean_busy_procs: Option<f64>,
    utilisation: Option<f64>,
    jobs_past_request: usize,
    runtime: Option<Distribution>,
    requested_time: Option<Distribution>,
    wait: Option<Distribution>,
    procs: Option<Distribution>,
    held_procs: Option<Distribution>,
    nodes: Option<Distribution>,
    gpus: Option<Distribution>,
    /// In bytes, as is the peak.
    memory: Option<Distribution>,
    peak_memory: Option<Distribution>,
    cpu_time: Option<Distribution>,
    skipped: BTreeMap<String, u64>,
}

/// What only some logs give, in the order of the summary's fields. Unknown is 0.
const RESOURCES: [fn(&Job) -> f64; 6] = [
    |job| job.outcome.allocated().map_or(0.0, |held| held.procs().into()),
    |job| job.submission.nodes().map_or(0.0, Into::into),
    |job| job.submission.gpus().into(),
    |job| job.submission.amount(Resource::MEMORY) as f64,
    |job| job.outcome.peak_memory().unwrap_or(0) as f64,
    |job| job.outcome.cpu_time().unwrap_or_default().as_f64(),
];

impl Summary {
    fn of(log: &JobLog) -> Self {
        let jobs = &log.jobs;
        let period = predict_core::jobs::submission_period(jobs);
        let Range { start, end } = period.clone().unwrap_or_default();
        let (mut past_request, mut work, mut has_resources) = (0, 0.0, [false; 6]);
        // Each pass over a large log is slow, so this one also finds which others are needed.
        for job in jobs {
            let limit = job.submission.limit();
            past_request += usize::from(limit.is_some_and(|limit| job.outcome.runtime > limit));
            let within = job.end().min(end) - job.start().max(start);
            work += within.as_f64().max(0.0) * f64::from(job.held_procs());
            has_resources.iter_mut().zip(RESOURCES).for_each(|(has, of)| *has |= of(job) > 0.0);
        }
        let times = |of: fn(&Job) -> Option<Seconds>| {
            Distribution::of(jobs.iter().filter_map(of).map(Seconds::as_f64))
        };
        let [held_procs, nodes, gpus, memory, peak_memory, cpu_time] = std::array::from_fn(|at| {
            let amounts = jobs.iter().map(RESOURCES[at]).filter(|&amount| amount > 0.0);
            has_resources[at].then(|| Distribution::of(amounts))?
        });
        // Clusters are not one machine, so together they have no load.
        let busy = (end > start && log.clusters.len() < 2).then(|| work / (end - start).as_f64());
        Self {
            format: log.format.name(),
            jobs: jobs.len(),
            users: log.user_count(),
            machine_procs: log.procs,
            time_zone: log.time_zone.clone(),
            clusters: log.clusters.clone(),
            jobs_before_period: jobs.partition_point(|job| job.submission.time < start),
            period: period.map(|period| (period.end - period.start).as_f64()),
            mean_busy_procs: busy,
            utilisation: busy.zip(log.procs).map(|(busy, procs)| busy / f64::from(procs)),
            jobs_past_request: past_request,
            runtime: times(|job| Some(job.outcome.runtime)),
            requested_time: times(|job| job.submission.limit()),
            wait: times(|job| job.outcome.wait),
            procs: Distribution::of(jobs.iter().map(|job| job.submission.procs.into())),
            held_procs,
            nodes,
            gpus,
            memory,
            peak_memory,
            cpu_time,
            skipped: log.skipped.iter().map(|(reason, &n)| (reason.to_string(), n)).collect(),
        }
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let procs: fn(f64) -> String = |procs| count(procs.round() as u64);
        let clusters =
            Some(printable(&self.clusters.join(", ")).into()).filter(|_| !self.clusters.is_empty());
        let facts = [
            ("Format", Some(self.format.into())),
            ("Clusters", clusters),
            ("Jobs", Some(count(self.jobs))),
            ("Users", Some(count(self.users))),
            ("Period", Some(or_dash(self.period, duration))),
            (
                "Submitted earlier",
                (self.jobs_before_period > 0).then(|| count(self.jobs_before_period)),
            ),
            ("Processors", Some(self.machine_procs.map_or("not stated".into(), count))),
            ("Busy on average", self.mean_busy_procs.map(procs)),
            ("Utilisation", self.utilisation.map(percent)),
            ("Time zone", Some(self.time_zone.as_deref().unwrap_or("UTC (assumed)").into())),
            ("Ran past request", Some(count(self.jobs_past_request))),
            ("Records skipped", Some(count(self.skipped.values().sum::<u64>()))),
        ];
        for (name, value) in facts {
            value.map_or(Ok(()), |value| writeln!(f, "{name:22} {value}"))?;
        }
        for (reason, &records) in &self.skipped {
            writeln!(f, "  {reason:20} {}", count(records))?;
        }

        let mut table = Table::new(1, ["", "known for", "mean", "median", "p95", "p99", "largest"]);
        let gibibytes: fn(f64) -> String = |bytes| format!("{:.1} GiB", bytes / f64::from(1 << 30));
        let always = [
            ("processors", &self.procs, procs),
            ("runtime", &self.runtime, duration),
            ("request", &self.requested_time, duration),
            ("wait", &self.wait, duration),
        ];
        let where_known = [
            ("processors held", &self.held_procs, procs),
            ("nodes", &self.nodes, procs),
            ("GPUs", &self.gpus, procs),
            ("memory", &self.memory, gibibytes),
            ("memory used", &self.peak_memory, gibibytes),
            ("processor time", &self.cpu_time, duration),
        ];
        let known = where_known.into_iter().filter(|(_, values, _)| values.is_some());
        for (name, values, unit) in always.into_iter().chain(known) {
            let mut row = vec![name.into(), count(values.map_or(0, |values| values.count))];
            row.extend(
                values.iter().flat_map(|v| [v.mean, v.median, v.p95, v.p99, v.max].map(unit)),
            );
            table.row(row);
        }
        write!(f, "\n{table}")
    }
}
