//! The jobs that a description does not cover exactly.

use std::collections::HashSet;

use predict_core::jobs::{Job, Label, Resource};

use super::Site;

/// How many jobs of a log the simulator must assume something about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assumptions {
    /// Those that name a QOS which the site does not list, where it lists any.
    pub unlisted_qos: usize,
    /// Those that name an account which the site does not list, where it lists any.
    pub unlisted_account: usize,
    /// Those whose GPUs do not divide among their nodes, and that are given more.
    pub uneven_gpus: usize,
}

impl Site {
    /// Counts the jobs that it does not cover exactly.
    pub fn assumptions(&self, jobs: &[Job]) -> Assumptions {
        let qos = self.qos.iter().map(|qos| Label::new(&qos.name)).collect();
        let accounts = self.accounts.iter().map(|account| Label::new(&account.name)).collect();
        let is_unlisted = |name: Option<Label>, listed: &HashSet<Label>| {
            !listed.is_empty() && name.is_some_and(|name| !listed.contains(&name))
        };
        let mut counts = Assumptions::default();
        for Job { submission: job, .. } in jobs {
            let is_uneven = |nodes: u32| !job.amount(Resource::GPUS).is_multiple_of(nodes.into());
            counts.unlisted_qos += usize::from(is_unlisted(job.qos, &qos));
            counts.unlisted_account += usize::from(is_unlisted(job.group, &accounts));
            counts.uneven_gpus += usize::from(job.nodes().is_some_and(is_uneven));
        }
        counts
    }
}
