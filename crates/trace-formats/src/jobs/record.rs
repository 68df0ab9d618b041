use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use predict_core::jobs::{Job, Seconds, Status};

/// About 3,000 years. Sums of a few such times are far from overflow.
pub(crate) const MAX_SECONDS: f64 = 1e11;

/// One record of a log. Its text is borrowed from the reader, so reading allocates nothing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every record is a job")]
pub enum Record<'a> {
    /// A job that ran.
    Job {
        /// The job. Its `JobId` counts the jobs before it in the file, so it is unique.
        job: Job,
        /// The log's own id for it, which may repeat.
        id: &'a [u8],
        /// The name behind its user's label; empty if there is none.
        user: &'a [u8],
    },
    /// A record that is not a usable job.
    Skipped(SkipReason),
}

/// Why a record is not a usable job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SkipReason {
    /// It is a step or a part of a job that has its own record.
    PartOfJob,
    /// It was still waiting or running when the log was exported.
    Unfinished,
    /// It is an attempt that was put back in the queue. The next attempt has its own record.
    Requeued,
    /// It repeats an earlier record, as happens where exports overlap.
    Duplicate,
    /// It is a title, a total or other text between the records.
    NotARecord,
    /// Its submit time is unknown or negative.
    NoSubmitTime,
    /// Its runtime is unknown: most such jobs never ran.
    NoRuntime,
    /// Its runtime is 0.
    ZeroRuntime,
    /// It has no processor count above 0.
    NoProcessors,
    /// It is of another cluster than the one that was chosen.
    OtherCluster,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PartOfJob => "part of another job",
            Self::Unfinished => "not finished",
            Self::Requeued => "requeued",
            Self::Duplicate => "duplicate",
            Self::NotARecord => "title or total",
            Self::NoSubmitTime => "no submit time",
            Self::NoRuntime => "no runtime",
            Self::ZeroRuntime => "runtime of 0",
            Self::NoProcessors => "no processors",
            Self::OtherCluster => "other cluster",
        })
    }
}

/// The submit time, runtime and processors of a usable job, or why there is none.
#[inline]
pub(crate) fn usable(
    submit: Option<Seconds>,
    runtime: Option<Seconds>,
    procs: Option<u32>,
) -> Result<(Seconds, Seconds, u32), SkipReason> {
    match (submit, runtime, procs) {
        (None, ..) => Err(SkipReason::NoSubmitTime),
        (_, None, _) => Err(SkipReason::NoRuntime),
        (_, Some(Seconds::ZERO), _) => Err(SkipReason::ZeroRuntime),
        (.., None) => Err(SkipReason::NoProcessors),
        (Some(submit), Some(runtime), Some(procs)) => Ok((submit, runtime, procs)),
    }
}

/// What a status code of SWF or GWF means.
#[inline]
pub(crate) fn archive_status(code: u32) -> Status {
    match code {
        1 | 3 => Status::Completed,
        0 | 4 => Status::Failed,
        5 => Status::Cancelled,
        _ => Status::Unknown,
    }
}

#[cfg(feature = "table")]
impl crate::timestamp::Zone {
    /// What its clocks showed at a Unix time, as a submission's local time counts that.
    pub fn wall_clock(&self, unix: Seconds) -> Seconds {
        wall_clock(unix, Some(&self.0))
    }
}

/// What the clocks of `zone` showed at a Unix time.
#[inline]
pub(crate) fn wall_clock(unix: Seconds, zone: Option<&TimeZone>) -> Seconds {
    let offset = |zone: &TimeZone| Some(zone.to_offset(Timestamp::from_second(unix.whole()).ok()?));
    unix + Seconds::new(zone.and_then(offset).map_or(0, |offset| offset.seconds().into()))
}
