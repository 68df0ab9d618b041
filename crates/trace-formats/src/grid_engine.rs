//! The accounting file of Grid Engine and its descendants, in the colon-separated form of
//! `accounting(5)`.
//!
//! Each line is a job, or a task of an array. Times are in seconds or, from Univa's 8.2, in
//! milliseconds.

use std::io::Read;

use crate::jobs::columns::{Records, Source};
use crate::jobs::{Field, Format, JobLog, Options, SkipReason};
use crate::text::Lines;
use crate::{Error, ErrorKind};

// The places of the entries that are read.
const QUEUE: usize = 0;
const GROUP: usize = 2;
const OWNER: usize = 3;
const NAME: usize = 4;
const NUMBER: usize = 5;
const SUBMISSION: usize = 8;
const START: usize = 9;
const END: usize = 10;
const FAILED: usize = 11;
const EXIT_STATUS: usize = 12;
const PROJECT: usize = 31;
const SLOTS: usize = 34;
const TASK: usize = 35;
const CPU: usize = 36;
const CATEGORY: usize = 39;
const PE_TASK: usize = 41;
const MAX_VMEM: usize = 42;
/// Only Univa's and Altair's have these two.
const DELETED_BY: usize = 46;
const MAX_RSS: usize = 47;

/// The resources that sites ask for memory with, the best first. Each is for one slot.
const MEMORY: [&str; 6] = ["m_mem_free", "h_rss", "h_vmem", "mem_free", "h_data", "virtual_free"];

/// Reads a whole file. [`Options::format`] is not consulted.
///
/// ```
/// let text = format!(
///     "all.q:n1:lab:ada:run:7:sge:0:1000:1060:1600:0:0:540:{}NONE:dept:smp:16:0:9:0:0:\
///      -l h_rt=3600:0:NONE:0:0:0\n",
///     "0:".repeat(17)
/// );
/// let log = trace_formats::grid_engine::read(text.as_bytes(), &Default::default())?;
/// assert_eq!((log.jobs[0].outcome.runtime.whole(), log.jobs[0].submission.procs), (540, 16));
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// A record that is damaged or cut short, input with no jobs, and input past the limits of
/// [`text`](crate::text) or [`MAX_JOBS`](crate::jobs::MAX_JOBS).
pub fn read(input: impl Read, options: &Options) -> Result<JobLog, Error> {
    Source::read_one(Format::GridEngine, options, |source| read_into(source, Lines::new(input)))
}

/// Whether `line` starts as a record does.
pub(crate) fn is_record(line: &str) -> bool {
    let is_whole = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_whole_at =
        |&place: &usize| line.split(':').nth(place).map(str::trim).is_some_and(is_whole);
    [NUMBER, SUBMISSION, START, END, FAILED].iter().all(is_whole_at)
}

pub(crate) fn read_into(source: &mut Source, mut lines: Lines<impl Read>) -> Result<(), Error> {
    let mut records = source.records(Format::GridEngine);
    while lines.advance()? {
        let line = String::from_utf8_lossy(lines.current());
        let line = line.trim();
        if line.len() <= 1 || line.starts_with('#') {
            continue;
        }
        match Entries::new(line, lines.is_ended()) {
            Some(entries) => entries.add_to(&mut records, lines.number())?,
            None if line.matches(':').count() < SUBMISSION && lines.is_ended() => {
                records.skip(SkipReason::NotARecord);
            }
            None => {
                let fault =
                    ErrorKind::field("record", "a whole accounting record", line.as_bytes());
                return Err(fault.at(lines.number()));
            }
        }
    }
    Ok(())
}

struct Entries<'a> {
    /// The category counts as one, whatever it holds.
    all: Vec<&'a str>,
    category: String,
}

impl<'a> Entries<'a> {
    /// `None` unless `line` is one whole record.
    fn new(line: &'a str, is_ended: bool) -> Option<Self> {
        let mut all: Vec<&str> = line.split(':').map(str::trim).collect();
        // A category may hold colons, as in `h_rt=1:00:00`. A number, a task and a number follow it.
        let is_number = |text: &str| text.parse::<f64>().is_ok();
        let is_task = |text: &str| !is_number(text) && !text.contains(['=', ' ']);
        let follows = |next: &[&str]| is_number(next[0]) && is_task(next[1]) && is_number(next[2]);
        let more = all.get(CATEGORY + 1..)?.windows(3).position(follows)?;
        let category = all[CATEGORY..=CATEGORY + more].join(":").replace('\u{fffd}', ":");
        all.drain(CATEGORY..CATEGORY + more);
        // A line that has lost its ending may have lost digits, or have run on into the next.
        let may_be_cut = !is_ended && all.len() == MAX_VMEM + 1;
        let runs_on = all.len() > 2 * MAX_VMEM;
        (is_record(line) && !may_be_cut && !runs_on).then_some(Self { all, category })
    }

