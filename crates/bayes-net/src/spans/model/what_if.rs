//! Questions that the queues have a part in.

use std::collections::BTreeMap;

use super::{EndpointModel, TraceModel, equally_likely, rank_together};
use crate::error::check;
use crate::kert::{Distribution, Opportunity};
use crate::parallel::map_range;
use crate::spans::queues::{Doubts, Queues, Replayed};
use crate::spans::{Bound, Change, Pool, PoolLoad, QueuePlace, Standing};
use crate::{Error, Probability, Result};

/// The highest load is sought between 2 to the minus and the plus of this, by this many halvings
/// of its logarithm, which leaves under 1%.
const LOAD_DOUBLINGS: f64 = 10.0;
const LOAD_HALVINGS: usize = 11;

/// A traced system under a [`Change`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Each endpoint's response time, in the model's order; `None` unless its standing has a range.
    pub responses: Vec<Option<Distribution>>,
    /// For each endpoint, how far its response time holds, or why it has none.
    pub standings: Vec<Standing>,
    /// The pools that were found and those that the change adds, but for any that is only a guess.
    pub pools: Vec<PoolLoad>,
}

impl Outcome {
    /// The services that have an overloaded pool.
    pub fn overloaded(&self) -> Vec<String> {
        overloaded(&self.pools)
    }
}

fn overloaded(pools: &[PoolLoad]) -> Vec<String> {
    let pools = pools.iter().filter(|pool| pool.overloaded);
    let mut services: Vec<_> = pools.map(|pool| pool.service.clone()).collect();
    services.sort_unstable();
    services.dedup();
    services
}

/// The highest load at which an endpoint keeps an objective.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case", tag = "limit", content = "load"))]
#[non_exhaustive]
pub enum HighestLoad {
    /// This many times the recorded load.
    At(f64),
    /// It misses the objective however low the load.
    Missed,
    /// The traces show neither a load that keeps the objective, nor one that misses it.
    Unknown,
    /// It keeps the objective at this many times the recorded load, and a higher one is declined.
    AtLeast(f64),
}

/// One recorded call to a pool, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PoolCall {
    /// The id of its trace.
    pub trace: u128,
    /// Its wait for a worker.
    pub wait: f64,
    /// How long it held the worker.
    pub service_time: f64,
}

impl TraceModel {
    /// The pools of workers that the traces show, by service and instance.
    pub fn pools(&self) -> &[Pool] {
        &self.queues.pools
    }

    /// The share of requests that were traced. Below 1, answers that an unseen queue would decide
    /// are declined.
    pub fn sampled(&self) -> f64 {
        self.queues.arrivals.sampled
    }

    /// The calls to one of the [`pools`](Self::pools), endpoint by endpoint. In sampled traces, the
    /// division of a span into waiting and service holds only on average.
    pub fn calls_to<'a>(&'a self, pool: &'a Pool) -> impl Iterator<Item = PoolCall> + 'a {
        let requests = self.endpoints.iter().flat_map(|it| it.each_request().zip(&it.traces));
        requests.flat_map(move |(calls, &trace)| {
            let calls =
                calls.iter().filter(move |call| self.queues.pool(call.station) == Some(pool));
            calls.map(move |call| {
                let inside = if pool.queue == QueuePlace::Inside { call.wait } else { 0.0 };
                PoolCall { trace, wait: call.wait, service_time: call.length - inside }
            })
        })
    }

    /// Replays all requests together through the pools, in time proportional to their spans, and
    /// judges each answer by a few more replays.
    ///
    /// # Errors
    /// An unknown service, or a number out of range.
    pub fn what_if(&self, change: &Change) -> Result<Outcome> {
        self.queues.check(change)?;
        let trial = Trial::new(&Vec::from_iter(&self.endpoints), change);
        let (doubts, mut responses, mut standings) = (trial.doubts(change), Vec::new(), Vec::new());
        for (endpoint, times) in trial.times.iter().enumerate() {
            let standing = doubts.standing(endpoint, times.as_deref());
            let times = times.as_ref().filter(|_| standing.range().is_some());
            responses.push(times.map(|times| equally_likely(times.iter().copied())));
            standings.push(standing);
        }
        let mut pools = trial.pools(change);
        if standings.iter().all(|standing| standing.decline().is_some()) {
            pools.retain(|pool| !pool.overloaded);
        }
        Ok(Outcome { responses, standings, pools })
    }

