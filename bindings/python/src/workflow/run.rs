//! A run of a workflow, from files or from tables.

use std::path::PathBuf;
use std::sync::Arc;

use foresched::formats::wfformat::read_run;
use foresched::predict::jobs::{Seconds, Submission};
use foresched::predict::workflow::{self as graph, Task, TaskProgress, Workflow};
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::convert::columns::{Frame, NamedColumns, bad_cell};
use crate::convert::options::{Options, seconds};
use crate::convert::output::{Arrays, Plain};
use crate::convert::refused;
use crate::files;
use crate::watch::Watch;

/// Its id, program and parents; its request and whether that states processors; its start and runtime.
type SavedTask =
    (String, String, Vec<String>, (Submission, bool), Option<Seconds>, Option<Seconds>);
/// Its tasks, start, makespan and processors.
type SavedRun = (Vec<SavedTask>, Option<Seconds>, Option<Seconds>, Option<u32>);

/// A run that is changed while a forecast of it is under way is copied first.
#[pyclass(from_py_object, module = "foresched._native")]
#[derive(Clone)]
pub(crate) struct Run(pub(super) Arc<graph::Run>);

#[pymethods]
impl Run {
    /// The runs in the files and folders of the option `paths`.
    #[staticmethod]
    fn read(options: Options<'_>) -> PyResult<Vec<Self>> {
        let (paths, watch) = (options.require::<Vec<PathBuf>>("paths")?, Watch::new(&options)?);
        watch.run(options.py(), || {
            let read = |path: PathBuf| Ok(Self(Arc::new(files::read(&path, &watch, read_run)?)));
            files::expand(&paths)?.into_iter().map(read).collect()
        })
    }

    #[new]
    fn new(
        tasks: NamedColumns<'_>,
        links: NamedColumns<'_>,
        options: Options<'_>,
    ) -> PyResult<Self> {
        let (tasks, links) = (Frame::new(&tasks)?, Frame::new(&links)?);
        let mut run = graph::Run::new(options.py().detach(|| workflow(&tasks, &links))?);
        let (ids, starts, runtimes) =
            (tasks.texts("id"), tasks.numbers("start"), tasks.numbers("runtime"));
        for row in 0..tasks.rows {
            record(&mut run, ids.require(row)?, starts.time(row)?, runtimes.time(row)?)?;
        }
        Ok(Self::dated(
            run,
            options.seconds("start")?,
            options.seconds("makespan")?,
            options.get("procs")?,
        ))
    }

    fn start_task(&mut self, task: &str, time: f64) -> PyResult<()> {
        Arc::make_mut(&mut self.0).start_task(task, seconds("time", time)?).map_err(refused)
    }

    fn end_task(&mut self, task: &str, time: f64) -> PyResult<()> {
        Arc::make_mut(&mut self.0).end_task(task, seconds("time", time)?).map_err(refused)
    }

