//! From looks at a scheduler's queue and accounting to the events that happened between them.

use std::collections::{HashMap, HashSet};

use predict_core::Progress;
use predict_core::jobs::{JobRecord, Outcome, Phase, Resource, Seconds, Submission};

use super::ledger::{MAX_JOBS, Stage, Tracked};
use super::{Live, Refits};
use crate::Error;

/// How late an end may reach the accounting.
const ACCOUNTING_LAG: Seconds = Seconds::new(600);
/// How many ends are remembered while the accounting cannot be had.
const MAX_ENDED: usize = 500_000;

/// What a scheduler said at one time.
#[derive(Clone, Copy, Debug)]
pub struct Look<'a> {
    /// When the queue was asked for.
    pub time: Seconds,
    /// Every job that is waiting or running. It may also have some that have ended.
    pub queue: &'a [JobRecord],
    /// Every job that has run since [`Live::known_until`], in any order and perhaps more than once.
    /// `None` if that could not be had; it is then made up for later.
    pub accounting: Option<&'a [JobRecord]>,
    /// How far the accounting goes, if it stops short of `time`. The rest is made up for later.
    pub accounted_until: Option<Seconds>,
}

/// What happened to a job. Changes within one second are taken in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    End,
    Submit,
    Update,
    Start,
    /// The end of a job that was submitted or started in the same second.
    SuddenEnd,
}

type TimedChange<'a> = (Seconds, Change, &'a JobRecord);

impl Live {
    /// Learns all that has happened since the last look, in the order in which it happened, and
    /// from each job once. Jobs that came and went in between count, and a job that has vanished is
    /// withdrawn. Progress is counted in events.
    ///
    /// # Errors
    /// A cancellation, after which the same look or a later one can be given again.
    pub fn follow(
        &mut self,
        look: Look<'_>,
        refits: Refits,
        progress: &mut dyn Progress,
    ) -> Result<(), Error> {
        let queue: HashMap<&str, &JobRecord> =
            look.queue.iter().map(|record| (&*record.id, record)).collect();
        let events = self.events(look, &queue);
        for (done, &(time, step, record)) in events.iter().enumerate() {
            if done % 1_024 == 0 {
                progress.report(done, events.len())?;
            }
            self.take(time, step, record);
            if refits == Refits::AtOnce
                && let Some(task) = self.take_refit_task()
            {
                match task.run(&mut |_, _| progress.report(done, events.len())) {
                    Ok(refit) => self.install(refit),
                    Err(error @ Error::Cancelled(_)) => return Err(error),
                    // The earlier models stay in use.
                    Err(_) => {}
                }
            }
        }
        self.clock.set(look.time);
        let is_gone = |id: &&str| queue.get(id).is_none_or(|record| record.end().is_some());
        let gone: Vec<String> =
            self.ledger.iter().map(|(id, _)| id).filter(is_gone).map(String::from).collect();
        gone.iter().for_each(|id| drop(self.withdraw(id)));

        let reached = look.accounted_until.unwrap_or(look.time).min(look.time - ACCOUNTING_LAG);
        let settled = look.accounting.map(|_| reached).max(self.known_until);
        let forgotten = self.ended.trim(settled.unwrap_or(Seconds::ZERO), MAX_ENDED);
        self.known_until = settled.max(forgotten.map(|end| end + Seconds::from_millis(1)));
        Ok(())
    }

