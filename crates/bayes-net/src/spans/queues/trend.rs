//! Whether calls take longer after a burst of arrivals.
//!
//! The measure of load is the recent arrivals, and not the calls that are open: a service that is
//! slow for reasons of its own has more calls open, but gets no more of them.

use crate::math::exp;

/// Arrivals count as recent for about this many mean lengths of a call.
const MEMORY_IN_CALLS: f64 = 2.0;
/// A call counts as at most this many times its usual length, so that one stall makes no trend.
const LONGEST_RATIO: f64 = 4.0;
/// A slope is real at this many standard errors, from at least this many calls.
const LEAST_SCORE: f64 = 3.5;
/// More load tries the slope itself, so then a likely one is enough to decline.
const LIKELY_SCORE: f64 = 2.5;
const FEWEST_CALLS: f64 = 100.0;

/// For each of `times`, which are in order: the arrivals just before it, over their mean.
pub(super) fn recent_loads(times: impl Iterator<Item = f64>, mean_length: f64) -> Vec<f64> {
    let memory = (MEMORY_IN_CALLS * mean_length).max(f64::MIN_POSITIVE);
    let (mut load, mut last) = (0.0, f64::NEG_INFINITY);
    let next = |time: f64| {
        load = (load + 1.0) * exp((last - time) / memory);
        last = time;
        load
    };
    let mut loads: Vec<_> = times.map(next).collect();
    let mean = loads.iter().sum::<f64>() / loads.len() as f64;
    loads.iter_mut().for_each(|load| *load /= mean.max(f64::MIN_POSITIVE));
    loads
}

/// The regression of time on load, both as ratios to the usual.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Trend {
    count: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
    yy: f64,
}

impl FromIterator<(f64, f64)> for Trend {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(pairs: I) -> Self {
        let mut trend = Self::default();
        pairs.into_iter().for_each(|(load, ratio)| trend.add(load, ratio));
        trend
    }
}

impl Trend {
    pub(super) fn add(&mut self, load: f64, ratio: f64) {
        let (x, y) = (load - 1.0, ratio.min(LONGEST_RATIO) - 1.0);
        self.count += 1.0;
        self.x += x;
        self.y += y;
        self.xx += x * x;
        self.xy += x * y;
        self.yy += y * y;
    }

    /// The slope and its standard error, unless there is too little to go by.
    fn line(&self) -> Option<(f64, f64)> {
        let xx = self.xx - self.x * self.x / self.count;
        let xy = self.xy - self.x * self.y / self.count;
        let yy = self.yy - self.y * self.y / self.count;
        let slope = xy / xx;
        let error = ((yy - slope * xy).max(0.0) / xx / self.count).sqrt();
        // Evenly spaced arrivals differ in load only while the first few build it up.
        (self.count >= FEWEST_CALLS && xx > 0.01 * self.count).then_some((slope, error))
    }

    /// The share by which time rises for each share of load; 0 if that could be chance.
    pub(super) fn proven_slope(&self) -> f64 {
        self.slope_beyond(LEAST_SCORE)
    }

    /// The same, with less proof.
    pub(super) fn likely_slope(&self) -> f64 {
        self.slope_beyond(LIKELY_SCORE)
    }

    fn slope_beyond(&self, score: f64) -> f64 {
        self.line().filter(|(slope, error)| *slope > score * error).map_or(0.0, |it| it.0)
    }

    /// The steepest slope that the calls leave open.
    pub(super) fn steepest_slope(&self) -> f64 {
        self.line().map_or(f64::INFINITY, |(slope, error)| slope.max(0.0) + LEAST_SCORE * error)
    }
}
