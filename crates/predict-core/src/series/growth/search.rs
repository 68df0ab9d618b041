//! From a history to its futures: what is set aside, what is fitted, and what is played again.

use alloc::vec::Vec;

use super::answer::{Pattern, Resets};
use super::curves::{Kinds, blocks};
use super::cycle::{Cycle, Effect, Phases};
use super::futures::{Futures, Peaks};
use super::points::{self, Point, UsualChange, line_through};
use super::sawtooth::Sawtooth;
use super::{jumps, outlier, pace};

/// The fewest points of a tooth that are forecast alone.
const LEAST_TOOTH_POINTS: usize = 8;

/// The question, in the units of the points.
#[derive(Clone, Copy, Debug)]
pub(super) struct Search {
    pub(super) threshold: f64,
    /// Where the series' own zero lies.
    pub(super) zero: f64,
    /// A period that the caller knows of.
    pub(super) period: Option<f64>,
    /// How many seconds ahead to look.
    pub(super) until: f64,
}

#[derive(Debug)]
pub(super) struct Finding {
    pub(super) futures: Futures,
    pub(super) pattern: Pattern,
    /// The futures if an outlier, a step, a gap or an old pace that was set aside should count after all.
    pub(super) second_opinions: Vec<Futures>,
}

impl Search {
    /// Also gives the seconds of history, without long gaps.
    pub(super) fn run(self, points: Vec<Point>) -> (Finding, f64) {
        let usual = UsualChange::of(&points);
        let (calm, last) = (outlier::removed(&points, usual), points[points.len() - 1]);
        let (whole, measured) = self.run_on(points, usual);
        let Some(calm) = calm else { return (whole, measured) };
        let (leap, step) = (last.value - calm[calm.len() - 1].value, points::usual_step(&calm));
        let (mut finding, measured) = self.run_on(calm, usual);
        // A leap in the last row may also be the start of a climb.
        if last.value + leap >= self.threshold {
            finding.second_opinions.push(Futures { waits: alloc::vec![step], heights: Vec::new() });
        }
        finding.second_opinions.extend([whole.futures].into_iter().chain(whole.second_opinions));
        (finding, measured)
    }

    fn run_on(self, mut points: Vec<Point>, usual: UsualChange) -> (Finding, f64) {
        jumps::remove_spikes(&mut points, usual);
        let whole = points.clone();
        jumps::close_long_gaps(&mut points, usual);
        let measured = points::span(&points);
        let (drops, steps) = jumps::find(&points, usual);

        let stepless = jumps::without(&points, &[&steps]);
        if let Some(sawtooth) = Sawtooth::find(&stepless, &drops, self.period) {
            return (self.follow_teeth(&sawtooth, usual.noise()), measured);
        }
        let mut finding = self.follow(&jumps::without(&points, &[&drops, &steps]));
        finding.pattern.resets = (!drops.is_empty()).then_some(Resets::Irregular);
        // Drops with no growth between them clean nothing up, so the old levels may come back.
        let resets = if finding.pattern.course.approaches() { &drops[..] } else { &[] };
        if resets.len() < drops.len() + steps.len() || measured < points::span(&whole) {
            finding.second_opinions.push(self.follow(&jumps::without(&whole, &[resets])).futures);
        }
        (finding, measured)
    }

    /// The futures of points that have no resets.
    fn follow(self, points: &[Point]) -> Finding {
        let cycle = Cycle::find(points, self.period, self.zero);
        let plain: Vec<Point> =
            points.iter().map(|it| cycle.as_ref().map_or(*it, |cycle| cycle.remove(it))).collect();
        let change = pace::change(&plain);
        let present = &plain[change.unwrap_or(0)..];
        let kinds = Kinds::weigh(blocks(present), UsualChange::of(present).noise());
        let departures = departures(&kinds, present);
        let peaks = match &cycle {
            None => {
                let needed =
                    departures.iter().map(|departure| self.threshold - departure).collect();
                Peaks::unordered(
                    needed,
                    points::span(present) / (present.len() - 1) as f64,
                    &departures,
                )
            }
            Some(cycle) => {
                let before = core::iter::repeat_n(&0.0, change.unwrap_or(0));
                let needs = |(point, departure): (&Point, &f64)| {
                    let Effect { gain, offset } = cycle.effect(point);
                    (self.threshold - offset) / gain - departure
                };
                let needed: Vec<_> =
                    points.iter().zip(before.chain(&departures)).map(needs).collect();
                Peaks::in_phase(points, &needed, cycle.phases, &departures)
            }
        };
        let pattern = Pattern {
            course: kinds.course(),
            new_pace: change.map(|_| points::span(present)),
            cycle: cycle.map(|cycle| cycle.phases.period),
            resets: None,
        };
        let draw = |kinds: &Kinds| Futures::draw(kinds, &peaks, 0.0, self.until);
        let resumed =
            change.map(|change| draw(&old_pace(&plain[..change], plain[plain.len() - 1])));
        Finding { futures: draw(&kinds), pattern, second_opinions: resumed.into_iter().collect() }
    }

    /// The futures of the teeth's tops. A present tooth that is unlike the others goes its own way
    /// until the next reset.
    fn follow_teeth(self, sawtooth: &Sawtooth<'_>, noise: f64) -> Finding {
        let (tops, finished, present) = (sawtooth.tops(), sawtooth.finished(), sawtooth.present());
        let kinds = Kinds::weigh(blocks(&tops), noise);
        let needed: Vec<_> =
            departures(&kinds, finished).iter().map(|it| self.threshold - it).collect();
        let phases = Phases::new(sawtooth.period, points::usual_step(finished));
        let peaks = Peaks::in_phase(finished, &needed, phases, &departures(&kinds, &tops));
        let mut pattern = Pattern {
            course: kinds.course(),
            new_pace: None,
            cycle: Some(sawtooth.period),
            resets: Some(Resets::Regular),
        };
        let is_unusual = present.len() >= LEAST_TOOTH_POINTS && sawtooth.is_present_unusual(noise);
        let Some(due) = sawtooth.due.filter(|_| is_unusual) else {
            let futures = Futures::draw(&kinds, &peaks, 0.0, self.until);
            return Finding { futures, pattern, second_opinions: Vec::new() };
        };
        let mut futures = Futures::draw(&kinds, &peaks, due, self.until);
        let Finding { futures: tooth, pattern: own, second_opinions } =
            Self { until: due, ..self }.follow(present);
        for (wait, sooner) in futures.waits.iter_mut().zip(&tooth.waits) {
            *wait = wait.min(*sooner);
        }
        if 2 * tooth.waits.iter().filter(|wait| wait.is_finite()).count() > tooth.waits.len() {
            pattern.course = own.course;
            pattern.new_pace = own.new_pace.or(Some(points::span(present)));
            futures.heights = tooth.heights;
        }
        Finding { futures, pattern, second_opinions }
    }
}

/// The kinds of growth in the `old` points, as if they went on from `now`.
fn old_pace(old: &[Point], now: Point) -> Kinds {
    let end = old[old.len() - 1];
    let moved = |it: &Point| Point {
        time: it.time - end.time,
        value: it.value + now.value - end.value,
        ..*it
    };
    Kinds::weigh(blocks(&old.iter().map(moved).collect::<Vec<_>>()), UsualChange::of(old).noise())
}

/// How far each point's peak lies above the fitted trend.
fn departures(kinds: &Kinds, points: &[Point]) -> Vec<f64> {
    let trend = line_through(&kinds.fitted(), points);
    points.iter().zip(trend).map(|(point, level)| point.peak - level).collect()
}