    fn events<'a>(
        &self,
        look: Look<'a>,
        queue: &HashMap<&str, &JobRecord>,
    ) -> Vec<TimedChange<'a>> {
        let accounting = look.accounting.unwrap_or_default();
        // The accounting is asked after the queue, and has requests where that has allocations. But
        // it may never have heard of an end, so it is believed of a new running job only.
        let ended = accounting.iter().filter(|record| record.end().is_some());
        let running = accounting.iter().filter(|record| {
            let agrees = |queued: &&JobRecord| queued.phase == Phase::Running;
            record.phase == Phase::Running
                && self.same_attempt(record).is_none()
                && queue.get(&*record.id).is_some_and(agrees)
        });
        let (mut events, mut seen) = (Vec::new(), HashSet::new());
        for record in ended.chain(running) {
            if seen.insert((&*record.id, record.submission.time)) {
                self.add_events(record, look.time, &mut events);
            }
        }
        for record in look.queue {
            if !seen.contains(&(&*record.id, record.submission.time)) {
                self.add_events(record, look.time, &mut events);
            }
        }
        // Ids of one length are in the order of their submission.
        events.sort_by_key(|&(time, step, record)| (time, step, record.id.len(), &record.id));
        events
    }

    fn add_events<'a>(
        &self,
        record: &'a JobRecord,
        now: Seconds,
        events: &mut Vec<TimedChange<'a>>,
    ) {
        let (request, submitted) = (&record.submission, record.submission.time);
        let start = record.start.map(|start| start.max(submitted));
        let known = self.same_attempt(record);
        let is_running = known.is_some_and(|job| job.stage == Stage::Running);
        let mut add = |time, step| events.push((time, step, record));
        match known {
            _ if record.phase == Phase::Changing => return,
            None if self.is_old_news(record) => return,
            None => add(submitted, Change::Submit),
            Some(_) if is_running && record.phase == Phase::Waiting => add(now, Change::Submit),
            Some(job) if is_running => {
                if job.submission.requested_time != request.requested_time {
                    add(self.clock.now() - self.clock.lead, Change::Update);
                }
            }
            Some(job) => {
                let (was, is) = (self.eligible(job), request.earliest_start());
                let latest = start.or(record.end()).unwrap_or(now);
                if was != is && was.max(is) > now {
                    add(is.min(latest), Change::Update);
                } else if record.phase == Phase::Waiting && differs(&job.submission, request) {
                    add(now, Change::Update);
                }
            }
        }
        if let Some(start) = start.filter(|_| !is_running) {
            add(start, Change::Start);
        }
        if let Some(end) = record.end() {
            let began = start.unwrap_or(submitted);
            add(end.max(began), if end > began { Change::End } else { Change::SuddenEnd });
        }
    }

    /// Whether an attempt that is not in the ledger has been through it, or ended before its time.
    fn is_old_news(&self, record: &JobRecord) -> bool {
        let start = record.start.unwrap_or(record.submission.time);
        let is_past = |end| record.start.is_none() || Some(end) < self.known_until;
        record.end().is_some_and(is_past)
            || self.ended.covers(&record.id, start, record.end().unwrap_or(Seconds::NEVER))
    }

    fn same_attempt(&self, record: &JobRecord) -> Option<&Tracked> {
        self.ledger.get(&record.id).filter(|job| job.submitted == record.submission.time)
    }

    fn take(&mut self, time: Seconds, step: Change, record: &JobRecord) {
        let (id, request) = (&*record.id, &record.submission);
        // A job whose end is reported late would seem not to have waited.
        let is_late = record.end().is_some_and(|end| end + self.clock.lead < self.clock.now());
        self.clock.set(time);
        match (step, self.same_attempt(record).map(|job| job.stage), record.phase) {
            (Change::Submit, ..) if !is_late && self.ledger.len() < MAX_JOBS => {
                self.admit(id, request.clone(), Stage::Waiting);
            }
            (Change::Update, Some(Stage::Running), _) => {
                if let Ok(mut own) = self.request(id) {
                    own.requested_time = request.requested_time;
                    self.change(id, own);
                }
            }
            (Change::Update, Some(_), _) => self.change(id, request.clone()),
            (Change::Start, Some(_), _) => self.begin(id, time),
            (
                Change::End | Change::SuddenEnd,
                known,
                Phase::Finished { runtime, status, peak_memory, .. },
            ) => {
                let mut outcome = Outcome::new(runtime, status);
                if let Some(bytes) = peak_memory {
                    outcome = outcome.with_peak_memory(bytes);
                }
                match known {
                    Some(_) => self.end(id, time, &outcome),
                    None => self.learn_whole(id, request.clone(), time, &outcome),
                }
            }
            (Change::End | Change::SuddenEnd, known, _) => {
                known.and_then(|_| self.withdraw(id));
                if record.start.is_some() {
                    self.ended.insert(id, time);
                }
            }
            (Change::Submit | Change::Update | Change::Start, ..) => {}
        }
    }
}

/// Whether a waiting job's request has been changed.
fn differs(was: &Submission, is: &Submission) -> bool {
    let names = |job: &Submission| [job.queue, job.qos, job.group, job.executable];
    let size =
        |job: &Submission| (job.procs, job.nodes(), job.gpus(), job.amount(Resource::MEMORY));
    was.requested_time != is.requested_time || names(was) != names(is) || size(was) != size(is)
}
