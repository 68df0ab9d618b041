//! Why a cluster's jobs wait, and what priorities from forecasts would change, from its log.
//!
//! A [`Report`] fits a site to the log, checks the simulated site against the logged waits, and only
//! then simulates a site factor on it. Its [`Findings`] are what `foresched report` puts into words.
//!
//! ```
//! use planner::Unwatched;
//! use planner::report::Report;
//! use sched_sim::fit::Obstacle;
//! use sched_sim::workload::Demonstration;
//!
//! let log = Demonstration::new(300, 0)?;
//! let findings = Report::default().on(&log.machine).run(&log.jobs, &Unwatched)?;
//! // So short a log supports no figure for the gain, but it still shows why its jobs waited.
//! assert!(matches!(findings.gains, Err(Obstacle::TooFewJobs { jobs: 300, .. })));
//! assert!(!findings.why_jobs_waited.is_empty());
//! # Ok::<(), planner::Error>(())
//! ```

mod caveats;
mod findings;
mod forecasts;
mod gains;
mod verdict;
mod waste;

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;

use predict_core::jobs::{Job, Label};
use runtime_ml::learned::{Learned, LearnedParams};
use sched_sim::fit::{Agreement, Fit, Fitted, Obstacle, Rival, Suspect};
use sched_sim::logged::why_jobs_waited;
use sched_sim::{Machine, Schedule, Settings, infer_requests};

pub use self::caveats::Caveat;
pub use self::findings::Findings;
pub use self::forecasts::{ForecastQuality, Miss, Misses};
use self::gains::Study;
pub use self::gains::{Gains, RivalGain};
pub use self::verdict::{Credit, NextStep, Verdict, WaitTrend};
pub use self::waste::{LimitAdvice, OwnerWaste, WasteSummary};
use crate::compare::{Contender, Replay, Runner};
use crate::factor::{AsLogged, Candidate, FactorChoice, with_rule};
use crate::{Error, Watcher};

const USUAL_REPEATS: NonZeroUsize = NonZeroUsize::new(5).expect("it is not 0");

type Names<'a> = &'a (dyn Fn(Label) -> Option<String> + Sync);

/// What is known beside the log. By default nothing is, and a site is fitted to the log alone.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    source: Source<'a>,
    names: Option<Names<'a>>,
    unrun_jobs: u64,
    repeats: Option<NonZeroUsize>,
    seed: u64,
}

/// Where the site comes from.
#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Described(&'a Machine),
    Fitted(Fit<'a>),
}

/// The site that a report is about.
struct Site<'log> {
    machine: Machine,
    rivals: Vec<Rival>,
    /// How one that was fitted to the first half of the log does on the second.
    held_out: Option<Agreement>,
    /// Of the log under the site's own policy, if fitting the site has simulated that.
    schedule: Option<Schedule<'log>>,
}

impl Default for Report<'_> {
    fn default() -> Self {
        Self {
            source: Source::Fitted(Fit::default()),
            names: None,
            unrun_jobs: 0,
            repeats: None,
            seed: 0,
        }
    }
}

impl<'a> Report<'a> {
    /// Gives the names of users, queues, accounts and programs. Without them a fitted site has no
    /// partitions and no limits, and users are known by their labels' numbers.
    #[must_use]
    pub fn with_names(self, names: &'a (dyn Fn(Label) -> Option<String> + Sync)) -> Self {
        Self { names: Some(names), ..self }
    }

    /// Uses a described site as it is, and fits none.
    #[must_use]
    pub fn on(self, machine: &'a Machine) -> Self {
        Self { source: Source::Described(machine), ..self }
    }

    /// Fits the site from what `fit` knows, such as its configuration or its size.
    #[must_use]
    pub fn with_fit(self, fit: Fit<'a>) -> Self {
        Self { source: Source::Fitted(fit), ..self }
    }

    /// Says how many more jobs were logged that never started or had not ended.
    #[must_use]
    pub fn with_unrun_jobs(self, unrun_jobs: u64) -> Self {
        Self { unrun_jobs, ..self }
    }

    /// Sets how many runs of each policy the confidence intervals rest on. By default it is 5, or 3 or
    /// 4 if those already give the change in the mean wait to within 3% of it.
    #[must_use]
    pub fn with_repeats(self, repeats: NonZeroUsize) -> Self {
        Self { repeats: Some(repeats), ..self }
    }

