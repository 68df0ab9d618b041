use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use super::{Error, Workflow};
use crate::jobs::Seconds;

/// Times within this of the clock's origin can be added and subtracted safely.
const FARTHEST: Seconds = Seconds::new(10_000 * 365 * 86_400);

/// A run of a workflow: yet to begin, under way or whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    workflow: Workflow,
    progress: Vec<TaskProgress>,
    start: Option<Seconds>,
    procs: Option<u32>,
    makespan: Option<Seconds>,
}

/// What has happened to a task. Many records of whole runs have runtimes and no starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskProgress {
    /// When it began to run, if it has and that is known.
    pub start: Option<Seconds>,
    /// How long it ran, once it has ended.
    pub runtime: Option<Seconds>,
}

impl TaskProgress {
    /// When it ended, if it has and its start is known.
    pub fn end(self) -> Option<Seconds> {
        Some(self.start? + self.runtime?)
    }

    /// Whether it has started and not ended.
    pub fn is_running(self) -> bool {
        self.start.is_some() && self.runtime.is_none()
    }

    /// Whether it has ended, at a time that is not known.
    pub fn is_undated(self) -> bool {
        self.start.is_none() && self.runtime.is_some()
    }
}

impl Run {
    /// A run in which nothing has happened yet.
    pub fn new(workflow: Workflow) -> Self {
        let progress = vec![TaskProgress::default(); workflow.tasks().len()];
        Self { workflow, progress, start: None, procs: None, makespan: None }
    }

    /// Sets when it was handed to its engine, or will be.
    #[must_use]
    pub fn starting_at(self, start: Seconds) -> Self {
        Self { start: Some(start), ..self }
    }

    /// Sets the processors that its tasks share; 0 leaves that unknown.
    #[must_use]
    pub fn on_procs(self, procs: u32) -> Self {
        Self { procs: Some(procs).filter(|&procs| procs > 0), ..self }
    }

    /// Sets how long a whole run took, with all the time between and after its tasks.
    #[must_use]
    pub fn with_makespan(self, makespan: Seconds) -> Self {
        Self { makespan: Some(makespan).filter(|&makespan| makespan > Seconds::ZERO), ..self }
    }

    /// A task began to run. One that had begun before is being tried again, and starts afresh.
    ///
    /// # Errors
    /// An unknown task, or a time out of range. The run is then unchanged.
    pub fn start_task(&mut self, id: &str, time: Seconds) -> Result<(), Error> {
        self.record(id, TaskProgress { start: Some(time), runtime: None })
    }

    /// A running task ended.
    ///
    /// # Errors
    /// A task that is unknown or not running, or a time before its start. The run is then unchanged.
    pub fn end_task(&mut self, id: &str, time: Seconds) -> Result<(), Error> {
        let TaskProgress { start: Some(start), runtime: None } = self.progress[self.place(id)?]
        else {
            return Err(Error::NotRunning(id.into()));
        };
        self.record(id, TaskProgress { start: Some(start), runtime: Some(time - start) })
    }

    /// Replaces all that is known to have happened to a task.
    ///
    /// # Errors
    /// An unknown task, a negative runtime, or a time out of range. The run is then unchanged.
    pub fn record(&mut self, id: &str, progress: TaskProgress) -> Result<(), Error> {
        let place = self.place(id)?;
        let mut times = progress.start.into_iter().chain(progress.runtime);
        if progress.runtime.is_some_and(|runtime| runtime < Seconds::ZERO) {
            return Err(Error::EndBeforeStart(id.into()));
        } else if times.any(|time| time > FARTHEST || time < Seconds::ZERO - FARTHEST) {
            return Err(Error::OutOfRange(id.into()));
        }
        self.progress[place] = progress;
        Ok(())
    }

    /// The graph.
    pub fn workflow(&self) -> &Workflow {
        &self.workflow
    }

    /// What has happened to each task, by its place.
    pub fn progress(&self) -> &[TaskProgress] {
        &self.progress
    }

    /// What was known of each task at `now`: no later start, and no runtime of a task that had
    /// yet to end.
    ///
    /// # Errors
    /// A time within a run that is recorded to a later end, and whose tasks have no starts.
    pub fn progress_at(&self, now: Seconds) -> Result<Vec<TaskProgress>, Error> {
        let start = self.start();
        let is_before = start.is_some_and(|start| now <= start);
        let is_within = start.zip(self.makespan).is_some_and(|(start, all)| now < start + all);
        let known = |(place, &task): (usize, &TaskProgress)| match task.start {
            Some(start) if start > now => Ok(TaskProgress::default()),
            Some(_) if task.end() > Some(now) => Ok(TaskProgress { runtime: None, ..task }),
            None if is_before => Ok(TaskProgress::default()),
            None if is_within && task.is_undated() => Err(Error::Undated(self.id(place))),
            _ => Ok(task),
        };
        self.progress.iter().enumerate().map(known).collect()
    }

    /// When it began: as stated, or else with its first task, whichever is earlier.
    pub fn start(&self) -> Option<Seconds> {
        self.progress.iter().filter_map(|task| task.start).chain(self.start).min()
    }

    /// Its start as it was known at `now`. One that is not stated and has not begun starts then.
    pub fn start_as_of(&self, now: Seconds) -> Seconds {
        let so_far = self.start().filter(|&start| start <= now);
        so_far.or(self.start).unwrap_or(now)
    }

    /// The processors that its tasks share, if that is known.
    pub fn procs(&self) -> Option<u32> {
        self.procs
    }

    /// How long it took, once every task has ended: as stated, or else until the last end.
    pub fn makespan(&self) -> Option<Seconds> {
        self.check_whole().ok()?;
        self.makespan.or_else(|| Some(self.last_event()? - self.start()?))
    }

    /// The time of the last start or end, or of the run's own start. `None` if it has no times, or
    /// if tasks have ended at times that are not known.
    pub fn last_event(&self) -> Option<Seconds> {
        if self.progress.iter().any(|task| task.is_undated()) {
            return None;
        }
        self.progress.iter().filter_map(|task| task.end().or(task.start)).chain(self.start).max()
    }

    /// Whether every task has ended.
    ///
    /// # Errors
    /// [`Error::Unfinished`] names the first that has not.
    pub fn check_whole(&self) -> Result<(), Error> {
        let unfinished = self.progress.iter().position(|task| task.runtime.is_none());
        unfinished.map_or(Ok(()), |place| Err(Error::Unfinished(self.id(place))))
    }

    fn place(&self, id: &str) -> Result<usize, Error> {
        self.workflow.place(id).ok_or_else(|| Error::UnknownTask(id.into()))
    }

    fn id(&self, place: usize) -> String {
        self.workflow.tasks()[place].id().into()
    }
}
