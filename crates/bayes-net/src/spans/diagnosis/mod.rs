mod blame;
mod periods;
mod statistics;

use std::collections::BTreeMap;

use self::blame::Account;
use self::periods::{Periods, numbered_by_time};
use self::statistics::{excess_score, p_value};
use super::TraceModel;
use crate::math::ln;
use crate::{Error, Result};

/// The chance of a false alarm, over all the comparisons of a diagnosis.
const FALSE_ALARMS: f64 = 0.05;
/// Once something has changed, a service is a suspect at this p-value of its own.
const SUGGESTIVE: f64 = 0.05;
/// The p-value at which the response time counts as slower.
const SLOWER_RESPONSE: f64 = 0.005;
/// A change is immaterial below this ratio, or below this share of its requests' time.
const LEAST_RATIO: f64 = 1.2;
const LEAST_SHARE: f64 = 0.01;
/// Services drift between any two periods. If responses are no slower, only this ratio counts.
const BEYOND_DRIFT: f64 = 3.0;
/// What a second that delays no response weighs in the ranking, beside one that does.
const HIDDEN_WEIGHT: f64 = 0.05;

/// Some time in a request, in the incident and as it would usually be. Times are mean seconds, over
/// the incident's requests that spend any there.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Slowdown {
    /// What the same calls take in the normal period.
    pub normal: f64,
    /// What they took.
    pub incident: f64,
    /// The response time of those requests.
    pub response: f64,
    /// The number of those requests.
    pub requests: usize,
    /// By how many standard errors they are slower.
    pub score: f64,
    /// The chance of such a score if nothing had changed.
    pub p_value: f64,
}

impl Slowdown {
    /// How many times slower it is.
    pub fn ratio(&self) -> f64 {
        self.incident / self.normal
    }

    /// A handful of requests that are many times slower prove little, but are worth a look.
    fn is_suspicious(&self) -> bool {
        self.is_material(if self.ratio() >= BEYOND_DRIFT { 0.5 } else { SUGGESTIVE })
    }

    fn is_material(&self, p_value: f64) -> bool {
        self.p_value <= p_value
            && self.ratio() >= LEAST_RATIO
            && self.incident - self.normal >= LEAST_SHARE * self.response
    }
}

/// A service that may have caused an incident.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Suspect {
    /// The service.
    pub service: String,
    /// The seconds of the incident's mean response time that it explains.
    pub explained: f64,
    /// That as a share of the [slowdown](Diagnosis::slowdown).
    pub share: f64,
    /// The least p-value of its own time, its network time and the two together.
    pub p_value: f64,
    /// Whether that stands out even among all the services that were compared.
    pub significant: bool,
    /// The operation that lost the most time.
    pub operation: String,
    /// Its own time.
    pub own: Option<Slowdown>,
    /// The time lost between its callers and it, or on all the calls that it makes.
    pub network: Option<Slowdown>,
}

/// What made an incident slower than a normal period.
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
    /// reach comes before a busy one that has drifted.
    pub suspects: Vec<Suspect>,
    /// The seconds that the incident's mean response time would lose if nothing were slower.
    pub slowdown: f64,
    /// The p-value of the response times being slower, endpoint by endpoint.
    pub response_p_value: f64,
    /// Whether they are significantly slower, and by at least a fifth. They can be with no suspect,
    /// as when requests make more calls.
    pub responses_are_slower: bool,
    /// The incident's spans that were not compared, as the normal period lacks their operations.
    pub unmatched_spans: usize,
}

/// A service whose time has risen.
struct Lead<'a> {
    service: &'a str,
    account: &'a Account,
    own: Option<Slowdown>,
    network: Option<Slowdown>,
    /// The comparisons that show it.
    evidence: Vec<Slowdown>,
}

impl Diagnosis {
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
        let accounts = blame::accounts(&periods);
        let leads = accounts.iter().map(|(service, account)| Lead::new(service, account, &periods));
        let mut leads: Vec<_> = leads.filter(|lead| !lead.evidence.is_empty()).collect();

        let strict = FALSE_ALARMS / (3 * accounts.len()) as f64;
        let (response_score, response_ratio) = compare_responses(normal, incident);
        let response_p_value = p_value(response_score);
        let is_change = |change: &Slowdown| {
            change.p_value <= strict
                && (response_p_value <= SLOWER_RESPONSE || change.ratio() >= BEYOND_DRIFT)
        };
        if !leads.iter().flat_map(|lead| &lead.evidence).any(is_change) {
            leads.clear();
        }

