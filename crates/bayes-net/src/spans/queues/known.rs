use super::change::check_workers;
use crate::error::check;
use crate::spans::SamplingRate;
use crate::{Error, Result};

/// What you know of a traced system and its spans may not show, for
/// [`TraceModel::fit_knowing`](crate::spans::TraceModel::fit_knowing), which checks it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Known {
    pub(in crate::spans) sampling: Option<SamplingRate>,
    pools: Vec<(String, usize)>,
    timeouts: Vec<(String, f64)>,
}

impl Known {
    /// Nothing beyond the spans.
    pub fn new() -> Self {
        Self::default()
    }

    /// The share of requests that were traced, in place of any that the spans state.
    #[must_use]
    pub fn sampled(self, rate: SamplingRate) -> Self {
        Self { sampling: Some(rate), ..self }
    }

    /// The workers that each instance of a service has today. `connections:SERVICE` is each
    /// caller's pool of connections to it.
    #[must_use]
    pub fn pool(mut self, service: impl Into<String>, workers: usize) -> Self {
        self.pools.push((service.into(), workers));
        self
    }

    /// The seconds after which a service's callers give up. Traces show that only if some did.
    #[must_use]
    pub fn timeout(mut self, service: impl Into<String>, seconds: f64) -> Self {
        self.timeouts.push((service.into(), seconds));
        self
    }

    pub(super) fn timeout_of(&self, service: &str) -> Option<f64> {
        self.timeouts.iter().rfind(|timeout| timeout.0 == service).map(|timeout| timeout.1)
    }

    pub(super) fn workers_of(&self, name: &str) -> Option<usize> {
        self.pools.iter().rfind(|pool| pool.0 == name).map(|pool| pool.1)
    }

    /// `names` are those of all pools that could be, and `called` the services with client spans.
    pub(super) fn check(&self, names: &[String], called: &[String]) -> Result<()> {
        for (service, seconds) in &self.timeouts {
            if !called.contains(service) {
                return Err(Error::unknown("service with client spans", service, called));
            }
            check(*seconds, *seconds > 0.0, "above 0", || format!("the timeout of {service:?}"))?;
        }
        check_workers(&self.pools, names)
    }
}
