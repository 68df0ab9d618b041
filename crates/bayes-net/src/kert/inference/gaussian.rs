use super::sampler::{Aim, Sampler};
use crate::gaussian::{GaussianNetwork, GaussianPosterior};
use crate::math::{dot, ln, ln_add, normal_ln_density};
use crate::random::Random;
use crate::workflow::Evaluator;

/// A spread below this share of the mean is a constant column's.
const LEAST_RELATIVE_SPREAD: f64 = 1e-10;
/// Added to every slope of the all-round line, so that it can reach paths that no trial took.
const LEAST_SLOPE: f64 = 0.05;

/// Draws exactly from the Gaussian posterior, and lands by sliding along a line.
///
/// Each line is the way that the services move, on average, as one critical path gets longer.
/// Sliding along it conditions exactly on that path's length. The lines are combined by the balance
/// heuristic (Veach and Guibas, 1995).
pub(super) struct GaussianSampler<'a> {
    network: &'a GaussianNetwork,
    posterior: GaussianPosterior<'a>,
    lines: Vec<Line>,
    shares: Vec<f64>,
}

struct Line {
    /// Weights that give a standard normal variable, once `centre` is subtracted.
    weights: Vec<f64>,
    centre: f64,
    /// How the services move as that variable grows by 1.
    direction: Vec<f64>,
}

impl<'a> GaussianSampler<'a> {
    pub(super) fn new(network: &'a GaussianNetwork, posterior: GaussianPosterior<'a>) -> Self {
        Self { network, posterior, lines: Vec::new(), shares: Vec::new() }
    }

    fn add_line(&mut self, mut weights: Vec<f64>, share: f64) {
        let mut direction = self.posterior.covariances_with(weights.clone());
        let sd = dot(&weights, &direction).sqrt();
        if sd > 0.0 {
            weights.iter_mut().chain(&mut direction).for_each(|value| *value /= sd);
            self.lines.push(Line {
                centre: dot(&weights, self.posterior.means()),
                weights,
                direction,
            });
            self.shares.push(share);
        }
    }
}

impl Sampler for GaussianSampler<'_> {
    fn draw(&self, random: &mut Random, values: &mut [f64]) -> f64 {
        self.posterior.draw(random, values);
        0.0
    }

    fn spreads(&self) -> Vec<f64> {
        let spread = |(variable, mean): (usize, &f64)| {
            let sd = self.posterior.variance_of(variable).sqrt();
            if sd > (LEAST_RELATIVE_SPREAD * mean.abs()).max(1e-40) { sd } else { 0.0 }
        };
        self.posterior.means().iter().enumerate().map(spread).collect()
    }

    fn aim(&mut self, aim: &Aim, _: &mut dyn FnMut(&dyn Sampler) -> f64) {
        let all_round = aim
            .slopes
            .iter()
            .zip(&aim.spreads)
            .map(|(slope, &sd)| if sd > 0.0 { slope + LEAST_SLOPE } else { 0.0 });
        let on_paths: f64 = aim.paths.iter().map(|(_, share)| share).sum();
        self.add_line(all_round.collect(), 1.25 - on_paths);
        aim.paths.iter().for_each(|(path, share)| self.add_line(path.clone(), *share));
        crate::math::normalise(&mut self.shares);
    }

    fn land(
        &self,
        evaluator: &mut Evaluator<'_>,
        target: f64,
        random: &mut Random,
        values: &mut [f64],
    ) -> Option<f64> {
        let line = self.lines.get(random.pick(&self.shares))?;
        evaluator.reach(values, &line.direction, target)?;
        let ln_ease = |(line, share): (&Line, &f64)| {
            let rise = dot(&evaluator.slopes, &line.direction).max(0.0);
            ln(share * rise) - normal_ln_density(dot(&line.weights, values), line.centre, 1.0)
        };
        Some(-self.lines.iter().zip(&self.shares).map(ln_ease).fold(f64::NEG_INFINITY, ln_add))
    }

    fn pass_down(&self, factor: &dyn Fn(usize) -> f64, before: &[f64], after: &mut [f64]) {
        for &variable in self.network.dag.order() {
            let shift =
                self.network.predict(variable, after) - self.network.predict(variable, before);
            after[variable] = factor(variable) * (before[variable] + shift);
        }
    }
}