    fn text(&self, place: usize) -> &'a str {
        self.all.get(place).copied().filter(|&text| text != "NONE").unwrap_or_default()
    }

    fn number(&self, place: usize) -> f64 {
        self.text(place).parse().unwrap_or(0.0)
    }

    /// A Unix time, whose size shows its unit.
    fn seconds(&self, place: usize) -> f64 {
        let time = self.number(place);
        time / [1e6, 1e3].into_iter().find(|per_second| time > 1e8 * per_second).unwrap_or(1.0)
    }

    /// The hard request for the first of `names` that the job has, as in `-l h_rt=60,h_vmem=4G`.
    fn request(&self, names: &[&str]) -> Option<&str> {
        let hard = self.category.split("-soft").next()?;
        let pairs = hard.split([' ', ',']).filter_map(|pair| pair.split_once('='));
        names.iter().find_map(|&name| Some(pairs.clone().find(|pair| pair.0 == name)?.1))
    }

    fn add_to(&self, records: &mut Records, line: u64) -> Result<(), Error> {
        if !self.text(PE_TASK).is_empty() {
            records.skip(SkipReason::PartOfJob);
            return Ok(());
        }
        let [submit, start, end] = [SUBMISSION, START, END].map(|place| self.seconds(place));
        let limit = self.request(&["h_rt", "s_rt"]).and_then(duration);
        let state = match (self.text(FAILED), self.text(EXIT_STATUS)) {
            // It was migrated or rescheduled.
            ("24" | "25", _) => "REQUEUED",
            ("0", "0") => "COMPLETED",
            _ if limit.is_some_and(|limit| end - start >= limit) => "TIMEOUT",
            _ if !self.text(DELETED_BY).is_empty() => "CANCELLED",
            _ => "FAILED",
        };
        let memory = self.request(&MEMORY).and_then(bytes).map(|each| each * self.number(SLOTS));
        let peak =
            [MAX_RSS, MAX_VMEM].map(|place| self.number(place)).into_iter().find(|&n| n > 0.0);
        let gpus = self.request(&["gpu", "gpus", "ngpus"]).and_then(|count| count.parse().ok());
        let task = Some(self.text(TASK)).filter(|_| self.number(TASK) > 0.0);
        let id =
            task.map_or(self.text(NUMBER).into(), |task| format!("{}.{task}", self.text(NUMBER)));
        let project = Some(self.text(PROJECT)).filter(|project| !project.is_empty());
        let whole = |number: Option<f64>| number.map_or(String::new(), |n| format!("{n:.0}"));
        let time =
            |seconds: f64| if seconds > 0.0 { format!("{seconds:.4}") } else { String::new() };
        let fields = [
            (Field::Id, &*id),
            (Field::Array, self.text(NUMBER)),
            (Field::ArrayIndex, task.unwrap_or_default()),
            (Field::User, self.text(OWNER)),
            (Field::Account, project.unwrap_or(self.text(GROUP))),
            (Field::Queue, self.text(QUEUE)),
            (Field::Name, self.text(NAME)),
            (Field::Submit, &time(submit)),
            (Field::Start, &time(start)),
            (Field::End, &time(end)),
            (Field::RequestedTime, &whole(limit)),
            (Field::Procs, self.text(SLOTS)),
            (Field::Gpus, &whole(gpus)),
            (Field::Memory, &whole(memory)),
            (Field::PeakMemory, &whole(peak)),
            (Field::CpuTime, &time(self.number(CPU))),
            (Field::Status, state),
        ];
        records.add(line, &fields)
    }
}

/// Seconds, or hours, minutes and seconds between colons, of which any may be empty.
fn duration(text: &str) -> Option<f64> {
    let add = |sum: f64, part: &str| {
        Some(60.0 * sum + if part.is_empty() { 0.0 } else { part.parse().ok()? })
    };
    text.split(':').try_fold(0.0, add).filter(|seconds| (1.0..1e10).contains(seconds))
}

/// An amount such as `4G`, whose suffix is a power of 1,024 in upper case and of 1,000 in lower.
fn bytes(text: &str) -> Option<f64> {
    let scaled = |(power, letter): (i32, char)| {
        let binary = text.strip_suffix(letter).map(|number| (number, 1_024_f64.powi(power)));
        binary.or(text.strip_suffix(letter.to_ascii_lowercase()).map(|n| (n, 1e3_f64.powi(power))))
    };
    let (number, unit) = (1..).zip("KMGT".chars()).find_map(scaled).unwrap_or((text, 1.0));
    Some(number.parse::<f64>().ok()? * unit).filter(|bytes| bytes.is_finite())
}
