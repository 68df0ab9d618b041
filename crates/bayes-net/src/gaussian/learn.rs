use predict_core::{Progress, Unwatched};

use super::expectation::Expectation;
use super::{GaussianNetwork, Linear, Moments, Regressors};
use crate::error::check_memory;
use crate::parallel::map_range;
use crate::{Dag, Error, MEMORY_LIMIT, Result, Table};

/// EM stops when a round moves no family's moments by more than this share of their spread.
const EM_TOLERANCE: f64 = 1e-5;

/// Learns the coefficients of a linear-Gaussian network whose structure is known.
///
/// Each variable is regressed on its parents, in time proportional to the rows. Collinear parents
/// share their effect, a constant parent gets none, and a variable with under two rows a parent is
/// fitted with a ridge penalty. Variances are unbiased and never quite 0.
///
/// Rows with missing values are used too, by expectation-maximisation (EM), which assumes that a
/// value's absence does not depend on the value itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GaussianLearner {
    max_iterations: usize,
    pool_above: usize,
}

impl Default for GaussianLearner {
    /// At most 100 rounds of EM.
    fn default() -> Self {
        Self { max_iterations: 100, pool_above: usize::MAX }
    }
}

impl GaussianLearner {
    /// Sets the most rounds of EM. It stops sooner once the estimates settle.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Gives a variable with more parents than this one coefficient for them all.
    pub(crate) fn pool_above(self, pool_above: usize) -> Self {
        Self { pool_above, ..self }
    }

    /// Learns a model for each variable of `dag`.
    ///
    /// # Errors
    /// A variable that the table lacks, or of which it has under two values.
    pub fn fit(&self, dag: &Dag, table: &Table) -> Result<GaussianNetwork> {
        self.fit_watched(dag, table, &mut Unwatched)
    }

    /// [`fit`](Self::fit), reporting each round of EM.
    ///
    /// # Errors
    /// As `fit`, or cancellation.
    pub fn fit_watched(
        &self,
        dag: &Dag,
        table: &Table,
        progress: &mut dyn Progress,
    ) -> Result<GaussianNetwork> {
        self.fit_columns(dag, &table.select(dag.names())?, progress)
    }

    pub(crate) fn fit_columns(
        &self,
        dag: &Dag,
        columns: &[&[f64]],
        progress: &mut dyn Progress,
    ) -> Result<GaussianNetwork> {
        let mut has_gaps = false;
        for (name, column) in dag.names().iter().zip(columns) {
            let found = column.iter().filter(|value| !value.is_nan()).count();
            if found < 2 {
                return Err(Error::TooFewRows { variable: name.clone(), found, needed: 2 });
            }
            has_gaps |= found < column.len();
        }
        let families: Vec<_> = (0..dag.len()).map(|variable| dag.family(variable)).collect();
        let shapes: Vec<_> = families
            .iter()
            .map(|family| Regressors::new(family.len() - 1, self.pool_above))
            .collect();
        let numbers = shapes.iter().map(|shape| 4.0 * (shape.width() as f64).powi(2)).sum();
        check_memory(numbers, MEMORY_LIMIT, "use fewer parents", || "the regressions".to_owned())?;
        let maximise = |moments: &[Moments]| {
            map_range(dag.len(), |at| {
                Linear::for_family(shapes[at], &moments[at], || Moments::of(&columns[at..=at]))
            })
        };

        let mut moments = map_range(dag.len(), |variable| {
            let family: Vec<_> = families[variable].iter().map(|&member| columns[member]).collect();
            let moments = shapes[variable].moments(&family);
            // A fit to a handful of complete rows can be wild, and EM is slow to leave a wild
            // start.
            let too_few = has_gaps && moments.count < 2.0 * moments.width() as f64;
            if too_few { Moments::empty(moments.width()) } else { moments }
        });
        let mut network = GaussianNetwork { dag: dag.clone(), models: maximise(&moments) };
        if has_gaps {
            let expectation = Expectation::new(columns, &families, &shapes);
            for round in 0..self.max_iterations {
                progress.report(round, self.max_iterations)?;
                let old = std::mem::replace(&mut moments, expectation.moments(&network)?);
                network.models = maximise(&moments);
                if old.iter().zip(&moments).all(|(old, new)| settled(old, new)) {
                    break;
                }
            }
        }
        Ok(network)
    }
}

fn settled(old: &Moments, new: &Moments) -> bool {
    let norm = |column: usize| new.product(column, column).sqrt() + 1e-6 * new.means[column].abs();
    (0..new.width()).all(|a| {
        (old.means[a] - new.means[a]).abs() * new.count.sqrt() <= EM_TOLERANCE * norm(a)
            && (0..=a).all(|b| {
                (old.product(a, b) - new.product(a, b)).abs() <= EM_TOLERANCE * norm(a) * norm(b)
            })
    })
}
