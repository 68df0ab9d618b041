//! The scores of several methods on one partition, as plain data.

use predict_core::jobs::Length;

use super::Method;
use crate::evaluate::{Evaluation, Moment, Partition, Scores, Split, WaitEvaluation, WaitScores};

/// How well some methods forecast runtimes.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Scorecard {
    /// How the log was divided.
    pub split: Split,
    /// When the forecasts were made.
    pub at: Moment,
    /// How many jobs were learned from.
    pub training_jobs: usize,
    /// How many were scored.
    pub test_jobs: usize,
    /// In the order given.
    pub models: Vec<MethodScores>,
}

/// One row of a [`Scorecard`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct MethodScores {
    /// What was scored.
    pub model: Method,
    /// Its scores on all the test jobs.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub scores: Scores,
    /// The share of the jobs of 6 hours or more that outran their median.
    pub long_underestimated: Option<f64>,
    /// For how many jobs it had no forecast.
    pub abstentions: usize,
    /// Its scores by class of true runtime.
    pub by_length: Vec<LengthScores<Scores>>,
}

/// How well some methods forecast waits.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WaitScorecard {
    /// How the log was divided.
    pub split: Split,
    /// How many jobs were learned from.
    pub training_jobs: usize,
    /// How many test jobs have a wait to score.
    pub test_jobs: usize,
    /// In the order given.
    pub models: Vec<MethodWaitScores>,
}

/// One row of a [`WaitScorecard`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct MethodWaitScores {
    /// What was scored.
    pub model: Method,
    /// Its scores on all the test jobs.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub scores: WaitScores,
    /// For how many jobs it had no forecast.
    pub abstentions: usize,
    /// Its scores by class of true wait.
    pub by_length: Vec<LengthScores<WaitScores>>,
}

/// The scores of the jobs in one class of length.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LengthScores<S> {
    /// The class.
    pub length: Length,
    /// Their scores.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub scores: S,
}

fn rows<S>(by_length: Vec<(Length, S)>) -> Vec<LengthScores<S>> {
    by_length.into_iter().map(|(length, scores)| LengthScores { length, scores }).collect()
}

impl Scorecard {
    /// Sums up evaluations of `partition` that were made at submission.
    pub fn new(partition: &Partition<'_>, scored: &[(Method, Evaluation<'_>)]) -> Self {
        Self::at(Moment::Submission, partition, scored)
    }

    /// Sums up evaluations of `partition` that were made at `moment`.
    pub fn at(
        moment: Moment,
        partition: &Partition<'_>,
        scored: &[(Method, Evaluation<'_>)],
    ) -> Self {
        let models = scored.iter().map(|&(model, ref evaluation)| MethodScores {
            model,
            scores: evaluation.scores(),
            long_underestimated: evaluation
                .scores_where(|job| Length::of(job.outcome.runtime) >= Length::VeryLong)
                .map(|scores| scores.underestimated),
            abstentions: evaluation.abstentions,
            by_length: rows(evaluation.by_length()),
        });
        Self {
            split: partition.split(),
            at: moment,
            training_jobs: partition.training().count(),
            test_jobs: partition.test().count(),
            models: models.collect(),
        }
    }

    /// Whether [`Method::Learned`] was scored and went on refitting as the test jobs ended, which a
    /// model that is fitted once cannot.
    pub fn learned_has_advantage(&self) -> bool {
        self.split == Split::Temporal && self.models.iter().any(|row| row.model == Method::Learned)
    }
}

impl WaitScorecard {
    /// Sums up evaluations of `partition`.
    pub fn new(partition: &Partition<'_>, scored: &[(Method, WaitEvaluation<'_>)]) -> Self {
        let models = scored.iter().map(|&(model, ref evaluation)| MethodWaitScores {
            model,
            scores: evaluation.scores(),
            abstentions: evaluation.abstentions,
            by_length: rows(evaluation.by_length()),
        });
        Self {
            split: partition.split(),
            training_jobs: partition.training().count(),
            test_jobs: scored.first().map_or(0, |(_, evaluation)| evaluation.forecasts.len()),
            models: models.collect(),
        }
    }
}
