use predict_core::jobs::Seconds;

use super::Ticket;
use crate::Fate;

/// One thing that happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// When.
    pub time: Seconds,
    /// What.
    pub kind: EventKind,
}

/// What can happen. Within an instant come corrections, ends in the order of their starts,
/// changes of the machine, held jobs that become eligible, submissions, and then one pass with its decisions.
/// Corrections alone cause no pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A running job outlived its estimate and got a new one.
    Corrected(Ticket),
    /// A job ended.
    Ended(Ticket, Fate),
    /// A job was submitted, and stays out of the queue until it is eligible and its
    /// dependencies have ended.
    Held(Ticket),
    /// A job joined the queue.
    Submitted(Ticket),
    /// A job left without running: it can never run, or it was cancelled.
    Rejected(Ticket),
    /// An outage began or ended, or nodes were added or removed.
    MachineChanged,
    /// The policy made a pass. The events that follow report what it did.
    Pass,
    /// A job started.
    Started(Ticket),
    /// A job was suspended.
    Preempted(Ticket),
    /// A suspended job started again.
    Resumed(Ticket),
    /// A job's request was changed from outside.
    Changed(Ticket),
}
