//! What a site factor would change, and for whom.

use predict_core::jobs::{Job, Label};
use sched_sim::fit::Rival;
use sched_sim::metrics::{Change, compare_until};
use sched_sim::site::{FactorRule, Weights};
use sched_sim::{Machine, Schedule, Settings};

use super::join;
use crate::Error;
use crate::compare::{Changes, Contender, Replay, RunFigures, Runner, WhoPays};
use crate::factor::{CONFIRMING_RUNS, Candidate, Evidence, FactorChoice};

/// Policies that put short and small jobs first, each against the site as it is.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Gains {
    /// How many paired runs the figures rest on.
    pub repeats: usize,
    /// The least and the greatest change in the mean wait, as shares. It covers chance, and the
    /// [`rivals`](Self::rivals).
    pub range: [f64; 2],
    /// The site factor that was simulated.
    pub factor: FactorRule,
    /// With a site factor from forecasts, which Slurm can run. This is the answer.
    pub site_predictive: Changes,
    /// With the same factor from the time limits alone.
    pub without_forecasts: Changes,
    /// The mean wait, from the factor by time limits to the factor by forecasts.
    pub by_forecasts: Change,
    /// Under a scheduler that also backfills by forecasts, and has no fair share or limits. It is run once.
    pub predictive: Changes,
    /// The answer for each class of jobs.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub who: WhoPays,
    /// The answer on other sites that explain the log about as well.
    pub rivals: Vec<RivalGain>,
}

/// What the site factor would change if the site's priorities were others.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RivalGain {
    /// Those priorities.
    pub priority: Weights,
    /// The change in the mean wait, as a share.
    pub mean_wait: f64,
}

/// By default the repeats stop once the change in the mean wait is known to within this share, though
/// never before so many runs: the interval of two can be narrow by luck.
const NARROW: f64 = 0.03;
const FEWEST_RUNS: usize = 3;

/// The runs that the gains rest on.
pub(super) struct Study<'a> {
    pub(super) runner: &'a Runner<'a>,
    pub(super) machine: &'a Machine,
    pub(super) rivals: &'a [Rival],
    pub(super) jobs: &'a [Job],
    /// The machine's site factor, if that is still to be judged.
    pub(super) candidate: Option<&'a Candidate<'a>>,
    pub(super) may_stop_early: bool,
}

/// What is kept of one run.
#[derive(Clone)]
struct Figures {
    of_all: RunFigures,
    /// Of the jobs that judge the candidate, if this run does.
    judging: Option<RunFigures>,
}

