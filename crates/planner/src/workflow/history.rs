//! What is kept of earlier runs.

use std::collections::{BTreeMap, VecDeque};

use predict_core::jobs::{Label, Seconds};
use predict_core::workflow::{Error as WorkflowError, Run};

use super::overhead::{Fits, fit_to_makespan, peak_procs, procs_needed};
use super::playout::Playout;
use super::programs::{Program, programs, widths};
use super::sample::Sample;
use super::{Finish, Question};
use crate::Error;

/// Whole runs to forecast from. They may be of any sizes, and of several applications.
///
/// It keeps the latest [`MAX_RUNS`](Self::MAX_RUNS), at 8 bytes a task and as much again for each
/// numeric attribute.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The latest first.
    pub(super) runs: VecDeque<PastRun>,
}

#[derive(Clone, Debug)]
pub(super) struct PastRun {
    start: Seconds,
    pub(super) tasks: usize,
    /// The processors that it states, and those that it must have had; `u32::MAX` for any number.
    pub(super) stated_procs: Option<u32>,
    pub(super) procs: u32,
    pub(super) samples: BTreeMap<Label, Sample>,
    /// The usual processors of each program that states any.
    pub(super) widths: BTreeMap<Label, u32>,
    /// `None` if it has neither a makespan nor starts.
    pub(super) overhead: Option<Fits>,
}

impl History {
    /// The most runs that are kept.
    pub const MAX_RUNS: usize = 500;

    /// Learns from a whole run. Those that started later count a little more, and one with no date
    /// is taken to be the latest.
    ///
    /// # Errors
    /// A task that has not ended. Nothing is then learned.
    pub fn learn(&mut self, run: &Run) -> Result<(), WorkflowError> {
        run.check_whole()?;
        let past = PastRun::of(run);
        self.runs.insert(self.runs.partition_point(|other| other.start > past.start), past);
        self.runs.truncate(Self::MAX_RUNS);
        Ok(())
    }

    /// How many runs it holds.
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// When `run` will finish, from what was known of it at `now`.
    ///
    /// # Errors
    /// Those of [`Question::finish`].
    pub fn finish(&self, run: &Run, now: Seconds) -> Result<Finish, Error> {
        self.ask(run, now).finish()
    }

    /// The same question, to be changed before it is answered.
    pub fn ask<'a>(&'a self, run: &'a Run, now: Seconds) -> Question<'a> {
        Question::new(self, run, now)
    }
}

impl PastRun {
    fn of(run: &Run) -> Self {
        let (workflow, origin) = (run.workflow(), run.start().unwrap_or_default());
        let tasks = run.progress().iter();
        let runtimes =
            Vec::from_iter(tasks.clone().map(|task| task.runtime.unwrap_or_default().as_f64()));
        let starts: Option<Vec<f64>> =
            tasks.map(|task| Some((task.start? - origin).as_f64())).collect();
        let programs = programs(workflow);
        let held = widths(workflow, &programs, |_| None);
        let mut procs = run.procs().unwrap_or(u32::MAX);
        if let Some(starts) = &starts {
            let spans = starts.iter().zip(&runtimes).zip(&held);
            let spans = spans.map(|((&start, runtime), &procs)| (start, start + runtime, procs));
            procs = procs.max(peak_procs(spans));
        }
        let overhead = run.makespan().map(Seconds::as_f64).map(|makespan| {
            let playout = &mut Playout::new(workflow, &held);
            if starts.is_none() {
                procs = procs_needed(playout, procs, &runtimes, makespan);
            }
            fit_to_makespan(playout, procs, (&runtimes, &[]), makespan, starts.as_deref())
        });
        let usual = |program: &Program<'_>| Some((program.label, program.usual_procs(workflow)?));
        let widths = programs.iter().filter_map(usual).collect();
        let samples = programs.into_iter().map(|program| {
            let runtimes = program.tasks.iter().map(|&task| runtimes[task]).collect();
            (program.label, Sample::new(runtimes, program.numbers))
        });
        let (tasks, stated_procs) = (runtimes.len(), run.procs());
        Self {
            start: run.start().unwrap_or(Seconds::NEVER),
            tasks,
            stated_procs,
            procs,
            samples: samples.collect(),
            widths,
            overhead,
        }
    }

    /// What a machine that is said to have `stated` processors would have given this run.
    pub(super) fn procs_for(&self, stated: Option<u32>) -> u32 {
        match (stated, self.stated_procs) {
            (Some(stated), Some(own)) => {
                let procs = u64::from(stated) * u64::from(self.procs) / u64::from(own);
                procs.try_into().unwrap_or(u32::MAX)
            }
            (stated, _) => stated.unwrap_or(self.procs),
        }
    }
}
