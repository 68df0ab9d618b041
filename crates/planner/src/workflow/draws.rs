//! Playing a run out many times, each with the runtimes and the overhead of one earlier run.

use predict_core::Probability;
use predict_core::jobs::{Forecast, Label};

use super::history::PastRun;
use super::overhead::{Fits, LAWS};
use super::playout::{Playout, Stage};
use super::present::{Present, State};
use super::programs::Program;
use super::runtimes::{LOGISTIC_SCALE, Suggestion, share_pace};
use super::sample::{Sample, Scaling};
use super::tuning::*;

/// Where a program's runtimes come from if the run that is drawn lacks it.
pub(super) enum Source<'a> {
    /// The most alike run that has it.
    Earlier(&'a Sample),
    /// Its tasks that have ended in this run.
    ThisRun(Sample),
    /// A predictor's forecast for each of its tasks.
    Predicted(Vec<Forecast>),
    /// Nowhere: its tasks are played as taking no more time.
    Unseen,
}

/// All that the draws of one forecast share.
pub(super) struct Model<'a> {
    pub(super) present: &'a Present<'a>,
    pub(super) programs: &'a [Program<'a>],
    /// For each program: its source, what its runtimes scale with, and what they are multiplied by.
    pub(super) sources: Vec<Source<'a>>,
    pub(super) scalings: Vec<Option<Scaling>>,
    pub(super) factors: Vec<f64>,
    /// The runs to draw on, with their likeness.
    pub(super) runs: &'a [(&'a PastRun, f64)],
    /// For runs that say nothing of overhead.
    pub(super) usual_overhead: Option<&'a Fits>,
    pub(super) stated_procs: Option<u32>,
    pub(super) later_procs: Option<u32>,
    pub(super) seed: u64,
}

/// An earlier run, by its place among the model's, and a law.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    number: u64,
    run: usize,
    law: usize,
    /// The spread around that run.
    doubt: f64,
}

