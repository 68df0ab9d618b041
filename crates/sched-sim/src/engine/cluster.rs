use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

use predict_core::jobs::{Job, Seconds};

use super::slots::{Entry, Slots};
use super::{ActiveJob, EventKind, Settings, Ticket};
use crate::machine::{Class, Nodes};
use crate::{Error, Fate, Placement};

/// The next thing that happens to a running job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Alarm {
    pub(super) time: Seconds,
    /// Otherwise it outlives its estimate, which comes first within an instant.
    pub(super) ends: bool,
    pub(super) segment: u64,
    pub(super) slot: u32,
}

impl Alarm {
    /// The time, whether it ends and the segment as one number, which compares without a branch.
    #[inline]
    fn precedence(&self) -> i128 {
        i128::from(self.time.as_millis()) << 64
            | i128::from(u64::from(self.ends) << 63 | self.segment)
    }
}

impl Ord for Alarm {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.precedence().cmp(&other.precedence())
    }
}

impl PartialOrd for Alarm {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline]
    fn le(&self, other: &Self) -> bool {
        self.precedence() <= other.precedence()
    }
}

/// The machine and its queue, as a policy sees and changes them.
///
/// An impossible decision is refused with an error and changes nothing.
#[derive(Clone, Debug)]
pub struct Cluster<'a> {
    /// In submit order: those that have tickets, and then those to come.
    pub(super) jobs: Vec<&'a Job>,
    pub(super) now: Seconds,
    procs: u32,
    pub(super) free: u32,
    pub(super) slots: Slots<'a>,
    pub(super) alarms: BinaryHeap<Reverse<Alarm>>,
    pub(super) wake: Option<Seconds>,
    /// What has been done and not yet reported as an event.
    pub(super) decisions: VecDeque<EventKind>,
    /// The segments that ended in a preemption or followed one: job, start, end.
    pub(super) broken: Vec<(Ticket, Seconds, Seconds)>,
    segments: u64,
    /// `None` on a pool.
    pub(crate) nodes: Option<Box<Nodes>>,
    /// Whether any free processor is as good as any other, on a pool or on nodes that amount to one.
    pub(super) is_pool: bool,
}

impl<'a> Cluster<'a> {
    pub(super) fn new(settings: &Settings, jobs: Vec<&'a Job>, now: Seconds) -> Self {
        let (procs, machine) = (settings.procs, settings.machine.as_ref());
        let mut nodes = machine.map(|machine| Box::new(Nodes::new(machine.clone())));
        if let Some(nodes) = &mut nodes {
            nodes.tenures.reserve_exact(jobs.len());
        }
        Self {
            now,
            procs,
            free: procs,
            slots: Slots::new(jobs.len()),
            jobs,
            alarms: BinaryHeap::new(),
            wake: None,
            decisions: VecDeque::new(),
            broken: Vec::new(),
            segments: 0,
            nodes,
            is_pool: machine.is_none_or(|machine| machine.0.is_pool()),
        }
    }

    /// The time on the log's clock.
    pub fn now(&self) -> Seconds {
        self.now
    }

    /// The machine's processors.
    pub fn procs(&self) -> u32 {
        self.procs
    }

    /// The processors that no job holds. On nodes a job may still not fit: ask [`fits`](Self::fits).
    pub fn free(&self) -> u32 {
        self.free
    }

