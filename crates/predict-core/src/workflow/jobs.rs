//! Runs as jobs with dependencies, and the other way round.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec;
use alloc::vec::Vec;

use super::{Error, Run, Task, TaskProgress, Workflow};
use crate::jobs::{
    Dependency, Job, JobId, JobRecord, Label, Outcome, Phase, Seconds, Status, Submission,
};

/// The attribute, a category, that says which run of a workflow a job belongs to.
pub const MEMBERSHIP: &str = "workflow";

/// The attribute, a category, that [`Run::jobs`] makes of a task's program and of how many tasks
/// run it. A program's tasks take longer or shorter as the work is cut into fewer or more.
pub const STEP: &str = "workflow_step";

/// The run that `job` says it belongs to.
pub fn membership(job: &Submission) -> Option<Label> {
    job.attribute(const { Label::of_str(MEMBERSHIP) })?.category()
}

/// The [`STEP`] of `job`, if it has one.
pub fn step(job: &Submission) -> Option<Label> {
    job.attribute(const { Label::of_str(STEP) })?.category()
}

/// The places among `jobs` of each workflow's jobs, in order. Jobs are of one workflow if they have
/// one [`MEMBERSHIP`] or, where a job has none, if it depends on the other.
pub fn workflows_among<'a>(jobs: impl Iterator<Item = &'a Submission> + Clone) -> Vec<Vec<usize>> {
    fn root(leaders: &mut [usize], mut job: usize) -> usize {
        while leaders[job] != job {
            leaders[job] = leaders[leaders[job]];
            job = leaders[job];
        }
        job
    }
    let mut leaders = Vec::from_iter(0..jobs.clone().count());
    let places = BTreeMap::from_iter(jobs.clone().enumerate().map(|(place, job)| (job.id, place)));
    let mut firsts = BTreeMap::new();
    for (place, job) in jobs.enumerate() {
        let first = membership(job).map(|run| *firsts.entry(run).or_insert(place));
        let parents = job.dependencies().iter().filter(|_| first.is_none());
        for other in parents.filter_map(|parent| places.get(&parent.job).copied()).chain(first) {
            let (one, other) = (root(&mut leaders, place), root(&mut leaders, other));
            leaders[one.max(other)] = one.min(other);
        }
    }
    let mut workflows = vec![Vec::new(); leaders.len()];
    (0..leaders.len()).for_each(|job| workflows[root(&mut leaders, job)].push(job));
    workflows.retain(|jobs| !jobs.is_empty());
    workflows
}

impl Run {
    /// A whole run as jobs to simulate, all submitted at its start, each after its parents. The
    /// task at place p gets the id `first` + p, and the run is named after `first`. A runtime of 0
    /// becomes a millisecond.
    ///
    /// # Errors
    /// A task that has not ended.
    pub fn jobs(&self, first: JobId) -> Result<Vec<Job>, Error> {
        self.check_whole()?;
        let (workflow, start) = (self.workflow(), self.start().unwrap_or_default());
        let mut widths = BTreeMap::<&str, u64>::new();
        workflow.tasks().iter().for_each(|task| *widths.entry(task.program()).or_default() += 1);
        let id = |place: usize| JobId(first.0.wrapping_add(place as u64));
        let job = |place: usize| {
            let task = &workflow.tasks()[place];
            let mut submission = (task.request().clone())
                .with_attribute(MEMBERSHIP, Label::from_number(first.0))
                .with_attribute(STEP, Label::new(task.program()).and(widths[task.program()]));
            (submission.id, submission.eligible) = (id(place), None);
            (submission.time, submission.local_time) = (start, start);
            for parent in workflow.parents(place) {
                submission = submission.with_dependency(Dependency::after_success(id(parent)));
            }
            let runtime = self.progress()[place].runtime.unwrap_or_default();
            let outcome = Outcome::new(runtime.max(Seconds::from_millis(1)), Status::Completed);
            Job { submission, outcome }
        };
        Ok(workflow.in_order().map(job).collect())
    }

    /// The run that the finished `jobs` of one workflow make. A task's id is its job's number, and
    /// its program is what `name` gives for the job's name. Dependencies on other jobs are dropped.
    ///
    /// # Errors
    /// Those of [`Workflow::new`] and [`record`](Self::record).
    pub fn of_jobs<'a, 'n>(
        jobs: impl IntoIterator<Item = &'a Job>,
        name: impl Fn(Label) -> Option<&'n str>,
    ) -> Result<Self, Error> {
        let task = |job: &'a Job| {
            let start = job.outcome.wait.map(|_| job.start());
            let progress = TaskProgress { start, runtime: Some(job.outcome.runtime) };
            (job.submission.id.to_string(), &job.submission, progress)
        };
        Self::of_submissions(&Vec::from_iter(jobs.into_iter().map(task)), name)
    }

    /// The same from what a live scheduler says of its jobs, under the scheduler's ids. Withdrawn
    /// attempts are left out.
    ///
    /// # Errors
    /// Those of [`Workflow::new`] and [`record`](Self::record).
    pub fn of_records<'a, 'n>(
        records: impl IntoIterator<Item = &'a JobRecord>,
        name: impl Fn(Label) -> Option<&'n str>,
    ) -> Result<Self, Error> {
        let task = |record: &'a JobRecord| {
            let (start, runtime) = match record.phase {
                Phase::Withdrawn { .. } => return None,
                Phase::Waiting => (None, None),
                Phase::Running | Phase::Changing => (record.start, None),
                Phase::Finished { end, runtime, .. } => (Some(end - runtime), Some(runtime)),
            };
            Some((record.id.clone(), &record.submission, TaskProgress { start, runtime }))
        };
        Self::of_submissions(&Vec::from_iter(records.into_iter().filter_map(task)), name)
    }

    fn of_submissions<'n>(
        jobs: &[(String, &Submission, TaskProgress)],
        name: impl Fn(Label) -> Option<&'n str>,
    ) -> Result<Self, Error> {
        Workflow::check_size(jobs.len(), 0)?;
        let ids = BTreeMap::from_iter(jobs.iter().map(|(id, job, _)| (job.id, id)));
        let program = |label: Label| {
            name(label).map_or_else(|| format!("{:016x}", label.get()), String::from)
        };
        let tasks = jobs.iter().map(|(id, job, _)| {
            let parents =
                job.dependencies().iter().filter_map(|parent| ids.get(&parent.job).copied());
            let task = Task::new(id, job.executable.map(program).unwrap_or_default());
            task.with_request((*job).clone()).after(parents)
        });
        let start = jobs.iter().map(|(_, job, _)| job.time).min().unwrap_or_default();
        let mut run = Self::new(Workflow::new(tasks.collect())?).starting_at(start);
        jobs.iter().try_for_each(|(id, _, progress)| run.record(id, *progress))?;
        Ok(run)
    }
}
