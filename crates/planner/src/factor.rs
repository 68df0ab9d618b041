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

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use predict_core::jobs::{Job, JobId, JobRecord, Label, Outcome, Phase, Seconds};
use sched_sim::fit::{Agreement, Fit, Obstacle};
use sched_sim::metrics::{Change, compare};
use sched_sim::site::{FactorRule, Weights};
use sched_sim::{Machine, Settings};

use crate::compare::{Changes, Contender, Replay, RunFigures, Runner};
use crate::{Error, Watcher};

const RULES: [FactorRule; 4] = [
    FactorRule::URGENCY,
    FactorRule { strength: 0.75, ..FactorRule::BREVITY },
    FactorRule::BREVITY,
    FactorRule { strength: 3.0, ..FactorRule::BREVITY },
];
/// Only the latest jobs are simulated: the fewest of these that span enough time.
const WINDOWS: [usize; 3] = [20_000, 50_000, MOST_JOBS];
const MOST_JOBS: usize = 100_000;
const CHOOSING_RUNS: NonZeroUsize = NonZeroUsize::new(2).expect("it is not 0");
const CONFIRMING_RUNS: NonZeroUsize = NonZeroUsize::new(5).expect("it is not 0");
/// Another rule must bring the mean wait below this share of the usual rule's, or it may be chance.
const CLEARLY_BETTER: f64 = 0.93;
/// Light users are the smallest, who together do this share of the work.
const LIGHT_WORK: f64 = 0.2;
/// The most that a rule may multiply light users' mean wait by, the wait weighed by work, and the longest wait.
const FAIR_PRICES: [f64; 3] = [1.05, 1.4, 1.4];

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

/// How one rule did on some jobs.
struct Score {
    mean_wait: Change,
    /// In the order of [`FAIR_PRICES`].
    prices: [Change; 3],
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
        match Obstacle::of(jobs, &Agreement::of(&runner.run(&Contender::SITE, jobs)?)) {
            Some(obstacle) => Ok(Self::untested(&machine.site().priority, obstacle)),
            None => Self::by_simulating(&runner, machine, jobs),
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

    /// For a site that is known to match its jobs.
    pub(crate) fn by_simulating(
        runner: &Runner<'_>,
        machine: &Machine,
        jobs: &[Job],
    ) -> Result<Self, Error> {
        let shortness = |jobs| {
            Obstacle::of(jobs, &Agreement::default())
                .filter(|it| matches!(it, Obstacle::TooShort { .. }))
        };
        let mut windows = WINDOWS.into_iter().map(|most| latest(jobs, most));
        let jobs =
            windows.find(|jobs| shortness(jobs).is_none()).unwrap_or(latest(jobs, MOST_JOBS));
        if let Some(obstacle) = shortness(jobs) {
            return Ok(Self::untested(&machine.site().priority, obstacle));
        }
        let (earlier, later) = jobs.split_at(jobs.len() / 2);
        let usual = machine.site().priority.factor_rule();
        let scores = Score::of(runner, machine, &RULES, earlier, earlier, CHOOSING_RUNS)?;
        let fair =
            RULES.into_iter().zip(scores).filter(|(_, score)| score.is_fair(|price| ratio(*price)));
        let wait = |(rule, score): &(FactorRule, Score)| {
            ratio(score.mean_wait) * if *rule == usual { CLEARLY_BETTER } else { 1.0 }
        };
        let rule = fair.min_by(|a, b| wait(a).total_cmp(&wait(b))).map_or(usual, |best| best.0);

        let score = Score::of(runner, machine, &[rule], jobs, later, CONFIRMING_RUNS)?.remove(0);
        let at_least =
            |price: &Change| ratio(*price) - price.relative.and_then(|by| by.margin).unwrap_or(0.0);
        let mean_wait = score.mean_wait;
        let evidence = match mean_wait.direction().is_lt() {
            false => Evidence::NoGain { mean_wait },
            true if score.is_fair(at_least) => Evidence::Confirmed { mean_wait },
            true => Evidence::TooCostly { mean_wait },
        };
        Ok(Self { rule, evidence })
    }
}

impl Score {
    /// Runs `jobs` under each of `rules`, and scores those among them that are `scored`.
    fn of(
        runner: &Runner<'_>,
        machine: &Machine,
        rules: &[FactorRule],
        jobs: &[Job],
        scored: &[Job],
        runs: NonZeroUsize,
    ) -> Result<Vec<Self>, Error> {
        let mut entrants = vec![(Contender::SITE, machine.clone())];
        for &rule in rules {
            entrants.push((Contender::SITE_PREDICTIVE, with_rule(machine, rule)?));
        }
        let ids: BTreeSet<JobId> = scored.iter().map(|job| job.submission.id).collect();
        let figures =
            compare(jobs, &entrants, runs, runner.replay.seed, |(contender, machine), _, jobs| {
                let schedule = runner.run_on(Settings::on(machine.clone()), contender, jobs)?;
                Ok::<_, Error>(RunFigures::of(&schedule, |job| ids.contains(&job.submission.id)))
            })?;
        let light = light_users(scored);
        let light_wait = |run: &RunFigures| {
            run.by_user
                .iter()
                .filter(|(user, _)| light.contains(user))
                .map(|(_, &(wait, jobs))| wait * jobs as f64)
                .sum()
        };
        let score = |after: &Vec<RunFigures>| {
            let changes = Changes::between(&figures[0], after);
            let of_light_users =
                Change::of(figures[0].iter().map(light_wait).zip(after.iter().map(light_wait)));
            Self {
                mean_wait: changes.mean_wait,
                prices: [of_light_users, changes.wait_by_work, changes.longest_wait],
            }
        };
        Ok(figures[1..].iter().map(score).collect())
    }

    fn is_fair(&self, ratio: impl Fn(&Change) -> f64) -> bool {
        self.prices.iter().zip(FAIR_PRICES).all(|(price, most)| ratio(price) <= most)
    }
}

pub(crate) fn with_rule(machine: &Machine, rule: FactorRule) -> Result<Machine, Error> {
    let mut site = machine.site().clone();
    site.priority.site_factor = Some(rule);
    Ok(Machine::new(&site)?)
}

fn ratio(change: Change) -> f64 {
    change.relative.map_or(1.0, |by| 1.0 + by.mean)
}

fn latest(jobs: &[Job], most: usize) -> &[Job] {
    &jobs[jobs.len().saturating_sub(most)..]
}

fn light_users(jobs: &[Job]) -> BTreeSet<Label> {
    let mut work = BTreeMap::<Label, f64>::new();
    for (job, user) in jobs.iter().filter_map(|job| Some((job, job.submission.user?))) {
        *work.entry(user).or_default() +=
            job.outcome.runtime.as_f64() * f64::from(job.held_procs());
    }
    let mut left = LIGHT_WORK * work.values().sum::<f64>();
    let mut users = Vec::from_iter(work);
    users.sort_by(|a, b| a.1.total_cmp(&b.1));
    let is_light = |(_, work): &(Label, f64)| {
        left -= work;
        left >= 0.0
    };
    users.into_iter().take_while(is_light).map(|(user, _)| user).collect()
}
