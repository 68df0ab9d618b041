use super::binned::Binning;
use super::query::Resolved;
use super::{Answer, Bins, Distribution, Query, ResponseModel, Score, SpeedUp};
use crate::discrete::{Cases, DiscreteLearner, DiscreteNetwork, JunctionTree};
use crate::gaussian::{GaussianLearner, GaussianNetwork, GaussianPosterior};
use crate::math::{ln, normal_near};
use crate::{Dag, Error, K2, Result, Table};

/// How many points stand for each bin in an answer.
const POINTS_PER_BIN: usize = 200;

/// NRT-BN, the paper's baseline: a network learned from the data alone, by K2 and full parameter
/// learning.
///
/// It knows no workflow. Every other column is a service, and the response time comes last in K2's
/// order, so that it may depend on any of them. It answers what-ifs only as the paper does, by
/// [`SpeedUp::Condition`].
#[derive(Clone, Debug, PartialEq)]
pub struct NrtBn(Network);

/// The response time is the last variable.
#[derive(Clone, Debug, PartialEq)]
enum Network {
    Gaussian(GaussianNetwork),
    Discrete(DiscreteNetwork, Vec<Binning>),
}

impl NrtBn {
    /// Learns a linear-Gaussian network over the columns of `times`, one of which is `response`.
    ///
    /// # Errors
    /// No such column or no other, a column with under two values, or an order that does not name
    /// each column.
    pub fn continuous(times: &Table, response: &str, search: &K2) -> Result<Self> {
        let times = response_last(times, response)?;
        let dag = search.ending_with(response, times.names()).gaussian(&times)?;
        Ok(Self(Network::Gaussian(GaussianLearner::default().fit(&dag, &times)?)))
    }

    /// Learns a discrete network, with the bins that a KERT-BN would use.
    ///
    /// # Errors
    /// As [`continuous`](Self::continuous), or a number of bins out of range.
    pub fn discrete(times: &Table, response: &str, search: &K2, bins: Bins) -> Result<Self> {
        let times = response_last(times, response)?;
        let names = times.names();
        let binnings = names
            .iter()
            .map(|name| Binning::learn(name, times.column(name)?, bins))
            .collect::<Result<Vec<_>>>()?;
        let variables = binnings.iter().zip(names).map(|(binning, name)| binning.variable(name));
        let mut cases = Cases::new(variables.collect::<Result<Vec<_>>>()?)?;
        times.rows().try_for_each(|row| cases.push_positions(&bins_of(&binnings, &row)))?;
        let dag = search.ending_with(response, names).discrete(&cases)?;
        Ok(Self(Network::Discrete(DiscreteLearner::default().fit(&dag, &cases)?, binnings)))
    }

    /// The structure that K2 found, with the response time last.
    pub fn structure(&self) -> &Dag {
        match &self.0 {
            Network::Gaussian(network) => network.dag(),
            Network::Discrete(network, _) => network.dag(),
        }
    }

    /// Scores `times`, whose response times were measured to `resolution`, as
    /// [`KertBn::score`](super::KertBn::score) does.
    ///
    /// # Errors
    /// A missing column, no complete row, or a resolution that is not above 0.
    pub fn score(&self, times: &Table, resolution: f64) -> Result<Score> {
        let (last, reach) = (self.services().len(), resolution / 2.0);
        Score::of(&times.select(self.structure().names())?, resolution, |row| match &self.0 {
            Network::Gaussian(network) => {
                let chance = normal_near(
                    row[last],
                    reach,
                    network.predict(last, row),
                    network.models[last].variance.sqrt(),
                );
                ((0..last).map(|variable| network.ln_density(variable, row)).sum(), chance)
            }
            Network::Discrete(network, binnings) => {
                let (states, binning) = (bins_of(binnings, row), &binnings[last]);
                let within = |bin| {
                    binning.fraction(bin, row[last] + reach)
                        - binning.fraction(bin, row[last] - reach)
                };
                let chance = network
                    .row(last, &states)
                    .iter()
                    .enumerate()
                    .map(|(bin, chance)| chance * within(bin))
                    .sum();
                (
                    (0..last)
                        .map(|at| ln(network.row(at, &states)[binnings[at].bin(row[at])]))
                        .sum(),
                    chance,
                )
            }
        })
    }

    fn answer(&self, query: &Resolved, distribution: impl Fn(usize) -> Distribution) -> Answer {
        let names = self.structure().names();
        let named = |variable: usize| {
            let given = query.given.get(variable).unwrap_or(&query.response);
            (
                names[variable].clone(),
                given.map_or_else(
                    || distribution(variable),
                    |value| Distribution::normal(value, 0.0),
                ),
            )
        };
        Answer::new(query.reported.iter().copied().map(named).collect(), named(names.len() - 1))
    }
}

impl ResponseModel for NrtBn {
    fn services(&self) -> &[String] {
        &self.structure().names()[..self.structure().len() - 1]
    }

    fn query(&self, query: &Query) -> Result<Answer> {
        let mut query = query.resolve(self.structure().lookup(), self.services().len())?;
        if query.scales() && query.speed_up != SpeedUp::Condition {
            return Err(Error::inconsistent(
                "an NRT-BN",
                "knows no workflow, so it can be sped up only by conditioning",
            ));
        }
        let evidence = |query: &Resolved| [&query.given[..], &[query.response]].concat();
        match &self.0 {
            Network::Gaussian(network) => {
                let prior = network.condition(&[])?;
                query.observe_scaled(|service| prior.means()[service]);
                let posterior = GaussianPosterior::new(network, evidence(&query))?;
                Ok(self.answer(&query, |at| {
                    Distribution::normal(posterior.means()[at], posterior.variance_of(at))
                }))
            }
            Network::Discrete(network, binnings) => {
                query.observe_scaled(|service| binnings[service].mean_and_sd().0);
                let observed = network.variables().iter().zip(binnings).zip(evidence(&query));
                let observed = observed.filter_map(|((variable, binning), value)| {
                    Some((variable.name(), variable.states()[binning.bin(value?)].as_str()))
                });
                let marginals =
                    JunctionTree::compile(network)?.condition(&observed.collect::<Vec<_>>())?;
                let chances: Vec<_> = marginals.iter().map(|(_, chances)| chances).collect();
                Ok(self.answer(&query, |at| spread_over_bins(&binnings[at], chances[at])))
            }
        }
    }
}

fn response_last(times: &Table, response: &str) -> Result<Table> {
    let others = times.names().iter().map(String::as_str).filter(|&name| name != response);
    let columns = others
        .chain([response])
        .map(|name| Ok((name, times.column(name)?.to_vec())))
        .collect::<Result<Vec<_>>>()?;
    if columns.len() < 2 {
        return Err(Error::inconsistent("the table", "has no services"));
    }
    Table::from_columns(columns)
}

fn bins_of(binnings: &[Binning], row: &[f64]) -> Vec<Option<usize>> {
    binnings
        .iter()
        .zip(row)
        .map(|(binning, &value)| (!value.is_nan()).then(|| binning.bin(value)))
        .collect()
}

fn spread_over_bins(binning: &Binning, chances: &[f64]) -> Distribution {
    let points = |(bin, &chance): (usize, &f64)| {
        binning
            .points(bin, POINTS_PER_BIN)
            .map(move |value| (value, chance / POINTS_PER_BIN as f64))
    };
    Distribution::tabulated(chances.iter().enumerate().flat_map(points).collect())
}
