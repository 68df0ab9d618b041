//! The waiting and running jobs by their scheduler's ids, and when to give each up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use predict_core::jobs::{Forecast, Seconds, Submission};

pub(super) const MAX_JOBS: usize = 500_000;
pub(super) const LONGEST_WAIT: Seconds = Seconds::new(90 * 86_400);
/// What stands in for the request of a job that has none.
const LONGEST_REQUEST: Seconds = Seconds::new(30 * 86_400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Waiting,
    /// Waiting again. Some schedulers announce that with a second submission, and some do not.
    Requeued,
    Running,
}

#[derive(Clone, Debug)]
pub(super) struct Tracked {
    pub(super) submission: Submission,
    pub(super) stage: Stage,
    /// When it was submitted, and when it reached its stage, as the scheduler said. The
    /// submission's own times are on the predictor's clock.
    pub(super) submitted: Seconds,
    pub(super) reported: Seconds,
    /// When it reached its stage by the clock's calendar.
    pub(super) since: Seconds,
    /// The submission's time of eligibility less the one that the scheduler gave.
    pub(super) lead: Seconds,
    /// The runtime and the wait that were forecast at its submission. These are scored.
    pub(super) first: Option<Forecast>,
    pub(super) first_wait: Option<Forecast>,
    /// The last runtime that was forecast while it waited, and when. It is not saved.
    pub(super) latest: Option<Forecast>,
    pub(super) refreshed: Seconds,
}

impl Tracked {
    /// When its end is taken to have been lost, by the calendar.
    pub(super) fn expiry(&self) -> Seconds {
        match self.stage {
            Stage::Waiting | Stage::Requeued => self.since + LONGEST_WAIT,
            Stage::Running => {
                self.since + self.submission.limit().unwrap_or(LONGEST_REQUEST) * 2 + Seconds::DAY
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    /// Boxed, since the map moves its values about.
    jobs: BTreeMap<Arc<str>, Box<Tracked>>,
    expiries: BTreeSet<(Seconds, Arc<str>)>,
    running: usize,
}

impl Ledger {
    pub(super) fn len(&self) -> usize {
        self.jobs.len()
    }

    pub(super) fn get(&self, id: &str) -> Option<&Tracked> {
        self.jobs.get(id).map(Box::as_ref)
    }

    /// For changes that leave the jobs' expiries as they are.
    pub(super) fn jobs_mut(&mut self) -> impl Iterator<Item = &mut Tracked> {
        self.jobs.values_mut().map(Box::as_mut)
    }

    pub(super) fn running(&self) -> usize {
        self.running
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &Tracked)> {
        self.jobs.iter().map(|(id, job)| (&**id, &**job))
    }

    /// Adds a job whose id is not in use.
    pub(super) fn insert(&mut self, id: &str, job: Tracked) {
        let id = Arc::<str>::from(id);
        self.expiries.insert((job.expiry(), Arc::clone(&id)));
        self.running += usize::from(job.stage == Stage::Running);
        self.jobs.insert(id, Box::new(job));
    }

    pub(super) fn remove(&mut self, id: &str) -> Option<Tracked> {
        let (id, job) = self.jobs.remove_entry(id)?;
        self.expiries.remove(&(job.expiry(), id));
        self.running -= usize::from(job.stage == Stage::Running);
        Some(*job)
    }

    /// Takes out the first job to expire, if it has by `now` or if there are more than `most`.
    pub(super) fn pop_expired(&mut self, now: Seconds, most: usize) -> Option<(Arc<str>, Tracked)> {
        let (expiry, id) = self.expiries.first()?;
        let id = (*expiry <= now || self.len() > most).then(|| Arc::clone(id))?;
        self.remove(&id).map(|job| (id, job))
    }

    /// Takes out the last job to expire, unless it has by `now`.
    pub(super) fn pop_unexpired(&mut self, now: Seconds) -> Option<(Arc<str>, Tracked)> {
        let id = Arc::clone(&self.expiries.last().filter(|(expiry, _)| *expiry > now)?.1);
        self.remove(&id).map(|job| (id, job))
    }
}
