//! From earlier runs to the smoothed peaks of a forecast.

use predict_core::jobs::{Job, Label};

use super::forecast::{Kernel, MemoryForecast};
use super::run::{Need, Run, Step, Traits};
use super::slope::{Search, Slope};
use super::tuning::*;

/// All that bears on one job.
pub(super) struct Evidence<'a> {
    pub(super) job: &'a Traits,
    pub(super) request: Option<u64>,
    /// Its program's runs, and the user's other programs, the latest first.
    pub(super) own: Vec<&'a Run>,
    pub(super) others: Vec<&'a Run>,
    /// How many runs of its program have started and not ended.
    pub(super) running: u32,
    /// The steps that a sample has been through.
    pub(super) steps: &'a dyn Fn(Label) -> &'a [Step],
}

impl Evidence<'_> {
    pub(super) fn forecast(&self) -> Option<MemoryForecast> {
        let (own, runs) = self.own_kernels();
        let left = OTHERS_RUNS / (runs + OTHERS_RUNS);
        let weights = Vec::from_iter(self.others.iter().enumerate().map(|it| self.weight(it)));
        let total = weights.iter().sum::<f32>() + ANY_SHARE_PROGRAMS;
        let others = self.others.iter().zip(weights).map(|(run, weight)| {
            let (centre, width) = match self.job.request.zip(run.traits.request) {
                Some((now, then)) => (run.need() + now - then, OTHERS_WIDTH),
                None => (run.need(), OTHERS_BLIND_WIDTH),
            };
            Kernel { weight: left * weight / total, centre, width }
        });
        MemoryForecast::new(self.request, own, others.collect(), left * ANY_SHARE_PROGRAMS / total)
    }

    fn likeness(&self, run: &Run) -> f32 {
        if run.traits.asks_as(self.job) { 1.0 } else { OTHER_REQUEST }
    }

    fn weight(&self, (age, run): (usize, &&Run)) -> f32 {
        self.likeness(run) / (1.0 + AGEING * age as f32)
    }

    /// The kernels of the program's own runs, and how many runs they are worth.
    fn own_kernels(&self) -> (Vec<Kernel>, f32) {
        if self.own.is_empty() {
            return (Vec::new(), 0.0);
        }
        let mut weights = Vec::from_iter(self.own.iter().enumerate().map(|it| self.weight(it)));
        let mut worth = Vec::from_iter(self.own.iter().map(|run| self.likeness(run)));
        for &(name, category) in &self.job.categories {
            let is_like = |run: &Run| run.traits.category(name) == Some(category);
            if self.own.iter().filter(|run| is_like(run)).count() >= LEAST_OF_CATEGORY {
                for at in (0..self.own.len()).filter(|&at| !is_like(self.own[at])) {
                    weights[at] *= OTHER_CATEGORY;
                    worth[at] *= OTHER_CATEGORY;
                }
            }
        }
        let mut sizes = Vec::from_iter(self.own.iter().map(|run| run.need()));
        let slope = self.slope(&sizes);
        for (at, size) in sizes.iter_mut().enumerate() {
            // A lower request may only be this forecast's own advice, so it says nothing.
            let raise =
                self.job.request.zip(self.own[at].traits.request).map(|(now, then)| now - then);
            let by_request = REQUEST_SLOPE * raise.unwrap_or(0.0).max(0.0);
            *size += slope.as_ref().map_or(by_request, |slope| slope.shifts[at]);
        }
        // Of tasks that start together the small ones end first, so those are worth less.
        let ended: f32 = worth.iter().sum();
        let runs = ended * (ended / (ended + self.running as f32)).sqrt();
        let leverage = slope.map_or(0.0, |slope| slope.leverage);
        let support = Support { ended, worth: runs, leverage };
        (smoothed(&self.own, &sizes, &weights, support), runs)
    }

    /// The best line from the job's numbers, its processors or its sample's earlier steps.
    fn slope(&self, sizes: &[f32]) -> Option<Slope> {
        let (mut search, runs) = (Search::new(sizes), || self.own.iter().map(|run| &run.traits));
        for &(name, number) in &self.job.numbers {
            search.offer(number, runs().map(|run| run.number(name)), true);
        }
        if runs().any(|run| run.procs != self.job.procs) {
            let log = |procs: u32| libm::logf(procs.max(1) as f32);
            search.offer(log(self.job.procs), runs().map(|run| Some(log(run.procs))), false);
        }
        for &(name, sample) in &self.job.categories {
            let theirs =
                Vec::from_iter(runs().map(|run| run.category(name).map_or(&[][..], self.steps)));
            for step in (self.steps)(sample).iter().filter(|step| step.program != self.job.program)
            {
                let same = Vec::from_iter(
                    theirs.iter().map(|steps| steps.iter().find(|it| it.program == step.program)),
                );
                for (measure, &own) in step.measures.iter().enumerate() {
                    search.offer(own, same.iter().map(|it| Some((*it)?.measures[measure])), false);
                }
            }
        }
        search.best
    }
}

