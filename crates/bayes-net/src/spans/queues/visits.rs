//! The calls that each instance of a service received, across all endpoints.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::pool::{Pool, QueuePlace};
use crate::names::Names;
use crate::spans::call::{Recovered, Site};
use crate::spans::{NANOSECONDS, NONE};

/// Fewer calls that waited than this show no pool.
pub(super) const FEWEST_WAITS: usize = 10;
/// A span opens and closes about when its worker is taken and freed: within this share of a call.
const TIMING_SLACK: f64 = 0.01;
const MILLISECOND: i64 = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::spans) struct Station {
    pub(in crate::spans) service: String,
    pub(in crate::spans) instance: Option<String>,
}

/// A call by its endpoint, its request, its position among the endpoint's calls, and its parent's.
#[derive(Clone, Copy, Debug)]
pub(super) struct CallPosition([u32; 4]);

/// The service that calls at `site` enter, and whether the span is that service's own.
fn entered<'a>(endpoint: &'a Recovered, site: &'a Site) -> Option<(&'a str, bool)> {
    let owner = &endpoint.services[site.variable];
    if site.callee.is_none() && *owner != site.service {
        return Some((owner, false));
    }
    let is_first = site.parent.is_none_or(|at| endpoint.sites[at].service != site.service);
    is_first.then_some((&site.service, true))
}

/// The stations in order of name, with the calls that enter each. Marks those calls.
pub(super) fn stations(
    endpoints: &mut [Recovered],
    instances: &Names,
) -> (Vec<Station>, Vec<Vec<CallPosition>>) {
    let (mut services, mut found) = (Names::default(), FxHashMap::<_, Vec<_>>::default());
    let mut parents = Vec::new();
    for (endpoint, number) in endpoints.iter().zip(0..) {
        let entries: Vec<_> = (endpoint.sites.iter())
            .map(|site| entered(endpoint, site).map(|(name, own)| (services.intern(name), own)))
            .collect();
        for (bounds, request) in endpoint.bounds.windows(2).zip(0..) {
            parents.clear();
            parents.resize(bounds[1] - bounds[0], NONE);
            for at in bounds[0]..bounds[1] {
                let call = &endpoint.calls[at];
                parents[call.children()].fill(at as u32);
                if let Some((service, is_own)) = entries[call.site as usize] {
                    let instance = if is_own { endpoint.instances[at] } else { NONE };
                    let member =
                        CallPosition([number, request, at as u32, parents[at - bounds[0]]]);
                    found.entry((service, instance)).or_default().push(member);
                }
            }
        }
    }
    let named = found.into_iter().map(|((service, instance), members)| {
        ((&services[service], instances.get(instance as usize)), members)
    });
    let mut named: Vec<_> = named.collect();
    named.sort_unstable_by_key(|(name, _)| *name);
    for ((_, members), station) in named.iter().zip(0..) {
        for &CallPosition([endpoint, _, call, _]) in members {
            endpoints[endpoint as usize].calls[call as usize].station = station;
        }
    }
    (named.into_iter())
        .map(|((service, instance), members)| {
            (Station { service: service.clone(), instance: instance.cloned() }, members)
        })
        .unzip()
}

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
    pub(super) fn new(endpoints: &[Recovered], members: &[CallPosition]) -> Self {
        let began = |&CallPosition([endpoint, request, ..]): &CallPosition| {
            endpoints[endpoint as usize].starts[request as usize]
        };
        let origin = began(&members[0]);
        let visit = |member @ &CallPosition([endpoint, request, at, parent]): &CallPosition| {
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

/// A pool that explains a station's visits.
#[derive(Debug)]
pub(super) struct PoolFit {
    pub(super) workers: usize,
    pub(super) queue: QueuePlace,
    pub(super) turnaround: f64,
    /// One for each visit.
    pub(super) waits: Vec<f64>,
}

impl PoolFit {
    pub(super) fn describe(&self, station: &Station, visits: &Visits, seconds: f64) -> Pool {
        let &Self { workers, queue, turnaround, .. } = self;
        let wait = self.waits.iter().sum::<f64>() / self.waits.len() as f64;
        let service_time = match queue {
            QueuePlace::Inside => visits.mean_length - wait,
            QueuePlace::Before => visits.mean_length,
        };
        let rate = visits.served / seconds;
        let utilisation = rate * (service_time + turnaround) / workers as f64;
        let Station { service, instance } = station.clone();
        Pool {
            service,
            instance,
            workers,
            queue,
            rate,
            wait,
            service_time,
            turnaround,
            utilisation,
        }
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