    fn tasks<'py>(&self, py: Python<'py>) -> PyResult<Arrays<'py>> {
        let (arrays, progress) = (named_tasks(py, &self.0)?, self.0.progress());
        let tasks = self.0.workflow().tasks().iter();
        arrays.add_optional("procs", tasks.map(|task| task.stated_procs().map(f64::from)))?;
        arrays.add_optional("start", progress.iter().map(|it| it.start.map(Seconds::as_f64)))?;
        arrays
            .add_optional("runtime", progress.iter().map(|it| it.runtime.map(Seconds::as_f64)))?;
        Ok(arrays)
    }

    fn links<'py>(&self, py: Python<'py>) -> PyResult<Arrays<'py>> {
        let (workflow, arrays) = (self.0.workflow(), Arrays::new(py));
        let places = 0..workflow.tasks().len();
        let links =
            places.flat_map(|child| workflow.parents(child).map(move |parent| (parent, child)));
        let (links, id) = (Vec::from_iter(links), |place: usize| workflow.tasks()[place].id());
        arrays.add_categories("parent", links.iter().map(|link| Some(link.0)), id)?;
        arrays.add_categories("child", links.iter().map(|link| Some(link.1)), id)?;
        Ok(arrays)
    }

    fn copy(&self) -> Self {
        self.clone()
    }

    /// The state for a pickle. The tables of tasks and links lack the tasks' attributes.
    fn to_json(&self) -> PyResult<String> {
        let (run, workflow) = (&self.0, self.0.workflow());
        let saved = |(place, (task, progress)): (usize, (&Task, &TaskProgress))| -> SavedTask {
            let parents =
                workflow.parents(place).map(|parent| workflow.tasks()[parent].id().into());
            let request = (task.request().clone(), task.stated_procs().is_some());
            (
                task.id().into(),
                task.program().into(),
                parents.collect(),
                request,
                progress.start,
                progress.runtime,
            )
        };
        let tasks = workflow.tasks().iter().zip(run.progress()).enumerate().map(saved);
        let saved: SavedRun = (tasks.collect(), run.start(), run.makespan(), run.procs());
        serde_json::to_string(&saved).map_err(refused)
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        let (tasks, start, makespan, procs): SavedRun =
            serde_json::from_str(text).map_err(refused)?;
        let task = |(id, program, parents, (request, states_procs), ..): &SavedTask| {
            let task = Task::new(id, program).after(parents);
            if *states_procs {
                return task.with_request(request.clone()).with_procs(request.procs);
            }
            request.attributes().fold(task, |task, (name, value)| task.with_attribute(name, value))
        };
        let mut run =
            graph::Run::new(Workflow::new(tasks.iter().map(task).collect()).map_err(refused)?);
        for (id, .., start, runtime) in tasks {
            record(&mut run, &id, start, runtime)?;
        }
        Ok(Self::dated(run, start, makespan, procs))
    }

    fn facts(&self) -> Plain {
        let seconds = |time: Option<Seconds>| time.map(Seconds::as_f64);
        Plain(json!({
            "start": seconds(self.0.start()),
            "makespan": seconds(self.0.makespan()),
            "last_event": seconds(self.0.last_event()),
            "procs": self.0.procs(),
        }))
    }
}

impl Run {
    fn dated(
        mut run: graph::Run,
        start: Option<Seconds>,
        makespan: Option<Seconds>,
        procs: Option<u32>,
    ) -> Self {
        if let Some(start) = start {
            run = run.starting_at(start);
        }
        if let Some(makespan) = makespan {
            run = run.with_makespan(makespan);
        }
        Self(Arc::new(run.on_procs(procs.unwrap_or(0))))
    }
}

fn record(
    run: &mut graph::Run,
    id: &str,
    start: Option<Seconds>,
    runtime: Option<Seconds>,
) -> PyResult<()> {
    let mut progress = TaskProgress::default();
    (progress.start, progress.runtime) = (start, runtime);
    run.record(id, progress).map_err(refused)
}

fn workflow(tasks: &Frame<'_>, links: &Frame<'_>) -> PyResult<Workflow> {
    let (ids, programs, procs) =
        (tasks.texts("id"), tasks.texts("program"), tasks.numbers("procs"));
    let mut parents: FxHashMap<&str, Vec<&str>> =
        ids.distinct.iter().map(|id| (&**id, Vec::new())).collect();
    let (parent, child) = (links.texts("parent"), links.texts("child"));
    for row in 0..links.rows {
        let child = child.require(row)?;
        let unknown = || bad_cell("child", row, "the id of a task", format_args!("{child:?}"));
        parents.get_mut(child).ok_or_else(unknown)?.push(parent.require(row)?);
    }
    let task = |row| {
        let id = ids.require(row)?;
        let task =
            Task::new(id, programs.require(row)?).after(parents.remove(id).unwrap_or_default());
        Ok(match procs.count(row)? {
            Some(procs) => task.with_procs(procs),
            None => task,
        })
    };
    Workflow::new((0..tasks.rows).map(task).collect::<PyResult<_>>()?).map_err(refused)
}

pub(super) fn named_tasks<'py>(py: Python<'py>, run: &graph::Run) -> PyResult<Arrays<'py>> {
    let (tasks, arrays) = (run.workflow().tasks(), Arrays::new(py));
    arrays.add_texts("id", tasks.iter().map(|task| Some(task.id())))?;
    arrays.add_categories("program", tasks.iter().map(|task| Some(task.program())), |name| name)?;
    Ok(arrays)
}
