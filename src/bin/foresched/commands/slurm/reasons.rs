//! Which of Slurm's reasons for a wait no waiting will cure.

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

/// Whether a job cannot start until someone changes it or the site.
pub(super) fn is_lasting(reason: &str) -> bool {
    // A limit on a user or a group gives way as other jobs end, but one on the job itself does not.
    let is_own_limit = ["QOSMax", "AssocMax"].iter().any(|kind| reason.starts_with(kind))
        && ["PerJob", "PerNode"].iter().any(|scope| reason.contains(scope));
    is_own_limit || reason.starts_with("QOSMin") || LASTING.contains(&reason)
}
