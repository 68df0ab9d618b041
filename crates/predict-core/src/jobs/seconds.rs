use core::fmt;
use core::num::NonZeroU64;
use core::ops::{Add, AddAssign, Mul, Sub};

/// A time on a log's clock, or a length of time, exact to the millisecond.
///
/// It is an integer inside, so times order and compare exactly. The operators saturate, and
/// [`Seconds::NEVER`] plus any length is still `NEVER`; use [`checked_add`](Self::checked_add)
/// where overflow is an error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "Millis", into = "Millis"))]
// Offset by 2^63, which keeps the order and leaves 0 for `None`: an `Option` costs a log no bytes.
pub struct Seconds(NonZeroU64);

const OFFSET: u64 = 1 << 63;

impl Seconds {
    /// No time, or the origin of the clock.
    pub const ZERO: Self = Self::from_millis(0);
    /// A millisecond, which is the shortest time that there is.
    pub const TICK: Self = Self::from_millis(1);
    /// One second.
    pub const ONE: Self = Self::new(1);
    /// One minute.
    pub const MINUTE: Self = Self::new(60);
    /// One hour.
    pub const HOUR: Self = Self::new(3_600);
    /// One day.
    pub const DAY: Self = Self::new(86_400);
    /// Later than any time and longer than any length.
    pub const NEVER: Self = Self::from_millis(i64::MAX);

    /// A whole number of seconds.
    #[inline]
    pub const fn new(seconds: i64) -> Self {
        Self::from_millis(seconds.saturating_mul(1_000))
    }

    /// A whole number of milliseconds.
    #[inline]
    pub const fn from_millis(millis: i64) -> Self {
        match NonZeroU64::new(millis as u64 ^ OFFSET) {
            Some(offset) => Self(offset),
            None => Self(NonZeroU64::MIN),
        }
    }

    /// The nearest millisecond to `seconds`, or `None` if that is not finite or does not fit.
    pub fn from_f64(seconds: f64) -> Option<Self> {
        let millis = libm::round(seconds * 1e3);
        (millis.abs() < i64::MAX as f64).then_some(Self::from_millis(millis as i64))
    }

    /// The number of milliseconds.
    #[inline]
    pub const fn as_millis(self) -> i64 {
        (self.0.get() ^ OFFSET) as i64
    }

    /// The number of whole seconds, rounded down.
    #[inline]
    pub const fn whole(self) -> i64 {
        self.as_millis().div_euclid(1_000)
    }

    /// The number of seconds.
    #[inline]
    pub const fn as_f64(self) -> f64 {
        self.as_millis() as f64 / 1e3
    }

    /// The sum, or `None` if it would overflow or reach [`Seconds::NEVER`].
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.as_millis()
            .checked_add(other.as_millis())
            .map(Self::from_millis)
            .filter(|&sum| sum != Self::NEVER)
    }
}

impl Default for Seconds {
    #[inline]
    fn default() -> Self {
        Self::ZERO
    }
}

impl Add for Seconds {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::from_millis(self.as_millis().saturating_add(other.as_millis()))
    }
}

impl AddAssign for Seconds {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Seconds {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::from_millis(self.as_millis().saturating_sub(other.as_millis()))
    }
}

impl Mul<i64> for Seconds {
    type Output = Self;

    #[inline]
    fn mul(self, factor: i64) -> Self {
        Self::from_millis(self.as_millis().saturating_mul(factor))
    }
}

/// Prints a bare number of seconds, with only the decimals that it needs.
impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.as_millis() % 1_000 == 0 { self.whole().fmt(f) } else { self.as_f64().fmt(f) }
    }
}

impl fmt::Debug for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::NEVER { f.write_str("never") } else { write!(f, "{self} s") }
    }
}

#[cfg(feature = "serde")]
#[derive(serde::Serialize, serde::Deserialize)]
struct Millis(i64);

#[cfg(feature = "serde")]
impl From<Millis> for Seconds {
    fn from(millis: Millis) -> Self {
        Self::from_millis(millis.0)
    }
}

#[cfg(feature = "serde")]
impl From<Seconds> for Millis {
    fn from(seconds: Seconds) -> Self {
        Self(seconds.as_millis())
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;

    use super::*;

    #[test]
    fn fractions_are_kept_and_printed_as_they_came() {
        assert_eq!(Seconds::from_f64(120.25).unwrap().to_string(), "120.25");
        assert_eq!(Seconds::from_f64(50.0).unwrap().to_string(), "50");
    }

    #[test]
    fn order_holds_across_zero() {
        assert!(
            [i64::MIN, -1, 0, 1, i64::MAX].map(Seconds::from_millis).is_sorted_by(|a, b| a < b)
        );
    }

    #[test]
    fn what_does_not_fit_is_refused_or_saturates() {
        for seconds in [f64::NAN, f64::INFINITY, 1e17, -1e17] {
            assert_eq!(Seconds::from_f64(seconds), None);
        }
        assert_eq!(Seconds::NEVER + Seconds::DAY, Seconds::NEVER);
        assert_eq!(Seconds::from_millis(i64::MAX - 1).checked_add(Seconds::ONE), None);
    }
}
