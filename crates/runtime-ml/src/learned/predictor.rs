use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, JobId, Outcome, Seconds, Submission};

use super::attributes::{Attributes, SLOTS, Values};
use super::ballots::Memory;
use super::features::{FEATURES, Gist, features};
use super::finished::Finished;
use super::history::{History, Keys, keys_of};
use super::neighbours::Neighbours;
use super::outlook::{Evidence, Outlook};
use super::overruns::Overruns;
use super::refit::RECIPE;
use super::survival::{LifeTable, LogForecast};
use super::tuning::blend::CALIBRATION;
use super::tuning::refit::*;
use super::votes::Votes;
use crate::Error;
use crate::log_time::{log_time, seconds};
use crate::online::LearnedParams;
use crate::online::{
    BOUND, Calibration, Example, Learner, MEDIAN, RecentMap, Refit, RefitTask, RowWriter, Target,
    Watched, draw, levels,
};

const ACTIVE_GENERATION: usize = 100_000;

/// A job that is waiting or running.
#[derive(Clone, Debug)]
pub(super) struct Active {
    pub(super) keys: Keys,
    pub(super) started: Option<Seconds>,
    /// Whether it counts towards what all users share. That is settled as it starts.
    pub(super) had_turn: bool,
    pub(super) forecast: Option<LogForecast>,
    /// The features to learn from when it ends, if it is to be an example.
    pub(super) row: Option<Box<[f32]>>,
}

impl Active {
    fn bound(&self) -> Option<Seconds> {
        Seconds::from_f64(seconds(self.forecast?.upper))
    }

    /// When it will pass its bound, once it runs.
    fn deadline(&self) -> Option<Seconds> {
        Some(self.started? + self.bound()?)
    }
}

/// Forecasts the distribution of a job's runtime from the recent jobs that are like it.
///
/// Until it has been refitted it goes by history, and with no history by the request. It learns an
/// outcome only from [`on_finish`](RuntimePredictor::on_finish). No call blocks or fits a model.
///
/// # Attributes
/// It uses up to 8 numbers and 8 categories of those that [`Submission::with_attribute`] gives, the
/// first that it meets. Any may be missing from any job. A name that 20,000 submissions in a row
/// have lacked gives up its place to a new one.
///
/// # Memory
/// It keeps at most [`window`](LearnedParams::window) examples of 0.6 KB (1 KB with
/// attributes), 100,000 summaries, the latest jobs of 8,000 users and of 8,000 categories, and
/// 200,000 waiting or running jobs; the longest idle go first. With the defaults that is under
/// 110 MB (300 MB with attributes), and about 1 KB more for each waiting or running job.
#[derive(Clone, Debug, Default)]
pub struct Learned {
    pub(super) params: LearnedParams,
    pub(super) attributes: Attributes,
    pub(super) history: History,
    pub(super) neighbours: Neighbours,
    pub(super) active: RecentMap<JobId, Box<Active>, ACTIVE_GENERATION>,
    pub(super) learner: Learner,
    pub(super) calibration: Calibration,
    pub(super) overruns: Overruns,
    pub(super) life_table: LifeTable,
}

impl Learned {
    /// How many numbers it uses among the attributes of jobs, and how many categories.
    pub const MAX_ATTRIBUTES: usize = SLOTS;

    /// A predictor that has seen no job yet.
    ///
    /// # Errors
    /// [`Error::Parameter`] names a parameter that is out of range.
    pub fn new(params: LearnedParams) -> Result<Self, Error> {
        params.check()?;
        Ok(Self { params, ..Self::default() })
    }

    /// The parameters that it was made from.
    pub fn params(&self) -> &LearnedParams {
        &self.params
    }

    /// A refit, if enough jobs have finished since the last was handed out: 250, or a sixth of
    /// the window if that is more.
    pub fn take_refit_task(&mut self) -> Option<RefitTask> {
        self.learner.is_due(RECIPE).then(|| self.refit_task())?
    }

