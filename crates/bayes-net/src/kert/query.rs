use crate::error::check;
use crate::names::Names;
use crate::table::check_value;
use crate::{Error, Result};

/// What [`Query::scale`] does to the rest of the system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpeedUp {
    /// The service's own time is multiplied after the joint draw, and no other service's changes.
    ///
    /// Services are usually correlated because they share load, not because one slows the next.
    #[default]
    Own,
    /// An intervention: the service's time is multiplied, and those downstream respond as the edges
    /// say.
    Downstream,
    /// The paper's pAccel: the service is *observed* at the factor times its mean.
    ///
    /// That is evidence about upstream services too, and it removes the service's own spread.
    Condition,
}

/// A question for a [`ResponseModel`](super::ResponseModel). The model checks it.
///
/// [`given`](Self::given) asks the paper's dComp and [`scale`](Self::scale) its pAccel. Together
/// they ask what the observed requests would have taken had the services been scaled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub(crate) given: Vec<(String, f64)>,
    pub(crate) scales: Vec<(String, f64)>,
    pub(crate) speed_up: SpeedUp,
    pub(crate) only: Option<Vec<String>>,
    pub(crate) samples: Option<usize>,
    pub(crate) seed: u64,
}

impl Query {
    /// Asks for every variable's distribution, with nothing observed or changed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Observes a service, a resource or the response time.
    #[must_use]
    pub fn given(mut self, variable: impl Into<String>, value: f64) -> Self {
        self.given.push((variable.into(), value));
        self
    }

    /// Multiplies a service's time by `factor`, from 0 to a million: 0.5 is twice as fast. Repeats
    /// multiply.
    #[must_use]
    pub fn scale(mut self, service: impl Into<String>, factor: f64) -> Self {
        self.scales.push((service.into(), factor));
        self
    }

    /// Sets what scaling does to other services.
    #[must_use]
    pub fn speed_up(self, speed_up: SpeedUp) -> Self {
        Self { speed_up, ..self }
    }

    /// Reports only these variables and the response time, which saves time in a large network.
    #[must_use]
    pub fn only(self, variables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { only: Some(variables.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets the number of draws of a sampled answer, at least 100.
    ///
    /// The default is 100,000, falling past 50 variables to 10,000 for 500 and to no fewer than
    /// 1,000.
    #[must_use]
    pub fn samples(self, samples: usize) -> Self {
        Self { samples: Some(samples), ..self }
    }

    /// Sets the seed, which is otherwise 0. The same seed gives the same answer at any number of
    /// threads.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Checks the query against a model's `variables`, of which the first `services` can be scaled
    /// and the last is D.
    pub(crate) fn resolve(&self, variables: &Names, services: usize) -> Result<Resolved> {
        let response = variables.len() - 1;
        let mut given = vec![None; variables.len()];
        for (name, value) in &self.given {
            let earlier =
                given[variables.find("variable", name)?].replace(check_value(name, *value)?);
            if earlier.is_some_and(|earlier| earlier != *value) {
                return Err(Error::inconsistent(
                    format!("{name:?}"),
                    "is given two different values",
                ));
            }
        }
        let mut factors = vec![None; response];
        for (name, factor) in &self.scales {
            let service = variables.position(name).filter(|&at| at < services);
            let service =
                service.ok_or_else(|| Error::unknown("service", name, &variables[..services]))?;
            factors[service] = Some(check_factor(
                name,
                check_factor(name, *factor)? * factors[service].unwrap_or(1.0),
            )?);
            if self.speed_up == SpeedUp::Condition && given[service].or(given[response]).is_some() {
                let problem =
                    "cannot be sped up by conditioning while it or the response time is given";
                return Err(Error::inconsistent(format!("{name:?}"), problem));
            }
        }
        let mut reported = match &self.only {
            Some(names) => names
                .iter()
                .map(|name| variables.find("variable", name))
                .collect::<Result<Vec<_>>>()?,
            None => (0..response).collect(),
        };
        reported.retain(|&variable| variable != response);
        let samples = self.samples.unwrap_or((5_000_000 / response).clamp(1_000, 100_000));
        check(samples as f64, samples >= 100, "100 or more", || {
            "the number of samples".to_owned()
        })?;
        let response = given.pop().flatten();
        Ok(Resolved {
            given,
            response,
            factors,
            speed_up: self.speed_up,
            reported,
            samples,
            seed: self.seed,
        })
    }
}

pub(crate) fn check_factor(service: &str, factor: f64) -> Result<f64> {
    check(factor, (0.0..=1e6).contains(&factor), "from 0 to a million", || {
        format!("the factor for {service:?}")
    })
}

/// A checked query, by position. The lists leave out the response time.
#[derive(Clone, Debug)]
pub(crate) struct Resolved {
    pub(crate) given: Vec<Option<f64>>,
    pub(crate) response: Option<f64>,
    pub(crate) factors: Vec<Option<f64>>,
    pub(crate) speed_up: SpeedUp,
    pub(crate) reported: Vec<usize>,
    pub(crate) samples: usize,
    pub(crate) seed: u64,
}

impl Resolved {
    pub(crate) fn factor(&self, variable: usize) -> f64 {
        self.factors[variable].unwrap_or(1.0)
    }

    pub(crate) fn scales(&self) -> bool {
        self.factors.iter().any(Option::is_some)
    }

    /// Turns each scaling into the observation that the service is at its factor times its mean.
    pub(crate) fn observe_scaled(&mut self, mean_of: impl Fn(usize) -> f64) {
        for (service, (factor, given)) in self.factors.iter_mut().zip(&mut self.given).enumerate() {
            if let Some(factor) = factor.take() {
                *given = Some(factor * mean_of(service));
            }
        }
    }

    /// The observations by name, for messages.
    pub(crate) fn evidence(&self, variables: &[String]) -> Vec<(String, String)> {
        let values = variables.iter().zip(self.given.iter().chain([&self.response]));
        values.filter_map(|(name, value)| Some((name.clone(), (*value)?.to_string()))).collect()
    }
}
