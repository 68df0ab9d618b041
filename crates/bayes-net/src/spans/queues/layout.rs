//! How a station serves its calls in a replay.

use std::cmp::Ordering;

use super::pool::{Balance, PoolKind};

/// Where replicas are not told apart, a recording is replayed up to this many times.
pub(super) const MOST_PASSES: usize = 8;
/// The replica that a call went to, as each of those passes has it.
pub(super) type Labels = [u8; MOST_PASSES];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    pub(super) kind: PoolKind,
    /// Of each replica.
    pub(super) workers: usize,
    /// More than one only where the spans do not tell them apart.
    pub(super) replicas: usize,
    /// Among the replicas if there are several, and otherwise among the service's stations.
    pub(super) balance: Balance,
    pub(super) turnaround: f64,
    /// The seconds by which a call's work is longer than the recorded waits leave it.
    pub(super) extra_work: f64,
}

impl Layout {
    pub(super) fn queue(workers: usize) -> Self {
        let (kind, balance) = (PoolKind::Queue, Balance::AsRecorded);
        Self { kind, workers, replicas: 1, balance, turnaround: 0.0, extra_work: 0.0 }
    }

    pub(super) fn shared(cores: usize) -> Self {
        Self { kind: PoolKind::Shared, ..Self::queue(cores) }
    }

    /// The workers of all replicas.
    pub(super) fn capacity(&self) -> f64 {
        (self.workers * self.replicas) as f64
    }
}

/// Seconds that can be kept in a heap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Time(pub(super) f64);

impl Eq for Time {}

impl Ord for Time {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
