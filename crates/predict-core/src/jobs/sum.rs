//! The distribution of a sum of independent times.
//!
//! Two curves are convolved, and a new curve is fitted to the result. Each fit loses a little, which
//! a long chain would add up. So a sum also carries its moments, which add exactly, and once no
//! few terms dominate it, it is worked out from those alone.

use super::quantile_curve::{QuantileCurve, TOP};

/// A sum goes by its moments once its Lyapunov ratio is below this. One term has a ratio of 1 or
/// more, and that of n like terms falls as 1 / √n.
const MANY_TERMS: f64 = 0.7;
/// A bend is stored as its logarithm, in these units.
const BEND_UNIT: f64 = 1.0 / 2_048.0;

/// What a forecast of a sum keeps beside its knots, in few bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sum {
    bends: [i16; TOP],
    /// The distribution's mean less the forecast's, for terms whose stated mean is out of reach.
    mean_gap: f32,
    deviation: f32,
    skewness: f32,
    lyapunov_ratio: f32,
}

/// The figures of a distribution that add up over independent terms.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moments {
    pub(super) mean: f64,
    variance: f64,
    third: f64,
    /// The sum of the terms' absolute third moments.
    absolute_third: f64,
}

impl Sum {
    pub(super) fn new(bends: [f64; TOP], moments: Moments, stated_mean: f64) -> Self {
        let deviation = libm::sqrt(moments.variance);
        let cube = (deviation * moments.variance).max(f64::MIN_POSITIVE);
        let narrow = |figure: f64| figure.clamp(f32::MIN.into(), f32::MAX.into()) as f32;
        Self {
            bends: bends.map(|bend| libm::round(libm::log(bend) / BEND_UNIT) as i16),
            mean_gap: narrow(moments.mean - stated_mean),
            deviation: narrow(deviation),
            skewness: narrow(moments.third / cube),
            lyapunov_ratio: narrow(moments.absolute_third / cube),
        }
    }

    pub(super) fn bends(&self) -> [f64; TOP] {
        self.bends.map(|bend| libm::exp(f64::from(bend) * BEND_UNIT))
    }

    pub(super) fn moments(&self, stated_mean: f64) -> Moments {
        let deviation = f64::from(self.deviation);
        let cube = deviation * deviation * deviation;
        Moments {
            mean: stated_mean + f64::from(self.mean_gap),
            variance: deviation * deviation,
            third: f64::from(self.skewness) * cube,
            absolute_third: f64::from(self.lyapunov_ratio) * cube,
        }
    }
}

impl Moments {
    pub(super) fn of(curve: &QuantileCurve) -> Self {
        let atoms = curve.atoms();
        let mean: f64 = atoms.iter().map(|(value, share)| value * share).sum();
        let central = |of: fn(f64) -> f64| -> f64 {
            atoms.iter().map(|(value, share)| of(value - mean) * share).sum()
        };
        Self {
            mean,
            variance: central(|gap| gap * gap),
            third: central(|gap| gap * gap * gap),
            absolute_third: central(|gap| gap * gap * gap.abs()),
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            mean: self.mean + other.mean,
            variance: self.variance + other.variance,
            third: self.third + other.third,
            absolute_third: self.absolute_third + other.absolute_third,
        }
    }

    /// The chance of `value` or less under the shifted gamma distribution with these moments, in
    /// Wilson and Hilferty's approximation.
    fn level_of(self, value: f64) -> f64 {
        let deviation = libm::sqrt(self.variance);
        let (z, skewness) =
            ((value - self.mean) / deviation, self.third / self.variance / deviation);
        let root = libm::cbrt(1.0 + skewness * z / 2.0);
        let normal = 3.0 * z / (root * root + root + 1.0) + skewness / 6.0;
        libm::erfc(-normal / core::f64::consts::SQRT_2) / 2.0
    }
}

