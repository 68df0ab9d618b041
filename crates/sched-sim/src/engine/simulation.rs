use std::collections::BTreeMap;

use predict_core::jobs::{Forecast, Job, Outcome, Seconds, Status, Submission};
use predict_core::{Progress, RuntimePredictor};

use super::dependencies::Dependencies;
use super::refresh::Rota;
use super::slots::Entry;
use super::{Cluster, Event, EventKind, Settings, Ticket};
use crate::schedule::{Record, Results};
use crate::{Error, Fate, Policy, Rejection, Schedule};

/// A policy that asks to be woken this often in a row, with nothing else left to happen and
/// without starting anything, is taken to have stalled.
const MAX_IDLE_PASSES: u32 = 1_000_000;

/// A replay of jobs under a policy, to [`run`](Self::run) or to [`step`](Self::step) through.
///
/// A job joins the queue when it is eligible and the jobs that it depends on have ended. On a pool
/// it holds the processors that it was allocated, where the log gives them; on nodes, what its
/// request takes there.
///
/// The predictor hears of the simulated starts and ends, never of the logged ones. An event takes
/// logarithmic time, beside what the policy and the predictor take.
///
/// A clone goes on by itself, so several futures can be tried from one moment.
#[derive(Clone, Debug)]
pub struct Simulation<'a, P, R> {
    pub(super) jobs: &'a [Job],
    pub(super) settings: Settings,
    pub(super) policy: P,
    pub(super) predictor: R,
    pub(super) cluster: Cluster<'a>,
    /// One for each job submitted so far.
    pub(super) records: Vec<Record>,
    pub(super) rejections: BTreeMap<Ticket, Rejection>,
    /// The jobs that are not yet eligible, by when they will be, with their forecasts.
    pub(super) held: BTreeMap<(Seconds, Ticket), Option<Forecast>>,
    /// The first of those times, which every step asks for.
    pub(super) next_eligible: Seconds,
    pub(super) dependencies: Option<Box<Dependencies>>,
    /// When the jobs that waited for others joined the queue.
    pub(super) freed: BTreeMap<Ticket, Seconds>,
    /// `None` unless the policy wants forecasts refreshed.
    pub(super) rota: Option<Rota>,
    start: Seconds,
    /// When the machine next changes.
    next_change: Seconds,
    pub(super) resolved: usize,
    pub(super) pass_is_due: bool,
    idle_passes: u32,
}

impl<P, R> Simulation<'_, P, R> {
    /// The same simulation, of another copy of its jobs.
    pub(super) fn rebind<'b>(
        self,
        jobs: &'b [Job],
        submission: impl Fn(Ticket) -> &'b Submission,
    ) -> Simulation<'b, P, R> {
        Simulation {
            jobs,
            cluster: self.cluster.rebind(submission),
            settings: self.settings,
            policy: self.policy,
            predictor: self.predictor,
            records: self.records,
            rejections: self.rejections,
            held: self.held,
            next_eligible: self.next_eligible,
            dependencies: self.dependencies,
            freed: self.freed,
            rota: self.rota,
            start: self.start,
            next_change: self.next_change,
            resolved: self.resolved,
            pass_is_due: self.pass_is_due,
            idle_passes: self.idle_passes,
        }
    }
}

impl<'a, P: Policy, R: RuntimePredictor> Simulation<'a, P, R> {
    /// Sets up a replay of `jobs`, which must be in submit order, with runtimes and processor
    /// counts above 0. The policy must be new: it may not hold jobs of another simulation.
    ///
    /// # Errors
    /// A machine with no processors, a job that breaks those rules, or one past the clock's end.
    pub fn new(
        jobs: &'a [Job],
        settings: Settings,
        policy: P,
        predictor: R,
    ) -> Result<Self, Error> {
        let start = jobs.first().map_or(Seconds::ZERO, |job| job.submission.time);
        let mut simulation = Self::starting_at(jobs, settings, policy, predictor, start)?;
        simulation.open_machine(start);
        Ok(simulation)
    }

    /// Takes the machine as it is after the changes up to `time`.
    pub(super) fn open_machine(&mut self, time: Seconds) {
        if let Some(nodes) = &mut self.cluster.nodes {
            nodes.advance(time);
            self.next_change = nodes.next_change(time);
        }
    }

