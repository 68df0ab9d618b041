//! Policies and sources of runtime estimates, by name.

use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use predict_core::RuntimePredictor;
use sched_sim::Policy;

/// A policy with the estimates that it is given. It is displayed as `easy/requested`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Contender {
    /// What decides which jobs start.
    pub policy: PolicyChoice,
    /// Where its runtime estimates come from.
    pub estimates: Estimates,
}

/// A scheduling policy. It is displayed as `foresched simulate --policy` names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PolicyChoice {
    /// First come, first served.
    Fcfs,
    /// Shortest job first.
    Sjf,
    /// Shortest remaining time first, with free preemption.
    Srtf,
    /// EASY backfilling.
    Easy,
    /// EASY, backfilling the shortest first.
    EasySjbf,
    /// Conservative backfilling, to the replay's [depth](super::Replay::depth).
    Conservative,
    /// Backfilling that is built to use forecasts.
    Predictive,
    /// Slurm's schedulers, priorities and limits, as the machine's site describes them.
    Site,
    /// The same, with a site factor from forecasts added to the priorities.
    SitePredictive,
    /// The workflow with the least forecast work left first, and within it the critical path.
    Workflow,
    /// One of your [own](Self::own).
    Own(Own<dyn Policy>),
}

/// A source of runtime estimates. It is displayed as `foresched simulate --estimates` names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Estimates {
    /// The users' time limits.
    Requested,
    /// The true runtimes, which no scheduler has.
    Actual,
    /// The mean of the user's last two runtimes.
    LastTwo,
    /// The paper's model, fitted on the first 80% of the jobs. With it in a comparison, every
    /// contender is scored on the rest only.
    Paper,
    /// The replay's [predictor](super::Replay::learned), learning as the simulated jobs end.
    Learned,
    /// A predictor of your [own](Self::own).
    Own(Own<dyn RuntimePredictor>),
}

/// Makes a new policy or predictor of yours for each run. Two are equal if their names are.
pub struct Own<T: ?Sized> {
    name: String,
    pub(super) make: Arc<dyn Fn() -> Box<T> + Send + Sync>,
}

impl Contender {
    /// First come, first served.
    pub const FCFS: Self = Self::new(PolicyChoice::Fcfs, Estimates::Requested);
    /// EASY backfilling by the time limits, which is the usual baseline.
    pub const EASY: Self = Self::new(PolicyChoice::Easy, Estimates::Requested);
    /// The policy that is built for forecasts, with learned ones.
    pub const PREDICTIVE: Self = Self::new(PolicyChoice::Predictive, Estimates::Learned);
    /// The site as it is.
    pub const SITE: Self = Self::new(PolicyChoice::Site, Estimates::Requested);
    /// The site with a site factor from the time limits alone.
    pub const SITE_BY_LIMITS: Self = Self::new(PolicyChoice::SitePredictive, Estimates::Requested);
    /// The site with a site factor from learned forecasts.
    pub const SITE_PREDICTIVE: Self = Self::new(PolicyChoice::SitePredictive, Estimates::Learned);
    /// What is usually compared on a described site. Conservative is slow on many nodes.
    pub const ON_SITE: [Self; 5] =
        [Self::SITE, Self::SITE_BY_LIMITS, Self::SITE_PREDICTIVE, Self::EASY, Self::PREDICTIVE];
    /// Whole workflows in the order of their work left, by learned forecasts.
    pub const WORKFLOW: Self = Self::new(PolicyChoice::Workflow, Estimates::Learned);
    /// What is usually compared on workflows, whose tasks have no time limits to backfill by.
    pub const FOR_WORKFLOWS: [Self; 4] = [
        Self::FCFS,
        Self::WORKFLOW,
        Self::new(PolicyChoice::Workflow, Estimates::Actual),
        Self::PREDICTIVE,
    ];
    /// What is usually compared on a pool.
    pub const ON_POOL: [Self; 8] = [
        Self::FCFS,
        Self::new(PolicyChoice::Sjf, Estimates::Requested),
        Self::new(PolicyChoice::Conservative, Estimates::Requested),
        Self::EASY,
        Self::new(PolicyChoice::EasySjbf, Estimates::LastTwo),
        Self::new(PolicyChoice::EasySjbf, Estimates::Actual),
        Self::new(PolicyChoice::Predictive, Estimates::Requested),
        Self::PREDICTIVE,
    ];

    /// `policy` with `estimates`.
    pub const fn new(policy: PolicyChoice, estimates: Estimates) -> Self {
        Self { policy, estimates }
    }
}

/// The predictive policies and `workflow` with learned estimates, and any other with the time limits.
impl From<PolicyChoice> for Contender {
    fn from(policy: PolicyChoice) -> Self {
        let learns = matches!(
            policy,
            PolicyChoice::Predictive | PolicyChoice::SitePredictive | PolicyChoice::Workflow
        );
        Self::new(policy, if learns { Estimates::Learned } else { Estimates::Requested })
    }
}

impl PolicyChoice {
    /// A policy of your own, which `make` builds anew for each run.
    pub fn own<P: Policy + 'static>(
        name: impl Into<String>,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        Self::Own(Own { name: name.into(), make: Arc::new(move || Box::new(make())) })
    }
}

impl Estimates {
    /// A predictor of your own, which `make` builds anew for each run.
    pub fn own<R: RuntimePredictor + 'static>(
        name: impl Into<String>,
        make: impl Fn() -> R + Send + Sync + 'static,
    ) -> Self {
        Self::Own(Own { name: name.into(), make: Arc::new(move || Box::new(make())) })
    }
}

impl Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}/{}", self.policy, self.estimates))
    }
}

impl Display for PolicyChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fcfs => "fcfs",
            Self::Sjf => "sjf",
            Self::Srtf => "srtf",
            Self::Easy => "easy",
            Self::EasySjbf => "easy-sjbf",
            Self::Conservative => "conservative",
            Self::Predictive => "predictive",
            Self::Site => "site",
            Self::SitePredictive => "site-predictive",
            Self::Workflow => "workflow",
            Self::Own(own) => &own.name,
        })
    }
}

impl Display for Estimates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Requested => "requested",
            Self::Actual => "actual",
            Self::LastTwo => "last-two",
            Self::Paper => "paper",
            Self::Learned => "learned",
            Self::Own(own) => &own.name,
        })
    }
}

impl<T: ?Sized> Clone for Own<T> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), make: Arc::clone(&self.make) }
    }
}

impl<T: ?Sized> Debug for Own<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Debug::fmt(&self.name, f)
    }
}

impl<T: ?Sized> PartialEq for Own<T> {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl<T: ?Sized> Eq for Own<T> {}
