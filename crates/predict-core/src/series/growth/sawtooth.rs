//! Drops that can be counted on to come again: a nightly clean-up, a monthly quota, a collector.

use alloc::vec::Vec;

use super::jumps::Jump;
use super::points::{self, Point, greatest, mean_and_deviation, median};
use crate::series::cadence::DAY;

const MONTH: core::ops::RangeInclusive<f64> = 27.9 * DAY..=31.1 * DAY;
/// The share of the intervals between drops that must be usual. One clean-up may fail.
const USUAL_SHARE: f64 = 0.8;
/// Drops are set off by the level if this many start at one height, within this share of their size.
const LEAST_TRIGGERED: usize = 4;
const TRIGGER_SHARE: f64 = 0.04;
/// A tooth is unlike the earlier ones if its rise is outside theirs by this share.
const UNLIKE_SHARE: f64 = 0.1;

#[derive(Debug)]
pub(super) struct Sawtooth<'a> {
    points: &'a [Point],
    drops: &'a [Jump],
    /// The mean time between drops.
    pub(super) period: f64,
    /// The seconds after the last point by which the next drop is due, if drops go by the clock.
    pub(super) due: Option<f64>,
}

impl<'a> Sawtooth<'a> {
    /// `None` unless the drops keep a time or a height, and the next is not overdue.
    pub(super) fn find(points: &'a [Point], drops: &'a [Jump], given: Option<f64>) -> Option<Self> {
        let times: Vec<f64> = drops.iter().map(|drop| points[drop.points.end].clock).collect();
        let intervals: Vec<f64> = times.array_windows().map(|[a, b]| b - a).collect();
        let (age, step) = (-times.last()?, points::usual_step(points));
        let (usual, count) = (median(&mut intervals.clone()), intervals.len() as f64);
        // A few intervals can agree by chance, so they must agree closely.
        let slack = (0.003 * count * count * usual).min(0.15 * usual).max(1.5 * step);
        let is_monthly = MONTH.contains(&usual);
        let is_usual = |it: &f64| (it - usual).abs() <= slack || (is_monthly && MONTH.contains(it));
        let kept: Vec<f64> = intervals.iter().copied().filter(is_usual).collect();
        let mut known = [DAY, 7.0 * DAY].into_iter().chain(given);
        let is_known = is_monthly || known.any(|period| (period - usual).abs() <= slack);
        let longest = if is_monthly { 31.0 * DAY } else { greatest(kept.iter().copied()) };
        if kept.len() as f64 >= (USUAL_SHARE * count).max(if is_known { 1.0 } else { 2.0 }) {
            let period = kept.iter().sum::<f64>() / kept.len() as f64;
            let due = Some((longest - age - 0.5 * step).max(0.0));
            return (age <= longest + slack).then_some(Self { points, drops, period, due });
        }
        let tops = drops.iter().map(|drop| points[drop.points.start].value);
        let (top, scatter) = mean_and_deviation(tops);
        let near = -TRIGGER_SHARE * mean_and_deviation(drops.iter().map(|drop| drop.size)).0;
        let is_triggered = drops.len() >= LEAST_TRIGGERED
            && scatter <= near
            && points[points.len() - 1].value <= top + 2.0 * near;
        let period = intervals.iter().sum::<f64>() / count;
        is_triggered.then_some(Self { points, drops, period, due: None })
    }

    /// The points before the last drop.
    pub(super) fn finished(&self) -> &'a [Point] {
        &self.points[..self.drops[self.drops.len() - 1].points.end]
    }

    /// The points since the last drop.
    pub(super) fn present(&self) -> &'a [Point] {
        &self.points[self.finished().len()..]
    }

    /// The highest value of each finished tooth, at its end.
    pub(super) fn tops(&self) -> Vec<Point> {
        let mut start = 0;
        let top = |drop: &Jump| {
            let tooth =
                &self.points[core::mem::replace(&mut start, drop.points.end)..=drop.points.start];
            let value = greatest(tooth.iter().map(|point| point.value));
            Point { value, weight: 1.0, ..self.points[drop.points.start] }
        };
        self.drops.iter().map(top).collect()
    }

    /// Whether the present tooth has risen by more, or less, than any earlier one had at its age.
    pub(super) fn is_present_unusual(&self, noise: f64) -> bool {
        let age = points::span(self.present());
        let rise = |tooth: &[Point]| {
            let end = tooth.partition_point(|point| point.time - tooth[0].time <= age);
            tooth[end - 1].value - tooth[0].value
        };
        let earlier =
            self.drops.array_windows().map(|[a, b]| rise(&self.points[a.points.end..b.points.end]));
        let (most, least) = (greatest(earlier.clone()), earlier.fold(f64::INFINITY, f64::min));
        let margin = UNLIKE_SHARE * most.abs() + 4.0 * libm::sqrt(noise);
        !(least - margin..=most + margin).contains(&rise(self.present()))
    }
}
