use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::Result;
use predict_core::jobs::{Distribution, Job, Seconds};
use serde::Serialize;
use trace_formats::jobs::JobLog;
use trace_formats::text::inert_cell;

use crate::context::Context;
use crate::job_log::LogOptions;
use crate::table::Table;
use crate::units::{count, duration, or_dash};

/// Show what was read from a job log, and what was skipped and why
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  foresched inspect sacct.txt --out jobs.csv
  foresched inspect jobs.tsv --column runtime=took --unit runtime=min")]
pub(crate) struct Inspect {
    #[command(flatten)]
    log: LogOptions,
    /// Write the jobs as CSV, in submit order
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Inspect {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        let log = self.log.read(context)?;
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
    period: Option<f64>,
    jobs_past_request: usize,
    runtime: Option<Distribution>,
    requested_time: Option<Distribution>,
    wait: Option<Distribution>,
    procs: Option<Distribution>,
    skipped: BTreeMap<String, u64>,
}

impl Summary {
    fn of(log: &JobLog) -> Self {
        let jobs = &log.jobs;
        let times = |of: fn(&Job) -> Option<Seconds>| {
            Distribution::of(jobs.iter().filter_map(of).map(Seconds::as_f64))
        };
        let past_request =
            |job: &&Job| job.submission.limit().is_some_and(|limit| job.outcome.runtime > limit);
        let ends = jobs.first().zip(jobs.last());
        Self {
            format: log.format.name(),
            jobs: jobs.len(),
            users: log.user_count(),
            machine_procs: log.procs,
            time_zone: log.time_zone.clone(),
            period: ends
                .map(|(first, last)| (last.submission.time - first.submission.time).as_f64()),
            jobs_past_request: jobs.iter().filter(past_request).count(),
            runtime: times(|job| Some(job.outcome.runtime)),
            requested_time: times(|job| job.submission.limit()),
            wait: times(|job| job.outcome.wait),
            procs: Distribution::of(jobs.iter().map(|job| job.submission.procs.into())),
            skipped: log.skipped.iter().map(|(reason, &n)| (reason.to_string(), n)).collect(),
        }
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = [
            ("Format", self.format.into()),
            ("Jobs", count(self.jobs)),
            ("Users", count(self.users)),
            ("Period", or_dash(self.period, duration)),
            ("Processors", self.machine_procs.map_or("not stated".into(), count)),
            ("Time zone", self.time_zone.as_deref().unwrap_or("UTC (assumed)").into()),
            ("Ran past request", count(self.jobs_past_request)),
            ("Records skipped", count(self.skipped.values().sum::<u64>())),
        ];
        for (name, value) in facts {
            writeln!(f, "{name:22} {value}")?;
        }
        for (reason, &records) in &self.skipped {
            writeln!(f, "  {reason:20} {}", count(records))?;
        }

        let mut table = Table::new(1, ["", "known for", "mean", "median", "p95", "p99", "largest"]);
        let procs: fn(f64) -> String = |procs| count(procs.round() as u64);
        for (name, values, unit) in [
            ("processors", &self.procs, procs),
            ("runtime", &self.runtime, duration),
            ("request", &self.requested_time, duration),
            ("wait", &self.wait, duration),
        ] {
            let mut row = vec![name.into(), count(values.map_or(0, |values| values.count))];
            row.extend(
                values.iter().flat_map(|v| [v.mean, v.median, v.p95, v.p99, v.max].map(unit)),
            );
            table.row(row);
        }
        write!(f, "\n{table}")
    }
}
