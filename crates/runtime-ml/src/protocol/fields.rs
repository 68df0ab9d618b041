//! The fields of a line, under our names or Slurm's.

use predict_core::jobs::Seconds;
use serde_json::{Map, Value};

use super::refusal::{Refusal, Result};
use super::reply::Name;
use crate::memory::MAX_PEAK_BYTES;

/// One of our fields, and the names that Slurm's commands, JSON and Lua have for it. Names are
/// compared by their letters alone, in lower case.
#[derive(Debug)]
struct Spelling {
    ours: &'static str,
    /// These mean the same, and are taken.
    same: &'static [&'static str],
    /// These have another unit or form, or have several. They are refused, with our `form`.
    doubtful: &'static [&'static str],
    form: &'static str,
}

const fn field(ours: &'static str, same: &'static [&'static str]) -> Spelling {
    Spelling { ours, same, doubtful: &[], form: "" }
}

impl Spelling {
    const fn not(self, doubtful: &'static [&'static str], form: &'static str) -> Self {
        Self { doubtful, form, ..self }
    }
}

/// The fields that describe a job.
const OF_JOB: &[Spelling] = &[
    field("user", &["username"]).not(&["userid", "uid"], "as the training log spells it"),
    field("account", &[]),
    field("group", &["groupname"]),
    field("name", &["jobname"]),
    field("partition", &[]),
    field("queue", &[]),
    field("qos", &[]),
    field("cluster", &["clustername"]),
    field("procs", &["cpus", "numcpus", "ncpus", "reqcpus", "alloccpus"])
        .not(&["mincpus", "ntasks", "numtasks", "cpuspertask"], "the CPUs of the whole job"),
    field("nodes", &["numnodes", "nnodes", "reqnodes", "minnodes", "nodecount"]),
    field("gpus", &["numgpus", "ngpus"]).not(
        &["gres", "reqgres", "gpuspernode", "gpuspertask", "trespernode", "tresperjob"],
        "the GPUs of the whole job",
    ),
    field("resources", &[])
        .not(&["tres", "reqtres", "tresreqstr"], "an object of amounts for the whole job"),
    field("requested_time", &[])
        .not(&["timelimit", "timelimitraw", "walltime", "reqtime"], "in seconds"),
    field("requested_memory", &[]).not(
        &[
            "mem",
            "memory",
            "reqmem",
            "minmemory",
            "pnminmemory",
            "mempercpu",
            "minmempercpu",
            "minmempernode",
            "memorypercpu",
            "memorypernode",
        ],
        "in kilobytes a processor",
    ),
    field("exclusive", &[]),
    field("eligible", &["eligibletime", "begintime"]),
    field("held", &["hold"]),
    field("array", &["arrayjobid"]),
    field("array_index", &["arraytaskid"]),
    field("dependencies", &[]).not(&["dependency"], "a list of ids"),
    field("attributes", &[]),
];

const OF_EVENT: &[Spelling] = &[
    field("event", &[]),
    field("id", &["jobid", "jobidraw"]),
    field("time", &[]),
    field("submit_time", &["submit"]),
    field("start_time", &["start"]),
    field("end_time", &["end"]),
    field("status", &["state", "jobstate"]),
    field("runtime", &["elapsed", "elapsedraw"]).not(&["timeused"], "in seconds"),
    field("peak_bytes", &[]),
    field("allocated_bytes", &[]),
    field("failure_cost", &[]),
    field("quantiles", &[]),
    field("within", &[]),
];

fn spellings() -> impl Iterator<Item = &'static Spelling> {
    OF_EVENT.iter().chain(OF_JOB)
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

