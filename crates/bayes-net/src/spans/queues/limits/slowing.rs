//! Checks the model against the recording.
//!
//! A replay gives each call its recorded work at any load. If the pools account for how times rose
//! and fell with the load, that work does not depend on the requests that came just before. Where
//! it does, something slows the service that the model lacks.

use super::beneath;
use crate::spans::call::{Call, Recovered};
use crate::spans::queues::arrivals::Arrivals;
use crate::spans::queues::fit::Finding;
use crate::spans::queues::graph::EventGraph;
use crate::spans::queues::pool::QueuePlace;
use crate::spans::queues::trend::{Trend, recent_loads};

/// A slope matters to an endpoint if its response time rises by this share of a rise in load.
const LEAST_EFFECT: f64 = 0.02;

/// How one variable's work depends on the load.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::spans::queues) struct Slowing {
    pub(in crate::spans::queues) trend: Trend,
    /// The endpoints to which that matters, in order.
    pub(in crate::spans::queues) endpoints: Vec<usize>,
    /// The others to which it may well matter.
    pub(in crate::spans::queues) suspected: Vec<usize>,
    /// If there are any of the first, the variables on which its own pool, whatever that is, may depend.
    pub(in crate::spans::queues) beneath: Vec<String>,
}

pub(super) fn find(
    endpoints: &[Recovered],
    graph: &EventGraph,
    arrivals: &Arrivals,
    found: &[Finding],
) -> Vec<Slowing> {
    let mut all = vec![Slowing::default(); graph.variables.len()];
    let mut loads = loads(endpoints, arrivals).into_iter();
    let mut shares = Vec::new();
    for (number, endpoint) in endpoints.iter().enumerate() {
        let variables: Vec<_> =
            endpoint.services.iter().filter_map(|name| graph.variables.position(name)).collect();
        let variable = |call: &Call| endpoint.sites[call.site as usize].variable;
        let works: Vec<_> = (endpoint.each_request())
            .flat_map(|calls| calls.iter().map(move |call| work(calls, call, found)))
            .collect();
        let mut sites = vec![(0.0, 0.0); endpoint.sites.len()];
        let mut awaited = vec![0.0; variables.len()];
        for ((call, work), is_awaited) in endpoint.calls.iter().zip(&works).zip(endpoint.awaited())
        {
            let (sum, count) = &mut sites[call.site as usize];
            (*sum, *count) = (*sum + work, *count + 1.0);
            awaited[variable(call)] += work * f64::from(is_awaited);
        }
        // For each variable of one request: its work, and what those calls usually take.
        let mut sums = vec![(0.0, 0.0); variables.len()];
        for ((calls, &first), load) in endpoint.each_request().zip(&endpoint.bounds).zip(&mut loads)
        {
            for (call, work) in calls.iter().zip(&works[first..]) {
                let ((sum, count), (time, usual)) =
                    (sites[call.site as usize], &mut sums[variable(call)]);
                (*time, *usual) = (*time + work, *usual + sum / count);
            }
            for call in calls {
                let (time, usual) = std::mem::take(&mut sums[variable(call)]);
                if usual > 0.0 {
                    all[variables[variable(call)]].trend.add(load, time / usual);
                }
            }
        }
        let total: f64 = endpoint.each_request().map(|calls| calls[0].length).sum();
        shares.extend(variables.iter().zip(awaited).map(|(&at, time)| (at, number, time / total)));
    }
    let mut slopes = Vec::from_iter(all.iter().map(|slowing| slowing.trend.proven_slope()));
    for Finding { pool, misfit, .. } in found {
        if let Some(at) = pool.as_ref().and_then(|pool| graph.variables.position(&pool.service)) {
            slopes[at] = slopes[at].max(*misfit);
        }
    }
    for (variable, endpoint, share) in shares {
        if slopes[variable] * share >= LEAST_EFFECT {
            all[variable].endpoints.push(endpoint);
        } else if all[variable].trend.likely_slope() * share >= LEAST_EFFECT {
            all[variable].suspected.push(endpoint);
        }
    }
    for (slowing, name) in all.iter_mut().zip(graph.variables.iter()) {
        if !slowing.endpoints.is_empty() {
            slowing.beneath = beneath(endpoints, |it, site| it.services[site.variable] == *name);
        }
    }
    all
}

/// The load at the start of each request, one endpoint after another.
fn loads(endpoints: &[Recovered], arrivals: &Arrivals) -> Vec<f64> {
    let roots = endpoints.iter().flat_map(Recovered::each_request);
    let mean = roots.map(|calls| calls[0].length).sum::<f64>() / arrivals.recorded.len() as f64;
    let mut loads = vec![0.0; arrivals.recorded.len()];
    let in_order = recent_loads(arrivals.recorded.iter().map(|arrival| arrival.time), mean);
    for (arrival, load) in arrivals.recorded.iter().zip(in_order) {
        loads[arrival.request as usize] = load;
    }
    loads
}

/// A call's own time without the waits in it: for its own worker, and for those of its callees.
fn work(calls: &[Call], call: &Call, found: &[Finding]) -> f64 {
    let wait = |call: &Call, place| {
        let pool = found.get(call.station as usize).and_then(|it| it.pool.as_ref());
        if pool.is_some_and(|pool| pool.queue == place) { call.wait } else { 0.0 }
    };
    let before: f64 = calls[call.children()].iter().map(|it| wait(it, QueuePlace::Before)).sum();
    (call.own - wait(call, QueuePlace::Inside) - before).max(0.0)
}
