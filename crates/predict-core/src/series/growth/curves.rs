//! Kinds of growth, each weighed by how well it would have forecast the history, block by block.

use alloc::vec::Vec;

use super::answer::Course;
use super::filter::{Disturbance, Filter, Motion};
use super::points::{self, Point, take_last};

const BLOCKS: f64 = 32.0;
/// The share of a full block that the last one has.
const LAST_BLOCK: f64 = 0.125;
/// By what power of e the pace grows over the history. Zero is a straight line.
const BENDS: [f64; 21] = [
    0.0, -9.0, -6.5, -5.0, -4.0, -3.2, -2.5, -2.0, -1.4, -0.7, 0.3, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6,
    2.0, 2.6, 3.4, 4.5,
];
/// The log-likelihood that each kind of curve must gain over no growth, to be as likely.
const LINE_COST: f64 = 3.0;
const QUICKENING_COST: f64 = 7.0;
const SLOWING_COST: f64 = 8.0;
/// The same for a wandering pace, of which there are many sorts.
const WANDER_COST: f64 = 1.5;
/// However steady growth has been, it may differ by about this share over as long again.
const PACE_DOUBT: f64 = 0.1;
/// The means of blocks show only two thirds of a random walk's variance, so a half is added.
const HIDDEN_WALK: f64 = 0.5;
/// Growth is called steady if its next stretch is known to within this share.
const STEADY_SHARE: f64 = 0.08;
/// A series only rises if this many blocks rise by this many deviations of noise, and none so falls.
const LEAST_RISES: usize = 7;
const CLEAR_DEVIATIONS: f64 = 4.0;
/// Kinds that are less likely than this share of the best one are dropped.
const LEAST_WEIGHT: f64 = 1e-3;
/// Keeps a series with no noise from having an infinite likelihood.
const LEAST_VARIANCE: f64 = 1e-12;

fn disturbances() -> impl Iterator<Item = Disturbance> {
    let walks = [0.0, 0.1, 1.0, 10.0, 300.0].map(|walk| (walk, 0.0, BLOCKS));
    let wanders = [0.01, 0.3, 10.0, 300.0]
        .into_iter()
        .flat_map(|wander| [BLOCKS / 4.0, 4.0 * BLOCKS].map(|memory| (0.0, wander, memory)));
    walks.into_iter().chain(wanders).map(|(walk, wander, memory): (f64, f64, f64)| {
        let total = 1.0 + walk + wander;
        Disturbance { noise: 1.0 / total, walk: walk / total, wander: wander / total, memory }
    })
}

/// Even blocks, but for the last ones, which shrink to show where the series is now.
pub(super) fn blocks(all: &[Point]) -> Vec<Point> {
    let (mut points, full) = (all, points::weight(all) / BLOCKS);
    let (mut blocks, mut size) = (Vec::new(), LAST_BLOCK * full);
    while !points.is_empty() {
        blocks.push(points::mean(take_last(&mut points, size)));
        size = full.min(2.0 * size);
    }
    blocks.reverse();
    // One heavy point can draw all others into its block.
    if blocks.len() < 2 { all.to_vec() } else { blocks }
}

/// One curve under one disturbance.
#[derive(Debug)]
pub(super) struct Kind {
    pub(super) weight: f64,
    filter: usize,
    /// With no bend, there is no growth.
    bend: Option<f64>,
    /// The multiple of the curve that fits best, and its variance in units of `scale`.
    size: f64,
    size_variance: f64,
    scale: f64,
    /// Where the filter leaves the series, and the curve.
    series: Motion,
    curve: Motion,
}

#[derive(Debug)]
pub(super) struct Kinds {
    /// Likeliest first, with weights that add up to 1.
    pub(super) list: Vec<Kind>,
    filters: Vec<Filter>,
    /// With times in units of `block_time`.
    blocks: Vec<Point>,
    block_time: f64,
}