    pub(super) fn starting_at(
        jobs: &'a [Job],
        mut settings: Settings,
        policy: P,
        predictor: R,
        start: Seconds,
    ) -> Result<Self, Error> {
        settings.procs =
            settings.machine.as_ref().map_or(settings.procs, |machine| machine.procs());
        Error::require(settings.procs > 0, "procs", "at least 1", 0.0)?;
        let fits = jobs.len() < u32::MAX as usize;
        Error::require(fits, "the number of jobs", "below 2^32 - 1", jobs.len() as f64)?;
        let (mut latest, mut has_dependencies) = (Seconds::from_millis(i64::MIN), false);
        for (index, Job { submission, outcome }) in jobs.iter().enumerate() {
            let fault = if submission.time < latest {
                "was submitted before the one ahead of it"
            } else if submission.procs == 0 {
                "needs no processors"
            } else if outcome.runtime <= Seconds::ZERO {
                "has a runtime that is not above 0"
            } else {
                latest = submission.time;
                has_dependencies |= !submission.dependencies().is_empty();
                submission
                    .earliest_start()
                    .checked_add(outcome.runtime)
                    .ok_or(Error::ClockOverflow(submission.id))?;
                continue;
            };
            return Err(Error::Job { index, fault });
        }
        let cluster = Cluster::new(&settings, jobs.len(), start);
        Ok(Self {
            jobs,
            next_change: Seconds::NEVER,
            cluster,
            start,
            rejections: BTreeMap::new(),
            dependencies: has_dependencies.then(|| Dependencies::of(jobs)),
            freed: BTreeMap::new(),
            rota: policy.wants_refreshes().then(Rota::default),
            settings,
            policy,
            predictor,
            records: Vec::with_capacity(jobs.len()),
            held: BTreeMap::new(),
            next_eligible: Seconds::NEVER,
            resolved: 0,
            pass_is_due: false,
            idle_passes: 0,
        })
    }

