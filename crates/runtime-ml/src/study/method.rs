//! Every predictor that can be scored by name.

use std::fmt;

use predict_core::Progress;
use predict_core::jobs::{LastTwo, Requested};

use super::{Algorithm, Baseline, Encoding};
use crate::evaluate::{Evaluation, Moment, Partition, WaitEvaluation};
use crate::learned::{Learned, RefitAtOnce};
use crate::wait::{LearnedWaits, RecentWaits};
use crate::{Error, Regressor};

/// A way to forecast runtimes or waits. It is displayed as `foresched evaluate --model` names it.
///
/// ```
/// use runtime_ml::{Unwatched, evaluate::Split};
/// use runtime_ml::study::{Method, Scorecard, Setup};
///
/// let jobs = sched_sim::Workload { jobs: 300, ..Default::default() }.generate()?;
/// let partition = Split::Temporal.apply(&jobs, 0)?;
/// let mut scored = Vec::new();
/// for method in [Method::Requested, Method::Learned] {
///     scored.push((method, method.score(&partition, &Setup::default(), &mut Unwatched)?));
/// }
/// let card = Scorecard::new(&partition, &scored);
/// assert!(card.models[1].scores.log_mae < card.models[0].scores.log_mae);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The user's time limit.
    Requested,
    /// The mean of the user's last two runtimes.
    LastTwo,
    /// [`Learned`], or [`LearnedWaits`].
    Learned,
    /// [`RecentWaits`], which forecasts no runtimes.
    RecentWaits,
    /// A summary of the training jobs' runtimes.
    Baseline(Baseline),
    /// A model that is fitted once to the paper's features.
    Table(Algorithm),
}

/// What the methods are set up with.
#[derive(Debug, Default)]
pub struct Setup {
    /// The predictor that [`Method::Learned`] starts from.
    pub learned: Learned,
    /// How fitted models see categories; `None` is each one's [usual](Algorithm::usual_encoding).
    pub encoding: Option<Encoding>,
    /// The seed of the fitted models.
    pub seed: u64,
}

impl Method {
    /// The paper's own model.
    pub const PAPER: Self = Self::Table(Algorithm::Paper);
    /// The methods for runtimes that are compared by default.
    pub const MAIN: [Self; 4] = [Self::Requested, Self::LastTwo, Self::PAPER, Self::Learned];
    /// Every method that forecasts waits.
    pub const FOR_WAITS: [Self; 2] = [Self::RecentWaits, Self::Learned];

    /// Every method that forecasts runtimes.
    pub fn for_runtimes() -> Vec<Self> {
        let (baselines, fitted) =
            (Baseline::ALL.map(Self::Baseline), Algorithm::ALL.map(Self::Table));
        [&[Self::Requested, Self::LastTwo][..], &baselines, &fitted, &[Self::Learned]].concat()
    }

    /// Scores the runtimes that it forecasts for the test jobs as they are submitted.
    ///
    /// # Errors
    /// [`Error::WrongTarget`], the model's, or a cancellation.
    pub fn score<'a>(
        self,
        partition: &Partition<'a>,
        setup: &Setup,
        progress: &mut dyn Progress,
    ) -> Result<Evaluation<'a>, Error> {
        self.score_at(Moment::Submission, partition, setup, progress)
    }

    /// As [`score`](Self::score), of the forecasts made at `moment`.
    ///
    /// # Errors
    /// Those of [`score`](Self::score).
    pub fn score_at<'a>(
        self,
        moment: Moment,
        partition: &Partition<'a>,
        setup: &Setup,
        progress: &mut dyn Progress,
    ) -> Result<Evaluation<'a>, Error> {
        match self {
            Self::Requested => partition.score_online_at(moment, &mut Requested, progress),
            Self::LastTwo => partition.score_online_at(moment, &mut LastTwo::default(), progress),
            Self::Learned => {
                partition.score_online_at(moment, &mut RefitAtOnce(setup.learned.clone()), progress)
            }
            Self::Baseline(baseline) => Ok(partition.score_baseline(baseline)),
            Self::Table(algorithm) => {
                partition.score_table(&*setup.regressor(algorithm), &partition.features(), progress)
            }
            Self::RecentWaits => {
                Err(Error::WrongTarget { method: self.to_string(), target: "runtimes" })
            }
        }
    }

    /// Scores the waits that it forecasts for the test jobs.
    ///
    /// # Errors
    /// [`Error::WrongTarget`], and those of [`Partition::score_waits`].
    pub fn score_waits<'a>(
        self,
        partition: &Partition<'a>,
        setup: &Setup,
        progress: &mut dyn Progress,
    ) -> Result<WaitEvaluation<'a>, Error> {
        match self {
            Self::Learned => {
                let learned = LearnedWaits::from(setup.learned.clone());
                partition.score_waits(&mut RefitAtOnce(learned), progress)
            }
            Self::RecentWaits => partition.score_waits(&mut RecentWaits::default(), progress),
            _ => Err(Error::WrongTarget { method: self.to_string(), target: "waits" }),
        }
    }
}

impl Setup {
    /// `algorithm` with this encoding and seed.
    pub fn regressor(&self, algorithm: Algorithm) -> Box<dyn Regressor> {
        algorithm.regressor(self.encoding.unwrap_or(algorithm.usual_encoding()), self.seed)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Requested => f.pad("requested"),
            Self::LastTwo => f.pad("last-two"),
            Self::Learned => f.pad("learned"),
            Self::RecentWaits => f.pad("recent-waits"),
            Self::Baseline(baseline) => baseline.fmt(f),
            Self::Table(algorithm) => algorithm.fmt(f),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Method {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
