//! Carrying out events in order.

use std::collections::BTreeMap;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Job, Outcome, Seconds, Status};

use super::cluster::Alarm;
use super::refresh::Rota;
use super::roster::{Roster, Stage};
use super::slots::Entry;
use super::{Cluster, Event, EventKind, Settings, Ticket};
use crate::schedule::Record;
use crate::{Error, Fate, Policy, Rejection};

/// A policy is no longer woken once it has made this many passes in a row that left the machine
/// idle, with no job to come.
const MAX_IDLE_PASSES: u32 = 1_000_000;

/// All of a simulation but its [`Cluster`], which refers to the jobs and so is kept with them.
#[derive(Clone, Debug)]
pub(super) struct Engine<P, R> {
    pub(super) settings: Settings,
    pub(super) policy: P,
    pub(super) predictor: R,
    /// One for each job submitted so far.
    pub(super) records: Vec<Record>,
    pub(super) rejections: BTreeMap<Ticket, Rejection>,
    /// The jobs that are not yet eligible, by when they will be, with their forecasts.
    pub(super) held: BTreeMap<(Seconds, Ticket), Option<Forecast>>,
    /// The first of those times, which every step asks for.
    pub(super) next_eligible: Seconds,
    pub(super) roster: Option<Box<Roster>>,
    /// When the jobs joined the queue that waited for others, or were changed.
    pub(super) freed: BTreeMap<Ticket, Seconds>,
    /// `None` unless the policy wants forecasts refreshed.
    pub(super) rota: Option<Rota>,
    pub(super) start: Seconds,
    /// When the machine next changes.
    next_change: Seconds,
    /// How many jobs have ended or been rejected.
    pub(super) resolved: usize,
    pub(super) pass_is_due: bool,
    /// Whether the caller has had its turn before the pass that is due.
    decision_was_offered: bool,
    /// How many passes in a row have left the machine idle, with nothing to come.
    pub(super) idle_passes: u32,
}

/// What happens next.
enum Next {
    Alarm(Alarm),
    MachineChange,
    Arrival,
    Pass,
}

impl<P: Policy, R: RuntimePredictor> Engine<P, R> {
    pub(super) fn new(
        settings: Settings,
        policy: P,
        predictor: R,
        jobs: usize,
        start: Seconds,
    ) -> Self {
        Self {
            rota: policy.wants_refreshes().then(Rota::default),
            settings,
            policy,
            predictor,
            records: Vec::with_capacity(jobs),
            rejections: BTreeMap::new(),
            held: BTreeMap::new(),
            next_eligible: Seconds::NEVER,
            roster: None,
            freed: BTreeMap::new(),
            start,
            next_change: Seconds::NEVER,
            resolved: 0,
            pass_is_due: false,
            decision_was_offered: false,
            idle_passes: 0,
        }
    }

    /// Takes the machine as it is after the changes up to `time`.
    pub(super) fn open_machine(&mut self, cluster: &mut Cluster<'_>, time: Seconds) {
        if let Some(nodes) = &mut cluster.nodes {
            nodes.advance(time);
            self.next_change = nodes.next_change(time);
        }
    }

    /// The next event, where nothing more will come from outside.
    #[inline(always)]
    pub(super) fn step(&mut self, cluster: &mut Cluster<'_>) -> Result<Option<Event>, Error> {
        if self.is_done(cluster) {
            return Ok(None);
        }
        if self.idle_passes > 0
            && let Some(kind) = self.reject_stranded(cluster)
        {
            return Ok(Some(Event { time: cluster.now, kind }));
        }
        match self.carry_out_before(cluster, Seconds::NEVER)? {
            None => Ok(Some(Event { time: cluster.now, kind: self.stall(cluster)? })),
            event => Ok(event),
        }
    }

    /// The next event if it is before `until`; otherwise the clock moves there.
    pub(super) fn step_before(
        &mut self,
        cluster: &mut Cluster<'_>,
        until: Seconds,
    ) -> Result<Option<Event>, Error> {
        // With no job left and no time to reach, later outages must not move the clock.
        if until == Seconds::NEVER && self.is_done(cluster) && !self.pass_is_due {
            return Ok(None);
        }
        let event = self.carry_out_before(cluster, until)?;
        if event.is_none() && until != Seconds::NEVER {
            cluster.now = cluster.now.max(until);
        }
        Ok(event)
    }

    /// Stops before the next pass at which a job waits. Returns whether there is one before `until`.
    pub(super) fn run_to_decision(
        &mut self,
        cluster: &mut Cluster<'_>,
        until: Seconds,
    ) -> Result<bool, Error> {
        loop {
            if let (time, Next::Pass) = self.next(cluster)
                && time < until
                && cluster.queue_length() > 0
                && !self.decision_was_offered
            {
                // The events that were not yet reported belong to the time before.
                cluster.decisions.clear();
                (cluster.now, self.decision_was_offered) = (time, true);
                return Ok(true);
            }
            if self.step_before(cluster, until)?.is_none() {
                return Ok(false);
            }
        }
    }

