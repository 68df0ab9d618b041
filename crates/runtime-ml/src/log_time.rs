//! Times span nine orders of magnitude, so all learning is of their logarithms.

use predict_core::jobs::Seconds;

/// The clock's tick, which any shorter time counts as.
const SHORTEST: f32 = 0.001;

/// A *log time*: ln(seconds), for a millisecond or more.
pub(crate) fn log_time(time: Seconds) -> f32 {
    log_seconds(time.as_f64() as f32)
}

pub(crate) fn log_seconds(seconds: f32) -> f32 {
    libm::logf(seconds.max(SHORTEST))
}

/// The seconds of a log time, to five figures, which undoes the rounding of the logarithm. The
/// last figure is a millisecond at the finest, and a second at the coarsest.
pub(crate) fn seconds(log: f32) -> f64 {
    let seconds = libm::exp(log.into());
    let ticks = match seconds {
        ..1e2 => 1e3,
        ..1e3 => 1e2,
        ..1e4 => 1e1,
        _ => 1.0,
    };
    (libm::round(seconds * ticks) / ticks).clamp(0.001, 1e12)
}

/// Whether a number from a file can be one.
#[cfg(feature = "serde")]
pub(crate) fn is_log_time(value: f32) -> bool {
    (-7.0..40.0).contains(&value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_comes_back_from_its_logarithm() {
        for millis in [1, 20, 999, 59_999, 600_000, 3_600_000, 86_400_000, 604_800_000] {
            let time = Seconds::from_millis(millis);
            assert_eq!(seconds(log_time(time)), time.as_f64());
        }
    }
}
