//! Answers queries: in closed form where there is one, and otherwise by importance sampling.

mod binned;
mod draws;
mod exact;
mod gaussian;
mod landing;
mod sampler;

use self::binned::BinnedSampler;
use self::draws::Draws;
use self::gaussian::GaussianSampler;
use self::sampler::Sampler;
use super::answer::{best_first, rank_by_queries};
use super::model::Services;
use super::query::{Resolved, check_factor};
use super::{Answer, KertBn, Opportunity, Query, ResponseModel, SpeedUp};
use crate::Result;
use crate::gaussian::{GaussianNetwork, GaussianPosterior};
use crate::names::Names;

impl ResponseModel for KertBn {
    fn services(&self) -> &[String] {
        self.workflow().services()
    }

    fn query(&self, query: &Query) -> Result<Answer> {
        let (names, query) = self.resolve(query)?;
        let (variables, response) = match self.linear_network() {
            Some(network) => exact::answer(self, network, &query, &names)?,
            None => self.draws(&query, &names)?.answer(&query),
        };
        let named =
            query.reported.iter().map(|&variable| names[variable].clone()).zip(variables).collect();
        Ok(Answer::new(named, (self.workflow().response().to_owned(), response)))
    }

    /// Every service is tried on the same draws, so small gains are not lost in sampling noise.
    fn rank(&self, query: &Query, factor: f64) -> Result<Vec<Opportunity>> {
        check_factor(&self.services()[0], factor)?;
        let is_linear = self.workflow().formula.is_linear();
        if query.speed_up == SpeedUp::Condition || self.linear_network().is_some() {
            let mut ranking = rank_by_queries(self, query, factor)?;
            ranking
                .iter_mut()
                .for_each(|opportunity| opportunity.critical = is_linear.then_some(1.0));
            return Ok(ranking);
        }
        let (names, query) = self.resolve(query)?;
        Ok(best_first(self.draws(&query, &names)?.opportunities(&query, factor)))
    }
}

impl KertBn {
    fn linear_network(&self) -> Option<&GaussianNetwork> {
        self.gaussian_network().filter(|_| self.workflow().formula.is_linear())
    }

    fn resolve(&self, query: &Query) -> Result<(Names, Resolved)> {
        let mut names = self.blueprint.dag.lookup().clone();
        names.intern(self.workflow().response());
        let mut query = query.resolve(&names, self.services().len())?;
        if query.speed_up == SpeedUp::Condition {
            match &self.services {
                Services::Gaussian(network) => {
                    let prior = network.condition(&[])?;
                    query.observe_scaled(|service| prior.means()[service]);
                }
                Services::Binned(network) => {
                    query.observe_scaled(|service| network.binnings[service].mean_and_sd().0)
                }
            }
        }
        Ok((names, query))
    }

    fn draws(&self, query: &Resolved, names: &[String]) -> Result<Draws<'_>> {
        let sampler: Box<dyn Sampler> = match &self.services {
            Services::Gaussian(network) => Box::new(GaussianSampler::new(
                network,
                GaussianPosterior::new(network, query.given.clone())?,
            )),
            Services::Binned(network) => Box::new(BinnedSampler::new(network, query.given.clone())),
        };
        Draws::new(sampler, self.workflow(), self.leak, query, names)
    }
}
