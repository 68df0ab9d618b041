//! A distribution as a curve through some of its quantiles.

/// The levels of a curve's points, beside that of its bound.
pub(super) const KNOTS: [f64; 8] = [0.0, 0.05, 0.25, 0.5, 0.7, 0.85, 0.97, 1.0];
pub(super) const MEDIAN: usize = 3;
pub(super) const TOP: usize = KNOTS.len();
/// Below the median lie jobs that fail early, whose times spread over orders of magnitude. So
/// there the curve rises as this power of the way from one point to the next, and above in lines.
const LOW_POWER: f64 = 2.5;

/// The furthest that points go towards their lower ends, to bring the mean down.
const MOST_LOWERED: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(super) struct QuantileCurve {
    pub(super) levels: [f64; TOP + 1],
    /// Ascending.
    pub(super) values: [f64; TOP + 1],
    /// For a curve that was fitted to a known distribution: how each stretch bends. At `k`, it has
    /// made 1 / (1 + k) of its rise at its middle level.
    pub(super) bends: Option<[f64; TOP]>,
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
        Self { levels, values, bends: None, bound }
    }

    pub(super) fn knots(&self) -> [f64; TOP] {
        core::array::from_fn(|knot| self.values[knot + usize::from(knot >= self.bound)])
    }

    /// The mean of a curve that has no `bends`.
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
        high - (1.0 - self.rise(point, way)) * (high - low)
    }

    pub(super) fn level_of(&self, value: f64) -> f64 {
        match self.values.partition_point(|&known| known <= value).checked_sub(1) {
            None => 0.0,
            Some(TOP) => 1.0,
            Some(point) => {
                let risen =
                    (value - self.values[point]) / (self.values[point + 1] - self.values[point]);
                let way = match self.bends {
                    Some(bends) => bent(risen, bends[point].recip()),
                    None if point < MEDIAN => libm::pow(risen, LOW_POWER.recip()),
                    None => risen,
                };
                self.levels[point] + way * (self.levels[point + 1] - self.levels[point])
            }
        }
    }

    /// 32 values with their probabilities, which stand for the curve in an integral.
    pub(super) fn atoms(&self) -> [(f64, f64); 4 * TOP] {
        // The four-point Gauss-Legendre rule, on each stretch.
        const WAYS: [f64; 4] = [0.069_431_844_2, 0.330_009_478_2, 0.669_990_521_8, 0.930_568_155_8];
        const SHARES: [f64; 4] =
            [0.173_927_422_6, 0.326_072_577_4, 0.326_072_577_4, 0.173_927_422_6];
        core::array::from_fn(|atom| {
            let point = atom / 4;
            let (low, high) = (self.values[point], self.values[point + 1]);
            let value = low + self.rise(point, WAYS[atom % 4]) * (high - low);
            (value, SHARES[atom % 4] * (self.levels[point + 1] - self.levels[point]))
        })
    }

    /// The share of its rise that the stretch from `point` has made, this share of the `way` along.
    fn rise(&self, point: usize, way: f64) -> f64 {
        match self.bends {
            Some(bends) => bent(way, bends[point]),
            None => libm::pow(way, power(point)),
        }
    }

    /// Moves every point the same share of the way to its end. The share is the one that gives
    /// this `mean`, but no more than `most`.
    fn shift(&mut self, ends: [f64; TOP + 1], mean: f64, most: f64) {
        let change = Self { values: ends, ..*self }.mean() - self.mean();
        let share =
            if change == 0.0 { 0.0 } else { ((mean - self.mean()) / change).clamp(0.0, most) };
        self.values.iter_mut().zip(ends).for_each(|(value, end)| *value += share * (end - *value));
    }
}

fn bent(way: f64, bend: f64) -> f64 {
    way / (way + bend * (1.0 - way))
}

/// The power at which the stretch that begins at `point` rises.
fn power(point: usize) -> f64 {
    if point < MEDIAN { LOW_POWER } else { 1.0 }
}
