//! A Kalman filter for what a curve leaves unexplained: noise, a random walk, a wandering pace.
//!
//! Its gains do not depend on the values, so one set serves the series and every curve.

use alloc::vec::Vec;

use super::points::Point;

/// Variances over one block, as multiples of a scale that is fitted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Disturbance {
    pub(super) noise: f64,
    pub(super) walk: f64,
    pub(super) wander: f64,
    /// The blocks in which a change of pace fades to 1/e.
    pub(super) memory: f64,
}

/// A level, and its change in one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Motion {
    pub(super) level: f64,
    pub(super) pace: f64,
}

/// The covariance of a [`Motion`].
#[derive(Clone, Copy, Debug)]
struct Doubt {
    level: f64,
    both: f64,
    pace: f64,
}

/// What a length of time does to a pace: how far it carries the level, and what share remains.
#[derive(Clone, Copy, Debug)]
struct Carry {
    distance: f64,
    kept: f64,
}

impl Disturbance {
    fn advance(&self, doubt: Doubt, time: f64) -> (Carry, Doubt) {
        let (memory, ratio) = (self.memory, time / self.memory);
        let lost = -libm::expm1(-ratio);
        let (distance, kept) = (memory * lost, 1.0 - lost);
        // The exact form cancels to nothing over short times.
        let spread = if ratio < 1e-3 {
            time * time * time / 3.0
        } else {
            memory * memory * memory * (ratio - lost - 0.5 * lost * lost)
        };
        let carried = doubt.level + distance * (2.0 * doubt.both + distance * doubt.pace);
        let doubt = Doubt {
            level: carried + self.walk * time + self.wander * spread,
            both: kept * (doubt.both + distance * doubt.pace)
                + 0.5 * self.wander * distance * distance,
            pace: kept * kept * doubt.pace + 0.5 * self.wander * distance * (1.0 + kept),
        };
        (Carry { distance, kept }, doubt)
    }
}

#[derive(Clone, Copy, Debug)]
struct Gain {
    carry: Carry,
    level: f64,
    pace: f64,
    /// One over the standard deviation of the error.
    precision: f64,
}

#[derive(Debug)]
pub(super) struct Filter {
    pub(super) disturbance: Disturbance,
    /// For each block after the first.
    gains: Vec<Gain>,
    last_doubt: Doubt,
    /// The part of the log-likelihood that does not depend on the values.
    pub(super) ln_precision: f64,
}

impl Filter {
    /// The times and weights of the `blocks` are in units of a usual block's.
    pub(super) fn new(disturbance: Disturbance, blocks: &[Point]) -> Self {
        let Disturbance { noise, wander, memory, .. } = disturbance;
        let mut doubt =
            Doubt { level: noise / blocks[0].weight, both: 0.0, pace: 0.5 * wander * memory };
        let (mut gains, mut ln_precision) = (Vec::with_capacity(blocks.len()), 0.0);
        for [before, block] in blocks.array_windows() {
            let (carry, ahead) = disturbance.advance(doubt, block.time - before.time);
            let variance = ahead.level + noise / block.weight;
            let (level, pace) = (ahead.level / variance, ahead.both / variance);
            doubt = Doubt {
                level: ahead.level * (1.0 - level),
                both: ahead.both * (1.0 - level),
                pace: ahead.pace - ahead.both * pace,
            };
            let precision = 1.0 / libm::sqrt(variance);
            ln_precision += libm::log(precision);
            gains.push(Gain { carry, level, pace, precision });
        }
        Self { disturbance, gains, last_doubt: doubt, ln_precision }
    }

    /// Follows one value a block. `seen` gets, for each after the first, the error of its forecast
    /// in standard deviations, and the level then.
    pub(super) fn follow(&self, values: &[f64], mut seen: impl FnMut(f64, f64)) -> Motion {
        let mut motion = Motion { level: values[0], pace: 0.0 };
        for (gain, value) in self.gains.iter().zip(&values[1..]) {
            let expected = motion.level + gain.carry.distance * motion.pace;
            let error = value - expected;
            motion.level = expected + gain.level * error;
            motion.pace = gain.carry.kept * motion.pace + gain.pace * error;
            seen(error * gain.precision, motion.level);
        }
        motion
    }

    /// How far the last pace carries the level in `time`, and the level's variance then.
    pub(super) fn ahead(&self, time: f64) -> (f64, f64) {
        let (carry, doubt) = self.disturbance.advance(self.last_doubt, time);
        (carry.distance, doubt.level)
    }
}
