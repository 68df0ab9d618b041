use super::Seconds;
use super::quantile_curve::{KNOTS, MEDIAN, QuantileCurve};
use super::sum::{Moments, Sum, curve_of_sum};
use crate::Probability;

/// The most that a knot can hold.
const LONGEST: f64 = f32::MAX as f64;

/// How long a job is expected to run, or to wait, in seconds.
///
/// The figures are finite and never negative, and the bound is never below the median. They may
/// pass the job's request, as real runtimes do; a scheduler caps them.
///
/// They are figures of one distribution, which also gives any other quantile:
///
/// ```
/// use predict_core::{Probability, jobs::Forecast};
///
/// let forecast = Forecast::new(700.0, 600.0, 1_200.0).unwrap();
/// assert_eq!(forecast.quantile(Probability::P90), 1_200.0);
/// assert!(forecast.quantile(Probability::P99) > 1_200.0);
/// assert!((0.5..0.9).contains(&forecast.chance_within(900.0)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    mean: f64,
    median: f64,
    upper: f64,
    /// `None` for a point.
    level: Option<Probability>,
    /// The quantiles at [`KNOTS`]. The middle one is 0 where `median` stands for it.
    knots: [f32; KNOTS.len()],
    /// Set by [`followed_by`](Self::followed_by).
    sum: Option<Sum>,
}

impl Forecast {
    /// The levels at which [`from_quantiles`](Self::from_quantiles) takes a distribution.
    pub const LEVELS: [f64; 6] = [KNOTS[1], KNOTS[2], KNOTS[3], KNOTS[4], KNOTS[5], KNOTS[6]];

    /// A forecast with an upper bound, or `None` if a figure is not finite.
    ///
    /// A negative figure is raised to 0, and a bound below the median is raised to the median. For
    /// other quantiles, the bound is taken to be at 90% of a log-normal distribution, which is then
    /// brought as near to the mean as it can be.
    pub fn new(mean: f64, median: f64, upper: f64) -> Option<Self> {
        let point = Self::point(median).filter(|_| mean.is_finite() && upper.is_finite())?;
        let (mean, upper) = (mean.max(0.0), upper.max(point.median));
        // The normal quantiles at `LEVELS`, over that at 90%.
        let spreads = [-1.283, -0.526, 0.0, 0.409, 0.809, 1.468];
        let ratio = if point.median > 0.0 { (upper / point.median).min(1e12) } else { 1.0 };
        let quantiles = spreads.map(|spread| point.median * libm::pow(ratio, spread));
        Some(Self { mean, ..Self::fitted(mean, quantiles, (Probability::P90, upper), LONGEST) })
    }

    /// A whole distribution: its `quantiles` at [`LEVELS`](Self::LEVELS), and a `bound` at a level
    /// of one half or more. `None` if a figure is not finite.
    ///
    /// The median and the bound are kept. The other quantiles give way to them and to the mean,
    /// though none is raised past `longest`, and a mean that is still out of reach is moved.
    pub fn from_quantiles(
        mean: f64,
        quantiles: [f64; 6],
        bound: (Probability, f64),
        longest: f64,
    ) -> Option<Self> {
        let is_finite = quantiles.iter().chain([&mean, &bound.1]).all(|figure| figure.is_finite());
        let level = if bound.0 < Probability::P50 { Probability::P50 } else { bound.0 };
        is_finite.then(|| Self::fitted(mean, quantiles, (level, bound.1), longest.min(LONGEST)))
    }

    /// One figure as both mean and median, with no bound; `None` if it is not finite.
    #[inline]
    pub fn point(seconds: f64) -> Option<Self> {
        let value = seconds.max(0.0);
        let (mean, median, upper) = (value, value, value);
        let point = Self { mean, median, upper, level: None, knots: [0.0; _], sum: None };
        seconds.is_finite().then_some(point)
    }

    /// The same distribution, with its quantile at `level` standing as the
    /// [`median`](Self::median), for a caller to whom one kind of error costs more than the other.
    /// It is kept within the bound.
    #[must_use]
    pub fn leaning_to(mut self, level: Probability) -> Self {
        if level == Probability::P50 {
            if self.knots[MEDIAN] != 0.0 {
                self.median = to_millisecond(self.quantile(level)).min(self.upper);
                self.knots[MEDIAN] = 0.0;
            }
        } else if self.level.is_some() {
            let leaning = to_millisecond(self.quantile(level));
            self.knots[MEDIAN] = (self.quantile(Probability::P50) as f32).max(f32::MIN_POSITIVE);
            self.median = leaning.min(self.upper);
        }
        self
    }

