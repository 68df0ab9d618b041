mod blame;
mod counts;
mod lead;
mod periods;
mod queueing;
mod stalls;
mod statistics;
mod suspect;
mod tally;

use std::collections::BTreeMap;

use self::blame::Account;
use self::lead::Lead;
use self::periods::{Periods, numbered_by_time};
use self::statistics::{excess_score, p_value};
use self::suspect::LEAST_RATIO;
pub use self::suspect::{
    Cause, ExtraCalls, QueueReason, Queueing, Rise, Slowdown, Stalls, Suspect,
};
use super::TraceModel;
use super::call::Call;
use crate::{Error, Result};

/// The chance of a false alarm, over all the comparisons of a diagnosis.
const FALSE_ALARMS: f64 = 0.05;
/// Own time, network time and waits. The first two together count as no further comparison.
const COMPARISONS_A_SERVICE: usize = 3;
/// The p-value at which the response time counts as slower.
const SLOWER_RESPONSE: f64 = 0.005;

/// What made an incident slower or less reliable than a normal period.
///
/// Each operation's own time is compared with the same operation's, so a slow callee does not make
/// its callers suspects, and a different mix of requests is no cause. What a suspect explains comes
/// from the incident's workflows: it is the mean of what restoring it would gain first and would
/// gain last, so one cause does not hide another that runs beside it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The likeliest cause first; empty if there is no significant change.
    ///
    /// A suspect ranks by the time that it adds to a request that reaches it, by how many times
    /// slower it is and by the strength of the evidence. So a broken service that few requests
    /// reach comes before a busy one that has drifted. A queue comes after the slow callee or the
    /// extra calls that filled it.
    pub suspects: Vec<Suspect>,
    /// The seconds that the incident's mean response time would lose if nothing were slower, and no
    /// more calls were made.
    pub slowdown: f64,
    /// The p-value of the response times being slower, endpoint by endpoint.
    pub response_p_value: f64,
    /// Whether they are significantly slower, and by at least a fifth beyond what queues swing by
    /// chance. They can be with no suspect,
    /// as when the time goes to operations that are new.
    pub responses_are_slower: bool,
    /// The incident's spans that were not compared, as the normal period lacks their operations.
    pub unmatched_spans: usize,
}

/// What a [`Diagnosis`] comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No service and no response time changed by more than chance.
    Unchanged,
    /// Some service is slower, or is called more.
    Slower,
    /// Some service fails more often, and responses are no slower.
    Failing,
    /// Responses are slower, but no suspect stands out.
    Unexplained,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Unchanged => "no significant change",
            Self::Slower => "slower",
            Self::Failing => "failing",
            Self::Unexplained => "slower, unexplained",
        })
    }
}

impl Diagnosis {
    /// The diagnosis in a word.
    pub fn verdict(&self) -> Verdict {
        let has_suspect = self.suspects.iter().any(|suspect| suspect.significant);
        match (has_suspect, self.responses_are_slower) {
            (true, false) if self.suspects[0].cause == Cause::Errors => Verdict::Failing,
            (true, _) => Verdict::Slower,
            (false, true) => Verdict::Unexplained,
            (false, false) => Verdict::Unchanged,
        }
    }