/// A line's fields under our names. A `null` is a missing one.
#[derive(Debug)]
pub(super) struct Fields {
    values: Vec<(&'static str, Value)>,
    /// Fields with doubtful names.
    doubtful: Vec<(String, &'static Spelling)>,
}

impl Fields {
    /// Where a line has a field under our name and another, ours counts.
    pub(super) fn new(object: Map<String, Value>) -> Self {
        let (mut values, mut others, mut doubtful) = (Vec::new(), Vec::new(), Vec::new());
        for (name, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
            if let Some(field) = spellings().find(|field| field.ours == name) {
                values.push((field.ours, value));
                continue;
            }
            let plain: Vec<u8> = letters(&name).collect();
            let is = |other: &&str| letters(other).eq(plain.iter().copied());
            if let Some(field) = spellings().find(|it| is(&it.ours) || it.same.iter().any(is)) {
                others.push((field.ours, value));
            } else if let Some(field) = spellings().find(|field| field.doubtful.iter().any(is)) {
                doubtful.push((name, field));
            }
        }
        values.append(&mut others);
        Self { values, doubtful }
    }

    /// Refuses a doubtful field, unless ours is there as well.
    pub(super) fn check(&self) -> Result<()> {
        let is_answered = |ours| self.has(ours) || (ours == "gpus" && self.has("resources"));
        match self.doubtful.iter().find(|(_, field)| !is_answered(field.ours)) {
            Some((found, Spelling { ours, form, .. })) => {
                Err(Refusal::Lookalike { found: found.chars().take(40).collect(), ours, form })
            }
            None => Ok(()),
        }
    }

    pub(super) fn get(&self, field: &str) -> Option<&Value> {
        self.values.iter().find(|(name, _)| *name == field).map(|(_, value)| value)
    }

    pub(super) fn has(&self, field: &str) -> bool {
        self.get(field).is_some()
    }

    pub(super) fn describes_job(&self) -> bool {
        OF_JOB.iter().any(|field| self.has(field.ours))
    }

    /// A field by `convert`, which gives `None` for a value that is not as `expected`.
    pub(super) fn read<'a, T>(
        &'a self,
        field: &'static str,
        expected: &'static str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let read = |value| convert(value).ok_or_else(|| Refusal::value(field, expected, value));
        self.get(field).map(read).transpose()
    }

    pub(super) fn name(&self, field: &'static str) -> Result<Option<Name>> {
        self.read(field, "a string or a whole number", name)
    }

    pub(super) fn seconds(&self, field: &'static str) -> Result<Option<Seconds>> {
        self.read(field, "in seconds", |value| Seconds::from_f64(value.as_f64()?))
    }

    pub(super) fn count(&self, field: &'static str) -> Result<Option<u32>> {
        self.read(field, "a whole number from 0", |value| whole(value)?.try_into().ok())
    }

    /// An amount of memory, where 0 stands for one that is not known.
    pub(super) fn bytes(&self, field: &'static str) -> Result<Option<u64>> {
        let fits = |bytes: &f64| *bytes == 0.0 || (1.0..=MAX_PEAK_BYTES as f64).contains(bytes);
        let bytes = self.read(field, "in bytes, from 0 to 2^54", |it| it.as_f64().filter(fits))?;
        Ok(bytes.map(|bytes| bytes as u64).filter(|&bytes| bytes > 0))
    }

    pub(super) fn flag(&self, field: &'static str) -> Result<Option<bool>> {
        self.read(field, "true or false", Value::as_bool)
    }

    /// The items of a list. Lua writes an empty one as `{}`.
    pub(super) fn list(&self, field: &'static str, most: usize) -> Result<Option<&[Value]>> {
        let items = self.read(field, "a list", |value| match value {
            Value::Array(items) => Some(&items[..]),
            Value::Object(object) if object.is_empty() => Some(&[]),
            _ => None,
        })?;
        let fits = items.is_none_or(|items| items.len() <= most);
        fits.then_some(items).ok_or(Refusal::TooMany { field, most })
    }

    /// The entries of an object, of which there are none if it is missing.
    pub(super) fn entries(&self, field: &'static str, most: usize) -> Result<Vec<(&str, &Value)>> {
        let entries = self.read(field, "an object", |value| match value {
            Value::Object(object) => Some(object.iter().map(|(k, v)| (&**k, v)).collect()),
            Value::Array(items) if items.is_empty() => Some(Vec::new()),
            _ => None,
        })?;
        Some(entries.unwrap_or_default())
            .filter(|entries| entries.len() <= most)
            .ok_or(Refusal::TooMany { field, most })
    }
}

pub(super) fn name(value: &Value) -> Option<Name> {
    value.as_str().map(|text| Name::Text(text.into())).or_else(|| whole(value).map(Name::Number))
}

/// Lua has only floats, so 4.0 is a whole number.
pub(super) fn whole(value: &Value) -> Option<u64> {
    let is_whole = |number: &f64| (0.0..9e15).contains(number) && number.fract() == 0.0;
    value.as_u64().or_else(|| Some(value.as_f64().filter(is_whole)? as u64))
}