/// A number between 0 and 1 that depends only on its arguments, so that a draw can be played again,
/// and a what-if meets the same luck as the forecast that it is compared with.
pub(super) fn uniform(seed: u64, draw: u64, what: u64) -> f64 {
    let bits = Label::from_number(seed).and(draw).and(what).get();
    ((bits >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
}

/// The quantile of a logistic distribution with a standard deviation of 1.
fn deviate(level: f64) -> f64 {
    let level = level.clamp(1e-3, 1.0 - 1e-3);
    LOGISTIC_SCALE * (level / (1.0 - level)).ln()
}

impl Model<'_> {
    /// Shares the draws out among runs and laws by their weights. Those of one run come together.
    pub(super) fn draws(&self) -> Vec<Draw> {
        let (mut cells, mut total) = (Vec::new(), 0.0);
        for run in 0..self.runs.len().max(1) {
            let likeness = self.runs.get(run).map_or(1e-9, |&(_, likeness)| likeness);
            let weight = likeness * share_pace(&mut self.suggestions(run));
            let fits = [self.fits(run), self.present.overhead.as_ref().map(|seen| &seen.fits)];
            let laws: [f64; LAWS.len()] = std::array::from_fn(|law| {
                LAWS[law].prior
                    * fits.iter().flatten().map(|fits| fits[law].support).product::<f64>()
            });
            for (law, share) in laws.iter().enumerate() {
                total += weight * share / laws.iter().sum::<f64>();
                cells.push((total, run, law));
            }
        }
        let doubt = DOUBT / (1.0 + total).powf(0.75);
        let draw = |number: usize| {
            let at = total * (number as f64 + 0.5) / DRAWS as f64;
            let (_, run, law) =
                cells[cells.partition_point(|cell| cell.0 < at).min(cells.len() - 1)];
            Draw { number: number as u64, run, law, doubt }
        };
        (0..DRAWS).map(draw).collect()
    }

    /// Shows `look` each draw's playout, its runtimes and its last end.
    pub(super) fn play(&self, draws: &[Draw], mut look: impl FnMut(&Playout<'_>, &[f64], f64)) {
        let mut playout = Playout::new(self.present.workflow, self.present.widths);
        let mut runtimes = vec![0.0; self.present.states.len()];
        for together in draws.chunk_by(|one, other| one.run == other.run) {
            let mut suggestions = self.suggestions(together[0].run);
            share_pace(&mut suggestions);
            for &draw in together {
                self.draw_runtimes(draw, &suggestions, &mut runtimes);
                let end = playout.play(self.stage(draw), &runtimes, &self.present.starts);
                look(&playout, &runtimes, end);
            }
        }
    }

    fn past(&self, run: usize) -> Option<&PastRun> {
        self.runs.get(run).map(|&(past, _)| past)
    }

    fn fits(&self, run: usize) -> Option<&Fits> {
        self.past(run).and_then(|past| past.overhead.as_ref()).or(self.usual_overhead)
    }

    fn suggestions(&self, run: usize) -> Vec<Option<Suggestion<'_>>> {
        let suggestion = |place: usize| {
            let program = &self.programs[place];
            let sample = match &self.sources[place] {
                Source::Earlier(nearest) => self
                    .past(run)
                    .and_then(|past| past.samples.get(&program.label))
                    .unwrap_or(nearest),
                Source::ThisRun(sample) => sample,
                Source::Predicted(_) | Source::Unseen => return None,
            };
            Some(Suggestion::new(program, sample, self.scalings[place], self.present))
        };
        (0..self.programs.len()).map(suggestion).collect()
    }

    /// How slow this draw is as a whole, in standard deviations. Steps of the golden ratio cover
    /// the range evenly for each run, where random numbers would need many more draws.
    fn slowness(&self, draw: Draw) -> f64 {
        deviate(
            (uniform(self.seed, 0, u64::MAX) + draw.number as f64 * 0.618_033_988_749_895).fract(),
        )
    }

    fn stage(&self, draw: Draw) -> Stage {
        let past = self.past(draw.run);
        let procs_for = |stated: Option<u32>| {
            past.map_or(stated.unwrap_or(u32::MAX), |past| past.procs_for(stated))
        };
        let procs = procs_for(self.stated_procs).max(self.present.peak_procs);
        let later_procs = self.later_procs.map_or(procs, |later| procs_for(Some(later)));
        let slowness = self.slowness(draw);
        let before =
            self.fits(draw.run).map(|fits| fits[draw.law].amount * (draw.doubt * slowness).exp());
        let seen = self.present.overhead.as_ref().map(|seen| {
            let amount = seen.fits[draw.law].amount * (DOUBT_IN_SEEN_OVERHEAD * slowness).exp();
            (amount, seen.trust)
        });
        let amount = match (before, seen) {
            (Some(before), Some((seen, trust))) => {
                // A geometric mean that an overhead of 0 does not decide alone.
                let floor = 0.02 * before.max(seen);
                ((before + floor).powf(1.0 - trust) * (seen + floor).powf(trust) - floor).max(0.0)
            }
            (Some(amount), None) | (None, Some((amount, _))) => amount,
            (None, None) => 0.0,
        };
        let overhead = LAWS[draw.law].overhead(amount, later_procs);
        Stage { now: self.present.now, procs, later_procs, overhead }
    }

    fn draw_runtimes(
        &self,
        draw: Draw,
        suggestions: &[Option<Suggestion<'_>>],
        runtimes: &mut [f64],
    ) {
        let luck = |what: u64| uniform(self.seed, draw.number, what);
        let slowness = self.slowness(draw);
        // The k-th task of a program often does the same work in every run, and its inputs are the
        // k-th of the program before. So tasks are drawn in order, and half the time from the first.
        let turn = if draw.number.is_multiple_of(2) { 0.0 } else { luck(u64::MAX - 1) };
        for (place, program) in self.programs.iter().enumerate() {
            let (own_luck, width) = (luck(program.label.get()), program.tasks.len() as f64);
            let drawn = suggestions[place].as_ref().map(|suggestion| {
                let deviation = slowness + DOUBT_IN_PROGRAM * deviate(own_luck);
                let factor = (draw.doubt * suggestion.doubt_left() * deviation).exp();
                (suggestion, factor, suggestion.drawer(factor))
            });
            let offset = luck(!program.label.get());
            for (nth, &task) in program.tasks.iter().enumerate() {
                let (age, faster) = match self.present.states[task] {
                    State::Ended { runtime } => {
                        runtimes[task] = runtime;
                        continue;
                    }
                    State::Running { age } => (age, 1.0),
                    State::Waiting => (0.0, self.factors[place]),
                };
                let task_luck =
                    |attempt: u64| uniform(self.seed ^ attempt << 56, draw.number, task as u64);
                let runtime = match (&drawn, &self.sources[place]) {
                    (Some((suggestion, factor, runtime_at)), _) => {
                        let in_order = ((nth as f64 + offset) / width + turn).fract();
                        let tries = std::iter::once(in_order).chain((1..16).map(task_luck));
                        (tries.map(|at| runtime_at(nth, at)).find(|&runtime| runtime >= age))
                            .unwrap_or_else(|| suggestion.beyond(age, *factor, task_luck(0)))
                    }
                    (None, Source::Predicted(forecasts)) => {
                        predicted(&forecasts[nth], age, own_luck)
                    }
                    (None, _) => age,
                };
                let limit = self.present.workflow.tasks()[task].request().limit();
                runtimes[task] = limit.map_or(runtime * faster, |limit| {
                    (runtime * faster).min(limit.as_f64().max(age))
                });
            }
        }
    }
}

/// The quantile at `level` of what a predictor expects, for a task that has run for `age`.
fn predicted(forecast: &Forecast, age: f64, level: f64) -> f64 {
    let passed = if age > 0.0 { forecast.chance_within(age) } else { 0.0 };
    let level = Probability::new(passed + level * (1.0 - passed)).unwrap_or(Probability::P99);
    forecast.quantile(level).max(age)
}