    /// The time for this and then for `next`, taken as independent: a wait and a runtime give the
    /// time until the job ends. The bound is at this one's level, or else at the other's, and the
    /// median is the true one.
    ///
    /// Means add exactly, and a chain may be of any length.
    #[must_use]
    pub fn followed_by(&self, next: &Self) -> Self {
        let level = match (self.level, next.level) {
            (_, None) => return self.leaning_to(Probability::P50).later_by(next.median),
            (None, _) => return next.leaning_to(Probability::P50).later_by(self.median),
            (Some(level), _) => level,
        };
        let mean = (self.mean + next.mean).min(f64::MAX);
        let moments = self.moments().plus(next.moments());
        let curve = curve_of_sum([self.curve(), next.curve()], moments, level.get());
        let [median, upper] = [0.5, level.get()].map(|at| curve.value_at(at).min(f64::MAX));
        let sum = curve.bends.map(|bends| Sum::new(bends, moments, mean));
        Self { mean, median, upper, level: Some(level), knots: stored_knots(&curve), sum }
    }

    /// The same distribution, `elapsed` later: the time that is left gives the whole.
    #[must_use]
    pub fn after(self, elapsed: Seconds) -> Self {
        let later = self.later_by(elapsed.as_f64().max(0.0));
        let [mean, median, upper] = [later.mean, later.median, later.upper].map(to_millisecond);
        Self { mean, median, upper, ..later }
    }

    /// The same median, with the bound of `other` if that is later. The quantiles beyond the bound
    /// are then the later of the two as well, and the mean rises with them.
    #[must_use]
    pub fn with_later_bound(self, other: &Self) -> Self {
        let Some(level) = other.level.filter(|_| other.upper > self.upper) else { return self };
        let (own, later) = (self.curve(), other.curve().knots());
        let mut knots = own.knots();
        for knot in (0..KNOTS.len()).filter(|&knot| KNOTS[knot] >= level.get() && knot > MEDIAN) {
            knots[knot] = knots[knot].max(later[knot]);
        }
        let upper = other.upper.max(own.value_at(level.get()));
        let mut curve = QuantileCurve::new(knots, (level.get(), upper));
        curve.bends = own.bends;

        let moments = Moments::of(&curve);
        let mean = self.mean + (moments.mean - Moments::of(&own).mean).max(0.0);
        let mut knots = stored_knots(&curve);
        knots[MEDIAN] = self.knots[MEDIAN];
        let sum = curve.bends.map(|bends| Sum::new(bends, moments, mean));
        Self { mean, median: self.median, upper, level: Some(level), knots, sum }
    }

    /// The expected time: the figure to add up, and the one that squared error scores.
    pub const fn mean(&self) -> f64 {
        self.mean
    }

    /// The typical time: the figure to rank by, and the one that absolute error scores.
    ///
    /// A predictor that was told to fear underestimates puts a higher quantile here. The quantile
    /// at one half is always the true median.
    pub const fn median(&self) -> f64 {
        self.median
    }

    /// A time that the job stays within at the predictor's level; `None` from a point model.
    pub const fn upper(&self) -> Option<f64> {
        if self.level.is_some() { Some(self.upper) } else { None }
    }

    /// The time that the job stays within with probability `level`. A point has only one.
    pub fn quantile(&self, level: Probability) -> f64 {
        self.curve().value_at(level.get())
    }

    /// The probability that the job takes `seconds` or less.
    pub fn chance_within(&self, seconds: f64) -> f64 {
        self.curve().level_of(seconds)
    }

    fn fitted(
        mean: f64,
        quantiles: [f64; 6],
        (level, upper): (Probability, f64),
        longest: f64,
    ) -> Self {
        let [a, b, median, c, d, e] = quantiles.map(|quantile| quantile.max(0.0));
        let upper = upper.max(median);
        // Each end lies as far beyond its last quantile as that lies beyond the one before.
        let beyond =
            |last: f64, before: f64| if before > 0.0 { last * (last / before) } else { last };
        let knots = [beyond(a, b).min(a), a, b, median, c, d, e, beyond(e, d).min(longest)];
        let mut curve =
            QuantileCurve::new(knots.map(|knot| knot.min(LONGEST)), (level.get(), upper));
        curve.reach(mean, longest);
        let (mean, knots) = (to_millisecond(curve.mean()), stored_knots(&curve));
        Self { mean, median, upper, level: Some(level), knots, sum: None }
    }

    fn later_by(self, seconds: f64) -> Self {
        let [mean, median, upper] =
            [self.mean, self.median, self.upper].map(|figure| (figure + seconds).min(f64::MAX));
        if self.level.is_none() {
            return Self { mean, median, upper, ..self };
        }
        let mut knots = self.knots.map(|knot| (f64::from(knot) + seconds).min(LONGEST) as f32);
        if self.knots[MEDIAN] == 0.0 {
            knots[MEDIAN] = 0.0;
        }
        Self { mean, median, upper, knots, ..self }
    }

    fn moments(&self) -> Moments {
        self.sum.map_or_else(|| Moments::of(&self.curve()), |sum| sum.moments(self.mean))
    }

