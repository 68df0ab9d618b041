use nalgebra::{DMatrix, DVector};

use super::{Moments, Regressors};
use crate::math::dot;

/// Added to the diagonal of the parents' correlations. Collinear parents then share their effect,
/// and others are changed in the tenth digit.
const RIDGE: f64 = 1e-10;
/// The least share of a variable's variance that is left to its noise, so that every density is
/// finite.
const LEAST_NOISE: f64 = 1e-12;
/// A spread below this share of the mean is rounding.
const ROUNDING: f64 = 1e-12;

/// A variable as a linear function of its parents plus Gaussian noise.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Linear {
    pub(crate) intercept: f64,
    pub(crate) coefficients: Vec<f64>,
    pub(crate) variance: f64,
}

impl Linear {
    /// Least squares of the last column on the others, with the unbiased variance.
    ///
    /// With fewer than two rows a regressor, a real ridge penalty stops the fit from passing
    /// through every row.
    pub(crate) fn fit(moments: &Moments) -> Self {
        let child = moments.width() - 1;
        let varies = |&column: &usize| {
            moments.variance(column).sqrt() > ROUNDING * moments.means[column].abs()
        };
        let used: Vec<_> = (0..child).filter(varies).collect();
        let norms: Vec<_> =
            used.iter().map(|&column| moments.product(column, column).sqrt()).collect();
        let count = used.len();
        let correlations = DMatrix::from_fn(count, count, |a, b| {
            moments.product(used[a], used[b]) / norms[a] / norms[b]
        });
        let targets = DVector::from_fn(count, |a, _| moments.product(used[a], child) / norms[a]);
        let ridge = if moments.count - 1.0 < 2.0 * count as f64 {
            count as f64 / moments.count
        } else {
            RIDGE
        };

        let mut coefficients = vec![0.0; child];
        let (mut squares, mut freedom) = (moments.product(child, child), moments.count - 1.0);
        if let Some(factor) = (&correlations + DMatrix::identity(count, count) * ridge).cholesky() {
            let slopes = factor.solve(&targets);
            squares -= slopes.dot(&targets) + ridge * slopes.norm_squared();
            freedom -= count as f64 - ridge * factor.inverse().trace();
            (0..count).for_each(|a| coefficients[used[a]] = slopes[a] / norms[a]);
        }
        let least = (LEAST_NOISE * moments.variance(child))
            .max((ROUNDING * moments.means[child]).powi(2))
            .max(1e-100);
        Self {
            intercept: moments.means[child] - dot(&coefficients, &moments.means),
            variance: (squares / freedom.max(1.0)).max(least),
            coefficients,
        }
    }

    /// A coefficient for each parent. With under two rows of the whole family, the child's `own`
    /// moments stand in.
    pub(crate) fn for_family(
        regressors: Regressors,
        family: &Moments,
        own: impl FnOnce() -> Moments,
    ) -> Self {
        if family.count < 2.0 {
            return Self { coefficients: vec![0.0; regressors.parents], ..Self::fit(&own()) };
        }
        let fitted = Self::fit(family);
        let slots = (0..regressors.parents).map(|parent| regressors.slot(parent));
        Self {
            coefficients: slots.map(|(slot, weight)| fitted.coefficients[slot] * weight).collect(),
            ..fitted
        }
    }

    /// The coefficients times the `values` of `parents`, without the intercept.
    pub(crate) fn effect(&self, parents: &[usize], values: &[f64]) -> f64 {
        parents
            .iter()
            .zip(&self.coefficients)
            .map(|(&parent, coefficient)| coefficient * values[parent])
            .sum()
    }
}