    /// The waiting jobs, in the order in which they joined the queue.
    #[inline]
    pub fn waiting(&self) -> impl Iterator<Item = &ActiveJob<'a>> {
        self.slots.list(false)
    }

    /// How many jobs wait.
    pub fn queue_length(&self) -> usize {
        self.slots.count(false)
    }

    /// The running jobs, in the order in which they started.
    pub fn running(&self) -> impl Iterator<Item = &ActiveJob<'a>> {
        self.slots.list(true)
    }

    /// A job that is waiting or running.
    ///
    /// # Errors
    /// [`Error::UnknownJob`] if it is neither.
    #[inline]
    pub fn job(&self, ticket: Ticket) -> Result<&ActiveJob<'a>, Error> {
        let unknown =
            || Error::UnknownJob { now: self.now, ticket, expected: "waiting or running" };
        Ok(&self.slots.get(ticket).ok_or_else(unknown)?.job)
    }

    /// Starts a waiting job now, or resumes a preempted one.
    ///
    /// # Errors
    /// A job that is not waiting, does not fit, or would end past the clock's end.
    #[inline]
    pub fn start(&mut self, ticket: Ticket) -> Result<&ActiveJob<'a>, Error> {
        if self.nodes.is_some() {
            self.start_on_usual_nodes(ticket)
        } else {
            self.start_with(ticket, None)
        }
    }

    #[inline(never)]
    fn start_on_usual_nodes(&mut self, ticket: Ticket) -> Result<&ActiveJob<'a>, Error> {
        let (now, job) = (self.now, self.entry(ticket, false)?.job);
        let nodes = self.described()?;
        let class = nodes.seats[job.slot].class;
        let found = nodes.place(class, &nodes.allowed_now(class, now, job.time_left()));
        self.start_checked(ticket, found.ok_or(Error::NoRoom { now, job: job.submission.id })?)
    }

    /// Starts a waiting job on the nodes of your choice, from
    /// [`placement_among`](Self::placement_among).
    ///
    /// # Errors
    /// Those of [`start`](Self::start), and a placement that is not free or does not suit the job.
    pub fn start_on(
        &mut self,
        ticket: Ticket,
        placement: Placement,
    ) -> Result<&ActiveJob<'a>, Error> {
        let (now, job) = (self.now, self.entry(ticket, false)?.job);
        if let Some(nodes) = &self.nodes {
            let class = nodes.seats[job.slot].class;
            let among = nodes.allowed_now(class, now, job.time_left());
            if !nodes.occupancy.admits(nodes.layout(), nodes.demand(class), &placement, &among) {
                return Err(Error::NoRoom { now, job: job.submission.id });
            }
        }
        self.start_checked(ticket, placement)
    }

    /// Starts a job on a placement that is known to suit it.
    pub(crate) fn start_checked(
        &mut self,
        ticket: Ticket,
        placement: Placement,
    ) -> Result<&ActiveJob<'a>, Error> {
        self.start_with(ticket, Some(placement))
    }

    #[inline(always)]
    fn start_with(
        &mut self,
        ticket: Ticket,
        placement: Option<Placement>,
    ) -> Result<&ActiveJob<'a>, Error> {
        let (now, free) = (self.now, self.free);
        let entry = self.entry(ticket, false)?;
        let ActiveJob { procs, slot, submission, ran_before, .. } = entry.job;
        if procs > free {
            return Err(Error::TooFewProcessors { now, job: submission.id, needed: procs, free });
        }
        now.checked_add(entry.runtime - ran_before).ok_or(Error::ClockOverflow(submission.id))?;
        let kind =
            if entry.first_start.is_none() { EventKind::Started } else { EventKind::Resumed };
        self.decisions.push_back(kind(ticket));
        self.begin(slot, now, placement);
        Ok(&self.slots.at(slot).job)
    }

    /// Makes the job in `slot` one that has run since `started`.
    #[inline(always)]
    pub(super) fn begin(&mut self, slot: usize, started: Seconds, placement: Option<Placement>) {
        self.segments += 1;
        let entry = self.slots.at(slot);
        (entry.job.started, entry.segment) = (Some(started), self.segments);
        entry.first_start.get_or_insert(started);
        if let (Some(placement), Some(nodes)) = (placement, &mut self.nodes) {
            entry.job.procs = placement.procs();
            nodes.occupy(slot, placement);
        }
        self.free -= entry.job.procs;
        self.slots.set_running(slot, true);
        self.set_alarm(slot);
    }

    /// Suspends a running job at no cost, and puts it at the end of the queue.
    ///
    /// # Errors
    /// [`Error::UnknownJob`] if it is not running.
    pub fn preempt(&mut self, ticket: Ticket) -> Result<&ActiveJob<'a>, Error> {
        let now = self.now;
        let entry = self.entry(ticket, true)?;
        let started = entry.job.started.take().unwrap_or(now);
        entry.job.ran_before += now - started;
        entry.segment = 0;
        let ActiveJob { procs, slot, .. } = entry.job;
        self.free += procs;
        if let Some(nodes) = &mut self.nodes {
            nodes.vacate(slot, ticket, started..now);
            self.slots.at(slot).job.procs = nodes.demand(nodes.seats[slot].class).cpus;
        }
        self.broken.push((ticket, started, now));
        self.decisions.push_back(EventKind::Preempted(ticket));
        self.slots.set_running(slot, false);
        Ok(&self.slots.at(slot).job)
    }

    /// Kills a running job after `grace`, unless it ends sooner or is already being killed.
    pub(crate) fn cancel_for_another(&mut self, slot: usize, grace: Seconds) {
        let (now, entry) = (self.now, self.slots.at(slot));
        let runtime = (entry.job.age(now) + grace).max(Seconds::TICK);
        if runtime < entry.runtime {
            self.set_end(slot, runtime, Fate::Preempted);
        }
    }

    pub(crate) fn is_being_preempted(&self, ticket: Ticket) -> bool {
        self.slots.get(ticket).is_some_and(|entry| entry.fate == Fate::Preempted)
    }

    /// Makes a job that has just been suspended start afresh.
    pub(crate) fn forget_progress(&mut self, slot: usize) {
        self.slots.at(slot).job.ran_before = Seconds::ZERO;
    }

    /// Chooses which of its classes a waiting job starts in.
    pub(crate) fn reseat(&mut self, ticket: Ticket, class: Class) {
        if let (Some(nodes), Some(entry)) = (&mut self.nodes, self.slots.get_mut(ticket)) {
            entry.job.procs = nodes.demand(class).cpus;
            nodes.seats[entry.job.slot].class = class;
        }
    }

    /// Notes that a waiting job should start by `time`. Its first promise counts: a later start
    /// is a reservation violation in the results.
    ///
    /// # Errors
    /// [`Error::UnknownJob`] if it is not waiting.
    pub fn promise(&mut self, ticket: Ticket, time: Seconds) -> Result<(), Error> {
        self.entry(ticket, false)?.job.promised.get_or_insert(time);
        Ok(())
    }

    /// Asks for a pass at `time` even if nothing else happens then. An earlier pass cancels the
    /// request, and a time that is not in the future is ignored.
    pub fn wake_at(&mut self, time: Seconds) {
        if self.now < time && time < self.wake.unwrap_or(Seconds::NEVER) {
            self.wake = Some(time);
        }
    }

    /// The nodes, for a policy that cannot do without.
    #[inline]
    pub(crate) fn described(&self) -> Result<&Nodes, Error> {
        // `ok_or` would build and drop an error at each call.
        if let Some(nodes) = &self.nodes { Ok(nodes) } else { Err(Error::NoMachine) }
    }

    /// The nodes, unless counting processors is enough to know what fits.
    #[inline]
    pub(crate) fn uneven_nodes(&self) -> Option<&Nodes> {
        self.nodes.as_deref().filter(|_| !self.is_pool)
    }

    /// The slot of a job that is active.
    #[inline]
    pub(crate) fn slot_of(&self, ticket: Ticket) -> usize {
        self.slots.slot_of(ticket)
    }

    /// Sets how long a running job runs in all, which is at least as long as it has, and why it ends.
    pub(super) fn set_end(&mut self, slot: usize, runtime: Seconds, fate: Fate) {
        self.segments += 1;
        let entry = self.slots.at(slot);
        entry.runtime = runtime.max(entry.job.age(self.now));
        (entry.fate, entry.segment) = (fate, self.segments);
        self.set_alarm(slot);
    }

    /// A copy that refers to `jobs`, which are copies of its own.
    pub(super) fn rebound<'b>(&self, jobs: Vec<&'b Job>) -> Cluster<'b> {
        Cluster {
            slots: self.slots.rebound(&jobs),
            jobs,
            now: self.now,
            procs: self.procs,
            free: self.free,
            alarms: self.alarms.clone(),
            wake: self.wake,
            decisions: self.decisions.clone(),
            broken: self.broken.clone(),
            segments: self.segments,
            nodes: self.nodes.clone(),
            is_pool: self.is_pool,
        }
    }

    #[inline]
    fn entry(&mut self, ticket: Ticket, running: bool) -> Result<&mut Entry<'a>, Error> {
        let (now, expected) = (self.now, if running { "running" } else { "waiting" });
        match self.slots.get_mut(ticket) {
            Some(entry) if entry.job.started.is_some() == running => Ok(entry),
            _ => Err(Error::UnknownJob { now, ticket, expected }),
        }
    }

    /// A running job has one alarm: its end, or the moment before that when its estimate runs out.
    #[inline(always)]
    pub(super) fn set_alarm(&mut self, slot: usize) {
        let Entry { job, runtime, segment, .. } = self.slots.at(slot);
        let ends = *runtime <= job.estimate;
        let time = job.end_after(job.estimate.min(*runtime));
        self.alarms.push(Reverse(Alarm { time, ends, segment: *segment, slot: slot as u32 }));
    }

    /// The next alarm, dropping those of segments that were preempted.
    #[inline]
    pub(super) fn next_alarm(&mut self) -> Option<Alarm> {
        while let Some(&Reverse(alarm)) = self.alarms.peek() {
            if self.slots.at(alarm.slot as usize).segment == alarm.segment {
                return Some(alarm);
            }
            self.alarms.pop();
        }
        None
    }
}
