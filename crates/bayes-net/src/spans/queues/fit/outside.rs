//! Finds a queue that lies before a span: the server's, or for a pool of connections, the client's.
//!
//! The spans then never overlap more than there are workers, many start just as another ends, and
//! those took longer than the others to get there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::pool_fit::PoolFit;
use super::visits::{FEWEST_WAITS, Visit, Visits};
use crate::spans::queues::layout::{Layout, Time};
use crate::spans::timing::quantiles;

/// The share of spans that may seem to start with every worker busy.
const MOST_OVERLAPPING_SHARE: f64 = 0.003;
/// A worker takes its next call within a round trip, but at most this share of a call's length.
const LONGEST_TURNAROUND: f64 = 0.1;
/// Starts that follow an end must be this many times commoner than those that come a little later.
const ABOVE_CHANCE: f64 = 3.0;
/// This share of those starts must have been delayed, where chance gives a half, and the share must
/// pass a half by this many standard errors.
const LEAST_DELAYED_SHARE: f64 = 0.6;
const LEAST_STANDARD_ERRORS: f64 = 3.5;
/// A call waited if its delay is this many times the time for which its worker was idle.
const LONG_WAIT: f64 = 10.0;

pub(super) fn find(visits: &Visits) -> Option<PoolFit> {
    let (workers, last_ends) = overlap(visits);
    // A thin sample seldom shows all workers busy, so any end may be the one that freed a worker.
    test(visits, workers, &Vec::from_iter(visits.free_times(workers)))
        .or_else(|| visits.is_sampled().then(|| test(visits, workers, &last_ends))?)
}

/// As [`find`], among one caller's client spans.
///
/// The first call that a caller makes is delayed by a queue for the caller's own workers too. Such a
/// worker does the caller's work between two calls, whereas a connection is handed over at once.
pub(super) fn find_connections(visits: &Visits) -> Option<PoolFit> {
    let fit = find(visits)?;
    let first = visits.list.iter().filter(|visit| visit.is_first).count();
    let [work] = quantiles(visits.list.iter().map(|visit| visit.approach), [0.1]);
    (2 * first < visits.list.len() || 2.0 * fit.layout.turnaround < work).then_some(fit)
}

/// A pool of `workers`, if visits keep starting just when a worker was `freed`.
fn test(visits: &Visits, workers: usize, freed: &[f64]) -> Option<PoolFit> {
    let handovers = Handovers::new(visits, freed);
    let prompt = handovers.count_within(0);
    let later = (handovers.count_within(1) + handovers.count_within(2)) as f64 / 2.0;
    if prompt < FEWEST_WAITS || (prompt as f64) < ABOVE_CHANCE * later {
        return None;
    }
    let fit = handovers.fit(workers);
    let is_delayed = |&at: &usize| handovers.is_prompt(at) && fit.waits[at] > visits.tolerance;
    let (delayed, prompt) = ((0..freed.len()).filter(is_delayed).count() as f64, prompt as f64);
    (delayed >= LEAST_DELAYED_SHARE * prompt
        && 2.0 * delayed - prompt >= LEAST_STANDARD_ERRORS * prompt.sqrt())
    .then_some(fit)
}

/// A pool of `workers`, unless the visits speak against it.
pub(super) fn suppose(visits: &Visits, workers: usize) -> Option<PoolFit> {
    let freed: Vec<_> = visits.free_times(workers).collect();
    (overlap(visits).0 <= workers).then(|| Handovers::new(visits, &freed).fit(workers))
}

/// The most spans that are open at once, and for each visit the last end before its start.
fn overlap(visits: &Visits) -> (usize, Vec<f64>) {
    let (mut ends, mut last) = (BinaryHeap::new(), f64::NEG_INFINITY);
    // With many workers, ends are close together, and the tolerance must not span several.
    let (open, last_ends): (Vec<_>, Vec<_>) = (visits.list.iter())
        .map(|visit| {
            let slack = visits.tolerance / ends.len().max(1) as f64;
            while let Some(&Reverse(Time(end))) = ends.peek()
                && end <= visit.start + slack
            {
                last = end;
                ends.pop();
            }
            ends.push(Reverse(Time(visit.start + visit.length)));
            (ends.len() as f64, last)
        })
        .unzip();
    (quantiles(open.into_iter(), [1.0 - MOST_OVERLAPPING_SHARE])[0] as usize, last_ends)
}

struct Handovers<'a> {
    visits: &'a Visits,
    /// For each visit, how long a worker had been free when it started.
    idle: Vec<f64>,
    /// The longest idle time that counts as none.
    window: f64,
}

impl<'a> Handovers<'a> {
    fn new(visits: &'a Visits, freed: &[f64]) -> Self {
        let idle = visits.list.iter().zip(freed).map(|(visit, freed)| visit.start - freed);
        let [round_trip] = quantiles(visits.list.iter().map(|visit| visit.approach), [0.05]);
        let turnaround = round_trip.clamp(0.0, LONGEST_TURNAROUND * visits.mean_length);
        Self { visits, idle: idle.collect(), window: visits.tolerance + turnaround }
    }

    fn is_prompt(&self, at: usize) -> bool {
        self.idle[at] < self.window
    }

    /// The visits whose idle time is this many whole windows.
    fn count_within(&self, windows: usize) -> usize {
        self.idle.iter().filter(|&&idle| (idle / self.window) as usize == windows).count()
    }

    /// A wait is what a call's approach took beyond that of like calls that found a worker free.
    fn fit(&self, workers: usize) -> PoolFit {
        let (list, is_sampled) = (&self.visits.list, self.visits.is_sampled());
        let like = |visit: &Visit| (visit.endpoint, visit.slot);
        let mut unhindered = FxHashMap::<_, Vec<_>>::default();
        for (_, visit) in list.iter().enumerate().filter(|&(at, _)| !self.is_prompt(at)) {
            unhindered.entry(like(visit)).or_default().push(visit.approach);
        }
        // In a sample, many of those waited for a call that was not traced.
        let level = if is_sampled { 0.1 } else { 0.5 };
        let usual: FxHashMap<_, _> = (unhindered.into_iter())
            .map(|(like, times)| (like, quantiles(times.into_iter(), [level])[0]))
            .collect();
        let least = list.iter().map(|visit| visit.approach).fold(f64::INFINITY, f64::min);
        let wait = |(at, visit): (usize, &Visit)| {
            let excess = (visit.approach - usual.get(&like(visit)).unwrap_or(&least)).max(0.0);
            // A long wait may end in a slow handover.
            let is_handed_over = self.is_prompt(at) || excess > LONG_WAIT * self.idle[at];
            if is_sampled || is_handed_over { excess } else { 0.0 }
        };
        let waits: Vec<_> = list.iter().enumerate().map(wait).collect();
        let waited = (0..list.len()).filter(|&at| self.is_prompt(at) && waits[at] > self.window);
        let [turnaround] = quantiles(waited.map(|at| self.idle[at]).chain([0.0]), [0.5]);
        PoolFit::before(Layout { turnaround: turnaround.max(0.0), ..Layout::queue(workers) }, waits)
    }
}
