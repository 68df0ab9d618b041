//! What is reported of a pool of workers.

/// Where a call's wait for a worker shows in the traces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum QueuePlace {
    /// At the start of the server's span.
    Inside,
    /// Before the span, which starts only when a worker or a connection is free.
    Before,
}

/// What a pool does with more calls than it has workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
#[non_exhaustive]
pub enum PoolKind {
    /// They wait, in order of arrival.
    Queue,
    /// All run at once, and slow each other. Its workers are cores, and a wait is the time lost.
    Shared,
}

/// How a replay chooses among a service's instances or replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Balance {
    /// A call goes where it went in the recording.
    AsRecorded,
    /// Calls went to the replicas at random, and where the queues show which, each goes there again.
    Random,
    /// A call goes where the fewest are open.
    LeastConnections,
}

/// A pool of workers as it was recorded. Times are mean seconds.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Pool {
    /// The service.
    pub service: String,
    /// For a pool of connections to the service, the caller that has it.
    pub caller: Option<String>,
    /// The instance that has it, where spans name one.
    pub instance: Option<String>,
    /// How many calls each replica serves at once.
    pub workers: usize,
    /// More than one if the spans are of several replicas, and do not tell them apart.
    pub replicas: usize,
    /// How calls are spread over replicas or instances.
    pub balance: Balance,
    /// Whether calls take turns or share.
    pub kind: PoolKind,
    /// Where its queue lies.
    pub queue: QueuePlace,
    /// Calls a second, with those that sampling hid.
    pub rate: f64,
    /// A call's wait for a worker.
    pub wait: f64,
    /// How long a call holds its worker, with the calls that it makes.
    pub service_time: f64,
    /// The time from the end of one span until its worker starts the next.
    pub turnaround: f64,
    /// The work that arrived, as a share of what the workers can do.
    pub utilisation: f64,
}

/// A pool of workers under a [`Change`](super::Change).
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct PoolLoad {
    /// The service.
    pub service: String,
    /// For a pool of connections to the service, the caller that has it.
    pub caller: Option<String>,
    /// The instance that has it, where spans name one.
    pub instance: Option<String>,
    /// How many calls each replica serves at once.
    pub workers: usize,
    /// More than one if the spans are of several replicas, and do not tell them apart.
    pub replicas: usize,
    /// The work that arrives, as a share of what the workers can do.
    pub utilisation: f64,
    /// A call's mean wait in seconds; `None` if it is overloaded.
    pub wait: Option<f64>,
    /// Its queue grows without end: the utilisation is 1 or more, or its workers are deadlocked.
    pub overloaded: bool,
    /// The recording is too short to tell its utilisation from 1, so waits may be far longer.
    pub near_capacity: bool,
}
