//! The output of Slurm's `sacct`: parsable with any delimiter, or fixed width.
//!
//! Any columns in any order will do, if they include `Submit`, a runtime (`Elapsed`, `ElapsedRaw`,
//! or `Start` and `End`) and a size (`ReqCPUS`, `NCPUS`, `AllocCPUS`, `ReqTRES` or `NNodes`).
//! Steps give a job its use of memory and processor time. Array tasks and the components of
//! heterogeneous jobs are jobs.

use std::io::Read;

use crate::Error;
use crate::jobs::columns::Source;
use crate::jobs::{Format, JobLog, Options};
use crate::text::Lines;

/// A shell command that exports all that we use, given a first day in place of `YYYY-MM-DD`.
///
/// Its times are Unix times, which need no zone. The job's name comes last because it may hold a
/// delimiter.
pub const COMMAND: &str = "SLURM_TIME_FORMAT=%s sacct --allusers --duplicates --parsable2 \
    --starttime YYYY-MM-DD --format JobID,Cluster,User,Account,Partition,QOS,Submit,Eligible,Start,\
    End,Elapsed,Timelimit,ReqCPUS,AllocCPUS,ReqNodes,ReqMem,ReqTRES,AllocTRES,NTasks,MaxRSS,AveRSS,\
    TotalCPU,State,JobName";

/// Reads a whole export. [`Options::format`] is not consulted.
///
/// ```
/// use trace_formats::{jobs::Options, sacct};
///
/// let text = "JobID|Submit|Elapsed|ReqCPUS\n\
///             7|2024-03-04T08:00:00|1-02:00:00|16\n\
///             7.batch|2024-03-04T08:01:00|1-02:00:00|16\n";
/// let log = sacct::read(text.as_bytes(), &Options::default())?;
/// assert_eq!((log.jobs[0].outcome.runtime.whole(), log.skipped_total()), (93_600, 1));
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// A [`Problem`](crate::jobs::Problem) with the columns, a value that cannot be read, and input
/// past the limits of [`text`](crate::text) or [`MAX_JOBS`](crate::jobs::MAX_JOBS).
pub fn read(input: impl Read, options: &Options) -> Result<JobLog, Error> {
    Source::read_one(Format::Sacct, options, |source| source.read_table(Lines::new(input)))
}
