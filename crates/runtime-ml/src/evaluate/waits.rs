//! Scoring forecasts of waits.

use predict_core::Progress;
use predict_core::jobs::{Distribution, Forecast, Job, Length, Seconds, WaitPredictor};

use super::replay::{Step, each_event};
use super::{Partition, Split};
use crate::Error;

/// Errors are of ln(seconds + this), so that a miss of seconds counts for little.
const OFFSET: f64 = 60.0;

/// The forecasts of waits that a predictor made for the test jobs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WaitEvaluation<'a> {
    /// Each test job whose wait is logged, with that wait and its forecast, in submit order.
    pub forecasts: Vec<(&'a Job, Seconds, Forecast)>,
    /// For how many of them the predictor had none, so that the training jobs' median stands in.
    pub abstentions: usize,
}

/// How good some forecasts of waits were. All but the last two score the median.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WaitScores {
    /// How many jobs were scored.
    pub jobs: usize,
    /// The mean absolute error, in seconds.
    pub mae: f64,
    /// The mean absolute error of ln(seconds + 60).
    pub log_error: f64,
    /// The share of the starts that were forecast within a minute.
    pub within_minute: f64,
    /// The same within ten minutes.
    pub within_ten_minutes: f64,
    /// The same within a factor of two, once a minute is added to both.
    pub within_factor_two: f64,
    /// The share of the jobs that started within their bound.
    pub coverage: f64,
    /// The mean pinball loss of the bound as a 90th percentile, on ln(seconds + 60).
    pub pinball: f64,
}

/// Tells `predictor` of all that happened, and returns the wait that it forecast for each `asked`
/// job as that became eligible. It hears of no start that the log lacks, and of nothing more of a
/// job once that is `withheld`.
pub(crate) fn replay_waits(
    jobs: &[Job],
    predictor: &mut dyn WaitPredictor,
    asked: impl Fn(usize) -> bool,
    withheld: impl Fn(usize) -> bool,
    progress: &mut dyn Progress,
) -> Result<Vec<Option<Forecast>>, Error> {
    let mut forecasts = vec![None; jobs.len()];
    each_event(jobs, progress, |now, step, index| {
        let Job { submission, outcome } = &jobs[index];
        match step {
            _ if withheld(index) => {}
            Step::Submit => _ = predictor.on_submit(submission),
            Step::Start if outcome.wait.is_some() => predictor.on_start(submission, now),
            Step::End => predictor.on_finish(submission, outcome, now),
            _ => {}
        }
        let is_eligible =
            step == Step::Eligible || (step == Step::Submit && submission.earliest_start() == now);
        if is_eligible && asked(index) {
            forecasts[index] = predictor.wait(submission, now).forecast();
        }
    })?;
    Ok(forecasts)
}

impl<'a> Partition<'a> {
    /// Replays the log to `predictor`, and scores the wait that it forecasts for each test job as
    /// that becomes eligible.
    ///
    /// Under the temporal split it goes on learning from the test jobs. Under the others it never
    /// hears of them, so they are missing from its queue too.
    ///
    /// # Errors
    /// [`Error::NoWaits`], or a cancellation.
    pub fn score_waits(
        &self,
        predictor: &mut dyn WaitPredictor,
        progress: &mut dyn Progress,
    ) -> Result<WaitEvaluation<'a>, Error> {
        let has_waited = |job: &Job| job.eligible_wait().is_some_and(|wait| wait > Seconds::ZERO);
        if !self.jobs.iter().any(has_waited) || self.test().all(|job| job.outcome.wait.is_none()) {
            return Err(Error::NoWaits);
        }
        let withheld = |index: usize| self.split() != Split::Temporal && self.is_test[index];
        let forecasts =
            replay_waits(self.jobs, predictor, |index| self.is_test[index], withheld, progress)?;
        let usual =
            Distribution::of(self.training().filter_map(|job| Some(job.eligible_wait()?.as_f64())));
        let fallback = Forecast::point(usual.unwrap_or_default().median);
        let mut evaluation = WaitEvaluation { forecasts: Vec::new(), abstentions: 0 };
        for ((job, forecast), _) in
            self.jobs.iter().zip(forecasts).zip(&self.is_test).filter(|(_, is_test)| **is_test)
        {
            if let Some((wait, given)) = job.eligible_wait().zip(forecast.or(fallback)) {
                evaluation.abstentions += usize::from(forecast.is_none());
                evaluation.forecasts.push((job, wait, given));
            }
        }
        Ok(evaluation)
    }
}

impl WaitEvaluation<'_> {
    /// The scores of all the test jobs.
    pub fn scores(&self) -> WaitScores {
        WaitScores::of(self.forecasts.iter().map(|&(_, wait, forecast)| (wait, forecast)))
    }

    /// The scores of each class of true wait that has jobs.
    pub fn by_length(&self) -> Vec<(Length, WaitScores)> {
        let all = self.forecasts.iter().map(|&(_, wait, forecast)| (wait, forecast));
        let of = |length| {
            (length, WaitScores::of(all.clone().filter(|pair| Length::of(pair.0) == length)))
        };
        Length::ALL.into_iter().map(of).filter(|(_, scores)| scores.jobs > 0).collect()
    }
}

impl WaitScores {
    /// Scores each forecast against the true wait beside it. A point stands as its own bound.
    pub fn of(pairs: impl Iterator<Item = (Seconds, Forecast)> + Clone) -> Self {
        let jobs = pairs.clone().count();
        let figures =
            pairs.map(|(wait, f)| [wait.as_f64(), f.median(), f.upper().unwrap_or(f.median())]);
        let mean = |of: &dyn Fn([f64; 3]) -> f64| {
            figures.clone().map(of).sum::<f64>() / jobs.max(1) as f64
        };
        let miss = |wait: f64, forecast: f64| libm::log((wait + OFFSET) / (forecast + OFFSET));
        let within =
            |seconds: f64| mean(&|[wait, median, _]| f64::from((wait - median).abs() <= seconds));
        Self {
            jobs,
            mae: mean(&|[wait, median, _]| (wait - median).abs()),
            log_error: mean(&|[wait, median, _]| miss(wait, median).abs()),
            within_minute: within(60.0),
            within_ten_minutes: within(600.0),
            within_factor_two: mean(&|[wait, median, _]| {
                f64::from(miss(wait, median).abs() <= std::f64::consts::LN_2)
            }),
            coverage: mean(&|[wait, _, upper]| f64::from(wait <= upper)),
            pinball: mean(&|[wait, _, upper]| {
                (0.9 * miss(wait, upper)).max(-0.1 * miss(wait, upper))
            }),
        }
    }
}
