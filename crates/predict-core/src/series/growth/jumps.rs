//! Changes of level that are not growth: spikes, long gaps, clean-ups and lone steps.

use alloc::vec::Vec;
use core::ops::Range;

use super::points::{Point, UsualChange, greatest, median, span, usual_step};

/// A jump is this many usual deviations of a change, and this share of the range of the values.
const JUMP_DEVIATIONS: f64 = 6.0;
const LEAST_JUMP: f64 = 0.03;
/// The most points that a drop may take, and that a step may.
const DROP_POINTS: usize = 6;
const STEP_POINTS: usize = 2;
/// More sudden rises than this are the way in which the series grows.
const MOST_STEPS: usize = 2;
/// A step, and a drop, is this many times the largest of the rises that count as growth.
const STEP_RATIO: f64 = 3.0;
const DROP_RATIO: f64 = 1.5;
/// A long gap is this share of the history, and this many usual steps.
const LONG_GAP_SHARE: f64 = 0.2;
const LONG_GAP_STEPS: f64 = 8.0;

/// A sudden and lasting change of level.
#[derive(Clone, Debug)]
pub(super) struct Jump {
    /// From the last point at the old level to the first at the new one.
    pub(super) points: Range<usize>,
    pub(super) size: f64,
}

/// The least change that is a jump.
pub(super) fn limit(usual: UsualChange) -> f64 {
    (JUMP_DEVIATIONS * usual.deviation).max(LEAST_JUMP) + 3.0 * usual.median.abs()
}

/// Takes spikes of one or two points out of the values. They stay in the peaks.
pub(super) fn remove_spikes(points: &mut [Point], usual: UsualChange) {
    let values: Vec<f64> = points.iter().map(|point| point.value).collect();
    for at in 1..values.len() - 1 {
        let differs = |other: f64| (values[at] - other).abs() > limit(usual);
        if differs(values[at - 1]) || differs(values[at + 1]) {
            let reach = at.min(values.len() - 1 - at).min(2);
            let around = &mut [0.0; 5][..=2 * reach];
            around.copy_from_slice(&values[at - reach..=at + reach]);
            let middle = median(around);
            if differs(middle) {
                points[at].value = middle;
            }
        }
    }
}

/// Joins the points on both sides of each long gap, in time and in level, as if it had not been.
pub(super) fn close_long_gaps(points: &mut [Point], usual: UsualChange) {
    let step = usual_step(points);
    let long = (LONG_GAP_SHARE * span(points)).max(LONG_GAP_STEPS * step);
    for after in 1..points.len() {
        let (from, to) = (points[after - 1], points[after]);
        if to.time - from.time > long {
            points[..after].iter_mut().for_each(|point| point.time += to.time - from.time - step);
            raise(&mut points[..after], to.value - from.value - usual.median);
        }
    }
}

/// The drops and the steps, each in time order. Falls no larger than the series' own rises are
/// neither: such a series goes up and down.
pub(super) fn find(points: &[Point], usual: UsualChange) -> (Vec<Jump>, Vec<Jump>) {
    let step = usual_step(points);
    let (mut drops, mut rises) = (Vec::<Jump>::new(), Vec::<Jump>::new());
    for (at, [from, to]) in points.array_windows().enumerate() {
        let size = to.value - from.value - usual.median;
        // Over a pause, a large rise may be ordinary growth.
        let is_pause = to.time - from.time > LONG_GAP_STEPS * step;
        if size.abs() <= limit(usual) || (is_pause && size > 0.0) {
            continue;
        }
        let list = if size > 0.0 { &mut rises } else { &mut drops };
        match list.last_mut() {
            Some(last) if last.points.end == at => {
                (last.points.end, last.size) = (at + 1, last.size + size);
            }
            _ => list.push(Jump { points: at..at + 1, size }),
        }
    }
    rises.retain(|rise| rise.points.len() <= DROP_POINTS);
    rises.sort_by(|a, b| b.size.total_cmp(&a.size));
    let stand_out = |&count: &usize| {
        rises[..count].iter().all(|rise| rise.points.len() <= STEP_POINTS)
            && rises.get(count).is_none_or(|next| rises[count - 1].size > STEP_RATIO * next.size)
    };
    let steps = (1..=MOST_STEPS.min(rises.len())).rfind(stand_out).unwrap_or(0);
    let largest_rise = greatest(rises.drain(steps..).map(|rise| rise.size));
    drops.retain(|drop| drop.points.len() <= DROP_POINTS && -drop.size > DROP_RATIO * largest_rise);
    rises.sort_by_key(|step| step.points.start);
    (drops, rises)
}

/// The points as they would be if the series had always been at the level after the `jumps`.
pub(super) fn without(points: &[Point], jumps: &[&[Jump]]) -> Vec<Point> {
    let mut shifts = alloc::vec![0.0; points.len()];
    for jump in jumps.iter().copied().flatten() {
        let Range { start, end } = jump.points;
        let usual = (points[end].value - points[start].value - jump.size) / (end - start) as f64;
        for at in start..end {
            shifts[at] = points[at + 1].value - points[at].value - usual;
        }
    }
    let (mut level, mut total) = (points.to_vec(), 0.0);
    for (at, shift) in shifts.iter().enumerate().rev() {
        total += shift;
        raise(&mut level[at..=at], total);
        // A group with a jump inside has a peak from the other level.
        if *shift != 0.0 {
            for point in &mut level[at..=at + 1] {
                point.peak = point.value;
            }
        }
    }
    level
}

fn raise(points: &mut [Point], by: f64) {
    for point in points {
        point.value += by;
        point.peak += by;
    }
}
