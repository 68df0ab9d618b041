//! The recovered formula: a request's response time when its services' times are scaled.

use super::{Call, MOST_ORDERED, bits};
use crate::spans::NANOSECONDS;

/// Evaluates requests without allocating.
#[derive(Clone, Debug, Default)]
pub(in crate::spans) struct Replay {
    steps: Vec<ReplayedCall>,
    pending: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
struct ReplayedCall {
    length: f64,
    /// From its parent's start.
    end: f64,
    /// The sibling whose end let it start, and the child whose end let it finish.
    started_by: Option<u32>,
    finished_by: Option<u32>,
}

impl Replay {
    /// The response time with each call's own time multiplied by its `factor`.
    pub(in crate::spans) fn response(
        &mut self,
        calls: &[Call],
        factor: impl Fn(&Call) -> f64,
    ) -> f64 {
        self.steps.resize(calls.len(), ReplayedCall::default());
        for (at, call) in calls.iter().enumerate().rev() {
            let (factor, children) = (factor(call), call.children());
            let (mut last, mut stage) = (None, None);
            for rank in children.clone() {
                let (child, started_by) = if children.len() <= MOST_ORDERED {
                    let child = children.start + usize::from(calls[rank].start_order);
                    let waits = bits(calls[child].after).map(|sibling| children.start + sibling);
                    (child, waits.fold(None, |latest, sibling| self.later(latest, sibling)))
                } else {
                    stage = if calls[rank].after == 0 { stage } else { last };
                    (rank, stage)
                };
                let freed_by =
                    calls[child].handover.map(|(ended, _)| children.start as u32 + ended);
                let started_by = freed_by.or(started_by);
                let start = self.end(started_by) + calls[child].replayed_lag() * factor;
                let step = &mut self.steps[child];
                (step.end, step.started_by) = (start + step.length, started_by);
                if calls[child].is_awaited {
                    last = self.later(last, child);
                }
            }
            self.steps[at].length = (self.end(last) + call.tail * factor).max(0.0);
            self.steps[at].finished_by = last;
        }
        // Whole nanoseconds, so that a time exactly at a threshold does not creep above it.
        (self.steps[0].length * NANOSECONDS).round() / NANOSECONDS
    }

    fn end(&self, call: Option<u32>) -> f64 {
        call.map_or(0.0, |call| self.steps[call as usize].end)
    }

    fn later(&self, known: Option<u32>, call: usize) -> Option<u32> {
        known.filter(|_| self.end(known) >= self.steps[call].end).or(Some(call as u32))
    }

    /// Visits each call on the critical path of the last `response`, with its unscaled time there.
    pub(super) fn critical_path(&mut self, calls: &[Call], mut visit: impl FnMut(&Call, f64)) {
        self.pending.push(0);
        while let Some(at) = self.pending.pop() {
            let (mut time, mut next) = (calls[at].tail, self.steps[at].finished_by);
            while let Some(child) = next.map(|child| child as usize) {
                time += calls[child].replayed_lag();
                self.pending.push(child);
                next = self.steps[child].started_by;
            }
            visit(&calls[at], time);
        }
    }
}
