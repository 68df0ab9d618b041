use super::evidence::Scenario;
use super::ranking::rank_together;
use super::{Call, EndpointModel, Replay, equally_likely};
use crate::error::check_memory;
use crate::kert::{
    Answer, Distribution, Opportunity, Query, Resolved, ResponseModel, SpeedUp, best_first,
    check_factor, rank_by_queries,
};
use crate::names::Names;
use crate::parallel::map_range;
use crate::spans::Change;
use crate::{MEMORY_LIMIT, Result};

impl ResponseModel for EndpointModel {
    fn services(&self) -> &[String] {
        &self.services
    }

    /// Observations select the requests that are most like them, and move those the rest of the way
    /// by linear regression (Beaumont, Zhang and Balding, 2002).
    fn query(&self, query: &Query) -> Result<Answer> {
        let change = scales_of(query);
        let (names, mut query) = self.resolve(query)?;
        let response = names[self.services.len()].clone();
        let replayed = is_plain(&query).then(|| self.scaled_response(&change)).transpose()?;
        let replayed = match replayed {
            Some(times) if query.reported.is_empty() => {
                return Ok(Answer::new(Vec::new(), (response, times)));
            }
            replayed => replayed,
        };
        let mut scenario = Scenario::new(self)?;
        if query.speed_up == SpeedUp::Condition {
            query.observe_scaled(|service| scenario.mean(service));
        }
        scenario.observe(&query, &names)?;
        scenario.scale(&query)?;
        let variables = query.reported.iter().map(|&variable| {
            (names[variable].clone(), equally_likely(scenario.times(variable).iter().copied()))
        });
        let times = match query.response.filter(|_| !query.scales()) {
            Some(observed) => Distribution::normal(observed, 0.0),
            None => replayed.unwrap_or_else(|| equally_likely(scenario.responses().into_iter())),
        };
        Ok(Answer::new(variables.collect(), (response, times)))
    }

    fn rank(&self, query: &Query, factor: f64) -> Result<Vec<Opportunity>> {
        check_factor(&self.services[0], factor)?;
        let resolved = self.resolve(query)?.1;
        if !is_plain(&resolved) {
            self.check_size(2.0)?;
            return rank_by_queries(self, query, factor);
        }
        let mut rankings = rank_together(&[self], &scales_of(query), factor)?;
        Ok(rankings.swap_remove(0).ranked)
    }
}

fn scales_of(query: &Query) -> Change {
    query
        .scales
        .iter()
        .fold(Change::new(), |change, (service, factor)| change.scale(service, *factor))
}

/// Whether the query only multiplies own times.
fn is_plain(query: &Resolved) -> bool {
    query.speed_up == SpeedUp::Own
        && query.response.is_none()
        && query.given.iter().all(Option::is_none)
}

/// The requests in which a service is on the critical path, and its time there in all of them.
#[derive(Clone, Default)]
struct OnPath {
    requests: Vec<usize>,
    time: f64,
}

impl EndpointModel {
    /// The ranking when each request is replayed alone, with a factor for each variable.
    pub(super) fn rank_alone(&self, factors: &[f64], factor: f64) -> Vec<Opportunity> {
        let scaled = |call: &Call| factors[self.variable(call)];
        let (before, paths) = (self.responses(scaled), self.critical_paths(scaled));
        let total: f64 = before.iter().sum();
        best_first(map_range(self.services.len(), |service| {
            let (mut replay, mut after) = (Replay::default(), before.clone());
            let further = |call: &Call| {
                scaled(call) * if self.variable(call) == service { factor } else { 1.0 }
            };
            let mut change =
                |request: usize| after[request] = replay.response(self.request(request), further);
            // Speeding up what is not on the critical path changes nothing.
            let OnPath { requests, time } = &paths[service];
            if factor <= 1.0 {
                requests.iter().copied().for_each(&mut change)
            } else {
                (0..before.len()).for_each(&mut change)
            }
            let gain =
                equally_likely(before.iter().zip(&after).map(|(before, after)| before - after));
            Opportunity {
                service: self.services[service].clone(),
                gain: gain.mean(),
                gain_error: gain.mean_error(),
                critical: Some(requests.len() as f64 / before.len() as f64),
                critical_share: (total > 0.0).then(|| time / total),
                response: equally_likely(after.into_iter()),
            }
        }))
    }

    pub(super) fn resolve(&self, query: &Query) -> Result<(Names, Resolved)> {
        let mut names = self.services.clone();
        names.add_distinct("D");
        let query = query.resolve(&names, self.services.len())?;
        Ok((names, query))
    }

    /// Refuses work that holds `copies` of a number for each service in each request.
    pub(super) fn check_size(&self, copies: f64) -> Result<()> {
        let (requests, services) = (self.requests(), self.services.len());
        let what = || format!("{requests} requests through {services} services");
        check_memory(
            copies * requests as f64 * services as f64,
            MEMORY_LIMIT,
            "use fewer requests",
            what,
        )
    }

    pub(in crate::spans) fn responses(&self, factor: impl Fn(&Call) -> f64) -> Vec<f64> {
        let mut replay = Replay::default();
        self.each_request().map(|calls| replay.response(calls, &factor)).collect()
    }

    fn critical_paths(&self, factor: impl Fn(&Call) -> f64) -> Vec<OnPath> {
        let (mut replay, mut paths) =
            (Replay::default(), vec![OnPath::default(); self.services.len()]);
        for (request, calls) in self.each_request().enumerate() {
            replay.response(calls, &factor);
            replay.critical_path(calls, |call, time| {
                let path = &mut paths[self.variable(call)];
                path.time += time * factor(call);
                if path.requests.last() != Some(&request) {
                    path.requests.push(request);
                }
            });
        }
        paths
    }
}
