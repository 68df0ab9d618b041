//! Choosing a rule on a log's earlier jobs, and judging it on the later ones.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use predict_core::jobs::{Job, JobId, Label};
use rustc_hash::FxHashSet;
use sched_sim::fit::{Agreement, Obstacle};
use sched_sim::metrics::{Change, compare};
use sched_sim::site::FactorRule;
use sched_sim::{Machine, Schedule, Settings};

use super::{AsLogged, Evidence, FactorChoice, MOST_JOBS, latest, with_rule};
use crate::Error;
use crate::compare::{Changes, Contender, Estimates, PolicyChoice, RunFigures, Runner};

const RULES: [FactorRule; 4] = [
    FactorRule::URGENCY,
    FactorRule { strength: 0.75, ..FactorRule::BREVITY },
    FactorRule::BREVITY,
    FactorRule { strength: 3.0, ..FactorRule::BREVITY },
];
/// Only the latest jobs are simulated: the fewest of these that span enough time.
const WINDOWS: [usize; 3] = [20_000, 50_000, MOST_JOBS];
const CHOOSING_RUNS: NonZeroUsize = NonZeroUsize::new(2).expect("it is not 0");
pub(crate) const CONFIRMING_RUNS: NonZeroUsize = NonZeroUsize::new(5).expect("it is not 0");
/// Another rule must bring the mean wait below this share of the usual rule's, or it may be chance.
const CLEARLY_BETTER: f64 = 0.93;
/// Light users are the smallest, who together do this share of the work.
const LIGHT_WORK: f64 = 0.2;
/// The most that a rule may multiply light users' mean wait by, the wait weighed by work, and the longest wait.
const FAIR_PRICES: [f64; 3] = [1.05, 1.4, 1.4];

/// The rule that did best on the earlier jobs.
pub(crate) struct Candidate<'a> {
    rule: FactorRule,
    /// The site with that rule.
    pub(crate) machine: Machine,
    /// The earlier jobs and the later ones.
    jobs: &'a [Job],
    later: Scored,
}

/// The jobs by which a rule is judged.
struct Scored {
    ids: FxHashSet<JobId>,
    light_users: BTreeSet<Label>,
}

/// How one rule did on them.
struct Score {
    mean_wait: Change,
    /// In the order of [`FAIR_PRICES`].
    prices: [Change; 3],
}

impl<'a> Candidate<'a> {
    /// For a site that is known to match its jobs.
    pub(crate) fn choose(
        runner: &Runner<'_>,
        machine: &Machine,
        jobs: &'a [Job],
        forecasts: &AsLogged,
    ) -> Result<Result<Self, Obstacle>, Error> {
        let shortness = |jobs| {
            Obstacle::of(jobs, &Agreement::default())
                .filter(|it| matches!(it, Obstacle::TooShort { .. }))
        };
        let mut windows = WINDOWS.into_iter().map(|most| latest(jobs, most));
        let jobs =
            windows.find(|jobs| shortness(jobs).is_none()).unwrap_or(latest(jobs, MOST_JOBS));
        if let Some(obstacle) = shortness(jobs) {
            return Ok(Err(obstacle));
        }
        let (earlier, later) = jobs.split_at(jobs.len() / 2);

        // One set of forecasts is enough to choose by.
        let forecasts = forecasts.by_id(jobs, earlier.len());
        let estimates = Estimates::own("learned", move || forecasts.clone());
        let with_factor = Contender::new(PolicyChoice::SitePredictive, estimates);
        let mut entrants = vec![(Contender::SITE, machine.clone())];
        for rule in RULES {
            entrants.push((with_factor.clone(), with_rule(machine, rule)?));
        }
        let scored = Scored::new(earlier);
        let runs = scored.runs(runner, &entrants, earlier, CHOOSING_RUNS)?;

        let scores = runs[1..].iter().map(|after| scored.score(&runs[0], after));
        let fair =
            RULES.into_iter().zip(scores).filter(|(_, score)| score.is_fair(|price| ratio(*price)));
        let usual = machine.site().priority.factor_rule();
        let wait = |(rule, score): &(FactorRule, Score)| {
            ratio(score.mean_wait) * if *rule == usual { CLEARLY_BETTER } else { 1.0 }
        };
        let rule = fair.min_by(|a, b| wait(a).total_cmp(&wait(b))).map_or(usual, |best| best.0);
        Ok(Ok(Self { rule, machine: with_rule(machine, rule)?, jobs, later: Scored::new(later) }))
    }

    /// Judges it by runs of its own.
    pub(crate) fn confirm(&self, runner: &Runner<'_>) -> Result<FactorChoice, Error> {
        let entrants =
            [Contender::SITE, Contender::SITE_PREDICTIVE].map(|it| (it, self.machine.clone()));
        let runs = self.later.runs(runner, &entrants, self.jobs, CONFIRMING_RUNS)?;
        Ok(self.judge(&runs[0], &runs[1]))
    }

    /// What [`judge`](Self::judge) needs of a run.
    #[cfg(feature = "report")]
    pub(crate) fn figures(&self, schedule: &Schedule<'_>) -> RunFigures {
        self.later.figures(schedule)
    }

    /// Judges it by paired runs without it and with it.
    pub(crate) fn judge(&self, before: &[RunFigures], after: &[RunFigures]) -> FactorChoice {
        let score = self.later.score(before, after);
        let at_least =
            |price: &Change| ratio(*price) - price.relative.and_then(|by| by.margin).unwrap_or(0.0);
        let mean_wait = score.mean_wait;
        let evidence = match mean_wait.direction().is_lt() {
            false => Evidence::NoGain { mean_wait },
            true if score.is_fair(at_least) => Evidence::Confirmed { mean_wait },
            true => Evidence::TooCostly { mean_wait },
        };
        FactorChoice { rule: self.rule, evidence }
    }
}

impl Scored {
    fn new(jobs: &[Job]) -> Self {
        Self {
            ids: jobs.iter().map(|job| job.submission.id).collect(),
            light_users: light_users(jobs),
        }
    }

    fn figures(&self, schedule: &Schedule<'_>) -> RunFigures {
        RunFigures::of(schedule, |job| self.ids.contains(&job.submission.id))
    }

    fn runs(
        &self,
        runner: &Runner<'_>,
        entrants: &[(Contender, Machine)],
        jobs: &[Job],
        runs: NonZeroUsize,
    ) -> Result<Vec<Vec<RunFigures>>, Error> {
        compare(jobs, entrants, runs, runner.replay.seed, |(contender, machine), _, jobs| {
            Ok(self.figures(&runner.run_on(Settings::on(machine.clone()), contender, jobs)?))
        })
    }

    fn score(&self, before: &[RunFigures], after: &[RunFigures]) -> Score {
        let light_wait = |run: &RunFigures| {
            let light = run.by_user.iter().filter(|(user, _)| self.light_users.contains(user));
            light.map(|(_, &(wait, jobs))| wait * jobs as f64).sum()
        };
        let of_light_users =
            Change::of(before.iter().map(light_wait).zip(after.iter().map(light_wait)));
        let changes = Changes::between(before, after);
        Score {
            mean_wait: changes.mean_wait,
            prices: [of_light_users, changes.wait_by_work, changes.longest_wait],
        }
    }
}

impl Score {
    fn is_fair(&self, ratio: impl Fn(&Change) -> f64) -> bool {
        self.prices.iter().zip(FAIR_PRICES).all(|(price, most)| ratio(price) <= most)
    }
}

fn ratio(change: Change) -> f64 {
    change.relative.map_or(1.0, |by| 1.0 + by.mean)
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
