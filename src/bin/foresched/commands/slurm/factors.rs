//! Setting site factors, and knowing which are ours to change and to take back.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context as _, Result, bail, ensure};
use nix::unistd::{User, geteuid};
use predict_core::jobs::{Phase, Seconds};
use sched_sim::policy::{FactorChange, Reordering, SiteFactor, WaitingJob};
use sched_sim::site::Weights;
use serde::{Deserialize, Serialize};
use trace_formats::slurm::Settings;
use trace_formats::slurm::sprio::Priority;
use trace_formats::slurm::squeue::Queue;

use super::cluster::Cluster;
use super::controller::{Controller, NotAllowed};
use super::state::State;

const JOURNAL: &str = "factors.json";
/// How many jobs one command takes back. Slurm still makes a request for each.
const BATCH: usize = 100;

/// The factors that we have set, by the number of the job or array. Each is on disk before Slurm
/// hears of it, so a crash leaves none unknown.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Journal(BTreeMap<u32, Entry>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Entry {
    /// Tells the job from a later one with its number.
    user_id: u32,
    /// It has one of these, since the update may not have been made.
    before: i64,
    after: i64,
}

/// What a round found to do.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) reordering: Reordering,
    /// How many jobs or arrays could start, and how many of those have someone else's factor.
    pub(super) eligible: usize,
    pub(super) foreign: usize,
    owners: HashMap<u32, u32>,
}

/// Why site factors cannot work on this cluster, if they cannot.
pub(super) fn check_settings(settings: &Settings) -> Result<()> {
    ensure!(
        settings.is_multifactor(),
        "PriorityType is {}, and only priority/multifactor has a site factor",
        settings.priority_type
    );
    if let Some(plugin) = &settings.site_factor_plugin {
        bail!("PrioritySiteFactorPlugin is {plugin}, which sets the site factors itself");
    }
    Ok(())
}

/// Fails if this user is known not to be allowed to set them.
pub(super) fn check_right(controller: &Controller, settings: &Settings) -> Result<()> {
    if settings.is_administrator(geteuid().as_raw()) {
        return Ok(());
    }
    ensure!(settings.has_accounting, NotAllowed);
    let Some(user) = User::from_uid(geteuid())? else { bail!(NotAllowed) };
    // With the database down, the first update will tell.
    if let Ok(rows) = controller.user(&user.name, "AdminLevel") {
        ensure!(rows.concat().iter().any(|level| level != "None"), NotAllowed);
    }
    Ok(())
}

