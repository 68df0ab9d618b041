//! The accounting logs of PBS Professional, OpenPBS and Torque.
//!
//! A line is `date time;type;job id;key=value ...`. Each `E` record, written when a job ends, is a
//! job. An `R` record is a requeued attempt, a `z` record a suspension, and the other types describe
//! no run.

use std::io::Read;

use predict_core::jobs::Label;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::jobs::columns::{Records, Source};
use crate::jobs::{Field, Format, JobLog, Options, SkipReason};
use crate::slurm_values::{self, ClockTime};
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// Reads a whole log. [`Options::format`] is not consulted.
///
/// ```
/// let text = "03/04/2024 08:10:00;E;7.head;user=ada ctime=1709539200 start=1709539260 \
///             end=1709539800 Resource_List.nodes=2:ppn=8 Exit_status=0\n";
/// let log = trace_formats::pbs::read(text.as_bytes(), &Default::default())?;
/// assert_eq!((log.jobs[0].outcome.runtime.whole(), log.jobs[0].submission.procs), (540, 16));
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// A record that is damaged or cut short, input with no jobs, and input past the limits of
/// [`text`](crate::text) or [`MAX_JOBS`](crate::jobs::MAX_JOBS).
pub fn read(input: impl Read, options: &Options) -> Result<JobLog, Error> {
    let read = |source: &mut _| Parser::default().read_into(source, Lines::new(input));
    Source::read_one(Format::Pbs, options, read)
}

/// The type, the job id and the text of a record.
pub(crate) fn split(line: &str) -> Option<(&str, &str, &str)> {
    let mut parts = line.splitn(4, ';');
    let (time, kind, id) = (parts.next()?, parts.next()?, parts.next()?);
    let is_record = time.matches('/').count() == 2 && time.contains(':') && kind.len() == 1;
    is_record.then(|| (kind, id, parts.next().unwrap_or("")))
}

/// What earlier records, which may be in an earlier day's file, said of the jobs yet to end.
#[derive(Default)]
pub(crate) struct Parser(FxHashMap<Label, EarlierRecords>);

#[derive(Default)]
struct EarlierRecords {
    was_deleted: bool,
    was_suspended: bool,
}

impl Parser {
    pub(crate) fn read_into(
        &mut self,
        source: &mut Source,
        mut lines: Lines<impl Read>,
    ) -> Result<(), Error> {
        let mut records = source.records(Format::Pbs);
        while lines.advance()? {
            let (line, number) = (String::from_utf8_lossy(lines.current()), lines.number());
            let damaged = || {
                ErrorKind::field("record", "a whole accounting record", line.as_bytes()).at(number)
            };
            match split(&line) {
                // An array has a record of its own beside those of its tasks.
                Some(("E", id, _)) if id.contains("[]") => records.skip(SkipReason::PartOfJob),
                Some((_, _, text)) if text.contains(";E;") => return Err(damaged()),
                Some(("E", _, text)) if !lines.is_ended() && !text.contains("Exit_status=") => {
                    return Err(damaged());
                }
                Some(("E", id, text)) => {
                    let keys = EndRecord::new(text);
                    let history = self.0.remove(&Label::new(id)).unwrap_or_default();
                    keys.add_job(&mut records, number, id, history)?;
                }
                Some((kind @ ("D" | "z" | "r"), id, _)) => {
                    self.0.try_reserve(1)?;
                    let history = self.0.entry(Label::new(id)).or_default();
                    history.was_deleted |= kind == "D";
                    history.was_suspended |= kind != "D";
                }
                Some(("R", ..)) => records.skip(SkipReason::Requeued),
                None if line.contains("ctime=") || line.contains("resources_used") => {
                    return Err(damaged());
                }
                None if !line.trim().is_empty() => records.skip(SkipReason::NotARecord),
                _ => {}
            }
        }
        Ok(())
    }
}

struct EndRecord<'a> {
    values: FxHashMap<&'a str, &'a str>,
    /// Torque's `-L` requests, as chunks such as `2:lprocs=4+1:lprocs=8`.
    tasks: String,
}

