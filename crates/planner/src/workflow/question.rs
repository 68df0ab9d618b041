//! Asking for a finish, as things are or after a change.

use std::fmt;
use std::num::NonZeroU32;

use predict_core::RuntimePredictor;
use predict_core::jobs::Seconds;
use predict_core::workflow::Run;

use super::draws::{Model, Source};
use super::history::PastRun;
use super::likeness::like_runs;
use super::playout::Start;
use super::present::Present;
use super::programs::{Program, programs, widths};
use super::sample::{Sample, Scaling};
use super::tuning::RUNS_DRAWN_ON;
use super::{Finish, FinishForecast, History, Lack, Unknown};
use crate::Error;

/// The finish of one run at one moment, from [`History::ask`]. A clone with a change meets the same
/// luck as the original, so the two differ only by the change.
#[derive(Clone)]
pub struct Question<'a> {
    history: &'a History,
    run: &'a Run,
    now: Seconds,
    procs: Option<NonZeroU32>,
    factors: Vec<(String, f64)>,
    predictor: Option<&'a dyn RuntimePredictor>,
    seed: u64,
}

impl<'a> Question<'a> {
    pub(super) fn new(history: &'a History, run: &'a Run, now: Seconds) -> Self {
        Self { history, run, now, procs: None, factors: Vec::new(), predictor: None, seed: 0 }
    }

    /// What if the run had this many processors from now on?
    #[must_use]
    pub fn with_procs(self, procs: NonZeroU32) -> Self {
        Self { procs: Some(procs), ..self }
    }

    /// What if the tasks of `program` that have yet to start took `factor` times as long, from 0
    /// to 1,000?
    #[must_use]
    pub fn with_scale(mut self, program: impl Into<String>, factor: f64) -> Self {
        self.factors.push((program.into(), factor));
        self
    }

    /// Asks `predictor` about the tasks of programs that were never seen to end. One that has
    /// followed the cluster may know them from other work.
    #[must_use]
    pub fn with_predictor(self, predictor: &'a dyn RuntimePredictor) -> Self {
        Self { predictor: Some(predictor), ..self }
    }

    /// Sets the seed of the draws, which is 0 by default.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The answer. Its time grows as the run's tasks and links do.
    ///
    /// # Errors
    /// A change to a program that the run lacks, a factor out of range, fewer processors than a
    /// task needs, and those of [`Run::progress_at`].
    pub fn finish(&self) -> Result<Finish, Error> {
        let programs = programs(self.run.workflow());
        let factors = self.factors(&programs)?;
        let related = like_runs(self.history, self.run, &programs);
        let stated_procs = self.run.procs();
        let likely_procs = related.first().map(|(past, _)| past.procs_for(stated_procs));
        let earlier =
            |program| related.iter().find_map(|(past, _)| past.widths.get(&program).copied());
        let widths = widths(self.run.workflow(), &programs, earlier);
        let present = Present::of(
            self.run,
            &widths,
            self.now,
            likely_procs.or(stated_procs).unwrap_or(u32::MAX),
        )?;
        if present.count(|state| state.runtime().is_none()) == 0 {
            let end = self.run.makespan().map(|makespan| present.origin + makespan);
            return Ok(Finish::Ended(end.map_or(self.now, |end| end.min(self.now))));
        }
        self.check_procs(&present)?;

        let runs = &related[..related.len().min(RUNS_DRAWN_ON)];
        let scaling = |program: &Program<'_>| {
            Scaling::best(
                program,
                runs.iter().filter_map(|(past, _)| past.samples.get(&program.label)),
            )
        };
        let model = Model {
            present: &present,
            programs: &programs,
            sources: programs
                .iter()
                .map(|program| self.source(program, &related, &present))
                .collect(),
            scalings: programs.iter().map(scaling).collect(),
            factors,
            runs,
            usual_overhead: related.iter().find_map(|(past, _)| past.overhead.as_ref()),
            stated_procs,
            later_procs: self.procs.map(NonZeroU32::get),
            seed: self.seed,
        };
        let forecast = FinishForecast::of(&model);
        Ok(match lack(&model) {
            Some(lack) => Finish::Unknown(Unknown { lack, not_before: forecast.lower() }),
            None => Finish::Forecast(Box::new(forecast)),
        })
    }

    fn factors(&self, programs: &[Program<'_>]) -> Result<Vec<f64>, Error> {
        let mut factors = vec![1.0; programs.len()];
        for (name, factor) in &self.factors {
            let place = programs.iter().position(|program| program.name == name);
            let place = place.ok_or_else(|| Error::UnknownProgram(name.clone()))?;
            factors[place] *= factor;
            if !(0.0..=1_000.0).contains(factor) || factors[place] > 1_000.0 {
                return Err(Error::Scale { program: name.clone(), factor: *factor });
            }
        }
        Ok(factors)
    }

    fn check_procs(&self, present: &Present<'_>) -> Result<(), Error> {
        let Some(procs) = self.procs.map(NonZeroU32::get) else { return Ok(()) };
        let is_too_wide =
            |&task: &usize| present.starts[task] == Start::Open && present.widths[task] > procs;
        (0..present.widths.len()).find(is_too_wide).map_or(Ok(()), |place| {
            let task = present.workflow.tasks()[place].id().into();
            Err(Error::TaskTooWide { task, needs: present.widths[place], procs })
        })
    }

    fn source<'p>(
        &self,
        program: &Program<'_>,
        related: &[(&'p PastRun, f64)],
        present: &Present<'_>,
    ) -> Source<'p> {
        if let Some(sample) = related.iter().find_map(|(past, _)| past.samples.get(&program.label))
        {
            return Source::Earlier(sample);
        }
        let ended =
            Vec::from_iter(program.tasks.iter().filter_map(|&task| present.states[task].runtime()));
        if !ended.is_empty() {
            return Source::ThisRun(Sample::new(ended, Vec::new()));
        }
        let forecast = |&task: &usize| {
            let mut request = present.workflow.tasks()[task].request().clone();
            request.local_time += self.now - request.time;
            request.time = self.now;
            self.predictor?.forecast(&request)
        };
        program
            .tasks
            .iter()
            .map(forecast)
            .collect::<Option<_>>()
            .map_or(Source::Unseen, Source::Predicted)
    }
}

fn lack(model: &Model<'_>) -> Option<Lack> {
    let sources = model.programs.iter().zip(&model.sources);
    let unseen = sources.filter(|(_, source)| matches!(source, Source::Unseen));
    let unseen = Vec::from_iter(unseen.map(|(program, _)| program.name.to_owned()));
    if !unseen.is_empty() {
        Some(if model.runs.is_empty() { Lack::History } else { Lack::Programs(unseen) })
    } else {
        (model.usual_overhead.is_none() && model.present.overhead.is_none())
            .then_some(Lack::Overhead)
    }
}

impl fmt::Debug for Question<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Question").field("now", &self.now).field("procs", &self.procs))
            .field("factors", &self.factors)
            .finish_non_exhaustive()
    }
}
