//! Why a queue grew.
//!
//! Waits swing widely by themselves, and each follows the last, so a longer wait is weak evidence.
//! It counts only when the load, the service time or the workers can be shown to have changed.

use std::collections::BTreeMap;

use super::statistics::{excess_score, p_value};
use super::suspect::{
    Cause, LEAST_RATIO, LEAST_SHARE, QueueReason, Queueing, SUSPECT_P_VALUE, Slowdown, Suspect,
};
use crate::spans::{NANOSECONDS, QueuePlace, TraceModel};

/// A load or a service time that rose by less than this ratio explains nothing.
const LEAST_RISE: f64 = 1.05;

/// The calls that one service got in one period.
struct Traffic<'a> {
    /// Each one's operation and service time, in order of arrival.
    calls: Vec<(&'a str, f64)>,
    /// The seconds between them, had all been traced.
    gaps: Vec<f64>,
    rate: f64,
    workers: Option<usize>,
}

impl<'a> Traffic<'a> {
    fn new(service: &str, model: &'a TraceModel) -> Self {
        let (queues, mut calls) = (&model.queues, Vec::new());
        // A call may pass a pool of connections and then the service's own station, but counts once.
        let has_own = queues.stations.iter().any(|it| it.service == service && it.caller.is_none());
        let is_here = |at: u32| {
            let station = queues.stations.get(at as usize).filter(|it| it.service == service);
            station.is_some_and(|it| it.caller.is_none() == has_own)
        };
        let origin = model.endpoints()[0].starts[0];
        for endpoint in model.endpoints() {
            for (request, start) in endpoint.each_request().zip(&endpoint.starts) {
                for call in request.iter().filter(|call| is_here(call.station)) {
                    let is_inside =
                        queues.pool(call.station).is_some_and(|it| it.queue == QueuePlace::Inside);
                    let (inside, before) =
                        if is_inside { (call.wait, 0.0) } else { (0.0, call.wait) };
                    let arrival =
                        start.saturating_sub(origin) as f64 / NANOSECONDS + call.start - before;
                    let operation = endpoint.sites[call.site as usize].operation.as_str();
                    calls.push((arrival, (operation, call.length - inside)));
                }
            }
        }
        calls.sort_by(|a, b| a.0.total_cmp(&b.0));
        let pools = model.pools().iter().filter(|pool| pool.service == service);
        Self {
            gaps: calls.windows(2).map(|pair| (pair[1].0 - pair[0].0) * model.sampled()).collect(),
            rate: calls.len() as f64 / model.sampled() / queues.arrivals.seconds,
            workers: pools.map(|pool| pool.workers * pool.replicas).reduce(|a, b| a + b),
            calls: calls.into_iter().map(|(_, call)| call).collect(),
        }
    }

    fn service_time(&self) -> f64 {
        self.calls.iter().map(|call| call.1).sum::<f64>() / self.calls.len() as f64
    }
}

/// The queueing at `service`, if its `wait` rose for a reason, with the p-value of that reason.
pub(super) fn explain(
    service: &str,
    wait: Slowdown,
    periods: [&TraceModel; 2],
) -> Option<(Queueing, f64)> {
    if wait.ratio() < LEAST_RATIO || wait.incident - wait.normal < LEAST_SHARE * wait.response {
        return None;
    }
    let traffic = periods.map(|model| Traffic::new(service, model));
    let [normal, incident] = &traffic;
    let mut usual = BTreeMap::<_, (f64, f64)>::new();
    for &(operation, time) in &normal.calls {
        let (sum, count) = usual.entry(operation).or_default();
        (*sum, *count) = (*sum + time, *count + 1.0);
    }
    // Each operation against itself finds a small rise, and all together a heavier mix.
    let ratios = |traffic: &Traffic<'_>, is_matched: bool| {
        let overall = normal.service_time();
        let usual = |operation| {
            usual.get(operation).filter(|_| is_matched).map_or(overall, |it| it.0 / it.1)
        };
        let ratios = traffic.calls.iter().map(|(operation, time)| time / usual(operation));
        ratios.filter(|ratio| ratio.is_finite()).collect::<Vec<_>>()
    };
    let slower = [true, false].map(|it| excess_score(&ratios(normal, it), &ratios(incident, it)));
    let gaps =
        |traffic: &Traffic<'_>| Vec::from_iter(traffic.gaps.iter().map(|gap| gap * incident.rate));
    let (rate, workers) = ([normal.rate, incident.rate], [normal.workers, incident.workers]);
    let service_time = [normal.service_time(), incident.service_time()];
    let fewer = workers[0].zip(workers[1]).map_or(1.0, |(before, now)| before as f64 / now as f64);
    let reasons = [
        (
            QueueReason::Load,
            rate[1] / rate[0],
            p_value(excess_score(&gaps(incident), &gaps(normal))),
        ),
        (
            QueueReason::ServiceTime,
            service_time[1] / service_time[0],
            p_value(slower[0].max(slower[1])),
        ),
        (QueueReason::Workers, fewer, wait.p_value),
    ];
    let shown = reasons
        .into_iter()
        .filter(|&(_, rise, p_value)| rise >= LEAST_RISE && p_value <= SUSPECT_P_VALUE);
    let (reason, _, p_value) = shown.max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((Queueing { reason, wait, rate, service_time, workers }, p_value))
}

/// Adds the weight of each queue to the suspect that filled it, which then ranks above it: a slow
/// callee that holds its workers, or whatever sends it extra calls.
pub(super) fn credit_root_causes(suspects: &mut [(f64, Suspect)], incident: &TraceModel) {
    let weights: Vec<_> = suspects.iter().map(|(weight, _)| *weight).collect();
    for (victim, weight) in weights.into_iter().enumerate() {
        // The callee may be a queue in its turn. A circle of calls must still end.
        let mut chain = vec![victim];
        while let Some(next) = filled_by(&suspects[chain[chain.len() - 1]].1, suspects, incident)
            && !chain.contains(&next)
        {
            suspects[next].0 += weight;
            chain.push(next);
        }
    }
}

fn filled_by(
    victim: &Suspect,
    suspects: &[(f64, Suspect)],
    incident: &TraceModel,
) -> Option<usize> {
    let queueing = victim.queueing.filter(|_| victim.cause == Cause::Queueing)?;
    let added = |time: Option<Slowdown>| time.map_or(0.0, |time| time.incident - time.normal);
    let is_own_doing =
        2.0 * added(victim.own) >= queueing.service_time[1] - queueing.service_time[0];
    let fills = |other: &Suspect| match queueing.reason {
        QueueReason::ServiceTime => {
            !is_own_doing && calls(incident, &victim.service, &other.service)
        }
        QueueReason::Load => {
            [&other.retries, &other.more_calls].into_iter().flatten().any(|extra| {
                extra.callee == victim.service || calls(incident, &extra.callee, &victim.service)
            })
        }
        QueueReason::Workers => false,
    };
    let others = suspects.iter().enumerate().filter(|(_, (_, other))| {
        other.significant && other.service != victim.service && fills(other)
    });
    others.max_by(|a, b| a.1.1.explained.total_cmp(&b.1.1.explained)).map(|(at, _)| at)
}

/// Whether `caller` calls `callee`, directly or not.
fn calls(model: &TraceModel, caller: &str, callee: &str) -> bool {
    model.endpoints().iter().any(|endpoint| {
        let sites = &endpoint.sites;
        sites.iter().filter(|site| endpoint.services[site.variable] == callee).any(|site| {
            let mut above = std::iter::successors(Some(site), |site| Some(&sites[site.parent?]));
            above.any(|site| site.service == caller)
        })
    })
}
