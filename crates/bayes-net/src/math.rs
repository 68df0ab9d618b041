//! Small numerical helpers. Transcendental functions come from `libm`, so they are the same on
//! every platform.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

pub(crate) use libm::{exp, log as ln};

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

pub(crate) fn normal_ln_density(value: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((value - mean).powi(2) / variance + ln(TAU * variance))
}

/// The chance that a normal variable is above `value`. A deviation of 0 is a point.
pub(crate) fn normal_above(value: f64, mean: f64, sd: f64) -> f64 {
    if sd > 0.0 {
        0.5 * libm::erfc((value - mean) / sd * FRAC_1_SQRT_2)
    } else {
        f64::from(mean > value)
    }
}

/// The chance that a normal variable is within `reach` of `value`, taken from the tail that keeps
/// its precision.
pub(crate) fn normal_near(value: f64, reach: f64, mean: f64, sd: f64) -> f64 {
    let distance = (value - mean).abs();
    normal_above(distance - reach, 0.0, sd) - normal_above(distance + reach, 0.0, sd)
}

/// `ln(exp(a) + exp(b))`.
pub(crate) fn ln_add(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    if low == f64::NEG_INFINITY { high } else { high + libm::log1p(exp(low - high)) }
}

/// Divides `weights` by their sum, if it is above 0, and returns the sum.
pub(crate) fn normalise(weights: &mut [f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    if total > 0.0 {
        weights.iter_mut().for_each(|weight| *weight /= total);
    }
    total
}

/// Turns logarithms of weights into weights that sum to 1. False if every weight is 0.
pub(crate) fn normalise_ln(weights: &mut [f64]) -> bool {
    let largest = weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    weights.iter_mut().for_each(|weight| *weight = exp(*weight - largest));
    normalise(weights) > 0.0
}

/// Whether two numbers differ by no more than floating-point rounding could explain.
pub(crate) fn same(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs())
}
