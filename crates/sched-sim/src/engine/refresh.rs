//! New forecasts for waiting jobs, as their users' other jobs end.

use std::collections::VecDeque;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Forecast, Label, Submission};
use rustc_hash::FxHashMap;

use super::{ActiveJob, Cluster, Engine, Ticket};
use crate::Policy;

/// The most waiting jobs that one end refreshes, so that it costs the same however many wait.
const PER_END: usize = 16;

/// Each user's waiting jobs, the longest unrefreshed first. One that has left the queue is dropped
/// when its turn comes.
#[derive(Clone, Debug, Default)]
pub(super) struct Rota(FxHashMap<Option<Label>, VecDeque<Ticket>>);

impl Rota {
    pub(super) fn join(&mut self, job: &ActiveJob<'_>) {
        self.0.entry(job.submission.user).or_default().push_back(job.ticket);
    }
}

impl<P: Policy, R: RuntimePredictor> Engine<P, R> {
    /// One of `user`'s jobs has ended, which may say something of those that wait.
    #[inline(never)]
    pub(super) fn refresh_jobs_of(&mut self, cluster: &mut Cluster<'_>, user: Option<Label>) {
        let Some(turns) = self.rota.as_mut().and_then(|rota| rota.0.get_mut(&user)) else { return };
        let (mut unseen, mut refreshed) = (turns.len(), 0);
        let mut last: Option<(&Submission, Option<Forecast>)> = None;
        while unseen > 0 && refreshed < PER_END {
            unseen -= 1;
            let entry = turns.pop_front().and_then(|ticket| cluster.slots.get_mut(ticket));
            let Some(entry) = entry.filter(|entry| entry.first_start.is_none()) else { continue };
            let before = entry.job;
            turns.push_back(before.ticket);
            refreshed += 1;
            let forecast = match last {
                Some((other, forecast)) if before.submission.is_same_request(other) => forecast,
                _ => self.predictor.refresh(before.submission, cluster.now),
            };
            last = Some((before.submission, forecast));
            if let Some(forecast) = forecast.filter(|&new| Some(new) != before.forecast) {
                entry.job.expect(forecast);
                self.policy.on_refresh(&before, &entry.job);
            }
        }
    }
}
