//! LSF's accounting file, `lsb.acct`.
//!
//! A record is a list of numbers and quoted strings. Each `JOB_FINISH` is a job, and the other types
//! describe no run.

use std::io::Read;

use rustc_hash::FxHashSet;

use crate::jobs::columns::{Records, Source};
use crate::jobs::{Field, Format, JobLog, Options, SkipReason};
use crate::limits::within;
use crate::slurm_values::{self, MEGABYTE};
use crate::text::{Lines, MAX_LINE_BYTES};
use crate::{Error, ErrorKind};

// The places of the fields that come before the lists of hosts.
const END: usize = 2;
const ID: usize = 3;
const PROCS: usize = 6;
const SUBMIT: usize = 7;
const BEGIN: usize = 8;
const START: usize = 10;
const USER: usize = 11;
const QUEUE: usize = 12;
const REQUIREMENT: usize = 13;
const ASKED_HOSTS: usize = 22;
// The places of those that come after them.
const STATUS: usize = 0;
const NAME: usize = 2;
const COMMAND: usize = 3;
const USER_TIME: usize = 4;
const SYSTEM_TIME: usize = 5;
const PROJECT: usize = 24;
const INDEX: usize = 29;
const MAX_MEMORY: usize = 30;
const EXIT_REASON: usize = 38;

/// Reads a whole file. [`Options::format`] is not consulted.
///
/// ```
/// let head = r#""JOB_FINISH" "10.1" 1600 7 500 0 16 1000 0 0 1060 "ada" "normal""#;
/// let tail = r#""" "default" 0 16 "" "" 0 2048 0"#;
/// let (paths, usage) = (r#""" "#.repeat(9), "0 ".repeat(19));
/// let text = format!("{head} {paths}0 1 \"16*n1\" 64 1.0 \"run\" \"./run\" {usage}{tail}\n");
/// let log = trace_formats::lsf::read(text.as_bytes(), &Default::default())?;
/// assert_eq!((log.jobs[0].outcome.runtime.whole(), log.jobs[0].submission.procs), (540, 16));
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// A record that is damaged or cut short, input with no jobs, and input past the limits of
/// [`text`](crate::text) or [`MAX_JOBS`](crate::jobs::MAX_JOBS).
pub fn read(input: impl Read, options: &Options) -> Result<JobLog, Error> {
    Source::read_one(Format::Lsf, options, |source| read_into(source, Lines::new(input)))
}

/// Whether `line` starts as a record of any type does: with that type and a version.
pub(crate) fn is_record(line: &str) -> bool {
    let is_type = |word: &str| word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'_' | b'2'));
    let split = |line: &'_ str| {
        let (kind, rest) = line.strip_prefix('"')?.split_once('"')?;
        let version = rest.strip_prefix([' ', '\t'])?.trim_start().strip_prefix('"')?;
        Some(
            kind.contains('_')
                && is_type(kind)
                && version.starts_with(|c: char| c.is_ascii_digit()),
        )
    };
    split(line.trim_start()) == Some(true)
}

