//! A job's steps through the ledger and the predictor, once an event has been accepted and the
//! clock moved. Times given here are the scheduler's.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, JobId, Outcome, Seconds, Submission};

use super::Live;
use super::clock::{LONGEST_STEP, Timing};
use super::ledger::{Stage, Tracked};
use super::tally::count;

impl Live {
    /// Puts `job` in the queue, in place of any other with that id.
    pub(super) fn admit(&mut self, id: &str, job: Submission, stage: Stage) -> Option<Forecast> {
        // It replaces the other in the predictor too, so jobs that depend on that go on waiting.
        let number = self.ledger.remove(id).map_or_else(|| self.next_id(), |old| old.submission.id);
        self.forgotten.remove(id);
        let (submitted, refreshed) = (job.time, self.clock.now());
        let lead = self.lead_of(&job);
        let submission = self.on_own_clock(job, number, lead);
        self.memory.on_withdraw(&submission);
        let ((first, first_wait), reported) = (self.predictor.submit(&submission), submitted);
        let job = Tracked {
            submission,
            stage,
            submitted,
            reported,
            since: self.clock.date(submitted),
            lead,
            first,
            first_wait,
            latest: first,
            refreshed,
        };
        self.ledger.insert(id, job);
        first
    }

    /// Replaces a job's request. One that is waiting joins the queue anew.
    pub(super) fn change(&mut self, id: &str, request: Submission) {
        let Some(mut job) = self.ledger.remove(id) else { return };
        job.lead = self.lead_of(&request);
        let mut request = self.on_own_clock(request, job.submission.id, job.lead);
        if job.stage == Stage::Running {
            request.time = job.submission.time;
        } else {
            (job.first, job.first_wait) = self.predictor.submit(&request);
            (job.latest, job.refreshed) = (job.first, request.time);
        }
        self.ledger.insert(id, Tracked { submission: request, ..job });
    }

    pub(super) fn begin(&mut self, id: &str, time: Seconds) {
        let Some(job) = self.ledger.remove(id) else { return };
        let (now, since) = (self.clock.now(), self.clock.date(time).max(job.since));
        let is_timed = self.clock.timing() == Timing::Plausible;
        // A submission that is days after a plausible start was misdated.
        let reported = if is_timed && job.reported > time + Seconds::DAY {
            time
        } else {
            time.max(job.reported)
        };
        let wait = reported - self.eligible(&job);
        let is_believed = is_timed && wait <= since - job.since + LONGEST_STEP;
        if is_believed {
            self.tally.longest_wait = self.tally.longest_wait.max(wait);
            self.tally.waits.score(job.first_wait, now - job.submission.time, Seconds::MINUTE);
        }
        self.predictor.start(&job.submission, now, is_believed);
        self.memory.on_start(&job.submission);
        self.ledger.insert(id, Tracked { stage: Stage::Running, reported, since, ..job });
    }

    pub(super) fn end(&mut self, id: &str, time: Seconds, outcome: &Outcome) {
        let Some(job) = self.ledger.remove(id) else { return };
        self.predictor.on_finish(&job.submission, outcome, self.clock.now());
        self.memory.on_finish(&job.submission, outcome);
        self.score(&job.submission, job.first, outcome);
        self.ended.insert(id, time);
    }

    /// Learns the runtime of a job that was never seen waiting or running.
    pub(super) fn learn_whole(
        &mut self,
        id: &str,
        job: Submission,
        end: Seconds,
        outcome: &Outcome,
    ) {
        let number = self.next_id();
        let job = self.on_own_clock(job, number, self.clock.lead);
        let forecast = self.predictor.on_submit(&job);
        self.predictor.on_finish(&job, outcome, job.time);
        self.memory.on_finish(&job, outcome);
        self.score(&job, forecast, outcome);
        self.ended.insert(id, end);
    }

    pub(super) fn withdraw(&mut self, id: &str) -> Option<Tracked> {
        let job = self.ledger.remove(id)?;
        self.predictor.on_withdraw(&job.submission, self.clock.now());
        self.memory.on_withdraw(&job.submission);
        Some(job)
    }

    /// When a job became eligible or will, on the scheduler's clock.
    pub(super) fn eligible(&self, job: &Tracked) -> Seconds {
        self.as_reported(job).earliest_start()
    }

    /// A job's request, with the times that the scheduler gave.
    pub(super) fn as_reported(&self, job: &Tracked) -> Submission {
        let mut request = job.submission.clone();
        request.time = job.submitted;
        let is_time = |&time: &Seconds| time != Seconds::NEVER;
        let reported = request.eligible.filter(is_time).map(|time| time - job.lead);
        request.eligible = reported.or(request.eligible);
        request
    }

    /// What brings the time at which `job` becomes eligible to the predictor's clock.
    fn lead_of(&self, job: &Submission) -> Seconds {
        // A request that is dated far ahead counts as made now, and its eligibility moves with it.
        if self.clock.timing() == Timing::FarAhead && job.eligible >= Some(job.time - Seconds::DAY)
        {
            self.clock.now() - job.time
        } else {
            self.clock.lead
        }
    }

    pub(super) fn on_own_clock(&self, mut job: Submission, id: JobId, lead: Seconds) -> Submission {
        (job.id, job.time) = (id, self.clock.now());
        job.eligible =
            job.eligible.map(|time| if time == Seconds::NEVER { time } else { time + lead });
        job
    }

    fn next_id(&mut self) -> JobId {
        self.submissions = self.submissions.wrapping_add(1);
        JobId(self.submissions)
    }

    fn score(&mut self, job: &Submission, forecast: Option<Forecast>, outcome: &Outcome) {
        let limit = forecast.and(job.limit()).and_then(|limit| Forecast::point(limit.as_f64()));
        count(&mut self.tally.finished);
        self.tally.runtimes.score(forecast, outcome.runtime, Seconds::ONE);
        self.tally.limits.score(limit, outcome.runtime, Seconds::ONE);
    }
}
