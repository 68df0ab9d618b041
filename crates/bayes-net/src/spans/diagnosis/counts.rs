//! Causes that show in counts and not in times: errors, retries and extra calls.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::suspect::{ExtraCalls, LEAST_SHARE, Rise, SUSPECT_P_VALUE, Stalls, worst_traces};
use super::tally::{self, Stratum};
use crate::spans::call::Call;
use crate::spans::{EndpointModel, NONE, TraceModel};

/// Errors and calls are immaterial below this ratio, and retries below the second.
const LEAST_RATIO: f64 = 1.5;
const LEAST_RETRY_RATIO: f64 = 1.05;
/// Extra calls are immaterial below this share of the time of their caller's requests.
const LEAST_TIME_SHARE: f64 = 0.05;

/// A service and one of its operations.
type Label<'a> = (&'a str, &'a str);

/// One cause that was found at a service.
#[derive(Debug)]
pub(super) struct Counted<'a, T> {
    pub(super) figures: T,
    pub(super) operation: &'a str,
    pub(super) traces: Vec<String>,
    /// The seconds added to the mean response. A failure counts as a whole response lost.
    pub(super) seconds: f64,
    /// The share of requests that reach the service.
    pub(super) reach: f64,
    /// The incident's calls that were compared.
    pub(super) calls: f64,
}

#[derive(Debug, Default)]
pub(super) struct Counts<'a> {
    pub(super) stalls: Option<Counted<'a, Stalls>>,
    pub(super) errors: Option<Counted<'a, Rise>>,
    pub(super) retries: Option<Counted<'a, ExtraCalls>>,
    pub(super) more_calls: Option<Counted<'a, ExtraCalls>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Occurrence<'a> {
    Failure,
    /// A call to another service.
    Call(&'a str),
    /// A span with no children within the service, such as a query, by its operation.
    Step(&'a str),
}

/// The calls that one operation served in one endpoint's requests, and what happened in them.
#[derive(Debug, Default)]
struct Served<'a> {
    calls: [usize; 2],
    /// The trace and the response time of each call in the incident.
    requests: Vec<(u128, f64)>,
    events: BTreeMap<Occurrence<'a>, Events>,
}

#[derive(Debug, Default)]
struct Events {
    /// The served call in which each happened.
    during: [Vec<usize>; 2],
    /// How many repeat a call that had just failed.
    retries: [usize; 2],
    /// Their length in the incident, without what passed side by side.
    seconds: f64,
}

#[derive(Debug, Default)]
struct Ledger<'a> {
    /// By the operation, and then the endpoint.
    positions: BTreeMap<(Label<'a>, Label<'a>), usize>,
    served: Vec<Served<'a>>,
    /// What each client operation calls in the normal period, unless it calls several things.
    usual_callees: BTreeMap<Label<'a>, Option<Label<'a>>>,
}

/// What rose at each service.
pub(super) fn compare<'a>(
    normal: &'a TraceModel,
    incident: &'a TraceModel,
) -> BTreeMap<&'a str, Counts<'a>> {
    let mut ledger = Ledger::default();
    for site in normal.endpoints().iter().flat_map(|endpoint| &endpoint.sites) {
        if let Some((service, operation)) = &site.callee {
            let callee = Some((service.as_str(), operation.as_str()));
            let usual =
                ledger.usual_callees.entry((&site.service, &site.operation)).or_insert(callee);
            *usual = callee.filter(|_| *usual == callee);
        }
    }
    for (period, model) in [normal, incident].into_iter().enumerate() {
        model.endpoints().iter().for_each(|endpoint| ledger.add_endpoint(endpoint, period));
    }
    let mut found = BTreeMap::new();
    let positions = Vec::from_iter(&ledger.positions);
    for service in positions.chunk_by(|a, b| a.0.0.0 == b.0.0.0) {
        let served =
            service.iter().map(|&(&((_, operation), _), &at)| (operation, &ledger.served[at]));
        judge(service[0].0.0.0, &Vec::from_iter(served), incident.census().requests, &mut found);
    }
    found
}

