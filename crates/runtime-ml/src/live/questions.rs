//! What a live predictor can be asked.

use std::collections::HashMap;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, JobId, Seconds, Submission, Wait, WaitPredictor};

use super::ledger::{Stage, Tracked};
use super::{EventError, Live, Tally};

/// Where a job that has not ended stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// It may start, or will be allowed to at a known time.
    Waiting,
    /// It may not start until it is released.
    Held,
    /// It has started.
    Running,
}

impl Live {
    /// How many jobs are waiting or running.
    pub fn active_jobs(&self) -> usize {
        self.ledger.len()
    }

    /// How many jobs are running.
    pub fn running_jobs(&self) -> usize {
        self.ledger.running()
    }

    /// What it has seen, and how right it was.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The number by which a [`Dependency`](predict_core::jobs::Dependency) names a waiting or
    /// running job.
    pub fn job_id(&self, id: &str) -> Option<JobId> {
        Some(self.ledger.get(id)?.submission.id)
    }

    /// Where a job stands.
    ///
    /// # Errors
    /// An unknown job.
    pub fn standing(&self, id: &str) -> Result<Standing, EventError> {
        let job = self.ledger.get(id).ok_or_else(|| EventError::UnknownJob(id.into()))?;
        Ok(match job.stage {
            Stage::Running => Standing::Running,
            _ if job.submission.eligible == Some(Seconds::NEVER) => Standing::Held,
            _ => Standing::Waiting,
        })
    }

    /// What a waiting or running job asks for.
    ///
    /// # Errors
    /// An unknown job.
    pub fn request(&self, id: &str) -> Result<Submission, EventError> {
        Ok(self.as_reported(self.job(id)?))
    }

    /// The last runtime that was forecast for a job while it waited. It costs only a look-up.
    pub fn latest_forecast(&self, id: &str) -> Option<Forecast> {
        self.ledger.get(id)?.latest
    }

    /// A new forecast of the whole runtime of a job that is still waiting or running at `time`.
    ///
    /// # Errors
    /// An unknown job, and a time out of range.
    pub fn revise(&self, id: &str, time: Seconds) -> Result<Option<Forecast>, EventError> {
        let (job, now) = (self.job(id)?, self.clock.after(time)?.now());
        Ok(match job.stage {
            Stage::Running => {
                self.predictor.revise(&job.submission, (time - job.reported).max(Seconds::ZERO))
            }
            _ => self.predictor.refresh(&job.submission, now).or(job.latest),
        })
    }

    /// How long a job has still to wait at `time`, which is not at all once it runs.
    ///
    /// # Errors
    /// An unknown job, and a time out of range.
    pub fn wait(&self, id: &str, time: Seconds) -> Result<Wait, EventError> {
        let (job, now) = (self.job(id)?, self.clock.after(time)?.now());
        Ok(self.reported_wait(&job.submission, now, job.lead))
    }

    /// How long `job` would wait if it were submitted at its time. Nothing changes.
    pub fn wait_if_submitted(&self, job: &Submission) -> Wait {
        let clock = self.clock.after(job.time).unwrap_or(self.clock);
        let id = JobId(self.submissions.wrapping_add(1));
        let mut trial = self.on_own_clock(job.clone(), id, clock.lead);
        trial.time = clock.now();
        self.reported_wait(&trial, trial.time, clock.lead)
    }

    fn reported_wait(&self, job: &Submission, now: Seconds, lead: Seconds) -> Wait {
        match self.predictor.wait(job, now) {
            Wait::NotBefore(time) => Wait::NotBefore(time - lead),
            wait => wait,
        }
    }

    /// Refreshes up to `most` of the eligible jobs, beginning with those whose forecasts are the
    /// oldest. The tasks of an array count as one, and share its forecast.
    pub fn refresh_oldest(&mut self, most: usize) {
        let now = self.clock.now();
        let is_due = |job: &&mut Tracked| {
            job.stage != Stage::Running
                && job.submission.earliest_start() <= now
                && job.refreshed < now
        };
        let mut groups: Vec<Vec<&mut Tracked>> = Vec::new();
        let mut arrays = HashMap::new();
        for job in self.ledger.jobs_mut().filter(is_due) {
            let place = match job.submission.array() {
                Some(task) => *arrays.entry(task.array).or_insert(groups.len()),
                None => groups.len(),
            };
            match groups.get_mut(place) {
                Some(tasks) => tasks.push(job),
                None => groups.push(vec![job]),
            }
        }
        groups.sort_by_cached_key(|tasks| (tasks[0].refreshed, tasks[0].submission.id));
        for tasks in groups.into_iter().take(most) {
            let forecast = self.predictor.refresh(&tasks[0].submission, now).or(tasks[0].latest);
            tasks.into_iter().for_each(|task| (task.latest, task.refreshed) = (forecast, now));
        }
    }
}
