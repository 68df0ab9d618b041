//! What every contender is run with, and running one.

use std::num::NonZeroUsize;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, LastTwo, Oracle, Requested};
use runtime_ml::evaluate::TestPeriod;
use runtime_ml::learned::{Learned, RefitAtOnce};
use runtime_ml::paper::{self, PaperModel};
use sched_sim::policy::{Backfilling, Conservative, LeastWorkLeft, ShortestRemaining, SitePolicy};
use sched_sim::{Feedback, Policy, Schedule, Settings, Simulation};

use super::{Breakdown, Contender, Estimates, PolicyChoice};
use crate::{Error, Watcher};

/// How a log is replayed for a comparison.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replay {
    /// The machine, and the rules for limits and corrections.
    pub settings: Settings,
    /// How many times each contender is run: once by default, which gives no intervals.
    pub repeats: NonZeroUsize,
    /// The seed of the repeats and of the paper's model.
    pub seed: u64,
    /// The classes of jobs to give figures for: none by default.
    pub breakdowns: Vec<Breakdown>,
    /// The predictor that each run with [`Estimates::Learned`] starts from.
    pub learned: Learned,
    /// How many waiting jobs hold reservations under conservative backfilling. By default all do,
    /// which takes hours on a log with a long queue.
    pub depth: Option<NonZeroUsize>,
    /// Whether the jobs arrive as they were logged, so that a site can be checked against their
    /// logged waits. Clear it after scaling the load.
    pub is_as_logged: bool,
    /// Whether users wait for their results, as under [`Feedback`]. By default they do not.
    pub has_feedback: bool,
}

impl Replay {
    /// One run of each contender.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            repeats: NonZeroUsize::MIN,
            seed: 0,
            breakdowns: Vec::new(),
            learned: Learned::default(),
            depth: None,
            is_as_logged: true,
            has_feedback: false,
        }
    }

    /// Sets [`repeats`](Self::repeats).
    #[must_use]
    pub fn with_repeats(self, repeats: NonZeroUsize) -> Self {
        Self { repeats, ..self }
    }

    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets [`learned`](Self::learned).
    #[must_use]
    pub fn with_learned(self, learned: Learned) -> Self {
        Self { learned, ..self }
    }

    /// Sets [`has_feedback`](Self::has_feedback).
    #[must_use]
    pub fn with_feedback(self) -> Self {
        Self { has_feedback: true, ..self }
    }

    /// Adds to the [`breakdowns`](Self::breakdowns).
    #[must_use]
    pub fn by(mut self, breakdown: Breakdown) -> Self {
        self.breakdowns.push(breakdown);
        self
    }
}

/// A replay that is ready to run some contenders on one log.
pub(crate) struct Runner<'a> {
    pub(crate) replay: &'a Replay,
    pub(crate) watcher: &'a dyn Watcher,
    /// The paper's model and the jobs that it did not see, if a contender uses it.
    pub(super) test_period: Option<TestPeriod<PaperModel>>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(
        replay: &'a Replay,
        jobs: &[Job],
        contenders: &[Contender],
        watcher: &'a dyn Watcher,
    ) -> Result<Self, Error> {
        let mut test_period = None;
        if contenders.iter().any(|contender| contender.estimates == Estimates::Paper) {
            let (booster, mut progress) =
                (paper::booster(replay.seed), watcher.begin("fitting paper"));
            let fit = |jobs: &[Job]| PaperModel::fit(jobs, &booster, &mut *progress);
            test_period = Some(TestPeriod::fit(jobs, fit)?);
        }
        Ok(Self { replay, watcher, test_period })
    }

    pub(super) fn is_scored(&self, job: &Job) -> bool {
        self.test_period.as_ref().is_none_or(|period| period.contains(&job.submission))
    }

    pub(crate) fn run<'j>(
        &self,
        contender: &Contender,
        jobs: &'j [Job],
    ) -> Result<Schedule<'j>, Error> {
        self.run_on(self.replay.settings.clone(), contender, jobs)
    }

    pub(crate) fn run_on<'j>(
        &self,
        settings: Settings,
        contender: &Contender,
        jobs: &'j [Job],
    ) -> Result<Schedule<'j>, Error> {
        let policy: Box<dyn Policy> = match &contender.policy {
            PolicyChoice::Fcfs => Box::new(Backfilling::fcfs()),
            PolicyChoice::Sjf => Box::new(Backfilling::sjf()),
            PolicyChoice::Srtf => Box::new(ShortestRemaining::default()),
            PolicyChoice::Easy => Box::new(Backfilling::easy()),
            PolicyChoice::EasySjbf => Box::new(Backfilling::easy_sjbf()),
            PolicyChoice::Conservative => Box::new(
                self.replay.depth.map_or_else(Conservative::default, Conservative::with_depth),
            ),
            PolicyChoice::Predictive => Box::new(Backfilling::predictive()),
            PolicyChoice::Site => Box::new(SitePolicy::default()),
            PolicyChoice::SitePredictive => Box::new(SitePolicy::predictive()),
            PolicyChoice::Workflow => Box::new(LeastWorkLeft::default()),
            PolicyChoice::Own(own) => (own.make)(),
        };
        let predictor: Box<dyn RuntimePredictor> = match &contender.estimates {
            Estimates::Requested => Box::new(Requested),
            Estimates::Actual => Box::new(Oracle::new(jobs)),
            Estimates::LastTwo => Box::new(LastTwo::default()),
            Estimates::Paper => Box::new(self.test_period.as_ref().expect("`new` has fitted it")),
            Estimates::Learned => Box::new(RefitAtOnce(self.replay.learned.clone())),
            Estimates::Own(own) => (own.make)(),
        };
        let progress = &mut *self.watcher.begin(&contender.to_string());
        Ok(match self.replay.has_feedback {
            true => Feedback::new(jobs, settings, policy, predictor)?.run(progress)?,
            false => Simulation::new(jobs, settings, policy, predictor)?.run(progress)?,
        })
    }
}
