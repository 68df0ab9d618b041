use predict_core::jobs::{Distribution, Forecast, Job};
use predict_core::{Progress, RuntimePredictor};

use super::replay::{Moment, replay_with};
use super::{Evaluation, Split};
use crate::paper::Features;
use crate::{Error, Model, Regressor, Table};

/// A log divided by a [`Split`]. Both parts have jobs.
#[derive(Clone, Debug)]
pub struct Partition<'a> {
    pub(super) jobs: &'a [Job],
    split: Split,
    pub(super) is_test: Vec<bool>,
}

impl<'a> Partition<'a> {
    pub(super) fn new(jobs: &'a [Job], split: Split, is_test: Vec<bool>) -> Self {
        Self { jobs, split, is_test }
    }

    /// The split that made it.
    pub fn split(&self) -> Split {
        self.split
    }

    /// The jobs to learn from, in submit order.
    pub fn training(&self) -> impl Iterator<Item = &'a Job> {
        self.part(false)
    }

    /// The jobs to score, in submit order.
    pub fn test(&self) -> impl Iterator<Item = &'a Job> {
        self.part(true)
    }

    /// The paper's features for this log.
    pub fn features(&self) -> Features {
        Features::new(self.jobs[0].submission.time)
    }

    /// Replays the log to `predictor` and scores the test jobs' forecasts.
    ///
    /// Under the temporal split it goes on learning from each test job once that has ended, as it
    /// would in deployment. Under the others it never hears a test job's outcome. Where it
    /// abstains, the training jobs' median stands in.
    ///
    /// # Errors
    /// A cancellation.
    pub fn score_online(
        &self,
        predictor: &mut dyn RuntimePredictor,
        progress: &mut dyn Progress,
    ) -> Result<Evaluation<'a>, Error> {
        self.score_online_at(Moment::Submission, predictor, progress)
    }

    /// As [`score_online`](Self::score_online), of the forecasts made at `moment`.
    ///
    /// # Errors
    /// A cancellation.
    pub fn score_online_at(
        &self,
        moment: Moment,
        predictor: &mut dyn RuntimePredictor,
        progress: &mut dyn Progress,
    ) -> Result<Evaluation<'a>, Error> {
        let refreshed = |index: usize| moment == Moment::Start && self.is_test[index];
        let withheld = |index: usize| self.split != Split::Temporal && self.is_test[index];
        Ok(self.score_replayed(replay_with(self.jobs, predictor, withheld, refreshed, progress)?))
    }

    /// Scores the test jobs' among `forecasts`, which has one for each job of the log in turn, as
    /// [`replay`](super::replay()) gives them. A job that has none gets the training jobs' median.
    pub fn score_replayed(
        &self,
        forecasts: impl IntoIterator<Item = Option<Forecast>>,
    ) -> Evaluation<'a> {
        let forecasts = forecasts.into_iter().chain(std::iter::repeat(None));
        let scored = forecasts.zip(&self.is_test).filter(|(_, is_test)| **is_test);
        self.score_forecasts(scored.map(|(forecast, _)| forecast))
    }

    /// Fits `regressor` to the training jobs' runtimes in seconds, and scores its predictions for
    /// the test jobs, clamped at 0.
    ///
    /// As in the paper, it is given every training job, also those that had not ended when the
    /// first test job was submitted.
    ///
    /// # Errors
    /// The regressor's or its model's.
    pub fn score_table(
        &self,
        regressor: &dyn Regressor,
        features: &Features,
        progress: &mut dyn Progress,
    ) -> Result<Evaluation<'a>, Error> {
        self.score_model(&*self.fit(regressor, features, progress)?, features)
    }

    /// The first half of [`score_table`](Self::score_table).
    ///
    /// # Errors
    /// The regressor's.
    pub fn fit(
        &self,
        regressor: &dyn Regressor,
        features: &Features,
        progress: &mut dyn Progress,
    ) -> Result<Box<dyn Model>, Error> {
        let (table, runtimes) = self.training_table(features);
        regressor.fit_model(&table, &runtimes, progress)
    }

    /// The second half of [`score_table`](Self::score_table).
    ///
    /// # Errors
    /// The model's.
    pub fn score_model(
        &self,
        model: &dyn Model,
        features: &Features,
    ) -> Result<Evaluation<'a>, Error> {
        Ok(self.score_predictions(model.predict(&self.test_table(features))?))
    }

    /// The training jobs' features, and their runtimes in seconds.
    pub(crate) fn training_table(&self, features: &Features) -> (Table, Vec<f64>) {
        let runtimes = self.training().map(|job| job.outcome.runtime.as_f64()).collect();
        (features.table(self.training().map(|job| &job.submission)), runtimes)
    }

    pub(crate) fn test_table(&self, features: &Features) -> Table {
        features.table(self.test().map(|job| &job.submission))
    }

    pub(crate) fn score_predictions(&self, predictions: Vec<f64>) -> Evaluation<'a> {
        self.score_forecasts(predictions.into_iter().map(Forecast::point))
    }

    /// The median runtime of the training jobs, as a forecast.
    pub(crate) fn training_median(&self) -> Option<Forecast> {
        Forecast::point(
            Distribution::of(self.training().map(|job| job.outcome.runtime.as_f64()))?.median,
        )
    }

    pub(crate) fn score_forecasts(
        &self,
        forecasts: impl Iterator<Item = Option<Forecast>>,
    ) -> Evaluation<'a> {
        let fallback = self.training_median();
        let mut evaluation = Evaluation { forecasts: Vec::new(), abstentions: 0 };
        for (job, forecast) in self.test().zip(forecasts) {
            evaluation.abstentions += usize::from(forecast.is_none());
            evaluation.forecasts.extend(forecast.or(fallback).map(|forecast| (job, forecast)));
        }
        evaluation
    }

    fn part(&self, test: bool) -> impl Iterator<Item = &'a Job> {
        self.jobs
            .iter()
            .zip(&self.is_test)
            .filter(move |(_, is_test)| **is_test == test)
            .map(|(job, _)| job)
    }
}
