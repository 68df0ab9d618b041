//! Which jobs make a workflow, and which workflow is first.

use std::collections::BTreeSet;

use predict_core::jobs::{Forecast, JobId, Label, Seconds, Submission};
use predict_core::workflow::{membership, step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Stage, Task};
use crate::Ticket;

/// A workflow is overdue once it has been there this many times as long as it would take alone.
const PATIENCE: f64 = 10.0;
/// The seconds that a task is expected to take before any has ended.
const FIRST_GUESS: f64 = 60.0;
/// Until a task of its kind has ended, a task is taken for this share of its forecast. Too short a
/// guess is soon found out. Too long a one keeps a workflow waiting, and so is never put right.
const OPTIMISM: f64 = 0.05;
/// The weight of the latest runtime in a program's usual one.
const RATE: f64 = 0.1;

/// A workflow goes by the ticket of its first job.
type FlowId = Ticket;

#[derive(Clone, Debug, Default)]
pub(super) struct Backlog {
    flows: FxHashMap<FlowId, Flow>,
    by_name: FxHashMap<Label, FlowId>,
    tickets: FxHashMap<JobId, Ticket>,
    flow_of: FxHashMap<Ticket, FlowId>,
    /// The workflows that have a ready job: by the bits of their work left, and by when they are due.
    by_work: BTreeSet<(u64, FlowId)>,
    by_due: BTreeSet<(Seconds, FlowId)>,
    places: FxHashMap<FlowId, (u64, Seconds)>,
    /// The workflows whose places are out of date.
    changed: BTreeSet<FlowId>,
    /// Recent runtimes, for jobs with no forecast: of each program, and of all under `None`.
    usual: FxHashMap<Option<Label>, f64>,
    /// The kinds of which a task has ended.
    known: FxHashSet<Label>,
    /// When running tasks will have outlived what is expected of them, with their starts.
    watched: BTreeSet<(Seconds, Ticket, Seconds)>,
}

impl Backlog {
    /// Takes a job on as a held one, in place of what was known of it.
    pub(super) fn add(&mut self, ticket: Ticket, job: &Submission, forecast: Option<Forecast>) {
        let id = match self.flow_of.get(&ticket) {
            Some(&id) => id,
            None => self.flow_for(ticket, job),
        };
        self.tickets.insert(job.id, ticket);
        self.flow_of.insert(ticket, id);
        self.changed.insert(id);
        let flow = self.flows.entry(id).or_insert_with(|| Flow::new(membership(job), job.time));
        let before = flow.remove(ticket, None);
        let expected = (forecast.map(|forecast| forecast.mean()))
            .or(before.as_ref().map(|before| before.estimate))
            .or_else(|| [job.executable, None].iter().find_map(|key| self.usual.get(key).copied()));
        let limit = job.limit().map_or(f64::INFINITY, Seconds::as_f64);
        let estimate = expected.unwrap_or(FIRST_GUESS).min(limit).max(1e-3);
        let (path, procs) = (before.map_or(estimate, |before| before.path), f64::from(job.procs));
        let parents = job.dependencies().iter().map(|parent| parent.job).collect();
        let (id, program, stage) = (job.id, job.executable, Stage::Held);
        let kind = step(job).or(program);
        let is_exact = forecast.is_some_and(|forecast| forecast.upper().is_none());
        let is_new = !is_exact && kind.is_some_and(|kind| !self.known.contains(&kind));
        let guess = if is_new { OPTIMISM } else { 1.0 };
        flow.add(ticket, Task { id, parents, program, kind, guess, procs, estimate, path, stage });
    }

    pub(super) fn set_ready(&mut self, ticket: Ticket, is_ready: bool) {
        let stage = if is_ready { Stage::Ready } else { Stage::Held };
        self.change(ticket, |flow| flow.set_stage(ticket, stage));
    }

    pub(super) fn started(&mut self, ticket: Ticket, now: Seconds) {
        self.change(ticket, |flow| flow.set_stage(ticket, Stage::Running));
        self.watch(ticket, now, now);
    }

