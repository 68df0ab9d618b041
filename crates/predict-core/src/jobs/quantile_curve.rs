//! A distribution as a curve through some of its quantiles.

/// The levels of a curve's points, beside that of its bound.
pub(super) const KNOTS: [f64; 8] = [0.0, 0.05, 0.25, 0.5, 0.7, 0.85, 0.97, 1.0];
pub(super) const MEDIAN: usize = 3;
const TOP: usize = KNOTS.len();
/// Below the median lie jobs that fail early, whose times spread over orders of magnitude. So
/// there the curve rises as this power of the way from one point to the next, and above in lines.
const LOW_POWER: f64 = 2.5;

/// The furthest that points go towards their lower ends, to bring the mean down.
const MOST_LOWERED: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(super) struct QuantileCurve {
    levels: [f64; TOP + 1],
    /// Ascending.
    values: [f64; TOP + 1],
    /// Which point is the bound.
    bound: usize,
}

impl QuantileCurve {
    /// A curve through `knots` and a bound, which is above the median. Knots that are out of order
    /// give way to those two.
    pub(super) fn new(knots: [f64; TOP], (level, upper): (f64, f64)) -> Self {
        let bound = KNOTS.partition_point(|&knot| knot < level).max(MEDIAN + 1);
        let (mut levels, mut values) = ([level; TOP + 1], [upper; TOP + 1]);
        let mut floor = 0.0_f64;
        for (knot, value) in knots.into_iter().enumerate() {
            let (point, ceiling) = match knot {
                ..=MEDIAN => (knot, knots[MEDIAN].min(upper)),
                _ if knot < bound => (knot, upper),
                _ => (knot + 1, f64::INFINITY),
            };
            floor = value.max(if knot < bound { floor } else { floor.max(upper) }).min(ceiling);
            (levels[point], values[point]) = (KNOTS[knot], floor);
        }
        Self { levels, values, bound }
    }

    pub(super) fn knots(&self) -> [f64; TOP] {
        core::array::from_fn(|knot| self.values[knot + usize::from(knot >= self.bound)])
    }

    pub(super) fn mean(&self) -> f64 {
        let area = |point: usize| {
            let (low, high) = (self.values[point], self.values[point + 1]);
            (self.levels[point + 1] - self.levels[point])
                * (low + (high - low) / (power(point) + 1.0))
        };
        (0..TOP).map(area).sum()
    }

    /// Brings the mean towards `mean`, with the same median and bound and with no point raised past
    /// `longest`. The top rises first, since least is known of it.
    pub(super) fn reach(&mut self, mean: f64, longest: f64) {
        let (median, upper, bound) = (self.values[MEDIAN], self.values[self.bound], self.bound);
        let ends = |low: f64, middle: f64, tail: f64| {
            core::array::from_fn(|point| match point {
                ..MEDIAN => low,
                MEDIAN => median,
                _ if point < bound => middle,
                _ if point == bound => upper,
                _ => tail,
            })
        };
        if mean > self.mean() {
            let mut raised = self.values;
            raised[TOP] = longest.max(raised[TOP]);
            self.shift(raised, mean, 1.0);
            self.shift(ends(median, upper, self.values[TOP]), mean, 1.0);
        } else {
            self.shift(ends(0.0, median, upper), mean, MOST_LOWERED);
        }
    }

    pub(super) fn value_at(&self, level: f64) -> f64 {
        let point = self.levels[1..TOP].partition_point(|&end| end < level);
        let way = (level - self.levels[point]) / (self.levels[point + 1] - self.levels[point]);
        let (low, high) = (self.values[point], self.values[point + 1]);
        high - (1.0 - libm::pow(way, power(point))) * (high - low)
    }

    pub(super) fn level_of(&self, value: f64) -> f64 {
        match self.values.partition_point(|&known| known <= value).checked_sub(1) {
            None => 0.0,
            Some(TOP) => 1.0,
            Some(point) => {
                let risen =
                    (value - self.values[point]) / (self.values[point + 1] - self.values[point]);
                let way = libm::pow(risen, power(point).recip());
                self.levels[point] + way * (self.levels[point + 1] - self.levels[point])
            }
        }
    }

    /// Moves every point the same share of the way to its end: that which gives this `mean`, or `most`.
    fn shift(&mut self, ends: [f64; TOP + 1], mean: f64, most: f64) {
        let change = Self { values: ends, ..*self }.mean() - self.mean();
        let share =
            if change == 0.0 { 0.0 } else { ((mean - self.mean()) / change).clamp(0.0, most) };
        self.values.iter_mut().zip(ends).for_each(|(value, end)| *value += share * (end - *value));
    }
}

/// Of the stretch that begins at `point`.
fn power(point: usize) -> f64 {
    if point < MEDIAN { LOW_POWER } else { 1.0 }
}
