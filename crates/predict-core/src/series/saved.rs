//! Checks that a loaded state is one that a predictor could have reached.

use serde::{Deserialize, Deserializer, de};

use super::{Error, MAX_MAGNITUDE};

/// Whether `value` could be a level, a forecast or an error. A trend can carry these past the
/// largest observation, but not so far that their squares overflow.
pub(crate) fn is_level(value: f64) -> bool {
    value.abs() <= MAX_MAGNITUDE * 1e15
}

/// Loads a `T`, and refuses it with `problem` unless it passes `test`.
pub(crate) fn checked<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
    problem: &'static str,
    test: impl FnOnce(&T) -> bool,
) -> Result<T, D::Error> {
    let value = T::deserialize(deserializer)?;
    if test(&value) { Ok(value) } else { Err(de::Error::custom(Error::DamagedState(problem))) }
}

pub(crate) fn level<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    checked(deserializer, "a level is out of range", |level: &Option<f64>| {
        level.is_none_or(is_level)
    })
}

pub(crate) fn rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    checked(deserializer, "a rate is not above 0 and at most 1", |&rate| rate > 0.0 && rate <= 1.0)
}

/// Whether `value` could be a sum of squares.
pub(crate) fn is_energy(value: f64) -> bool {
    value >= 0.0 && value.is_finite()
}

/// State whose parts must agree with each other.
pub(crate) trait Consistent {
    /// What to say when they do not.
    const PROBLEM: &'static str;

    fn is_consistent(&self) -> bool;
}

pub(crate) fn consistent<'de, D: Deserializer<'de>, T: Deserialize<'de> + Consistent>(
    deserializer: D,
) -> Result<T, D::Error> {
    checked(deserializer, T::PROBLEM, T::is_consistent)
}

pub(crate) fn period<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    checked(deserializer, "a period is out of range", |period: &Option<f64>| {
        period.is_none_or(|seconds| seconds > 0.0 && is_level(seconds))
    })
}