        let actual = periods.mean_with_restored(std::iter::empty());
        let slowdown =
            actual - periods.mean_with_restored(accounts.values().flat_map(Account::all));
        let mut ranked: Vec<_> = (leads.iter().zip(explained(&periods, &leads, actual)))
            .map(|(lead, explained)| {
                let weight = lead.weight(explained, incident.census().requests, strict);
                (weight, lead.suspect(&periods, explained, slowdown, strict))
            })
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let suspects = ranked.into_iter().map(|(_, suspect)| suspect).collect();
        Ok(Self {
            suspects,
            slowdown,
            response_p_value,
            responses_are_slower: response_p_value <= SLOWER_RESPONSE
                && response_ratio >= LEAST_RATIO,
            unmatched_spans: periods.unmatched_spans(),
        })
    }
}

impl<'a> Lead<'a> {
    fn new(service: &'a str, account: &'a Account, periods: &Periods<'_>) -> Self {
        let (own, network) = (periods.compare(&account.own), periods.compare(&account.network));
        let both = own.and(network).and_then(|_| periods.compare(&Vec::from_iter(account.all())));
        let evidence = [own, network, both].into_iter().flatten();
        let evidence = evidence.filter(|change| change.is_suspicious()).collect();
        Self { service, account, own, network, evidence }
    }

    fn p_value(&self) -> f64 {
        self.evidence.iter().map(|change| change.p_value).fold(1.0, f64::min)
    }

    fn weight(&self, explained: f64, requests: usize, strict: f64) -> f64 {
        let weight = |change: &Slowdown| {
            let reach = change.requests as f64 / requests as f64;
            let time = explained.max(HIDDEN_WEIGHT * (change.incident - change.normal) * reach);
            time / reach * ln(change.ratio())
        };
        let certainty = (ln(self.p_value()) / ln(strict)).min(1.0);
        certainty * self.evidence.iter().map(weight).fold(0.0, f64::max)
    }

    fn suspect(
        &self,
        periods: &Periods<'_>,
        explained: f64,
        slowdown: f64,
        strict: f64,
    ) -> Suspect {
        let operations = self.account.all().map(|at| (periods.operations[at].excess(), at));
        let worst = operations.max_by(|a, b| a.0.total_cmp(&b.0));
        Suspect {
            service: self.service.into(),
            explained,
            share: if slowdown > 0.0 { (explained / slowdown).min(1.0) } else { 0.0 },
            p_value: self.p_value(),
            significant: self.p_value() <= strict,
            operation: worst.map_or("", |(_, at)| periods.operations[at].name).into(),
            own: self.own,
            network: self.network,
        }
    }
}

/// Divides what restoring all the `leads` would gain among them.
fn explained(periods: &Periods<'_>, leads: &[Lead<'_>], actual: f64) -> Vec<f64> {
    let restoring = |chosen: &dyn Fn(usize) -> bool| {
        let leads = leads.iter().enumerate().filter(|&(at, _)| chosen(at));
        periods.mean_with_restored(leads.flat_map(|(_, lead)| lead.account.all()))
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

/// How much slower responses are than is usual for their endpoints: as a score, and as a ratio.
fn compare_responses(normal: &TraceModel, incident: &TraceModel) -> (f64, f64) {
    let usual: BTreeMap<_, _> = (normal.endpoints().iter())
        .map(|endpoint| ((endpoint.service(), endpoint.operation()), endpoint.measured().mean()))
        .collect();
    let [before, during] = [normal, incident].map(|model| {
        let mut ratios = vec![f64::NAN; model.census().requests];
        for (endpoint, numbers) in model.endpoints().iter().zip(numbered_by_time(model)) {
            let usual = usual.get(&(endpoint.service(), endpoint.operation())).unwrap_or(&f64::NAN);
            for (calls, number) in endpoint.each_request().zip(numbers) {
                ratios[number as usize] = calls[0].length / usual;
            }
        }
        ratios.retain(|ratio| ratio.is_finite());
        ratios
    });
    (excess_score(&before, &during), during.iter().sum::<f64>() / during.len() as f64)
}
