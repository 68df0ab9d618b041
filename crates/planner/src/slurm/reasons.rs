//! What Slurm's reasons for a wait mean for a forecast.

use std::collections::BTreeSet;

use trace_formats::slurm::squeue::Queue;

use crate::starts::WaitsFor;

const TURN: [&str; 8] = [
    "BeginTime",
    "Cleaning",
    "None",
    "Priority",
    "Prolog",
    "Resources",
    "WaitingForScheduling",
    "SchedDefer",
];
const CONDITIONS: [&str; 3] = ["Dependency", "JobArrayTaskLimit", "Licenses"];
/// The last two go on with the nodes, or with what may be wrong with them.
const ABOUT_NODES: [&str; 3] = ["Reservation", "ReqNodeNotAvail", "Nodes required"];
/// Limits that count time, or that are on licences and burst buffers.
const OTHER_LIMITS: [&str; 4] = ["Minutes", "Wall", "License", "BB"];
const LASTING: [&str; 13] = [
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
    "ReservationDeleted",
];

/// Whether the reasons for waits show that nodes or reservations have changed between two looks.
pub fn site_has_changed(before: &Queue, after: &Queue) -> bool {
    fn about_nodes(queue: &Queue) -> BTreeSet<&str> {
        let reasons = queue.waiting().map(|(_, listing)| &*listing.reason);
        reasons.filter(|reason| ABOUT_NODES.iter().any(|start| reason.starts_with(start))).collect()
    }
    about_nodes(before) != about_nodes(after)
}

impl WaitsFor {
    /// From the word that `squeue` gives as a job's reason.
    pub fn of_slurm(reason: &str) -> Self {
        // A limit on a user or a group gives way as other jobs end, but one on the job itself does not.
        let is_own_limit = ["QOSMax", "AssocMax"].iter().any(|kind| reason.starts_with(kind))
            && ["PerJob", "PerNode"].iter().any(|scope| reason.contains(scope));
        let is_limit = ["QOSMax", "QOSGrp", "AssocMax", "AssocGrp", "Max"]
            .iter()
            .any(|kind| reason.starts_with(kind));
        if is_own_limit || reason.starts_with("QOSMin") || LASTING.contains(&reason) {
            Self::Change
        } else if TURN.contains(&reason)
            || (is_limit && !OTHER_LIMITS.iter().any(|other| reason.contains(other)))
        {
            Self::Turn
        } else if CONDITIONS
            .iter()
            .chain(&ABOUT_NODES)
            .any(|condition| reason.starts_with(condition))
        {
            Self::Condition
        } else {
            Self::Other(reason.into())
        }
    }
}
