//! Jobs by their ids: how far each has come, and which wait for which.

use std::collections::BTreeMap;

use predict_core::jobs::{Forecast, JobId, Submission};
use rustc_hash::FxHashMap;

use super::Ticket;

/// A simulation has one only once a job has a dependency, or is named from outside.
#[derive(Clone, Debug, Default)]
pub(super) struct Roster {
    /// Where an id is used again, this is of the latest job to be submitted.
    pub(super) stages: FxHashMap<JobId, Stage>,
    /// Who waits for each job, and whether it needs a success.
    dependents: FxHashMap<JobId, Vec<(Ticket, bool)>>,
    /// How many ends each job still waits for, and its forecast.
    pub(super) blocked: BTreeMap<Ticket, (usize, Option<Forecast>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// The time of its submission has not come.
    Coming,
    /// It is held, waiting or running.
    Submitted(Ticket),
    Succeeded,
    /// It failed, or was killed, cancelled or rejected.
    Failed,
}

/// What its dependencies allow a job.
pub(super) enum Verdict {
    Free(Option<Forecast>),
    Blocked,
    Doomed,
}

impl Roster {
    /// Whether `job` needs the success of one that has failed.
    pub(super) fn dooms(&self, job: &Submission) -> bool {
        let mut needed = job.dependencies().iter().filter(|dependency| dependency.needs_success);
        needed.any(|dependency| self.stages.get(&dependency.job) == Some(&Stage::Failed))
    }

    /// Makes `job` wait for the jobs that it depends on. One that is not known ended well long ago.
    pub(super) fn submit(
        &mut self,
        ticket: Ticket,
        job: &Submission,
        forecast: Option<Forecast>,
    ) -> Verdict {
        if self.dooms(job) {
            return Verdict::Doomed;
        }
        let mut pending = 0;
        for dependency in job.dependencies() {
            if let Some(Stage::Coming | Stage::Submitted(_)) = self.stages.get(&dependency.job) {
                pending += 1;
                let dependents = self.dependents.entry(dependency.job).or_default();
                dependents.push((ticket, dependency.needs_success));
            }
        }
        if pending == 0 {
            return Verdict::Free(forecast);
        }
        self.blocked.insert(ticket, (pending, forecast));
        Verdict::Blocked
    }

    /// Undoes [`submit`](Self::submit).
    pub(super) fn withdraw(&mut self, ticket: Ticket, job: &Submission) {
        self.blocked.remove(&ticket);
        for dependency in job.dependencies() {
            if let Some(dependents) = self.dependents.get_mut(&dependency.job) {
                dependents.retain(|&(dependent, _)| dependent != ticket);
            }
        }
    }

    /// Notes that a job has succeeded or failed, and returns those whose wait that settles.
    pub(super) fn end(&mut self, job: JobId, stage: Stage) -> Vec<(Ticket, Verdict)> {
        self.stages.insert(job, stage);
        let settle = |(ticket, needs_success): (Ticket, bool)| {
            let (pending, forecast) = self.blocked.get_mut(&ticket)?;
            *pending -= 1;
            let verdict = match *pending {
                _ if needs_success && stage == Stage::Failed => Verdict::Doomed,
                0 => Verdict::Free(*forecast),
                _ => return None,
            };
            self.blocked.remove(&ticket);
            Some((ticket, verdict))
        };
        self.dependents.remove(&job).into_iter().flatten().filter_map(settle).collect()
    }
}