pub(crate) fn read_into(source: &mut Source, mut lines: Lines<impl Read>) -> Result<(), Error> {
    let (mut records, mut text) = (source.records(Format::Lsf), String::new());
    let quotes = |line: &[u8]| memchr::memchr_iter(b'"', line).count();
    while lines.advance()? {
        let number = lines.number();
        text.clear();
        text += &String::from_utf8_lossy(lines.current());
        let mut is_open = quotes(lines.current()) % 2 == 1;
        // A command may hold line breaks.
        while is_open && is_record(&text) && lines.advance()? {
            let line = String::from_utf8_lossy(lines.current());
            if is_record(&line) {
                break;
            }
            is_open ^= quotes(lines.current()) % 2 == 1;
            text.extend([" ", &line]);
            within(text.len() as u64, MAX_LINE_BYTES, "bytes in one record")
                .map_err(|fault| fault.at(number))?;
        }
        let damaged =
            || ErrorKind::field("record", "a whole accounting record", text.as_bytes()).at(number);
        let fields = split(&text);
        match fields.first() {
            None => {}
            Some(first) if first.starts_with('#') => {}
            Some(_) if !is_record(&text) && text.trim_start().starts_with('"') => {
                return Err(damaged());
            }
            Some(_) if !is_record(&text) && quotes(text.as_bytes()) < 8 => {
                records.skip(SkipReason::NotARecord);
            }
            Some(_) if is_open || !is_record(&text) || has_second_record(&fields) => {
                return Err(damaged());
            }
            Some(&"\"JOB_FINISH\"") => {
                let finish = Finish::new(&fields, lines.is_ended()).ok_or_else(damaged)?;
                finish.add_to(&mut records, number)?;
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// The fields of a record, with their quotes. A quote inside a string is doubled.
fn split(text: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let is_separator = |c: char| {
        is_quoted ^= c == '"';
        !is_quoted && c.is_ascii_whitespace()
    };
    text.split(is_separator).filter(|field| !field.is_empty()).collect()
}

/// Whether files were joined with no line break between them.
fn has_second_record(fields: &[&str]) -> bool {
    let starts_record =
        |[kind, version]: &[&str; 2]| kind.ends_with("\"JOB_FINISH\"") && *version == fields[1];
    fields[1..].array_windows().any(starts_record)
}

fn text<'a>(fields: &[&'a str], place: usize) -> &'a str {
    let field = fields.get(place).copied().unwrap_or_default();
    field.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(field)
}

/// A number above 0. LSF writes 0 or -1 for an unknown one.
fn number(fields: &[&str], place: usize) -> Option<f64> {
    fields.get(place)?.parse().ok().filter(|&number: &f64| number > 0.0 && number.is_finite())
}

/// A `JOB_FINISH` record.
struct Finish<'a> {
    head: &'a [&'a str],
    /// One for each slot, or such as `"16*n1"` for several.
    hosts: &'a [&'a str],
    tail: &'a [&'a str],
    /// The place in `tail` of the effective resource requirement, which LSF 9 added.
    effective: Option<usize>,
}

