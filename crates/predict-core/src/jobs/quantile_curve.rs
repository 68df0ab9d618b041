//! A distribution given by some of its quantiles and its mean.
//!
//! Between two known quantiles the curve is a power of the way from one level to the next. One
//! exponent serves every stretch, and is the one that gives the curve its mean.

/// The most points of a curve: seven quantiles, a bound, and the two ends.
const MOST: usize = 10;
/// The `bend` that a curve gets where its top is free to move. A logarithmic one is about this.
const USUAL_BEND: f64 = 0.4;
/// Beyond these a stretch would be nearly a step.
const BENDS: (f64, f64) = (0.1, 0.9);

#[derive(Clone, Copy, Debug)]
pub(super) struct QuantileCurve {
    /// Levels from 0 to 1 with their values, both ascending.
    points: [(f64, f64); MOST],
    count: usize,
}

impl QuantileCurve {
    /// A curve through up to eight ascending `quantiles`. It begins as far below the first as that
    /// is below the second, and ends at `top`.
    pub(super) fn through(quantiles: impl Iterator<Item = (f64, f64)>, top: f64) -> Self {
        let mut curve = Self { points: [(0.0, 0.0); MOST], count: 1 };
        for (level, value) in quantiles.take(MOST - 2).chain([(1.0, top)]) {
            curve.points[curve.count] = (level, value.max(curve.points[curve.count - 1].1));
            curve.count += 1;
        }
        let (first, second) = (curve.points[1].1, curve.points[2].1);
        curve.points[0].1 = if second > 0.0 { first * (first / second) } else { 0.0 };
        curve
    }

    /// The top, up to `longest`, that brings the curve nearest to having this `mean`.
    pub(super) fn top_for(&self, mean: f64, longest: f64) -> f64 {
        let ((level, last), (_, top)) = (self.points[self.count - 2], self.points[self.count - 1]);
        let (floor, rise) = self.areas();
        let lacking = mean - floor - USUAL_BEND * rise;
        (top + lacking / (USUAL_BEND * (1.0 - level))).min(longest).max(last)
    }

    /// The nearest to `mean` that the curve can have.
    pub(super) fn possible_mean(&self, mean: f64) -> f64 {
        let (floor, rise) = self.areas();
        mean.max(floor + BENDS.0 * rise).min(floor + BENDS.1 * rise)
    }

    pub(super) fn value_at(&self, level: f64, mean: f64) -> f64 {
        let stretch = self.stretches().find(|(_, (end, _))| level <= *end);
        stretch.map_or(self.points[self.count - 1].1, |((start, low), (end, high))| {
            let left = 1.0 - libm::pow((level - start) / (end - start), self.exponent(mean));
            high - left * (high - low)
        })
    }

    pub(super) fn level_of(&self, value: f64, mean: f64) -> f64 {
        match self.stretches().find(|(_, (_, high))| value < *high) {
            None => 1.0,
            Some(((start, low), _)) if value <= low => start,
            Some(((start, low), (end, high))) => {
                let way = libm::pow((value - low) / (high - low), self.exponent(mean).recip());
                start + way * (end - start)
            }
        }
    }

    fn stretches(&self) -> impl Iterator<Item = ((f64, f64), (f64, f64))> {
        self.points[..self.count].windows(2).map(|pair| (pair[0], pair[1]))
    }

    /// The mean if each stretch stayed at its low end, and how much more if at its high end.
    fn areas(&self) -> (f64, f64) {
        self.stretches().fold((0.0, 0.0), |(floor, rise), ((start, low), (end, high))| {
            (floor + (end - start) * low, rise + (end - start) * (high - low))
        })
    }

    /// The *bend* is the share of a stretch's rise that lies under the curve: 1 / (exponent + 1).
    fn exponent(&self, mean: f64) -> f64 {
        let (floor, rise) = self.areas();
        let bend = if rise > 0.0 { (mean - floor) / rise } else { USUAL_BEND };
        bend.max(BENDS.0).min(BENDS.1).recip() - 1.0
    }
}
