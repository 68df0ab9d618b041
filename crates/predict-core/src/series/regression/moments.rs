/// The means and centred sums of a set of points, which fix their least-squares line.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Moments {
    pub(super) count: f64,
    mean_time: f64,
    mean_value: f64,
    time_squares: f64,
    products: f64,
}

impl Moments {
    pub(super) const NONE: Self =
        Self { count: 0.0, mean_time: 0.0, mean_value: 0.0, time_squares: 0.0, products: 0.0 };

    #[inline]
    pub(super) fn point(time: f64, value: f64) -> Self {
        Self { count: 1.0, mean_time: time, mean_value: value, ..Self::NONE }
    }

    /// The pairwise update of Chan, Golub and LeVeque, which subtracts no large sums.
    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        if other.count == 0.0 {
            return self;
        }
        let count = self.count + other.count;
        let share = other.count / count;
        let time_shift = other.mean_time - self.mean_time;
        let value_shift = other.mean_value - self.mean_value;
        let weighted_shift = self.count * share * time_shift;
        Self {
            count,
            mean_time: self.mean_time + share * time_shift,
            mean_value: self.mean_value + share * value_shift,
            time_squares: self.time_squares + other.time_squares + weighted_shift * time_shift,
            products: self.products + other.products + weighted_shift * value_shift,
        }
    }

    /// The line's value at `time`. Points that share one time give a level line.
    #[inline]
    pub(super) fn line_at(&self, time: f64) -> f64 {
        let slope = if self.time_squares > 0.0 { self.products / self.time_squares } else { 0.0 };
        self.mean_value + slope * (time - self.mean_time)
    }

    #[cfg(feature = "serde")]
    pub(super) fn is_consistent(&self) -> bool {
        use crate::series::saved::{is_energy, is_level};

        [self.count, self.mean_time, self.mean_value].into_iter().all(is_level)
            && self.count >= 0.0
            && is_energy(self.time_squares)
            && self.products.is_finite()
    }
}