/// The curve of the sum of two `terms`, with its bound at `level`. `moments` are those of the sum.
pub(super) fn curve_of_sum(
    terms: [QuantileCurve; 2],
    moments: Moments,
    level: f64,
) -> QuantileCurve {
    let deviation = libm::sqrt(moments.variance);
    if moments.absolute_third < MANY_TERMS * deviation * moments.variance {
        let range = [(moments.mean - 5.0 * deviation).max(0.0), moments.mean + 8.0 * deviation];
        return fit(|at| invert(|value| moments.level_of(value), at, range), range, level);
    }
    // The narrower term is cut into atoms, whose steps the wider one then smooths.
    let width = |curve: &QuantileCurve| curve.value_at(0.85) - curve.value_at(0.05);
    let [first, second] = terms;
    let (wide, narrow) =
        if width(&first) < width(&second) { (second, first) } else { (first, second) };
    let atoms = narrow.atoms();
    let level_of =
        |value: f64| atoms.iter().map(|(atom, share)| share * wide.level_of(value - atom)).sum();
    let quantile = |at: f64| {
        let own = wide.value_at(at);
        invert(level_of, at, [own + narrow.values[0], own + narrow.values[TOP]])
    };
    let range = [0, TOP].map(|end| wide.values[end] + narrow.values[end]);
    with_mean(fit(quantile, range, level), moments.mean)
}

/// `curve`, bent to have this `mean`. The stretches that span the most are the least well fitted,
/// so they bend the most.
fn with_mean(curve: QuantileCurve, mean: f64) -> QuantileCurve {
    let area = |point: usize| {
        (curve.values[point + 1] - curve.values[point])
            * (curve.levels[point + 1] - curve.levels[point])
    };
    let largest = (0..TOP).map(area).fold(f64::MIN_POSITIVE, f64::max);
    let raised = |by: f64| {
        let mut raised = curve;
        for (point, bend) in raised.bends.iter_mut().flatten().enumerate() {
            *bend *= libm::exp(-by * area(point) / largest);
        }
        raised
    };
    raised(invert(|by| Moments::of(&raised(by)).mean / mean, 1.0, [-4.0, 4.0]))
}

/// The curve that meets `quantile` at each point and in the middle of each stretch, within `range`.
fn fit(quantile: impl Fn(f64) -> f64, range: [f64; 2], bound_level: f64) -> QuantileCurve {
    let mut curve = QuantileCurve::new([0.0; _], (bound_level, 0.0));
    let levels = curve.levels;
    let middles: [f64; TOP] =
        core::array::from_fn(|point| quantile(levels[point].midpoint(levels[point + 1])));
    for (point, &level) in (1..).zip(&levels[1..TOP]) {
        curve.values[point] = quantile(level).max(curve.values[point - 1]);
    }
    // Each end is where its stretch leads, if that also meets the quantile nine tenths along it.
    for (end, inner, middle, extreme) in
        [(0, 1, middles[0], range[0]), (TOP, TOP - 1, middles[TOP - 1], range[1])]
    {
        let from = curve.values[inner];
        let outer = quantile(0.1 * levels[inner] + 0.9 * levels[end]);
        // Along a bent stretch, the way divided by the rise is linear in the way.
        let at_end = 1.25 * 0.9 / (outer - from).abs() - 0.25 * 0.5 / (middle - from).abs();
        let reach = (1.0 / at_end.max(0.0)).min(4.0 * (outer - from).abs());
        let reach = reach.min((extreme - from).abs());
        curve.values[end] = if end == 0 { from - reach } else { from + reach };
    }
    curve.bends = Some(core::array::from_fn(|point| {
        let (low, high) = (curve.values[point], curve.values[point + 1]);
        let risen = if high > low { (middles[point] - low) / (high - low) } else { 0.5 };
        1.0 / risen.clamp(1e-6, 1.0 - 1e-6) - 1.0
    }));
    curve
}

/// The value in `range` at which the rising `level_of` reaches `level`, by the Illinois method.
fn invert(level_of: impl Fn(f64) -> f64, level: f64, [mut low, mut high]: [f64; 2]) -> f64 {
    let (mut below, mut above) = (level - level_of(low), level_of(high) - level);
    if below <= 0.0 || above <= 0.0 {
        return if below <= 0.0 { low } else { high };
    }
    let mut last_miss = 0.0;
    for _ in 0..100 {
        let value = low + (high - low) * below / (below + above);
        let miss = level_of(value) - level;
        if miss.abs() < 1e-7 || high - low < 1e-9 * high {
            return value;
        }
        // An end that stays twice running counts for half, so that it cannot stall the search.
        let kept = if miss * last_miss > 0.0 { 0.5 } else { 1.0 };
        if miss < 0.0 {
            (low, below, above) = (value, -miss, above * kept);
        } else {
            (high, above, below) = (value, miss, below * kept);
        }
        last_miss = miss;
    }
    high
}
