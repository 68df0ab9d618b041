//! The calls that each instance of a service received, across all endpoints.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::spans::NANOSECONDS;
use crate::spans::call::Recovered;
use crate::spans::queues::layout::Time;
use crate::spans::queues::station::Member;
use crate::spans::queues::trend::{Trend, recent_loads};

/// Fewer calls that waited than this show no pool.
pub(super) const FEWEST_WAITS: usize = 10;
/// A span opens and closes about when its worker is taken and freed: within this share of a call.
const TIMING_SLACK: f64 = 0.01;
/// The pace at a call is the mean of this many calls on either side.
const PACE_CALLS: usize = 40;
const MILLISECOND: i64 = 1_000_000;

/// One call's stay at a station, in seconds on the station's clock.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub(super) start: f64,
    pub(super) length: f64,
    /// The time before it calls anything or ends, which holds any wait inside the span.
    pub(super) lead: f64,
    /// The time lost on the way to it, which holds any wait before the span.
    pub(super) approach: f64,
    pub(super) endpoint: u32,
    pub(super) call: u32,
    pub(super) site: u32,
    pub(super) slot: u32,
    /// It follows no other call of its parent.
    pub(super) is_first: bool,
}

/// A station's visits in order of start.
#[derive(Debug)]
pub(super) struct Visits {
    pub(super) list: Vec<Visit>,
    /// How many calls they stand for, with those that sampling hid.
    pub(super) served: f64,
    pub(super) mean_length: f64,
    /// Instants that are closer than this may be recorded in either order.
    pub(super) tolerance: f64,
}

impl Visits {
    pub(super) fn new(endpoints: &[Recovered], members: &[Member]) -> Self {
        let began = |&Member { endpoint, request, .. }: &Member| {
            endpoints[endpoint as usize].starts[request as usize]
        };
        // One origin for all stations, so that their visits can be set side by side.
        let origin = endpoints[0].starts[0];
        let visit = |member @ &Member { endpoint, request, call: at, parent }: &Member| {
            let Recovered { calls, sites, bounds, .. } = &endpoints[endpoint as usize];
            let call = &calls[at as usize];
            let first_call = calls[bounds[request as usize]..][call.children()].first();
            // A client span's own time needs no second clock.
            let client = calls.get(parent as usize).filter(|parent| {
                sites[parent.site as usize].callee.is_some() && parent.children.len() == 1
            });
            Visit {
                start: began(member).saturating_sub(origin) as f64 / NANOSECONDS + call.start,
                length: call.length,
                lead: first_call
                    .map_or(call.length, |first| (first.lag - first.wait).clamp(0.0, call.length)),
                approach: client.map_or(call.replayed_lag(), |client| client.own),
                endpoint,
                call: at,
                site: call.site,
                slot: call.slot,
                is_first: call.after == 0 && call.handover.is_none(),
            }
        };
        let mut list: Vec<_> = members.iter().map(visit).collect();
        list.sort_by(|a, b| a.start.total_cmp(&b.start));
        let served = list.iter().map(|it| endpoints[it.endpoint as usize].sampled.recip()).sum();
        let mean_length = list.iter().map(|visit| visit.length).sum::<f64>() / list.len() as f64;
        let is_coarse = members.iter().all(|member| began(member) % MILLISECOND == 0);
        let tolerance = (TIMING_SLACK * mean_length).max(if is_coarse { 1e-3 } else { 1e-6 });
        Self { list, served, mean_length, tolerance }
    }

    pub(super) fn is_sampled(&self) -> bool {
        self.served > self.list.len() as f64
    }

    /// For each visit, the calls that were open when it started.
    pub(super) fn open_counts(&self) -> impl Iterator<Item = usize> {
        let mut ends = BinaryHeap::new();
        self.list.iter().map(move |visit| {
            while ends.peek().is_some_and(|&Reverse(Time(end))| end <= visit.start) {
                ends.pop();
            }
            ends.push(Reverse(Time(visit.start + visit.length)));
            ends.len() - 1
        })
    }

    /// The most calls that were open at once.
    pub(super) fn peak(&self) -> usize {
        self.open_counts().max().unwrap_or(0) + 1
    }

    /// Each lead without its wait, if it has one, over the mean of those at its site.
    fn work_ratios(&self, waits: &[f64]) -> Vec<f64> {
        let work = |at: usize| self.list[at].lead - waits.get(at).unwrap_or(&0.0);
        let mut usual = FxHashMap::<_, (f64, f64)>::default();
        for (at, visit) in self.list.iter().enumerate() {
            let (sum, count) = usual.entry((visit.endpoint, visit.site)).or_default();
            (*sum, *count) = (*sum + work(at), *count + 1.0);
        }
        let ratio = |(at, visit): (usize, &Visit)| {
            let (sum, count) = usual[&(visit.endpoint, visit.site)];
            if sum > 0.0 { work(at) * count / sum } else { 1.0 }
        };
        self.list.iter().enumerate().map(ratio).collect()
    }

    /// How the work that `waits` leave rises with the load.
    pub(super) fn slope_on_load(&self, waits: &[f64]) -> f64 {
        let loads = recent_loads(self.list.iter().map(|visit| visit.start), self.mean_length);
        Trend::from_iter(loads.into_iter().zip(self.work_ratios(waits))).proven_slope()
    }

    /// How that work rises with the calls that were open, up to `workers` of them.
    ///
    /// If the pool is right, a call does not feel those. It does if they stand for calls that were
    /// not traced, or if it shares less than the whole pool. A slow spell also keeps more calls open,
    /// so each call is set against those around it.
    pub(super) fn slope_on_open(&self, waits: &[f64], workers: f64) -> f64 {
        let ratios = self.work_ratios(waits);
        let mut sums = vec![0.0];
        ratios.iter().for_each(|ratio| sums.push(sums[sums.len() - 1] + ratio));
        let against_pace = (0..ratios.len()).map(|at| {
            let (from, to) = (at.saturating_sub(PACE_CALLS), (at + PACE_CALLS).min(ratios.len()));
            ratios[at] * (to - from) as f64 / (sums[to] - sums[from]).max(f64::MIN_POSITIVE)
        });
        let open = Vec::from_iter(self.open_counts().map(|open| (open as f64).min(workers)));
        let mean = (open.iter().sum::<f64>() / open.len() as f64).max(f64::MIN_POSITIVE);
        Trend::from_iter(open.iter().map(|open| open / mean).zip(against_pace)).proven_slope()
    }

    /// For each visit, when those before it left one of `workers` free.
    pub(super) fn free_times(&self, workers: usize) -> impl Iterator<Item = f64> {
        let mut ends = BinaryHeap::from(vec![Reverse(Time(f64::NEG_INFINITY)); workers]);
        self.list.iter().map(move |visit| {
            let mut earliest = ends.peek_mut().expect("there is a worker");
            let Time(free) = earliest.0;
            earliest.0 = Time(free.max(visit.start + visit.length));
            free
        })
    }
}
