use super::JunctionTree;
use crate::discrete::Marginals;
use crate::math::{ln, normalise};
use crate::{Error, Result};

/// A clique is rescaled after this many messages, so that one with thousands of children does not
/// underflow.
const MESSAGES_BETWEEN_RESCALING: usize = 4;

/// The tables of one query.
struct Beliefs {
    cliques: Vec<Vec<f64>>,
    /// What each clique sent to its parent, before it was scaled to a sum of 1.
    sent: Vec<Vec<f64>>,
    ln_evidence: f64,
}

impl JunctionTree {
    /// Every variable's distribution given that each `(variable, state)` was observed.
    ///
    /// # Errors
    /// An unknown variable or state, or evidence whose probability is 0.
    pub fn condition(&self, evidence: &[(&str, &str)]) -> Result<Marginals> {
        let beliefs = self.calibrate(&self.variables.resolve(evidence)?)?;
        let probabilities = self.homes.iter().map(|(clique, projection)| {
            let mut marginal = projection.sum(&beliefs.cliques[*clique]);
            normalise(&mut marginal);
            marginal
        });
        let probabilities = probabilities.collect();
        Ok(Marginals {
            variables: self.variables.clone(),
            probabilities,
            ln_evidence: beliefs.ln_evidence,
        })
    }

    /// The probability of `evidence`, which may be 0, in about half the time of
    /// [`condition`](Self::condition).
    ///
    /// # Errors
    /// An unknown variable or state, or two states for one variable.
    pub fn evidence_probability(&self, evidence: &[(&str, &str)]) -> Result<f64> {
        Ok(libm::exp(self.ln_probability(&self.variables.resolve(evidence)?)))
    }

    pub(in crate::discrete) fn ln_probability(&self, states: &[Option<usize>]) -> f64 {
        self.collect(states).ln_evidence
    }

    /// Adds each family's distribution given each row, times the row's count, to `counts`.
    pub(in crate::discrete) fn add_expected_counts<'a>(
        &self,
        rows: impl Iterator<Item = (&'a [Option<usize>], f64)>,
        counts: &mut [Vec<f64>],
    ) -> Result<()> {
        for (states, times) in rows {
            let beliefs = self.calibrate(states)?;
            for ((clique, projection), table) in self.families.iter().zip(counts.iter_mut()) {
                let joint = projection.sum(&beliefs.cliques[*clique]);
                table
                    .iter_mut()
                    .zip(joint)
                    .for_each(|(count, probability)| *count += times * probability);
            }
        }
        Ok(())
    }

    /// Passes messages from the leaves to the roots.
    fn collect(&self, states: &[Option<usize>]) -> Beliefs {
        let mut cliques: Vec<_> =
            self.cliques.iter().map(|clique| clique.potential.clone()).collect();
        for (((clique, projection), state), &size) in
            self.homes.iter().zip(states).zip(&self.variables.sizes)
        {
            if let Some(state) = *state {
                let indicator: Vec<_> = (0..size).map(|at| f64::from(at == state)).collect();
                projection.multiply(&mut cliques[*clique], &indicator);
            }
        }
        let mut sent = vec![Vec::new(); cliques.len()];
        let mut received = vec![0_usize; cliques.len()];
        let mut ln_evidence = 0.0;
        for (at, clique) in self.cliques.iter().enumerate().rev() {
            let Some(link) = &clique.link else {
                ln_evidence += ln(normalise(&mut cliques[at]));
                continue;
            };
            sent[at] = link.from_child.sum(&cliques[at]);
            let mut message = sent[at].clone();
            ln_evidence += ln(normalise(&mut message));
            link.from_parent.multiply(&mut cliques[link.parent], &message);
            received[link.parent] += 1;
            if received[link.parent].is_multiple_of(MESSAGES_BETWEEN_RESCALING) {
                ln_evidence += ln(normalise(&mut cliques[link.parent]));
            }
        }
        Beliefs { cliques, sent, ln_evidence }
    }

    /// Passes messages to the roots and back, after which each clique holds its joint distribution.
    fn calibrate(&self, states: &[Option<usize>]) -> Result<Beliefs> {
        let mut beliefs = self.collect(states);
        if beliefs.ln_evidence == f64::NEG_INFINITY {
            return Err(Error::ImpossibleEvidence { evidence: self.variables.describe(states) });
        }
        for (at, clique) in self.cliques.iter().enumerate() {
            if let Some(link) = &clique.link {
                let mut update = link.from_parent.sum(&beliefs.cliques[link.parent]);
                for (new, &old) in update.iter_mut().zip(&beliefs.sent[at]) {
                    *new = if old >= f64::MIN_POSITIVE { *new / old } else { 0.0 };
                }
                link.from_child.multiply(&mut beliefs.cliques[at], &update);
            }
        }
        Ok(beliefs)
    }
}
