//! Two periods' own times, matched operation by operation so that the mix of requests is no cause.

use std::collections::{BTreeMap, BTreeSet};

use super::statistics::{excess_score, p_value};
use super::suspect::{Slowdown, worst_traces};
use crate::spans::call::Call;
use crate::spans::model::Replay;
use crate::spans::{EndpointModel, NONE, QueuePlace, TraceModel};

/// An operation is compared only if the normal period has this many of its spans.
const FEWEST_NORMAL_SPANS: usize = 3;
/// Stands in for a usual time of 0, in seconds.
const LEAST_TIME: f64 = 1e-7;

/// A usual wait counts as at least this share of a call's length, to keep its ratios finite.
const LEAST_WAIT: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Own,
    Network,
    Queue,
}

/// Where time is spent: in a service, in its queue, or between a caller and it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place<'a> {
    pub(super) service: &'a str,
    /// The service whose client spans show the time.
    pub(super) caller: Option<&'a str>,
    pub(super) part: Part,
}

/// The own times of one operation in one place: in the normal period, and in the incident.
#[derive(Debug)]
pub(super) struct OwnTimes<'a> {
    pub(super) name: &'a str,
    /// Each span's request, numbered by time, and its own time.
    spans: [Vec<(u32, f64)>; 2],
    /// For network time, the sum of what passed before the callee started, in each period.
    outbound: [f64; 2],
    /// The least that counts as its usual time.
    floor: f64,
}

impl OwnTimes<'_> {
    fn mean(&self, period: usize) -> f64 {
        let spans = &self.spans[period];
        spans.iter().map(|&(_, time)| time).sum::<f64>() / spans.len() as f64
    }

    fn is_comparable(&self) -> bool {
        self.spans[0].len() >= FEWEST_NORMAL_SPANS && !self.spans[1].is_empty()
    }

    /// The part of the [`excess`](Self::excess) that was lost on the way to the callee.
    pub(super) fn outbound_excess(&self) -> f64 {
        let [normal, incident] = [0, 1].map(|period| self.spans[period].len() as f64);
        self.outbound[1] - self.outbound[0] * incident / normal
    }

    /// The seconds that the incident spent in it beyond the usual.
    pub(super) fn excess(&self) -> f64 {
        (self.mean(1) - self.mean(0)) * self.spans[1].len() as f64
    }
}

#[derive(Clone, Copy, Debug)]
struct SiteOperations {
    own: usize,
    /// Where its service has a pool in the incident. Otherwise any waits stay in the own times.
    queue: Option<usize>,
    is_client: bool,
}

#[derive(Debug)]
pub(super) struct Periods<'a> {
    pub(super) operations: Vec<OwnTimes<'a>>,
    /// The operations that both periods have, by place.
    pub(super) places: BTreeMap<Place<'a>, Vec<usize>>,
    incident: &'a TraceModel,
    /// For each endpoint of the incident, the operations at each site.
    incident_sites: Vec<Vec<SiteOperations>>,
    /// The incident's response times and trace ids, by request.
    responses: Vec<(f64, u128)>,
}

impl<'a> Periods<'a> {
    pub(super) fn new(normal: &'a TraceModel, incident: &'a TraceModel) -> Self {
        let (mut positions, mut operations) = (BTreeMap::new(), Vec::new());
        let (mut incident_sites, mut responses) =
            (Vec::new(), vec![(0.0, 0); incident.census().requests]);
        let pools = incident.pools().iter();
        let pooled: BTreeSet<_> =
            pools.map(|pool| (&*pool.service, pool.caller.as_deref())).collect();
        for (period, model) in [normal, incident].into_iter().enumerate() {
            for (endpoint, numbers) in model.endpoints().iter().zip(numbered_by_time(model)) {
                let mut position = |place, name| {
                    *positions.entry((place, name)).or_insert_with(|| {
                        let (spans, outbound) = Default::default();
                        operations.push(OwnTimes { name, spans, outbound, floor: LEAST_TIME });
                        operations.len() - 1
                    })
                };
                let at_site = |(place, name): (Place<'a>, &'a str)| {
                    let queue = Place { caller: None, part: Part::Queue, ..place };
                    // The wait for a connection is the callee's, as it is the callee that holds them.
                    let is_pooled = (place.part == Part::Own
                        && pooled.contains(&(place.service, None)))
                        || (place.caller.is_some()
                            && pooled.contains(&(place.service, place.caller)));
                    let queue = is_pooled.then(|| position(queue, name));
                    SiteOperations {
                        own: position(place, name),
                        queue,
                        is_client: place.caller.is_some(),
                    }
                };
                let sites: Vec<_> = places_of(endpoint).map(at_site).collect();
                let requests = endpoint.each_request().zip(&endpoint.traces);
                for ((calls, &trace), request) in requests.zip(numbers) {
                    for call in calls {
                        let SiteOperations { own, queue, is_client } = sites[call.site as usize];
                        let waited: f64 = waits_in(model, &sites, calls, call).map(|it| it.1).sum();
                        operations[own].spans[period].push((request, (call.own - waited).max(0.0)));
                        if let Some(callee) = calls[call.children()].first() {
                            operations[own].outbound[period] += callee.start - call.start - waited;
                        }
                        if let Some(queue) = queue.filter(|_| is_client || call.station != NONE) {
                            let queue = &mut operations[queue];
                            queue.spans[period].push((request, call.wait));
                            if period == 0 {
                                let count = queue.spans[0].len() as f64;
                                queue.floor += (LEAST_WAIT * call.length - queue.floor) / count;
                            }
                        }
                    }
                    if period == 1 {
                        responses[request as usize] = (calls[0].length, trace);
                    }
                }
                incident_sites.extend((period == 1).then_some(sites));
            }
        }
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (&(place, _), &at) in
            positions.iter().filter(|&(_, &at)| operations[at].is_comparable())
        {
            places.entry(place).or_default().push(at);
        }
        Self { operations, places, incident, incident_sites, responses }
    }

