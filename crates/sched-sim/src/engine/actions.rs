//! Carrying out what is asked from outside. Each action is checked in full before anything changes.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, JobId, Submission};

use super::arrivals::{check_job, check_job_count};
use super::roster::{Stage, Verdict};
use super::store::Store;
use super::{ActiveJob, Cluster, Engine, EventKind, Ticket};
use crate::{Error, Fate, Placement, Policy, Rejection};

impl<P: Policy, R: RuntimePredictor> Engine<P, R> {
    pub(super) fn add<'a>(
        &mut self,
        store: &'a Store<'_>,
        cluster: &mut Cluster<'a>,
        job: Job,
    ) -> Result<(), Error> {
        let Submission { id, time, .. } = job.submission;
        if time < cluster.now {
            return Err(Error::InThePast { now: cluster.now, job: id, time });
        }
        let coming = &cluster.jobs[self.records.len()..];
        let index =
            self.records.len() + coming.partition_point(|other| other.submission.time <= time);
        check_job(&job, |fault| Error::Submitted { job: id, fault })?;
        check_job_count(cluster.jobs.len() + 1)?;
        let stages = &mut self.roster(&cluster.jobs).stages;
        if let Some(Stage::Coming | Stage::Submitted(_)) = stages.get(&id) {
            return Err(Error::DuplicateJob(id));
        }
        stages.insert(id, Stage::Coming);
        cluster.jobs.insert(index, store.keep(job));
        cluster.slots.add_ticket();
        self.idle_passes = 0;
        Ok(())
    }

    pub(super) fn cancel(&mut self, cluster: &mut Cluster<'_>, id: JobId) -> Result<(), Error> {
        let index = self.find(cluster, id)?;
        if index >= self.records.len() {
            cluster.jobs.remove(index);
            self.settle_dependents(cluster, id, Stage::Failed);
            return Ok(());
        }
        // It is reported before what follows from it.
        let (ticket, place) = (Ticket(index as u32), cluster.decisions.len());
        let event = match cluster.slots.get_mut(ticket) {
            Some(entry) => {
                (entry.runtime, entry.fate) = (entry.job.age(cluster.now), Fate::Cancelled);
                let slot = entry.job.slot;
                self.end(cluster, slot)
            }
            None => {
                self.stop_holding(cluster, ticket);
                self.reject(cluster, ticket, Rejection::Cancelled)
            }
        };
        cluster.decisions.insert(place, event);
        self.ask_for_decision();
        Ok(())
    }

    pub(super) fn change<'a>(
        &mut self,
        store: &'a Store<'_>,
        cluster: &mut Cluster<'a>,
        id: JobId,
        edit: impl FnOnce(&mut Submission),
    ) -> Result<(), Error> {
        let index = self.find(cluster, id)?;
        let (ticket, old) = (Ticket(index as u32), cluster.jobs[index]);
        let mut new = old.clone();
        edit(&mut new.submission);
        let resources = new.submission.resources();
        if old.outcome.allocated().is_some() && resources != old.submission.resources() {
            new.outcome = new.outcome.with_allocated(resources);
        }
        self.check_change(cluster, ticket, &new)?;
        if index < self.records.len() {
            self.leave_pool_for(cluster, &new.submission);
        }
        let new = store.keep(new);
        if index >= self.records.len() {
            cluster.jobs[index] = new;
            return Ok(());
        }

        let active = cluster.slots.get(ticket).map(|entry| entry.job);
        if active.is_none() {
            self.stop_holding(cluster, ticket);
        }
        cluster.jobs[index] = new;
        cluster.decisions.push_back(EventKind::Changed(ticket));
        self.ask_for_decision();
        if active.is_some_and(|job| job.started.is_some()) {
            self.change_limit(cluster, ticket);
        } else {
            self.predictor.on_withdraw(&old.submission, cluster.now);
            self.resubmit(cluster, ticket);
        }
        Ok(())
    }

    pub(super) fn start(
        &mut self,
        cluster: &mut Cluster<'_>,
        ticket: Ticket,
        placement: Option<Placement>,
    ) -> Result<(), Error> {
        let job = *match placement {
            Some(placement) => cluster.start_on(ticket, placement)?,
            None => cluster.start(ticket)?,
        };
        if cluster.decisions.back() == Some(&EventKind::Started(ticket)) {
            self.predictor.on_start(job.submission, cluster.now);
        }
        self.policy.on_outside_start(cluster, &job);
        (self.pass_is_due, self.idle_passes) = (true, 0);
        Ok(())
    }

    pub(super) fn set_drained(
        &mut self,
        cluster: &mut Cluster<'_>,
        list: &str,
        is_drained: bool,
    ) -> Result<(), Error> {
        let nodes = cluster.nodes.as_mut().ok_or(Error::NoMachine)?;
        let chosen = nodes.layout().node_set(list).map_err(Error::NodeList)?;
        if is_drained {
            nodes.drain(chosen, cluster.now);
        } else {
            nodes.undrain(&chosen, cluster.now);
        }
        self.leave_pool(cluster);
        self.policy.on_machine_change();
        cluster.decisions.push_back(EventKind::MachineChanged);
        self.ask_for_decision();
        Ok(())
    }

    /// Nodes no longer amount to a pool once a job cares which it gets.
    #[inline]
    pub(super) fn leave_pool_for(&mut self, cluster: &mut Cluster<'_>, job: &Submission) {
        if cluster.is_pool && job.is_constrained() && cluster.nodes.is_some() {
            self.leave_pool(cluster);
            self.policy.on_machine_change();
        }
    }

    /// If the nodes amounted to a pool they no longer do, so waiting jobs now differ by their shapes.
    fn leave_pool(&mut self, cluster: &mut Cluster<'_>) {
        let slots: Vec<_> = cluster.waiting().map(|job| job.slot).collect();
        let Some(nodes) = cluster.nodes.as_ref().filter(|_| cluster.is_pool) else { return };
        for slot in slots {
            let job = &mut cluster.slots.at(slot).job;
            self.policy.on_withdraw(job);
            job.kind = nodes.seats[slot].class.shape;
            self.policy.on_submit(job);
        }
        cluster.is_pool = false;
    }

    /// The place among the jobs of one that has not ended.
    fn find(&mut self, cluster: &Cluster<'_>, id: JobId) -> Result<usize, Error> {
        let mut coming = self.records.len()..cluster.jobs.len();
        let index = match self.roster(&cluster.jobs).stages.get(&id) {
            Some(Stage::Submitted(ticket)) => Some(ticket.index()),
            Some(Stage::Coming) => coming.find(|&index| cluster.jobs[index].submission.id == id),
            _ => None,
        };
        index.ok_or(Error::NoSuchJob(id))
    }

    fn check_change(
        &mut self,
        cluster: &Cluster<'_>,
        ticket: Ticket,
        new: &Job,
    ) -> Result<(), Error> {
        let (old, asked) = (&cluster.jobs[ticket.index()].submission, &new.submission);
        let refuse = |fault| Err(Error::Change { job: old.id, fault });
        if (asked.id, asked.time) != (old.id, old.time) {
            return refuse("its id and the time of its submission are fixed");
        }
        check_job(new, |fault| Error::Submitted { job: old.id, fault })?;
        let entry = cluster.slots.get(ticket).filter(|entry| entry.first_start.is_some());
        if let Some(entry) = entry {
            let mut allowed = old.clone();
            allowed.requested_time = asked.requested_time;
            if entry.job.started.is_none() {
                return refuse("it is suspended");
            } else if matches!(entry.fate, Fate::KilledByOutage | Fate::Preempted) {
                return refuse("it is being killed");
            } else if allowed != *asked {
                return refuse("it is running, so only its time limit can change");
            } else if cluster.now.checked_add(new.outcome.runtime).is_none() {
                return Err(Error::ClockOverflow(old.id));
            }
        }
        // Classifying enters a job's user and shape, so it is tried on nodes of its own.
        let rejection = match cluster.machine() {
            _ if entry.is_none() && self.roster(&cluster.jobs).dooms(asked) => {
                Some(Rejection::Dependency)
            }
            Some(machine) => machine.idle_at(cluster.now).classify(asked).err(),
            None => (new.held_procs() > cluster.procs()).then_some(Rejection::TooLarge),
        };
        match rejection {
            Some(reason) => Err(Error::WouldBeRejected { job: old.id, reason }),
            None => Ok(()),
        }
    }

    /// Takes a job from among those that wait for a time or for other jobs.
    fn stop_holding(&mut self, cluster: &Cluster<'_>, ticket: Ticket) {
        let job = &cluster.jobs[ticket.index()].submission;
        let eligible = self.freed.remove(&ticket).unwrap_or(job.earliest_start());
        self.unhold(ticket, eligible);
        self.roster(&cluster.jobs).withdraw(ticket, job);
    }

    /// Treats a changed job that has not started as a new one, but for its place in the queue.
    fn resubmit(&mut self, cluster: &mut Cluster<'_>, ticket: Ticket) {
        let job = &cluster.jobs[ticket.index()].submission;
        let forecast = self.predictor.on_submit(job);
        let verdict = self.roster(&cluster.jobs).submit(ticket, job, forecast);
        let is_free = matches!(verdict, Verdict::Free(_));
        if let Some(before) = cluster.slots.get(ticket).map(|entry| entry.job) {
            self.freed.insert(ticket, before.queued);
            if is_free
                && job.earliest_start() <= cluster.now
                && let Ok((mut entry, class)) = self.new_entry(cluster, ticket, forecast)
            {
                entry.job.slot = before.slot;
                self.policy.on_withdraw(&before);
                self.policy.on_submit(&entry.job);
                *cluster.slots.at(before.slot) = entry;
                if let Some(nodes) = &mut cluster.nodes {
                    nodes.seat(before.slot, class, job);
                }
                return;
            }
            self.freed.remove(&ticket);
            self.leave_queue(cluster, before.slot);
        }
        if is_free {
            self.free(ticket, job.earliest_start().max(cluster.now), forecast);
        } else {
            self.policy.on_hold(ticket, job, forecast);
        }
    }

    /// Gives a running job the time limit of its changed request.
    fn change_limit(&mut self, cluster: &mut Cluster<'_>, ticket: Ticket) {
        let (slot, logged) = (cluster.slot_of(ticket), cluster.jobs[ticket.index()]);
        let before = cluster.slots.at(slot).job;
        let mut fresh = ActiveJob::new(ticket, &logged.submission, before.forecast);
        if let Some(nodes) = &cluster.nodes {
            fresh.cap(nodes.max_time(nodes.seats[slot].class));
        }
        let (runtime, fate) = self.settings.admit(&mut fresh, &logged.outcome);

        let job = &mut cluster.slots.at(slot).job;
        job.submission = fresh.submission;
        job.limit = fresh.limit.max(job.age(cluster.now));
        // An estimate that only repeated the limit follows it.
        let was_limit = before.estimate == before.limit;
        job.estimate = if was_limit { job.limit } else { job.estimate.min(job.limit) };
        self.policy.on_correction(&before, job);
        cluster.set_end(slot, runtime, fate);
    }
}
