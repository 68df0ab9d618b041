//! Whole runs of one graph, as the table that a KERT-BN is learned from.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use bayes_net::{Flow, Table, Workflow};

use super::Problem;
use super::document::{Specified as Task, parse};
use crate::{Error, ErrorKind};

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

    /// The ids of the tasks of one kind, which is a task's name without a suffix such as Pegasus's `_ID0000001`.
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

/// Reads one whole run.
///
/// ```
/// let text = r#"{"workflow": {
///     "specification": {"tasks": [{"id": "split"}, {"id": "join", "parents": ["split"]}]},
///     "execution": {"makespanInSeconds": 9, "tasks": [
///         {"id": "split", "runtimeInSeconds": 2}, {"id": "join", "runtimeInSeconds": 5}]}}}"#;
/// let mut runs = trace_formats::wfformat::read(text.as_bytes())?;
/// runs.append(&trace_formats::wfformat::read(text.as_bytes())?)?;
/// assert_eq!(runs.workflow().to_string(), "D = split + join");
/// assert_eq!(runs.times().column("D").unwrap(), [9.0, 9.0]);
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// Text that is not such a run, an unknown or repeated task, a cycle, or a task with no runtime.
pub fn read(input: impl Read) -> Result<Runs, Error> {
    let parts = parse(input)?;
    let (mut tasks, execution) = (parts.specification.tasks, parts.execution.unwrap_or_default());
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
    Ok(Runs { workflow, times, kinds: tasks.iter().map(|task| task.program().into()).collect() })
}