    /// Something was done from outside, to which the policy and the caller may want to react.
    pub(super) fn ask_for_decision(&mut self) {
        (self.pass_is_due, self.decision_was_offered, self.idle_passes) = (true, false, 0);
    }

    #[inline]
    fn is_done(&self, cluster: &Cluster<'_>) -> bool {
        self.resolved == cluster.jobs.len() && cluster.decisions.is_empty()
    }

    #[inline(always)]
    fn carry_out_before(
        &mut self,
        cluster: &mut Cluster<'_>,
        until: Seconds,
    ) -> Result<Option<Event>, Error> {
        if let Some(kind) = cluster.decisions.pop_front() {
            return Ok(Some(Event { time: cluster.now, kind }));
        }
        let (time, next) = self.next(cluster);
        if time >= until {
            return Ok(None);
        }
        (cluster.now, self.decision_was_offered) = (time, false);
        let kind = match next {
            Next::Alarm(Alarm { slot, ends, .. }) => {
                cluster.alarms.pop();
                if ends {
                    self.end(cluster, slot as usize)
                } else {
                    self.correct(cluster, slot as usize)
                }
            }
            Next::MachineChange => self.change_machine(cluster),
            Next::Arrival => self.release(cluster).unwrap_or_else(|| self.submit(cluster)),
            Next::Pass => self.pass(cluster)?,
        };
        Ok(Some(Event { time, kind }))
    }

    /// The time is [`Seconds::NEVER`] if nothing is left to happen.
    #[inline(always)]
    fn next(&self, cluster: &mut Cluster<'_>) -> (Seconds, Next) {
        let next_job = cluster.jobs.get(self.records.len());
        let arrival =
            next_job.map_or(Seconds::NEVER, |job| job.submission.time).min(self.next_eligible);
        let pass =
            if self.pass_is_due { cluster.now } else { cluster.wake.unwrap_or(Seconds::NEVER) };
        let time = self.next_change.min(arrival).min(pass);
        match cluster.next_alarm() {
            Some(alarm) if alarm.time <= time => (alarm.time, Next::Alarm(alarm)),
            _ if self.next_change == time => (time, Next::MachineChange),
            _ if arrival == time => (time, Next::Arrival),
            _ => (time, Next::Pass),
        }
    }

    #[inline(always)]
    fn pass(&mut self, cluster: &mut Cluster<'_>) -> Result<EventKind, Error> {
        (self.pass_is_due, cluster.wake) = (false, None);
        self.policy.schedule(cluster)?;
        for decision in &cluster.decisions {
            if let EventKind::Started(ticket) = decision {
                self.predictor.on_start(&cluster.jobs[ticket.index()].submission, cluster.now);
            }
        }
        let is_idle = self.records.len() == cluster.jobs.len()
            && cluster.free == cluster.procs()
            && self.next_eligible.min(self.next_change) == Seconds::NEVER;
        self.idle_passes = if is_idle { self.idle_passes.saturating_add(1) } else { 0 };
        // Only the caller can help jobs that need drained nodes, and then a pass is due anyway.
        let is_stranded = is_idle
            && cluster.queue_length() > 0
            && cluster.waiting().all(|job| cluster.why_stranded(job).is_some());
        if is_stranded || self.idle_passes > MAX_IDLE_PASSES {
            cluster.wake = None;
        }
        Ok(EventKind::Pass)
    }

    /// Kills the jobs that an outage strikes, and rejects those that a smaller machine cannot run.
    #[cold]
    fn change_machine(&mut self, cluster: &mut Cluster<'_>) -> EventKind {
        let now = cluster.now;
        let has_shrunk = cluster.nodes.as_mut().is_some_and(|nodes| nodes.advance(now));
        let (mut struck, mut stranded) = (Vec::new(), Vec::new());
        if let Some(nodes) = &cluster.nodes {
            self.next_change = nodes.next_change(now);
            let running = cluster.running().map(|job| job.slot);
            struck.extend(running.filter(|&slot| nodes.is_struck(slot, now)));
            if has_shrunk {
                let waiting = cluster.waiting();
                stranded
                    .extend(waiting.filter_map(|job| Some((job.slot, nodes.stranded(job.slot)?))));
            }
        }
        for slot in struck {
            cluster.set_end(slot, Seconds::ZERO, Fate::KilledByOutage);
        }
        for (slot, reason) in stranded {
            let ticket = self.leave_queue(cluster, slot);
            cluster.decisions.push_back(EventKind::Rejected(ticket));
            self.reject(cluster, ticket, reason);
        }
        self.policy.on_machine_change();
        self.pass_is_due = true;
        EventKind::MachineChanged
    }

