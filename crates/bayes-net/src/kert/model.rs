use super::binned::BinnedNetwork;
use super::{Blueprint, Leak};
use crate::discrete::DiscreteNetwork;
use crate::gaussian::GaussianNetwork;
use crate::{Dag, Error, Result, Workflow};

/// A fitted KERT-BN. Ask it questions through [`ResponseModel`](super::ResponseModel).
///
/// The response time is kept as a formula, never as a table. Answers are exact for the continuous
/// kind when the formula is a weighted sum. Otherwise they are sampled from a seed, and carry their
/// standard errors.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "saved::Saved", into = "saved::Saved"))]
pub struct KertBn {
    pub(super) blueprint: Blueprint,
    pub(super) services: Services,
    pub(super) leak: Leak,
}

/// The joint distribution of the services and measured resources.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Services {
    Gaussian(GaussianNetwork),
    Binned(BinnedNetwork),
}

impl KertBn {
    /// The workflow that it was built from.
    pub fn workflow(&self) -> &Workflow {
        &self.blueprint.workflow
    }

    /// The whole network: the services, the measured resources, and last the response time.
    pub fn structure(&self) -> Dag {
        self.blueprint.structure()
    }

    /// How the response time departs from the workflow's formula.
    pub fn leak(&self) -> Leak {
        self.leak
    }

    /// The network of the services and measured resources, for the continuous kind.
    pub fn gaussian_network(&self) -> Option<&GaussianNetwork> {
        match &self.services {
            Services::Gaussian(network) => Some(network),
            Services::Binned(_) => None,
        }
    }

    /// The network of the services and measured resources, for the discrete kind. Its states are
    /// ranges: `2.5..4`.
    ///
    /// # Errors
    /// The continuous kind, or a join so wide that a table over all its parents would pass the
    /// memory limit.
    pub fn discrete_network(&self) -> Result<DiscreteNetwork> {
        match &self.services {
            Services::Binned(network) => network.expand(),
            Services::Gaussian(_) => {
                Err(Error::inconsistent("a continuous KERT-BN", "has no discrete network"))
            }
        }
    }
}

#[cfg(feature = "serde")]
mod saved {
    use super::{BinnedNetwork, Blueprint, Error, GaussianNetwork, KertBn, Leak, Result, Services};

    #[derive(serde::Serialize, serde::Deserialize)]
    pub(super) struct Saved {
        blueprint: Blueprint,
        parameters: Parameters,
        leak_probability: f64,
        leak_mean: f64,
        leak_sd: f64,
    }

    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Parameters {
        Continuous(GaussianNetwork),
        Discrete(Vec<Vec<f64>>),
    }

    impl From<KertBn> for Saved {
        fn from(KertBn { blueprint, services, leak }: KertBn) -> Self {
            let parameters = match services {
                Services::Gaussian(network) => Parameters::Continuous(network),
                Services::Binned(network) => Parameters::Discrete(network.tables),
            };
            Self {
                blueprint,
                parameters,
                leak_probability: leak.probability,
                leak_mean: leak.mean,
                leak_sd: leak.sd,
            }
        }
    }

    impl TryFrom<Saved> for KertBn {
        type Error = Error;

        fn try_from(saved: Saved) -> Result<Self> {
            let Saved {
                blueprint,
                parameters,
                leak_probability: probability,
                leak_mean: mean,
                leak_sd: sd,
            } = saved;
            if !((0.0..=1.0).contains(&probability)
                && mean.is_finite()
                && sd.is_finite()
                && sd > 0.0)
            {
                return Err(Error::inconsistent(
                    "the saved model",
                    "has a leak that is out of range",
                ));
            }
            let services = match (parameters, &blueprint.binnings) {
                (Parameters::Continuous(network), None) => {
                    let fits = network.dag == blueprint.dag
                        && network.models.iter().all(|model| model.variance > 0.0);
                    fits.then_some(Services::Gaussian(network))
                }
                (Parameters::Discrete(tables), Some(binnings)) => {
                    let network = BinnedNetwork {
                        tables,
                        ..BinnedNetwork::outline(&blueprint.dag, binnings)?
                    };
                    tables_are_valid(&network).then_some(Services::Binned(network))
                }
                _ => None,
            };
            let damaged = || {
                Error::inconsistent(
                    "the saved model",
                    "has parameters that do not fit its workflow",
                )
            };
            Ok(Self {
                services: services.ok_or_else(damaged)?,
                blueprint,
                leak: Leak { probability, mean, sd },
            })
        }
    }

    fn tables_are_valid(network: &BinnedNetwork) -> bool {
        let is_distribution = |row: &[f64]| {
            row.iter().all(|&p| p > 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < 1e-9
        };
        network.tables.len() == network.layouts.len()
            && (network.tables.iter().zip(&network.layouts)).all(|(table, layout)| {
                table.len() == layout.entries() && table.chunks(layout.bins).all(is_distribution)
            })
    }
}
