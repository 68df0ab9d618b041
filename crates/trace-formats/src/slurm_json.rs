//! The jobs that `sacct --json`, `squeue --json` and slurmrestd give, from Slurm 21.08 to 25.11.
//!
//! The input is one or more documents with a list of `jobs`, bare lists or bare jobs. It is streamed, so only
//! one job, and one of its steps, is in memory at a time.

use std::io::Read;

use serde_json::Value;

use crate::jobs::columns::{Records, Source};
use crate::jobs::{Field, Format, JobLog, Options, Problem};
use crate::json::Cursor;
use crate::limits::within;
use crate::slurm_values::gres_gpus;
use crate::table::excerpt;
use crate::{Error, ErrorKind};

/// Slurm gives a job under 200.
const MAX_KEYS: u64 = 1_000;

/// Where a field is in a job of the accounting database, and in one of the queue.
const PLACES: [(Field, &[&str]); 15] = [
    (Field::Cluster, &["/cluster"]),
    (Field::User, &["/user", "/association/user", "/user_name", "/user_id"]),
    (Field::Account, &["/account"]),
    (Field::Queue, &["/partition"]),
    (Field::Qos, &["/qos"]),
    (Field::Name, &["/name"]),
    (Field::Submit, &["/time/submission", "/submit_time"]),
    (Field::Eligible, &["/time/eligible", "/eligible_time"]),
    (Field::Start, &["/time/start", "/start_time"]),
    (Field::End, &["/time/end", "/end_time"]),
    (Field::Procs, &["/required/CPUs"]),
    (Field::AllocatedProcs, &["/cpus"]),
    (Field::AllocatedNodes, &["/allocation_nodes", "/node_count"]),
    (Field::Gres, &["/tres_per_node"]),
    (Field::Runtime, &["/time/elapsed"]),
];

/// Reads a whole log. [`Options::format`] is not consulted.
///
/// ```
/// let text = r#"{"jobs": [{"job_id": 7, "state": {"current": ["COMPLETED"]},
///     "time": {"submission": 1709539200, "elapsed": 540}, "required": {"CPUs": 16}}]}"#;
/// let log = trace_formats::slurm_json::read(text.as_bytes(), &Default::default())?;
/// assert_eq!((log.jobs[0].outcome.runtime.whole(), log.jobs[0].submission.procs), (540, 16));
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// Text that is not JSON or holds none of Slurm's jobs, and input past the limits of
/// [`text`](crate::text) or [`MAX_JOBS`](crate::jobs::MAX_JOBS).
pub fn read(input: impl Read, options: &Options) -> Result<JobLog, Error> {
    Source::read_one(Format::SlurmJson, options, |source| read_into(source, input))
}

