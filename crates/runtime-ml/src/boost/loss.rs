use predict_core::Probability;

use crate::Error;
use crate::table::check_values;

/// What a prediction minimises, and so which summary of the target it estimates.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// Squared error: the mean.
    Squared,
    /// Squared error, in which a prediction that is too low counts `under` times as much as one
    /// that is too high: an expectile.
    Asymmetric {
        /// From 0.001 to 1,000.
        under: f64,
    },
    /// The pinball loss: the quantile at `level`.
    Quantile {
        /// One half gives the median.
        level: Probability,
        /// Errors smaller than this, in the target's units, are squared. It is the precision that
        /// the fit aims at: a smaller one needs more trees. From 1e-9 to 1e15.
        smoothing: f64,
    },
    /// The Tweedie deviance with a log link: the mean of a target that is not negative and whose
    /// spread grows with its size.
    Tweedie {
        /// The variance grows as the mean to this power: from 1 (Poisson) to 2 (gamma).
        power: f64,
    },
}

/// Under a log link, one tree may change a prediction by at most e to this power.
const MAX_LOG_STEP: f64 = 2.0;

impl Loss {
    pub(crate) fn check(self) -> Result<(), Error> {
        let (name, value, range, expected) = match self {
            Self::Squared => return Ok(()),
            Self::Asymmetric { under } => ("under", under, 1e-3..=1e3, "from 0.001 to 1,000"),
            Self::Quantile { smoothing, .. } => {
                ("smoothing", smoothing, 1e-9..=1e15, "from 1e-9 to 1e15")
            }
            Self::Tweedie { power } => ("power", power, 1.0..=2.0, "from 1 to 2"),
        };
        Error::require(range.contains(&value), name, expected, value)
    }

    pub(crate) fn check_targets(self, targets: &[f64]) -> Result<(), Error> {
        let valid = |target| !self.has_log_link() || target >= 0.0;
        check_values(targets, "the target", "0 or more under a Tweedie loss", valid)
    }

    pub(crate) fn has_log_link(self) -> bool {
        matches!(self, Self::Tweedie { .. })
    }

    /// The prediction that boosting starts from.
    pub(crate) fn start(self, targets: &[f64], mean: f64) -> f64 {
        match self {
            Self::Squared | Self::Asymmetric { .. } => mean,
            Self::Tweedie { .. } => mean.max(f64::MIN_POSITIVE),
            Self::Quantile { level, .. } => {
                let rank = (level.get() * (targets.len() - 1) as f64).round() as usize;
                *targets.to_vec().select_nth_unstable_by(rank, f64::total_cmp).1
            }
        }
    }

    /// A target relative to the start. Only then is it narrowed, so a large offset costs no digits.
    pub(crate) fn relative(self, target: f64, start: f64) -> f32 {
        (if self.has_log_link() { target / start } else { target - start }) as f32
    }

    pub(crate) fn limit_step(self, step: f64) -> f64 {
        if self.has_log_link() { step.clamp(-MAX_LOG_STEP, MAX_LOG_STEP) } else { step }
    }

    /// The loss of one prediction, as a validation set is scored.
    pub(super) fn of(self, target: f64, prediction: f64) -> f64 {
        let error = target - prediction;
        match self {
            Self::Asymmetric { under } if error > 0.0 => under * error * error,
            Self::Squared | Self::Asymmetric { .. } => error * error,
            Self::Quantile { level, .. } => (level.get() * error).max((level.get() - 1.0) * error),
            Self::Tweedie { power } => tweedie_deviance(target, prediction.max(1e-100), power),
        }
    }

    /// Writes each row's negative gradient to `pulls` and its Hessian to `weights`.
    #[inline(always)]
    pub(crate) fn derivatives(self, rows: Rows<'_>, pulls: &mut [f32], weights: &mut [f32]) {
        match self {
            Self::Squared => rows.map(pulls, weights, |target, score| (target - score, 1.0)),
            Self::Asymmetric { under } => rows.map(pulls, weights, |target, score| {
                let weight = if target > score { under as f32 } else { 1.0 };
                (weight * (target - score), weight)
            }),
            // The pinball loss has no curvature, so this is that of the parabola that touches it
            // at the current error: iteratively reweighted least squares.
            Self::Quantile { level, smoothing } => rows.map(pulls, weights, |target, score| {
                let (error, level, smoothing) =
                    (target - score, level.get() as f32, smoothing as f32);
                let slope = if error > 0.0 { level } else { 1.0 - level };
                let size = if error.abs() > smoothing { error.abs() } else { smoothing };
                let weight = 2.0 * slope * smoothing / size;
                (weight * error, weight)
            }),
            Self::Tweedie { power } => rows.map(pulls, weights, |target, score| {
                let power = power as f32;
                let observed = target * exp((1.0 - power) * score);
                let expected = exp((2.0 - power) * score);
                (observed - expected, (power - 1.0) * observed + (2.0 - power) * expected)
            }),
        }
    }
}

/// At a power of 2 the deviance of a target of 0 is infinite, so it is taken less the part that no
/// prediction changes.
fn tweedie_deviance(target: f64, mean: f64, power: f64) -> f64 {
    // The integral of x^(exponent - 1) from the mean to the target.
    let integral = |exponent: f64| match (exponent == 0.0, target == 0.0) {
        (true, true) => -libm::log(mean),
        (true, false) => libm::log(target / mean),
        (false, _) => (libm::pow(target, exponent) - libm::pow(mean, exponent)) / exponent,
    };
    let observed = if target > 0.0 { target * integral(1.0 - power) } else { 0.0 };
    2.0 * (observed - integral(2.0 - power))
}

/// The prediction that the `sum` of some trees makes of `start`.
#[inline]
pub(crate) fn prediction(start: f64, sum: f64, log_link: bool) -> f64 {
    if log_link { start * libm::exp(sum.min(100.0)) } else { start + sum }
}

/// Some rows of a fit in progress.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) targets: &'a [f32],
    pub(crate) scores: &'a [f32],
    pub(crate) importance: &'a [f32],
}

impl Rows<'_> {
    #[inline(always)]
    fn map(self, pulls: &mut [f32], weights: &mut [f32], of: impl Fn(f32, f32) -> (f32, f32)) {
        let inputs = self.targets.iter().zip(self.scores).zip(self.importance);
        for ((pull, weight), ((&target, &score), importance)) in
            pulls.iter_mut().zip(weights).zip(inputs)
        {
            let derivatives = of(target, score);
            (*pull, *weight) = (derivatives.0 * importance, derivatives.1 * importance);
        }
    }
}

/// e^x for x clamped to ±30. Unlike the platform's, it vectorises and has the same bits everywhere.
#[inline(always)]
fn exp(x: f32) -> f32 {
    const ROUND: f32 = 12_582_912.0;
    let x = x.clamp(-30.0, 30.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUND;
    let rest = x - (rounded - ROUND) * std::f32::consts::LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.into_iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_vector_exponential_agrees_with_the_platforms() {
        for step in -3_000..=3_000 {
            let x = step as f32 / 100.0;
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 3e-6, "{x}");
        }
    }
}
