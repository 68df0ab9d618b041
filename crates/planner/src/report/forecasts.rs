//! How well a log's runtimes are forecast.

use predict_core::jobs::{Distribution, Forecast, Job};
use runtime_ml::evaluate::{Evaluation, Split};
use runtime_ml::paper;
use runtime_ml::study::{Importance, Method, Scorecard, Setup};

use crate::factor::{AsLogged, MOST_JOBS, latest};
use crate::{Error, Unwatched, Watcher};

/// The main predictors, scored on the last fifth of a log's latest 100,000 jobs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ForecastQuality<'log> {
    /// Each one's scores.
    pub scorecard: Scorecard,
    /// Each one's forecasts. The learned predictor is last.
    pub evaluations: Vec<(Method, Evaluation<'log>)>,
    /// Which fields of a submission the paper's model rests on.
    pub importance: Vec<Importance>,
}

/// How far the learned forecasts miss the runtimes, and how far the users' time limits do.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Misses {
    /// How many jobs were scored.
    pub jobs: usize,
    /// Of the forecasts' medians.
    pub forecasts: Option<Miss>,
    /// Of the limits, if there are any.
    pub requests: Option<Miss>,
}

/// The factors by which some guesses were too long or too short.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Miss {
    /// Their median.
    pub median_factor: f64,
    /// The share of them that are over ten.
    pub over_tenfold: f64,
}

impl<'log> ForecastQuality<'log> {
    /// The inner error is that of a log which is too short to split.
    pub(super) fn of(
        jobs: &'log [Job],
        learned: &AsLogged,
        seed: u64,
        watcher: &dyn Watcher,
    ) -> Result<Result<Self, runtime_ml::Error>, Error> {
        let jobs = latest(jobs, MOST_JOBS);
        let partition = match Split::Temporal.apply(jobs, seed) {
            Ok(partition) => partition,
            Err(error) => return Ok(Err(error)),
        };
        let (features, mut progress) = (partition.features(), watcher.begin("fitting paper"));
        let fitted = partition.fit(&paper::booster(seed), &features, &mut *progress)?;
        let importance = partition.importance(&*fitted, seed, &mut *progress)?;
        drop(progress);

        let has_requests = partition.test().any(|job| job.submission.limit().is_some());
        let mut evaluations = Vec::new();
        for method in Method::MAIN {
            let evaluation = match method {
                Method::Requested if !has_requests => continue,
                Method::PAPER => partition.score_model(&*fitted, &features)?,
                Method::Learned => partition.score_replayed(learned.0.iter().copied()),
                _ => method.score(&partition, &Setup::default(), &mut Unwatched)?,
            };
            evaluations.push((method, evaluation));
        }
        Ok(Ok(Self {
            scorecard: Scorecard::new(&partition, &evaluations),
            evaluations,
            importance,
        }))
    }

    /// The scored jobs, each with the learned predictor's forecast.
    pub fn learned(&self) -> &[(&'log Job, Forecast)] {
        self.evaluations.last().map_or(&[], |(_, evaluation)| &evaluation.forecasts)
    }

    /// How far those forecasts miss, beside the time limits.
    pub fn misses(&self) -> Misses {
        let of = |guess: fn(&Job, Forecast) -> Option<f64>| {
            let factors = self.learned().iter().filter_map(move |&(job, forecast)| {
                let ratio = guess(job, forecast)?.max(1.0) / job.outcome.runtime.as_f64().max(1.0);
                Some(ratio.max(ratio.recip()))
            });
            let all = Distribution::of(factors.clone())?;
            let over_tenfold =
                factors.filter(|&factor| factor > 10.0).count() as f64 / all.count as f64;
            Some(Miss { median_factor: all.median, over_tenfold })
        };
        Misses {
            jobs: self.learned().len(),
            forecasts: of(|_, forecast| Some(forecast.median())),
            requests: of(|job, _| Some(job.submission.limit()?.as_f64())),
        }
    }
}
