//! Descriptions of a site, compared with the first.

use std::borrow::Cow;
use std::collections::HashSet;

use predict_core::jobs::{Job, Label};
use sched_sim::Machine;
use sched_sim::fit::{Agreement, pools_grown_in_gpus_alone};
use sched_sim::metrics::{Change, compare};

use super::paired::RunFigures;
use super::replay::Runner;
use super::{Changes, ClassChange, Contender, Replay, WhoPays};
use crate::{Error, Watcher};

/// What would change from one site to others.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SiteComparison {
    /// The name of the first site.
    pub baseline: String,
    /// How many paired runs the figures rest on.
    pub repeats: usize,
    /// How many jobs every site can run. Only those are simulated.
    pub jobs: usize,
    /// How many jobs the baseline rejects.
    pub rejected: usize,
    /// How near the baseline comes to the logged waits. `None` unless the log has waits, is
    /// replayed as it is, and [`Contender::SITE`] is among the contenders.
    pub agreement: Option<Agreement>,
    /// For each contender in turn, one for each other site.
    pub changes: Vec<SiteChange>,
}

/// What would change from the baseline to one other site, under one contender.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct SiteChange {
    /// The other site's name.
    pub site: String,
    /// What ran on both.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub contender: Contender,
    /// How many jobs the other site rejects.
    pub rejected: usize,
    /// The pools that have more GPUs but no more CPUs, which may hold the gain down.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub grown_in_gpus_alone: Vec<String>,
    /// Of all the jobs.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub changes: Changes,
    /// Of each class in the replay's breakdowns.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub breakdown: Vec<ClassChange>,
    /// Who gains, and who pays.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub who: WhoPays,
    /// For a change of capacity, if the log has users and starts.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub both_ways: Option<BothWays>,
}

/// A change in the mean wait under two views of users.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BothWays {
    /// If users submit when they did, whatever happens. Near capacity this overstates any change.
    pub as_logged: Change,
    /// If they [wait for their results](sched_sim::Feedback), which shrinks any change.
    pub with_feedback: Change,
}

impl Replay {
    /// Runs every contender on each of the named `sites`, in place of the replay's own machine, and
    /// compares the others with the first. `user_name` gives what to call each user.
    ///
    /// # Errors
    /// Fewer than two sites, no contender, no job that every site can run, and those of
    /// [`compare`](Self::compare).
    pub fn compare_sites(
        &self,
        jobs: &[Job],
        sites: &[(String, Machine)],
        contenders: &[Contender],
        user_name: &dyn Fn(Label) -> String,
        watcher: &dyn Watcher,
    ) -> Result<SiteComparison, Error> {
        let ([(baseline, first), _, ..], [_, ..]) = (sites, contenders) else {
            return Err(Error::NothingToCompare);
        };
        let runner = Runner::new(self, jobs, contenders, watcher)?;
        let (common, rejected) = common_jobs(jobs, sites)?;
        let settings = |site: usize| {
            let mut settings = self.settings.clone();
            settings.machine = Some(sites[site].1.clone());
            settings
        };
        let mut agreement = None;
        if self.is_as_logged
            && contenders.contains(&Contender::SITE)
            && jobs.iter().any(|job| job.outcome.wait.is_some())
        {
            agreement = Some(Agreement::of(&runner.run_on(settings(0), &Contender::SITE, jobs)?));
        }

        let on_each_site = |contender| (0..sites.len()).map(move |site| (site, contender));
        let entrants: Vec<_> = contenders.iter().flat_map(on_each_site).collect();
        let run_all = |runner: &Runner<'_>| {
            compare(&common, &entrants, self.repeats, self.seed, |&(site, contender), _, jobs| {
                let schedule = runner.run_on(settings(site), contender, jobs)?;
                Ok::<_, Error>(RunFigures::of(&schedule, |job| runner.is_scored(job)))
            })
        };
        let runs = run_all(&runner)?;
        let other_way = Self { has_feedback: !self.has_feedback, ..self.clone() };
        let other_runs = match sites.iter().any(|(_, machine)| differs_in_capacity(first, machine))
        {
            true => match run_all(&Runner::new(&other_way, jobs, contenders, watcher)?) {
                Err(Error::Simulation(sched_sim::Error::NoFeedback(_))) => None,
                runs => Some(runs?),
            },
            false => None,
        };

        let mut changes = Vec::new();
        for (contender, baseline) in contenders.iter().zip((0..).step_by(sites.len())) {
            for (site, (name, machine)) in sites.iter().enumerate().skip(1) {
                let (before, after) = (&runs[baseline], &runs[baseline + site]);
                let both_ways = other_runs
                    .as_ref()
                    .filter(|_| differs_in_capacity(first, machine))
                    .map(|other| {
                        let [mut as_logged, mut with_feedback] = [&runs, other].map(|runs| {
                            Changes::between(&runs[baseline], &runs[baseline + site]).mean_wait
                        });
                        if self.has_feedback {
                            std::mem::swap(&mut as_logged, &mut with_feedback);
                        }
                        BothWays { as_logged, with_feedback }
                    });
                let classes =
                    self.breakdowns.iter().flat_map(|&by| ClassChange::by(by, before, after));
                changes.push(SiteChange {
                    site: name.clone(),
                    contender: contender.clone(),
                    rejected: rejected[site],
                    grown_in_gpus_alone: pools_grown_in_gpus_alone(first.site(), machine.site()),
                    changes: Changes::between(before, after),
                    breakdown: classes.collect(),
                    who: WhoPays::between(before, after, user_name),
                    both_ways,
                });
            }
        }
        Ok(SiteComparison {
            baseline: baseline.clone(),
            repeats: self.repeats.get(),
            jobs: runs[0][0].metrics.jobs,
            rejected: rejected[0],
            agreement: agreement.filter(|agreement| agreement.jobs > 0),
            changes,
        })
    }
}

fn differs_in_capacity(one: &Machine, other: &Machine) -> bool {
    let [one, other] = [one, other].map(|machine| {
        let site = machine.site();
        (
            &site.nodes,
            &site.outages,
            &site.reservations,
            Vec::from_iter(site.partitions.iter().map(|own| &own.nodes)),
        )
    });
    one != other
}

/// The jobs that every site can run, and how many each site rejects. A site that turns away the jobs
/// which wait longest must not look better for it, nor may those jobs load the other sites.
fn common_jobs<'a>(
    jobs: &'a [Job],
    sites: &[(String, Machine)],
) -> Result<(Cow<'a, [Job]>, Vec<usize>), Error> {
    let (mut left_out, mut rejected) = (HashSet::new(), Vec::new());
    for (_, machine) in sites {
        let refused = jobs.iter().zip(machine.rejections(jobs)).filter(|(_, why)| why.is_some());
        let ids: Vec<_> = refused.map(|(job, _)| job.submission.id).collect();
        rejected.push(ids.len());
        left_out.extend(ids);
    }
    let mut common = Cow::Borrowed(jobs);
    if !left_out.is_empty() {
        common.to_mut().retain(|job| !left_out.contains(&job.submission.id));
    }
    if common.is_empty() { Err(Error::NoCommonJobs) } else { Ok((common, rejected)) }
}
