//! Giving up the jobs whose ends never came, and taking back those that turn out to be alive.
//!
//! Any run of dates may be wrong, so a forgotten job leaves the predictor but is kept aside.

use predict_core::RuntimePredictor;
use predict_core::jobs::Seconds;

use super::Live;
use super::ledger::{LONGEST_WAIT, MAX_JOBS, Stage, Tracked};
use super::tally::count;

/// How many forgotten jobs are kept aside however long ago they expired.
const ALWAYS_KEPT: usize = 20_000;

impl Live {
    /// Forgets the jobs that have expired by `time` on the calendar.
    pub(super) fn expire(&mut self, time: Seconds) {
        while let Some((id, job)) = self.ledger.pop_expired(time, MAX_JOBS) {
            let given_up =
                self.clock.now() - (self.clock.calendar() - job.expiry()).max(Seconds::ZERO);
            self.predictor.on_withdraw(&job.submission, given_up.max(job.submission.time));
            self.memory.on_withdraw(&job.submission);
            count(&mut self.tally.forgotten);
            self.forgotten.insert(&id, job);
        }
        let room = MAX_JOBS - self.ledger.len();
        while self.forgotten.len() > ALWAYS_KEPT.min(room)
            && self.forgotten.pop_expired(time - LONGEST_WAIT, room).is_some()
        {}
    }

    /// Takes back the forgotten jobs that have not expired after all, now that the calendar has
    /// stepped back.
    pub(super) fn recall_unexpired(&mut self) {
        while let Some((id, job)) = self.forgotten.pop_unexpired(self.clock.calendar()) {
            self.reinstate(&job);
            self.ledger.insert(&id, job);
        }
    }

    /// Takes back a job, if it was forgotten, because an event shows that it is alive.
    pub(super) fn recall(&mut self, id: &str) {
        if let Some(job) = self.forgotten.remove(id) {
            self.reinstate(&job);
            // Its time is counted anew, or it would expire again at once.
            self.ledger.insert(id, Tracked { since: self.clock.calendar(), ..job });
        }
    }

    fn reinstate(&mut self, job: &Tracked) {
        let now = self.clock.now();
        let age = (self.clock.calendar() - job.since).max(Seconds::ZERO);
        let mut request = job.submission.clone();
        request.time = now;
        self.predictor.reinstate(&request, (job.stage == Stage::Running).then_some(now - age));
        if job.stage == Stage::Running {
            self.memory.on_start(&job.submission);
        }
        self.tally.forgotten = self.tally.forgotten.saturating_sub(1);
    }
}
