//! One schedule as files.

use std::path::PathBuf;

use anyhow::Result;
use predict_core::jobs::{Job, Outcome, Resources, Seconds};
use sched_sim::site::hostlist;
use sched_sim::{Fate, Schedule};
use trace_formats::jobs::JobLog;
use trace_formats::text::inert_cell;
use trace_formats::{batsim, swf};

use crate::context::{Context, usage};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Files, for one policy")]
pub(super) struct ExportOptions {
    /// Write the schedule as Batsim's jobs CSV, or as SWF if the name ends in .swf
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write each job's wait, what it waited for or why it was rejected, and its nodes, as CSV
    #[arg(long, value_name = "FILE")]
    explain: Option<PathBuf>,
    /// Write load and queue length over time as CSV
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    /// The length of a timeline's periods
    #[arg(long, value_name = "SECONDS", default_value_t = 3_600, requires = "timeline")]
    period: u32,
}

impl ExportOptions {
    pub(super) fn is_requested(&self) -> bool {
        self.out.is_some() || self.explain.is_some() || self.timeline.is_some()
    }

    pub(super) fn write(
        &self,
        context: &Context,
        log: &JobLog,
        schedule: &Schedule<'_>,
    ) -> Result<()> {
        if let Some(path) = &self.out {
            context.write(path, |output| {
                if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("swf")) {
                    Ok(swf::write(output, schedule.procs(), as_logged(log, schedule))?)
                } else {
                    Ok(batsim::write(output, batsim_rows(log, schedule))?)
                }
            })?;
        }
        if let Some(path) = &self.explain {
            let header = ["job_id", "wait", "waited_for", "nodes", "rejected"];
            context.write_csv(path, &header, explanations(log, schedule))?;
        }
        if let Some(path) = &self.timeline {
            let periods = schedule.timeline(Seconds::new(self.period.into())).map_err(usage)?;
            let rows = periods
                .iter()
                .map(|period| (period.start.to_string(), period.load, period.queue_length));
            context.write_csv(path, &["start", "load", "queue_length"], rows)?;
        }
        Ok(())
    }
}

fn explanations(log: &JobLog, schedule: &Schedule<'_>) -> Vec<[String; 5]> {
    let row = |(index, (job, cause)): (usize, (&Job, Option<_>))| {
        let id = inert_cell(log.id(job.submission.id).unwrap_or_default()).into();
        let wait = schedule.run(index).map(|run| run.wait().to_string());
        let cause = cause.map(|cause| inert_cell(schedule.cause_name(cause)).into());
        [Some(id), wait, cause, None, None].map(Option::unwrap_or_default)
    };
    let mut rows: Vec<_> =
        schedule.jobs().iter().zip(schedule.wait_causes()).enumerate().map(row).collect();
    for segment in schedule.segments().filter(|segment| segment.part == 0) {
        let nodes = schedule.nodes_of(segment).into_iter().flat_map(|placement| placement.nodes());
        let names: Vec<&str> =
            nodes.filter_map(|(node, _)| schedule.machine()?.node_name(node)).collect();
        rows[segment.index][3] = inert_cell(&hostlist::compress(&names)).into();
    }
    for (index, reason) in schedule.rejections() {
        rows[index][4] = reason.describe(schedule.machine());
    }
    rows
}

fn batsim_rows<'a>(
    log: &'a JobLog,
    schedule: &'a Schedule<'_>,
) -> impl Iterator<Item = batsim::Row<'a>> {
    let row = |index: usize, part, procs, run| {
        let submission = &schedule.jobs()[index].submission;
        let queued = schedule.run(index).map_or(submission.earliest_start(), |run| run.queued);
        let id = log.id(submission.id).unwrap_or_default();
        batsim::Row { id, part, queued, procs, limit: submission.limit(), run }
    };
    let ran = schedule.placements().map(move |(segment, procs)| {
        let run = schedule.run(segment.index);
        let killed = run.is_some_and(|run| run.fate != Fate::Finished && run.end == segment.end);
        row(
            segment.index,
            segment.part,
            segment.procs,
            Some(batsim::Execution { time: segment.start..segment.end, procs, killed }),
        )
    });
    let rejected = (0..schedule.jobs().len()).filter(|&index| schedule.run(index).is_none());
    ran.chain(rejected.map(move |index| row(index, 0, schedule.jobs()[index].held_procs(), None)))
}

/// The jobs that ran, with their simulated outcomes. They keep their ids if all are numbers.
fn as_logged<'a>(log: &'a JobLog, schedule: &'a Schedule<'_>) -> impl Iterator<Item = (u64, Job)> {
    let number = |job: &Job| log.id(job.submission.id)?.parse::<u64>().ok();
    let keep_ids = schedule.jobs().iter().all(|job| number(job).is_some());
    (1..).zip(schedule.runs()).map(move |(place, run)| {
        let mut job = Job {
            submission: run.job.submission.clone(),
            outcome: Outcome::new(run.runtime, run.fate.status(run.job.outcome.status)),
        };
        job.outcome.wait = Some(run.wait() + (run.queued - job.submission.time));
        if run.procs != job.submission.procs {
            job.outcome = job.outcome.with_allocated(Resources::cpus(run.procs));
        }
        (number(run.job).filter(|_| keep_ids).unwrap_or(place), job)
    })
}
