//! The rhythm that rides on a trend, such as a day's or a week's.

use alloc::{vec, vec::Vec};

use super::points::{self, Point, line_through, mean_and_deviation, median, span};
use crate::series::cadence::DAY;
use crate::series::number::blend;

const CALENDAR: [f64; 3] = [DAY, 7.0 * DAY, 365.25 * DAY];
const LEAST_CYCLES: f64 = 1.9;
const LEAST_PHASES: usize = 3;
const MOST_PHASES: usize = 2016;
/// Only this many of the latest phases are compared, which bounds the work.
const MOST_SLOTS: usize = 8192;
/// A longer cycle must leave under this share of the variance that a shorter one leaves.
const CLEARLY_BETTER: f64 = 0.7;
/// A cycle must leave under this share of the absolute departures from the trend.
const MOST_MISFIT: f64 = 0.9;
/// A swing under this share of a cycle's rise is the bend of the trend, and no rhythm.
const LEAST_SWING: f64 = 0.04;
/// Keeps the quietest phase from magnifying its noise without bound.
const LEAST_GAIN: f64 = 0.2;

/// A period, cut into even phases.
#[derive(Clone, Copy, Debug)]
pub(super) struct Phases {
    pub(super) period: f64,
    pub(super) count: usize,
}

impl Phases {
    pub(super) fn new(period: f64, step: f64) -> Self {
        Self { period, count: (libm::round(period / step) as usize).clamp(1, MOST_PHASES) }
    }

    pub(super) fn width(self) -> f64 {
        self.period / self.count as f64
    }

    /// How many phases before the last point this one is.
    pub(super) fn age(self, point: &Point) -> usize {
        (0.5 - point.clock / self.width()) as usize
    }

    fn of(self, point: &Point) -> usize {
        self.age(point) % self.count
    }

    /// How far before the middle of its phase the point is, from −½ to ½ of a phase.
    fn lead(self, point: &Point) -> f64 {
        -point.clock / self.width() - self.age(point) as f64
    }
}

/// At one phase, a value is `gain` times the trend plus `offset`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Effect {
    pub(super) gain: f64,
    pub(super) offset: f64,
}

#[derive(Debug)]
pub(super) struct Cycle {
    pub(super) phases: Phases,
    /// For each phase that has rows, their usual lead and their effect.
    effects: Vec<Option<(f64, Effect)>>,
}

impl Cycle {
    /// The cycle with which the points repeat, among the calendar's and the one that is `given`.
    /// `zero` is where the series' own zero lies, from which a swing may grow with the level.
    pub(super) fn find(points: &[Point], given: Option<f64>, zero: f64) -> Option<Self> {
        let step = points::usual_step(points);
        let mut periods: Vec<f64> = CALENDAR.into_iter().chain(given).collect();
        periods.sort_by(f64::total_cmp);
        let mut best: Option<(Phases, Vec<f64>)> = None;
        for period in periods {
            let phases = Phases::new(period, step);
            if phases.count >= LEAST_PHASES
                && span(points) >= LEAST_CYCLES * period
                && let Some(trend) = trend(points, period, step)
                && repeats(points, &trend, phases, best.as_ref().map(|best| best.0.period))
            {
                best = Some((phases, trend));
            }
        }
        let (phases, trend) = best?;
        let added = Self::fit(points, &trend, phases, None);
        let keeps_sign = trend.iter().all(|&level| (level - zero) * (trend[0] - zero) > 0.0);
        let scaled = keeps_sign.then(|| Self::fit(points, &trend, phases, Some(zero)));
        let judged =
            [Some(added), scaled].into_iter().flatten().map(|it| (it.misfit(points, &trend), it));
        let (misfit, cycle) = judged.min_by(|a, b| a.0.total_cmp(&b.0))?;
        // One large excursion can pass for a rhythm, but leaves the usual cycle flat.
        let flat: f64 = points.iter().zip(&trend).map(|(it, level)| (it.value - level).abs()).sum();
        (misfit < MOST_MISFIT * flat).then_some(cycle)
    }

    /// Rows that are closer together than the phases lie on the line between two of them.
    pub(super) fn effect(&self, point: &Point) -> Effect {
        let (phase, lead, count) =
            (self.phases.of(point), self.phases.lead(point), self.phases.count);
        let (usual, own) = self.effects[phase].unwrap_or((lead, Effect { gain: 1.0, offset: 0.0 }));
        let (side, next) = if lead > usual { (1.0, phase + 1) } else { (-1.0, phase + count - 1) };
        let Some((other_lead, other)) = self.effects[next % count].filter(|_| lead != usual) else {
            return own;
        };
        let share = ((lead - usual) / (side + other_lead - usual)).clamp(0.0, 1.0);
        Effect {
            gain: blend(own.gain, other.gain, share),
            offset: blend(own.offset, other.offset, share),
        }
    }

