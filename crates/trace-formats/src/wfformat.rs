//! Runs of scientific workflows in WfCommons' WfFormat 1.5: a graph of tasks, and their runtimes.
//!
//! ```
//! let text = r#"{"workflow": {
//!     "specification": {"tasks": [{"id": "split"}, {"id": "join", "parents": ["split"]}]},
//!     "execution": {"makespanInSeconds": 9, "tasks": [
//!         {"id": "split", "runtimeInSeconds": 2}, {"id": "join", "runtimeInSeconds": 5}]}}}"#;
//! let mut runs = trace_formats::wfformat::read(text.as_bytes())?;
//! runs.append(&trace_formats::wfformat::read(text.as_bytes())?)?;
//! assert_eq!(runs.workflow().to_string(), "D = split + join");
//! assert_eq!(runs.times().column("D").unwrap(), [9.0, 9.0]);
//! # Ok::<(), trace_formats::Error>(())
//! ```

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use bayes_net::{Flow, Table, Workflow};
use serde::Deserialize;

use crate::text::read_text;
use crate::{Error, ErrorKind};

/// The most text that is read, in bytes after decompression.
pub const MAX_BYTES: u64 = 512 << 20;

/// What can be wrong with a run. It travels inside [`ErrorKind::Format`], as does a
/// [`bayes_net::Error`] about its graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The text is not JSON of the format's shape.
    #[error("expected a run in WfFormat 1.5: {0}")]
    Json(String),
    /// A task has no usable runtime.
    #[error("the task {0:?} needs a `runtimeInSeconds` of 0 or more in `execution`")]
    NoRuntime(String),
    /// Two runs are of different graphs.
    #[error("its tasks or their order differ from those of the run before")]
    OtherWorkflow,
}

crate::error::format_problem!(Problem);

#[derive(Deserialize)]
struct File {
    workflow: Parts,
}

#[derive(Deserialize)]
struct Parts {
    specification: Specification,
    execution: Execution,
}

#[derive(Deserialize)]
struct Specification {
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    id: String,
    name: Option<String>,
    parents: Option<Vec<String>>,
    children: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Execution {
    makespan_in_seconds: Option<f64>,
    tasks: Vec<Executed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Executed {
    id: String,
    runtime_in_seconds: Option<f64>,
}

/// One or more runs of one workflow, as a KERT-BN is learned from them.
#[derive(Clone, Debug)]
pub struct Runs {
    workflow: Workflow,
    times: Table,
    /// Each task's kind, in the order of the workflow's services.
    kinds: Vec<String>,
}

impl Runs {
    /// The graph, whose services are the tasks' ids.
    pub fn workflow(&self) -> &Workflow {
        &self.workflow
    }

    /// A row for each run: the tasks' runtimes, and the makespan as the response time.
    ///
    /// What the makespan has beyond the longest path, such as queueing, becomes the model's leak.
    pub fn times(&self) -> &Table {
        &self.times
    }

    /// The ids of the tasks of one kind, which is a task's name without Pegasus's `_ID0000001`.
    pub fn tasks_of_kind(&self, kind: &str) -> impl Iterator<Item = &str> {
        let tasks = self.workflow.services().iter().zip(&self.kinds);
        tasks.filter(move |(_, own)| *own == kind).map(|(id, _)| id.as_str())
    }

    /// Adds the runs of `other`.
    ///
    /// # Errors
    /// Runs of another graph. Nothing is then added.
    pub fn append(&mut self, other: &Self) -> Result<(), Error> {
        if self.workflow != other.workflow {
            return Err(Problem::OtherWorkflow.into());
        }
        Ok(other.times.rows().try_for_each(|row| self.times.push(&row))?)
    }
}

/// Reads one run.
///
/// # Errors
/// Text that is not such a run, an unknown or repeated task, a cycle, or a task with no runtime.
pub fn read(input: impl Read) -> Result<Runs, Error> {
    let file: File = serde_json::from_str(&read_text(input, MAX_BYTES)?).map_err(|error| {
        let fault = if error.is_eof() { "the file is cut short".into() } else { error.to_string() };
        ErrorKind::from(Problem::Json(fault.chars().take(200).collect()))
    })?;
    let Parts { specification: Specification { mut tasks }, execution } = file.workflow;
    // Sorted, so that runs which list their tasks in another order are of an equal workflow.
    tasks.sort_by(|a, b| a.id.cmp(&b.id));
    let mut edges = BTreeSet::new();
    for Task { id, parents, children, .. } in &tasks {
        edges.extend(parents.iter().flatten().map(|parent| (parent, id)));
        edges.extend(children.iter().flatten().map(|child| (id, child)));
    }
    let flow = Flow::dag(tasks.iter().map(|task| &task.id), edges)?;
    let response = if tasks.iter().any(|task| task.id == "D") { "makespan" } else { "D" };
    let workflow = Workflow::named(response, flow)?;

    let runtimes: HashMap<_, _> =
        execution.tasks.iter().map(|task| (&task.id, task.runtime_in_seconds)).collect();
    let column = |Task { id, .. }: &Task| {
        let runtime = runtimes.get(id).copied().flatten().filter(|&runtime| runtime >= 0.0);
        Ok((id.clone(), vec![runtime.ok_or_else(|| Problem::NoRuntime(id.clone()))?]))
    };
    let mut columns = tasks.iter().map(column).collect::<Result<Vec<_>, ErrorKind>>()?;
    let makespan = execution.makespan_in_seconds.filter(|&makespan| makespan > 0.0);
    columns.push((response.into(), vec![makespan.unwrap_or(f64::NAN)]));
    let times = Table::from_columns(columns)?;
    Ok(Runs { workflow, times, kinds: tasks.iter().map(kind).collect() })
}

fn kind(task: &Task) -> String {
    let name = task.name.as_ref().unwrap_or(&task.id);
    name.trim_end_matches(|letter: char| letter.is_ascii_digit())
        .strip_suffix("_ID")
        .unwrap_or(name)
        .into()
}
