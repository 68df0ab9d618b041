//! What a site factor would change, and for whom.

use std::cmp::Reverse;
use std::num::NonZeroUsize;

use predict_core::jobs::{Job, Label};
use sched_sim::Schedule;
use sched_sim::metrics::{Change, compare};

use super::join;
use crate::Error;
use crate::compare::{
    Breakdown, Changes, ClassChange, Contender, JobClass, Replay, RunFigures, Runner,
};

/// Learning takes most of a report's time. So a log of more jobs is run only once under
/// `predictive`, which the answer does not rest on.
const MAX_JOBS_TO_REPEAT: usize = 100_000;

/// Policies that put short and small jobs first, each against the site as it is.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Gains {
    /// How many paired runs the figures rest on.
    pub repeats: usize,
    /// The same for [`predictive`](Self::predictive), which a very long log gets only once.
    pub predictive_repeats: usize,
    /// With a site factor from forecasts, which Slurm can run. This is the answer.
    pub site_predictive: Changes,
    /// With the same factor from the time limits alone.
    pub without_forecasts: Changes,
    /// The mean wait, from the factor by time limits to the factor by forecasts.
    pub by_forecasts: Change,
    /// Under a scheduler that also backfills by forecasts, and has no fair share or limits.
    pub predictive: Changes,
    /// The answer for each size of job.
    pub by_size: Vec<ClassChange>,
    /// The answer for each length of job.
    pub by_length: Vec<ClassChange>,
    /// The answer for each partition, the one with the most jobs first.
    pub by_partition: Vec<ClassChange>,
    /// The answer for each user, the one who is spared the most waiting in all first.
    pub by_user: Vec<ClassChange>,
}

impl Gains {
    pub(super) fn simulate<E: From<Error> + Send>(
        runner: &Runner<'_>,
        jobs: &[Job],
        name: impl Fn(Label) -> String,
        inspect: impl Fn(&Contender, &Schedule<'_>) -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        let Replay { repeats, seed, .. } = *runner.replay;
        let predictive_repeats =
            if jobs.len() > MAX_JOBS_TO_REPEAT { NonZeroUsize::MIN } else { repeats };
        let run = |contender: &Contender, repeat: usize, jobs: &[Job]| {
            let schedule = runner.run(contender, jobs)?;
            if repeat == 0 {
                inspect(contender, &schedule)?;
            }
            Ok::<_, E>(RunFigures::of(&schedule, |_| true))
        };
        let on_site = [Contender::SITE, Contender::SITE_PREDICTIVE, Contender::SITE_BY_LIMITS];
        let (on_site, predictive) = join(
            || compare(jobs, &on_site, repeats, seed, run),
            || compare(jobs, &[Contender::PREDICTIVE], predictive_repeats, seed, run),
        );
        let (on_site, predictive) = (on_site?, predictive?);
        let (site, by_forecasts, by_limits) = (&on_site[0], &on_site[1], &on_site[2]);

        let user = |label| JobClass::User(name(label));
        let mut by_user = ClassChange::between(site, by_forecasts, |run| &run.by_user, user);
        let in_all = |user: &ClassChange| user.mean_wait.by.mean * user.jobs as f64;
        by_user.sort_by(|a, b| in_all(a).total_cmp(&in_all(b)));
        let mut by_partition = ClassChange::by(Breakdown::Partition, site, by_forecasts);
        by_partition.sort_by_key(|partition| Reverse(partition.jobs));
        Ok(Self {
            repeats: repeats.get(),
            predictive_repeats: predictive_repeats.get(),
            site_predictive: Changes::between(site, by_forecasts),
            without_forecasts: Changes::between(site, by_limits),
            by_forecasts: Changes::between(by_limits, by_forecasts).mean_wait,
            predictive: Changes::between(site, &predictive[0]),
            by_size: ClassChange::by(Breakdown::Size, site, by_forecasts),
            by_length: ClassChange::by(Breakdown::Length, site, by_forecasts),
            by_partition,
            by_user,
        })
    }
}
