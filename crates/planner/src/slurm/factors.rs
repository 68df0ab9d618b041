//! Which site factors to set, and which of those that are set are ours to change.

use std::collections::{BTreeMap, HashMap, HashSet};

use predict_core::jobs::{Phase, Seconds};
use runtime_ml::live::Live;
use sched_sim::policy::{FactorChange, Reordering, SiteFactor, WaitingJob};
use sched_sim::site::Weights;
use trace_formats::slurm::Settings;
use trace_formats::slurm::sprio::Priority;
use trace_formats::slurm::squeue::Queue;

use super::order::{Placing, keep_order};

/// How long a job is left alone after Slurm has refused to update it.
const REST_AFTER_REFUSAL: Seconds = Seconds::new(900);

/// The site factors that we have set, by the number of the job or array.
///
/// In each round, [`plan`](Self::plan) the changes, [`record`](Self::record) those to be made, store
/// the journal, and only then tell Slurm. A crash then leaves no factor that cannot be taken back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Journal {
    own: BTreeMap<u32, OwnFactor>,
    /// When Slurm last refused to update each job that still waits.
    #[cfg_attr(feature = "serde", serde(skip))]
    refused: BTreeMap<u32, Seconds>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct OwnFactor {
    /// Tells the job from a later one with its number.
    user_id: u32,
    /// The job has one of these two, since the update may not have been made.
    before: i64,
    after: i64,
}

/// The changes of site factors that would put short and small jobs first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FactorPlan {
    /// The changes, the most pressing first.
    pub reordering: Reordering,
    /// How many jobs or arrays could start.
    pub eligible: usize,
    /// How many of those are left alone, since someone else has set their factor or priority.
    pub left_alone: usize,
    /// How many more are left alone for now, since Slurm has refused to update them.
    pub refused: usize,
    owners: HashMap<u32, u32>,
}

/// The weights of a running Slurm that a site factor is scaled to.
pub fn weights(settings: &Settings) -> Weights {
    let mut weights = Weights::default();
    (weights.age, weights.fair_share, weights.size) =
        (settings.age_weight, settings.fair_share_weight, settings.size_weight);
    weights
}

impl Journal {
    /// The jobs and arrays that have a factor of ours.
    pub fn jobs(&self) -> impl ExactSizeIterator<Item = u32> {
        self.own.keys().copied()
    }

    /// Works out the factor of each job or array in `priorities`, by the function that the policy
    /// `site-predictive` simulates. The order that people have set is kept: a job with a positive nice
    /// gets no factor, and none passes a job that an administrator has lifted. `live` has followed `queue`, which is that of `now`.
    pub fn plan(
        &mut self,
        live: &Live,
        now: Seconds,
        weights: &Weights,
        queue: &Queue,
        priorities: &[Priority],
    ) -> FactorPlan {
        self.forget_others(queue, priorities);
        let mut factor = SiteFactor::new(weights);
        factor.record_wait(live.tally().longest_wait);

        // The tasks of an array may share a number, and the first stands for them.
        let mut waiting = HashMap::new();
        for (record, listing) in queue.jobs().filter(|(record, _)| record.phase == Phase::Waiting) {
            waiting.entry(listing.number).or_insert((record, listing));
        }
        let mut changes = HashMap::<u32, (FactorChange, i64)>::new();
        let (mut foreign, mut owners) = (HashMap::new(), HashMap::new());
        for &Priority { job, total, site_factor, is_fixed, nice, .. } in priorities {
            // A job that came after the look at the queue waits for the next look.
            let Some(&(record, listing)) = waiting.get(&job) else { continue };
            if is_fixed || self.is_foreign(listing.whole, listing.user_id, site_factor) {
                foreign.insert(listing.whole, is_fixed || site_factor > 0 || nice < 0);
            }
            let wanted = factor.of(&WaitingJob {
                wait: now - record.submission.earliest_start(),
                forecast: live.latest_forecast(&record.id),
                limit: record.submission.limit().unwrap_or(Seconds::NEVER),
                cpus: record.submission.procs,
            });
            let (job, priority) = (listing.whole, total - site_factor);
            let change = FactorChange { job, priority, from: site_factor, to: wanted.into() };
            // A job in several partitions, or an array in several parts, goes by its best.
            let best = changes.entry(job).or_insert((change, nice));
            if change.priority > best.0.priority {
                *best = (change, nice);
            }
            owners.insert(job, listing.user_id);
        }
        let present: HashSet<u32> = waiting.values().map(|(_, listing)| listing.whole).collect();
        self.refused.retain(|job, _| present.contains(job));
        let is_resting =
            |job| self.refused.get(job).is_some_and(|&time| now < time + REST_AFTER_REFUSAL);
        let refused =
            changes.keys().filter(|job| is_resting(job) && !foreign.contains_key(job)).count();
        let placed = changes.iter().map(|(job, &(change, nice))| {
            let placing = match (foreign.get(job), nice) {
                (Some(&is_lifted), _) => Placing::Fixed { is_lifted },
                _ if is_resting(job) => Placing::Fixed { is_lifted: nice < 0 },
                (None, 1..) => Placing::Nice,
                (None, 0) => Placing::Nothing,
                (None, _) => Placing::Boosted,
            };
            (change, placing)
        });
        let mut placed: Vec<_> = placed.collect();
        keep_order(&mut placed);
        let changes: Vec<_> = placed.into_iter().map(|(change, _)| change).collect();
        let (eligible, left_alone) = (changes.len(), foreign.len());
        FactorPlan { reordering: Reordering::of(&changes), eligible, left_alone, refused, owners }
    }

