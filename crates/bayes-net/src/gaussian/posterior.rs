//! Exact conditioning, without forming a covariance matrix.
//!
//! Every variable is a linear function of independent standard noises, one a variable. An
//! observation is a linear constraint on those noises, and conditioning projects them onto what the
//! constraints allow. Working with these square roots keeps variances from going negative, and
//! copes with variables that have no noise.

use nalgebra::DMatrix;

use super::GaussianNetwork;
use crate::error::check_memory;
use crate::math::{dot, normal_ln_density};
use crate::random::Random;
use crate::{Error, MEMORY_LIMIT, Result};

/// A vector that projection shrinks below this share of its length was already determined.
const LEAST_PROJECTED_SHARE: f64 = 1e-11;

/// The joint distribution of a [`GaussianNetwork`]'s variables given some of them.
#[derive(Clone, Debug)]
pub struct GaussianPosterior<'a> {
    network: &'a GaussianNetwork,
    given: Vec<Option<f64>>,
    noise_sds: Vec<f64>,
    /// Orthonormal and sparse: the directions in which the evidence fixes the noises.
    constraints: Vec<Vec<(usize, f64)>>,
    means: Vec<f64>,
    pub(super) ln_evidence: f64,
}

impl<'a> GaussianPosterior<'a> {
    pub(crate) fn new(network: &'a GaussianNetwork, given: Vec<Option<f64>>) -> Result<Self> {
        let (dag, count) = (&network.dag, network.dag.len());
        let mut means = vec![0.0; count];
        for &variable in dag.order() {
            means[variable] = given[variable].unwrap_or_else(|| network.predict(variable, &means));
        }
        let noise_sds = network.models.iter().map(|model| model.variance.sqrt()).collect();
        let mut posterior =
            Self { network, given, noise_sds, constraints: Vec::new(), means, ln_evidence: 0.0 };
        let mut mean_noise = vec![0.0; count];
        for &variable in dag.order() {
            if posterior.given[variable].is_some() {
                posterior.observe(variable, &mut mean_noise)?;
            }
        }
        posterior.spread(&mut mean_noise);
        posterior.means.iter_mut().zip(mean_noise).for_each(|(mean, shift)| *mean += shift);
        Ok(posterior)
    }

    /// Constrains the noises so that `variable` comes out at its given value.
    fn observe(&mut self, variable: usize, mean_noise: &mut [f64]) -> Result<()> {
        let (parents, model) = (self.network.dag.parents(variable), &self.network.models[variable]);
        let (value, predicted) =
            (self.means[variable], self.network.predict(variable, &self.means));
        let (mut surprise, mut variance) = (value - predicted, model.variance);
        if parents.iter().any(|&parent| self.given[parent].is_none()) {
            let mut direction = vec![0.0; self.means.len()];
            parents
                .iter()
                .zip(&model.coefficients)
                .for_each(|(&parent, &weight)| direction[parent] = weight);
            self.trace_back(&mut direction);
            direction[variable] = self.noise_sds[variable];
            surprise -= dot(&direction, mean_noise);
            self.project_precisely(&mut direction);
            variance = dot(&direction, &direction);
            if variance > 0.0 {
                mean_noise
                    .iter_mut()
                    .zip(&direction)
                    .for_each(|(noise, part)| *noise += part * surprise / variance);
                let parts = direction.iter().enumerate().filter(|&(_, &part)| part != 0.0);
                self.constraints
                    .push(parts.map(|(at, part)| (at, part / variance.sqrt())).collect());
            }
        }
        if variance > 0.0 {
            self.ln_evidence += normal_ln_density(surprise, 0.0, variance);
        } else if surprise.abs() > 1e-9 * (value.abs() + predicted.abs()) {
            let named = self.network.dag.names().iter().zip(&self.given);
            let evidence = named
                .filter_map(|(name, value)| Some((name.clone(), (*value)?.to_string())))
                .collect();
            return Err(Error::ImpossibleEvidence { evidence });
        }
        Ok(())
    }

