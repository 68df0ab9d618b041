//! What one round of `watch` found and did.

use std::fmt::{self, Display};

use jiff::Timestamp;
use planner::slurm::FactorPlan;
use runtime_ml::live::Accuracy;
use sched_sim::site::FactorRule;
use serde::Serialize;

use super::cluster::Cluster;
use crate::units::{count, percent};

/// How many changes a line of text names.
const NAMED: usize = 3;

#[derive(Default, Serialize)]
pub(super) struct Round {
    pub(super) time: i64,
    pub(super) waiting: usize,
    pub(super) running: usize,
    /// These four are since the state was begun.
    pub(super) finished: u64,
    pub(super) runtimes: Score,
    pub(super) limits: Score,
    pub(super) waits: Score,
    /// `None` where priorities cannot work.
    pub(super) priorities: Option<Priorities>,
    /// Ours, without that of Slurm's commands.
    pub(super) cpu_seconds: f64,
}

#[derive(Default, Serialize)]
pub(super) struct Score {
    pub(super) jobs: u64,
    /// The geometric mean of the factor by which a forecast missed.
    factor: Option<f64>,
    covered: Option<f64>,
    #[serde(skip)]
    pub(super) sums: Accuracy,
}

#[derive(Default, Serialize)]
pub(super) struct Priorities {
    pub(super) applied: bool,
    factor: Option<FactorRule>,
    /// These count an array as one job.
    pub(super) eligible: usize,
    pub(super) advanced: usize,
    pub(super) left_alone: usize,
    /// Those that Slurm has refused to update, in this round or lately.
    pub(super) refused: usize,
    pub(super) changes_needed: usize,
    /// Those that were made, or would have been.
    pub(super) changes: Vec<Change>,
}

#[derive(Serialize)]
pub(super) struct Change {
    job: u32,
    site_factor: i64,
}

impl From<Accuracy> for Score {
    fn from(sums: Accuracy) -> Self {
        Self { jobs: sums.jobs, factor: sums.mean_factor(), covered: sums.coverage(), sums }
    }
}

impl Round {
    pub(super) fn of(cluster: &Cluster) -> Self {
        let (live, tally) = (&cluster.live, cluster.live.tally());
        Self {
            time: cluster.time.whole(),
            waiting: live.active_jobs() - live.running_jobs(),
            running: live.running_jobs(),
            finished: tally.finished,
            runtimes: tally.runtimes.into(),
            limits: tally.limits.into(),
            waits: tally.waits.into(),
            ..Self::default()
        }
    }
}

impl Priorities {
    pub(super) fn of(
        plan: &FactorPlan,
        most: usize,
        applied: bool,
        refused: &[u32],
        rule: FactorRule,
    ) -> Self {
        let changes = &plan.reordering.changes;
        let first = changes.iter().take(most).filter(|it| !refused.contains(&it.job));
        Self {
            applied,
            factor: Some(rule),
            eligible: plan.eligible,
            advanced: plan.reordering.advanced,
            left_alone: plan.left_alone,
            refused: plan.refused + refused.len(),
            changes_needed: changes.len(),
            changes: first.map(|it| Change { job: it.job, site_factor: it.to }).collect(),
        }
    }
}

impl Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = Timestamp::from_second(self.time).unwrap_or_default();
        let (waiting, running) = (count(self.waiting), count(self.running));
        write!(
            f,
            "{time} {waiting} waiting, {running} running, {} learned.",
            count(self.finished)
        )?;
        for (what, score) in [("Runtimes", &self.runtimes), ("Waits", &self.waits)] {
            let Some((factor, covered)) = score.factor.zip(score.covered) else { continue };
            write!(f, " {what} miss by ×{factor:.2}")?;
            if let Some(limits) = self.limits.factor.filter(|_| what == "Runtimes") {
                write!(f, " (limits ×{limits:.2})")?;
            }
            write!(f, ", {} within bound.", percent(covered))?;
        }
        self.priorities.as_ref().map_or(Ok(()), |priorities| priorities.fmt(f))
    }
}

impl Display for Priorities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.changes.is_empty() {
            f.write_str(" No change of order.")?;
        } else {
            let verb = if self.applied { "Set" } else { "Would set" };
            let named = self.changes.iter().take(NAMED);
            let mut named: Vec<_> =
                named.map(|it| format!("{}={}", it.job, it.site_factor)).collect();
            named.extend((self.changes.len() > NAMED).then(|| "…".into()));
            let [made, needed, advanced, eligible] =
                [self.changes.len(), self.changes_needed, self.advanced, self.eligible].map(count);
            write!(f, " {verb} {made} of {needed} factors ({})", named.join(", "))?;
            write!(f, " to move up {advanced} of {eligible} jobs.")?;
        }
        if self.left_alone > 0 {
            write!(f, " Others' factors left alone: {}.", count(self.left_alone))?;
        }
        if self.refused > 0 {
            write!(f, " Refused by Slurm: {}.", count(self.refused))?;
        }
        Ok(())
    }
}
