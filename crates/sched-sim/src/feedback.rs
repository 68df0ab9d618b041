//! Users who wait for their results before they submit more.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use predict_core::jobs::{Job, Label, Seconds};
use predict_core::{Progress, RuntimePredictor};
use rustc_hash::FxHashMap;

use crate::workload::shift;
use crate::{
    Error, Event, EventKind, OwnedSimulation, Policy, Schedule, Settings, Simulation, Unwatched,
};

/// A job that comes this soon after its user's last one belongs to the same batch.
const BATCH_GAP: Seconds = Seconds::HOUR;
/// A job that comes later than this after a result was not waiting for it.
const THINK_TIME: Seconds = Seconds::DAY;
/// Progress is reported after so many submissions.
const STRIDE: usize = 4_096;

/// A replay in which each user's submissions follow their simulated results.
///
/// A log's submissions answer the waits that it had. Replayed at their logged times on a smaller
/// machine, they pile up as no real users' would. Here each job keeps its distance from the last thing
/// that its user saw before it: the end of one of their jobs within a day, or their last submission
/// within an hour. Any other job keeps its time, and each user's order is kept. See Zakay and
/// Feitelson, *Preserving User Behavior Characteristics in Trace-Based Simulation of Parallel Job
/// Scheduling* (MASCOTS 2014).
///
/// Feedback shrinks the effect of any change, and of any error. Read its figure beside the plain one.
///
/// ```
/// use predict_core::jobs::Requested;
/// use sched_sim::policy::Backfilling;
/// use sched_sim::{Feedback, Settings, Simulation, Unwatched, Workload};
///
/// let mut log = Workload { jobs: 2_000, ..Workload::default() }.generate()?;
/// log.iter_mut().for_each(|job| job.outcome.wait = Some(Default::default()));
///
/// let (settings, easy) = (Settings::new(256), Backfilling::easy());
/// let fixed = Simulation::new(&log, settings.clone(), easy.clone(), Requested)?.run(&mut Unwatched)?;
/// let patient = Feedback::new(&log, settings, easy, Requested)?.run(&mut Unwatched)?;
/// assert!(patient.metrics().wait.mean < fixed.metrics().wait.mean);
/// # Ok::<(), sched_sim::Error>(())
/// ```
#[derive(Debug)]
pub struct Feedback<'log, P, R> {
    log: &'log [Job],
    simulation: OwnedSimulation<P, R>,
    /// One for each job of the log.
    links: Vec<Link>,
    /// The jobs whose times are settled, by those times and then in the log's order.
    due: BinaryHeap<Reverse<(Seconds, usize)>>,
    /// The place in the log of each job that has been submitted, by its ticket.
    submitted: Vec<usize>,
}

/// What a job's submission follows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cue {
    Clock,
    /// So long after its user's last submission.
    Batch(Seconds),
    /// So long after the end of this job.
    Result(usize, Seconds),
}

#[derive(Clone, Copy, Debug)]
struct Link {
    cue: Cue,
    /// Its user's next job.
    next: Option<usize>,
    /// When it ended in the simulation.
    end: Option<Seconds>,
    /// The job that its user will submit next, once this one has ended.
    awaited_by: Option<usize>,
}

/// What a user had done by some point of the log.
#[derive(Default)]
struct Past {
    last: usize,
    /// The logged ends that were still to come.
    coming: BinaryHeap<Reverse<(Seconds, usize)>>,
    latest_end: Option<(Seconds, usize)>,
}

impl<'log, P: Policy, R: RuntimePredictor> Feedback<'log, P, R> {
    /// Sets up a replay of `log`, as [`Simulation::new`] does.
    ///
    /// # Errors
    /// A log in which most jobs have no user or no logged start, and those of [`Simulation::new`].
    pub fn new(
        log: &'log [Job],
        settings: Settings,
        policy: P,
        predictor: R,
    ) -> Result<Self, Error> {
        Self::check(log)?;
        let start = log.first().map_or(Seconds::ZERO, |job| job.submission.time);
        let simulation = Simulation::starting_at(start, settings, policy, predictor)?;
        let (mut links, mut due) = (Vec::<Link>::with_capacity(log.len()), BinaryHeap::new());
        let mut users = FxHashMap::<Label, Past>::default();
        for (index, job) in log.iter().enumerate() {
            let (time, mut cue) = (job.submission.time, Cue::Clock);
            match job.submission.user.and_then(|user| users.get_mut(&user)) {
                Some(past) => {
                    cue = past.cue(time, log[past.last].submission.time);
                    links[past.last].next = Some(index);
                }
                None => due.push(Reverse((time, index))),
            }
            if let Some(user) = job.submission.user {
                let past = users.entry(user).or_default();
                let end = job
                    .outcome
                    .wait
                    .and_then(|wait| time.checked_add(wait)?.checked_add(job.outcome.runtime));
                past.coming.extend(end.map(|end| Reverse((end, index))));
                past.last = index;
            }
            links.push(Link { cue, next: None, end: None, awaited_by: None });
        }
        Ok(Self { log, simulation, links, due, submitted: Vec::new() })
    }

