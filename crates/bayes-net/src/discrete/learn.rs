use std::collections::BTreeMap;

use predict_core::{Progress, Unwatched};

use super::{Cases, DiscreteNetwork, JunctionTree};
use crate::error::{check, check_memory};
use crate::math::normalise;
use crate::random::Random;
use crate::{Dag, MEMORY_LIMIT, Result};

/// What is believed of a table before any case is seen.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Prior {
    /// Nothing: the tables are the observed frequencies, and a row that was never seen is uniform.
    MaximumLikelihood,
    /// A Dirichlet prior that adds this count to every entry; 1 is Laplace's rule.
    Dirichlet(f64),
    /// The BDeu prior: this many imagined cases, spread evenly over each table.
    EquivalentSamples(f64),
}

impl Prior {
    fn count_per_entry(self, entries: usize) -> f64 {
        match self {
            Self::MaximumLikelihood => 0.0,
            Self::Dirichlet(count) => count,
            Self::EquivalentSamples(cases) => cases / entries as f64,
        }
    }
}

/// Learns the tables of a discrete network whose structure is known.
///
/// Complete cases are counted in one pass. Cases with missing values are used too, by
/// expectation-maximisation (EM), which assumes that a value's absence does not depend on the value
/// itself.
///
/// | Setting | Default | Meaning |
/// |---|---|---|
/// | [`prior`](Self::prior) | `EquivalentSamples(1.0)` | keeps unseen combinations possible |
/// | [`max_iterations`](Self::max_iterations) | 100 | the most rounds of EM |
/// | [`seed`](Self::seed) | 0 | where EM starts for a variable that is never observed |
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DiscreteLearner {
    prior: Prior,
    max_iterations: usize,
    seed: u64,
}

impl Default for DiscreteLearner {
    fn default() -> Self {
        Self { prior: Prior::EquivalentSamples(1.0), max_iterations: 100, seed: 0 }
    }
}

/// EM stops when a round moves no probability by more than this.
const EM_TOLERANCE: f64 = 1e-6;

impl DiscreteLearner {
    /// Sets the prior.
    #[must_use]
    pub fn prior(self, prior: Prior) -> Self {
        Self { prior, ..self }
    }

    /// Sets the most rounds of EM. It stops sooner once no probability moves by more than 1e-6.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Sets the seed.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Learns a table for each variable of `dag`.
    ///
    /// # Errors
    /// A variable that the cases lack, a negative prior, or tables (for EM, a junction tree) past
    /// [`MEMORY_LIMIT`].
    pub fn fit(&self, dag: &Dag, cases: &Cases) -> Result<DiscreteNetwork> {
        self.fit_watched(dag, cases, &mut Unwatched)
    }

    /// [`fit`](Self::fit), reporting each round of EM.
    ///
    /// # Errors
    /// As `fit`, or cancellation.
    pub fn fit_watched(
        &self,
        dag: &Dag,
        cases: &Cases,
        progress: &mut dyn Progress,
    ) -> Result<DiscreteNetwork> {
        let strength = self.prior.count_per_entry(1);
        check(strength, (0.0..1e100).contains(&strength), "0 or more", || {
            "the strength of the prior".to_owned()
        })?;
        let cases = cases.select(dag.names())?;
        let variables = cases.variables.clone();
        let families: Vec<_> = (0..dag.len()).map(|variable| dag.family(variable)).collect();
        let entries = families.iter().map(|family| variables.entries(family));
        check_memory(entries.clone().sum(), MEMORY_LIMIT, "use fewer parents or states", || {
            "the tables".to_owned()
        })?;

        let count = |counts: &mut [Vec<f64>], row: &[Option<usize>], times: f64| {
            for (family, table) in families.iter().zip(counts) {
                if let Some(entry) = variables.entry(family, row) {
                    table[entry] += times;
                }
            }
        };
        let mut complete: Vec<_> = entries.map(|entries| vec![0.0; entries as usize]).collect();
        let mut gapped = BTreeMap::new();
        for row in cases.rows() {
            if row.contains(&None) {
                *gapped.entry(row).or_insert(0.0) += 1.0;
            } else {
                count(&mut complete, row, 1.0);
            }
        }
        let mut network =
            DiscreteNetwork { dag: dag.clone(), variables: variables.clone(), tables: Vec::new() };
        if gapped.is_empty() {
            network.tables = tables(complete, &variables.sizes, self.prior);
            return Ok(network);
        }

        // The start has no zeros, which EM could never leave, and no symmetry, which it could never
        // break.
        let mut start = complete.clone();
        gapped.iter().for_each(|(row, &times)| count(&mut start, row, times));
        let mut random = Random::new(self.seed, 0);
        start.iter_mut().flatten().for_each(|count| *count += 0.5 + random.uniform());
        network.tables = tables(start, &variables.sizes, Prior::MaximumLikelihood);

        for round in 0..self.max_iterations {
            progress.report(round, self.max_iterations)?;
            let mut expected = complete.clone();
            JunctionTree::compile(&network)?
                .add_expected_counts(gapped.iter().map(|(&row, &n)| (row, n)), &mut expected)?;
            let old = std::mem::replace(
                &mut network.tables,
                tables(expected, &variables.sizes, self.prior),
            );
            if old
                .iter()
                .flatten()
                .zip(network.tables.iter().flatten())
                .all(|(old, new)| (old - new).abs() < EM_TOLERANCE)
            {
                break;
            }
        }
        Ok(network)
    }
}

fn tables(mut counts: Vec<Vec<f64>>, sizes: &[usize], prior: Prior) -> Vec<Vec<f64>> {
    for (table, &size) in counts.iter_mut().zip(sizes) {
        let added = prior.count_per_entry(table.len());
        for row in table.chunks_mut(size) {
            row.iter_mut().for_each(|count| *count += added);
            if normalise(row) == 0.0 {
                row.fill(1.0 / size as f64);
            }
        }
    }
    counts
}
