//! Whole runs as one job log.

use std::io::Read;
use std::ops::Range;

use predict_core::jobs::{JobId, Seconds};

use super::read_run;
use crate::Error;
use crate::jobs::{Format, JobLog, Record};

/// Runs, each submitted whole at its start, on the largest of their machines.
#[derive(Debug)]
pub(crate) struct RunLog {
    log: JobLog,
    /// The places of the jobs of runs that have no date, and the first date of the others.
    undated: Vec<Range<usize>>,
    first: Option<Seconds>,
}

impl RunLog {
    pub(crate) fn new() -> Self {
        let mut log = JobLog::default();
        log.format = Format::WfFormat;
        Self { log, undated: Vec::new(), first: None }
    }

    pub(crate) fn add(&mut self, input: impl Read, keeps_names: bool) -> Result<(), Error> {
        let (log, run) = (&mut self.log, read_run(input)?);
        let mut jobs = run.jobs(JobId(log.jobs.len() as u64))?;
        match run.start() {
            Some(start) => self.first = Some(self.first.map_or(start, |first| first.min(start))),
            None => self.undated.push(log.jobs.len()..log.jobs.len() + jobs.len()),
        }
        jobs.sort_unstable_by_key(|job| job.submission.id);
        for (job, task) in jobs.into_iter().zip(run.workflow().tasks()) {
            if keeps_names {
                log.names.keep(&job, [b"", b"", task.program().as_bytes(), b""])?;
            }
            log.push(Record::Job { job, id: task.id().as_bytes(), user: b"" })?;
        }
        log.procs = log.procs.max(run.procs());
        Ok(())
    }

    /// A run with no date arrives with the first that has one, and not in 1970.
    pub(crate) fn finish(mut self) -> Result<JobLog, Error> {
        let first = self.first.unwrap_or_default();
        for place in self.undated.into_iter().flatten() {
            let job = &mut self.log.jobs[place].submission;
            (job.time, job.local_time) = (first, first);
        }
        Ok(self.log.finish()?)
    }
}