    /// Slurm has refused to update this job, so plans leave it alone for a quarter of an hour. Returns
    /// whether that is the first time.
    pub fn note_refusal(&mut self, job: u32, now: Seconds) -> bool {
        self.refused.insert(job, now).is_none()
    }

    /// Enters the first `most` changes of a plan as ours, and returns them to be made.
    pub fn record<'a>(&mut self, plan: &'a FactorPlan, most: usize) -> &'a [FactorChange] {
        let changes = &plan.reordering.changes[..most.min(plan.reordering.changes.len())];
        for &FactorChange { job, from, to, .. } in changes {
            if let Some(&user_id) = plan.owners.get(&job) {
                self.own.insert(job, OwnFactor { user_id, before: from, after: to });
            }
        }
        changes
    }

    /// These recorded changes were certainly not made, so a job that had no factor still has none.
    pub fn retract(&mut self, unmade: &[FactorChange]) {
        self.forget(unmade.iter().filter(|change| change.from == 0).map(|change| change.job));
    }

    /// Forgets jobs whose factors have been set back to 0.
    pub fn forget(&mut self, jobs: impl IntoIterator<Item = u32>) {
        for job in jobs {
            self.own.remove(&job);
        }
    }

    /// Forgets the jobs that have ended, and those whose factors someone else has set since.
    ///
    /// The factors of running and held jobs cannot be seen. They are taken to be ours still, since
    /// they would count again after a requeue.
    pub fn forget_others(&mut self, queue: &Queue, priorities: &[Priority]) {
        if self.own.is_empty() {
            return;
        }
        let factors: HashMap<u32, i64> =
            priorities.iter().map(|priority| (priority.job, priority.site_factor)).collect();
        let (mut present, mut foreign) = (HashSet::new(), HashSet::new());
        for (_, job) in queue.jobs().filter(|(record, _)| record.end().is_none()) {
            if self.own.get(&job.whole).is_some_and(|own| own.user_id == job.user_id) {
                present.insert(job.whole);
                let factor = factors.get(&job.number).copied().unwrap_or(0);
                if self.is_foreign(job.whole, job.user_id, factor) {
                    foreign.insert(job.whole);
                }
            }
        }
        self.own.retain(|whole, _| present.contains(whole) && !foreign.contains(whole));
    }

    /// Forgets the jobs that are seen to have no factor, as after an update that Slurm refused.
    pub fn forget_unset(&mut self, queue: &Queue, priorities: &[Priority]) {
        let unset: HashSet<u32> =
            priorities.iter().filter(|it| it.site_factor == 0).map(|it| it.job).collect();
        let active = queue.jobs().filter(|(record, _)| record.end().is_none());
        let may_have_one: HashSet<u32> = active
            .filter(|(_, job)| !unset.contains(&job.number))
            .map(|(_, job)| job.whole)
            .collect();
        self.own.retain(|whole, _| may_have_one.contains(whole));
    }

    /// Whether a job's factor was set by someone else. A factor of 0 is nobody's.
    fn is_foreign(&self, whole: u32, user_id: u32, factor: i64) -> bool {
        let is_ours =
            |own: &OwnFactor| own.user_id == user_id && [own.before, own.after].contains(&factor);
        factor != 0 && !self.own.get(&whole).is_some_and(is_ours)
    }
}
