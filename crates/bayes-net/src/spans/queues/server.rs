//! One replica's workers during a replay.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::layout::Time;

/// A call, by its flight and its first step.
pub(super) type CallAt = (usize, usize);

#[derive(Clone, Debug, Default)]
pub(super) struct Server {
    pub(super) station: usize,
    pub(super) usage: Usage,
    pub(super) busy: usize,
    pub(super) queue: VecDeque<CallAt>,
    pub(super) processor: Processor,
}

impl Server {
    pub(super) fn open(&self) -> usize {
        self.busy + self.queue.len() + self.processor.calls.len()
    }
}

/// Sums over the calls that were served.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    pub(super) calls: usize,
    pub(super) waited: f64,
    pub(super) worked: f64,
    /// Calls were left that no worker would ever take.
    pub(super) is_deadlocked: bool,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.waited += other.waited;
        self.worked += other.worked;
        self.is_deadlocked |= other.is_deadlocked;
    }
}

/// Cores that all open calls share.
#[derive(Clone, Debug, Default)]
pub(super) struct Processor {
    /// The work that a call would have got, had it been open from the first until `updated`.
    progress: f64,
    updated: f64,
    /// Each open call, by the progress at which it ends.
    calls: BinaryHeap<Reverse<(Time, CallAt)>>,
    /// Counts the changes, each of which makes the last planned end void.
    pub(super) version: usize,
}

impl Processor {
    fn speed(&self, cores: usize) -> f64 {
        cores as f64 / self.calls.len().max(cores) as f64
    }

    fn advance(&mut self, now: f64, cores: usize) {
        self.progress += (now - self.updated).max(0.0) * self.speed(cores);
        (self.updated, self.version) = (self.updated.max(now), self.version + 1);
    }

    pub(super) fn add(&mut self, call: CallAt, work: f64, now: f64, cores: usize) {
        self.advance(now, cores);
        self.calls.push(Reverse((Time(self.progress + work), call)));
    }

    /// Takes out the call that ends `now`.
    pub(super) fn finish(&mut self, now: f64, cores: usize) -> Option<CallAt> {
        self.advance(now, cores);
        self.calls.pop().map(|Reverse((_, call))| call)
    }

    /// When the next call ends, if no other arrives.
    pub(super) fn next_end(&self, cores: usize) -> Option<f64> {
        let Reverse((Time(end), _)) = self.calls.peek()?;
        Some(self.updated + (end - self.progress).max(0.0) / self.speed(cores))
    }
}
