//! Closed forms for Gaussian services whose response time is a weighted sum.
//!
//! Without a leak every variable is then Gaussian. With one, it is a mixture of two Gaussians.

use crate::gaussian::{GaussianNetwork, GaussianPosterior};
use crate::kert::distribution::Normal;
use crate::kert::query::Resolved;
use crate::kert::{Distribution, KertBn, SpeedUp};
use crate::math::{dot, ln, normal_ln_density, normalise_ln, same};
use crate::workflow::Evaluator;
use crate::{Error, Result};

/// The reported variables, and the response time.
pub(super) fn answer(
    model: &KertBn,
    network: &GaussianNetwork,
    query: &Resolved,
    names: &[String],
) -> Result<(Vec<Distribution>, Distribution)> {
    let posterior = GaussianPosterior::new(network, query.given.clone())?;
    let mut evaluator = Evaluator::new(&model.workflow().formula);
    let formula_mean = evaluator.time(posterior.means());
    evaluator.find_slopes();
    let mut slopes = evaluator.slopes;
    slopes.resize(network.dag.len(), 0.0);
    let formula_loadings = posterior.loadings(slopes.clone());
    let formula_variance = dot(&formula_loadings, &formula_loadings);

    let leak = model.leak;
    let mut noises = [
        Normal { weight: 1.0 - leak.probability, mean: 0.0, variance: 0.0 },
        Normal { weight: leak.probability, mean: leak.mean, variance: leak.sd * leak.sd },
    ];
    if let Some(response) = query.response {
        let mut weights = noises.map(|noise| match formula_variance + noise.variance {
            _ if noise.weight == 0.0 => f64::NEG_INFINITY,
            // A value that has a probability outweighs any that has only a density.
            0.0 if same(response, formula_mean) => f64::MAX,
            0.0 => f64::NEG_INFINITY,
            variance => {
                ln(noise.weight) + normal_ln_density(response, formula_mean + noise.mean, variance)
            }
        });
        if !normalise_ln(&mut weights) {
            return Err(Error::ImpossibleEvidence { evidence: query.evidence(names) });
        }
        noises.iter_mut().zip(weights).for_each(|(noise, weight)| noise.weight = weight);
    }

    // The distribution of the scaled variables times `weights`, plus the leak times `leak_weight`.
    let distribution = |weights: Vec<f64>, leak_weight: f64| {
        let weights = before_scaling(network, query, weights);
        let mean = dot(&weights, posterior.means());
        let loadings = posterior.loadings(weights);
        let part = |noise: &Normal| {
            let total = formula_variance + noise.variance;
            let (share, surprise) = match query.response {
                Some(response) if total > 0.0 => {
                    let covariance =
                        dot(&loadings, &formula_loadings) + leak_weight * noise.variance;
                    (covariance / total, response - formula_mean - noise.mean)
                }
                _ => (0.0, 0.0),
            };
            let left: f64 = loadings
                .iter()
                .zip(&formula_loadings)
                .map(|(own, f)| (own - share * f).powi(2))
                .sum();
            Normal {
                weight: noise.weight,
                mean: mean + leak_weight * noise.mean + share * surprise,
                variance: left + (leak_weight - share).powi(2) * noise.variance,
            }
        };
        Distribution::mixture(noises.iter().map(part).collect())
    };
    let variables = query
        .reported
        .iter()
        .map(|&variable| distribution(posterior.unit(variable), 0.0))
        .collect();
    let observed = query.response.filter(|_| !query.scales());
    Ok((
        variables,
        observed.map_or_else(
            || distribution(slopes, 1.0),
            |response| Distribution::normal(response, 0.0),
        ),
    ))
}

/// Turns weights on the scaled variables into weights on the unscaled ones, of which they are
/// linear functions.
fn before_scaling(network: &GaussianNetwork, query: &Resolved, mut after: Vec<f64>) -> Vec<f64> {
    let mut before = vec![0.0; after.len()];
    for &variable in network.dag.order().iter().rev() {
        let weight = after[variable] * query.factor(variable);
        before[variable] += weight;
        if query.speed_up == SpeedUp::Downstream && query.scales() {
            for (&parent, coefficient) in
                network.dag.parents(variable).iter().zip(&network.models[variable].coefficients)
            {
                after[parent] += weight * coefficient;
                before[parent] -= weight * coefficient;
            }
        }
    }
    before
}
