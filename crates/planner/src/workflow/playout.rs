//! One way that a run may go: ready tasks take processors in turn, and lose an overhead first.
//!
//! A forecast needs hundreds of these, so this is no [`Simulation`](sched_sim::Simulation): it has
//! one policy, and allocates nothing after the first. Times are seconds from the run's start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use predict_core::workflow::Workflow;

use super::overhead::Overhead;

/// What is settled about a task's start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Start {
    Open,
    At(f64),
    /// It is left out, and so is all that waits for it.
    Never,
}

/// What tasks run on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    /// No open task starts before this.
    pub(super) now: f64,
    /// The processors until now, and from now on.
    pub(super) procs: u32,
    pub(super) later_procs: u32,
    pub(super) overhead: Overhead,
}

impl Stage {
    pub(super) fn from_the_start(procs: u32, overhead: Overhead) -> Self {
        Self { now: 0.0, procs, later_procs: procs, overhead }
    }
}

/// Stands in the heap of ends for the change to the later processors.
const RESIZE: u32 = u32::MAX;

pub(super) struct Playout<'a> {
    workflow: &'a Workflow,
    /// What each task holds.
    procs: &'a [u32],
    /// Each task's start in the last playout; infinite if it had none.
    pub(super) starts: Vec<f64>,
    missing: Vec<u32>,
    ready: Vec<u32>,
    /// No time is negative, so their bits are in their order.
    ends: BinaryHeap<Reverse<(u64, u32)>>,
}

impl<'a> Playout<'a> {
    pub(super) fn new(workflow: &'a Workflow, procs: &'a [u32]) -> Self {
        Self {
            workflow,
            procs,
            starts: Vec::new(),
            missing: Vec::new(),
            ready: Vec::new(),
            ends: BinaryHeap::new(),
        }
    }

    /// Plays the run out, and returns its last end. Tasks past the end of `settled` are open.
    pub(super) fn play(&mut self, stage: Stage, runtimes: &[f64], settled: &[Start]) -> f64 {
        let Self { workflow, procs, starts, missing, ready, ends } = self;
        let Overhead { delay, gap } = stage.overhead;
        let settled = |task: usize| settled.get(task).copied().unwrap_or(Start::Open);
        // A task that is wider than its machine is said to be takes all of it.
        let narrowest = stage.procs.min(stage.later_procs);
        let width = |task: usize| i64::from(procs[task].min(narrowest));
        let end = |time: f64, task: u32| Reverse((time.abs().to_bits(), task));
        starts.clear();
        starts.resize(procs.len(), f64::INFINITY);
        missing.clear();
        missing.extend((0..procs.len()).map(|task| workflow.parents(task).len() as u32));
        ready.clear();

        // Tasks that have started were ahead in the queue, so they hold their processors from the
        // first. An open task then gets its turn, and begins its overhead, when it really did.
        let (mut free, mut dispatched) = (i64::from(stage.procs), 0.0_f64);
        for task in 0..procs.len() {
            match settled(task) {
                Start::At(start) => {
                    (starts[task], dispatched) = (start, dispatched.max(start - delay));
                    free -= width(task);
                    ends.push(end(start + runtimes[task], task as u32));
                }
                Start::Open if missing[task] == 0 => ready.push(task as u32),
                Start::Open | Start::Never => {}
            }
        }
        if stage.later_procs != stage.procs {
            ends.push(end(stage.now, RESIZE));
        }

        let (mut time, mut last_end, mut taken) = (0.0_f64, 0.0, 0);
        loop {
            while let Some(&task) = ready.get(taken).filter(|&&task| width(task as usize) <= free) {
                (taken, free) = (taken + 1, free - width(task as usize));
                dispatched = (dispatched.max(time) + gap).max(stage.now - delay);
                starts[task as usize] = dispatched + delay;
                ends.push(end(dispatched + delay + runtimes[task as usize], task));
            }
            let Some(Reverse((bits, task))) = ends.pop() else { return last_end };
            time = f64::from_bits(bits);
            if task == RESIZE {
                free += i64::from(stage.later_procs) - i64::from(stage.procs);
                continue;
            }
            (last_end, free) = (time, free + width(task as usize));
            for child in workflow.children(task as usize) {
                missing[child] -= 1;
                if missing[child] == 0 && settled(child) == Start::Open {
                    ready.push(child as u32);
                }
            }
        }
    }