    /// Compares two periods.
    ///
    /// # Errors
    /// Periods that have no operation in common.
    pub fn new(normal: &TraceModel, incident: &TraceModel) -> Result<Self> {
        let periods = Periods::new(normal, incident);
        if periods.places.is_empty() {
            let problem = "has no operation that the normal period has three or more spans of";
            return Err(Error::inconsistent("the incident", problem));
        }
        let mut accounts = blame::accounts(&periods);
        let mut counted = counts::compare(normal, incident);
        counted.keys().for_each(|service| _ = accounts.entry(service).or_default());
        let mut leads: Vec<_> = (accounts.iter())
            .map(|(&service, account)| {
                let wait = periods.compare(&account.queue);
                let queueing =
                    wait.and_then(|it| queueing::explain(service, it, [normal, incident]));
                let mut counts = counted.remove(service).unwrap_or_default();
                counts.stalls =
                    stalls::compare(&periods, &[&account.own[..], &account.network].concat());
                Lead::new(service, account, &periods, queueing, counts)
            })
            .filter(Lead::has_evidence)
            .collect();

        let strict = FALSE_ALARMS / (COMPARISONS_A_SERVICE * accounts.len()) as f64;
        let (response_score, response_ratio) =
            compare_responses(normal, incident, |calls| calls[0].length);
        let response_p_value = p_value(response_score);
        let responses_rose = response_p_value <= SLOWER_RESPONSE;
        let actual = periods.mean_with_restored(std::iter::empty());
        // Queues swing by themselves, so waits that rose for no reason make no slowdown.
        let has_reason = |service| leads.iter().any(|lead| lead.explains_queue_at(service));
        let swings = accounts.iter().filter(|&(service, _)| !has_reason(service));
        let calm = periods.mean_with_restored(swings.flat_map(|(_, it)| it.queue.iter().copied()));
        let responses_are_slower = responses_rose && response_ratio * calm / actual >= LEAST_RATIO;
        // For the same reason, a queue's swings can hide that the work behind responses has grown.
        let work_rose = || {
            let work = |calls: &[Call]| {
                (calls[0].length - calls.iter().map(|call| call.wait).sum::<f64>()).max(0.0)
            };
            p_value(compare_responses(normal, incident, work).0) <= SLOWER_RESPONSE
        };
        let has_risen = responses_rose || (!incident.pools().is_empty() && work_rose());
        if !responses_are_slower && !leads.iter().any(|lead| lead.is_change(strict, has_risen)) {
            leads.clear();
        }

        let slowdown = actual
            - periods.mean_with_restored(accounts.values().flat_map(Account::all))
            + leads.iter().map(Lead::time_in_extra_calls).sum::<f64>();
        let mut ranked: Vec<_> = (leads.iter().zip(explained(&periods, &leads, actual)))
            .map(|(lead, explained)| lead.judge(&periods, incident, explained, slowdown, strict))
            .collect();
        queueing::credit_root_causes(&mut ranked, incident);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut suspects: Vec<_> = ranked.into_iter().map(|(_, suspect)| suspect).collect();
        list_both_ends(&mut suspects);
        Ok(Self {
            suspects,
            slowdown,
            response_p_value,
            responses_are_slower,
            unmatched_spans: periods.unmatched_spans(),
        })
    }
}

/// Adds the other end of each link that could be either end's fault, after the likelier.
fn list_both_ends(suspects: &mut Vec<Suspect>) {
    let mut at = 0;
    while let Some(suspect) = suspects.get(at) {
        at += 1;
        let Some(other) = suspect.ambiguous_with.clone() else { continue };
        if suspects.iter().all(|listed| listed.service != other) {
            let other = Suspect {
                service: other,
                cause: Cause::Network,
                explained: 0.0,
                share: 0.0,
                own: None,
                queueing: None,
                stalls: None,
                errors: None,
                retries: None,
                more_calls: None,
                ambiguous_with: Some(suspect.service.clone()),
                ..suspect.clone()
            };
            suspects.insert(at, other);
        }
    }
}

/// Divides what restoring all the `leads` would gain among them.
fn explained(periods: &Periods<'_>, leads: &[Lead<'_>], actual: f64) -> Vec<f64> {
    let restoring = |chosen: &dyn Fn(usize) -> bool| {
        let leads = leads.iter().enumerate().filter(|&(at, _)| chosen(at));
        periods.mean_with_restored(leads.flat_map(|(_, lead)| lead.operations()))
    };
    let best = restoring(&|_| true);
    let gain = |lead: usize| {
        let (first, last) =
            (actual - restoring(&|at| at == lead), restoring(&|at| at != lead) - best);
        first.midpoint(last).max(0.0)
    };
    let mut gains: Vec<_> = (0..leads.len()).map(gain).collect();
    crate::math::normalise(&mut gains);
    gains.into_iter().map(|share| share * (actual - best).max(0.0)).collect()
}

/// How much more `time` requests take than is usual for their endpoints: as a score, and as a ratio.
fn compare_responses(
    normal: &TraceModel,
    incident: &TraceModel,
    time: fn(&[Call]) -> f64,
) -> (f64, f64) {
    let usual: BTreeMap<_, _> = (normal.endpoints().iter())
        .map(|endpoint| {
            let mean = endpoint.each_request().map(time).sum::<f64>() / endpoint.requests() as f64;
            ((endpoint.service(), endpoint.operation()), mean)
        })
        .collect();
    let [before, during] = [normal, incident].map(|model| {
        let mut ratios = vec![f64::NAN; model.census().requests];
        for (endpoint, numbers) in model.endpoints().iter().zip(numbered_by_time(model)) {
            let usual = usual.get(&(endpoint.service(), endpoint.operation())).unwrap_or(&f64::NAN);
            for (calls, number) in endpoint.each_request().zip(numbers) {
                ratios[number as usize] = time(calls) / usual;
            }
        }
        ratios.retain(|ratio| ratio.is_finite());
        ratios
    });
    (excess_score(&before, &during), during.iter().sum::<f64>() / during.len() as f64)
}
