//! What a run has shown by now. All else is cut off here, so no forecast can see the future.

use predict_core::jobs::Seconds;
use predict_core::workflow::{Error, Run, TaskProgress, Workflow};

use super::overhead::{Fits, LAWS, fit_to_makespan, fit_to_starts, peak_procs};
use super::playout::{Playout, Stage, Start};
use super::tuning::SEEN_ENOUGH;

/// Times are seconds from `origin`, which is the run's start.
pub(super) struct Present<'a> {
    pub(super) workflow: &'a Workflow,
    /// Each task's processors.
    pub(super) widths: &'a [u32],
    pub(super) origin: Seconds,
    pub(super) now: f64,
    pub(super) starts: Vec<Start>,
    pub(super) states: Vec<State>,
    /// The most processors that it has been seen to hold.
    pub(super) peak_procs: u32,
    /// `None` until a task has started.
    pub(super) overhead: Option<SeenOverhead>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Waiting,
    Running { age: f64 },
    Ended { runtime: f64 },
}

pub(super) struct SeenOverhead {
    pub(super) fits: Fits,
    /// How much it counts against the history's, from 0 to 1.
    pub(super) trust: f64,
}

impl<'a> Present<'a> {
    /// `procs` are those that the run is thought to have.
    pub(super) fn of(
        run: &'a Run,
        widths: &'a [u32],
        now: Seconds,
        procs: u32,
    ) -> Result<Self, Error> {
        let (workflow, progress) = (run.workflow(), run.progress_at(now)?);
        let origin = run.start_as_of(now);
        let since = |time: Seconds| (time - origin).as_f64().max(0.0);
        let state = |task: &TaskProgress| match (task.start, task.runtime) {
            (_, Some(runtime)) => State::Ended { runtime: runtime.as_f64() },
            (Some(start), None) => State::Running { age: (now - start).as_f64() },
            (None, None) => State::Waiting,
        };
        let start = |task: &TaskProgress| task.start.map_or(Start::Open, |at| Start::At(since(at)));
        let spans = progress.iter().zip(widths).filter_map(|(task, &procs)| {
            Some((since(task.start?), task.end().map_or(f64::INFINITY, since), procs))
        });
        let mut present = Self {
            workflow,
            widths,
            origin,
            now: since(now),
            starts: progress.iter().map(start).collect(),
            states: progress.iter().map(state).collect(),
            peak_procs: peak_procs(spans),
            overhead: None,
        };
        let procs = procs.max(present.peak_procs);
        if progress.iter().any(|task| task.is_undated()) {
            present.date_ended_tasks(procs);
        } else if present.count(|state| state != State::Waiting) > 0 && present.now > 0.0 {
            present.fit_overhead(procs);
        }
        Ok(present)
    }

    pub(super) fn count(&self, is_counted: impl Fn(State) -> bool) -> usize {
        self.states.iter().filter(|&&state| is_counted(state)).count()
    }

    pub(super) fn time(&self, seconds: f64) -> Seconds {
        self.origin + Seconds::from_f64(seconds).unwrap_or(Seconds::NEVER)
    }

    /// Runtimes with which no task that has not ended could have ended by now.
    fn runtimes_so_far(&self) -> Vec<f64> {
        Vec::from_iter(self.states.iter().map(|state| state.runtime().unwrap_or(self.now)))
    }

    fn fit_overhead(&mut self, procs: u32) {
        let start = |start: &Start| if let Start::At(start) = *start { start } else { self.now };
        let starts = Vec::from_iter(self.starts.iter().map(start));
        let playout = &mut Playout::new(self.workflow, self.widths);
        let fits = fit_to_starts(playout, procs, &self.runtimes_so_far(), &starts, self.now);
        self.overhead = Some(SeenOverhead { fits, trust: self.trust() });
    }

    /// With no starts to go by, the tasks that have ended are taken to have needed until now.
    fn date_ended_tasks(&mut self, procs: u32) {
        let only_ended = |state: &State| state.runtime().map_or(Start::Never, |_| Start::Open);
        let (runtimes, ended) =
            (self.runtimes_so_far(), Vec::from_iter(self.states.iter().map(only_ended)));
        let playout = &mut Playout::new(self.workflow, self.widths);
        let fits = fit_to_makespan(playout, procs, (&runtimes, &ended), self.now, None);
        let stage = Stage::from_the_start(procs, LAWS[0].overhead(fits[0].amount, procs));
        playout.play(stage, &runtimes, &ended);
        for (task, start) in self.starts.iter_mut().enumerate() {
            if *start == Start::Open && ended[task] == Start::Open {
                *start = Start::At(playout.starts[task].min(self.now - runtimes[task]).max(0.0));
            }
        }
        // They may have ended well before now, so that overhead is only the most that it can be.
        self.overhead = Some(SeenOverhead { fits, trust: self.trust() / 2.0 });
    }

    /// Grows with how far the run has come, in tasks or in depth.
    fn trust(&self) -> f64 {
        let mut depths = vec![0; self.states.len()];
        let (mut reached, mut deepest) = (0, 1);
        for task in self.workflow.in_order() {
            depths[task] =
                1 + self.workflow.parents(task).map(|parent| depths[parent]).max().unwrap_or(0);
            deepest = deepest.max(depths[task]);
            if self.states[task] != State::Waiting {
                reached = reached.max(depths[task]);
            }
        }
        let started = self.count(|state| state != State::Waiting) as f64;
        let along =
            (started / self.states.len() as f64).max(f64::from(reached) / f64::from(deepest));
        along / (along + SEEN_ENOUGH * (1.0 - along)) * started / (started + 1.0)
    }
}

impl State {
    pub(super) fn runtime(self) -> Option<f64> {
        if let Self::Ended { runtime } = self { Some(runtime) } else { None }
    }
}