    /// The last playout's critical path, backwards: the task that ended last, the parent of it that
    /// ended last, and so on.
    pub(super) fn critical_path<'s>(&'s self, runtimes: &'s [f64]) -> impl Iterator<Item = usize> {
        let by_end = move |&one: &usize, &other: &usize| {
            (self.starts[one] + runtimes[one]).total_cmp(&(self.starts[other] + runtimes[other]))
        };
        // Of tasks that end together, one that takes no time must come after its parent.
        let last = self.workflow.in_order().max_by(by_end);
        std::iter::successors(last, move |&task| self.workflow.parents(task).max_by(by_end))
    }
}

#[cfg(test)]
mod tests {
    use predict_core::Unwatched;
    use predict_core::jobs::{JobId, Requested, Seconds};
    use predict_core::workflow::{Run, Task, TaskProgress};
    use sched_sim::policy::Backfilling;
    use sched_sim::{Settings, Simulation};

    use super::super::draws::uniform;
    use super::super::programs::{programs, widths};
    use super::*;

    /// A random graph, and runtimes with which no two tasks end together.
    fn random_run(seed: u64) -> (Workflow, Vec<f64>) {
        let pick =
            |task: u64, salt: u64, most: u64| (uniform(seed, task, salt) * most as f64) as u64;
        let task = |task: u64| {
            let parents =
                (0..pick(task, 0, 3).min(task)).map(|k| pick(task, 1 + k, task).to_string());
            Task::new(task.to_string(), "p").with_procs(1 + pick(task, 5, 3) as u32).after(parents)
        };
        let runtimes = (0..60).map(|task| (1 + pick(task, 6, 9_000_000)) as f64 / 1_000.0);
        (Workflow::new((0..60).map(task).collect()).unwrap(), runtimes.collect())
    }

    #[test]
    fn with_no_overhead_it_is_the_simulators_first_come_first_served() {
        for seed in 0..20 {
            let (workflow, runtimes) = random_run(seed);
            let mut run = Run::new(workflow.clone());
            for (task, &runtime) in runtimes.iter().enumerate() {
                let progress = TaskProgress { start: None, runtime: Seconds::from_f64(runtime) };
                run.record(&task.to_string(), progress).unwrap();
            }
            let mut jobs = run.jobs(JobId(0)).unwrap();
            jobs.sort_by_key(|job| job.submission.id);
            let simulation =
                Simulation::new(&jobs, Settings::new(7), Backfilling::fcfs(), Requested);
            let schedule = simulation.unwrap().run(&mut Unwatched).unwrap();

            let widths = widths(&workflow, &programs(&workflow), |_| None);
            let mut playout = Playout::new(&workflow, &widths);
            playout.play(Stage::from_the_start(7, Overhead::NONE), &runtimes, &[]);
            for (start, run) in playout.starts.iter().zip(schedule.runs()) {
                assert!((start - run.start.as_f64()).abs() < 1e-6, "seed {seed}");
            }
        }
    }

    #[test]
    fn taken_up_at_any_moment_it_ends_as_it_would_have() {
        for seed in 0..20 {
            let (workflow, runtimes) = random_run(seed);
            let stage = Stage::from_the_start(7, Overhead { delay: 900.0, gap: 200.0 });
            let widths = widths(&workflow, &programs(&workflow), |_| None);
            let mut playout = Playout::new(&workflow, &widths);
            let whole = playout.play(stage, &runtimes, &[]);
            let now = whole * uniform(seed, 0, 9);
            let so_far = |&start: &f64| if start <= now { Start::At(start) } else { Start::Open };
            let settled = Vec::from_iter(playout.starts.iter().map(so_far));
            let resumed = playout.play(Stage { now, ..stage }, &runtimes, &settled);
            assert!((resumed - whole).abs() < 1e-6, "seed {seed}: {resumed} and {whole}");
        }
    }
}
