use predict_core::jobs::{Forecast, Job, Length, Seconds};

/// How long a scheduler may take to stop a job at its limit.
const GRACE: Seconds = Seconds::new(300);

/// The forecasts that a model made for the test jobs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// Each test job with its forecast, in submit order.
    pub forecasts: Vec<(&'a Job, Forecast)>,
    /// For how many of them the model abstained, so that the training jobs' median stands in.
    pub abstentions: usize,
}

/// How good some forecasts were. Squared errors score the mean, and the others the median.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Scores {
    /// How many jobs were scored.
    pub jobs: usize,
    /// The share of the runtimes' variance that is explained; `None` if they do not vary.
    pub r2: Option<f64>,
    /// The root mean squared error, in seconds.
    pub rmse: f64,
    /// The mean absolute error, in seconds.
    pub mae: f64,
    /// The mean absolute error of ln(1 + seconds).
    pub log_mae: f64,
    /// The mean error, in seconds: positive if forecasts are too long.
    pub bias: f64,
    /// The share of jobs that outran their median. One that was forecast to run to its limit, and
    /// was stopped within five minutes of it, did not.
    pub underestimated: f64,
    /// The share of jobs within their upper bound; `None` for a point model.
    pub coverage: Option<f64>,
}

impl Evaluation<'_> {
    /// The scores of all the test jobs.
    pub fn scores(&self) -> Scores {
        Scores::of(self.forecasts.iter())
    }

    /// The scores of each class of true runtime that has jobs.
    pub fn by_length(&self) -> Vec<(Length, Scores)> {
        let of = |length| self.scores_where(|job| Length::of(job.outcome.runtime) == length);
        Length::ALL.into_iter().filter_map(|length| Some((length, of(length)?))).collect()
    }

    /// The scores of the `chosen` jobs; `None` if there are none.
    pub fn scores_where(&self, chosen: impl Fn(&Job) -> bool) -> Option<Scores> {
        let scores = Scores::of(self.forecasts.iter().filter(|(job, _)| chosen(job)));
        (scores.jobs > 0).then_some(scores)
    }
}

fn outran(job: &Job, forecast: Forecast) -> bool {
    let runtime = job.outcome.runtime;
    let is_stopped_as_forecast =
        |limit: Seconds| forecast.median() >= limit.as_f64() && runtime <= limit + GRACE;
    runtime.as_f64() > forecast.median()
        && !job.submission.limit().is_some_and(is_stopped_as_forecast)
}

impl Scores {
    fn of<'a>(forecasts: impl Iterator<Item = &'a (&'a Job, Forecast)> + Clone) -> Self {
        let too_short = forecasts.clone().filter(|&&(job, forecast)| outran(job, forecast)).count();
        let pairs: Vec<(f64, Forecast)> =
            forecasts.map(|&(job, forecast)| (job.outcome.runtime.as_f64(), forecast)).collect();
        let mean = |of: &dyn Fn(f64, Forecast) -> f64| {
            pairs.iter().map(|&(runtime, forecast)| of(runtime, forecast)).sum::<f64>()
                / pairs.len() as f64
        };
        let square = |error: f64| error * error;
        let centre = mean(&|runtime, _| runtime);
        let variance = mean(&|runtime, _| square(runtime - centre));
        let squared_error = mean(&|runtime, forecast| square(runtime - forecast.mean()));
        let varies = pairs.iter().any(|pair| pair.0 != pairs[0].0);
        let has_bounds = pairs.iter().any(|(_, forecast)| forecast.upper().is_some());
        let within = |runtime, forecast: Forecast| {
            f64::from(runtime <= forecast.upper().unwrap_or(forecast.median()))
        };
        Self {
            jobs: pairs.len(),
            r2: varies.then(|| 1.0 - squared_error / variance),
            rmse: squared_error.sqrt(),
            mae: mean(&|runtime, forecast| (runtime - forecast.median()).abs()),
            log_mae: mean(&|runtime, forecast| {
                (libm::log1p(runtime) - libm::log1p(forecast.median())).abs()
            }),
            bias: mean(&|runtime, forecast| forecast.median() - runtime),
            underestimated: too_short as f64 / pairs.len() as f64,
            coverage: has_bounds.then(|| mean(&within)),
        }
    }
}
