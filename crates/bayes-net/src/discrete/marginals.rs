use std::sync::Arc;

use super::Variable;
use super::variable::Variables;
use crate::Result;

/// The distribution of every variable given some evidence, and the probability of that evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct Marginals {
    pub(super) variables: Arc<Variables>,
    pub(super) probabilities: Vec<Vec<f64>>,
    pub(super) ln_evidence: f64,
}

impl Marginals {
    /// The probability of each state of a variable.
    ///
    /// # Errors
    /// An unknown variable.
    pub fn of(&self, variable: &str) -> Result<&[f64]> {
        Ok(&self.probabilities[self.variables.names.find("variable", variable)?])
    }

    /// The probability of one state.
    ///
    /// # Errors
    /// An unknown variable or state.
    pub fn probability(&self, variable: &str, state: &str) -> Result<f64> {
        let variable = self.variables.names.find("variable", variable)?;
        Ok(self.probabilities[variable][self.variables.list[variable].state(state)?])
    }

    /// Every variable with the probabilities of its states.
    pub fn iter(&self) -> impl Iterator<Item = (&Variable, &[f64])> {
        self.variables.list.iter().zip(self.probabilities.iter().map(Vec::as_slice))
    }

    /// The probability of the evidence. With hundreds of observations it rounds to 0, where its
    /// logarithm does not.
    pub fn evidence_probability(&self) -> f64 {
        libm::exp(self.ln_evidence)
    }

    /// log10 of the probability of the evidence.
    pub fn log10_evidence(&self) -> f64 {
        self.ln_evidence / std::f64::consts::LN_10
    }
}
