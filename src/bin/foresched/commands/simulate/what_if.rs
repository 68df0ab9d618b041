//! Descriptions of a site, compared with the first.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt::{self, Display};
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use predict_core::jobs::Job;
use sched_sim::Machine;
use sched_sim::fit::{Agreement, pools_grown_in_gpus_alone};
use sched_sim::metrics::compare;
use serde::Serialize;
use trace_formats::text::printable;

use super::{Breakdown, Changes, ClassChange, Contender, Figures, Plan, class_table, relative};
use crate::commands::site::closeness;
use crate::table::Table;
use crate::units::count;

pub(super) const REPEATS: NonZeroUsize = NonZeroUsize::new(5).expect("it is not 0");

#[derive(Serialize)]
pub(super) struct WhatIf {
    baseline: String,
    repeats: usize,
    /// The jobs that every site can run, which are the ones compared.
    jobs: usize,
    /// How many the baseline rejects.
    rejected: usize,
    /// Of the baseline under its own policy, if the log has waits and was replayed as it is.
    agreement: Option<Agreement>,
    changes: Vec<Alternative>,
}

#[derive(Serialize)]
struct Alternative {
    site: String,
    #[serde(flatten)]
    contender: Contender,
    rejected: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    grown_in_gpus_alone: Vec<String>,
    #[serde(flatten)]
    changes: Changes,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    breakdown: Vec<ClassChange>,
}

impl WhatIf {
    pub(super) fn run(
        plan: Plan<'_>,
        sites: &[(String, Machine)],
        jobs: &[Job],
        is_as_logged: bool,
    ) -> Result<Self> {
        // A site that turns away the jobs which wait longest must not look better for it.
        let mut left_out = HashSet::new();
        let mut reject = |(_, machine): &(String, Machine)| {
            let rejected =
                jobs.iter().zip(machine.rejections(jobs)).filter(|(_, why)| why.is_some());
            rejected.map(|(job, _)| left_out.insert(job.submission.id)).count()
        };
        let rejected: Vec<usize> = sites.iter().map(&mut reject).collect();
        ensure!(
            left_out.len() < jobs.len(),
            "no job can run on all of these sites; simulate each alone to see why"
        );
        // Nor may those jobs load the sites that can run them.
        let mut common = Cow::Borrowed(jobs);
        if !left_out.is_empty() {
            common.to_mut().retain(|job| !left_out.contains(&job.submission.id));
        }

        let settings = |site: usize| {
            let mut settings = plan.rules.settings.clone();
            settings.machine = Some(sites[site].1.clone());
            settings
        };
        let is_checked = is_as_logged
            && plan.contenders.contains(&Contender::SITE)
            && jobs.iter().any(|job| job.outcome.wait.is_some());
        let whole = is_checked.then(|| plan.rules.run_on(settings(0), Contender::SITE, jobs));
        let agreement = whole.transpose()?.map(|schedule| Agreement::of(&schedule));

        let on_each_site = |&contender| (0..sites.len()).map(move |site| (site, contender));
        let entrants: Vec<_> = plan.contenders.iter().flat_map(on_each_site).collect();
        let runs =
            compare(&common, &entrants, plan.repeats, plan.seed, |&(site, contender), _, jobs| {
                let schedule = plan.rules.run_on(settings(site), contender, jobs)?;
                anyhow::Ok(Figures::of(&schedule, |job: &Job| plan.rules.is_scored(job)))
            })?;

        let others = entrants.iter().enumerate().filter(|(_, (site, _))| *site > 0);
        let changes = others.map(|(place, &(site, contender))| {
            let pair = [&runs[place - site][..], &runs[place]];
            let breakdown = plan.breakdowns.iter().flat_map(|breakdown| match breakdown {
                Breakdown::Size => {
                    ClassChange::between(pair, |run| &run.by_size, ToString::to_string)
                }
                Breakdown::Length => {
                    ClassChange::between(pair, |run| &run.by_length, ToString::to_string)
                }
                Breakdown::Partition => {
                    ClassChange::between(pair, |run| &run.by_partition, String::clone)
                }
                Breakdown::Cause => Vec::new(),
            });
            Alternative {
                site: sites[site].0.clone(),
                contender,
                rejected: rejected[site],
                grown_in_gpus_alone: pools_grown_in_gpus_alone(
                    sites[0].1.site(),
                    sites[site].1.site(),
                ),
                changes: Changes::between(pair[0], pair[1]),
                breakdown: breakdown.collect(),
            }
        });
        Ok(Self {
            baseline: sites[0].0.clone(),
            repeats: plan.repeats.get(),
            jobs: runs[0][0].metrics.jobs,
            rejected: rejected[0],
            agreement: agreement.filter(|agreement| agreement.jobs > 0),
            changes: changes.collect(),
        })
    }
}

impl Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (baseline, jobs) = (printable(&self.baseline), count(self.jobs));
        match self.repeats {
            1 => writeln!(f, "{jobs} jobs, in one run on each site; --repeats gives intervals.")?,
            runs => writeln!(
                f,
                "{jobs} jobs. Means of {runs} paired runs, with 95% confidence intervals."
            )?,
        }
        if let Some(agreement) = &self.agreement {
            writeln!(f, "On {baseline}: {}", closeness(agreement))?;
            if !agreement.is_close() {
                writeln!(
                    f,
                    "That is not a match, so what follows is true of the descriptions only."
                )?;
            }
        }
        for Alternative { site, contender, rejected, grown_in_gpus_alone, changes, breakdown } in
            &self.changes
        {
            writeln!(f, "\nFrom {baseline} to {}, under {contender}", printable(site))?;
            if self.rejected + rejected > 0 {
                let (before, after) = (count(self.rejected), count(*rejected));
                writeln!(
                    f,
                    "Jobs rejected: {before} before, {after} after. They are left out of both."
                )?;
            }
            for pool in grown_in_gpus_alone {
                writeln!(
                    f,
                    "Pool {} has more GPUs but no more CPUs. A fitted pool has only the CPUs that were in use, \
                     so they may hold the gain down; scale both.",
                    printable(pool)
                )?;
            }
            let mut table = Table::new(1, ["", "before", "after", "change", ""]);
            for (name, change, spell) in changes.rows() {
                let verdict = match change.by.margin.map(|_| change.direction()) {
                    Some(Ordering::Less) => "better",
                    Some(Ordering::Greater) => "worse",
                    Some(Ordering::Equal) => "no clear change",
                    None => "",
                };
                table.row([
                    name.into(),
                    spell(change.before),
                    spell(change.after),
                    relative(change),
                    verdict.into(),
                ]);
            }
            writeln!(f, "{table}")?;
            if !breakdown.is_empty() {
                writeln!(f, "\n{}", class_table("class", breakdown))?;
            }
        }
        Ok(())
    }
}
