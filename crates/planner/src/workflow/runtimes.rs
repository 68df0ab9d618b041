//! The runtimes that one earlier run suggests for a program, moved to what this run has shown.

use super::present::{Present, State};
use super::programs::{Program, column};
use super::sample::{Sample, Scaling};
use super::tuning::{BETWEEN_RUNS, LIKE_IN_PACE};

/// A logistic distribution has this scale for each unit of its standard deviation.
pub(super) const LOGISTIC_SCALE: f64 = 0.551_328_895;
/// No attribute changes a runtime by more than e to this power.
const MOST_SCALING: f64 = 4.0;

#[derive(Clone, Copy)]
pub(super) struct Suggestion<'a> {
    sample: &'a Sample,
    /// The logarithms of the attribute that scales runtimes, here and in the sample; their mean
    /// there; and its power.
    sizes: Option<(&'a [f64], &'a [f64], f64, f64)>,
    /// What is added to the sample's logs.
    shift: f64,
    /// How much of the doubt about that shift this run's tasks have removed, from 0 to 1.
    known: f64,
}

impl<'a> Suggestion<'a> {
    pub(super) fn new(
        program: &'a Program<'_>,
        sample: &'a Sample,
        scaling: Option<Scaling>,
        present: &Present<'_>,
    ) -> Self {
        let sizes = scaling.and_then(|Scaling { attribute, power }| {
            let (own, theirs) =
                (column(&program.numbers, attribute)?, column(&sample.numbers, attribute)?);
            Some((&own.logs[..], &theirs.logs[..], theirs.mean, power))
        });
        let mut suggestion = Self { sample, sizes, shift: 0.0, known: 0.0 };
        suggestion.learn_shift(program, present);
        suggestion
    }

    /// The likeliest shift. Short tasks end first, so those still running count too, as lower bounds.
    fn learn_shift(&mut self, program: &Program<'_>, present: &Present<'_>) {
        let (mut ended, mut sum, mut ages) = (0.0, 0.0, Vec::new());
        for (nth, &task) in program.tasks.iter().enumerate() {
            let excess = |time: f64| {
                let size =
                    self.sizes.map_or(1.0, |(own, _, usual, power)| scale(own[nth] - usual, power));
                self.sample.log(time / size) - self.sample.mean_log
            };
            match present.states[task] {
                State::Ended { runtime } => (ended, sum) = (ended + 1.0, sum + excess(runtime)),
                State::Running { age } => ages.push(excess(age)),
                State::Waiting => {}
            }
        }
        if ended == 0.0 && ages.is_empty() {
            return;
        }
        let (prior, each) = (BETWEEN_RUNS.powi(-2), self.sample.spread.powi(-2));
        let width = LOGISTIC_SCALE * self.sample.spread;
        let passed =
            |shift: f64| ages.iter().map(move |age| 1.0 / (1.0 + ((shift - age) / width).exp()));
        let (mut low, mut high) = (-16.0_f64, 16.0);
        for _ in 0..18 {
            let shift = low.midpoint(high);
            let slope =
                (sum - ended * shift) * each - shift * prior + passed(shift).sum::<f64>() / width;
            *(if slope > 0.0 { &mut low } else { &mut high }) = shift;
        }
        self.shift = low.midpoint(high);
        let from_running = passed(self.shift).map(|p| p * (1.0 - p)).sum::<f64>() / width.powi(2);
        // The sample's own mean is no surer than its size allows.
        let evidence = (ended * each + from_running).min(self.sample.runtimes.len() as f64 * each);
        self.known = evidence / (evidence + prior);
    }

    /// The share of the doubt from before the run that is left, as a standard deviation.
    pub(super) fn doubt_left(&self) -> f64 {
        (1.0 - self.known).sqrt()
    }

    /// Gives the runtime of the program's `nth` task, as the sample's task at the share `at` of its
    /// length, where all are `factor` times as slow.
    pub(super) fn drawer(&self, factor: f64) -> impl Fn(usize, f64) -> f64 {
        let (runtimes, shifted) = (&self.sample.runtimes, self.shifted(factor));
        move |nth, at| {
            let like = ((at * runtimes.len() as f64) as usize).min(runtimes.len() - 1);
            let size = self
                .sizes
                .map_or(1.0, |(own, theirs, _, power)| scale(own[nth] - theirs[like], power));
            shifted(runtimes[like]) * size
        }
    }

    /// A runtime for a task that has outlived all that were drawn for it. `level` is uniform.
    pub(super) fn beyond(&self, age: f64, factor: f64, level: f64) -> f64 {
        let longest = self.shifted(factor)(self.sample.longest);
        if age < longest {
            return age + level * (longest - age);
        }
        // The further past all others it is, the less they say of it.
        let tail = 0.1 + 0.4 * ((age + 1e-3) / (longest + 1e-3)).ln().min(1.0);
        age * (1.0 - level).powf(-tail)
    }

    fn shifted(&self, factor: f64) -> impl Fn(f64) -> f64 + use<> {
        let (floor, by) = (self.sample.floor(), self.shift.exp());
        move |runtime| ((runtime + floor) * by - floor).max(runtime * by / 2.0) * factor
    }
}

fn scale(difference: f64, power: f64) -> f64 {
    (difference * power).clamp(-MOST_SCALING, MOST_SCALING).exp()
}

/// Passes the pace of the programs that have run on to those that have not. Returns how like the
/// earlier run that pace is, from 0 to 1.
pub(super) fn share_pace(suggestions: &mut [Option<Suggestion<'_>>]) -> f64 {
    let longest = suggestions.iter().flatten().map(|it| it.sample.mean).fold(0.0, f64::max);
    let (mut weights, mut shifts, mut squares) = (0.0, 0.0, 0.0);
    for Suggestion { sample, shift, known, .. } in suggestions.iter().flatten() {
        // The shortest programs' times are mostly noise.
        let weight = known * sample.mean / (sample.mean + 0.05 * longest + 1e-3);
        weights += weight;
        shifts += weight * shift;
        squares += weight * shift * shift;
    }
    // Programs differ in what slows them, so one program's pace counts only half for the others.
    let common = shifts / (weights + 1.0);
    suggestions.iter_mut().flatten().for_each(|it| it.shift += (1.0 - it.known) * common);
    1.0 / (1.0 + squares / weights.max(1.0) / LIKE_IN_PACE.powi(2))
}
