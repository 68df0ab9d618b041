//! How a job gets from its submission into the queue, or is turned away.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Job, JobId, Seconds};

use super::roster::{Stage, Verdict};
use super::slots::Entry;
use super::{ActiveJob, Cluster, Engine, EventKind, Ticket};
use crate::machine::Class;
use crate::schedule::Record;
use crate::{Error, Policy, Rejection};

/// Whether a job can be simulated. `refusal` says which job a fault is of.
#[inline]
pub(super) fn check_job(
    Job { submission, outcome }: &Job,
    refusal: impl FnOnce(&'static str) -> Error,
) -> Result<(), Error> {
    if submission.procs == 0 {
        return Err(refusal("needs no processors"));
    } else if outcome.runtime <= Seconds::ZERO {
        return Err(refusal("has a runtime that is not above 0"));
    }
    let is_held = submission.eligible == Some(Seconds::NEVER);
    let start = if is_held { submission.time } else { submission.earliest_start() };
    match start.checked_add(outcome.runtime) {
        Some(_) => Ok(()),
        None => Err(Error::ClockOverflow(submission.id)),
    }
}

impl<P: Policy, R: RuntimePredictor> Engine<P, R> {
    /// Submits the next job.
    #[inline]
    pub(super) fn submit(&mut self, cluster: &mut Cluster<'_>) -> EventKind {
        let job = cluster.jobs[self.records.len()];
        let is_plain = cluster.nodes.is_none()
            && job.submission.eligible.is_none()
            && (self.roster.is_none() || job.submission.dependencies().is_empty());
        if is_plain && job.held_procs() <= self.settings.procs {
            let ticket = self.give_ticket(job);
            let forecast = self.predictor.on_submit(&job.submission);
            return self.enqueue(cluster, ticket, forecast);
        }
        match self.submit_without_queueing(cluster) {
            EventKind::Held(ticket) => self.release(cluster).unwrap_or(EventKind::Held(ticket)),
            event => event,
        }
    }

    /// Submits the next job, and leaves it among the held ones even if it is eligible.
    #[inline(never)]
    pub(super) fn submit_without_queueing(&mut self, cluster: &mut Cluster<'_>) -> EventKind {
        let job = cluster.jobs[self.records.len()];
        let ticket = self.give_ticket(job);
        if let Err(reason) = self.classify(cluster, job) {
            return self.turn_away(cluster, ticket, reason);
        }
        self.leave_pool_for(cluster, &job.submission);
        let (job, forecast) = (&job.submission, self.predictor.on_submit(&job.submission));
        let verdict = match &mut self.roster {
            Some(roster) => roster.submit(ticket, job, forecast),
            None => Verdict::Free(forecast),
        };
        match verdict {
            Verdict::Doomed => return self.reject(cluster, ticket, Rejection::Dependency),
            Verdict::Blocked => self.policy.on_hold(ticket, job, forecast),
            Verdict::Free(forecast) => self.hold(ticket, job.earliest_start(), forecast),
        }
        EventKind::Held(ticket)
    }

    /// `job` must be the next to be submitted.
    #[inline(always)]
    pub(super) fn give_ticket(&mut self, job: &Job) -> Ticket {
        let ticket = Ticket(self.records.len() as u32);
        self.records.push(Record::REJECTED);
        if let Some(roster) = &mut self.roster {
            roster.stages.insert(job.submission.id, Stage::Submitted(ticket));
        }
        ticket
    }

    /// Lets a held job into the queue, if one is eligible now.
    #[inline]
    pub(super) fn release(&mut self, cluster: &mut Cluster<'_>) -> Option<EventKind> {
        if self.next_eligible > cluster.now { None } else { self.release_first(cluster) }
    }

    #[inline(never)]
    fn release_first(&mut self, cluster: &mut Cluster<'_>) -> Option<EventKind> {
        let &(eligible, ticket) = self.held.keys().next()?;
        let forecast = self.unhold(ticket, eligible);
        Some(self.enqueue(cluster, ticket, forecast))
    }

    /// A job as it is when it joins the queue.
    #[inline(always)]
    pub(super) fn new_entry<'a>(
        &self,
        cluster: &mut Cluster<'a>,
        ticket: Ticket,
        forecast: Option<Forecast>,
    ) -> Result<(Entry<'a>, Class), Rejection> {
        let logged = cluster.jobs[ticket.index()];
        let class = self.classify(cluster, logged)?;
        let mut job = ActiveJob::new(ticket, &logged.submission, forecast);
        job.procs = logged.held_procs();
        job.kind = job.procs;
        if let Some(nodes) = &cluster.nodes {
            job.procs = nodes.demand(class).cpus;
            job.kind = if cluster.is_pool { job.procs } else { class.shape };
            job.cap(nodes.max_time(class));
        }
        if self.roster.is_some() {
            job.queued = self.freed.get(&ticket).copied().unwrap_or(job.queued);
        }
        let (runtime, fate) = self.settings.admit(&mut job, &logged.outcome);
        Ok((Entry { job, runtime, fate, first_start: None, segment: 0 }, class))
    }

    /// Makes a job active and waiting, without telling the policy. Returns its slot.
    #[inline(always)]
    pub(super) fn insert(
        &mut self,
        cluster: &mut Cluster<'_>,
        ticket: Ticket,
        forecast: Option<Forecast>,
    ) -> Result<usize, Rejection> {
        let (entry, class) = self.new_entry(cluster, ticket, forecast)?;
        if let Some(rota) = &mut self.rota {
            rota.join(&entry.job);
        }
        let slot = cluster.slots.insert(entry);
        if let Some(nodes) = &mut cluster.nodes {
            nodes.seat(slot, class, &cluster.jobs[ticket.index()].submission);
        }
        Ok(slot)
    }

    /// Takes the job in `slot` out of the queue, without starting it.
    pub(super) fn leave_queue(&mut self, cluster: &mut Cluster<'_>, slot: usize) -> Ticket {
        let job = &cluster.slots.remove(slot).job;
        self.policy.on_withdraw(job);
        self.pass_is_due = true;
        job.ticket
    }

    /// Turns away a job that the predictor has heard of.
    #[cold]
    pub(super) fn reject(
        &mut self,
        cluster: &mut Cluster<'_>,
        ticket: Ticket,
        reason: Rejection,
    ) -> EventKind {
        self.predictor.on_withdraw(&cluster.jobs[ticket.index()].submission, cluster.now);
        self.turn_away(cluster, ticket, reason)
    }

    /// Turns a job away for good, and with it those that needed it to succeed.
    #[cold]
    fn turn_away(
        &mut self,
        cluster: &mut Cluster<'_>,
        ticket: Ticket,
        reason: Rejection,
    ) -> EventKind {
        self.resolved += 1;
        self.rejections.insert(ticket, reason);
        self.policy.on_reject(ticket);
        self.settle_dependents(cluster, cluster.jobs[ticket.index()].submission.id, Stage::Failed);
        EventKind::Rejected(ticket)
    }

    /// Frees or rejects the jobs that waited for one that has succeeded or failed.
    pub(super) fn settle_dependents(&mut self, cluster: &mut Cluster<'_>, id: JobId, stage: Stage) {
        // A list and not recursion, since a chain of jobs may be very long.
        let mut ended = vec![(id, stage)];
        while let (Some((id, stage)), Some(roster)) = (ended.pop(), &mut self.roster) {
            for (ticket, verdict) in roster.end(id, stage) {
                let dependent = &cluster.jobs[ticket.index()].submission;
                if let Verdict::Free(forecast) = verdict {
                    self.free(ticket, dependent.earliest_start().max(cluster.now), forecast);
                } else {
                    self.resolved += 1;
                    self.rejections.insert(ticket, Rejection::Dependency);
                    self.policy.on_reject(ticket);
                    self.predictor.on_withdraw(dependent, cluster.now);
                    cluster.decisions.push_back(EventKind::Rejected(ticket));
                    ended.push((dependent.id, Stage::Failed));
                }
            }
        }
    }

    /// Lets a job join the queue at `eligible`, whatever its submission says.
    pub(super) fn free(&mut self, ticket: Ticket, eligible: Seconds, forecast: Option<Forecast>) {
        self.freed.insert(ticket, eligible);
        self.hold(ticket, eligible, forecast);
    }

    fn hold(&mut self, ticket: Ticket, eligible: Seconds, forecast: Option<Forecast>) {
        self.held.insert((eligible, ticket), forecast);
        self.next_eligible = self.next_eligible.min(eligible);
    }

    /// Takes a job from among the held ones, and returns its forecast.
    pub(super) fn unhold(&mut self, ticket: Ticket, eligible: Seconds) -> Option<Forecast> {
        let forecast = self.held.remove(&(eligible, ticket)).flatten();
        self.next_eligible = self.held.keys().next().map_or(Seconds::NEVER, |&(time, _)| time);
        forecast
    }

    #[inline(always)]
    fn enqueue(
        &mut self,
        cluster: &mut Cluster<'_>,
        ticket: Ticket,
        forecast: Option<Forecast>,
    ) -> EventKind {
        match self.insert(cluster, ticket, forecast) {
            Ok(slot) => {
                self.policy.on_submit(&cluster.slots.at(slot).job);
                self.pass_is_due = true;
                EventKind::Submitted(ticket)
            }
            Err(reason) => self.reject(cluster, ticket, reason),
        }
    }

    #[inline(always)]
    fn classify(&self, cluster: &mut Cluster<'_>, job: &Job) -> Result<Class, Rejection> {
        match &mut cluster.nodes {
            Some(nodes) => nodes.classify(&job.submission),
            None if job.held_procs() > self.settings.procs => Err(Rejection::TooLarge),
            None => Ok(Class::default()),
        }
    }
}

/// Tickets are 32 bits.
pub(super) fn check_job_count(jobs: usize) -> Result<(), Error> {
    Error::require(jobs < u32::MAX as usize, "the number of jobs", "below 2^32 - 1", jobs as f64)
}
