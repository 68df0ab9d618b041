use std::io::Read;

use jiff::tz::TimeZone;
use predict_core::jobs::{Job, JobId, Outcome, Seconds, Submission};
use rustc_hash::FxHashMap;

use super::fields::{self, Edges, Fields};
use super::header::Header;
use super::parts::Evidence;
use crate::jobs::{Format, JobLog, LabelNames, Record, SkipReason, archive_status, usable};
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// Reads a whole log.
///
/// # Errors
/// A line that is not SWF, input with no records, and input past the limits of
/// [`text`](crate::text) or [`MAX_JOBS`](crate::jobs::MAX_JOBS).
pub fn read(input: impl Read) -> Result<JobLog, Error> {
    Parser::new(Format::Swf, None).read_all(input)
}

/// Streams the records of a log in file order. It holds only jobs whose parts are to continue.
///
/// ```
/// use trace_formats::{jobs::Record, swf::Reader};
///
/// let text = "1 0 5 120 4 -1 -1 4 600 -1 1 3 1 -1 1 -1 -1 -1\n";
/// let mut reader = Reader::new(text.as_bytes());
/// let mut work = 0.0;
/// while let Some(record) = reader.next_record()? {
///     if let Record::Job { job, .. } = record {
///         work += job.outcome.runtime.as_f64() * f64::from(job.submission.procs);
///     }
/// }
/// assert_eq!(work, 480.0);
/// # Ok::<(), trace_formats::Error>(())
/// ```
#[derive(Debug)]
pub struct Reader<R> {
    lines: Lines<R>,
    parser: Parser,
}

/// Makes records of the lines of SWF or GWF.
#[derive(Debug, Default)]
pub(crate) struct Parser {
    pub(crate) format: Format,
    header: Header,
    jobs: u64,
    last_id: Vec<u8>,
    last_submit: Option<Seconds>,
    evidence: Evidence,
    /// Whether the last job was put together from its parts, so that a summary would repeat it.
    was_in_parts: bool,
    /// The jobs with no summary line whose last part is yet to come, by id.
    in_parts: FxHashMap<Vec<u8>, Job>,
    /// Set if names are to be kept.
    pub(crate) names: Option<LabelNames>,
    pub(crate) keeps_usage: bool,
}

impl<R: Read> Reader<R> {
    /// Starts reading `input`, which need not be buffered.
    pub fn new(input: R) -> Self {
        Self { lines: Lines::new(input), parser: Parser::new(Format::Swf, None) }
    }

    /// What the comments have said so far.
    pub fn header(&self) -> &Header {
        &self.parser.header
    }

    /// The next record, or `None` at the end.
    ///
    /// # Errors
    /// A line that is not SWF, and input past the limits of [`text`](crate::text).
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, Error> {
        self.parser.next_record(&mut self.lines)
    }
}

impl Parser {
    /// A `zone` overrides the one that the log states.
    pub(crate) fn new(format: Format, zone: Option<TimeZone>) -> Self {
        let mut parser = Self { format, ..Self::default() };
        parser.header.zone = zone;
        parser
    }

    pub(crate) fn read_all(mut self, input: impl Read) -> Result<JobLog, Error> {
        let mut log = JobLog::default();
        self.read_into(&mut log, Lines::new(input))?;
        self.finish(log)
    }

    pub(crate) fn read_into(
        &mut self,
        log: &mut JobLog,
        mut lines: Lines<impl Read>,
    ) -> Result<(), Error> {
        while let Some(record) = self.next_record(&mut lines)? {
            log.push(record)?;
        }
        Ok(())
    }

    pub(crate) fn finish(self, mut log: JobLog) -> Result<JobLog, Error> {
        // The first part of a job that never ended is not part of any other.
        log.recount(self.in_parts.len(), SkipReason::PartOfJob, SkipReason::Unfinished);
        (log.format, log.procs) = (self.format, self.header.procs());
        log.time_zone = self.header.time_zone().map(String::from);
        log.names = self.names.unwrap_or_default();
        Ok(log.finish()?)
    }

