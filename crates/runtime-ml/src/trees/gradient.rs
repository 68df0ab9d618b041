use std::ops::{Add, AddAssign, Sub};

/// The rows in a piece of parallel work. It is fixed so that sums have one order.
pub(crate) const CHUNK: usize = 8_192;

/// A gradient and its Hessian in fixed point, packed so that one integer addition adds both.
///
/// Integer sums are exact. So they do not depend on their order or on the threads, and a
/// histogram found by subtraction equals the one found by counting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Gradient(i64);

impl Gradient {
    #[inline(always)]
    pub(crate) fn new(pull: i32, weight: i32) -> Self {
        Self((i64::from(pull) << 32) | i64::from(weight as u32))
    }

    /// The negative gradient: the way that the rows want their prediction to move.
    #[inline(always)]
    pub(crate) fn pull(self) -> i32 {
        (self.0 >> 32) as i32
    }

    /// The Hessian, which is never negative.
    #[inline(always)]
    pub(crate) fn weight(self) -> i32 {
        self.0 as i32
    }
}

impl Add for Gradient {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl AddAssign for Gradient {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Gradient {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

/// The fixed-point units of one tree's gradients, the finest in which no sum of rows overflows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pull: f64,
    weight: f64,
}

impl Scale {
    /// The scale for rows whose pulls and weights have these sums of magnitudes.
    pub(crate) fn new(total_pull: f64, total_weight: f64) -> Self {
        // Half of the range is left for rounding. A power of two keeps unit weights exact.
        let units = |total: f64| libm::ldexp(1.0, 30 - libm::frexp(total.max(1e-200)).1);
        Self { pull: units(total_pull), weight: units(total_weight) }
    }

    #[inline(always)]
    pub(crate) fn quantise(self, pull: f32, weight: f32) -> Gradient {
        // Adding 1.5 * 2^52 leaves the nearest integer in the low bits. Unlike `as`, it vectorises.
        let round = |value: f64| (value + 6_755_399_441_055_744.0).to_bits() as i32;
        // A row that weighed nothing could pull without limit.
        let weight = round(f64::from(weight) * self.weight).max(i32::from(weight > 0.0));
        Gradient::new(round(f64::from(pull) * self.pull), weight)
    }

    #[inline(always)]
    pub(crate) fn quantise_all(self, pulls: &[f32], weights: &[f32], into: &mut [Gradient]) {
        for (gradient, (&pull, &weight)) in into.iter_mut().zip(pulls.iter().zip(weights)) {
            *gradient = self.quantise(pull, weight);
        }
    }

    /// A weight in fixed-point units.
    pub(crate) fn weight(self, weight: f64) -> f32 {
        (weight * self.weight).min(1e12) as f32
    }

    /// A split's gain in the units of the loss, from fixed-point ones.
    pub(crate) fn gain(self, gain: f32) -> f64 {
        f64::from(gain) / self.pull * self.weight / self.pull
    }

    /// The Newton step for rows with this `sum`, under an L2 penalty.
    pub(crate) fn step(self, sum: Gradient, l2: f64) -> f64 {
        let weight = f64::from(sum.weight()) / self.weight + l2;
        if weight > 0.0 { f64::from(sum.pull()) / self.pull / weight } else { 0.0 }
    }
}

/// Adds in sixteen lanes, which vectorises and gives the same bits at any vector width.
#[inline(always)]
pub(crate) fn sum_of_magnitudes(values: &[f32]) -> f64 {
    let (groups, rest) = values.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for group in groups {
        for lane in 0..16 {
            lanes[lane] += f64::from(group[lane].abs());
        }
    }
    lanes.iter().sum::<f64>() + rest.iter().map(|value| f64::from(value.abs())).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_packed_sum_gives_the_step_of_the_exact_sums(
            rows in prop::collection::vec((-1.0..3.0_f32, 0.1..2.0_f32), 1..300),
            exponent in -20..20,
        ) {
            let size = 10_f32.powi(exponent);
            let (pulls, weights): (Vec<_>, Vec<_>) = rows.iter().map(|&(p, w)| (p * size, w)).unzip();
            let scale = Scale::new(sum_of_magnitudes(&pulls), sum_of_magnitudes(&weights));
            let packed = pulls.iter().zip(&weights).map(|(&p, &w)| scale.quantise(p, w));
            let step = scale.step(packed.fold(Gradient::default(), Add::add), 5.0);
            let sum = |values: &[f32]| values.iter().map(|&v| f64::from(v)).sum::<f64>();
            let exact = sum(&pulls) / (sum(&weights) + 5.0);
            prop_assert!((step - exact).abs() <= 1e-6 * f64::from(size), "{step} {exact}");
        }
    }
}