/// A curve with the slope 1 at the time 0.
fn curve(bend: f64, time: f64) -> f64 {
    if bend == 0.0 { time } else { libm::expm1((bend * time / BLOCKS).min(50.0)) * BLOCKS / bend }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Whether the blocks have risen often and never fallen. A random walk does not do that, though its
/// likelihood, which knows no skew, may be as high as that of growth in rare bursts.
fn only_rises(blocks: &[Point], noise: f64) -> bool {
    let changes = blocks.array_windows().map(|[a, b]| {
        (b.value - a.value)
            / libm::sqrt(noise.max(LEAST_VARIANCE) * (1.0 / a.weight + 1.0 / b.weight))
    });
    changes.clone().all(|change| change > -CLEAR_DEVIATIONS)
        && changes.filter(|&change| change > CLEAR_DEVIATIONS).count() >= LEAST_RISES
}

impl Kinds {
    /// Weighs every kind on two or more blocks. `noise` is the variance of one row.
    pub(super) fn weigh(mut blocks: Vec<Point>, noise: f64) -> Self {
        let (count, must_grow) = (blocks.len() as f64, only_rises(&blocks, noise));
        let (block_time, block_weight) =
            (-blocks[0].time / BLOCKS, points::weight(&blocks) / count);
        for block in &mut blocks {
            (block.time, block.weight) = (block.time / block_time, block.weight / block_weight);
        }
        let values: Vec<f64> = blocks.iter().map(|block| block.value).collect();
        let curves =
            BENDS.map(|bend| blocks.iter().map(|it| curve(bend, it.time)).collect::<Vec<_>>());
        let filters: Vec<_> = disturbances().map(|it| Filter::new(it, &blocks)).collect();
        let (mut list, mut errors, mut curve_errors) = (Vec::new(), Vec::new(), Vec::new());
        for (index, filter) in filters.iter().enumerate() {
            errors.clear();
            let series = filter.follow(&values, |error, _| errors.push(error));
            let squares = dot(&errors, &errors);
            // The rows' own noise counts as one more block, so that two blocks can show a slope.
            let known = (noise / block_weight).max(LEAST_VARIANCE);
            let wander_cost = if filter.disturbance.wander > 0.0 { WANDER_COST } else { 0.0 };
            let mut add = |bend, curve, size: f64, size_variance: f64, left: f64, cost: f64| {
                let left = left.max(0.0) + known;
                let weight =
                    filter.ln_precision - 0.5 * count * libm::log(left) - cost - wander_cost;
                let scale = left / (count - 1.0) * (1.0 + HIDDEN_WALK * filter.disturbance.walk);
                list.push(Kind {
                    weight,
                    filter: index,
                    bend,
                    size,
                    size_variance,
                    scale,
                    series,
                    curve,
                });
            };
            if !must_grow {
                add(None, series, 0.0, 0.0, squares, 0.0);
            }
            for (bend, heights) in BENDS.into_iter().zip(&curves) {
                curve_errors.clear();
                let curve = filter.follow(heights, |error, _| curve_errors.push(error));
                let (own, shared) =
                    (dot(&curve_errors, &curve_errors), dot(&curve_errors, &errors));
                let cost = match bend {
                    0.0 => LINE_COST,
                    ..0.0 => SLOWING_COST,
                    _ => QUICKENING_COST,
                };
                add(
                    Some(bend),
                    curve,
                    shared / own,
                    1.0 / own,
                    squares - shared * shared / own,
                    cost,
                );
            }
        }
        let best = points::greatest(list.iter().map(|kind| kind.weight));
        list.iter_mut().for_each(|kind| kind.weight = libm::exp(kind.weight - best));
        list.retain(|kind| kind.weight >= LEAST_WEIGHT);
        list.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let total: f64 = list.iter().map(|kind| kind.weight).sum();
        list.iter_mut().for_each(|kind| kind.weight /= total);
        Self { list, filters, blocks, block_time }
    }

    /// How many blocks the scale was measured on.
    pub(super) fn degrees_of_freedom(&self) -> f64 {
        self.blocks.len() as f64 - 1.0
    }

    /// The mean and the standard deviation of the trend, `seconds` after the last point.
    pub(super) fn forecast(&self, kind: &Kind, seconds: f64) -> (f64, f64) {
        let time = seconds / self.block_time;
        let ahead = time - self.blocks[self.blocks.len() - 1].time;
        let (distance, variance) = self.filters[kind.filter].ahead(ahead);
        let carried = |motion: Motion| motion.level + distance * motion.pace;
        let unexpected = kind.bend.map_or(0.0, |bend| curve(bend, time) - carried(kind.curve));
        let mean = carried(kind.series) + kind.size * unexpected;
        let variance = kind.scale * (variance + kind.size_variance * unexpected * unexpected);
        let doubt = PACE_DOUBT * (mean - kind.series.level);
        (mean, libm::sqrt(variance.max(0.0) + doubt * doubt * (time / BLOCKS).min(1.0)))
    }

    /// The trend at each block, by the likeliest kind.
    pub(super) fn fitted(&self) -> Vec<Point> {
        let kind = &self.list[0];
        let grown =
            |block: &Point| kind.bend.map_or(0.0, |bend| kind.size * curve(bend, block.time));
        let rest: Vec<f64> = self.blocks.iter().map(|block| block.value - grown(block)).collect();
        let mut levels = alloc::vec![rest[0]];
        self.filters[kind.filter].follow(&rest, |_, level| levels.push(level));
        let knot = |(block, level): (&Point, f64)| Point {
            time: block.time * self.block_time,
            value: level + grown(block),
            ..*block
        };
        self.blocks.iter().zip(levels).map(knot).collect()
    }

    /// The course with the most weight: first of approaching or not, and then of which sort.
    pub(super) fn course(&self) -> Course {
        let courses: Vec<_> =
            self.list.iter().map(|kind| (self.course_of(kind), kind.weight)).collect();
        let weight = |test: &dyn Fn(Course) -> bool| -> f64 {
            courses.iter().filter(|it| test(it.0)).map(|it| it.1).sum()
        };
        let approaches = weight(&Course::approaches) > 0.5;
        let candidates = Course::ALL.into_iter().filter(|it| it.approaches() == approaches);
        let weighed = candidates.map(|course| (course, weight(&|other| other == course)));
        weighed.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Course::Level, |best| best.0)
    }

    fn course_of(&self, kind: &Kind) -> Course {
        let Disturbance { noise, wander, .. } = self.filters[kind.filter].disturbance;
        let (ahead, deviation) = self.forecast(kind, self.block_time * BLOCKS / 4.0);
        let rise = ahead - self.forecast(kind, 0.0).0;
        match kind.bend {
            None if wander == 0.0 || rise.abs() < deviation => Course::Level,
            _ if rise <= 0.0 => Course::Receding,
            Some(bend) if bend < 0.0 && kind.size > 0.0 => Course::Slowing,
            Some(bend) if bend > 0.0 && kind.size > 0.0 => Course::Quickening,
            Some(_) if wander == 0.0 && noise > 0.5 => Course::Steady,
            _ if deviation < STEADY_SHARE * rise => Course::Steady,
            _ => Course::Uneven,
        }
    }
}
