//! Policies and estimates by name, and running a pair of them.

use std::fmt::{self, Display};
use std::num::NonZeroUsize;

use anyhow::Result;
use clap::ValueEnum;
use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, LastTwo, Oracle, Requested};
use runtime_ml::evaluate::TestPeriod;
use runtime_ml::learned::{Learned, RefitAtOnce};
use runtime_ml::paper::{self, PaperModel};
use sched_sim::policy::{Backfilling, Conservative, ShortestRemaining, SitePolicy};
use sched_sim::{Policy, Schedule, Settings, Simulation};
use serde::Serialize;

use crate::progress::Bar;

/// The depth of conservative backfilling where the user did not choose it. With none it takes hours
/// on a log with a long queue.
pub(super) const RESERVATIONS: NonZeroUsize = NonZeroUsize::new(200).expect("it is not 0");

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PolicyName {
    /// First come, first served
    Fcfs,
    /// Shortest job first
    Sjf,
    /// Shortest remaining time first, with free preemption
    Srtf,
    /// EASY backfilling
    Easy,
    /// EASY, backfilling the shortest first
    EasySjbf,
    /// Conservative backfilling
    Conservative,
    /// Backfilling that is built to use forecasts
    Predictive,
    /// Slurm's schedulers, priorities and limits, as --site describes them
    Site,
    /// The same, with a site factor from forecasts added to the priorities
    SitePredictive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Estimates {
    /// The users' time limits
    Requested,
    /// The true runtimes, which no scheduler has
    Actual,
    /// The mean of the user's last two runtimes
    LastTwo,
    /// The paper's model, fitted on the first 80% of the jobs; only the rest are scored
    Paper,
    /// The default predictor, learning as the simulated jobs end
    Learned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Contender {
    pub(crate) policy: PolicyName,
    pub(crate) estimates: Estimates,
}

impl Contender {
    pub(crate) const EASY: Self = Self::new(PolicyName::Easy, Estimates::Requested);
    pub(crate) const PREDICTIVE: Self = Self::new(PolicyName::Predictive, Estimates::Learned);
    /// The same policy with no forecasts.
    pub(crate) const BLIND: Self = Self::new(PolicyName::Predictive, Estimates::Requested);
    pub(crate) const SITE: Self = Self::new(PolicyName::Site, Estimates::Requested);
    pub(crate) const SITE_BLIND: Self = Self::new(PolicyName::SitePredictive, Estimates::Requested);
    pub(crate) const SITE_PREDICTIVE: Self =
        Self::new(PolicyName::SitePredictive, Estimates::Learned);
    /// What is compared by default on a described site. Conservative is slow on many nodes.
    pub(crate) const ON_SITE: [Self; 5] =
        [Self::SITE, Self::SITE_BLIND, Self::SITE_PREDICTIVE, Self::EASY, Self::PREDICTIVE];
    /// What is compared by default on a pool.
    pub(crate) const MAIN: [Self; 8] = [
        Self::new(PolicyName::Fcfs, Estimates::Requested),
        Self::new(PolicyName::Sjf, Estimates::Requested),
        Self::new(PolicyName::Conservative, Estimates::Requested),
        Self::EASY,
        Self::new(PolicyName::EasySjbf, Estimates::LastTwo),
        Self::new(PolicyName::EasySjbf, Estimates::Actual),
        Self::BLIND,
        Self::PREDICTIVE,
    ];

    pub(crate) const fn new(policy: PolicyName, estimates: Estimates) -> Self {
        Self { policy, estimates }
    }

    /// The policy's name and the estimates'.
    pub(crate) fn names(self) -> [String; 2] {
        let values = [self.policy.to_possible_value(), self.estimates.to_possible_value()];
        values.map(|value| value.map_or_else(String::new, |value| value.get_name().into()))
    }
}

impl Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.names().join("/"))
    }
}

/// What every contender is run with.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) settings: Settings,
    pub(crate) depth: Option<NonZeroUsize>,
    pub(crate) learned: Learned,
    /// Set if only the last jobs are scored.
    pub(crate) test_period: Option<TestPeriod<PaperModel>>,
}

impl Rules {
    pub(crate) fn new(settings: Settings, learned: Learned) -> Self {
        Self { settings, depth: None, learned, test_period: None }
    }

    /// Makes the paper's estimates available, at the cost of scoring only the last jobs.
    pub(crate) fn fit_paper(&mut self, jobs: &[Job], seed: u64) -> Result<()> {
        let (booster, bar) = (paper::booster(seed), &mut Bar::new("fitting paper"));
        self.test_period =
            Some(TestPeriod::fit(jobs, |jobs| PaperModel::fit(jobs, &booster, bar))?);
        Ok(())
    }

    pub(super) fn is_scored(&self, job: &Job) -> bool {
        self.test_period.as_ref().is_none_or(|period| period.contains(&job.submission))
    }

    pub(crate) fn run<'a>(&self, contender: Contender, jobs: &'a [Job]) -> Result<Schedule<'a>> {
        self.run_on(self.settings.clone(), contender, jobs)
    }

    pub(super) fn run_on<'a>(
        &self,
        settings: Settings,
        contender: Contender,
        jobs: &'a [Job],
    ) -> Result<Schedule<'a>> {
        let policy: Box<dyn Policy> = match contender.policy {
            PolicyName::Fcfs => Box::new(Backfilling::fcfs()),
            PolicyName::Sjf => Box::new(Backfilling::sjf()),
            PolicyName::Srtf => Box::new(ShortestRemaining::default()),
            PolicyName::Easy => Box::new(Backfilling::easy()),
            PolicyName::EasySjbf => Box::new(Backfilling::easy_sjbf()),
            PolicyName::Conservative => {
                Box::new(self.depth.map_or_else(Conservative::default, Conservative::with_depth))
            }
            PolicyName::Predictive => Box::new(Backfilling::predictive()),
            PolicyName::Site => Box::new(SitePolicy::default()),
            PolicyName::SitePredictive => Box::new(SitePolicy::predictive()),
        };
        let predictor: Box<dyn RuntimePredictor> = match (contender.estimates, &self.test_period) {
            (Estimates::Paper, Some(period)) => Box::new(period),
            (Estimates::Requested | Estimates::Paper, _) => Box::new(Requested),
            (Estimates::Actual, _) => Box::new(Oracle::new(jobs)),
            (Estimates::LastTwo, _) => Box::new(LastTwo::default()),
            (Estimates::Learned, _) => Box::new(RefitAtOnce(self.learned.clone())),
        };
        let simulation = Simulation::new(jobs, settings, policy, predictor)?;
        Ok(simulation.run(&mut Bar::new(contender.to_string()))?)
    }
}
