//! A whole what-if study of a traced system: what `latency what-if` asks, as a library.

use std::collections::BTreeSet;

use super::model::rank_together;
use super::{Change, Decline, EndpointModel, HighestLoad, Outcome, PoolLoad, Standing, TraceModel};
use crate::kert::{Distribution, Opportunity, Query, ResponseModel, SpeedUp};
use crate::{Error, Probability, Result};

/// What to find out about a traced system. The default asks for each endpoint as it is.
///
/// ```
/// use bayes_net::spans::{Change, Span, Spans, TraceModel, WhatIf};
///
/// let mut spans = Spans::new();
/// for trace in 0..100 {
///     spans.push(Span::new(trace, 1, "database", "select", trace as i64 * 100_000_000, 60_000_000))?;
/// }
/// let mut question = WhatIf::default();
/// question.change = Change::new().scale("database", 0.5);
///
/// let model = TraceModel::fit(&spans)?;
/// let after = model.study(&question)?.endpoints[0].after.clone().unwrap();
/// assert!((after.mean() - 0.030).abs() < 1e-9);
/// # Ok::<(), bayes_net::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct WhatIf {
    /// The change to the system.
    pub change: Change,
    /// How the change is worked out.
    pub method: Method,
    /// Keeps the endpoints whose [name](EndpointModel::name) contains this. The others still load
    /// the pools.
    pub endpoint: String,
    /// Ranks the services by what this factor on each would gain, without the change.
    pub rank_factor: Option<f64>,
    /// Finds the highest load at which this share of requests take at most these seconds.
    pub objective: Option<(Probability, f64)>,
    /// Gives the response time at this many loads, up to the busiest pool's capacity.
    pub load_points: usize,
}

/// How a [`WhatIf`] is worked out. Only `Replay` knows the queues, so only it takes a load or
/// workers, and finds the highest load and the response by load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// All requests are replayed together, through the pools.
    #[default]
    Replay,
    /// Each request is replayed alone with its recorded waits, and scaling has this effect.
    Alone(SpeedUp),
    /// The paper's linear-Gaussian model, sampled with this seed. It ranks nothing.
    Gaussian(u64),
}

/// The answer to a [`WhatIf`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Study<'a> {
    /// The endpoints that were asked for, the busiest first. There is at least one.
    pub endpoints: Vec<EndpointStudy<'a>>,
    /// The pools after the change.
    pub pools: Vec<PoolLoad>,
    /// As [`Outcome::overloaded`].
    pub overloaded: Vec<String>,
}

/// One endpoint in a [`Study`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EndpointStudy<'a> {
    /// Its name, requests, measured times and workflow.
    pub endpoint: &'a EndpointModel,
    /// The response time without the change. Only the Gaussian's is not the measured one.
    pub before: Distribution,
    /// The response time with the change; `None` if it is overloaded or declined.
    pub after: Option<Distribution>,
    /// How far that holds, or why there is none. Only [`Method::Replay`] judges its answer.
    pub standing: Option<Standing>,
    /// The services, the largest gain first.
    pub ranking: Vec<Opportunity>,
    /// The services whose gain the traces do not settle.
    pub unranked: Vec<(String, Decline)>,
    /// The highest load that keeps the objective.
    pub highest_load: Option<HighestLoad>,
    /// Rising multiples of the recorded load, each with its response time.
    pub by_load: Vec<(f64, Distribution)>,
}