impl Journal {
    pub(super) fn read(state: &State) -> Result<Self> {
        state.read(JOURNAL)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether a job's factor was set by someone else. A factor of 0 is nobody's.
    fn is_foreign(&self, whole: u32, user_id: u32, factor: i64) -> bool {
        let is_ours =
            |own: &Entry| own.user_id == user_id && [own.before, own.after].contains(&factor);
        factor != 0 && !self.0.get(&whole).is_some_and(is_ours)
    }

    /// Forgets the jobs that have ended, and those whose factors someone else has set since.
    fn forget_others(&mut self, queue: &Queue, priorities: &[Priority]) {
        if self.0.is_empty() {
            return;
        }
        let factors: HashMap<u32, i64> =
            priorities.iter().map(|it| (it.job, it.site_factor)).collect();
        let (mut present, mut foreign) = (HashSet::new(), HashSet::new());
        for (_, job) in queue.jobs().filter(|(record, _)| record.end().is_none()) {
            if self.0.get(&job.whole).is_some_and(|own| own.user_id == job.user_id) {
                present.insert(job.whole);
                let factor = factors.get(&job.number).copied().unwrap_or(0);
                foreign
                    .extend(self.is_foreign(job.whole, job.user_id, factor).then_some(job.whole));
            }
        }
        self.0.retain(|whole, _| present.contains(whole) && !foreign.contains(whole));
    }

    /// Works out the factor of each job or array that `sprio` shows.
    pub(super) fn plan(&mut self, cluster: &Cluster, priorities: &[Priority]) -> Plan {
        let Cluster { live, settings, queue, time, .. } = cluster;
        self.forget_others(queue, priorities);
        let mut weights = Weights::default();
        (weights.age, weights.fair_share, weights.size) =
            (settings.age_weight, settings.fair_share_weight, settings.size_weight);
        let mut function = SiteFactor::new(&weights);
        function.record_wait(live.tally().longest_wait);

        let is_waiting = |&place: &usize| queue.records[place].phase == Phase::Waiting;
        let waiting = (0..queue.records.len()).rev().filter(is_waiting);
        let places: HashMap<u32, usize> =
            waiting.map(|at| (queue.listings[at].number, at)).collect();
        let (mut jobs, mut foreign) = (HashMap::<u32, FactorChange>::new(), HashSet::new());
        let mut owners = HashMap::new();
        for &Priority { job, total, site_factor, is_fixed, .. } in priorities {
            // One that came after the look at the queue waits for the next.
            let Some(&place) = places.get(&job) else { continue };
            let (record, listing) = (&queue.records[place], &queue.listings[place]);
            if is_fixed || self.is_foreign(listing.whole, listing.user_id, site_factor) {
                foreign.insert(listing.whole);
            }
            let wanted = function.of(&WaitingJob {
                wait: *time - record.submission.earliest_start(),
                forecast: live.latest_forecast(&record.id),
                limit: record.submission.limit().unwrap_or(Seconds::NEVER),
                cpus: record.submission.procs,
            });
            let (job, priority) = (listing.whole, total - site_factor);
            let change = FactorChange { job, priority, from: site_factor, to: wanted.into() };
            // A job in several partitions, or an array in several parts, goes by its best.
            let best = jobs.entry(job).or_insert(change);
            if change.priority > best.priority {
                *best = change;
            }
            owners.insert(job, listing.user_id);
        }
        let spare = |change: FactorChange| match foreign.contains(&change.job) {
            true => FactorChange { to: change.from, ..change },
            false => change,
        };
        let jobs: Vec<_> = jobs.into_values().map(spare).collect();
        Plan {
            reordering: Reordering::of(&jobs),
            eligible: jobs.len(),
            foreign: foreign.len(),
            owners,
        }
    }

    /// Makes the first `most` changes of a plan, and returns how many that was.
    pub(super) fn apply(
        &mut self,
        plan: &Plan,
        most: usize,
        controller: &Controller,
        state: &State,
    ) -> Result<usize> {
        let changes = &plan.reordering.changes[..most.min(plan.reordering.changes.len())];
        if changes.is_empty() {
            return Ok(0);
        }
        for &FactorChange { job, from, to, .. } in changes {
            self.0.insert(job, Entry { user_id: plan.owners[&job], before: from, after: to });
        }
        state.write(JOURNAL, self)?;
        for (done, change) in changes.iter().enumerate() {
            if let Err(error) = controller.set_site_factor(&[change.job], change.to) {
                // What was certainly never set need not be taken back.
                let unmade = &changes[done + usize::from(!error.is::<NotAllowed>())..];
                unmade.iter().filter(|it| it.from == 0).for_each(|it| _ = self.0.remove(&it.job));
                return Err(error);
            }
        }
        Ok(changes.len())
    }

    /// Sets our factors back to 0, and returns how many there were. Those of running and held jobs
    /// cannot be seen, and are taken to be ours still: they would count again after a requeue.
    pub(super) fn take_back(&mut self, controller: &Controller, state: &State) -> Result<usize> {
        let mut reset = || -> Result<usize> {
            if !self.0.is_empty() && controller.settings()?.is_multifactor() {
                self.forget_others(&controller.queue(None)?, &controller.priorities()?);
            }
            let jobs: Vec<u32> = self.0.keys().copied().collect();
            for batch in jobs.chunks(BATCH) {
                controller.set_site_factor(batch, 0)?;
                batch.iter().for_each(|job| _ = self.0.remove(job));
            }
            Ok(jobs.len())
        };
        let taken =
            reset().context("cannot take the site factors back; the next start tries again");
        let saved = state.write(JOURNAL, self);
        taken.and_then(|taken| saved.map(|()| taken))
    }
}
