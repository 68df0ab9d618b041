use crate::gaussian::Moments;
use crate::math::{exp, ln};

/// The most segments in the middle of a distribution. The tails get finer ones.
const MOST_SEGMENTS: usize = 128;
/// How many of the most extreme values set the length of a tail.
const TAIL_VALUES: usize = 8;

/// A continuous distribution that follows a sample: straight lines between its quantiles, with
/// exponential tails.
///
/// The tails give a value outside the range seen a density, so that an incident is unlikely, not
/// impossible.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct BinShape {
    /// Increasing. A single knot is a constant.
    knots: Vec<f64>,
    /// The probability below each knot.
    levels: Vec<f64>,
    /// The mean length of the lower tail and of the upper.
    tails: [f64; 2],
}

impl BinShape {
    /// `sorted` must not be empty.
    pub(crate) fn learn(sorted: &[f64]) -> Self {
        let values = untied(sorted);
        let (count, last) = (values.len(), values.len() - 1);
        let widest = count / count.isqrt().min(MOST_SEGMENTS);
        let (mut knots, mut levels) = (Vec::new(), Vec::new());
        let mut at = 0;
        while at < count {
            if knots.last().is_none_or(|&below| values[at] > below) {
                knots.push(values[at]);
                levels.push((at as f64 + 0.5) / count as f64);
            }
            at += (at.min(last - at) / 3).clamp(1, widest);
        }
        let extreme = TAIL_VALUES.min(count / 2);
        let excess = |outer: &[f64], inner: f64| {
            let mean = outer.iter().map(|value| (value - inner).abs()).sum::<f64>()
                / extreme.max(1) as f64;
            mean.max(1e-9 * (values[last] - values[0]))
        };
        let lower = excess(&values[..extreme], values[extreme]);
        // Times that were all positive should all but never be drawn negative.
        let lower = if values[0] > 0.0 { lower.min(values[0] / 8.0) } else { lower };
        Self {
            knots,
            levels,
            tails: [lower, excess(&values[count - extreme..], values[last - extreme])],
        }
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.knots.len() == 1
    }

    /// The probability below `value`.
    pub(crate) fn level(&self, value: f64) -> f64 {
        let Self { knots, levels, tails } = self;
        match knots.partition_point(|&knot| knot <= value) {
            above if self.is_constant() => above as f64,
            0 => levels[0] * exp((value - knots[0]) / tails[0]),
            above if above == knots.len() => {
                1.0 - (1.0 - levels[above - 1]) * exp((knots[above - 1] - value) / tails[1])
            }
            above => interpolate(value, &knots[above - 1..], &levels[above - 1..]),
        }
    }

    /// The inverse of `level`.
    pub(crate) fn quantile(&self, level: f64) -> f64 {
        let Self { knots, levels, tails } = self;
        let level = level.clamp(f64::EPSILON, 1.0 - f64::EPSILON);
        match levels.partition_point(|&below| below <= level) {
            _ if self.is_constant() => knots[0],
            0 => knots[0] + tails[0] * ln(level / levels[0]),
            above if above == knots.len() => {
                knots[above - 1] - tails[1] * ln((1.0 - level) / (1.0 - levels[above - 1]))
            }
            above => interpolate(level, &levels[above - 1..], &knots[above - 1..]),
        }
    }

    /// A constant has no density, so it must not be asked.
    pub(crate) fn ln_density(&self, value: f64) -> f64 {
        let Self { knots, levels, tails } = self;
        match knots.partition_point(|&knot| knot <= value) {
            0 => ln(levels[0] / tails[0]) + (value - knots[0]) / tails[0],
            above if above == knots.len() => {
                ln((1.0 - levels[above - 1]) / tails[1]) + (knots[above - 1] - value) / tails[1]
            }
            above => ln((levels[above] - levels[above - 1]) / (knots[above] - knots[above - 1])),
        }
    }

    #[cfg(feature = "serde")]
    pub(crate) fn is_valid(&self) -> bool {
        !self.knots.is_empty()
            && self.knots.len() == self.levels.len()
            && super::increases(&self.knots)
            && super::increases(&[&[0.0], &self.levels[..], &[1.0]].concat())
            && (self.is_constant() || self.tails.iter().all(|&tail| tail > 0.0 && tail.is_finite()))
    }
}

fn interpolate(at: f64, from: &[f64], to: &[f64]) -> f64 {
    to[0] + (to[1] - to[0]) * (at - from[0]) / (from[1] - from[0])
}

/// Spreads equal values, which rounding makes, evenly over a narrow range around them.
fn untied(sorted: &[f64]) -> Vec<f64> {
    let gaps = sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
    let width = gaps.fold(0.25 * Moments::of(&[sorted]).variance(0).sqrt(), f64::min);
    let spread = |run: &[f64]| {
        let (value, count) = (run[0], run.len());
        (0..count).map(move |at| value + width * ((at as f64 + 0.5) / count as f64 - 0.5))
    };
    sorted.chunk_by(|a, b| a == b).flat_map(spread).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn level_inverts_quantile_and_density_is_its_slope(
            mut sample in prop::collection::vec(0..40_u8, 1..300),
            level in 1e-4..0.9999,
        ) {
            sample.push(41);
            sample.sort_unstable();
            let shape = BinShape::learn(&sample.into_iter().map(f64::from).collect::<Vec<_>>());
            let value = shape.quantile(level);
            prop_assert!((shape.level(value) - level).abs() < 1e-9);
            let slope = (shape.level(value + 1e-7) - shape.level(value)) / 1e-7;
            prop_assert!((slope.ln() - shape.ln_density(value)).abs() < 1e-2);
        }
    }
}