    /// Sets the seed of the repeats and the predictors.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Studies `log`, whose jobs are in submit order. The time goes on some tens of simulations,
    /// and on learning runtimes once in each repeat.
    ///
    /// # Errors
    /// No jobs to fit a site to, a job that cannot be simulated, and a cancellation.
    pub fn run<'log>(
        &self,
        log: &'log [Job],
        watcher: &dyn Watcher,
    ) -> Result<Findings<'log>, Error> {
        self.run_and_inspect(log, watcher, |_, _| Ok(()))
    }

    /// The same, and shows `inspect` each schedule of the log as it is that the gains rest on.
    ///
    /// # Errors
    /// Those of [`run`](Self::run), and what `inspect` returns.
    pub fn run_and_inspect<'log, E: From<Error> + Send>(
        &self,
        log: &'log [Job],
        watcher: &dyn Watcher,
        inspect: impl Fn(&Contender, &Schedule<'_>) -> Result<(), E> + Sync,
    ) -> Result<Findings<'log>, E> {
        let params = LearnedParams::default().with_seed(self.seed);
        let learned = Learned::new(params).map_err(Error::from)?;
        let (site, as_logged) =
            join(|| self.site(log, watcher), || AsLogged::learn(log, &learned, watcher));
        let Site { mut machine, rivals, held_out, schedule } = site?;
        let mut jobs = log.to_vec();
        infer_requests(&mut jobs, &machine);
        let replay = Replay::new(Settings::on(machine.clone()))
            .with_repeats(self.repeats.unwrap_or(USUAL_REPEATS))
            .with_seed(self.seed)
            .with_learned(learned);
        let runner = Runner::new(&replay, &jobs, &[], watcher)?;
        let (schedule, waited) = join(
            || schedule.map_or_else(|| runner.run(&Contender::SITE, &jobs), Ok),
            || {
                let mut progress = watcher.begin("finding why jobs waited");
                progress.report(0, 1).map(|()| why_jobs_waited(&jobs, &machine))
            },
        );
        let (schedule, mut waited) = (schedule?, waited.map_err(Error::from)?);
        let as_logged = as_logged?;
        let agreement = Agreement::of(&schedule);
        let suspects = Suspect::of(&schedule, &agreement, &waited);
        let mut rejections = BTreeMap::new();
        for (_, reason) in schedule.rejections() {
            *rejections.entry(reason).or_default() += 1;
        }

        let obstacle = match self.source {
            Source::Described(_) => Obstacle::of(&jobs, &agreement),
            Source::Fitted(fit) => {
                fit.obstacle(&jobs, &machine, &agreement).map_err(Error::from)?
            }
        };
        let has_real_priorities =
            !matches!(self.source, Source::Fitted(fit) if !fit.has_configuration());
        let (mut candidate, mut choice) = (None, None);
        if obstacle.is_none()
            && has_real_priorities
            && machine.site().priority.site_factor.is_none()
        {
            match Candidate::choose(&runner, &machine, &jobs, &as_logged)? {
                Ok(chosen) => machine = candidate.insert(chosen).machine.clone(),
                Err(obstacle) => {
                    let usual = FactorChoice::untested(&machine.site().priority, obstacle);
                    machine = with_rule(&machine, choice.insert(usual).rule)?;
                }
            }
        }
        let study = Study {
            runner: &runner,
            machine: &machine,
            rivals: &rivals,
            jobs: &jobs,
            candidate: candidate.as_ref(),
            may_stop_early: self.repeats.is_none(),
        };
        let (studied, forecasts) = join(
            || match obstacle {
                Some(obstacle) => Ok(Err(obstacle)),
                None => study.run(schedule, |user| self.name(user), &inspect).map(Ok),
            },
            || ForecastQuality::of(log, &as_logged, self.seed, watcher),
        );
        let gains = studied?.map(|(gains, judged)| {
            choice = judged.or(choice.take());
            gains
        });
        waited.sort_by(|a, b| b.total().total_cmp(&a.total()));
        let mut findings = Findings {
            machine,
            gains,
            has_real_priorities,
            choice,
            caveats: Vec::new(),
            agreement,
            held_out: held_out.filter(|held_out| held_out.jobs > 0),
            suspects,
            rejections,
            why_jobs_waited: waited,
            waste: WasteSummary::of(log, |label| self.name(label)),
            forecasts: forecasts?,
        };
        findings.caveats = self.caveats(&findings, log.len());
        Ok(findings)
    }

    fn site<'log>(&self, log: &'log [Job], watcher: &dyn Watcher) -> Result<Site<'log>, Error> {
        let fit = match self.source {
            Source::Described(machine) => {
                let machine = machine.clone();
                return Ok(Site { machine, rivals: Vec::new(), held_out: None, schedule: None });
            }
            Source::Fitted(fit) => self.names.map_or(fit, |names| fit.with_names(names)),
        };
        let (fitted, held_out) = join(
            || fit.run_and_keep_schedule(log, &mut *watcher.begin("fitting the site")),
            || fit.hold_out(log, &mut *watcher.begin("fitting its first half")),
        );
        let (Fitted { machine, rivals, .. }, schedule) = fitted?;
        Ok(Site { machine, rivals, held_out: held_out?, schedule })
    }

    fn name(&self, label: Label) -> String {
        self.names.and_then(|names| names(label)).unwrap_or_else(|| label.get().to_string())
    }
}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").field("source", &self.source).finish_non_exhaustive()
    }
}

#[cfg(feature = "parallel")]
use rayon::join;

#[cfg(not(feature = "parallel"))]
fn join<A, B>(first: impl FnOnce() -> A, second: impl FnOnce() -> B) -> (A, B) {
    (first(), second())
}
