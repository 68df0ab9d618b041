use super::called::called_times;
use crate::gaussian::Moments;
use crate::math::{normal_near, same};
use crate::random::Random;
use crate::workflow::Evaluator;
use crate::{Error, Result, Table, Workflow};

/// How the response time departs from the workflow's formula.
///
/// With probability 1 − l it is f(X) exactly. With probability l it is f(X) plus Gaussian noise,
/// which stands for time that no service accounts for, and for rounding.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Leak {
    /// l: the share of rows in which the response time is not f(X).
    pub probability: f64,
    /// The mean of D − f(X) in those rows.
    pub mean: f64,
    /// Its standard deviation.
    pub sd: f64,
}

impl Leak {
    pub(super) fn draw(&self, random: &mut Random) -> f64 {
        if random.uniform() < self.probability {
            self.mean + self.sd * random.normal()
        } else {
            0.0
        }
    }

    /// The chance that D − f(X) is within `reach` of `miss`.
    pub(super) fn chance_near(&self, miss: f64, reach: f64) -> f64 {
        let exact = f64::from(miss.abs() <= reach);
        (1.0 - self.probability) * exact
            + self.probability * normal_near(miss, reach, self.mean, self.sd)
    }
}

/// A table does not record a request's choices and retries, so each row is tried on this many
/// routes.
const ROUTES_TRIED: usize = 256;

/// The values that a workflow's formula can take for a row.
pub(super) struct Predictions<'a> {
    evaluator: Evaluator<'a>,
    routes: Vec<Vec<f64>>,
}

impl<'a> Predictions<'a> {
    pub(super) fn new(workflow: &'a Workflow) -> Self {
        let (decisions, mut random) = (workflow.formula.decisions, Random::new(0, 0));
        let count = if decisions == 0 { 1 } else { ROUTES_TRIED };
        let routes =
            (0..count).map(|_| (0..decisions).map(|_| random.uniform()).collect()).collect();
        Self { evaluator: Evaluator::new(&workflow.formula), routes }
    }

    /// One for each route, in proportion to its probability. There are none if a needed time is
    /// missing.
    pub(super) fn of(&mut self, times: &[f64]) -> impl Iterator<Item = f64> {
        let Self { evaluator, routes } = self;
        let on_route = |route: &Vec<f64>| {
            evaluator.route.copy_from_slice(route);
            Some(evaluator.time(times)).filter(|time| time.is_finite())
        };
        routes.iter().filter_map(on_route)
    }
}

/// How a table's response times compare with the formula.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Misses {
    /// Of f(X).
    predicted: Moments,
    /// Of D − f(X), where that is not 0.
    leaked: Moments,
    exact: u64,
}

impl Misses {
    fn none() -> Self {
        Self { predicted: Moments::empty(1), leaked: Moments::empty(1), exact: 0 }
    }

    pub(super) fn of(workflow: &Workflow, times: &Table) -> Result<Self> {
        let columns = called_times(times, workflow.services(), &workflow.formula.optional())?;
        let responses = times.column(workflow.response()).unwrap_or(&[]);
        let mut predictions = Predictions::new(workflow);
        let (mut predicted, mut leaked, mut exact) = (Vec::new(), Vec::new(), 0);
        // Rows are gathered a few at a time, so that each cache line of a wide table is fetched
        // once.
        let mut block = vec![vec![0.0; columns.len()]; 8];
        for start in (0..times.len()).step_by(block.len()) {
            for (service, column) in columns.iter().enumerate() {
                block.iter_mut().zip(&column[start..]).for_each(|(row, &time)| row[service] = time);
            }
            for (row, at) in block.iter().zip(start..times.len()) {
                let response = responses.get(at).copied().filter(|response| !response.is_nan());
                let distance =
                    |time: &f64| response.map_or(0.0, |response| (response - time).abs());
                let Some(nearest) =
                    predictions.of(row).min_by(|a, b| distance(a).total_cmp(&distance(b)))
                else {
                    continue;
                };
                predicted.push(nearest);
                match response {
                    Some(response) if same(response, nearest) => exact += 1,
                    Some(response) => leaked.push(response - nearest),
                    None => {}
                }
            }
        }
        Ok(Self { predicted: Moments::of(&[&predicted]), leaked: Moments::of(&[&leaked]), exact })
    }

    fn merge(&mut self, other: &Self) {
        self.predicted.merge(&other.predicted);
        self.leaked.merge(&other.leaked);
        self.exact = self.exact.saturating_add(other.exact);
    }

    pub(super) fn leak(&self, fixed_probability: Option<f64>) -> Leak {
        let Self { predicted, leaked, exact } = self;
        let (mean, sd) = match leaked.count {
            ..1.0 => (0.0, predicted.variance(0).sqrt()),
            ..2.0 => (0.0, leaked.means[0].abs()),
            _ => (leaked.means[0], leaked.variance(0).sqrt()),
        };
        Leak {
            probability: fixed_probability
                .unwrap_or(leaked.count / (leaked.count + *exact as f64).max(1.0)),
            mean,
            // A constant overhead still needs a density.
            sd: sd.max(1e-7 * (predicted.means[0].abs() + mean.abs())).max(1e-50),
        }
    }
}

/// Learns the [`Leak`] in decentralised learning, from rows that have every service and the
/// response time.
///
/// One that has seen nothing gives no leak, so it can be left idle where whole rows never meet.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ResponseAgent {
    workflow: Workflow,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "checked_misses"))]
    pub(super) misses: Misses,
}

impl ResponseAgent {
    pub(super) fn new(workflow: Workflow) -> Self {
        Self { workflow, misses: Misses::none() }
    }

    /// Learns from a batch of rows.
    ///
    /// # Errors
    /// A table that lacks a service. The agent is then unchanged.
    pub fn observe(&mut self, times: &Table) -> Result<()> {
        self.misses.merge(&Misses::of(&self.workflow, times)?);
        Ok(())
    }

    /// Adds what `other` has seen.
    ///
    /// # Errors
    /// An agent for another workflow. This one is then unchanged.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.workflow != other.workflow {
            return Err(Error::inconsistent("the response agent", "is for another workflow"));
        }
        self.misses.merge(&other.misses);
        Ok(())
    }
}

#[cfg(feature = "serde")]
fn checked_misses<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Misses, D::Error> {
    let misses: Misses = serde::Deserialize::deserialize(deserializer)?;
    let is_valid = misses.predicted.is_valid(1) && misses.leaked.is_valid(1);
    is_valid.then_some(misses).ok_or_else(|| {
        serde::de::Error::custom("the saved agent has statistics that no rows could give")
    })
}
