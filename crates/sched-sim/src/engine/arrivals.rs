//! How a job gets from its submission into the queue, or is turned away.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Seconds};

use super::dependencies::Verdict;
use super::nodes::Class;
use super::slots::Entry;
use super::{ActiveJob, EventKind, Simulation, Ticket};
use crate::schedule::Record;
use crate::{Policy, Rejection};

impl<P: Policy, R: RuntimePredictor> Simulation<'_, P, R> {
    #[inline]
    pub(super) fn submit(&mut self) -> EventKind {
        let job = &self.jobs[self.records.len()];
        let is_plain = self.cluster.nodes.is_none()
            && self.dependencies.is_none()
            && job.submission.eligible.is_none();
        if is_plain && job.held_procs() <= self.settings.procs {
            let (ticket, forecast) = self.take_in();
            return self.enqueue(ticket, forecast);
        }
        match self.submit_without_queueing() {
            EventKind::Held(ticket) if self.next_eligible <= self.cluster.now => {
                self.release().unwrap_or(EventKind::Held(ticket))
            }
            event => event,
        }
    }

    /// Submits the next job, and leaves it among the held ones even if it is eligible.
    #[inline(never)]
    pub(super) fn submit_without_queueing(&mut self) -> EventKind {
        let ticket = Ticket(self.records.len() as u32);
        if let Err(reason) = self.classify(ticket) {
            self.records.push(Record::REJECTED);
            return self.reject(ticket, reason, false);
        }
        let (_, forecast) = self.take_in();
        let job = &self.jobs[ticket.index()].submission;
        match self
            .dependencies
            .as_mut()
            .map_or(Verdict::Free(forecast), |all| all.submit(ticket, job, forecast))
        {
            Verdict::Doomed => return self.reject(ticket, Rejection::Dependency, true),
            Verdict::Blocked => {}
            Verdict::Free(forecast) => self.hold(ticket, job.earliest_start(), forecast),
        }
        EventKind::Held(ticket)
    }

    /// Gives the next job its ticket, and tells the predictor.
    #[inline(always)]
    pub(super) fn take_in(&mut self) -> (Ticket, Option<Forecast>) {
        let ticket = Ticket(self.records.len() as u32);
        self.records.push(Record::REJECTED);
        (ticket, self.predictor.on_submit(&self.jobs[ticket.index()].submission))
    }

    /// Lets a held job into the queue, if one is eligible now.
    #[inline]
    pub(super) fn release(&mut self) -> Option<EventKind> {
        if self.next_eligible > self.cluster.now { None } else { self.release_first() }
    }

    #[inline(never)]
    fn release_first(&mut self) -> Option<EventKind> {
        let ((_, ticket), forecast) = self.held.pop_first()?;
        self.next_eligible = self.held.keys().next().map_or(Seconds::NEVER, |&(time, _)| time);
        Some(self.enqueue(ticket, forecast))
    }

    /// Makes a job active and waiting, without telling the policy. Returns its slot.
    #[inline(always)]
    pub(super) fn insert(
        &mut self,
        ticket: Ticket,
        forecast: Option<Forecast>,
    ) -> Result<usize, Rejection> {
        let (class, logged) = (self.classify(ticket)?, &self.jobs[ticket.index()]);
        let mut job = ActiveJob::new(ticket, &logged.submission, forecast);
        job.procs = logged.held_procs();
        job.kind = job.procs;
        if let Some(nodes) = &self.cluster.nodes {
            job.procs = nodes.demand(class).cpus;
            job.kind = if self.cluster.is_pool { job.procs } else { class.shape };
            job.cap(nodes.max_time(class));
        }
        if self.dependencies.is_some() {
            job.queued = self.freed.get(&ticket).copied().unwrap_or(job.queued);
        }
        let (runtime, fate) = self.settings.admit(&mut job, &logged.outcome);
        if let Some(rota) = &mut self.rota {
            rota.join(&job);
        }
        let slot =
            self.cluster.slots.insert(Entry { job, runtime, fate, first_start: None, segment: 0 });
        if let Some(nodes) = &mut self.cluster.nodes {
            nodes.seat(slot, class);
        }
        Ok(slot)
    }

    /// Turns a job away for good, and with it those that needed it to succeed.
    #[cold]
    pub(super) fn reject(
        &mut self,
        ticket: Ticket,
        reason: Rejection,
        was_forecast: bool,
    ) -> EventKind {
        self.turn_away(ticket, reason, was_forecast);
        self.settle_dependents(ticket, false);
        EventKind::Rejected(ticket)
    }

    /// Frees or rejects the jobs that waited for one that has ended.
    pub(super) fn settle_dependents(&mut self, ticket: Ticket, succeeded: bool) {
        let mut ended = vec![(ticket, succeeded)];
        while let (Some((ticket, succeeded)), Some(all)) = (ended.pop(), &mut self.dependencies) {
            for (dependent, verdict) in all.end(self.jobs[ticket.index()].submission.id, succeeded)
            {
                if let Verdict::Free(forecast) = verdict {
                    let eligible = self.jobs[dependent.index()]
                        .submission
                        .earliest_start()
                        .max(self.cluster.now);
                    self.freed.insert(dependent, eligible);
                    self.hold(dependent, eligible, forecast);
                } else {
                    self.turn_away(dependent, Rejection::Dependency, true);
                    self.cluster.decisions.push_back(EventKind::Rejected(dependent));
                    ended.push((dependent, false));
                }
            }
        }
    }

    #[inline(always)]
    fn enqueue(&mut self, ticket: Ticket, forecast: Option<Forecast>) -> EventKind {
        match self.insert(ticket, forecast) {
            Ok(slot) => {
                self.policy.on_submit(&self.cluster.slots.at(slot).job);
                self.pass_is_due = true;
                EventKind::Submitted(ticket)
            }
            Err(reason) => self.reject(ticket, reason, true),
        }
    }

    #[inline(always)]
    fn classify(&mut self, ticket: Ticket) -> Result<Class, Rejection> {
        let job = &self.jobs[ticket.index()];
        match &mut self.cluster.nodes {
            Some(nodes) => nodes.classify(&job.submission),
            None if job.held_procs() > self.settings.procs => Err(Rejection::TooLarge),
            None => Ok(Class::default()),
        }
    }

    fn hold(&mut self, ticket: Ticket, eligible: Seconds, forecast: Option<Forecast>) {
        self.held.insert((eligible, ticket), forecast);
        self.next_eligible = self.next_eligible.min(eligible);
    }

    fn turn_away(&mut self, ticket: Ticket, reason: Rejection, was_forecast: bool) {
        self.resolved += 1;
        self.rejections.insert(ticket, reason);
        if was_forecast {
            self.predictor.on_withdraw(&self.jobs[ticket.index()].submission, self.cluster.now);
        }
    }
}