    /// A job is gone: after its `runtime`, or without having run.
    pub(super) fn remove(&mut self, ticket: Ticket, runtime: Option<f64>) {
        let Some(task) = self.change(ticket, |flow| flow.remove(ticket, runtime)).flatten() else {
            return;
        };
        self.flow_of.remove(&ticket);
        if self.tickets.get(&task.id) == Some(&ticket) {
            self.tickets.remove(&task.id);
        }
        let Some(runtime) = runtime else { return };
        self.known.extend(task.kind);
        for key in [task.program, None] {
            let usual = self.usual.entry(key).or_insert(runtime);
            *usual += RATE * (runtime - *usual);
        }
    }

    /// The job that should start next on a machine of `procs`.
    pub(super) fn first(&mut self, now: Seconds, procs: u32) -> Option<Ticket> {
        while let Some(&(time, ticket, start)) = self.watched.first().filter(|first| first.0 < now)
        {
            self.watched.remove(&(time, ticket, start));
            self.watch(ticket, start, now);
        }
        while let Some(id) = self.changed.pop_first() {
            self.place(id, procs);
        }
        let overdue = self.by_due.first().filter(|&&(due, _)| due < now).map(|&(_, id)| id);
        let id = overdue.or_else(|| Some(self.by_work.first()?.1))?;
        self.flows.get(&id)?.ready().next()
    }

    /// The ready jobs, by their workflows' work left as [`first`](Self::first) last saw it.
    pub(super) fn ready(&self) -> impl Iterator<Item = Ticket> {
        self.by_work.iter().filter_map(|(_, id)| self.flows.get(id)).flat_map(Flow::ready)
    }

    fn watch(&mut self, ticket: Ticket, start: Seconds, now: Seconds) {
        let age = (now - start).as_f64();
        let expected = self.change(ticket, |flow| flow.still_running(ticket, age)).flatten();
        let outlived = expected.and_then(Seconds::from_f64).map(|age| (start + age).max(now));
        self.watched.extend(outlived.map(|time| (time, ticket, start)));
    }

    fn change<T>(&mut self, ticket: Ticket, change: impl FnOnce(&mut Flow) -> T) -> Option<T> {
        let id = *self.flow_of.get(&ticket)?;
        self.changed.insert(id);
        self.flows.get_mut(&id).map(change)
    }

    fn place(&mut self, id: FlowId, procs: u32) {
        if let Some((work, due)) = self.places.remove(&id) {
            self.by_work.remove(&(work, id));
            self.by_due.remove(&(due, id));
        }
        let Some(flow) = self.flows.get_mut(&id) else { return };
        if flow.tasks.is_empty() {
            flow.name.and_then(|name| self.by_name.remove(&name));
            self.flows.remove(&id);
        } else if flow.ready().next().is_some() {
            flow.measure_paths();
            let patience = Seconds::from_f64(PATIENCE * flow.time_alone(procs));
            let (work, due) =
                (flow.work_left.to_bits(), flow.arrived + patience.unwrap_or(Seconds::NEVER));
            self.by_work.insert((work, id));
            self.by_due.insert((due, id));
            self.places.insert(id, (work, due));
        }
    }

    /// The workflow that a new job names, or else the one that those of its parents become.
    fn flow_for(&mut self, ticket: Ticket, job: &Submission) -> FlowId {
        if let Some(name) = membership(job) {
            return *self.by_name.entry(name).or_insert(ticket);
        }
        let mut joined = None;
        for parent in job.dependencies() {
            let flow = self.tickets.get(&parent.job).and_then(|parent| self.flow_of.get(parent));
            if let Some(&other) = flow {
                joined = Some(joined.map_or(other, |joined| self.merge(joined, other)));
            }
        }
        joined.unwrap_or(ticket)
    }

    /// Moves the jobs of the smaller workflow to the larger, unless both have names.
    fn merge(&mut self, one: FlowId, other: FlowId) -> FlowId {
        let claim =
            |id: FlowId| self.flows.get(&id).map(|flow| (flow.name.is_some(), flow.tasks.len()));
        let (kept, lost) = if claim(one) >= claim(other) { (one, other) } else { (other, one) };
        if kept == lost || claim(lost).is_some_and(|(has_name, _)| has_name) {
            return kept;
        }
        if let (Some(gone), Some(flow)) = (self.flows.remove(&lost), self.flows.get_mut(&kept)) {
            flow.arrived = flow.arrived.min(gone.arrived);
            for (ticket, task) in gone.tasks {
                self.flow_of.insert(ticket, kept);
                flow.add(ticket, task);
            }
        }
        self.changed.insert(lost);
        kept
    }
}
