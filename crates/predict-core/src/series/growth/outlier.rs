//! One departure that is unlike anything else in the history. It may come again, but shows no habit.

use alloc::vec::Vec;

use super::jumps::limit;
use super::points::{Point, UsualChange, greatest, median};

/// An outlier is this many times as high as the next highest departure.
const LONE_RATIO: f64 = 2.5;
/// It lasts for at most this share of the points, or for `AROUND` of them.
const LONGEST_SHARE: f64 = 0.02;
/// The level at a point is the median of it and so many on either side.
const AROUND: usize = 4;
/// Fewer points do not show what is usual.
const LEAST_POINTS: usize = 10;

/// The points without their one outlier towards the threshold, if they have one.
pub(super) fn removed(points: &[Point], usual: UsualChange) -> Option<Vec<Point>> {
    if points.len() < LEAST_POINTS {
        return None;
    }
    let widest = (LONGEST_SHARE * points.len() as f64) as usize / AROUND;
    without_last_leap(points, usual)
        .or_else(|| without_spike(points, usual, widest.max(1)))
        .or_else(|| if widest > 1 { without_spike(points, usual, 1) } else { None })
}

/// Only the next row can tell a leap in the last one from a step.
fn without_last_leap(points: &[Point], usual: UsualChange) -> Option<Vec<Point>> {
    let [.., before, last] = points else { return None };
    let earlier = &points[..points.len() - 1];
    let pause = greatest(earlier.array_windows().map(|[a, b]| b.time - a.time));
    let rise = greatest(earlier.array_windows().map(|[a, b]| b.peak - a.value));
    let is_leap = last.value - before.value > limit(usual).max(LONE_RATIO * rise)
        && last.time - before.time < LONE_RATIO * pause;
    let value = before.value + usual.median;
    is_leap
        .then(|| earlier.iter().copied().chain([Point { value, peak: value, ..*last }]).collect())
}

fn without_spike(points: &[Point], usual: UsualChange, stride: usize) -> Option<Vec<Point>> {
    let levels: Vec<f64> = (0..points.len()).map(|at| level(points, at, stride)).collect();
    let height = |at: usize| points[at].peak - levels[at];
    let top = (0..points.len()).max_by(|&a, &b| height(a).total_cmp(&height(b)))?;
    let is_low = |&at: &usize| height(at) <= 0.0;
    let start =
        (0..top).rfind(is_low).map_or(0, |at| at + 1).max(top.saturating_sub(AROUND * stride));
    let end =
        (top..points.len()).find(is_low).unwrap_or(points.len()).min(top + AROUND * stride + 1);
    let next = greatest((0..start).chain(end..points.len()).map(height));
    (height(top) > limit(usual).max(LONE_RATIO * next)).then(|| {
        let mut calm = points.to_vec();
        for at in start..end {
            calm[at].value = calm[at].value.min(levels[at]);
            calm[at].peak = calm[at].value;
        }
        calm
    })
}

/// A running median, which keeps steps and slopes as they are.
fn level(points: &[Point], at: usize, stride: usize) -> f64 {
    let room = at.min(points.len() - 1 - at);
    let (reach, stride) = (room.min(AROUND), (room / AROUND).clamp(1, stride));
    let around = &mut [0.0; 2 * AROUND + 1][..=2 * reach];
    for (value, point) in
        around.iter_mut().zip(points[at - reach * stride..].iter().step_by(stride))
    {
        *value = point.value;
    }
    median(around)
}
