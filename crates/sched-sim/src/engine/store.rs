//! Where a simulation keeps its jobs.
//!
//! Policies see plain references to submissions, while jobs come and change from outside. So no job
//! is ever moved or overwritten: a change adds a new version, and the cluster refers to that.

use std::fmt;

use predict_core::jobs::{Job, Seconds};

use super::{Cluster, Settings};
use crate::log::Log;

pub(super) struct Store<'log> {
    log: Log<'log>,
    /// The jobs that were submitted or changed from outside.
    added: boxcar::Vec<Job>,
}

impl<'log> Store<'log> {
    fn new(log: Log<'log>) -> Self {
        Self { log, added: boxcar::Vec::new() }
    }

    pub(super) fn keep(&self, job: Job) -> &Job {
        &self.added[self.added.push(job)]
    }
}

self_cell::self_cell!(
    /// A cluster, with the jobs that it refers to.
    pub(super) struct StoredCluster<'log> {
        owner: Store<'log>,
        #[covariant]
        dependent: Cluster,
    }
);

impl<'log> StoredCluster<'log> {
    pub(super) fn idle(log: &'log [Job], settings: &Settings, now: Seconds) -> Self {
        let store = Store::new(Log::Borrowed(log));
        Self::new(store, |store| Cluster::new(settings, store.log.iter().collect(), now))
    }

    /// A copy that borrows nothing.
    pub(super) fn to_owned(&self) -> StoredCluster<'static> {
        StoredCluster::new(Store::new(self.copy_jobs()), |store| {
            self.borrow_dependent().rebound(store.log.iter().collect())
        })
    }

    /// The jobs as they are now. They are copied only if they are not the log that was given.
    pub(super) fn jobs(&self) -> Log<'log> {
        let Store { log, added } = self.borrow_owner();
        let is_as_given = added.is_empty() && log.len() == self.borrow_dependent().jobs.len();
        if is_as_given { log.clone() } else { self.copy_jobs() }
    }

    fn copy_jobs(&self) -> Log<'static> {
        Log::Owned(self.borrow_dependent().jobs.iter().copied().cloned().collect())
    }
}

impl fmt::Debug for StoredCluster<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.borrow_dependent().fmt(f)
    }
}

impl Clone for StoredCluster<'_> {
    fn clone(&self) -> Self {
        let (log, cluster) = (&self.borrow_owner().log, self.borrow_dependent());
        Self::new(Store::new(log.clone()), |store| {
            let jobs = cluster.jobs.iter().map(|&job| match log.element_offset(job) {
                Some(index) => &store.log[index],
                None => store.keep(job.clone()),
            });
            cluster.rebound(jobs.collect())
        })
    }
}