    /// Turns weights on the variables into weights on the noises. A given variable passes nothing
    /// on.
    fn trace_back(&self, weights: &mut [f64]) {
        for &variable in self.network.dag.order().iter().rev() {
            let weight = if self.given[variable].is_some() { 0.0 } else { weights[variable] };
            if weight != 0.0 {
                let parents = self
                    .network
                    .dag
                    .parents(variable)
                    .iter()
                    .zip(&self.network.models[variable].coefficients);
                parents.for_each(|(&parent, coefficient)| weights[parent] += weight * coefficient);
            }
            weights[variable] = weight * self.noise_sds[variable];
        }
    }

    /// Turns noises into the deviations that they cause: the transpose of `trace_back`.
    fn spread(&self, noises: &mut [f64]) {
        for &variable in self.network.dag.order() {
            noises[variable] = match self.given[variable] {
                Some(_) => 0.0,
                None => {
                    let inherited = self.network.models[variable]
                        .effect(self.network.dag.parents(variable), noises);
                    inherited + noises[variable] * self.noise_sds[variable]
                }
            };
        }
    }

    /// Removes the parts of `noises` that the evidence fixes.
    fn project(&self, noises: &mut [f64]) {
        for constraint in &self.constraints {
            let along: f64 = constraint.iter().map(|&(at, part)| part * noises[at]).sum();
            if along != 0.0 {
                constraint.iter().for_each(|&(at, part)| noises[at] -= along * part);
            }
        }
    }

    /// A second pass removes what rounding left of the first.
    fn project_precisely(&self, noises: &mut [f64]) {
        let before = dot(noises, noises);
        self.project(noises);
        self.project(noises);
        if dot(noises, noises) <= LEAST_PROJECTED_SHARE * LEAST_PROJECTED_SHARE * before {
            noises.fill(0.0);
        }
    }

    /// How the sum of the variables times `weights` depends on the free noises. Dot products of
    /// these are covariances.
    pub(crate) fn loadings(&self, mut weights: Vec<f64>) -> Vec<f64> {
        self.trace_back(&mut weights);
        self.project_precisely(&mut weights);
        weights
    }

    /// Each variable's covariance with the sum of the variables times `weights`.
    pub(crate) fn covariances_with(&self, weights: Vec<f64>) -> Vec<f64> {
        let mut covariances = self.loadings(weights);
        self.spread(&mut covariances);
        covariances
    }

    pub(crate) fn variance_of(&self, variable: usize) -> f64 {
        if self.given[variable].is_some() {
            return 0.0;
        }
        let loadings = self.loadings(self.unit(variable));
        dot(&loadings, &loadings)
    }

    pub(crate) fn unit(&self, variable: usize) -> Vec<f64> {
        (0..self.means.len()).map(|at| f64::from(at == variable)).collect()
    }

    pub(crate) fn draw(&self, random: &mut Random, values: &mut [f64]) {
        values.fill_with(|| random.normal());
        self.project(values);
        self.spread(values);
        values.iter_mut().zip(&self.means).for_each(|(value, mean)| *value += mean);
    }

    /// Every variable's mean, in the order of the network.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The mean of a variable.
    ///
    /// # Errors
    /// An unknown variable.
    pub fn mean(&self, variable: &str) -> Result<f64> {
        Ok(self.means[self.network.dag.index(variable)?])
    }

    /// The variance of a variable.
    ///
    /// # Errors
    /// An unknown variable.
    pub fn variance(&self, variable: &str) -> Result<f64> {
        Ok(self.variance_of(self.network.dag.index(variable)?))
    }

    /// The covariance matrix, in the order of the network.
    ///
    /// # Errors
    /// A matrix past [`MEMORY_LIMIT`].
    pub fn covariance(&self) -> Result<DMatrix<f64>> {
        let count = self.means.len();
        let what = || "the covariance matrix".to_owned();
        check_memory(
            (count as f64).powi(2),
            MEMORY_LIMIT,
            "ask for single variances, or sample",
            what,
        )?;
        Ok(DMatrix::from_iterator(
            count,
            count,
            (0..count).flat_map(|column| self.covariances_with(self.unit(column))),
        ))
    }

    /// log10 of the density of the evidence. An observation that the others determine adds nothing.
    pub fn log10_evidence(&self) -> f64 {
        self.ln_evidence / std::f64::consts::LN_10
    }
}
