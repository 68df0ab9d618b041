use crate::error::check;
use crate::math::normal_above;
use crate::{Probability, Result, Table};

/// The distribution of one time: in closed form, or as weighted draws.
///
/// The `_error` methods give standard errors due to sampling, and are 0 for a closed form. They say
/// how far another seed would move a figure, not how well the model fits.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    form: Form,
    mean: f64,
    sd: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Normals(Vec<Normal>),
    /// `(value, weight)` by increasing value, with weights that sum to 1.
    Points {
        points: Vec<(f64, f64)>,
        sampled: bool,
    },
}

/// One part of a mixture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Normal {
    pub(crate) weight: f64,
    pub(crate) mean: f64,
    pub(crate) variance: f64,
}

impl Distribution {
    /// The distribution of independent, equally likely draws, such as measured response times.
    ///
    /// # Errors
    /// No draws, or one that is not finite.
    pub fn from_draws(draws: &[f64]) -> Result<Self> {
        check(0.0, !draws.is_empty(), "1 or more", || "the number of draws".to_owned())?;
        draws
            .iter()
            .try_for_each(|&draw| check(draw, true, "finite", || "a draw".to_owned()).map(drop))?;
        Ok(Self::sampled(draws.iter().map(|&draw| (draw, 1.0 / draws.len() as f64)).collect()))
    }

    /// The distribution of the values in a table's column, without the missing ones.
    ///
    /// # Errors
    /// A column that is unknown or has no value.
    pub fn of_column(table: &Table, name: &str) -> Result<Self> {
        let values = table.column(name)?.iter().copied().filter(|value| !value.is_nan());
        Self::from_draws(&values.collect::<Vec<_>>())
    }

    /// From `(value, weight)` draws whose weights sum to 1.
    pub(crate) fn sampled(points: Vec<(f64, f64)>) -> Self {
        Self::of_points(points, true)
    }

    /// From `(value, weight)` points that were laid out, not drawn.
    pub(crate) fn tabulated(points: Vec<(f64, f64)>) -> Self {
        Self::of_points(points, false)
    }

    fn of_points(mut points: Vec<(f64, f64)>, sampled: bool) -> Self {
        points.retain(|&(_, weight)| weight > 0.0);
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (mean, sd) = mean_and_sd(points.iter().map(|&(mean, weight)| Normal {
            weight,
            mean,
            variance: 0.0,
        }));
        Self { form: Form::Points { points, sampled }, mean, sd }
    }

    pub(crate) fn mixture(mut parts: Vec<Normal>) -> Self {
        parts.retain(|part| part.weight > 0.0);
        let (mean, sd) = mean_and_sd(parts.iter().copied());
        Self { form: Form::Normals(parts), mean, sd }
    }

    pub(crate) fn normal(mean: f64, variance: f64) -> Self {
        Self::mixture(vec![Normal { weight: 1.0, mean, variance }])
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The standard deviation.
    pub fn sd(&self) -> f64 {
        self.sd
    }

    /// The least value that is at or above `level` of the distribution.
    pub fn quantile(&self, level: Probability) -> f64 {
        self.value_at(level.get())
    }

    /// The central interval that holds `coverage` of the distribution.
    pub fn interval(&self, coverage: Probability) -> (f64, f64) {
        (self.value_at(0.5 - coverage.get() / 2.0), self.value_at(0.5 + coverage.get() / 2.0))
    }

    /// The probability of a value above `threshold`: P(D > h).
    pub fn exceedance(&self, threshold: f64) -> f64 {
        let above: f64 = match &self.form {
            Form::Normals(parts) => parts
                .iter()
                .map(|part| part.weight * normal_above(threshold, part.mean, part.variance.sqrt()))
                .sum(),
            Form::Points { points, .. } => {
                points.iter().filter(|point| point.0 > threshold).map(|point| point.1).sum()
            }
        };
        (above + 0.0).min(1.0)
    }

    /// How many unweighted draws a sampled distribution is worth. Below about 100, distrust its
    /// standard errors too.
    pub fn effective_samples(&self) -> Option<f64> {
        self.draws()
            .map(|points| 1.0 / points.iter().map(|(_, weight)| weight * weight).sum::<f64>())
    }

    /// The standard error of [`mean`](Self::mean).
    pub fn mean_error(&self) -> f64 {
        self.error_of(|value| value - self.mean)
    }

    /// The standard error of [`exceedance`](Self::exceedance).
    pub fn exceedance_error(&self, threshold: f64) -> f64 {
        let above = self.exceedance(threshold);
        self.error_of(|value| f64::from(value > threshold) - above)
    }

    /// The standard error of [`quantile`](Self::quantile).
    pub fn quantile_error(&self, level: Probability) -> f64 {
        let shift = self.exceedance_error(self.quantile(level));
        (self.value_at(level.get() + shift) - self.value_at(level.get() - shift)) / 2.0
    }

    /// The values of a sampled distribution, in increasing order.
    #[cfg(feature = "traces")]
    pub(crate) fn values(&self) -> impl Iterator<Item = f64> {
        self.draws().unwrap_or(&[]).iter().map(|point| point.0)
    }

    fn draws(&self) -> Option<&[(f64, f64)]> {
        match &self.form {
            Form::Points { points, sampled: true } => Some(points),
            _ => None,
        }
    }

    fn error_of(&self, deviation: impl Fn(f64) -> f64) -> f64 {
        let squares = self
            .draws()
            .unwrap_or(&[])
            .iter()
            .map(|&(value, weight)| (weight * deviation(value)).powi(2));
        squares.fold(0.0, |sum, square| sum + square).sqrt()
    }

    fn value_at(&self, level: f64) -> f64 {
        match &self.form {
            Form::Points { points, .. } => {
                let mut below = 0.0;
                let reached = points.iter().find(|(_, weight)| {
                    below += weight;
                    below >= level - 1e-12
                });
                reached.or(points.last()).map_or(self.mean, |point| point.0)
            }
            Form::Normals(parts) => {
                let reach =
                    |part: &Normal| (part.mean - self.mean).abs() + 40.0 * part.variance.sqrt();
                let reach = parts.iter().map(reach).fold(0.0, f64::max);
                let (mut low, mut high) = (self.mean - reach, self.mean + reach);
                for _ in 0..64 {
                    let middle = low.midpoint(high);
                    if self.exceedance(middle) > 1.0 - level { low = middle } else { high = middle }
                }
                high
            }
        }
    }
}

/// Measuring from the first part makes a constant come out exactly constant.
fn mean_and_sd(parts: impl Iterator<Item = Normal> + Clone) -> (f64, f64) {
    let origin = parts.clone().next().map_or(0.0, |part| part.mean);
    let mean = origin + parts.clone().map(|part| part.weight * (part.mean - origin)).sum::<f64>();
    (
        mean,
        parts
            .map(|part| part.weight * (part.variance + (part.mean - mean).powi(2)))
            .sum::<f64>()
            .sqrt(),
    )
}