    fn curve(&self) -> QuantileCurve {
        let Some(level) = self.level else {
            return QuantileCurve::new([self.median; _], (0.5, self.median));
        };
        let mut knots = self.knots.map(f64::from);
        if knots[MEDIAN] == 0.0 {
            knots[MEDIAN] = self.median;
        }
        let mut curve = QuantileCurve::new(knots, (level.get(), self.upper));
        curve.bends = self.sum.as_ref().map(Sum::bends);
        curve
    }
}

/// The knots of a forecast whose `median` is that of `curve`.
fn stored_knots(curve: &QuantileCurve) -> [f32; KNOTS.len()] {
    let mut knots = curve.knots().map(|knot| knot.min(LONGEST) as f32);
    knots[MEDIAN] = 0.0;
    knots
}

fn to_millisecond(seconds: f64) -> f64 {
    if seconds < 1e12 { libm::round(seconds * 1e3) / 1e3 } else { seconds }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn figures_are_finite_ordered_and_not_negative() {
        let forecast = Forecast::new(-1.0, 30.0, 20.0).unwrap();
        assert_eq!((forecast.mean(), forecast.median(), forecast.upper()), (0.0, 30.0, Some(30.0)));
        assert_eq!(Forecast::point(-5.0).unwrap().median(), 0.0);
        assert_eq!(Forecast::new(1.0, f64::NAN, 2.0), None);
        assert_eq!(Forecast::point(f64::NAN), None);
    }

    #[test]
    fn a_point_is_certain() {
        let point = Forecast::point(0.1).unwrap();
        assert_eq!(
            [Probability::P50, Probability::P99].map(|level| point.quantile(level)),
            [0.1; 2]
        );
        assert_eq!([0.09, 0.1, f64::NAN].map(|time| point.chance_within(time)), [0.0, 1.0, 0.0]);
    }

    #[test]
    fn one_time_after_another_has_the_distribution_of_their_sum() {
        let quantiles = Forecast::LEVELS.map(|level| 100.0 * level);
        let even =
            Forecast::from_quantiles(47.0, quantiles, (Probability::P90, 90.0), 100.0).unwrap();
        let later = Forecast::point(1_000.0).unwrap().followed_by(&even);
        assert!(
            (later.median() - 1_050.0).abs() < 1.0
                && (later.upper().unwrap() - 1_090.0).abs() < 1.0
        );
        // Nine in ten sums of two even draws are below 155, and not below 180.
        let twice = even.followed_by(&even);
        assert!(
            (twice.upper().unwrap() - 155.0).abs() < 6.0 && (twice.mean() - 94.0).abs() < 1.0,
            "{twice:?}"
        );
    }

    #[test]
    fn the_later_of_two_bounds_is_taken() {
        let [sure, wary] =
            [20.0, 50.0].map(|upper| Forecast::new(upper / 2.0, upper / 2.0, upper).unwrap());
        let both = sure.with_later_bound(&wary);
        assert_eq!(
            (both.median(), both.upper(), wary.with_later_bound(&sure)),
            (10.0, Some(50.0), wary)
        );
    }

    #[test]
    fn leaning_changes_the_figure_and_not_the_distribution() {
        let quantiles = [1.0, 5.0, 10.0, 14.0, 17.0, 19.0];
        let even =
            Forecast::from_quantiles(10.0, quantiles, (Probability::P90, 18.0), 20.0).unwrap();
        let wary = even.leaning_to(Probability::new(0.7).unwrap());
        assert!((wary.median() - 14.0).abs() < 2.0 && wary.quantile(Probability::P50) == 10.0);
        assert_eq!(wary.chance_within(12.0), even.chance_within(12.0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn whatever_is_given_the_figures_are_of_one_distribution(
            logs in prop::array::uniform9(-3.0..12.0_f64),
            level in prop::sample::select(alloc::vec![0.6, 0.85, 0.9, 0.99]),
        ) {
            let [mean, upper, longest, quantiles @ ..] = logs.map(libm::exp);
            let level = Probability::new(level).unwrap();
            let forecast = Forecast::from_quantiles(mean, quantiles, (level, upper), longest).unwrap();
            prop_assert_eq!(forecast.quantile(Probability::P50), forecast.median());
            prop_assert_eq!(Some(forecast.quantile(level)), forecast.upper());

            let steps = (0..10_000).map(|step| Probability::new((f64::from(step) + 0.5) / 1e4).unwrap());
            let curve: alloc::vec::Vec<_> = steps.map(|level| (level.get(), forecast.quantile(level))).collect();
            let integral = curve.iter().map(|point| point.1).sum::<f64>() / 1e4;
            prop_assert!((integral - forecast.mean()).abs() < 0.01 * integral + 1e-3);
            prop_assert!(curve.is_sorted_by(|a, b| a.1 <= b.1 * (1.0 + 1e-9)));
            for &(level, value) in curve.iter().step_by(97) {
                prop_assert!(forecast.chance_within(value * (1.0 + 1e-6)) >= level - 1e-6);
                prop_assert!(forecast.chance_within(value * (1.0 - 1e-6)) <= level + 1e-6);
            }
        }
    }
}