    #[inline(always)]
    fn next_record<'a>(
        &mut self,
        lines: &'a mut Lines<impl Read>,
    ) -> Result<Option<Record<'a>>, Error> {
        loop {
            if !lines.advance()? {
                return Ok(None);
            }
            match lines.current().trim_ascii_start() {
                [] => {}
                [b';' | b'#', comment @ ..] => {
                    self.header.read_comment(comment);
                    self.evidence.has_parts |= self.header.has_parts;
                }
                _ => break,
            }
        }
        let mut edges = Edges::NONE;
        if let Err(fault) = edges.find(lines.current(), self.format) {
            return remark_or(fault, lines);
        }
        let is_continued = edges.of(lines.current()).text(fields::STATUS).starts_with(b"2")
            && self.evidence.is_continued(lines, &edges, self.format)?;
        match self.parse(&edges.of(lines.current()), is_continued) {
            Ok(record) => Ok(Some(record)),
            Err(fault) => remark_or(fault, lines),
        }
    }

    #[inline(always)]
    fn parse<'a>(
        &mut self,
        fields: &Fields<'a, '_>,
        is_continued: bool,
    ) -> Result<Record<'a>, ErrorKind> {
        let submit = fields.seconds(fields::SUBMIT)?;
        let wait = fields.seconds(fields::WAIT)?;
        let runtime = fields.seconds(fields::RUNTIME)?;
        let allocated = fields.count(fields::ALLOCATED_PROCS)?;
        let procs = fields.count(fields::REQUESTED_PROCS)?.or(allocated);
        let requested_time = fields.seconds(fields::REQUESTED_TIME)?;
        let requested_memory = fields.number(fields::REQUESTED_MEMORY)?;
        let status = fields.number(fields::STATUS)?.map(|code| code as u32);

        self.evidence.has_exit_codes |= status > Some(5);
        let (id, may_be_part) = (fields.text(fields::ID), matches!(status, Some(2..=4)));
        if may_be_part
            && !self.in_parts.is_empty()
            && let Some((key, mut job)) = self.in_parts.remove_entry(id)
        {
            job.outcome.runtime += runtime.unwrap_or_default();
            job.outcome.status = status.map(archive_status).unwrap_or_default();
            (self.last_id, self.was_in_parts) = (key, status != Some(2));
            return self.record(job, status == Some(2), fields);
        }
        // A job in parts may also have a summary line, before them or after.
        if (may_be_part || self.was_in_parts) && id == self.last_id && id != b"-1" {
            let is_only_part =
                status != Some(2) && submit == self.last_submit && !self.evidence.has_exit_codes;
            if is_continued || is_only_part || submit.is_none() || self.evidence.marks_parts() {
                return Ok(Record::Skipped(SkipReason::PartOfJob));
            }
        }
        id.clone_into(&mut self.last_id);
        (self.last_submit, self.was_in_parts) = (submit, false);
        let (submit, runtime, procs) = match usable(submit, runtime, procs) {
            Ok(essentials) => essentials,
            Err(reason) => return Ok(Record::Skipped(reason)),
        };

        let (time, local_time) = self.header.clocks(submit);
        let mut submission = Submission::new(JobId(0), time, procs);
        submission.local_time = local_time;
        submission.requested_time = requested_time.filter(|&time| time > Seconds::ZERO);
        if let Some(kilobytes) = requested_memory {
            submission = submission.with_kilobytes_per_proc(kilobytes);
        }
        submission.user = fields.label(fields::USER);
        submission.group = fields.label(fields::GROUP);
        submission.executable = fields.label(fields::EXECUTABLE);
        submission.queue = fields.label(fields::QUEUE);
        let mut outcome = Outcome::new(runtime, status.map(archive_status).unwrap_or_default());
        outcome.wait = wait;
        if self.keeps_usage && !is_continued {
            outcome = with_usage(outcome, fields, allocated.unwrap_or(procs));
        }
        if self.format == Format::Gwf {
            submission.origin = fields.label(fields::GWF_ORIGIN);
            outcome.ran_on = fields.label(fields::GWF_LAST_SITE);
        } else {
            outcome.ran_on = fields.label(fields::PARTITION);
        }
        self.record(Job { submission, outcome }, is_continued, fields)
    }

    /// The record of `job`, unless another part of it is to come.
    #[inline(always)]
    fn record<'a>(
        &mut self,
        mut job: Job,
        is_continued: bool,
        fields: &Fields<'a, '_>,
    ) -> Result<Record<'a>, ErrorKind> {
        let id = fields.text(fields::ID);
        if is_continued {
            self.in_parts.try_reserve(1)?;
            self.in_parts.insert(id.into(), job);
            return Ok(Record::Skipped(SkipReason::PartOfJob));
        }
        job.submission.id = JobId(self.jobs);
        self.jobs += 1;
        if let Some(names) = &mut self.names {
            let ran_on =
                if self.format == Format::Gwf { fields::GWF_LAST_SITE } else { fields::PARTITION };
            names.keep(
                &job,
                [fields::GROUP, fields::QUEUE, fields::EXECUTABLE, ran_on]
                    .map(|field| fields.text(field)),
            )?;
        }
        let user = if job.submission.user.is_some() { fields.text(fields::USER) } else { &[] };
        Ok(Record::Job { job, id, user })
    }
}

/// Passes over a line that is a title or the like, and otherwise fails with `fault`.
#[cold]
fn remark_or(fault: ErrorKind, lines: &Lines<impl Read>) -> Result<Option<Record<'static>>, Error> {
    if fields::is_remark(lines.current()) {
        Ok(Some(Record::Skipped(SkipReason::NotARecord)))
    } else {
        Err(fault.at(lines.number()))
    }
}

/// Both figures are for one processor. No job is refused for them, since most commands ignore them.
#[inline(never)]
fn with_usage(mut outcome: Outcome, fields: &Fields<'_, '_>, procs: u32) -> Outcome {
    let in_all = |field| {
        let each = fields.number(field).ok().flatten().filter(|&each| each > 0.0)?;
        Some(each * f64::from(procs))
    };
    if let Some(time) = in_all(fields::CPU_TIME).and_then(Seconds::from_f64) {
        outcome = outcome.with_cpu_time(time);
    }
    if let Some(kilobytes) = in_all(fields::USED_MEMORY) {
        outcome = outcome.with_peak_memory((kilobytes * 1_024.0) as u64);
    }
    outcome
}
