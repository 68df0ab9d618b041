//! One workflow's jobs that have not ended: the work that they have left, and their order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use predict_core::jobs::{JobId, Label, Seconds};
use rustc_hash::FxHashMap;

use crate::Ticket;

/// A forecast counts as much as this many of the tasks that have since ended.
const FORECAST_WEIGHT: f64 = 0.3;
/// Paths are measured anew when one in this many jobs has come or gone, so an event costs O(1).
const STALE_SHARE: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Task {
    pub(super) id: JobId,
    pub(super) parents: Vec<JobId>,
    pub(super) program: Option<Label>,
    /// Its step, or else its program: tasks of one kind take like times in any workflow.
    pub(super) kind: Option<Label>,
    /// The share of its estimate that it is expected to take, if it is the first of its program.
    pub(super) guess: f64,
    pub(super) procs: f64,
    /// The seconds that were forecast; above 0.
    pub(super) estimate: f64,
    /// The longest path from its start to the workflow's end.
    pub(super) path: f64,
    pub(super) stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    Held,
    Ready,
    Running,
}

/// The tasks of one program.
#[derive(Clone, Copy, Debug)]
struct Step {
    /// What its estimates are multiplied by until one has ended.
    guess: f64,
    /// The forecast work of those that have not started.
    unstarted: f64,
    /// How many have ended, with the sums of their estimates and of their runtimes.
    ended: f64,
    estimated: f64,
    taken: f64,
}

impl Step {
    fn new(guess: f64) -> Self {
        Self { guess, unstarted: 0.0, ended: 0.0, estimated: 0.0, taken: 0.0 }
    }

    /// What its estimates are multiplied by.
    fn correction(&self) -> f64 {
        if self.ended == 0.0 {
            return self.guess;
        }
        let seen = self.taken / self.estimated;
        (FORECAST_WEIGHT * self.guess + self.ended * seen) / (FORECAST_WEIGHT + self.ended)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Flow {
    pub(super) name: Option<Label>,
    pub(super) arrived: Seconds,
    pub(super) tasks: BTreeMap<Ticket, Task>,
    steps: FxHashMap<Option<Label>, Step>,
    /// By the bits of their paths, which are in the same order.
    ready: BTreeSet<(Reverse<u64>, Ticket)>,
    /// In processor-seconds, as corrected.
    pub(super) work_left: f64,
    work_started: f64,
    longest_path: f64,
    changes: usize,
}

impl Flow {
    pub(super) fn new(name: Option<Label>, arrived: Seconds) -> Self {
        Self {
            name,
            arrived,
            tasks: BTreeMap::new(),
            steps: FxHashMap::default(),
            ready: BTreeSet::new(),
            work_left: 0.0,
            work_started: 0.0,
            longest_path: 0.0,
            changes: 0,
        }
    }

    /// The critical path first.
    pub(super) fn ready(&self) -> impl Iterator<Item = Ticket> {
        self.ready.iter().map(|&(_, ticket)| ticket)
    }

    /// The seconds that all of it would take with `procs` to itself, at least.
    pub(super) fn time_alone(&self, procs: u32) -> f64 {
        self.longest_path.max((self.work_started + self.work_left) / f64::from(procs))
    }

    pub(super) fn add(&mut self, ticket: Ticket, task: Task) {
        self.steps.entry(task.program).or_insert(Step::new(task.guess));
        if task.stage != Stage::Running {
            self.change(task.program, |step| step.unstarted += task.procs * task.estimate);
        }
        if task.stage == Stage::Ready {
            self.ready.insert((Reverse(task.path.to_bits()), ticket));
        }
        self.tasks.insert(ticket, task);
        self.changes += 1;
    }

    pub(super) fn set_stage(&mut self, ticket: Ticket, stage: Stage) {
        let Some(task) = self.tasks.get_mut(&ticket) else { return };
        let (place, program) = ((Reverse(task.path.to_bits()), ticket), task.program);
        let (before, work) =
            (std::mem::replace(&mut task.stage, stage), task.procs * task.estimate);
        _ = if stage == Stage::Ready {
            self.ready.insert(place)
        } else {
            self.ready.remove(&place)
        };
        if (before == Stage::Running) != (stage == Stage::Running) {
            let work = if stage == Stage::Running { work } else { -work };
            self.work_started += work * self.change(program, |step| step.unstarted -= work);
        }
    }

    /// Takes a task out, and learns from its `runtime` if it ran.
    pub(super) fn remove(&mut self, ticket: Ticket, runtime: Option<f64>) -> Option<Task> {
        let task = self.tasks.remove(&ticket)?;
        if task.stage != Stage::Running {
            self.ready.remove(&(Reverse(task.path.to_bits()), ticket));
            self.change(task.program, |step| step.unstarted -= task.procs * task.estimate);
        }
        if let Some(runtime) = runtime {
            self.change(task.program, |step| {
                step.ended += 1.0;
                step.estimated += task.estimate;
                step.taken += runtime;
            });
        }
        self.changes += 1;
        Some(task)
    }

    /// A task has run for `age`. If none of its program has ended, all are expected to take at least
    /// twice that. Returns the age at which to look again.
    pub(super) fn still_running(&mut self, ticket: Ticket, age: f64) -> Option<f64> {
        let &Task { program, estimate, .. } = self.tasks.get(&ticket)?;
        self.steps.get(&program).filter(|step| step.ended == 0.0)?;
        let outlived = |step: &mut Step| {
            if age > step.guess * estimate {
                step.guess = 2.0 * age / estimate;
            }
        };
        Some(estimate * self.change(program, outlived))
    }

    /// Returns the step's correction.
    fn change(&mut self, program: Option<Label>, change: impl FnOnce(&mut Step)) -> f64 {
        let step = self.steps.entry(program).or_insert(Step::new(1.0));
        self.work_left -= step.unstarted * step.correction();
        change(step);
        self.work_left = (self.work_left + step.unstarted * step.correction()).max(0.0);
        step.correction()
    }

    /// Measures each task's path to the end, if enough has changed since that was last done.
    pub(super) fn measure_paths(&mut self) {
        if self.changes * STALE_SHARE < self.tasks.len() {
            return;
        }
        self.changes = 0;
        let tasks = Vec::from_iter(self.tasks.values());
        let places: FxHashMap<JobId, usize> =
            tasks.iter().enumerate().map(|(place, task)| (task.id, place)).collect();
        let parents =
            |task: usize| tasks[task].parents.iter().filter_map(|id| places.get(id).copied());
        let mut children_left = vec![0_u32; tasks.len()];
        (0..tasks.len()).flat_map(parents).for_each(|parent| children_left[parent] += 1);
        let mut paths = vec![0.0_f64; tasks.len()];
        let mut measurable =
            Vec::from_iter((0..tasks.len()).filter(|&task| children_left[task] == 0));
        while let Some(task) = measurable.pop() {
            let correction = self.steps.get(&tasks[task].program).map_or(1.0, Step::correction);
            paths[task] += tasks[task].estimate * correction;
            for parent in parents(task) {
                paths[parent] = paths[parent].max(paths[task]);
                children_left[parent] -= 1;
                measurable.extend((children_left[parent] == 0).then_some(parent));
            }
        }
        self.ready.clear();
        for ((&ticket, task), path) in self.tasks.iter_mut().zip(paths) {
            task.path = path;
            self.longest_path = self.longest_path.max(path);
            if task.stage == Stage::Ready {
                self.ready.insert((Reverse(path.to_bits()), ticket));
            }
        }
    }
}