    /// For each endpoint, what scaling each service by `factor` would gain on top of `change`.
    ///
    /// A service is left out where the endpoint would then be overloaded, or the answer is
    /// [declined](Standing::Declined). If it is overloaded beforehand,
    /// gains are from the measured times.
    ///
    /// # Errors
    /// As [`what_if`](Self::what_if), or more requests and services than fit in memory.
    pub fn rank(&self, change: &Change, factor: f64) -> Result<Vec<Vec<Opportunity>>> {
        self.queues.check(change)?;
        let rankings = rank_together(&Vec::from_iter(&self.endpoints), change, factor)?;
        Ok(rankings.into_iter().map(|ranking| ranking.ranked).collect())
    }

    /// For each endpoint, the highest load at which a `share` of its requests take at most `slo`
    /// seconds, given the rest of `change`. The load of all endpoints rises together.
    ///
    /// # Errors
    /// As [`what_if`](Self::what_if), or a negative time.
    pub fn highest_loads(
        &self,
        change: &Change,
        slo: f64,
        share: Probability,
    ) -> Result<Vec<HighestLoad>> {
        self.queues.check(change)?;
        check(slo, slo >= 0.0, "0 or more", || "the objective".into())?;
        // Endpoints try the same loads until their answers part, so replays are shared.
        let (endpoints, mut tried) = (Vec::from_iter(&self.endpoints), BTreeMap::new());
        let mut try_load = |endpoint: usize, doublings: f64, is_judged: bool| {
            tried.entry((doublings.to_bits(), is_judged)).or_insert_with(|| {
                let change = change.clone().load(libm::exp2(doublings));
                keeping(&Trial::new(&endpoints, &change), is_judged.then_some(&change), slo, share)
            })[endpoint]
        };
        let highest = |endpoint: usize| {
            // Judging takes further replays, so the search is first made without.
            let (low, high) = bisect(|at| try_load(endpoint, at, false) == Some(true));
            let mut judged = |doublings| try_load(endpoint, doublings, true);
            let (low, high) = match low.is_none_or(|low| judged(low) == Some(true)) {
                true => (low, high),
                false => bisect(|at| judged(at) == Some(true)),
            };
            match (low.map(libm::exp2), high.and_then(judged)) {
                (Some(load), Some(_)) => HighestLoad::At(load),
                (Some(load), None) if high.is_some() => HighestLoad::AtLeast(load),
                (None, Some(false)) => HighestLoad::Missed,
                _ => HighestLoad::Unknown,
            }
        };
        Ok((0..self.endpoints.len()).map(highest).collect())
    }

    /// The outcomes of `change` at `points` evenly spaced loads, up to the one at which the busiest
    /// pool would be full. Empty if there is no pool.
    ///
    /// # Errors
    /// As [`what_if`](Self::what_if).
    pub fn load_curve(&self, change: &Change, points: usize) -> Result<Vec<(f64, Outcome)>> {
        // At a low load, no worker is held up by another pool's queue.
        let idle = libm::exp2(-LOAD_DOUBLINGS);
        let at_idle = change.clone().load(idle);
        self.queues.check(&at_idle)?;
        let pools = Trial::new(&Vec::from_iter(&self.endpoints), &at_idle).pools(&at_idle);
        let Some(busiest) = pools.iter().map(|pool| pool.utilisation).reduce(f64::max) else {
            return Ok(Vec::new());
        };
        let outcomes = map_range(points, |point| {
            let load = (idle / busiest * (point + 1) as f64 / (points + 1) as f64).clamp(1e-6, 1e6);
            Ok((load, self.what_if(&change.clone().load(load))?))
        });
        outcomes.into_iter().collect()
    }
}