    fn check(log: &[Job]) -> Result<(), Error> {
        let is_usual =
            |has: fn(&Job) -> bool| 2 * log.iter().filter(|job| has(job)).count() >= log.len();
        if let Some(place) =
            log.windows(2).position(|pair| pair[1].submission.time < pair[0].submission.time)
        {
            Err(Error::Job { index: place + 1, fault: "was submitted before the one ahead of it" })
        } else if !is_usual(|job| job.submission.user.is_some()) {
            Err(Error::NoFeedback("user"))
        } else if !is_usual(|job| job.outcome.wait.is_some()) {
            Err(Error::NoFeedback("start"))
        } else {
            Ok(())
        }
    }

    /// The simulation as it stands, with the jobs that have been submitted so far.
    pub fn simulation(&self) -> &OwnedSimulation<P, R> {
        &self.simulation
    }

    /// Carries out the next event, or returns `None` once all the jobs have ended.
    ///
    /// # Errors
    /// Those of [`Simulation::step`] and [`Simulation::submit`].
    pub fn step(&mut self) -> Result<Option<Event>, Error> {
        let event = loop {
            let Some(&Reverse((time, index))) = self.due.peek() else {
                break self.simulation.step()?;
            };
            if let Some(event) = self.simulation.step_before(time)? {
                break Some(event);
            }
            self.due.pop();
            self.submit(index, time)?;
        };
        if let Some(Event {
            time,
            kind: EventKind::Ended(ticket, _) | EventKind::Rejected(ticket),
        }) = event
        {
            let link = &mut self.links[self.submitted[ticket.index()]];
            link.end = Some(time);
            if let Some(next) = link.awaited_by.take() {
                self.settle(next, time);
            }
        }
        Ok(event)
    }

    /// Runs to the end. The schedule has the jobs in the order, and with the times, of their simulated
    /// submissions. Progress is counted in those.
    ///
    /// # Errors
    /// Those of [`step`](Self::step), and a cancellation.
    pub fn run(mut self, progress: &mut dyn Progress) -> Result<Schedule<'static>, Error> {
        let mut next_report = 0;
        while self.step()?.is_some() {
            if self.submitted.len() >= next_report {
                progress.report(self.submitted.len(), self.log.len())?;
                next_report += STRIDE;
            }
        }
        self.simulation.run(&mut Unwatched)
    }

    fn submit(&mut self, index: usize, now: Seconds) -> Result<(), Error> {
        let mut job = self.log[index].clone();
        let delay = now - job.submission.time;
        shift(&mut job.submission, delay);
        job.submission.local_time += delay;
        self.simulation.submit(job)?;
        self.submitted.push(index);
        if let Some(next) = self.links[index].next {
            self.settle(next, now);
        }
        Ok(())
    }

    /// Gives its time to a job that is its user's next, unless it still waits for a result.
    fn settle(&mut self, index: usize, now: Seconds) {
        let time = match self.links[index].cue {
            Cue::Clock => self.log[index].submission.time,
            Cue::Batch(gap) => now + gap,
            Cue::Result(job, think_time) => match self.links[job].end {
                Some(end) => end + think_time,
                None => return self.links[job].awaited_by = Some(index),
            },
        };
        self.due.push(Reverse((time.max(now), index)));
    }
}

impl Past {
    /// For a job submitted at `time`, after one at `previous`.
    fn cue(&mut self, time: Seconds, previous: Seconds) -> Cue {
        while let Some(&Reverse(end)) = self.coming.peek().filter(|end| end.0.0 <= time) {
            self.latest_end = Some(end);
            self.coming.pop();
        }
        let is_in_batch = time - previous <= BATCH_GAP;
        match self.latest_end.filter(|&(end, _)| time - end <= THINK_TIME) {
            Some((end, job)) if end > previous || !is_in_batch => Cue::Result(job, time - end),
            _ if is_in_batch => Cue::Batch(time - previous),
            _ => Cue::Clock,
        }
    }
}
