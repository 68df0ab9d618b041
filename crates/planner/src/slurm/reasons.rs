//! What Slurm's reasons for a wait mean for a forecast.

use predict_core::jobs::JobRecord;
use trace_formats::slurm::squeue::Listing;

use crate::starts::{Queued, WaitsFor};

const TURN: [&str; 3] = ["Priority", "Resources", "None"];
const LASTING: [&str; 12] = [
    "AccountNotAllowed",
    "BadConstraints",
    "DependencyNeverSatisfied",
    "InvalidAccount",
    "InvalidQOS",
    "MaxMemPerLimit",
    "PartitionConfig",
    "PartitionDown",
    "PartitionInactive",
    "PartitionNodeLimit",
    "PartitionTimeLimit",
    "QOSNotAllowed",
];

impl WaitsFor {
    /// From the word that `squeue` gives as a job's reason.
    pub fn of_slurm(reason: &str) -> Self {
        // A limit on a user or a group gives way as other jobs end, but one on the job itself does not.
        let is_own_limit = ["QOSMax", "AssocMax"].iter().any(|kind| reason.starts_with(kind))
            && ["PerJob", "PerNode"].iter().any(|scope| reason.contains(scope));
        if TURN.contains(&reason) {
            Self::Turn
        } else if is_own_limit || reason.starts_with("QOSMin") || LASTING.contains(&reason) {
            Self::Change
        } else {
            Self::Other
        }
    }
}

impl<'a> From<(&'a JobRecord, &Listing)> for Queued<'a> {
    fn from((record, listing): (&'a JobRecord, &Listing)) -> Self {
        Self::from(record)
            .with_priority(listing.priority)
            .waiting_for(WaitsFor::of_slurm(&listing.reason))
    }
}