    /// The number of the incident's requests.
    pub(super) fn requests(&self) -> usize {
        self.responses.len()
    }

    /// The response time of one of them.
    pub(super) fn response(&self, request: u32) -> f64 {
        self.responses[request as usize].0
    }

    /// The incident's spans whose operations the normal period lacks.
    pub(super) fn unmatched_spans(&self) -> usize {
        let own: BTreeSet<_> = self.incident_sites.iter().flatten().map(|site| site.own).collect();
        let unmatched =
            own.into_iter().map(|at| &self.operations[at]).filter(|it| !it.is_comparable());
        unmatched.map(|operation| operation.spans[1].len()).sum()
    }

    /// For each request of a period: its time in `operations`, and what those calls usually take.
    pub(super) fn by_request(
        &self,
        operations: &[usize],
        period: usize,
    ) -> BTreeMap<u32, (f64, f64)> {
        let mut requests = BTreeMap::<u32, (f64, f64)>::new();
        for operation in operations.iter().map(|&at| &self.operations[at]) {
            let usual = operation.mean(0).max(operation.floor).max(LEAST_TIME);
            for &(request, time) in &operation.spans[period] {
                let sums = requests.entry(request).or_default();
                *sums = (sums.0 + time, sums.1 + usual);
            }
        }
        requests
    }

    /// The incident's traces that lost most time in `operations`.
    pub(super) fn worst_traces(&self, operations: &[usize]) -> Vec<String> {
        let requests = self.by_request(operations, 1).into_iter();
        worst_traces(
            requests.map(|(at, (time, usual))| (time - usual, self.responses[at as usize].1)),
        )
    }

    /// Compares the time that each request spends in `operations` with what those calls usually
    /// take.
    pub(super) fn compare(&self, operations: &[usize]) -> Option<Slowdown> {
        let [normal, incident] = [0, 1].map(|period| self.by_request(operations, period));
        let ratios = |requests: &BTreeMap<u32, (f64, f64)>| {
            requests.values().map(|(time, usual)| time / usual).collect::<Vec<_>>()
        };
        let count = incident.len() as f64;
        let score = excess_score(&ratios(&normal), &ratios(&incident));
        (count > 0.0).then(|| Slowdown {
            normal: incident.values().map(|sums| sums.1).sum::<f64>() / count,
            incident: incident.values().map(|sums| sums.0).sum::<f64>() / count,
            response: incident.keys().map(|&at| self.responses[at as usize].0).sum::<f64>() / count,
            requests: incident.len(),
            score,
            p_value: p_value(score),
        })
    }

    /// The incident's mean response time, had the slower of `operations` kept their usual means.
    pub(super) fn mean_with_restored(&self, operations: impl Iterator<Item = usize>) -> f64 {
        let mut factors = vec![1.0; self.operations.len()];
        for at in operations.filter(|&at| self.operations[at].excess() > 0.0) {
            factors[at] = self.operations[at].mean(0) / self.operations[at].mean(1);
        }
        let (mut replay, mut total) = (Replay::default(), 0.0);
        for (endpoint, sites) in self.incident.endpoints().iter().zip(&self.incident_sites) {
            for calls in endpoint.each_request() {
                total += replay.response(calls, |call| {
                    let factor = factors[sites[call.site as usize].own];
                    let waits = waits_in(self.incident, sites, calls, call);
                    let apart: f64 =
                        waits.map(|(queue, wait)| wait * (factors[queue] - factor)).sum();
                    (factor + apart / call.own.max(LEAST_TIME)).clamp(0.0, 1.0)
                });
            }
        }
        total / self.responses.len() as f64
    }
}

/// The waits for a worker that are part of the own time of `call`, each with its queue's operation.
fn waits_in<'a>(
    model: &'a TraceModel,
    sites: &'a [SiteOperations],
    calls: &'a [Call],
    call: &'a Call,
) -> impl Iterator<Item = (usize, f64)> {
    let children = calls[call.children()].iter().map(|child| (child, QueuePlace::Before));
    children.chain([(call, QueuePlace::Inside)]).filter_map(|(call, place)| {
        let queue = sites[call.site as usize].queue?;
        (model.queues.pool(call.station)?.queue == place).then_some((queue, call.wait))
    })
}

/// The place and the operation of each site.
fn places_of(endpoint: &EndpointModel) -> impl Iterator<Item = (Place<'_>, &str)> {
    endpoint.sites.iter().map(|site| {
        let (service, operation) = match &site.callee {
            Some((service, operation)) => (service.as_str(), operation),
            None => (endpoint.services[site.variable].as_str(), &site.operation),
        };
        let part = if site.callee.is_some() { Part::Network } else { Part::Own };
        let caller = Some(site.service.as_str()).filter(|&caller| caller != service);
        (Place { service, caller, part }, operation.as_str())
    })
}

/// For each endpoint, the number of each of its requests among all the period's.
pub(super) fn numbered_by_time(model: &TraceModel) -> Vec<Vec<u32>> {
    let endpoints = model.endpoints().iter().enumerate();
    let mut requests: Vec<_> = endpoints
        .flat_map(|(at, endpoint)| endpoint.starts.iter().map(move |&start| (start, at)))
        .collect();
    requests.sort_unstable();
    let mut numbers = vec![Vec::new(); model.endpoints().len()];
    requests
        .into_iter()
        .zip(0..)
        .for_each(|((_, endpoint), number)| numbers[endpoint].push(number));
    numbers
}
