//! Where the present pace began.

use alloc::vec::Vec;

use super::curves::blocks;
use super::points::{self, Point, mean_and_deviation, slope, take_last};

/// A new pace holds over this many slopes between blocks, which a jump or a burst does not.
const NEW_SLOPES: usize = 3;
const LEAST_OLD_SLOPES: usize = 6;
/// The deviations of the old slopes by which each new one differs, and by which their mean does.
const EACH_DEVIATIONS: f64 = 2.0;
const MEAN_DEVIATIONS: f64 = 6.0;
/// The slowest new slope differs from the old pace by this share of what the fastest does.
const EVENNESS: f64 = 0.3;
/// Paces that differ by less than this share of the greater are the same.
const SAME_PACE: f64 = 0.4;
const BLOCK_GROWTH: f64 = 1.4;
/// A corner explains this share of what one line leaves, in this many blocks. A smooth curve, such as
/// an exponential, reaches about 0.94.
const CORNER_SHARE: f64 = 0.98;
const LEAST_CORNER_BLOCKS: usize = 12;

/// The first point at the present pace, if the series has had another.
pub(super) fn change(points: &[Point]) -> Option<usize> {
    recent_change(points)
        .or_else(|| corner(points))
        .filter(|&start| start > 1 && start + NEW_SLOPES < points.len())
}

/// A change between two steady paces, however long ago.
fn corner(points: &[Point]) -> Option<usize> {
    let blocks = Some(blocks(points)).filter(|blocks| blocks.len() >= LEAST_CORNER_BLOCKS)?;
    let (at, share) = bend(&blocks);
    let (before, after) =
        (slope(&blocks[0], &blocks[at]), slope(&blocks[at], &blocks[blocks.len() - 1]));
    let is_corner = share > CORNER_SHARE && differ(before, after);
    is_corner.then(|| points.partition_point(|point| point.time < blocks[at + 1].time))
}

fn differ(pace: f64, other: f64) -> bool {
    (pace - other).abs() > SAME_PACE * pace.abs().max(other.abs())
}

/// A change beyond anything that the series did before, even if it was only a few rows ago.
fn recent_change(points: &[Point]) -> Option<usize> {
    let most = points::weight(points) / (NEW_SLOPES + LEAST_OLD_SLOPES + 1) as f64;
    let sizes = core::iter::successors(Some(1.0), |size| Some(libm::ceil(size * BLOCK_GROWTH)));
    let sizes = sizes.take_while(|&size| size <= most);
    let surprises = sizes.filter_map(|size| Some((surprise(points, size)?, size)));
    let (_, size) = surprises.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let mut before = points;
    take_last(&mut before, size * (2 * NEW_SLOPES + LEAST_OLD_SLOPES) as f64);
    Some(before.len() + bend(&points[before.len()..]).0 + 1)
}

/// By how many deviations the latest slopes between blocks of `size` rows differ from the earlier
/// ones, if they show a new pace.
fn surprise(mut points: &[Point], size: f64) -> Option<f64> {
    let mut blocks = Vec::new();
    // Coarser groups are calmer than blocks of this size, so they are no standard for them.
    while points.last().is_some_and(|point| point.weight <= 4.0 * size) {
        blocks.push(points::mean(take_last(&mut points, size)));
    }
    let slopes: Vec<f64> = blocks.array_windows().map(|[to, from]| slope(from, to)).collect();
    // The slope next to the new ones may be partly new.
    let (new, old) = (slopes.get(..NEW_SLOPES)?, slopes.get(NEW_SLOPES + 1..)?);
    if old.len() < LEAST_OLD_SLOPES {
        return None;
    }
    let mean = |slopes: &[f64]| slopes.iter().sum::<f64>() / slopes.len() as f64;
    let (old_pace, each) = mean_and_deviation(old.iter().copied());
    let (_, together) = mean_and_deviation(old.windows(NEW_SLOPES).map(mean));
    let (pace, just_before) = (mean(new), mean(&old[..NEW_SLOPES]));
    let differences = new.iter().map(|slope| (slope - old_pace) * (pace - old_pace).signum());
    let least = differences.clone().fold(f64::INFINITY, f64::min);
    let surprise = (pace - old_pace).abs() / together.max(each / NEW_SLOPES as f64);
    let is_new = least > EACH_DEVIATIONS * each
        && least > EVENNESS * points::greatest(differences)
        && surprise > MEAN_DEVIATIONS
        && differ(pace, just_before);
    is_new.then_some(surprise)
}

/// Where two straight lines that meet fit the points best, and the share of one line's squared error
/// that they explain.
fn bend(points: &[Point]) -> (usize, f64) {
    let centre = points::mean(points);
    let sum = |of: fn(f64, f64) -> f64| -> f64 {
        points.iter().map(|it| it.weight * of(it.time - centre.time, it.value - centre.value)).sum()
    };
    let spread = sum(|time, _| time * time);
    let line = sum(|time, value| time * value) / spread;
    // Weighted sums over the points after the bend, of their times and their errors from one line.
    let (mut weight, mut times, mut squares, mut errors, mut products) = (0.0, 0.0, 0.0, 0.0, 0.0);
    let mut best = (0.0, 0);
    for (at, point) in points.iter().enumerate().skip(1).rev() {
        let time = point.time - centre.time;
        let ramp = times - time * weight;
        let ramp_by_time = squares - time * times;
        let ramp_squares = ramp_by_time - time * ramp;
        let own = ramp_squares - ramp * ramp / centre.weight - ramp_by_time * ramp_by_time / spread;
        let explained = (products - time * errors) * (products - time * errors) / own;
        if at + NEW_SLOPES < points.len() && explained > best.0 {
            best = (explained, at);
        }
        let error = point.value - centre.value - line * time;
        weight += point.weight;
        times += point.weight * time;
        squares += point.weight * time * time;
        errors += point.weight * error;
        products += point.weight * error * time;
    }
    let left = sum(|_, value| value * value) - line * line * spread;
    (best.1, best.0 / left)
}