pub(crate) fn read_into(source: &mut Source, input: impl Read) -> Result<(), Error> {
    let (mut json, mut records) = (Cursor::new(input), source.records(Format::SlurmJson));
    let mut add_job = |json: &mut Cursor<_>| JsonJob::read(json)?.add_to(&mut records);
    let is_job = |key: &str| matches!(key, "jobs" | "job_id").then_some(key == "job_id");
    while let Some(opening) = json.peek()? {
        if opening == b'[' {
            json.list(&mut add_job)?;
        } else if json.judge_keys(is_job)?.ok_or(Problem::NotATable("JSON"))? {
            add_job(&mut json)?;
        } else {
            json.object(
                |json, key| if key == "jobs" { json.list(&mut add_job) } else { json.skip() },
            )?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct JsonJob {
    /// The versions differ in the shape of most fields, so those are kept loose.
    fields: Value,
    /// The most that any step used, in bytes.
    peak_memory: Option<u64>,
    cpu_seconds_of_steps: f64,
}

/// A number, which a tool that passed the document on may have quoted.
fn amount(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn cpu_seconds(record: &Value) -> f64 {
    let part = |name| amount(&record["time"]["total"][name]).unwrap_or(0.0);
    part("seconds") + part("microseconds") / 1e6
}

impl JsonJob {
    fn read(json: &mut Cursor<impl Read>) -> Result<Self, Error> {
        let (mut job, mut keys) = (Self::default(), 0);
        json.object(|json, key| {
            keys += 1;
            within(keys, MAX_KEYS, "keys in one job")?;
            match key {
                "steps" => json.list(|json| json.parse().map(|step| job.add_step(&step))),
                _ => json.parse().map(|value| job.fields[key] = value),
            }
        })?;
        Ok(job)
    }

    fn add_step(&mut self, step: &Value) {
        // Slurm files what a step took in, memory included, under `requested`.
        let memory = |figure: &str| {
            let mut all = step["tres"]["requested"][figure].as_array()?.iter();
            amount(&all.find(|tres| tres["type"] == "mem")?["count"]).filter(|&bytes| bytes > 0.0)
        };
        // The `max` and the `average` are of one task.
        let tasks = amount(&step["tasks"]["count"]).filter(|&tasks| tasks < 1e9).unwrap_or(1.0);
        let each = || memory("average").or(memory("max"));
        let memory = memory("total").or_else(|| Some(each()? * tasks.max(1.0)));
        self.peak_memory = self.peak_memory.max(memory.map(|bytes| bytes as u64));
        self.cpu_seconds_of_steps += cpu_seconds(step);
    }

    /// The text in the first of `places` that has any. From 23.02 a number may be wrapped.
    fn text(&self, places: &[&str]) -> String {
        let text = |value: &Value| match value {
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            Value::Number(number) => Some(number.to_string()),
            _ if value["set"] == true && value["infinite"] != true => {
                Some(value["number"].to_string())
            }
            _ => None,
        };
        places.iter().find_map(|place| text(self.fields.pointer(place)?)).unwrap_or_default()
    }

    /// The two largest numbers of 32 bits stand for none.
    fn number(&self, places: &[&str]) -> Option<u64> {
        let number: f64 = self.text(places).parse().ok()?;
        (0.0..f64::from(u32::MAX - 1)).contains(&number).then_some(number as u64)
    }

    /// The id as `sacct` writes it.
    fn id(&self) -> String {
        let member = |group: &str, mark, place: &str| {
            let number =
                |key| self.number(&[&format!("/{group}/{key}"), &format!("/{group}_{key}")]);
            Some(format!("{}{mark}{}", number("job_id").filter(|&id| id > 0)?, number(place)?))
        };
        let id = member("array", '_', "task_id").or_else(|| member("het", '+', "job_offset"));
        id.unwrap_or_else(|| self.text(&["/job_id"]))
    }

    /// From 23.11 the state is a list, in which flags follow the state proper.
    fn state(&self) -> Option<&str> {
        let state = self.fields.pointer("/state/current").or(self.fields.get("job_state"))?;
        let flag =
            state.as_array().into_iter().flatten().find(|&f| f == "REQUEUED" || f == "RESIZING");
        flag.or(state.get(0)).unwrap_or(state).as_str()
    }

    /// A list of resources as `sacct` writes it.
    fn tres(&self, list: &str, text: &str) -> String {
        let Some(list) = self.fields["tres"][list].as_array() else { return self.text(&[text]) };
        let entry = |tres: &Value| {
            let name = tres["name"].as_str().filter(|name| !name.is_empty());
            let name = name.map_or(String::new(), |name| format!("/{name}"));
            Some(format!("{}{name}={},", tres["type"].as_str()?, amount(&tres["count"])?))
        };
        list.iter().filter_map(entry).collect()
    }

    fn add_to(&self, records: &mut Records) -> Result<(), Error> {
        let state = self.state().ok_or(Problem::NotATable("JSON"))?;
        let cpu_time = cpu_seconds(&self.fields).max(self.cpu_seconds_of_steps);
        let limit = self.number(&["/time/limit", "/time_limit"]).map(|minutes| minutes * 60);
        // The queue has the time run before the last suspension, and when that ended.
        let suspended = || {
            let resumed =
                self.number(&["/suspend_time"])?.checked_sub(self.number(&["/start_time"])?)?;
            resumed.checked_sub(self.number(&["/pre_sus_time"])?)
        };
        let gpus = gres_gpus(&self.text(&["/tres_per_job"])).map(|(_, count)| count).max();
        let text = |number: Option<u64>| number.map_or(String::new(), |number| number.to_string());
        let mut fields = Vec::from(PLACES.map(|(field, places)| (field, self.text(places))));
        fields.extend([
            (Field::Id, self.id()),
            (Field::Status, state.into()),
            (Field::RequestedTime, text(limit)),
            (Field::Suspended, text(suspended())),
            (Field::Gpus, text(gpus)),
            (Field::Tres, self.tres("requested", "/tres_req_str")),
            (Field::AllocatedTres, self.tres("allocated", "/tres_alloc_str")),
            (Field::PeakMemory, text(self.peak_memory)),
            (Field::CpuTime, format!("{cpu_time:.6}")),
        ]);
        let fields = Vec::from_iter(fields.iter().map(|(field, text)| (*field, &**text)));
        // A document is often one line, so a fault is placed by the job's id.
        records.add(0, &fields).map_err(|fault| {
            let mut fault = fault.into_kind();
            if let ErrorKind::Field { field, .. } = &mut fault {
                *field = format!("job {}: {field}", excerpt(&self.id()));
            }
            fault.into()
        })
    }
}
