//! Two periods' own times, matched operation by operation so that the mix of requests is no cause.

use std::collections::BTreeMap;

use super::Slowdown;
use super::statistics::{excess_score, p_value};
use crate::spans::{EndpointModel, TraceModel};

/// An operation is compared only if the normal period has this many of its spans.
const FEWEST_NORMAL_SPANS: usize = 3;
/// Stands in for a usual time of 0, in seconds.
const LEAST_TIME: f64 = 1e-7;

/// Where time is spent: in a service, or between a caller and it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place<'a> {
    pub(super) service: &'a str,
    /// The service whose client spans show the time.
    pub(super) caller: Option<&'a str>,
    pub(super) is_network: bool,
}

/// The own times of one operation in one place: in the normal period, and in the incident.
#[derive(Debug)]
pub(super) struct Operation<'a> {
    pub(super) name: &'a str,
    /// Each span's request, numbered by time, and its own time.
    spans: [Vec<(u32, f64)>; 2],
}

impl Operation<'_> {
    fn mean(&self, period: usize) -> f64 {
        let spans = &self.spans[period];
        spans.iter().map(|&(_, time)| time).sum::<f64>() / spans.len() as f64
    }

    fn is_comparable(&self) -> bool {
        self.spans[0].len() >= FEWEST_NORMAL_SPANS && !self.spans[1].is_empty()
    }

    /// The seconds that the incident spent in it beyond the usual.
    pub(super) fn excess(&self) -> f64 {
        (self.mean(1) - self.mean(0)) * self.spans[1].len() as f64
    }
}

#[derive(Debug)]
pub(super) struct Periods<'a> {
    pub(super) operations: Vec<Operation<'a>>,
    /// The operations that both periods have, by place.
    pub(super) places: BTreeMap<Place<'a>, Vec<usize>>,
    incident: &'a TraceModel,
    /// For each endpoint of the incident, the operation at each site.
    incident_sites: Vec<Vec<usize>>,
    /// The incident's response times, by request.
    responses: Vec<f64>,
}

impl<'a> Periods<'a> {
    pub(super) fn new(normal: &'a TraceModel, incident: &'a TraceModel) -> Self {
        let (mut positions, mut operations) = (BTreeMap::new(), Vec::new());
        let (mut incident_sites, mut responses) =
            (Vec::new(), vec![0.0; incident.census().requests]);
        for (period, model) in [normal, incident].into_iter().enumerate() {
            for (endpoint, numbers) in model.endpoints().iter().zip(numbered_by_time(model)) {
                let position = |(place, name)| {
                    *positions.entry((place, name)).or_insert_with(|| {
                        operations.push(Operation { name, spans: Default::default() });
                        operations.len() - 1
                    })
                };
                let sites: Vec<usize> = places_of(endpoint).map(position).collect();
                for (calls, request) in endpoint.each_request().zip(numbers) {
                    for call in calls {
                        operations[sites[call.site as usize]].spans[period]
                            .push((request, call.own));
                    }
                    if period == 1 {
                        responses[request as usize] = calls[0].length;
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

    /// The incident's spans whose operations the normal period lacks.
    pub(super) fn unmatched_spans(&self) -> usize {
        let unmatched = self.operations.iter().filter(|operation| !operation.is_comparable());
        unmatched.map(|operation| operation.spans[1].len()).sum()
    }

    /// Compares the time that each request spends in `operations` with what those calls usually
    /// take.
    pub(super) fn compare(&self, operations: &[usize]) -> Option<Slowdown> {
        let [normal, incident] = [0, 1].map(|period| {
            let mut requests = BTreeMap::<u32, (f64, f64)>::new();
            for operation in operations.iter().map(|&at| &self.operations[at]) {
                let usual = operation.mean(0).max(LEAST_TIME);
                for &(request, time) in &operation.spans[period] {
                    let sums = requests.entry(request).or_default();
                    *sums = (sums.0 + time, sums.1 + usual);
                }
            }
            requests
        });
        let ratios = |requests: &BTreeMap<u32, (f64, f64)>| {
            requests.values().map(|(time, usual)| time / usual).collect::<Vec<_>>()
        };
        let count = incident.len() as f64;
        let score = excess_score(&ratios(&normal), &ratios(&incident));
        (count > 0.0).then(|| Slowdown {
            normal: incident.values().map(|sums| sums.1).sum::<f64>() / count,
            incident: incident.values().map(|sums| sums.0).sum::<f64>() / count,
            response: incident.keys().map(|&at| self.responses[at as usize]).sum::<f64>() / count,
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
        let endpoints = self.incident.endpoints().iter().zip(&self.incident_sites);
        let times = endpoints.flat_map(|(endpoint, sites)| {
            endpoint.responses(|call| factors[sites[call.site as usize]])
        });
        times.sum::<f64>() / self.responses.len() as f64
    }
}

/// The place and the operation of each site.
fn places_of(endpoint: &EndpointModel) -> impl Iterator<Item = (Place<'_>, &str)> {
    endpoint.sites.iter().map(|site| {
        let (service, operation) = match &site.callee {
            Some((service, operation)) => (service.as_str(), operation),
            None => (endpoint.services[site.variable].as_str(), &site.operation),
        };
        let caller = Some(site.service.as_str()).filter(|&caller| caller != service);
        (Place { service, caller, is_network: site.callee.is_some() }, operation.as_str())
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