    /// A refit now, whether or not one is due; `None` if too few jobs have finished to fit on.
    pub fn refit_task(&mut self) -> Option<RefitTask> {
        self.learner.task(RECIPE, self.params)
    }

    /// Forecasts with the models of `refit` from now on, unless later ones are in use already.
    pub fn install(&mut self, refit: Refit) {
        if refit.target == Target::Runtime {
            self.learner.install(refit);
        }
    }

    /// What is known of `job` at `now`; `None` if there is nothing to go by.
    fn study(
        &self,
        job: &Submission,
        now: Seconds,
        values: Option<&Values>,
        keys: &Keys,
    ) -> Option<Study> {
        let history = self.history.view(keys);
        let votes = self.neighbours.votes(job, values, &self.attributes, history.namesakes());
        let row = features(job, now, values, &history, votes.as_ref())?;
        // Jobs with other attributes are identical in all else, so only the votes know its like.
        let mean_of_identical = match (values, &votes) {
            (Some(_), Some(votes)) => Some(votes.plain_mean(Memory::Long)),
            _ => history.mean_of_identical(now, job.limit()),
        };
        Some(Study { row, votes, mean_of_identical })
    }

    fn study_anew(&self, job: &Submission, now: Seconds) -> Option<Study> {
        let values = self.attributes.values(job);
        self.study(job, now, values.as_ref(), &keys_of(job, values.as_ref()))
    }

    fn outlook(&self, job: &Submission, study: &Study) -> Outlook {
        let evidence = Evidence {
            params: &self.params,
            row: &study.row,
            votes: study.votes.as_ref(),
            mean_of_identical: study.mean_of_identical,
            trees: self.learner.trees(),
            are_trees_young: self.learner.window.len() < YOUNG_EXAMPLES,
            margin: self.calibration.margin(job.user, CALIBRATION),
        };
        evidence.outlook()
    }

    fn start(&mut self, job: &Submission, now: Seconds) {
        if let Some(active) = self.active.get_mut(&job.id).filter(|job| job.started.is_none()) {
            active.started = Some(now);
            self.history.started(&active.keys, now);
            if let Some(deadline) = active.deadline() {
                active.had_turn = self.calibration.watch(job.id, job.user, now, deadline);
            }
        }
    }

    fn advance(&mut self, now: Seconds) {
        self.calibration.advance(now, self.params.bound_level(), CALIBRATION);
    }

    /// Takes a job off the books, and says whether it was running within its bound.
    fn leave(&mut self, job: JobId, now: Seconds) -> Option<(Box<Active>, Option<Watched>)> {
        let active = self.active.remove(&job)?;
        self.history.left(&active.keys, active.started, now);
        let within = active.deadline().and_then(|due| self.calibration.release(job, due));
        Some((active, within))
    }
}

/// A job's features, and what else its forecast is made from.
struct Study {
    row: [f32; FEATURES],
    votes: Option<Votes>,
    mean_of_identical: Option<f32>,
}

fn summary(outlook: &Outlook) -> LogForecast {
    LogForecast { median: outlook.quantiles[MEDIAN], upper: outlook.quantiles[BOUND] }
}