impl<'a> EndRecord<'a> {
    fn new(text: &'a str) -> Self {
        // Growing the map would take longer than filling it.
        let mut values = FxHashMap::with_capacity_and_hasher(48, Default::default());
        values.extend(text.split_whitespace().filter_map(|pair| pair.split_once('=')));
        let mut tasks = String::new();
        if values.contains_key("Resource_Request_2.0") {
            let words = text.split([' ', '\t', '"', '\'']);
            for request in words.filter_map(|word| word.split_once("tasks=")) {
                if matches!(
                    request.0,
                    "" | "-L" | "Resource_Request_2.0=" | "Resource_Request_2.0=-L"
                ) {
                    tasks.extend([request.1, "+"]);
                }
            }
        }
        Self { values, tasks }
    }

    /// The value of the first of `keys` that the record has.
    fn text(&self, keys: &[&str]) -> &'a str {
        keys.iter()
            .find_map(|key| self.values.get(key))
            .map_or("", |value| value.trim_matches(['"', '\'']))
    }

    fn number(&self, key: &str) -> u64 {
        self.text(&[key]).parse().unwrap_or(0)
    }

    fn add_job(
        &self,
        records: &mut Records,
        line: u64,
        id: &str,
        EarlierRecords { was_deleted, was_suspended }: EarlierRecords,
    ) -> Result<(), Error> {
        let chunks = match &*self.tasks {
            "" => self.text(&["Resource_List.select", "Resource_List.nodes"]),
            tasks => tasks,
        };
        let [procs, held, nodes, held_nodes] = self.size(chunks);
        let gpus = ["Resource_List.ngpus", "Resource_List.gpus", "Resource_List.gpu"]
            .map(|key| self.number(key));
        let gpus = gpus.into_iter().fold(total(chunks, &["ngpus", "gpus"], 0), u64::max);
        let used = self.text(&["resources_used.walltime"]);
        let runtime = if was_suspended || self.has_pause(used) { used } else { "" };
        let fields = [
            (Field::Id, id),
            (Field::Cluster, id.split_once('.').map_or("", |(_, server)| server)),
            (Field::User, self.text(&["user"])),
            (Field::Account, self.text(&["account", "group"])),
            (Field::Queue, self.text(&["queue"])),
            (Field::Name, self.text(&["jobname"])),
            (Field::Submit, self.text(&["ctime", "qtime"])),
            (Field::Eligible, self.text(&["etime"])),
            (Field::Start, self.text(&["start"])),
            (Field::End, self.text(&["end"])),
            (Field::Runtime, runtime),
            (Field::RequestedTime, self.text(&["Resource_List.walltime"])),
            (Field::Procs, &procs.to_string()),
            (Field::AllocatedProcs, &held.to_string()),
            (Field::Nodes, &nodes.to_string()),
            (Field::AllocatedNodes, &held_nodes.to_string()),
            (Field::Gpus, &gpus.to_string()),
            (Field::Memory, &self.memory(chunks)),
            (Field::PeakMemory, self.text(&["resources_used.mem"])),
            (Field::CpuTime, self.text(&["resources_used.cput"])),
            (Field::Status, self.state(was_deleted)),
        ];
        records.add(line, &fields)
    }

    /// The memory that was asked for, as Slurm would write it. Virtual memory stands in for real.
    fn memory(&self, chunks: &str) -> String {
        let in_chunks = |names| {
            let sum = total_by(chunks, names, 0, bytes);
            (sum > 0).then(|| sum.to_string())
        };
        let stated = |key| Some(self.text(&[key])).filter(|text| !text.is_empty());
        let whole = |key| stated(key).map(String::from);
        let for_each_proc = |key| stated(key).map(|each| format!("{each}c"));
        let of_tasks = if self.tasks.is_empty() { None } else { in_chunks(&["memory"]) };
        let real = of_tasks
            .or_else(|| whole("Resource_List.mem"))
            .or_else(|| in_chunks(&["mem"]))
            .or_else(|| for_each_proc("Resource_List.pmem"));
        real.or_else(|| whole("Resource_List.vmem"))
            .or_else(|| in_chunks(&["swap", "vmem"]))
            .or_else(|| for_each_proc("Resource_List.pvmem"))
            .unwrap_or_default()
    }

    /// The processors that were asked for and held, and then the nodes. Unknown is 0.
    fn size(&self, chunks: &str) -> [u64; 4] {
        let (is_pro, hosts) = (self.values.contains_key("exec_vnode"), self.text(&["exec_host"]));
        let procs = match self.number("Resource_List.procs").max(self.number("Resource_List.ncpus"))
        {
            // Only the allocation shows how many that is.
            _ if self.tasks.contains("lprocs=all") => 0,
            _ if !self.tasks.is_empty() => total(chunks, &["lprocs"], 1),
            0 => total(chunks, &["ncpus", "ppn"], 1),
            stated => stated.max(total(chunks, &["ppn"], 0)),
        };
        let held = [
            self.number("total_execution_slots"),
            total(self.text(&["exec_vnode"]), &["ncpus"], 0),
            hosts.split('+').map(slots).fold(0, u64::saturating_add),
        ];
        let held = held.into_iter().find(|&count| count > 0).unwrap_or(0);
        let names = hosts.split_terminator('+').filter_map(|host| host.split('/').next());
        let held_nodes =
            self.number("unique_node_count").max(FxHashSet::from_iter(names).len() as u64);
        // PBS Pro counts chunks, which may share a host unless they are scattered.
        let counts_hosts =
            !is_pro || self.text(&["Resource_List.place"]).split(':').any(|how| how == "scatter");
        let nodes = if counts_hosts { self.number("Resource_List.nodect") } else { 0 };
        // On a Cray, all of these describe only the node that launches the job.
        let on_cray = self
            .number("Resource_List.mppwidth")
            .saturating_mul(self.number("Resource_List.mppdepth").max(1));
        if on_cray > 0 { [on_cray, 0, 0, 0] } else { [procs, held, nodes, held_nodes] }
    }

    /// Whether the job took an hour more than it `used`. Torque logs no suspension, but no prologue
    /// takes that long.
    fn has_pause(&self, used: &str) -> bool {
        let (start, end) = (self.number("start") as f64, self.number("end") as f64);
        let used = ClockTime::parse(used).map_or(0.0, |used| used.seconds);
        start > 0.0 && used > 0.0 && end - start > used + 3_600.0
    }

    /// Slurm's word for how the job ended. Torque, which has no vnodes, has its own exit codes.
    fn state(&self, was_deleted: bool) -> &'static str {
        match (self.text(&["Exit_status"]), self.values.contains_key("exec_vnode")) {
            ("0", _) => "COMPLETED",
            ("-11", false) | ("-29", true) => "TIMEOUT",
            ("-10", false) | ("-26" | "-27", true) => "OUT_OF_MEMORY",
            _ if was_deleted => "CANCELLED",
            ("", _) => "",
            _ => "FAILED",
        }
    }
}