/// The doublings of the load on either side of where `is_kept` ends. Beyond the search is `None`.
fn bisect(mut is_kept: impl FnMut(f64) -> bool) -> (Option<f64>, Option<f64>) {
    let (mut low, mut high) = (-LOAD_DOUBLINGS, LOAD_DOUBLINGS);
    if !is_kept(low) {
        return (None, Some(low));
    } else if is_kept(high) {
        return (Some(high), None);
    }
    for _ in 0..LOAD_HALVINGS {
        let middle = low.midpoint(high);
        if is_kept(middle) { low = middle } else { high = middle }
    }
    (Some(low), Some(high))
}

/// Whether each endpoint keeps an objective; `None` if that is declined under the `judged` change.
fn keeping(
    trial: &Trial<'_>,
    judged: Option<&Change>,
    slo: f64,
    share: Probability,
) -> Vec<Option<bool>> {
    let doubts = judged.map(|change| trial.doubts(change));
    let keeps = |(endpoint, times): (usize, &Option<Vec<f64>>)| {
        let keeps = times.as_ref().is_some_and(|times| {
            let in_time = times.iter().filter(|&&time| time <= slo).count();
            in_time as f64 >= share.get() * times.len() as f64
        });
        let decline =
            doubts.as_ref().and_then(|doubts| doubts.objection(endpoint, times.as_deref()));
        match (decline.map(|decline| decline.bound), keeps) {
            (None, _)
            | (Some(Some(Bound::AtMost(_))), true)
            | (Some(Some(Bound::AtLeast(_))), false) => Some(keeps),
            _ => None,
        }
    };
    trial.times.iter().enumerate().map(keeps).collect()
}

impl EndpointModel {
    pub(super) fn scaled_response(&self, change: &Change) -> Result<Distribution> {
        if change.is_empty() {
            return Ok(equally_likely(self.responses_alone(change).into_iter()));
        }
        let trial = Trial::new(&[self], change);
        let times = trial.times[0].as_deref();
        if let Some(decline) = trial.doubts(change).objection(self.position, times) {
            return Err(Error::Declined { reason: decline.reason });
        }
        let services = || overloaded(&trial.pools(change));
        let times = times.ok_or_else(|| Error::Overloaded { services: services() })?;
        Ok(equally_likely(times.iter().copied()))
    }

    pub(super) fn is_pooled(&self, change: &Change) -> bool {
        self.queues.is_pooled(self.position, change)
    }

    fn responses_alone(&self, change: &Change) -> Vec<f64> {
        let factors = change.factors(&self.services);
        self.responses(|call| factors[self.variable(call)])
    }
}

/// What the model gives for some endpoints under a change, before that is judged.
struct Trial<'a> {
    queues: &'a Queues,
    replayed: Option<Replayed>,
    /// For each of those endpoints; `None` if it waits for an overloaded pool.
    times: Vec<Option<Vec<f64>>>,
}

impl<'a> Trial<'a> {
    fn new(endpoints: &[&'a EndpointModel], change: &Change) -> Self {
        let queues = &*endpoints[0].queues;
        let is_pooled = endpoints.iter().any(|endpoint| endpoint.is_pooled(change));
        let replayed = is_pooled.then(|| queues.replay(change));
        let times = endpoints.iter().map(|endpoint| {
            let Some(replayed) = replayed.as_ref().filter(|_| endpoint.is_pooled(change)) else {
                return Some(endpoint.responses_alone(change));
            };
            let times = queues.responses(replayed, endpoint.position)?;
            Some(if change.is_empty() { endpoint.responses_alone(change) } else { times.to_vec() })
        });
        Self { queues, times: times.collect(), replayed }
    }

    fn doubts<'b>(&'b self, change: &'b Change) -> Doubts<'b> {
        Doubts::new(self.queues, change, self.replayed.as_ref())
    }

    fn pools(&self, change: &Change) -> Vec<PoolLoad> {
        self.replayed.as_ref().map_or(Vec::new(), |replayed| self.queues.loads(replayed, change))
    }
}