    fn correct(&mut self, cluster: &mut Cluster<'_>, slot: usize) -> EventKind {
        let job = &mut cluster.slots.at(slot).job;
        let before = *job;
        self.settings.correct(job, &self.predictor);
        self.policy.on_correction(&before, job);
        cluster.set_alarm(slot);
        EventKind::Corrected(before.ticket)
    }

    /// Ends the job in `slot`, which is running or suspended.
    pub(super) fn end(&mut self, cluster: &mut Cluster<'_>, slot: usize) -> EventKind {
        let now = cluster.now;
        let &Entry { ref job, runtime, fate, first_start, .. } = cluster.slots.remove(slot);
        let (ticket, submission, start) = (job.ticket, job.submission, first_start.unwrap_or(now));
        let late = job.promised.is_some_and(|promised| start > promised);
        self.pass_is_due = true;
        if let Some(started) = job.started {
            cluster.free += job.procs;
            if let Some(nodes) = &mut cluster.nodes {
                nodes.vacate(slot, ticket, started..now);
            }
            if started != start {
                cluster.broken.push((ticket, started, now));
            }
            self.policy.on_end(job);
        } else {
            self.policy.on_withdraw(job);
        }
        // A job that is stopped in the instant of its start has not run.
        if runtime == Seconds::ZERO {
            let is_cancelled = fate == Fate::Cancelled;
            let reason = if is_cancelled { Rejection::Cancelled } else { Rejection::Outage };
            return self.reject(cluster, ticket, reason);
        }

        self.records[ticket.index()] = Record { start, runtime, fate, late };
        self.resolved += 1;
        let status = fate.status(cluster.jobs[ticket.index()].outcome.status);
        let mut outcome = Outcome::new(runtime, status);
        outcome.wait = Some(start - submission.time);
        self.predictor.on_finish(submission, &outcome, now);
        if self.rota.is_some() {
            self.refresh_jobs_of(cluster, submission.user);
        }
        if self.roster.is_some() {
            self.settle_dependents(cluster, submission.id, stage_after(status));
        }
        EventKind::Ended(ticket, fate)
    }

    /// Rejects a job that cannot start even on the idle machine.
    #[cold]
    fn reject_stranded(&mut self, cluster: &mut Cluster<'_>) -> Option<EventKind> {
        let (slot, reason) =
            cluster.waiting().find_map(|job| Some((job.slot, cluster.why_stranded(job)?)))?;
        let ticket = self.leave_queue(cluster, slot);
        Some(self.reject(cluster, ticket, reason))
    }

    /// Nothing is left to happen, so rejects one of the jobs that wait for what will never come.
    /// If there is none, the policy is at fault.
    #[cold]
    fn stall(&mut self, cluster: &mut Cluster<'_>) -> Result<EventKind, Error> {
        if let Some(event) = self.reject_stranded(cluster) {
            return Ok(event);
        }
        let (waiting, blocked) = (cluster.queue_length(), self.roster.as_mut());
        let (ticket, reason) = if waiting == 0
            && let Some(((_, ticket), _)) = self.held.pop_first()
        {
            (ticket, Rejection::Held)
        } else if waiting == 0
            && let Some((ticket, _)) = blocked.and_then(|roster| roster.blocked.pop_first())
        {
            (ticket, Rejection::Dependency)
        } else {
            let first = cluster.waiting().next().map(|job| job.submission.id).unwrap_or_default();
            return Err(Error::Stalled { now: cluster.now, waiting, first });
        };
        Ok(self.reject(cluster, ticket, reason))
    }

    /// The roster, which is drawn up when it is first needed.
    pub(super) fn roster(&mut self, jobs: &[&Job]) -> &mut Roster {
        let roster = self.roster.take().unwrap_or_else(|| Box::new(self.draw_up_roster(jobs)));
        self.roster.insert(roster)
    }

    pub(super) fn draw_up_roster(&self, jobs: &[&Job]) -> Roster {
        let mut roster = Roster::default();
        let coming = &jobs[self.records.len()..];
        roster.stages.extend(coming.iter().map(|job| (job.submission.id, Stage::Coming)));
        for (ticket, (job, record)) in (0..).map(Ticket).zip(jobs.iter().zip(&self.records)) {
            let has_ended = record.fate != Fate::Rejected || self.rejections.contains_key(&ticket);
            let stage = if has_ended {
                stage_after(record.fate.status(job.outcome.status))
            } else {
                Stage::Submitted(ticket)
            };
            roster.stages.insert(job.submission.id, stage);
        }
        roster
    }
}

fn stage_after(status: Status) -> Stage {
    match status {
        Status::Completed | Status::Unknown => Stage::Succeeded,
        _ => Stage::Failed,
    }
}