impl RuntimePredictor for Learned {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        self.refresh(job, job.time)
    }

    fn on_submit(&mut self, job: &Submission) -> Option<Forecast> {
        self.leave(job.id, job.time);
        self.attributes.submitted(job);
        let values = self.attributes.values(job);
        let keys = keys_of(job, values.as_ref());
        let study = self.study(job, job.time, values.as_ref(), &keys);
        let outlook = study.as_ref().map(|study| self.outlook(job, study));
        // The larger its burst, the less likely a job is to be an example.
        let row = (study.as_ref().map(|study| &study.row[..]))
            .filter(|row| draw(self.params.seed, job.id, 0) * Gist::of(row).crowd() < LARGEST_CROWD)
            .map(RowWriter::trimmed);
        let forecast = outlook.as_ref().map(summary);
        let active = Active { keys, started: None, had_turn: false, forecast, row };
        for (_, lost) in self.active.make_room(&job.id) {
            self.history.left(&lost.keys, lost.started, job.time);
        }
        self.history.submitted(&keys, job.time);
        self.active.change(job.id, || Box::new(active));
        self.advance(job.time);
        outlook?.in_seconds(&self.params, Seconds::ZERO)
    }

    fn on_start(&mut self, job: &Submission, now: Seconds) {
        // Some jobs are learned as they looked at their start, which is what `refresh` is asked of.
        let is_example = |active: &Active| active.started.is_none() && active.row.is_some();
        if now > job.time
            && draw(self.params.seed, job.id, 1) < LEARNED_AT_START
            && self.active.get(&job.id).is_some_and(|active| is_example(active))
            && let Some(study) = self.study_anew(job, now)
            && let Some(active) = self.active.get_mut(&job.id)
        {
            active.row = Some(RowWriter::trimmed(&study.row));
        }
        self.start(job, now);
    }

    fn on_finish(&mut self, job: &Submission, outcome: &Outcome, now: Seconds) {
        let bound = self.active.get(&job.id).and_then(|active| active.bound());
        if !self.overruns.believe(job, bound, outcome.runtime) {
            if let Some((active, _)) = self.leave(job.id, now) {
                self.history.disbelieve(&active.keys);
            }
            return;
        }
        // A caller need not report starts.
        self.start(job, now - outcome.runtime);
        self.advance(now);
        let finished = Finished::new(job, outcome, now);
        self.neighbours.finished(job, &finished, &mut self.attributes);
        let Some((active, within_bound)) = self.leave(job.id, now) else {
            let keys = keys_of(job, self.attributes.values(job).as_ref());
            return self.history.finished(&keys, &finished);
        };
        self.history.finished(&active.keys, &finished);
        if let Some(watched) = within_bound {
            // A job that is killed at its bound, with time left, would have passed it.
            let had_time_left = job.limit().is_none_or(|limit| outcome.runtime < limit);
            let missed = finished.censored && had_time_left && active.deadline() == Some(now);
            self.calibration.count(watched, missed, self.params.bound_level(), CALIBRATION);
        }
        if let Some(forecast) = active.forecast.filter(|_| active.had_turn) {
            self.life_table.observe(forecast, log_time(outcome.runtime), finished.censored);
        }
        if let Some(row) = active.row {
            let example =
                Example { row, target: finished.runtime, user: job.user, is_censored: false };
            self.learner.learn(example, &self.params);
        }
    }

    fn on_withdraw(&mut self, job: &Submission, now: Seconds) {
        self.leave(job.id, now);
    }

    fn refresh(&self, job: &Submission, now: Seconds) -> Option<Forecast> {
        self.outlook(job, &self.study_anew(job, now)?).in_seconds(&self.params, Seconds::ZERO)
    }

    fn revise(&self, job: &Submission, age: Seconds) -> Option<Forecast> {
        let given = self.active.get(&job.id).and_then(|job| job.forecast);
        let first = given
            .or_else(|| Some(summary(&self.outlook(job, &self.study_anew(job, job.time)?))))?;
        let limit = job.limit().filter(|&limit| limit > age).map_or(f32::INFINITY, log_time);
        let mut revised = self.life_table.given_age(
            first,
            log_time(age),
            limit,
            levels(self.params.bound_level()),
        );
        // The table knows all users' jobs. Where this user's own got as far, they know better.
        let values = self.attributes.values(job);
        let history = self.history.view(&keys_of(job, values.as_ref()));
        let votes =
            self.neighbours.votes(job, values.as_ref(), &self.attributes, history.namesakes());
        if let Some(median) = votes.and_then(|votes| votes.quantile_beyond(log_time(age), 0.5)) {
            revised.quantiles[MEDIAN] = median.min(limit);
        }
        revised.in_seconds(&self.params, age)
    }
}