impl TraceModel {
    /// Answers every part of `question`.
    ///
    /// # Errors
    /// An endpoint or a service that is unknown, a number out of range, or a load or workers under
    /// a method that has no queues.
    pub fn study(&self, question: &WhatIf) -> Result<Study<'_>> {
        let chosen = self.choose(question)?;
        if question.method == Method::Replay {
            return self.study_together(question, &chosen);
        }
        if question.change.needs_queues() {
            let problem = "can change only in a replay with the queues";
            return Err(Error::inconsistent("the load and the workers", problem));
        }
        let endpoints = chosen.iter().map(|&at| study_alone(&self.endpoints()[at], question));
        Ok(Study {
            endpoints: endpoints.collect::<Result<_>>()?,
            pools: Vec::new(),
            overloaded: Vec::new(),
        })
    }

    /// The endpoints that were asked for, which between them must have every scaled service.
    fn choose(&self, question: &WhatIf) -> Result<Vec<usize>> {
        let names: Vec<_> = self.endpoints().iter().map(EndpointModel::name).collect();
        let chosen: Vec<_> =
            (0..names.len()).filter(|&at| names[at].contains(&question.endpoint)).collect();
        if chosen.is_empty() {
            return Err(Error::unknown("endpoint with", &question.endpoint, &names));
        }
        let known: BTreeSet<_> =
            chosen.iter().flat_map(|&at| self.endpoints()[at].services()).collect();
        if let Some((service, _)) = question.change.scales.iter().find(|it| !known.contains(&it.0))
        {
            let mut known: Vec<_> = known.into_iter().cloned().collect();
            known.sort_by_key(|name| name.starts_with("network:"));
            return Err(Error::unknown("service", service, &known));
        }
        Ok(chosen)
    }

    fn study_together(&self, question: &WhatIf, chosen: &[usize]) -> Result<Study<'_>> {
        let change = &question.change;
        let mut outcome = self.what_if(change)?;
        let rankings = question
            .rank_factor
            .map(|factor| rank_together(&Vec::from_iter(self.endpoints()), &Change::new(), factor));
        let mut rankings = rankings.transpose()?;
        let highest = question.objective.map(|(share, slo)| self.highest_loads(change, slo, share));
        let highest = highest.transpose()?;
        let mut curve = match question.load_points {
            0 => Vec::new(),
            points => self.load_curve(change, points)?,
        };
        let mut endpoints = Vec::new();
        for &at in chosen {
            let endpoint = &self.endpoints()[at];
            let response =
                |(load, outcome): &mut (f64, Outcome)| Some((*load, outcome.responses[at].take()?));
            let ranking =
                rankings.as_mut().map(|all| std::mem::take(&mut all[at])).unwrap_or_default();
            endpoints.push(EndpointStudy {
                endpoint,
                before: endpoint.measured(),
                after: outcome.responses[at].take(),
                standing: Some(outcome.standings[at].clone()),
                ranking: ranking.ranked,
                unranked: ranking.declined,
                highest_load: highest.as_ref().map(|loads| loads[at]),
                by_load: curve.iter_mut().map_while(response).collect(),
            });
        }
        let overloaded = outcome.overloaded();
        Ok(Study { endpoints, pools: outcome.pools, overloaded })
    }
}

fn study_alone<'a>(endpoint: &'a EndpointModel, question: &WhatIf) -> Result<EndpointStudy<'a>> {
    let unchanged = Query::new().only(None::<String>);
    let (unchanged, is_gaussian) = match question.method {
        Method::Gaussian(seed) => (unchanged.seed(seed), true),
        Method::Alone(speed_up) => (unchanged.speed_up(speed_up), false),
        Method::Replay => (unchanged, false),
    };
    let response = |query: &Query| match is_gaussian {
        true => endpoint.gaussian_response(query),
        false => Ok(endpoint.query(query)?.into_response()),
    };
    let mut changed = unchanged.clone();
    for (service, factor) in &question.change.scales {
        if endpoint.services().contains(service) {
            changed = changed.scale(service, *factor);
        }
    }
    let before = response(&unchanged)?;
    let after = if changed == unchanged { before.clone() } else { response(&changed)? };
    let ranking = match question.rank_factor {
        Some(factor) if !is_gaussian => endpoint.rank(&unchanged, factor)?,
        _ => Vec::new(),
    };
    let (after, by_load) = (Some(after), Vec::new());
    Ok(EndpointStudy {
        endpoint,
        before,
        after,
        standing: None,
        ranking,
        unranked: Vec::new(),
        highest_load: None,
        by_load,
    })
}