impl<'a> Ledger<'a> {
    fn add_endpoint(&mut self, endpoint: &'a EndpointModel, period: usize) {
        let name = (endpoint.service(), endpoint.operation());
        let mut position = |operation: Label<'a>| {
            *self.positions.entry((operation, name)).or_insert_with(|| {
                self.served.push(Served::default());
                self.served.len() - 1
            })
        };
        // For each site: who serves its calls, and who would have if one got no answer.
        let servers: Vec<_> = (endpoint.sites.iter())
            .map(|site| {
                let own = (endpoint.services[site.variable].as_str(), site.operation.as_str());
                let own = site.callee.as_ref().map_or(own, |(service, name)| (service, name));
                let usual = self.usual_callees.get(&(&*site.service, &*site.operation)).copied();
                [Some(own), usual.flatten()].map(|label| label.map(|it| (it, position(it))))
            })
            .collect();
        for (calls, &trace) in endpoint.each_request().zip(&endpoint.traces) {
            let server = |call: &Call| {
                let [own, usual] = servers[call.site as usize];
                let is_unanswered = call.failed && call.children.is_empty();
                usual.filter(|_| is_unanswered).or(own.filter(|_| call.station != NONE))
            };
            let step = |call: &Call| endpoint.sites[call.site as usize].operation.as_str();
            self.add_request(calls, (trace, period), server, step);
        }
    }

    /// `server` gives the operation that a call enters, if it enters one, and its position.
    fn add_request(
        &mut self,
        calls: &[Call],
        (trace, period): (u128, usize),
        server: impl Fn(&Call) -> Option<(Label<'a>, usize)>,
        step: impl Fn(&Call) -> &'a str,
    ) {
        // For each span: its parent, and the served call that it is part of.
        let (mut parents, mut owners) = (vec![0; calls.len()], vec![(0, 0); calls.len()]);
        let mut previous = FxHashMap::<_, (bool, f64)>::default();
        for (at, call) in calls.iter().enumerate() {
            parents[call.children()].fill(at);
            let (parent, entered) = (&calls[parents[at]], server(call));
            let caller = owners[parents[at]];
            owners[at] = entered.map_or(caller, |(_, position)| {
                let served = &mut self.served[position];
                served.calls[period] += 1;
                served.requests.extend((period == 1).then_some((trace, calls[0].length)));
                (position, served.calls[period] - 1)
            });
            let (kind, target) = match entered {
                _ if at == 0 => continue,
                Some((target, _)) => (Occurrence::Call(target.0), target),
                None if call.children.is_empty() => {
                    (Occurrence::Step(step(call)), ("", step(call)))
                }
                None => continue,
            };
            // The caller's view of the call is its client span, if it has one.
            let is_wrapped = parent.station == NONE && parent.children.len() == 1;
            let outer = if is_wrapped { parent } else { call };
            let failed = call.failed || outer.failed || !call.is_awaited && is_wrapped;
            let end = outer.start + outer.length;
            let last = previous.insert((caller, target), (failed, end));
            let events = self.served[caller.0].events.entry(kind).or_default();
            events.during[period].push(caller.1);
            events.retries[period] += usize::from(last.is_some_and(|(failed, _)| failed));
            if period == 1 {
                events.seconds +=
                    (end - last.map_or(outer.start, |it| it.1.max(outer.start))).max(0.0);
            }
        }
        let (mut has_failure, mut origins) = (vec![false; calls.len()], Vec::new());
        for (at, call) in calls.iter().enumerate().rev() {
            let is_from_below = has_failure[call.children()].contains(&true);
            has_failure[at] = call.failed || is_from_below;
            if call.failed && !is_from_below {
                // A client that gave up on its callee, or a peer that is not known by that name.
                let callee = call
                    .children()
                    .next()
                    .filter(|_| call.station == NONE && call.children.len() == 1);
                let owner = owners[callee.unwrap_or(at)];
                let is_known = self.served[owner.0].calls[0] > 0;
                origins.push(if is_known { owner } else { owners[parents[at]] });
            }
        }
        origins.sort_unstable();
        origins.dedup();
        for (position, call) in origins {
            self.served[position].events.entry(Occurrence::Failure).or_default().during[period]
                .push(call);
        }
    }
}

/// Compares each kind of event over the operations that `service` served.
fn judge<'a>(
    service: &'a str,
    served: &[(&'a str, &Served<'a>)],
    requests: usize,
    found: &mut BTreeMap<&'a str, Counts<'a>>,
) {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for &(operation, served) in served {
        for (&kind, events) in &served.events {
            let stratum = Stratum { calls: served.calls, events: &events.during };
            if stratum.is_comparable() {
                kinds.entry(kind).or_default().push((stratum, operation, served, events));
            }
        }
    }
    for (kind, parts) in kinds {
        let (rise, calls) = tally::compare(&Vec::from_iter(parts.iter().map(|part| part.0)));
        if rise.p_value > SUSPECT_P_VALUE {
            continue;
        }
        let (mut responses, mut seconds, mut retries, mut scored) = (0.0, 0.0, 0.0, Vec::new());
        for &(Stratum { calls: [before, during], .. }, _, served, events) in &parts {
            responses += served.requests.iter().map(|request| request.1).sum::<f64>();
            seconds += events.seconds;
            retries +=
                events.retries[1] as f64 - (events.retries[0] * during) as f64 / before as f64;
            let mut calls = events.during[1].clone();
            calls.sort_unstable();
            // The most events first, and then the slowest response.
            scored.extend(calls.chunk_by(|a, b| a == b).map(|events| {
                let (trace, response) = served.requests[events[0]];
                (events.len() as f64 + response / (1.0 + response), trace)
            }));
        }
        let worst = parts.iter().max_by(|a, b| a.0.excess().total_cmp(&b.0.excess()));
        let (operation, traces) =
            (worst.map_or("", |part| part.1), worst_traces(scored.into_iter()));
        let (added, requests) = (rise.incident - rise.normal, requests as f64);
        let reach = (calls / requests).min(1.0);
        let (Occurrence::Call(callee) | Occurrence::Step(callee)) = kind else {
            if added >= LEAST_SHARE && rise.incident >= LEAST_RATIO * rise.normal {
                let seconds = added * responses / requests;
                let errors = Counted { figures: rise, operation, traces, seconds, reach, calls };
                found.entry(service).or_default().errors = Some(errors);
            }
            continue;
        };
        let (seconds, is_retried) =
            (seconds * added / rise.incident, 2.0 * retries >= added * calls);
        let (least_ratio, least_share) = if is_retried {
            (LEAST_RETRY_RATIO, LEAST_SHARE)
        } else {
            (LEAST_RATIO, LEAST_TIME_SHARE)
        };
        if rise.incident < least_ratio * rise.normal || seconds < least_share * responses {
            continue;
        }
        let figures = ExtraCalls { caller: service.into(), callee: callee.into(), calls: rise };
        let counted =
            Counted { figures, operation, traces, seconds: seconds / requests, reach, calls };
        let slot = match (is_retried, kind) {
            (true, Occurrence::Call(callee)) => &mut found.entry(callee).or_default().retries,
            (true, _) => &mut found.entry(service).or_default().retries,
            (false, _) => &mut found.entry(service).or_default().more_calls,
        };
        if slot.as_ref().is_none_or(|other| other.seconds < counted.seconds) {
            *slot = Some(counted);
        }
    }
}
