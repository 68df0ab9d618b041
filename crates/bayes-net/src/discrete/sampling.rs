use super::{Cases, DiscreteNetwork, Marginals};
use crate::error::{check, check_memory};
use crate::math::{exp, ln};
use crate::random::Random;
use crate::{Error, MEMORY_LIMIT, Result};

/// Marginals estimated by likelihood weighting, with their standard errors.
#[derive(Clone, Debug, PartialEq)]
pub struct WeightedMarginals {
    marginals: Marginals,
    standard_errors: Vec<Vec<f64>>,
    effective_samples: f64,
}

impl WeightedMarginals {
    /// The estimates.
    pub fn marginals(&self) -> &Marginals {
        &self.marginals
    }

    /// The standard error of the probability of each state of a variable.
    ///
    /// # Errors
    /// An unknown variable.
    pub fn standard_errors(&self, variable: &str) -> Result<&[f64]> {
        Ok(&self.standard_errors[self.marginals.variables.names.find("variable", variable)?])
    }

    /// How many unweighted draws the estimate is worth. Below about 100, distrust the standard
    /// errors too.
    pub fn effective_samples(&self) -> f64 {
        self.effective_samples
    }
}

impl DiscreteNetwork {
    /// `rows` independent draws of every variable.
    ///
    /// # Errors
    /// More rows than fit in [`MEMORY_LIMIT`].
    pub fn sample(&self, rows: usize, seed: u64) -> Result<Cases> {
        let numbers = 2.0 * rows as f64 * self.dag.len() as f64;
        check_memory(numbers, MEMORY_LIMIT, "draw fewer rows at a time", || {
            format!("{rows} rows")
        })?;
        let mut random = Random::new(seed, 0);
        let mut states = vec![None; rows * self.dag.len()];
        for row in states.chunks_exact_mut(self.dag.len().max(1)) {
            self.draw(row, &mut random);
        }
        Ok(Cases { variables: self.variables.clone(), states })
    }

    /// Estimates every marginal given `evidence` from `samples` weighted draws.
    ///
    /// It needs no more memory than the network, so it answers where a junction tree is too large.
    /// Its error grows as the evidence gets less likely.
    ///
    /// # Errors
    /// An unknown variable or state, no samples, or evidence that no draw fits.
    pub fn likelihood_weighting(
        &self,
        evidence: &[(&str, &str)],
        samples: usize,
        seed: u64,
    ) -> Result<WeightedMarginals> {
        check(samples as f64, samples > 0, "1 or more", || "the number of samples".to_owned())?;
        let given = self.variables.resolve(evidence)?;
        let mut random = Random::new(seed, 0);
        let mut tally = WeightSums::new(&self.variables.sizes);
        let mut states = given.clone();
        for _ in 0..samples {
            states.copy_from_slice(&given);
            let ln_weight = self.draw(&mut states, &mut random);
            tally.add(&states, ln_weight);
        }
        let WeightSums { by_state, all: [total, squares], ln_unit } = tally;
        if total == 0.0 {
            return Err(Error::EvidenceNotSampled {
                evidence: self.variables.describe(&given),
                samples,
            });
        }
        let each = |value: &dyn Fn(f64, f64) -> f64| -> Vec<Vec<f64>> {
            by_state
                .iter()
                .map(|sums| sums.iter().map(|&[sum, square]| value(sum / total, square)).collect())
                .collect()
        };
        let marginals = Marginals {
            variables: self.variables.clone(),
            probabilities: each(&|p, _| p),
            ln_evidence: ln_unit + ln(total / samples as f64),
        };
        let standard_errors = each(&|p, square| {
            (square * (1.0 - p).powi(2) + (squares - square) * p * p).sqrt() / total
        });
        Ok(WeightedMarginals {
            marginals,
            standard_errors,
            effective_samples: total * total / squares,
        })
    }

    /// Draws the states that are missing, and returns the log-likelihood of those that were not.
    pub(crate) fn draw(&self, states: &mut [Option<usize>], random: &mut Random) -> f64 {
        let mut ln_weight = 0.0;
        for &variable in self.dag.order() {
            let row = self.row(variable, states);
            match states[variable] {
                Some(state) => ln_weight += ln(row[state]),
                None => states[variable] = Some(random.pick(row)),
            }
        }
        ln_weight
    }
}

/// Sums of weights and of their squares, in units of the largest weight so far, so that none
/// underflows.
struct WeightSums {
    by_state: Vec<Vec<[f64; 2]>>,
    all: [f64; 2],
    ln_unit: f64,
}

impl WeightSums {
    fn new(sizes: &[usize]) -> Self {
        Self {
            by_state: sizes.iter().map(|&size| vec![[0.0; 2]; size]).collect(),
            all: [0.0; 2],
            ln_unit: f64::MIN,
        }
    }

    fn add(&mut self, states: &[Option<usize>], ln_weight: f64) {
        if ln_weight > self.ln_unit {
            let shrink = exp(self.ln_unit - ln_weight);
            for sums in self.by_state.iter_mut().flatten().chain([&mut self.all]) {
                *sums = [sums[0] * shrink, sums[1] * shrink * shrink];
            }
            self.ln_unit = ln_weight;
        }
        let weight = exp(ln_weight - self.ln_unit);
        let drawn = self
            .by_state
            .iter_mut()
            .zip(states.iter().flatten())
            .map(|(sums, &state)| &mut sums[state]);
        for sums in drawn.chain([&mut self.all]) {
            *sums = [sums[0] + weight, sums[1] + weight * weight];
        }
    }
}
