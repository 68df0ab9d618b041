//! The history as the search sees it, and the sums that its parts share.

use alloc::vec::Vec;

/// Values are turned so that the threshold lies above them, and scaled so that their range is 1.
/// The last point has the value 0 and the time 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Point {
    /// Seconds, without the long gaps.
    pub(super) time: f64,
    /// Seconds, with them. Cycles go by this.
    pub(super) clock: f64,
    pub(super) value: f64,
    /// The highest row in it, spikes included.
    pub(super) peak: f64,
    /// How many rows it is worth.
    pub(super) weight: f64,
}

pub(super) fn span(points: &[Point]) -> f64 {
    points[points.len() - 1].time - points[0].time
}

pub(super) fn weight(points: &[Point]) -> f64 {
    points.iter().map(|point| point.weight).sum()
}

/// One point in place of several.
pub(super) fn mean(points: &[Point]) -> Point {
    let (mut time, mut value, mut weight) = (0.0, 0.0, 0.0);
    for point in points {
        time += point.weight * point.time;
        value += point.weight * point.value;
        weight += point.weight;
    }
    let (time, value) = (time / weight, value / weight);
    Point { time, clock: time, value, peak: value, weight }
}

/// Takes points off the end until they weigh `least`, or none is left.
pub(super) fn take_last<'a>(points: &mut &'a [Point], least: f64) -> &'a [Point] {
    let (mut start, mut weight) = (points.len(), 0.0);
    while start > 0 && weight < least {
        start -= 1;
        weight += points[start].weight;
    }
    let (rest, taken) = points.split_at(start);
    *points = rest;
    taken
}

/// The broken line through `knots`, carried on at both ends, at the time of each point.
pub(super) fn line_through(knots: &[Point], points: &[Point]) -> Vec<f64> {
    let mut next = 1;
    let height = |point: &Point| {
        while next + 1 < knots.len() && knots[next].time < point.time {
            next += 1;
        }
        let from = knots[next - 1];
        let to = knots.get(next).filter(|to| to.time > from.time);
        from.value + to.map_or(0.0, |to| slope(&from, to) * (point.time - from.time))
    };
    points.iter().map(height).collect()
}

pub(super) fn slope(from: &Point, to: &Point) -> f64 {
    (to.value - from.value) / (to.time - from.time)
}

/// The median, or 0 of nothing. It reorders the values.
pub(super) fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    let is_even = values.len().is_multiple_of(2);
    let (below, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if is_even { 0.5 * (middle + greatest(below.iter().copied())) } else { middle }
}

pub(super) fn greatest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NEG_INFINITY, f64::max)
}

/// The mean and the standard deviation.
pub(super) fn mean_and_deviation(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    let squares: f64 = values.map(|value| (value - mean) * (value - mean)).sum();
    (mean, libm::sqrt(squares / (count - 1.0).max(1.0)))
}

/// The median time between points.
pub(super) fn usual_step(points: &[Point]) -> f64 {
    median(&mut points.array_windows().map(|[a, b]| b.time - a.time).collect::<Vec<_>>())
}

/// How a value usually differs from the one before. Rare jumps do not move it.
#[derive(Clone, Copy, Debug)]
pub(super) struct UsualChange {
    pub(super) median: f64,
    pub(super) deviation: f64,
}

impl UsualChange {
    pub(super) fn of(points: &[Point]) -> Self {
        /// A normal distribution's standard deviation over its median deviation.
        const NORMAL_RATIO: f64 = 1.4826;
        let mut changes: Vec<_> = points.array_windows().map(|[a, b]| b.value - a.value).collect();
        let middle = median(&mut changes);
        changes.iter_mut().for_each(|change| *change = (*change - middle).abs());
        Self { median: middle, deviation: NORMAL_RATIO * median(&mut changes) }
    }

    /// The variance of one row's noise, which enters each change twice.
    pub(super) fn noise(self) -> f64 {
        0.5 * self.deviation * self.deviation
    }
}
