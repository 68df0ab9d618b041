use super::{Distribution, Query};
use crate::{Error, Result};

/// A model of services and their response time that answers [`Query`]s. It can be used as `dyn`.
pub trait ResponseModel {
    /// The services that can be scaled.
    fn services(&self) -> &[String];

    /// Each variable's distribution under `query`.
    ///
    /// # Errors
    /// An unknown name, a number out of range, impossible evidence, or more samples than fit in
    /// memory.
    fn query(&self, query: &Query) -> Result<Answer>;

    /// The response time under `query` without its scalings, or `None` if it has none.
    ///
    /// # Errors
    /// As [`query`](Self::query).
    fn before_scaling(&self, query: &Query) -> Result<Option<Distribution>> {
        if query.scales.is_empty() {
            return Ok(None);
        }
        let unscaled = Query { scales: Vec::new(), ..query.clone() }.only(None::<String>);
        Ok(Some(self.query(&unscaled)?.into_response()))
    }

    /// What scaling each service by `factor`, on top of `query`, would gain: the largest gain
    /// first.
    ///
    /// # Errors
    /// As [`query`](Self::query).
    fn rank(&self, query: &Query, factor: f64) -> Result<Vec<Opportunity>> {
        rank_by_queries(self, query, factor)
    }
}

pub(crate) fn rank_by_queries(
    model: &(impl ResponseModel + ?Sized),
    query: &Query,
    factor: f64,
) -> Result<Vec<Opportunity>> {
    let query = query.clone().only(None::<String>);
    let before = model.query(&query)?.into_response();
    let opportunity = |service: &String| {
        let response = model.query(&query.clone().scale(service, factor))?.into_response();
        let gain_error = libm::hypot(before.mean_error(), response.mean_error());
        Ok(Opportunity {
            service: service.clone(),
            gain: before.mean() - response.mean(),
            gain_error,
            critical: None,
            critical_share: None,
            response,
        })
    };
    model.services().iter().map(opportunity).collect::<Result<_>>().map(best_first)
}

/// Ties keep the order of the services.
pub(crate) fn best_first(mut opportunities: Vec<Opportunity>) -> Vec<Opportunity> {
    opportunities.sort_by(|a, b| (b.gain + 0.0).total_cmp(&(a.gain + 0.0)));
    opportunities
}

/// What speeding up one service would gain.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Opportunity {
    /// The service.
    pub service: String,
    /// The fall in the mean response time.
    pub gain: f64,
    /// The standard error of the gain; 0 if it is exact.
    pub gain_error: f64,
    /// The probability that the service is on the critical path beforehand, if the model knows the
    /// workflow.
    pub critical: Option<f64>,
    /// The service's share of the time on the critical path, if the model traces requests.
    pub critical_share: Option<f64>,
    /// The response time afterwards.
    pub response: Distribution,
}

/// The distributions that a [`Query`] asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    variables: Vec<(String, Distribution)>,
    response: (String, Distribution),
}

impl Answer {
    /// An answer with these named distributions, for implementing [`ResponseModel`].
    pub fn new(variables: Vec<(String, Distribution)>, response: (String, Distribution)) -> Self {
        Self { variables, response }
    }

    /// The distribution of the response time.
    pub fn response(&self) -> &Distribution {
        &self.response.1
    }

    /// The distribution of the response time alone.
    pub fn into_response(self) -> Distribution {
        self.response.1
    }

    /// The distribution of a variable.
    ///
    /// # Errors
    /// A variable that is unknown or was not asked for.
    pub fn of(&self, variable: &str) -> Result<&Distribution> {
        let found =
            self.iter().find(|&(name, _)| name == variable).map(|(_, distribution)| distribution);
        found.ok_or_else(|| {
            Error::unknown(
                "variable",
                variable,
                &self.iter().map(|(name, _)| name.to_owned()).collect::<Vec<_>>(),
            )
        })
    }

    /// The least [`Distribution::effective_samples`] of any variable, if any was sampled.
    pub fn effective_samples(&self) -> Option<f64> {
        self.iter().filter_map(|(_, found)| found.effective_samples()).reduce(f64::min)
    }

    /// Every variable with its distribution, the response time last.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Distribution)> {
        self.variables
            .iter()
            .chain([&self.response])
            .map(|(name, distribution)| (name.as_str(), distribution))
    }
}
