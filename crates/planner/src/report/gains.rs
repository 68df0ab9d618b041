//! What a site factor would change, and for whom.

use std::num::NonZeroUsize;

use predict_core::jobs::{Job, Label};
use sched_sim::fit::Rival;
use sched_sim::metrics::{Change, compare};
use sched_sim::site::{FactorRule, Weights};
use sched_sim::{Machine, Schedule, Settings};

use super::join;
use crate::Error;
use crate::compare::{Changes, Contender, Replay, RunFigures, Runner, WhoPays};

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

impl Gains {
    pub(super) fn simulate<E: From<Error> + Send>(
        runner: &Runner<'_>,
        machine: &Machine,
        rivals: &[Rival],
        jobs: &[Job],
        name: impl Fn(Label) -> String,
        inspect: impl Fn(&Contender, &Schedule<'_>) -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        let Replay { repeats, seed, .. } = *runner.replay;
        let run = |contender: &Contender, repeat: usize, jobs: &[Job]| {
            let schedule = runner.run_on(Settings::on(machine.clone()), contender, jobs)?;
            if repeat == 0 {
                inspect(contender, &schedule)?;
            }
            Ok::<_, E>(RunFigures::of(&schedule, |_| true))
        };
        let on_site = [Contender::SITE, Contender::SITE_PREDICTIVE, Contender::SITE_BY_LIMITS];
        let (on_site, (predictive, on_rivals)) = join(
            || compare(jobs, &on_site, repeats, seed, run),
            || {
                (
                    compare(jobs, &[Contender::PREDICTIVE], NonZeroUsize::MIN, seed, run),
                    by_limits_on(rivals, runner, jobs),
                )
            },
        );
        let (on_site, predictive, on_rivals) = (on_site?, predictive?, on_rivals?);
        let (site, by_forecasts, by_limits) = (&on_site[0], &on_site[1], &on_site[2]);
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
        Ok(Self {
            repeats: repeats.get(),
            range: [
                all().fold(own - margin, f64::min).max(-1.0),
                all().fold(own + margin, f64::max),
            ],
            factor: machine.site().priority.factor_rule(),
            site_predictive,
            without_forecasts: Changes::between(site, by_limits),
            by_forecasts: of_forecasts,
            predictive: Changes::between(site, &predictive[0]),
            who: WhoPays::between(site, by_forecasts, &name),
            rivals,
        })
    }
}

fn share(change: Change) -> f64 {
    change.relative.map_or(0.0, |by| by.mean)
}

/// On each rival, the change in the mean wait from a site factor that goes by the time limits.
fn by_limits_on(rivals: &[Rival], runner: &Runner<'_>, jobs: &[Job]) -> Result<Vec<Change>, Error> {
    let Replay { repeats, seed, .. } = *runner.replay;
    let pair = |rival: &Rival| {
        [Contender::SITE, Contender::SITE_BY_LIMITS].map(|policy| (rival.machine.clone(), policy))
    };
    let entrants: Vec<_> = rivals.iter().flat_map(pair).collect();
    let waits = compare(jobs, &entrants, repeats, seed, |(machine, contender), _, jobs| {
        Ok::<_, Error>(
            runner.run_on(Settings::on(machine.clone()), contender, jobs)?.metrics().wait.mean,
        )
    })?;
    let change =
        |pair: &[Vec<f64>]| Change::of(pair[0].iter().copied().zip(pair[1].iter().copied()));
    Ok(waits.chunks(2).map(change).collect())
}
