//! Which site factor suits a site, by simulating its own history.
//!
//! A few rules are tried on the earlier half of the jobs. The best is then confirmed, or not, on the
//! later half, which played no part in choosing it.
//!
//! ```
//! use planner::Unwatched;
//! use planner::factor::{Evidence, FactorChoice};
//! use sched_sim::workload::Demonstration;
//!
//! let log = Demonstration::new(300, 0)?;
//! let choice = FactorChoice::of(&log.jobs, &log.machine, 0, &Unwatched)?;
//! assert!(matches!(choice.evidence, Evidence::Untested { .. }), "300 jobs show nothing");
//! # Ok::<(), planner::Error>(())
//! ```

mod as_logged;
mod candidate;

use std::collections::BTreeMap;

use predict_core::jobs::{Job, JobId, JobRecord, Outcome, Phase, Seconds};
use sched_sim::fit::{Agreement, Fit, Obstacle};
use sched_sim::metrics::Change;
use sched_sim::site::{FactorRule, Weights};
use sched_sim::{Machine, Settings};

pub(crate) use self::as_logged::{AsLogged, MOST_JOBS, latest};
#[cfg(feature = "report")]
pub(crate) use self::candidate::CONFIRMING_RUNS;
pub(crate) use self::candidate::Candidate;
use crate::compare::{Contender, Replay, Runner};
use crate::{Error, Watcher};

/// A rule for the site factor, and what speaks for it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FactorChoice {
    /// The best on the earlier jobs, or the usual one for the site's weights.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub rule: FactorRule,
    /// What the later jobs showed of it.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub evidence: Evidence,
}

/// What a site's history says of a rule.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "snake_case", tag = "evidence")
)]
#[non_exhaustive]
pub enum Evidence {
    /// The mean wait fell beyond chance, at a fair price.
    Confirmed {
        /// Of the later jobs.
        mean_wait: Change,
    },
    /// The mean wait did not fall beyond chance.
    NoGain {
        /// Of the later jobs.
        mean_wait: Change,
    },
    /// The mean wait fell, but light users, the largest jobs or the longest wait clearly paid too much.
    TooCostly {
        /// Of the later jobs.
        mean_wait: Change,
    },
    /// The history cannot judge any rule.
    Untested {
        /// Why not.
        obstacle: Obstacle,
    },
}

impl FactorChoice {
    /// Chooses for `machine` from its `jobs`, which are in submit order and have their logged starts.
    /// It takes some seconds.
    ///
    /// # Errors
    /// Those of a simulation, and a cancellation.
    pub fn of(
        jobs: &[Job],
        machine: &Machine,
        seed: u64,
        watcher: &dyn Watcher,
    ) -> Result<Self, Error> {
        let replay = Replay::new(Settings::on(machine.clone())).with_seed(seed);
        let runner = Runner::new(&replay, jobs, &[], watcher)?;
        let agreement = Agreement::of(&runner.run(&Contender::SITE, jobs)?);
        let candidate = match Obstacle::of(jobs, &agreement) {
            Some(obstacle) => Err(obstacle),
            None => {
                let forecasts = AsLogged::learn(jobs, &replay.learned, watcher)?;
                Candidate::choose(&runner, machine, jobs, &forecasts)?
            }
        };
        match candidate {
            Ok(candidate) => candidate.confirm(&runner),
            Err(obstacle) => Ok(Self::untested(&machine.site().priority, obstacle)),
        }
    }

    /// The same from a scheduler's accounting, in any order, and its `configured` site. That is first
    /// fitted to the jobs, for what a configuration does not record.
    ///
    /// # Errors
    /// Those of [`of`](Self::of).
    pub fn of_records(
        records: &[JobRecord],
        configured: &Machine,
        watcher: &dyn Watcher,
    ) -> Result<Self, Error> {
        // The accounting of two days both have a job that ran through the night between.
        let attempts: BTreeMap<_, _> =
            records.iter().map(|record| ((record.submission.time, &record.id), record)).collect();
        let job = |(id, record): (u64, &JobRecord)| {
            let Phase::Finished { runtime, status, .. } = record.phase else { return None };
            let (mut submission, mut outcome) =
                (record.submission.clone(), Outcome::new(runtime, status));
            outcome.wait = Some((record.start? - submission.time).max(Seconds::ZERO));
            (submission.id, submission.procs) = (JobId(id), submission.procs.max(1));
            submission.eligible = submission.eligible.min(record.start);
            Some(Job { submission, outcome })
        };
        let jobs: Vec<Job> = (0..).zip(attempts.into_values()).filter_map(job).collect();
        let jobs = latest(&jobs, MOST_JOBS);
        match Obstacle::of(jobs, &Agreement::default()) {
            Some(Obstacle::Mismatch) | None => {
                let fit = Fit::default().with_configuration(configured);
                Self::of(
                    jobs,
                    &fit.run(jobs, &mut *watcher.begin("fitting the site"))?.machine,
                    0,
                    watcher,
                )
            }
            Some(obstacle) => Ok(Self::untested(&configured.site().priority, obstacle)),
        }
    }

    /// The rule to set on the real site, if any. An untested one is set only where the site has no
    /// fair share, since there it gained on every log that was tried.
    pub fn to_apply(&self) -> Option<FactorRule> {
        match self.evidence {
            Evidence::Confirmed { .. } => Some(self.rule),
            Evidence::Untested { .. } if self.rule == FactorRule::URGENCY => Some(self.rule),
            _ => None,
        }
    }

    /// Whether the history could judge the rule.
    pub fn is_tested(&self) -> bool {
        !matches!(self.evidence, Evidence::Untested { .. })
    }

    /// The usual rule for these weights, with nothing to speak for it.
    pub fn untested(weights: &Weights, obstacle: Obstacle) -> Self {
        Self { rule: weights.factor_rule(), evidence: Evidence::Untested { obstacle } }
    }
}

pub(crate) fn with_rule(machine: &Machine, rule: FactorRule) -> Result<Machine, Error> {
    let mut site = machine.site().clone();
    site.priority.site_factor = Some(rule);
    Ok(Machine::new(&site)?)
}
