//! Requests as trees of calls: what recovery makes, and a model replays.

use std::ops::Range;

use super::NONE;
use crate::names::Names;

/// A parent with more children than this has them in stages, not in any partial order.
pub(super) const MOST_ORDERED: usize = 64;

/// A place in the endpoint's merged tree of calls.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Site {
    pub(super) parent: Option<usize>,
    /// The variable that its own time belongs to.
    pub(super) variable: usize,
    pub(super) service: String,
    pub(super) operation: String,
    /// The service and operation that it calls, if its own time is network time.
    pub(super) callee: Option<(String, String)>,
}

/// An endpoint's merged tree of calls, and each request's calls in it.
#[derive(Debug)]
pub(super) struct Recovered {
    pub(super) services: Names,
    pub(super) sites: Vec<Site>,
    pub(super) calls: Vec<Call>,
    /// The instance that recorded each call.
    pub(super) instances: Vec<u32>,
    /// Where each request's calls begin, and then where the last one's end.
    pub(super) bounds: Vec<usize>,
    pub(super) starts: Vec<i64>,
    pub(super) traces: Vec<u128>,
    /// The share of its requests that were traced.
    pub(super) sampled: f64,
}

impl Recovered {
    pub(super) fn each_request(&self) -> impl Iterator<Item = &[Call]> {
        self.bounds.windows(2).map(|bounds| &self.calls[bounds[0]..bounds[1]])
    }

    /// For each call, whether the response waits for it.
    pub(super) fn awaited(&self) -> Vec<bool> {
        let mut awaited: Vec<_> = self.calls.iter().map(|call| call.is_awaited).collect();
        for (calls, &first) in self.each_request().zip(&self.bounds) {
            for (at, call) in calls.iter().enumerate() {
                if !awaited[first + at] {
                    awaited[first..][call.children()].fill(false);
                }
            }
        }
        awaited
    }
}

/// One span of one request, in seconds. A request has its root first and parents before children.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Call {
    /// The parent's time before it, from the end of what it waits for. Skew can make it negative.
    pub(super) lag: f64,
    /// Its own time after the last child that it waits for.
    pub(super) tail: f64,
    /// The time in which it was waiting for no child.
    pub(super) own: f64,
    pub(super) length: f64,
    /// From the start of the request, on its own service's clock.
    pub(super) start: f64,
    /// The time for which it waited for a worker.
    pub(super) wait: f64,
    /// The instance of a service that it enters, if it is the first span there.
    pub(super) station: u32,
    /// A bit for each sibling that it waits for; among staged siblings, 1 if it opens a stage.
    pub(super) after: u64,
    /// In a pool, the sibling whose end freed its worker, and the lag from then. A replay takes
    /// these in place of `after` and `lag`.
    pub(super) handover: Option<(u32, f64)>,
    pub(super) children: Range<u32>,
    pub(super) site: u32,
    pub(super) slot: u32,
    /// Read across the siblings, their indices in order of start, which is a topological order.
    pub(super) start_order: u8,
    pub(super) is_awaited: bool,
    pub(super) failed: bool,
}

impl Call {
    pub(super) fn new(site: u32, slot: u32) -> Self {
        let (lag, tail, own, length, start, wait) = Default::default();
        Self {
            lag,
            tail,
            own,
            length,
            start,
            wait,
            station: NONE,
            after: 0,
            handover: None,
            children: 0..0,
            site,
            slot,
            start_order: 0,
            is_awaited: true,
            failed: false,
        }
    }

    pub(super) fn replayed_lag(&self) -> f64 {
        self.handover.map_or(self.lag, |(_, lag)| lag)
    }

    pub(super) fn children(&self) -> Range<usize> {
        self.children.start as usize..self.children.end as usize
    }
}

/// The positions of the set bits.
pub(super) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}
