//! Futures of a series: a trend from each likely kind, with the past's peaks played over it again.

use alloc::{vec, vec::Vec};

use super::curves::Kinds;
use super::cycle::Phases;
use super::points::{Point, greatest, median};

const FUTURES: usize = 200;
/// Trends are worked out at times that grow by this factor, and are straight between them.
const STRIDE: f64 = 1.25;
/// A trend this near to the threshold has reached it, whatever the rounding.
const TOUCHING: f64 = 1e-9;
const MOST_SLOTS: usize = 8192;
/// Records are judged by the highest departures in this many stretches, of which these are the top.
const STRETCHES: usize = 16;
const TOP_STRETCHES: usize = 4;

/// The past's departures from its trend, as a ring of slots that the future goes round.
#[derive(Debug)]
pub(super) struct Peaks {
    /// For each slot, the trend at which it would have reached the threshold. Slot `n` is `n`
    /// widths after the last point.
    needed: Vec<f64>,
    width: f64,
    /// The slots in a cycle. A future starts at any whole number of them.
    cycle: usize,
    /// How far a new record usually passes the old one.
    record: f64,
}

impl Peaks {
    /// Departures that keep no time.
    pub(super) fn unordered(needed: Vec<f64>, width: f64, departures: &[f64]) -> Self {
        Self { needed, width, cycle: 1, record: record(departures) }
    }

    /// Departures that keep their phase. Each point comes with the trend that it needs.
    pub(super) fn in_phase(
        points: &[Point],
        needed: &[f64],
        phases: Phases,
        departures: &[f64],
    ) -> Self {
        let newest = phases.age(&points[points.len() - 1]);
        let slots = (phases.age(&points[0]) - newest).min(MOST_SLOTS) + 1;
        let length = (slots / phases.count).max(1) * phases.count;
        let mut ring = vec![f64::INFINITY; length];
        for (point, &needed) in points.iter().zip(needed) {
            let age = phases.age(point);
            if age - newest < length {
                let slot = &mut ring[(length - age % length) % length];
                *slot = slot.min(needed);
            }
        }
        // A slot with no row is like its phase in another cycle, or failing that like its neighbour.
        for back in [phases.count, 1] {
            for slot in (0..length).chain(0..length) {
                if ring[slot] == f64::INFINITY {
                    ring[slot] = ring[(slot + length - back) % length];
                }
            }
        }
        Self {
            needed: ring,
            width: phases.width(),
            cycle: phases.count,
            record: record(departures),
        }
    }

    /// How far the peaks pass their record in this many times its life. Real loads have heavy tails,
    /// so this is Pareto's law, with the shape ½.
    fn beyond_record(&self, lives: f64) -> f64 {
        2.0 * self.record * (libm::sqrt(lives) - 1.0).max(0.0)
    }

    /// How far the peak of a usual cycle is from the threshold when the trend is 0.
    fn usually_needed(&self) -> f64 {
        let least = |cycle: &[f64]| cycle.iter().copied().fold(f64::INFINITY, f64::min);
        median(&mut self.needed.chunks(self.cycle).map(least).collect::<Vec<_>>())
    }
}

/// The mean excess of the highest stretches, which is the scale of their tail.
fn record(departures: &[f64]) -> f64 {
    let stretches = departures.chunks(departures.len().div_ceil(STRETCHES));
    let mut highest: Vec<f64> = stretches.map(|it| greatest(it.iter().copied())).collect();
    highest.sort_by(|a, b| b.total_cmp(a));
    let top = TOP_STRETCHES.min(highest.len() - 1);
    highest[..top].iter().map(|high| high - highest[top]).sum::<f64>() / top.max(1) as f64
}

#[derive(Debug)]
pub(super) struct Futures {
    /// When each reaches the threshold, in seconds after the last point, or infinity.
    pub(super) waits: Vec<f64>,
    /// Times, each with how far every future's usual peak is then past the threshold.
    pub(super) heights: Vec<(f64, Vec<f64>)>,
}