/// A size such as `8gb`.
fn bytes(text: &str) -> Option<u64> {
    Some(slurm_values::scaled(text.trim_end_matches(['b', 'B']), 1.0)? as u64)
}

/// The sum of a resource over chunks such as `2:ppn=8+node7:ppn=4` or `(n1:ncpus=4)+(n2:ncpus=4)`.
fn total(chunks: &str, names: &[&str], default: u64) -> u64 {
    total_by(chunks, names, default, |amount| amount.parse().ok())
}

fn total_by(chunks: &str, names: &[&str], default: u64, parse: fn(&str) -> Option<u64>) -> u64 {
    let in_chunk = |chunk: &str| {
        let mut parts = chunk.trim_matches(['(', ')']).split([':', '#']);
        let copies = parts.clone().next().and_then(|first| first.parse().ok()).unwrap_or(1_u64);
        let amount =
            |part: &str| parse(part.split_once('=').filter(|(name, _)| names.contains(name))?.1);
        copies.saturating_mul(parts.find_map(amount).unwrap_or(default))
    };
    chunks.split_terminator('+').map(in_chunk).fold(0, u64::saturating_add)
}

/// The processors in an entry of `exec_host`, such as `n1/0`, `n1/0-3,8` or `n1/0*16`.
fn slots(host: &str) -> u64 {
    let in_range = |range: &str| match (range.split_once('*'), range.split_once('-')) {
        (Some((_, count)), _) => count.parse().ok(),
        (_, Some((first, last))) => {
            last.parse::<u64>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
        }
        _ => Some(1),
    };
    let ranges = host.split_once('/').into_iter().flat_map(|(_, ranges)| ranges.split(','));
    ranges.filter_map(in_range).fold(0, u64::saturating_add)
}