impl<'a> Finish<'a> {
    /// `None` unless the fields are whole.
    fn new(fields: &'a [&'a str], is_ended: bool) -> Option<Self> {
        let list = |fields: &'a [&'a str]| {
            let (count, rest) = fields.split_first()?;
            rest.split_at_checked(count.parse().ok()?)
        };
        let (head, rest) = fields.split_at_checked(ASKED_HOSTS)?;
        let (hosts, tail) = list(list(rest)?.1)?;
        // The fields before it differ by version, and in number with the job's hosts.
        let is_requirement = |place: &usize| {
            tail[*place].contains("select[")
                && tail[place - 3..*place].iter().all(|field| field.parse::<i64>().is_ok())
        };
        let effective = (EXIT_REASON + 1..tail.len()).find(is_requirement);
        let is_old = text(head, 1)
            .split('.')
            .next()
            .is_some_and(|major| matches!(major.parse(), Ok(..9_u32)));
        let is_whole = tail.len() > MAX_MEMORY + 1
            && tail[STATUS].parse::<u32>().is_ok()
            && (is_ended || is_old || effective.is_some() || number(head, START).is_none());
        is_whole.then_some(Self { head, hosts, tail, effective })
    }

    fn add_to(&self, records: &mut Records, line: u64) -> Result<(), Error> {
        let Self { head, tail, effective, .. } = *self;
        let (slots, nodes) = self.allocation();
        let index = number(tail, INDEX).map(|_| text(tail, INDEX));
        let id =
            index.map_or(text(head, ID).into(), |index| format!("{}[{index}]", text(head, ID)));
        let name = match text(tail, NAME) {
            "" => text(tail, COMMAND),
            name if index.is_some() => name.split('[').next().unwrap_or(name),
            name => name,
        };
        let amount = |resource, unit| {
            let requirements = effective.map(|place| text(tail, place)).into_iter();
            let mut requirements = requirements.chain([text(head, REQUIREMENT)]);
            let (each, per) = requirements.find_map(|text| reserved(text, resource, unit))?;
            Some(match per {
                "job" => each,
                "task" => each * slots as f64,
                _ => each * nodes as f64,
            })
        };
        let cpu_time = [USER_TIME, SYSTEM_TIME].iter().filter_map(|&at| number(tail, at)).sum();
        let whole = |number: Option<f64>| number.map_or(String::new(), |n| format!("{n:.0}"));
        let time = |place| Some(text(head, place)).filter(|&time| time != "0").unwrap_or_default();
        let fields = [
            (Field::Id, &*id),
            (Field::User, text(head, USER)),
            (Field::Account, text(tail, PROJECT)),
            (Field::Queue, text(head, QUEUE)),
            (Field::Name, name),
            (Field::Submit, time(SUBMIT)),
            (Field::Eligible, time(BEGIN)),
            (Field::Start, time(START)),
            (Field::End, time(END)),
            (Field::Runtime, &whole(self.time_running())),
            (Field::RequestedTime, &whole(effective.and_then(|place| number(tail, place - 3)))),
            (Field::Procs, text(head, PROCS)),
            (Field::AllocatedProcs, &slots.to_string()),
            (Field::AllocatedNodes, &nodes.to_string()),
            (Field::Gpus, &whole(amount("ngpus_physical", 1.0))),
            (Field::Memory, &whole(amount("mem", MEGABYTE))),
            (Field::PeakMemory, &whole(number(tail, MAX_MEMORY).map(|kb| kb * 1_024.0))),
            (Field::CpuTime, &format!("{:.6}", f64::max(cpu_time, 0.0))),
            (Field::Status, self.state()),
        ];
        records.add(line, &fields)
    }

    /// The slots and the hosts that it held.
    fn allocation(&self) -> (u64, usize) {
        let (mut slots, mut names) = (0_u64, FxHashSet::default());
        for place in 0..self.hosts.len() {
            let host = text(self.hosts, place);
            let (count, name) = host.split_once('*').unwrap_or(("1", host));
            slots = slots.saturating_add(count.parse().unwrap_or(1));
            names.insert(name);
        }
        (slots, names.len())
    }

    /// Its `runTime`, which leaves out suspensions. It stands between two folders.
    fn time_running(&self) -> Option<f64> {
        let span = number(self.head, END)? - number(self.head, START)?;
        let is_quoted = |field: &str| field.starts_with('"');
        let is_it = |[before, time, after]: &&[&str; 3]| {
            is_quoted(before) && !is_quoted(time) && is_quoted(after)
        };
        let found = self.tail.get(self.effective? + 7..)?.array_windows().take(3).find(is_it)?;
        number(found, 1).filter(|&time| time <= span)
    }

    /// Slurm's word for how it ended.
    fn state(&self) -> &'static str {
        const DONE: u32 = 0x40;
        let is_done = self.tail[STATUS].parse().is_ok_and(|status: u32| status & DONE != 0);
        // These are the numbers of `TERM_PREEMPT`, `TERM_RUNLIMIT` and so on.
        match text(self.tail, EXIT_REASON) {
            _ if is_done => "COMPLETED",
            "1" => "PREEMPTED",
            "5" | "6" => "TIMEOUT",
            "8" | "9" | "14" | "15" | "23" => "CANCELLED",
            "10" | "11" => "REQUEUED",
            "16" | "20" => "OUT_OF_MEMORY",
            _ => "FAILED",
        }
    }
}

/// The amount of `resource` in a requirement such as `rusage[mem=4GB/task:tmp=1]`, and what it is
/// for. A bare number is in units of `bare`.
fn reserved<'a>(requirement: &'a str, resource: &str, bare: f64) -> Option<(f64, &'a str)> {
    let sections = requirement.split("rusage[").skip(1).filter_map(|rest| rest.split(']').next());
    let pairs = sections.flat_map(|section| section.split([':', ',', '|']));
    let mut pairs = pairs.filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(name, _)| name.trim() == resource)?;
    let (amount, per) = value.trim().split_once('/').unwrap_or((value.trim(), ""));
    Some((slurm_values::scaled(amount.trim_end_matches(['B', 'b']), bare)?, per))
}
