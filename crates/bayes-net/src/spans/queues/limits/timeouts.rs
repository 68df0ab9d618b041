//! Finds the times after which callers give up.
//!
//! A timeout shows as failed client spans that are as long as any that succeeded. Either the callee
//! went on working, or several of them are of one length.

use std::collections::BTreeMap;

use super::beneath;
use crate::spans::call::{Call, Recovered, Site};
use crate::spans::queues::Known;
use crate::spans::queues::fit::Finding;
use crate::spans::queues::graph::EventGraph;
use crate::spans::queues::pool::QueuePlace;
use crate::spans::queues::simulation::Deadline;
use crate::spans::queues::station::called;

/// Timers fire within this ratio of their time.
const TIMER_SLACK: f64 = 1.05;
/// So many failures of one length show a timeout by themselves.
const FEWEST_ALIKE: usize = 3;

#[derive(Debug, PartialEq)]
pub(in crate::spans::queues) struct Timeout {
    /// The service that is called.
    pub(in crate::spans::queues) service: String,
    pub(in crate::spans::queues) seconds: f64,
    /// The recorded calls under it, and those that timed out.
    pub(in crate::spans::queues) calls: usize,
    pub(in crate::spans::queues) timed_out: usize,
    /// The variables whose time those calls hold.
    pub(in crate::spans::queues) beneath: Vec<String>,
    /// The endpoints that make them, in order.
    pub(in crate::spans::queues) endpoints: Vec<usize>,
}

/// A calling service and its client span's operation. A span whose callee was lost has those too.
type Link<'a> = (&'a str, &'a str);

fn link(site: &Site) -> Link<'_> {
    (&site.service, &site.operation)
}

#[derive(Default)]
struct Lengths<'a> {
    callee: Option<&'a str>,
    longest_success: f64,
    /// Each with whether its callee went on.
    failures: Vec<(f64, bool)>,
}

impl Lengths<'_> {
    fn timeout(&self) -> Option<f64> {
        let long = || self.failures.iter().filter(|it| it.0 * TIMER_SLACK >= self.longest_success);
        let shortest = long().map(|it| it.0).reduce(f64::min)?;
        let alike = || long().filter(|it| it.0 <= shortest * TIMER_SLACK);
        // Among many slow failures, a few are alike by chance.
        let is_cluster = alike().count() >= FEWEST_ALIKE.max(long().count() / 2);
        let is_timeout = alike().any(|it| it.1) || (is_cluster && self.longest_success > 0.0);
        is_timeout.then_some(shortest)
    }
}

/// The timeouts, and a deadline for each call under one that did not time out.
pub(super) fn find(
    endpoints: &[Recovered],
    graph: &EventGraph,
    found: &[Finding],
    known: &Known,
) -> (Vec<Timeout>, Vec<Deadline>) {
    let (mut timeouts, mut positions, mut deadlines) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (key, lengths) in lengths(endpoints) {
        if let Some(service) = lengths.callee
            && let Some(seconds) = known.timeout_of(service).or_else(|| lengths.timeout())
        {
            positions.insert(key, timeouts.len());
            let (service, beneath) = (service.into(), beneath(endpoints, |_, it| link(it) == key));
            let endpoints = Vec::new();
            timeouts.push(Timeout { service, seconds, calls: 0, timed_out: 0, beneath, endpoints });
        }
    }
    if timeouts.is_empty() {
        return (timeouts, deadlines);
    }
    let mut first_steps = graph.bounds.iter();
    for (number, endpoint) in endpoints.iter().enumerate() {
        let sites: Vec<_> = endpoint.sites.iter().map(|it| positions.get(&link(it))).collect();
        sites.iter().flatten().for_each(|&&at| timeouts[at].endpoints.push(number));
        for (calls, first_step) in endpoint.each_request().zip(&mut first_steps) {
            for (at, call) in calls.iter().enumerate() {
                let Some(&timeout) = sites[call.site as usize] else { continue };
                let Timeout { seconds, calls, timed_out, .. } = &mut timeouts[timeout];
                *calls += 1;
                if call.length >= *seconds {
                    *timed_out += 1;
                    continue;
                }
                let pool = found.get(call.station as usize).and_then(|it| it.pool.as_ref());
                let includes_wait = pool.is_none_or(|pool| pool.queue == QueuePlace::Inside);
                let (step, seconds) = (first_step + 2 * at, *seconds);
                deadlines.push(Deadline { step, seconds, includes_wait, timeout });
            }
        }
    }
    (timeouts, deadlines)
}

fn lengths(endpoints: &[Recovered]) -> BTreeMap<Link<'_>, Lengths<'_>> {
    let mut links = BTreeMap::<_, Lengths<'_>>::new();
    for endpoint in endpoints {
        let mut sites = Vec::from_iter(endpoint.sites.iter().map(|_| Lengths::default()));
        for calls in endpoint.each_request() {
            for call in calls {
                let lengths = &mut sites[call.site as usize];
                let goes_on = |callee: &Call| !callee.is_awaited;
                if call.failed {
                    lengths
                        .failures
                        .push((call.length, calls[call.children()].iter().any(goes_on)));
                } else {
                    lengths.longest_success = lengths.longest_success.max(call.length);
                }
            }
        }
        for (site, lengths) in endpoint.sites.iter().zip(sites) {
            let all = links.entry(link(site)).or_default();
            all.callee = all.callee.or(called(endpoint, site));
            all.longest_success = all.longest_success.max(lengths.longest_success);
            all.failures.extend(lengths.failures);
        }
    }
    links
}
