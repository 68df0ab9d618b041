//! What is remembered of finished jobs, and the events that change it.

use std::collections::VecDeque;

use predict_core::Progress;
use predict_core::jobs::{Job, JobId, Label, Outcome, Seconds, Submission};
use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::forecast::MemoryForecast;
use super::run::{Need, Run, Step, Traits, bytes, request_of};
use super::tuning::{KEPT_RUNS, KEPT_STEPS};
use crate::Error;
use crate::evaluate::replay_memory;
use crate::log_time::log_seconds;
use crate::online::RecentMap;

const PROGRAMS: usize = 8_000;
const USERS: usize = 2_000;
const SAMPLES: usize = 25_000;
const MAX_RUNNING: usize = 500_000;

/// Forecasts the distribution of a job's peak memory.
///
/// It goes by the latest runs of the user's program. It scales them by whatever best explains how
/// they differ: a number among the job's attributes, such as the size of its input; its processors;
/// or what its sample needed in an earlier step. Any category may name a sample, as Nextflow's `tag`
/// does. Before a program's first run ends, it goes by what the user's others used of their requests.
///
/// # Memory
/// It keeps 96 runs of each of 16,000 programs and of 4,000 users, and 16 steps of 50,000 samples;
/// the longest idle go first. A run takes 64 bytes, and 16 more for each attribute.
#[derive(Clone, Debug, Default)]
pub struct LearnedMemory {
    /// By user and family of names, the latest first.
    pub(super) programs: RecentMap<Label, VecDeque<Run>, PROGRAMS>,
    /// For each of the user's programs, the run that used most of its request.
    pub(super) users: RecentMap<Option<Label>, VecDeque<Run>, USERS>,
    pub(super) samples: RecentMap<Label, Vec<Step>, SAMPLES>,
    /// Each running job's program, and how many each program has. These are not saved.
    running: FxHashMap<JobId, Label>,
    counts: FxHashMap<Label, u32>,
}

fn key(job: &Submission, name: Option<Label>) -> Label {
    Label::from_number(job.user.map_or(0, Label::get)).and(name.map_or(0, Label::get))
}

impl LearnedMemory {
    /// A predictor that has seen no job yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A predictor that has lived through `jobs`, which must be in submit order. Progress is counted
    /// in jobs.
    ///
    /// # Errors
    /// Jobs out of order, or a cancellation.
    pub fn train(jobs: &[Job], progress: &mut dyn Progress) -> Result<Self, Error> {
        let mut memory = Self::new();
        if jobs.iter().any(|job| Need::of(&job.submission, &job.outcome).is_some()) {
            replay_memory(jobs, &mut memory, |_| false, |_, _, _| {}, progress)?;
        }
        Ok(memory)
    }

    /// `None` if the job asks for no memory, and none of its user's jobs has shown what it needed.
    pub fn forecast(&self, job: &Submission) -> Option<MemoryForecast> {
        let request = request_of(job);
        let Some(programs) = self.users.get(&job.user) else {
            return MemoryForecast::new(request, Vec::new(), Vec::new(), 1.0);
        };
        let (traits, own) = (Traits::of(job), self.runs_like(job));
        let had = sample_ran_out(&traits, &own);
        let evidence = Evidence {
            job: &traits,
            request,
            own,
            others: programs.iter().filter(|run| run.traits.program != job.executable).collect(),
            running: self.counts.get(&key(job, job.executable)).copied().unwrap_or(0),
            steps: &|sample| self.samples.get(&sample).map_or(&[][..], Vec::as_slice),
        };
        let forecast = evidence.forecast()?;
        Some(had.map(|had| forecast.after_failure(had)).unwrap_or(forecast))
    }

    /// The runs of its own program or, if there are none, of those whose names differ only in digits.
    fn runs_like(&self, job: &Submission) -> Vec<&Run> {
        let family =
            || self.programs.get(&key(job, job.family.or(job.executable))).into_iter().flatten();
        let own = Vec::from_iter(family().filter(|run| run.traits.program == job.executable));
        if own.is_empty() { family().collect() } else { own }
    }

    /// A job started. A caller need not report starts, but a program's first runs to end are its
    /// smallest, and this tells how many are still to come.
    pub fn on_start(&mut self, job: &Submission) {
        self.on_withdraw(job);
        if self.running.len() < MAX_RUNNING {
            let program = key(job, job.executable);
            self.running.insert(job.id, program);
            *self.counts.entry(program).or_default() += 1;
        }
    }

    /// A job stopped running, with nothing to learn from.
    pub fn on_withdraw(&mut self, job: &Submission) {
        let Some(program) = self.running.remove(&job.id) else { return };
        match self.counts.get_mut(&program) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.counts.remove(&program),
        }
    }

    /// A job ended, and teaches its [`Need`]. One that broke off counts only if it had already used
    /// more than its program usually does.
    pub fn on_finish(&mut self, job: &Submission, outcome: &Outcome) {
        self.on_withdraw(job);
        let Some(need) = Need::of(job, outcome) else { return };
        let run = Run::new(Traits::of(job), need);
        if let Need::AtLeast(_) = need {
            let like = self.runs_like(job);
            if 2 * like.iter().filter(|other| other.peak < run.peak).count() <= like.len() {
                return;
            }
        }
        if matches!(need, Need::Exactly(_)) && outcome.runtime > Seconds::ZERO {
            let time = log_seconds((outcome.runtime.as_f64() as f32).max(1.0));
            let step = Step { program: job.executable, measures: [run.peak, time] };
            for &(_, sample) in &run.traits.categories {
                let steps = self.samples.change(sample, Vec::new);
                steps.retain(|earlier| earlier.program != step.program);
                steps.extend((steps.len() < KEPT_STEPS).then_some(step));
            }
        }

        let programs = self.users.change(job.user, VecDeque::new);
        let earlier = programs.iter().position(|other| other.traits.program == job.executable);
        let share = |run: &Run| run.need() - run.traits.request.unwrap_or(0.0);
        let fuller =
            earlier.and_then(|at| programs.remove(at)).filter(|it| share(it) > share(&run));
        programs.push_front(fuller.unwrap_or_else(|| run.clone()));
        programs.truncate(KEPT_RUNS);

        let runs = self.programs.change(key(job, job.family.or(job.executable)), VecDeque::new);
        runs.truncate(KEPT_RUNS - 1);
        runs.push_front(run);
    }
}

/// The most that the job's own sample had, if each of its attempts at this program ran out.
fn sample_ran_out(job: &Traits, runs: &[&Run]) -> Option<u64> {
    let is_attempt = |run: &&&Run| {
        !job.categories.is_empty()
            && (run.traits.program, &run.traits.categories) == (job.program, &job.categories)
    };
    let attempts = || runs.iter().filter(is_attempt);
    let most = attempts().map(|run| run.peak).reduce(f32::max)?;
    // The size is rounded, and must not come back as less than the request that it was.
    attempts().all(|run| run.ran_out).then(|| bytes(most + 1e-5))
}