/// Numbers from 0 to 1 that are evenly spread over any run of futures, where random ones would
/// clump. Each irrational `stride` gives a sequence unrelated to the others.
fn spread(future: usize, stride: f64) -> f64 {
    let position = 0.5 + future as f64 * stride;
    position - libm::floor(position)
}

/// Student's t at `share`, by Tukey's approximation of the normal and one term for the tails.
fn deviations(share: f64, degrees_of_freedom: f64) -> f64 {
    let normal = 4.91 * (libm::pow(share, 0.14) - libm::pow(1.0 - share, 0.14));
    // Rounding puts the middle futures exactly on the trend, which may just touch the threshold.
    let normal = libm::round(10.0 * normal) / 10.0;
    normal * (1.0 + (normal * normal + 1.0) / (4.0 * degrees_of_freedom))
}

impl Futures {
    /// Looks for crossings between these seconds after the last point.
    pub(super) fn draw(kinds: &Kinds, peaks: &Peaks, after: f64, until: f64) -> Self {
        let [first, last] = [after, until].map(|seconds| (seconds / peaks.width).min(1e15) as u64);
        let onwards = |&slot: &u64| {
            (slot < last).then(|| ((slot as f64 * STRIDE) as u64).clamp(slot + 1, last))
        };
        let slots: Vec<u64> = core::iter::successors(Some(0), onwards).collect();
        let seconds = |slot: u64| slot as f64 * peaks.width;
        let length = peaks.needed.len() as u64;
        let turns: Vec<f64> = slots.iter().map(|&it| it as f64 / length as f64).collect();
        let least_needed = peaks.needed.iter().copied().fold(f64::INFINITY, f64::min);
        let usually_needed = peaks.usually_needed();

        let mut heights: Vec<_> =
            slots.iter().map(|&it| (seconds(it), Vec::with_capacity(FUTURES))).collect();
        let (mut waits, mut passed, mut path) = (Vec::with_capacity(FUTURES), 0.0, Vec::new());
        for kind in &kinds.list {
            passed += kind.weight;
            let futures = waits.len()..libm::round(passed * FUTURES as f64) as usize;
            if futures.is_empty() {
                continue;
            }
            let trend: Vec<_> = slots.iter().map(|&it| kinds.forecast(kind, seconds(it))).collect();
            for future in futures {
                let luck =
                    deviations(spread(future, 0.618_033_988_749_895), kinds.degrees_of_freedom());
                // The old record stands for this many times the length of the ring.
                let record_life = -libm::log(spread(future, core::f64::consts::SQRT_2));
                path.clear();
                for (at, (mean, deviation)) in trend.iter().enumerate() {
                    let level = mean + luck * deviation + TOUCHING;
                    heights[at].1.push(level - usually_needed);
                    path.push(level + peaks.beyond_record(turns[at] / record_life));
                }
                let cycles = (peaks.needed.len() / peaks.cycle) as f64;
                let start =
                    (spread(future, core::f64::consts::E) * cycles) as u64 * peaks.cycle as u64;
                let stretches = slots.array_windows().zip(path.array_windows());
                let mut near = stretches.filter(|(_, [from, to])| from.max(*to) >= least_needed);
                let crossing = near.find_map(|(&[before, end], &[from, to])| {
                    let pace = (to - from) / (end - before) as f64;
                    // The trend is too low before this, and one turn of the ring after it is enough.
                    let low = if from < least_needed { (least_needed - from) / pace } else { 0.0 };
                    let open = (before + (low as u64).max(1)).max(first + 1);
                    let ring = peaks.needed.iter().cycle().skip(((start + open) % length) as usize);
                    let mut ahead = (open..=end.min(open + length + 1)).zip(ring);
                    ahead.find(|&(slot, &needed)| from + pace * (slot - before) as f64 >= needed)
                });
                waits.push(crossing.map_or(f64::INFINITY, |(slot, _)| seconds(slot)));
            }
        }
        Self { waits, heights }
    }
}