/// How much some runs show.
#[derive(Clone, Copy)]
struct Support {
    /// How many like runs have ended, and what they are worth while others have not.
    ended: f32,
    worth: f32,
    /// As [`Slope::leverage`].
    leverage: f32,
}

/// A kernel for each run, and for a surprise a wide one of each kind of program. They narrow as the
/// `support` grows.
fn smoothed(runs: &[&Run], sizes: &[f32], weights: &[f32], support: Support) -> Vec<Kernel> {
    let (Support { ended, worth, leverage }, total) = (support, weights.iter().sum::<f32>());
    let mean_of = |of: &dyn Fn(f32) -> f32| {
        sizes.iter().zip(weights).map(|(&size, weight)| weight * of(size)).sum::<f32>() / total
    };
    let mean = mean_of(&|size| size);
    let variance = mean_of(&|size| (size - mean) * (size - mean));
    // Runs that all ran out of one amount are alike for another reason.
    let is_fixed =
        if runs.iter().any(|run| run.ran_out) { 0.0 } else { chance_of_fixed(variance, ended) };
    let [varying, fixed] = [VARYING_SPREAD, FIXED_SPREAD].map(|prior| {
        ((variance * worth + prior * prior) / (worth + 1.0) * (1.0 + leverage)).sqrt()
    });
    let spread = is_fixed * fixed + (1.0 - is_fixed) * varying;
    let width = LEAST_WIDTH + WIDTH_PER_ERROR * spread / worth.sqrt();
    let (share, surprise) =
        (worth / (worth + OTHERS_RUNS), SURPRISE_RUNS / (worth + SURPRISE_RUNS));
    let kernels = runs.iter().zip(sizes).zip(weights).map(|((run, &centre), weight)| Kernel {
        weight: share * (1.0 - surprise) * weight / total,
        centre,
        width: if run.ran_out { width.max(SHORTFALL_WIDTH) } else { width },
    });
    let kinds = [
        (1.0 - is_fixed, SURPRISE_SPREADS * varying),
        (is_fixed, LEAST_WIDTH + SURPRISE_SPREADS * fixed),
    ];
    let wide = kinds.map(|(chance, width)| Kernel {
        weight: share * surprise * chance,
        centre: mean,
        width,
    });
    kernels.chain(wide).collect()
}

/// The chance that a program's peak is fixed, when `count` runs have this `variance`.
fn chance_of_fixed(variance: f32, count: f32) -> f32 {
    let log_likelihood =
        |prior: f32| libm::logf(prior) - 0.5 * count * libm::logf(prior * prior + variance * count);
    let against = libm::expf(log_likelihood(VARYING_SPREAD) - log_likelihood(FIXED_SPREAD));
    if count > 1.5 { SUREST_FIXED / (1.0 + against / FIXED_ODDS) } else { 0.0 }
}

impl MemoryForecast {
    /// One distribution for all the later runs of the program that ran these `jobs`, each of which
    /// counts alike. `request` is what it asks for. `None` if no job shows what it needed.
    pub fn of_runs<'a>(
        jobs: impl IntoIterator<Item = &'a Job>,
        request: Option<u64>,
    ) -> Option<Self> {
        let all =
            Vec::from_iter(jobs.into_iter().filter_map(|job| {
                Some((Need::of(&job.submission, &job.outcome)?, &job.submission))
            }));
        let is_whole = |need: &Need| !matches!(need, Need::AtLeast(_));
        let mut whole = Vec::from_iter(all.iter().map(|it| it.0).filter(is_whole).map(Need::bytes));
        whole.sort_unstable();
        let median = *whole.get(whole.len() / 2)?;
        let telling = all.iter().filter(|(need, _)| is_whole(need) || need.exceeds(median));
        let runs = Vec::from_iter(telling.map(|&(need, job)| Run::new(Traits::of(job), need)));
        let sizes = Vec::from_iter(runs.iter().map(Run::need));
        let (weights, count) = (vec![1.0; runs.len()], runs.len() as f32);
        let support = Support { ended: count, worth: count, leverage: 0.0 };
        let kernels = smoothed(&Vec::from_iter(&runs), &sizes, &weights, support);
        Self::new(request.filter(|&bytes| bytes > 0), kernels, Vec::new(), 0.0)
    }
}
