use super::shape::BinShape;
use crate::discrete::Variable;
use crate::error::check;
use crate::gaussian::Moments;
use crate::math::ln;
use crate::{Error, Result};

/// How many bins the discrete kind gives each variable. Bins hold about equal numbers of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bins {
    /// The cube root of the number of rows, from 2 to 16: 3 for 36 rows, 10 for 1,080.
    #[default]
    Auto,
    /// This many, from 2 to 100. A variable with few distinct values gets fewer.
    Count(usize),
}

impl Bins {
    pub(crate) fn count(self, rows: usize) -> Result<usize> {
        match self {
            Self::Auto => Ok((libm::cbrt(rows as f64).round() as usize).clamp(2, 16)),
            Self::Count(count) => {
                check(count as f64, (2..=100).contains(&count), "from 2 to 100", || {
                    "the number of bins".to_owned()
                })?;
                Ok(count)
            }
        }
    }
}

/// One variable's bins, and how its values lie within them.
///
/// Bins carry only the dependence between variables. A value drawn in a bin follows the sample's
/// own shape there, so sums of hundreds of services gather no rounding error and tails are not cut
/// off.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Binning {
    /// The values between bins.
    pub(crate) edges: Vec<f64>,
    /// The probability below each bin, and then 1.
    levels: Vec<f64>,
    pub(crate) shape: BinShape,
}

impl Binning {
    pub(crate) fn learn(name: &str, column: &[f64], bins: Bins) -> Result<Self> {
        let mut sorted: Vec<_> = column.iter().copied().filter(|value| !value.is_nan()).collect();
        if sorted.len() < 2 {
            return Err(Error::TooFewRows {
                variable: name.to_owned(),
                found: sorted.len(),
                needed: 2,
            });
        }
        sorted.sort_unstable_by(f64::total_cmp);
        let (count, shape) = (bins.count(sorted.len())?, BinShape::learn(&sorted));
        let (mut edges, mut levels) = (Vec::new(), vec![0.0]);
        for wanted in (1..count).map(|bin| bin * sorted.len() / count) {
            // Equal values stay together, so the edge moves to the nearer end of their run.
            let ends = [
                sorted.partition_point(|&v| v < sorted[wanted]),
                sorted.partition_point(|&v| v <= sorted[wanted]),
            ];
            let inside = ends.into_iter().filter(|&end| end > 0 && end < sorted.len());
            let Some(cut) = inside.min_by_key(|end| end.abs_diff(wanted)) else { break };
            let edge = sorted[cut - 1].midpoint(sorted[cut]);
            if shape.level(edge) > levels[edges.len()] && shape.level(edge) < 1.0 {
                edges.push(edge);
                levels.push(shape.level(edge));
            }
        }
        levels.push(1.0);
        Ok(Self { edges, levels, shape })
    }

    pub(crate) fn len(&self) -> usize {
        self.edges.len() + 1
    }

    pub(crate) fn bin(&self, value: f64) -> usize {
        bin_of(&self.edges, value)
    }

    /// The share of all values that fall in `bin`.
    pub(crate) fn share(&self, bin: usize) -> f64 {
        self.levels[bin + 1] - self.levels[bin]
    }

    /// The value that `fraction` of `bin` lies below.
    pub(crate) fn value(&self, bin: usize, fraction: f64) -> f64 {
        self.shape.quantile(self.levels[bin] + fraction.clamp(1e-9, 1.0 - 1e-9) * self.share(bin))
    }

    /// The fraction of `bin` that lies below `value`.
    pub(crate) fn fraction(&self, bin: usize, value: f64) -> f64 {
        ((self.shape.level(value) - self.levels[bin]) / self.share(bin)).clamp(0.0, 1.0)
    }

    /// The density of `value` given its bin.
    pub(crate) fn ln_density_within(&self, value: f64) -> f64 {
        self.shape.ln_density(value) - ln(self.share(self.bin(value)))
    }

    /// `count` values that stand for equal parts of `bin`.
    pub(crate) fn points(&self, bin: usize, count: usize) -> impl Iterator<Item = f64> {
        (0..count).map(move |at| self.value(bin, (at as f64 + 0.5) / count as f64))
    }

    pub(crate) fn mean_and_sd(&self) -> (f64, f64) {
        const POINTS: usize = 2000;
        let values: Vec<_> =
            (0..POINTS).map(|at| self.shape.quantile((at as f64 + 0.5) / POINTS as f64)).collect();
        let moments = Moments::of(&[&values]);
        (moments.means[0], moments.variance(0).sqrt())
    }

    /// The bins as the states of a discrete variable.
    pub(crate) fn variable(&self, name: &str) -> Result<Variable> {
        let edge = |at: Option<usize>| {
            at.and_then(|at| self.edges.get(at)).map(f64::to_string).unwrap_or_default()
        };
        Variable::new(
            name,
            (0..self.len()).map(|bin| format!("{}..{}", edge(bin.checked_sub(1)), edge(Some(bin)))),
        )
    }

    #[cfg(feature = "serde")]
    pub(crate) fn is_valid(&self) -> bool {
        self.shape.is_valid()
            && self.levels.len() == self.edges.len() + 2
            && (self.levels[0], self.levels[self.len()]) == (0.0, 1.0)
            && super::increases(&self.levels)
            && super::increases(&self.edges)
    }
}

pub(crate) fn bin_of(edges: &[f64], value: f64) -> usize {
    edges.partition_point(|&edge| edge < value)
}
