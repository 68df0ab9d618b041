//! Scoring forecasts of memory, and what their asks would have wasted.

use predict_core::jobs::{Job, Label, Resource};
use predict_core::{Probability, Progress};
use rustc_hash::FxHashMap;

use super::replay::{Step, each_event};
use super::{Moment, Partition, Split};
use crate::Error;
use crate::memory::{FailureCost, LearnedMemory, Need};

const GIB_HOUR: f64 = 3_600.0 * (1 << 30) as f64;
/// The simple rule asks for this many times the most so far.
const HEADROOM: f64 = 1.1;

/// A way to choose a job's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Sizer {
    /// What its user asked for.
    Requested,
    /// A tenth over the most that the user's program has used, up to the request.
    MostSoFar,
    /// The ask of a [`LearnedMemory`].
    Learned,
}

impl std::fmt::Display for Sizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Requested => "requested",
            Self::MostSoFar => "most-so-far",
            Self::Learned => "learned",
        })
    }
}

/// How memory is scored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemorySetup {
    /// When a job is sized.
    pub moment: Moment,
    /// The level of the upper bound.
    pub level: Probability,
    /// What the learned ask takes a failure to cost. The scores count memory alone.
    pub failure_cost: FailureCost,
}

/// What a [`Sizer`] said of one job, in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sizing<'a> {
    /// The job.
    pub job: &'a Job,
    /// What it turned out to use.
    pub peak: u64,
    /// The median of the forecast. For a rule, all three are its ask.
    pub median: u64,
    /// The upper bound.
    pub upper: u64,
    /// The amount to ask for.
    pub ask: u64,
}

/// How good some [`Sizing`]s were.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct MemoryScores {
    /// How many jobs were scored.
    pub jobs: usize,
    /// The GiB hours that were held and not used. An attempt that runs out is lost whole, and the job
    /// runs again with its request, or with just its peak if that is more.
    pub waste: f64,
    /// The share of the jobs whose peak was above their ask.
    pub out_of_memory: f64,
    /// The mean absolute error of the median, in ln(bytes).
    pub log_error: f64,
    /// The share of the jobs whose peak was within their bound.
    pub coverage: f64,
}

impl MemoryScores {
    /// The scores of `sizings`.
    pub fn of(sizings: &[Sizing<'_>]) -> Self {
        let sum = |of: &dyn Fn(&Sizing<'_>) -> f64| sizings.iter().map(of).sum::<f64>();
        let mean = |of: &dyn Fn(&Sizing<'_>) -> f64| sum(of) / sizings.len().max(1) as f64;
        let waste = |&Sizing { job, peak, ask, .. }: &Sizing<'_>| {
            let again =
                if peak > ask { job.submission.amount(Resource::MEMORY).max(peak) } else { 0 };
            (ask as f64 + again as f64 - peak as f64) * job.outcome.runtime.as_f64() / GIB_HOUR
        };
        Self {
            jobs: sizings.len(),
            waste: sum(&waste),
            out_of_memory: mean(&|it| f64::from(it.peak > it.ask)),
            log_error: mean(&|it| libm::log(it.median as f64 / it.peak as f64).abs()),
            coverage: mean(&|it| f64::from(it.peak <= it.upper)),
        }
    }
}

/// Tells `memory` of each start and end as it happened, but for those of the `withheld` jobs. `look`
/// is shown it before each event.
pub(crate) fn replay_memory(
    jobs: &[Job],
    memory: &mut LearnedMemory,
    withheld: impl Fn(usize) -> bool,
    mut look: impl FnMut(&LearnedMemory, Step, usize),
    progress: &mut dyn Progress,
) -> Result<(), Error> {
    each_event(jobs, progress, |_, step, index| {
        let Job { submission, outcome } = &jobs[index];
        look(memory, step, index);
        match step {
            _ if withheld(index) => {}
            Step::Start => memory.on_start(submission),
            Step::End => memory.on_finish(submission, outcome),
            Step::Submit | Step::Eligible => {}
        }
    })
}

impl<'a> Partition<'a> {
    /// Replays the log, and sizes each test job that did its work with a known peak.
    ///
    /// All the sizers are scored on the same jobs: those for which each has an answer. `Requested` is
    /// left out if no such job has a request. Under the temporal split they go on learning from the
    /// test jobs; under the others they never hear of them.
    ///
    /// # Errors
    /// [`Error::NoPeaks`], or a cancellation.
    pub fn score_memory(
        &self,
        setup: MemorySetup,
        progress: &mut dyn Progress,
    ) -> Result<Vec<(Sizer, Vec<Sizing<'a>>)>, Error> {
        let peak_of = |job: &Job| match Need::of(&job.submission, &job.outcome)? {
            Need::Exactly(peak) => Some(peak),
            _ => None,
        };
        let request_of =
            |job: &Job| Some(job.submission.amount(Resource::MEMORY)).filter(|&it| it > 0);
        let has_requests = self.test().any(|job| peak_of(job).and(request_of(job)).is_some());
        let withheld = |index: usize| self.split() != Split::Temporal && self.is_test[index];
        let asked_at = if setup.moment == Moment::Start { Step::Start } else { Step::Submit };
        let mut most = FxHashMap::<[Option<Label>; 2], u64>::default();
        let [mut requested, mut simple, mut learned] = [const { Vec::new() }; 3];
        let look = |memory: &LearnedMemory, step, index: usize| {
            let job = &self.jobs[index];
            let Some(peak) = peak_of(job) else { return };
            let (program, request) =
                ([job.submission.user, job.submission.executable], request_of(job));
            if step == Step::End && !withheld(index) {
                most.entry(program).and_modify(|most| *most = peak.max(*most)).or_insert(peak);
            }
            if step != asked_at || !self.is_test[index] || (has_requests && request.is_none()) {
                return;
            }
            let over_most = most.get(&program).map(|&most| (HEADROOM * most as f64) as u64);
            let by_rule = over_most.into_iter().chain(request).min();
            if let Some((by_rule, forecast)) = by_rule.zip(memory.forecast(&job.submission)) {
                let point = |ask| Sizing { job, peak, median: ask, upper: ask, ask };
                requested.extend(request.map(point));
                simple.push(point(by_rule));
                let (median, upper) = (forecast.median(), forecast.quantile(setup.level));
                learned.push(Sizing { median, upper, ..point(forecast.ask(setup.failure_cost)) });
            }
        };
        replay_memory(self.jobs, &mut LearnedMemory::new(), withheld, look, progress)?;
        if learned.is_empty() {
            return Err(Error::NoPeaks);
        }
        let all =
            [(Sizer::Requested, requested), (Sizer::MostSoFar, simple), (Sizer::Learned, learned)];
        Ok(all.into_iter().filter(|(_, sizings)| !sizings.is_empty()).collect())
    }
}