impl Study<'_> {
    /// The gains, and the verdict on the candidate. `as_it_is` is the site's own schedule of the jobs.
    pub(super) fn run<E: From<Error> + Send>(
        &self,
        as_it_is: Schedule<'_>,
        name: impl Fn(Label) -> String,
        inspect: impl Fn(&Contender, &Schedule<'_>) -> Result<(), E> + Sync,
    ) -> Result<(Gains, Option<FactorChoice>), E> {
        let Self { runner, machine, rivals, jobs, .. } = *self;
        let Replay { repeats, seed, .. } = *runner.replay;
        let judged_here = self.candidate.filter(|_| repeats >= CONFIRMING_RUNS);
        let figures = |contender: &Contender, repeat: usize, schedule: Schedule<'_>| {
            if repeat == 0 {
                inspect(contender, &schedule)?;
            }
            let judges = [Contender::SITE, Contender::SITE_PREDICTIVE].contains(contender);
            let judging = judged_here.filter(|_| judges).map(|it| it.figures(&schedule));
            Ok::<_, E>(Figures { of_all: RunFigures::of(&schedule, |_| true), judging })
        };
        let first = figures(&Contender::SITE, 0, as_it_is)?;
        let run = |contender: &Contender, repeat: usize, jobs: &[Job]| {
            if *contender == Contender::SITE && repeat == 0 {
                return Ok(first.clone());
            }
            let schedule = runner.run_on(Settings::on(machine.clone()), contender, jobs)?;
            figures(contender, repeat, schedule)
        };
        let judge = |site: &[Figures], by_forecasts: &[Figures]| {
            let [before, after] = [site, by_forecasts]
                .map(|runs| Vec::from_iter(runs.iter().filter_map(|run| run.judging.clone())));
            Some(judged_here?.judge(&before, &after))
        };
        let enough = |site: &[Figures], by_forecasts: &[Figures]| {
            let [before, after] = [site, by_forecasts]
                .map(|runs| runs.iter().map(|run| run.of_all.metrics.wait.mean));
            let is_confirmed = |it: FactorChoice| matches!(it.evidence, Evidence::Confirmed { .. });
            self.is_narrow(before, after) && judge(site, by_forecasts).is_none_or(is_confirmed)
        };
        let on_site = [Contender::SITE, Contender::SITE_PREDICTIVE, Contender::SITE_BY_LIMITS];
        let (on_site, (predictive, on_rivals)) = join(
            || {
                let mut progress = runner.watcher.begin("all the repeats");
                progress.report(0, repeats.get()).map_err(Error::from)?;
                compare_until(jobs, &on_site, repeats, seed, run, |runs| {
                    let (site, by_forecasts) = (&runs[0], &runs[1]);
                    progress.report(site.len(), repeats.get()).map_err(Error::from)?;
                    Ok(enough(site, by_forecasts))
                })
            },
            || join(|| run(&Contender::PREDICTIVE, 0, jobs), || self.by_limits_on_rivals()),
        );
        let (on_site, predictive, on_rivals) = (on_site?, predictive?, on_rivals?);
        let (site, by_forecasts, by_limits) = (&on_site[0], &on_site[1], &on_site[2]);
        let choice = match (judge(site, by_forecasts), self.candidate) {
            (None, Some(candidate)) => Some(candidate.confirm(runner)?),
            (choice, _) => choice,
        };
        let [site, by_forecasts, by_limits] = &[site, by_forecasts, by_limits]
            .map(|runs| Vec::from_iter(runs.iter().map(|run| run.of_all.clone())));
        let site_predictive = Changes::between(site, by_forecasts);
        let of_forecasts = Changes::between(by_limits, by_forecasts).mean_wait;

        // Learning takes most of a report's time, and forecasts add much the same on any of the sites.
        let gain = |(rival, by_limits): (&Rival, Change)| RivalGain {
            priority: rival.machine.site().priority.clone(),
            mean_wait: (1.0 + share(by_limits)) * (1.0 + share(of_forecasts)) - 1.0,
        };
        let rivals: Vec<RivalGain> = rivals.iter().zip(on_rivals).map(gain).collect();
        let own = share(site_predictive.mean_wait);
        let margin = site_predictive.mean_wait.relative.and_then(|by| by.margin).unwrap_or(0.0);
        let all = || rivals.iter().map(|rival| rival.mean_wait);
        let gains = Gains {
            repeats: site.len(),
            range: [
                all().fold(own - margin, f64::min).max(-1.0),
                all().fold(own + margin, f64::max),
            ],
            factor: machine.site().priority.factor_rule(),
            site_predictive,
            without_forecasts: Changes::between(site, by_limits),
            by_forecasts: of_forecasts,
            predictive: Changes::between(site, &[predictive.of_all]),
            who: WhoPays::between(site, by_forecasts, &name),
            rivals,
        };
        Ok((gains, choice))
    }

    /// On each rival, the change in the mean wait from a site factor that goes by the time limits.
    fn by_limits_on_rivals(&self) -> Result<Vec<Change>, Error> {
        let Replay { repeats, seed, .. } = *self.runner.replay;
        let pair = |rival: &Rival| {
            [Contender::SITE, Contender::SITE_BY_LIMITS]
                .map(|policy| (rival.machine.clone(), policy))
        };
        let entrants: Vec<_> = self.rivals.iter().flat_map(pair).collect();
        let run = |(machine, contender): &(Machine, Contender), _, jobs: &[Job]| {
            let schedule = self.runner.run_on(Settings::on(machine.clone()), contender, jobs)?;
            Ok::<_, Error>(schedule.metrics().wait.mean)
        };
        let enough = |waits: &[Vec<f64>]| {
            waits
                .chunks(2)
                .all(|pair| self.is_narrow(pair[0].iter().copied(), pair[1].iter().copied()))
        };
        let waits =
            compare_until(self.jobs, &entrants, repeats, seed, run, |waits| Ok(enough(waits)))?;
        let change =
            |pair: &[Vec<f64>]| Change::of(pair[0].iter().copied().zip(pair[1].iter().copied()));
        Ok(waits.chunks(2).map(change).collect())
    }

    fn is_narrow(
        &self,
        before: impl ExactSizeIterator<Item = f64>,
        after: impl Iterator<Item = f64>,
    ) -> bool {
        self.may_stop_early
            && before.len() >= FEWEST_RUNS
            && Change::of(before.zip(after))
                .relative
                .and_then(|by| by.margin)
                .is_some_and(|margin| margin <= NARROW)
    }
}

fn share(change: Change) -> f64 {
    change.relative.map_or(0.0, |by| by.mean)
}
