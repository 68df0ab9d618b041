use std::borrow::Cow;

use super::product::Product;
use super::{Clique, JunctionTree, Link, Place};
use crate::discrete::Marginals;
use crate::math::{ln, normalise};
use crate::{Error, Result};

/// A table is rescaled after this many messages, so that one with thousands of children does not
/// underflow.
const MESSAGES_BETWEEN_RESCALING: usize = 4;

/// The tables of one query.
struct Beliefs {
    tables: Vec<Vec<f64>>,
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
        let probabilities = self.homes.iter().map(|home| {
            let mut marginal = home.sum(&beliefs.tables);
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
            for (family, table) in self.families.iter().zip(counts.iter_mut()) {
                let joint = family.sum(&beliefs.tables);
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
        let start = |(potential, scope): (&Option<Vec<f64>>, &Vec<usize>)| {
            potential.clone().unwrap_or_else(|| vec![1.0; self.variables.entries(scope) as usize])
        };
        let mut tables: Vec<_> = self.potentials.iter().zip(&self.scopes).map(start).collect();
        for ((home, state), &size) in self.homes.iter().zip(states).zip(&self.variables.sizes) {
            if let Some(state) = *state {
                let indicator: Vec<_> = (0..size).map(|at| f64::from(at == state)).collect();
                home.multiply(&mut tables, &indicator);
            }
        }
        let mut sent = vec![Vec::new(); self.cliques.len()];
        let mut received = vec![0_usize; tables.len()];
        let mut ln_evidence = 0.0;
        for (at, clique) in self.cliques.iter().enumerate().rev() {
            let first = clique.tables.start;
            let Some(Link { in_child, in_parent }) = &clique.link else {
                let total: f64 = self.summed_onto(first, clique, &tables).iter().sum();
                if total > 0.0 {
                    tables[first].iter_mut().for_each(|entry| *entry /= total);
                }
                ln_evidence += ln(total);
                continue;
            };
            sent[at] = in_child.projection.sum(&self.summed_onto(in_child.table, clique, &tables));
            let mut message = sent[at].clone();
            ln_evidence += ln(normalise(&mut message));
            in_parent.multiply(&mut tables, &message);
            received[in_parent.table] += 1;
            if received[in_parent.table].is_multiple_of(MESSAGES_BETWEEN_RESCALING) {
                ln_evidence += ln(normalise(&mut tables[in_parent.table]));
            }
        }
        Beliefs { tables, sent, ln_evidence }
    }

    /// Passes messages to the roots and back, after which each table holds its joint distribution.
    fn calibrate(&self, states: &[Option<usize>]) -> Result<Beliefs> {
        let mut beliefs = self.collect(states);
        if beliefs.ln_evidence == f64::NEG_INFINITY {
            return Err(Error::ImpossibleEvidence { evidence: self.variables.describe(states) });
        }
        let Beliefs { tables, sent, .. } = &mut beliefs;
        for (clique, sent) in self.cliques.iter().zip(std::mem::take(sent)) {
            if let Some(Link { in_child, in_parent }) = &clique.link {
                let mut update = in_parent.sum(tables);
                for (new, old) in update.iter_mut().zip(sent) {
                    *new = if old >= f64::MIN_POSITIVE { *new / old } else { 0.0 };
                }
                in_child.multiply(tables, &update);
            }
            if clique.tables.len() > 1 {
                let joints = self.product(clique, tables).sums(|_| true);
                clique.tables.clone().zip(joints).for_each(|(table, joint)| tables[table] = joint);
            }
        }
        Ok(beliefs)
    }

    /// A clique's entries, summed over the variables that one of its tables lacks.
    fn summed_onto<'a>(
        &self,
        table: usize,
        clique: &Clique,
        tables: &'a [Vec<f64>],
    ) -> Cow<'a, [f64]> {
        if clique.tables.len() == 1 {
            return Cow::Borrowed(&tables[table]);
        }
        let wanted = table - clique.tables.start;
        Cow::Owned(self.product(clique, tables).sums(|at| at == wanted).swap_remove(wanted))
    }

    fn product<'a>(&'a self, clique: &Clique, tables: &'a [Vec<f64>]) -> Product<'a> {
        let own = || clique.tables.clone();
        Product {
            scopes: &self.scopes[own()],
            tables: &tables[own()],
            sizes: &self.variables.sizes,
        }
    }
}

impl Place {
    fn sum(&self, tables: &[Vec<f64>]) -> Vec<f64> {
        self.projection.sum(&tables[self.table])
    }

    fn multiply(&self, tables: &mut [Vec<f64>], by: &[f64]) {
        self.projection.multiply(&mut tables[self.table], by);
    }
}
