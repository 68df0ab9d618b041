//! Waits by simulating the queue forward.

use std::cmp::Reverse;
use std::collections::HashSet;

use predict_core::Progress;
use predict_core::jobs::{Forecast, JobId, Phase, Seconds, Submission};
use sched_sim::policy::SitePolicy;
use sched_sim::{Futures, Running, Settings, Snapshot};

use super::{Queued, Starts, WaitsFor};

/// A simulated wait this short is only for the scheduler's next pass.
const AT_ONCE: Seconds = Seconds::new(30);
/// By now the scheduler would have started a job that nothing keeps back.
const OVERDUE: Seconds = Seconds::new(120);

/// A job, with the forecast of its whole runtime.
type Forecasted = (Submission, Option<Forecast>);

impl Starts<'_> {
    /// A wait for each job of the queue that has one, and then for a `new` job at its end.
    pub(super) fn simulated_waits(
        &self,
        new: Option<Forecasted>,
        progress: &mut dyn Progress,
    ) -> Vec<Option<Forecast>> {
        let mut waits = vec![None; self.queue.len() + usize::from(new.is_some())];
        let mut places: Vec<usize> =
            (0..self.queue.len()).filter(|&place| is_simulated(&self.queue[place])).collect();
        let Some(machine) = self.machine.filter(|_| places.len() <= Self::MAX_SIMULATED_JOBS)
        else {
            return waits;
        };
        places.sort_by_key(|&place| self.queue[place].record.submission.time);
        let active: Vec<&Queued<'_>> = places.iter().map(|&place| &self.queue[place]).collect();

        let (jobs, snapshot) = self.snapshot(&active, new);
        let priorities: Vec<f64> = active.iter().map(|job| job.priority.into()).collect();
        let policy = SitePolicy::default().with_site_factor(move |job, _| {
            priorities.get(job.ticket.index()).copied().unwrap_or(0.0)
        });
        let futures = Futures::new(Settings::on(machine.0.clone()), policy);
        let Ok(simulated) = futures.waits(&jobs, &snapshot, progress) else { return waits };

        // Something that is not simulated, such as a reservation, keeps back a job that seems free
        // to start and has not. So no start at once is believed in its partition.
        let is_at_once =
            |wait: Option<Forecast>| wait.is_some_and(|wait| wait.median() <= AT_ONCE.as_f64());
        let mut blocked = HashSet::new();
        for ((job, _), &wait) in jobs.iter().zip(&simulated) {
            if is_at_once(wait) && job.earliest_start() + OVERDUE < self.now {
                blocked.insert(job.queue);
            }
        }
        places.push(self.queue.len());
        for ((place, (job, _)), wait) in places.into_iter().zip(&jobs).zip(simulated) {
            if !(is_at_once(wait) && blocked.contains(&job.queue)) {
                waits[place] = wait;
            }
        }
        waits
    }

    fn snapshot(
        &self,
        active: &[&Queued<'_>],
        new: Option<Forecasted>,
    ) -> (Vec<Forecasted>, Snapshot) {
        let (mut jobs, mut snapshot) = (Vec::new(), Snapshot::at(self.now));
        for Queued { record, .. } in active {
            let mut job = record.submission.clone();
            // Dependencies name jobs by the predictor's numbers.
            job.id = self.live.job_id(&record.id).unwrap_or(unused_id(jobs.len()));
            let runtime = match record.start {
                Some(start) => {
                    snapshot.running.push(Running::new(job.id, self.now - start.min(self.now)));
                    (job.time, job.eligible) = (job.time.min(self.now), None);
                    self.live.revise(&record.id, self.now).ok().flatten()
                }
                None => self.live.latest_forecast(&record.id),
            };
            jobs.push((job, runtime));
        }
        if let Some((mut job, runtime)) = new {
            job.id = unused_id(jobs.len());
            jobs.push((job, runtime));
        }
        snapshot.running.sort_by_key(|job| Reverse(job.age));
        (jobs, snapshot)
    }
}

/// The predictor counts its jobs from 0, so it has given none of these.
fn unused_id(place: usize) -> JobId {
    JobId(u64::MAX - place as u64)
}

fn is_simulated(job: &Queued<'_>) -> bool {
    match job.record.phase {
        Phase::Waiting => job.waits_for == WaitsFor::Turn,
        phase => phase == Phase::Running,
    }
}