    /// The point as it would be with no cycle.
    pub(super) fn remove(&self, point: &Point) -> Point {
        let Effect { gain, offset } = self.effect(point);
        let [value, peak] = [point.value, point.peak].map(|value| (value - offset) / gain);
        Point { value, peak, weight: point.weight * gain * gain, ..*point }
    }

    /// The swing is in proportion to the distance from `zero`, or with none is constant.
    fn fit(points: &[Point], trend: &[f64], phases: Phases, zero: Option<f64>) -> Self {
        let mut order: Vec<_> = points.iter().map(|point| phases.of(point)).zip(0..).collect();
        order.sort_unstable();
        let (mut effects, mut values) = (vec![None; phases.count], Vec::new());
        for alike in order.chunk_by(|a, b| a.0 == b.0) {
            let mut typical = |of: &dyn Fn(&Point, f64) -> f64| {
                values.clear();
                values.extend(alike.iter().map(|&(_, at): &(_, usize)| of(&points[at], trend[at])));
                median(&mut values)
            };
            let gain = zero.map_or(1.0, |zero| {
                typical(&|point, level| (point.value - zero) / (level - zero)).max(LEAST_GAIN)
            });
            let offset = typical(&|point, level| point.value - gain * level);
            let lead = typical(&|point, _| phases.lead(point));
            effects[alike[0].0] = Some((lead, Effect { gain, offset }));
        }
        Self { phases, effects }
    }

    fn misfit(&self, points: &[Point], trend: &[f64]) -> f64 {
        let error = |(point, level): (&Point, &f64)| {
            let Effect { gain, offset } = self.effect(point);
            (point.value - gain * level - offset).abs()
        };
        points.iter().zip(trend).map(error).sum()
    }
}

/// The line through the means of whole cycles, in which the cycle cancels.
fn trend(points: &[Point], period: f64, step: f64) -> Option<Vec<f64>> {
    let cycle = |point: &Point| ((0.5 * step - point.time) / period) as usize;
    let mut knots: Vec<_> =
        points.chunk_by(|a, b| cycle(a) == cycle(b)).map(points::mean).collect();
    if span(points) + 1.5 * step < (cycle(&points[0]) as f64 + LEAST_CYCLES - 1.0) * period {
        knots.remove(0);
    }
    (knots.len() >= 2).then(|| line_through(&knots, points))
}

/// Whether the departures from the trend are like those a cycle before, and more so than like those
/// a `shorter` cycle before.
fn repeats(points: &[Point], trend: &[f64], phases: Phases, shorter: Option<f64>) -> bool {
    let mut slots = vec![None; phases.age(&points[0]).min(MOST_SLOTS) + 1];
    for (point, level) in points.iter().zip(trend) {
        if let Some(slot) = slots.get_mut(phases.age(point)) {
            *slot = Some(point.value - level);
        }
    }
    let (centre, swing) = mean_and_deviation(slots.iter().flatten().copied());
    // One less the correlation, which a swing that grows with the level does not lower.
    let left_at = |lag: usize| {
        let (mut shared, mut newer, mut older, mut pairs) = (0.0, 0.0, 0.0, 0.0);
        for pair in slots.iter().zip(slots.iter().skip(lag)) {
            if let (Some(a), Some(b)) = pair {
                shared += (a - centre) * (b - centre);
                newer += (a - centre) * (a - centre);
                older += (b - centre) * (b - centre);
                pairs += 1.0;
            }
        }
        (1.0 - shared / libm::sqrt(newer * older), pairs)
    };
    let (left, pairs) = left_at(phases.count);
    let cycles = span(points) / phases.period;
    let pace = |(ends, levels): (&[Point; 2], &[f64; 2])| {
        (levels[1] - levels[0]).abs() / (ends[1].time - ends[0].time)
    };
    let rise = phases.period
        * points::greatest(points.array_windows().zip(trend.array_windows()).map(pace));
    // Over few cycles or few rows, a series that only wanders often looks as if it repeats.
    let likeness = (1.1 / libm::sqrt(cycles)).max(3.0 / libm::sqrt(pairs)).clamp(0.3, 0.95);
    swing > LEAST_SWING * rise
        && left < 1.0 - likeness
        && shorter.is_none_or(|shorter| {
            left < CLEARLY_BETTER * left_at(libm::round(shorter / phases.width()) as usize).0
        })
}
