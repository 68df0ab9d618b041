//! A run as the workflow model has it.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use predict_core::jobs::Seconds;
use predict_core::workflow::{self, Run, Task, TaskProgress, Workflow};
use serde_json::Value;

use super::Problem;
use super::document::{Executed, Execution, Specification, Specified, parse};
use crate::{Error, ErrorKind};

/// The attribute that holds the size of a task's input files, of those that no task writes. The
/// sizes of the others are not known beforehand.
pub const INPUT_BYTES: &str = "input_bytes";

/// Reads a run that is whole, under way or yet to begin.
///
/// A task with `executedAt` has started, and one with `runtimeInSeconds` has ended. Its program is
/// its `name`, without an engine's suffix such as `_ID0000003`. It needs its `coreCount` rounded up,
/// or one processor. The run has the cores of all its `machines`. A date with no zone is in UTC.
///
/// # Errors
/// Text that is not such a run, an unknown or repeated task, a cycle, a negative runtime, a date
/// that cannot be read, and a graph past the limits of [`Workflow`].
pub fn read_run(input: impl Read) -> Result<Run, Error> {
    let parts = parse(input)?;
    let Execution { executed_at, makespan_in_seconds, machines, tasks: executed } =
        parts.execution.unwrap_or_default();
    let mut run = Run::new(graph(&parts.specification, &executed)?);
    for task in &executed {
        let field = |name: &str| format!("`{name}` of the task {:?}", task.id);
        let start = instant(task.executed_at.as_ref(), || field("executedAt"))?;
        let runtime = match task.runtime_in_seconds {
            Some(..0.0) => return Err(workflow::Error::EndBeforeStart(task.id.clone()).into()),
            runtime => runtime.map(|runtime| Seconds::from_f64(runtime).unwrap_or(Seconds::NEVER)),
        };
        run.record(&task.id, TaskProgress { start, runtime })?;
    }
    if let Some(start) = instant(executed_at.as_ref(), || "the run's `executedAt`".into())? {
        run = run.starting_at(start);
    }
    if let Some(seconds) = makespan_in_seconds {
        let Some(makespan) = Seconds::from_f64(seconds).filter(|_| (0.0..1e11).contains(&seconds))
        else {
            let found = format!("{seconds:e}");
            return Err(
                ErrorKind::field("`makespanInSeconds`", "0 to 1e11", found.as_bytes()).into()
            );
        };
        run = run.with_makespan(makespan);
    }
    // One machine of unknown size leaves the whole unknown.
    let cores = machines.iter().flatten().map(|machine| machine.cpu.as_ref()?.core_count);
    Ok(run.on_procs(cores.sum::<Option<f64>>().unwrap_or(0.0) as u32))
}

fn graph(specification: &Specification, executed: &[Executed]) -> Result<Workflow, ErrorKind> {
    let specified = &specification.tasks;
    let count = |list: fn(&Specified) -> &Option<Vec<String>>| {
        specified.iter().flat_map(list).map(Vec::len).sum::<usize>()
    };
    Workflow::check_size(
        specified.len(),
        count(|task| &task.parents).max(count(|task| &task.children)),
    )?;

    // A link may be given at either end, and is usually given at both.
    let mut parents: HashMap<&str, Vec<&str>> = (specified.iter())
        .map(|task| (&*task.id, task.parents.iter().flatten().map(String::as_str).collect()))
        .collect();
    for task in specified {
        for child in task.children.iter().flatten() {
            let unknown = || Problem::UnknownChild { task: task.id.clone(), child: child.clone() };
            parents.get_mut(&**child).ok_or_else(unknown)?.push(&task.id);
        }
    }
    let cores: HashMap<&str, f64> =
        executed.iter().filter_map(|task| Some((&*task.id, task.core_count?))).collect();
    let sizes = sizes_of_sources(specification);
    let task = |task: &Specified| {
        let mut parents = parents.remove(&*task.id).unwrap_or_default();
        parents.sort_unstable();
        parents.dedup();
        let bytes: f64 =
            task.input_files.iter().flatten().filter_map(|file| sizes.get(&**file)).sum();
        let cores = cores.get(&*task.id);
        let mut task = Task::new(&task.id, task.program()).after(parents);
        if let Some(cores) = cores {
            task = task.with_procs((cores.ceil() as u32).max(1));
        }
        if bytes > 0.0 { task.with_attribute(INPUT_BYTES, bytes) } else { task }
    };
    Ok(Workflow::new(specified.iter().map(task).collect())?)
}

/// The sizes of the files that are there before the run.
fn sizes_of_sources(specification: &Specification) -> HashMap<&str, f64> {
    let outputs = specification.tasks.iter().flat_map(|task| task.output_files.iter().flatten());
    let written = HashSet::<&String>::from_iter(outputs);
    let sources = specification.files.iter().flatten().filter(|file| !written.contains(&file.id));
    sources.filter_map(|file| Some((&*file.id, file.size_in_bytes?))).collect()
}

fn instant(
    value: Option<&Value>,
    field: impl Fn() -> String,
) -> Result<Option<Seconds>, ErrorKind> {
    let (instant, found) = match value {
        None => return Ok(None),
        Some(Value::String(text)) if text.trim().is_empty() => return Ok(None),
        Some(Value::String(text)) => (date(text.trim()), text.clone()),
        // A larger number would be milliseconds.
        Some(other) => (
            other.as_f64().filter(|unix| unix.abs() < 1e11).and_then(Seconds::from_f64),
            other.to_string(),
        ),
    };
    let expected = "a date such as 2024-03-04T08:00:00Z, or Unix seconds";
    instant.map(Some).ok_or_else(|| ErrorKind::field(field(), expected, found.as_bytes()))
}

fn date(text: &str) -> Option<Seconds> {
    // Some of WfCommons' own runs have the month first.
    let civil = || text.parse().or_else(|_| DateTime::strptime("%m-%d-%yT%H:%M:%SZ", text));
    let time = text.parse::<Timestamp>().or_else(|_| Offset::UTC.to_timestamp(civil()?)).ok()?;
    Some(Seconds::from_millis(time.as_millisecond()))
}