    /// The machine and its queue as they are now.
    pub fn cluster(&self) -> &Cluster<'a> {
        &self.cluster
    }

    /// The policy.
    pub fn policy(&self) -> &P {
        &self.policy
    }

    /// The policy, to change how a clone goes on.
    pub fn policy_mut(&mut self) -> &mut P {
        &mut self.policy
    }

    /// Carries out every event before `time`, and moves the clock there.
    ///
    /// # Errors
    /// Those of [`step`](Self::step).
    pub fn run_until(&mut self, time: Seconds) -> Result<(), Error> {
        while (!self.cluster.decisions.is_empty() || self.next_time() < time)
            && self.step()?.is_some()
        {}
        // The last end is followed by no pass, which a policy that counts usage needs.
        if self.resolved == self.jobs.len() && std::mem::take(&mut self.pass_is_due) {
            self.policy.schedule(&mut self.cluster)?;
        }
        if time != Seconds::NEVER {
            self.cluster.now = self.cluster.now.max(time);
        }
        Ok(())
    }

    /// Runs to the end. Progress is counted in jobs that have ended.
    ///
    /// # Errors
    /// Those of [`step`](Self::step), and a cancellation.
    pub fn run(mut self, progress: &mut dyn Progress) -> Result<Schedule<'a>, Error> {
        let mut next_report = 0;
        while self.step()?.is_some() {
            if self.resolved >= next_report {
                progress.report(self.resolved, self.jobs.len())?;
                next_report = self.resolved + 1_024;
            }
        }
        let Self { records, rejections, freed, cluster: Cluster { broken, nodes, .. }, .. } = self;
        Ok(Schedule::new(
            self.jobs,
            self.settings.procs,
            Results { start: self.start, records, rejections, freed, broken, nodes },
        ))
    }

    /// Carries out the next event, or returns `None` when every job has ended.
    ///
    /// # Errors
    /// Whatever the policy returns, and [`Error::Stalled`] if it leaves jobs waiting for ever.
    #[inline(always)]
    pub fn step(&mut self) -> Result<Option<Event>, Error> {
        if let Some(kind) = self.cluster.decisions.pop_front() {
            if let EventKind::Started(ticket) = kind {
                self.predictor.on_start(&self.jobs[ticket.index()].submission, self.cluster.now);
            }
            return Ok(Some(Event { time: self.cluster.now, kind }));
        }

        let alarm = self.cluster.next_alarm();
        let next_alarm = alarm.map_or(Seconds::NEVER, |alarm| alarm.time);
        let next_job = self.next_job();
        let time = next_alarm.min(next_job).min(self.next_pass());
        let is_idle = next_alarm.min(next_job) == Seconds::NEVER;
        self.idle_passes = if is_idle { self.idle_passes.saturating_add(1) } else { 0 };
        if self.resolved == self.jobs.len() {
            return Ok(None);
        } else if time == Seconds::NEVER || self.idle_passes > MAX_IDLE_PASSES {
            return self.stall().map(Some);
        }

        self.cluster.now = time;
        let kind = match alarm.filter(|alarm| alarm.time == time) {
            Some(alarm) => {
                self.cluster.alarms.pop();
                if alarm.ends {
                    self.end(alarm.slot as usize)
                } else {
                    self.correct(alarm.slot as usize)
                }
            }
            None if self.next_change == time => self.change_machine(),
            None if next_job == time => self.release().unwrap_or_else(|| self.submit()),
            None => {
                (self.pass_is_due, self.cluster.wake) = (false, None);
                self.policy.schedule(&mut self.cluster)?;
                EventKind::Pass
            }
        };
        Ok(Some(Event { time, kind }))
    }

    /// When a job is next submitted or becomes eligible, or the machine changes.
    #[inline]
    fn next_job(&self) -> Seconds {
        let submission =
            self.jobs.get(self.records.len()).map_or(Seconds::NEVER, |job| job.submission.time);
        submission.min(self.next_eligible).min(self.next_change)
    }

    #[inline]
    fn next_pass(&self) -> Seconds {
        if self.pass_is_due {
            self.cluster.now
        } else {
            self.cluster.wake.unwrap_or(Seconds::NEVER)
        }
    }

    fn next_time(&mut self) -> Seconds {
        let next_alarm = self.cluster.next_alarm().map_or(Seconds::NEVER, |alarm| alarm.time);
        next_alarm.min(self.next_job()).min(self.next_pass())
    }

    /// Kills the jobs that an outage strikes, and rejects those that a smaller machine cannot run.
    #[cold]
    fn change_machine(&mut self) -> EventKind {
        let now = self.cluster.now;
        let has_shrunk = self.cluster.nodes.as_mut().is_some_and(|nodes| nodes.advance(now));
        let (mut struck, mut stranded) = (Vec::new(), Vec::new());
        if let Some(nodes) = &self.cluster.nodes {
            self.next_change = nodes.next_change(now);
            struck.extend(
                self.cluster
                    .running()
                    .map(|job| job.slot)
                    .filter(|&slot| nodes.is_struck(slot, now)),
            );
            let waiting = self.cluster.waiting().take_while(|_| has_shrunk);
            stranded.extend(waiting.filter_map(|job| Some((job.slot, nodes.stranded(job.slot)?))));
        }
        struck.into_iter().for_each(|slot| self.cluster.cut_short(slot, Fate::KilledByOutage));
        for (slot, reason) in stranded {
            let job = self.cluster.slots.remove(slot).job;
            self.policy.on_withdraw(&job);
            self.cluster.decisions.push_back(EventKind::Rejected(job.ticket));
            self.reject(job.ticket, reason, true);
        }
        self.policy.on_machine_change();
        self.pass_is_due = true;
        EventKind::MachineChanged
    }

    fn correct(&mut self, slot: usize) -> EventKind {
        let job = &mut self.cluster.slots.at(slot).job;
        let before = *job;
        self.settings.correct(job, &self.predictor);
        self.policy.on_correction(&before, job);
        self.cluster.set_alarm(slot);
        EventKind::Corrected(before.ticket)
    }

    fn end(&mut self, slot: usize) -> EventKind {
        let now = self.cluster.now;
        let &Entry { ref job, runtime, fate, first_start, .. } = self.cluster.slots.remove(slot);
        let start = first_start.unwrap_or(now);
        let late = job.promised.is_some_and(|promised| start > promised);
        self.records[job.ticket.index()] = Record { start, runtime, fate, late };
        self.resolved += 1;
        self.pass_is_due = true;
        self.cluster.free += job.procs;
        if let Some(nodes) = &mut self.cluster.nodes {
            nodes.vacate(slot, job.ticket, job.started.unwrap_or(now)..now);
        }
        if let Some(resumed) = job.started.filter(|&started| started != start) {
            self.cluster.broken.push((job.ticket, resumed, now));
        }

        let logged = &self.jobs[job.ticket.index()].outcome;
        let status = fate.status(logged.status);
        let mut outcome = Outcome::new(runtime, status);
        outcome.wait = Some(start - job.submission.time);
        self.predictor.on_finish(job.submission, &outcome, now);
        self.policy.on_end(job);
        let (ticket, user) = (job.ticket, job.submission.user);
        if self.rota.is_some() {
            self.refresh_jobs_of(user);
        }
        if self.dependencies.is_some() {
            self.settle_dependents(ticket, matches!(status, Status::Completed | Status::Unknown));
        }
        EventKind::Ended(ticket, fate)
    }

    /// Nothing is left to happen. Either some jobs wait for each other, or the policy is at fault.
    #[cold]
    fn stall(&mut self) -> Result<Event, Error> {
        let (now, waiting) = (self.cluster.now, self.cluster.queue_length());
        if let Some(ticket) =
            self.dependencies.as_mut().filter(|_| waiting == 0).and_then(|all| all.pop_blocked())
        {
            return Ok(Event { time: now, kind: self.reject(ticket, Rejection::Dependency, true) });
        }
        let first = self.cluster.waiting().next().map(|job| job.submission.id).unwrap_or_default();
        Err(Error::Stalled { now, waiting, first })
    }
}
