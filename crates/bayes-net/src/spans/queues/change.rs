use super::station::CONNECTIONS;
use crate::error::check;
use crate::kert::check_factor;
use crate::names::Names;
use crate::{Error, Result};

const MOST_WORKERS: usize = 1_000_000;

/// A change to a traced system, for [`TraceModel::what_if`](crate::spans::TraceModel::what_if),
/// which checks it.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub(in crate::spans) scales: Vec<(String, f64)>,
    workers: Vec<(String, usize)>,
    pub(in crate::spans) load: f64,
}

impl Default for Change {
    fn default() -> Self {
        Self { scales: Vec::new(), workers: Vec::new(), load: 1.0 }
    }
}

impl Change {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Multiplies a service's own time, not counting its waits for a worker.
    #[must_use]
    pub fn scale(mut self, service: impl Into<String>, factor: f64) -> Self {
        self.scales.push((service.into(), factor));
        self
    }

    /// Multiplies the rate at which requests arrive, by a millionth to a million.
    #[must_use]
    pub fn load(self, factor: f64) -> Self {
        Self { load: factor, ..self }
    }

    /// Gives each instance of a service from 1 to a million workers, whether or not it had a pool.
    /// `connections:SERVICE` resizes the pools of connections to it that were found or stated.
    #[must_use]
    pub fn workers(mut self, service: impl Into<String>, workers: usize) -> Self {
        self.workers.push((service.into(), workers));
        self
    }

    pub(in crate::spans) fn is_empty(&self) -> bool {
        !self.needs_queues() && self.scales.iter().all(|it| it.1 == 1.0)
    }

    pub(in crate::spans) fn needs_queues(&self) -> bool {
        self.load != 1.0 || !self.workers.is_empty()
    }

    /// Whether no call can wait longer for it.
    pub(super) fn only_eases(&self) -> bool {
        self.workers.is_empty() && self.load <= 1.0 && self.scales.iter().all(|it| it.1 <= 1.0)
    }

    /// Whether no call can wait less for it.
    pub(super) fn only_strains(&self) -> bool {
        self.workers.is_empty() && self.load >= 1.0 && self.scales.iter().all(|it| it.1 >= 1.0)
    }

    /// Whether it changes the load, or any of `services`, which are in order.
    pub(super) fn touches(&self, services: &[String]) -> bool {
        let scaled = self.scales.iter().filter(|it| it.1 != 1.0).map(|it| it.0.as_str());
        let resized = self.workers.iter().map(|it| it.0.strip_prefix(CONNECTIONS).unwrap_or(&it.0));
        let is_among = |name: &str| services.binary_search_by(|it| it.as_str().cmp(name)).is_ok();
        self.load != 1.0 || scaled.chain(resized).any(is_among)
    }

    pub(super) fn factor_of(&self, service: &str) -> f64 {
        self.scales.iter().filter(|it| it.0 == service).map(|it| it.1).product()
    }

    pub(super) fn workers_of(&self, service: &str) -> Option<usize> {
        self.workers.iter().rfind(|(name, _)| name == service).map(|&(_, workers)| workers)
    }

    /// The factor on each of `variables`.
    pub(in crate::spans) fn factors(&self, variables: &Names) -> Vec<f64> {
        let mut factors = vec![1.0; variables.len()];
        for (service, factor) in &self.scales {
            if let Some(at) = variables.position(service) {
                factors[at] *= factor;
            }
        }
        factors
    }

    pub(super) fn check(&self, variables: &Names, services: &[String]) -> Result<()> {
        let is_in_range = (1e-6..=1e6).contains(&self.load);
        check(self.load, is_in_range, "from a millionth to a million", || "the load".into())?;
        for (service, factor) in &self.scales {
            variables.find("service", service)?;
            check_factor(service, *factor)?;
        }
        check_workers(&self.workers, services)
    }
}

pub(super) fn check_workers(pools: &[(String, usize)], names: &[String]) -> Result<()> {
    for (service, workers) in pools {
        if !names.contains(service) {
            return Err(Error::unknown("service", service, names));
        }
        let what = || format!("the number of workers of {service:?}");
        let is_in_range = (1..=MOST_WORKERS).contains(workers);
        check(*workers as f64, is_in_range, "from 1 to a million", what)?;
    }
    Ok(())
}
