use alloc::vec;
use alloc::vec::Vec;

/// The least share of intervals that are about one step long, in times that keep a steady pace.
const STEADY_SHARE: f64 = 0.9;
/// Lateness that is made up within this many measurements is delay, not an outage.
const CATCH_UP_ROWS: usize = 24;
/// This many pauses are taken to recur, as nights and weekends do.
const LEAST_RECURRING_PAUSES: usize = 3;
pub(super) const DAY: f64 = 86_400.0;
/// A week of half minutes. It keeps row numbers, which look like seconds, from getting a period.
const MAX_FOUND_PERIOD: f64 = 20_160.0;

/// How many gaps to observe before each of the ascending `times`, so that a season of `period` steps
/// stays in phase across outages. Whole cycles are left out, so each count is below `period`.
///
/// There are none unless nine intervals in ten are about one step long, and at least one cycle is
/// whole: pauses that come in every cycle, like the weekends of a series of working days, are part
/// of its shape. Nor are there any if they would outnumber the measurements.
///
/// ```
/// use predict_core::series::missed_steps;
///
/// let hours: Vec<f64> = (0..30).chain(32..48).map(f64::from).collect();
/// assert_eq!(missed_steps(&hours, 24)[29..32], [0, 2, 0]);
/// ```
pub fn missed_steps(times: &[f64], period: usize) -> Vec<usize> {
    at_steady_pace(times, period).unwrap_or_else(|| vec![0; times.len()])
}

fn at_steady_pace(times: &[f64], period: usize) -> Option<Vec<usize>> {
    let missed = outages(times, usual_step(times)?.mean);
    let has_whole_cycle = missed[1..].split(|&steps| steps > 0).any(|run| run.len() >= period);
    without_whole_cycles(missed, period).filter(|_| has_whole_cycle)
}

/// The pace of a series, and the cycles of the calendar that it could have.
///
/// Only the timestamps are consulted. Given a day, [`Auto`](super::Auto) learns as it goes how far
/// the values follow it or the week, and [`Mixture::period`](super::Mixture::period) says which.
///
/// ```
/// use predict_core::series::{Auto, AutoSettings, Cadence};
///
/// let seconds: Vec<f64> = (0..100).map(|hour| f64::from(3_600 * hour)).collect();
/// let Cadence { period, long_period, .. } = Cadence::of(&seconds).unwrap();
/// assert_eq!((period, long_period), (Some(24), Some(168)));
/// let auto: Auto = AutoSettings { period, ..AutoSettings::default() }.build()?;
/// # Ok::<(), predict_core::series::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cadence {
    /// The usual seconds between values; their mean, if the pace is not steady.
    pub step: f64,
    /// The steps in a day or, if that is no cycle, in a week. There is none unless the pace is
    /// steady and the cycle has from 2 to 20,160 steps.
    pub period: Option<usize>,
    /// The steps in a week, if `period` is a day.
    pub long_period: Option<usize>,
    /// How many gaps to observe before each value, to keep both periods in phase.
    pub missed: Vec<usize>,
}

impl Cadence {
    /// The cadence of ascending times in seconds, or `None` unless some time passes.
    pub fn of(times: &[f64]) -> Option<Self> {
        let mean = (times.last()? - times[0]) / (times.len() - 1) as f64;
        let usual = usual_step(times);
        // A clock's jitter leaves the median exact, but months have no usual length.
        let exact =
            |UsualInterval { median, mean }| if is_near(median, mean) { median } else { mean };
        let step =
            Some(usual.map_or(mean, exact)).filter(|step| *step > 0.0 && step.is_finite())?;
        let plain =
            |step| Self { step, period: None, long_period: None, missed: vec![0; times.len()] };
        let seasonal = usual.and_then(|usual| {
            let mut periods = [DAY, 7.0 * DAY].into_iter().filter_map(|cycle| {
                let steps = libm::round(cycle / step);
                let fits =
                    (2.0..=MAX_FOUND_PERIOD).contains(&steps) && is_near(steps * step, cycle);
                fits.then_some(steps as usize)
            });
            let (period, long_period) = (periods.next(), periods.next());
            let (cycle, missed) = (long_period.or(period)?, outages(times, usual.mean));
            let pauses = missed.iter().filter(|&&steps| steps > 0).count();
            match without_whole_cycles(missed, cycle) {
                Some(missed) => Some(Self { step, period, long_period, missed }),
                // Mostly pauses, as in office hours, so a row stands for more than a step.
                None => (pauses >= LEAST_RECURRING_PAUSES).then(|| plain(mean)),
            }
        });
        Some(seasonal.unwrap_or_else(|| plain(step)))
    }
}

fn is_near(one: f64, other: f64) -> bool {
    (one - other).abs() <= 0.005 * other
}

/// The steps that were missed before each time.
fn outages(times: &[f64], step: f64) -> Vec<usize> {
    let lateness = |place: usize| (times[place] - times[0]) / step - place as f64;
    let missed_before = |place: usize| {
        let Some(before) = place.checked_sub(1).map(lateness) else { return 0 };
        let following = (place..times.len().min(place + CATCH_UP_ROWS)).map(lateness);
        let mut missed = following.map(|late| libm::round(late - before) as usize);
        // Nearly always the first is on time, and the rest need no look.
        missed
            .try_fold(usize::MAX, |least, steps| (steps > 0).then(|| least.min(steps)))
            .unwrap_or(0)
    };
    (0..times.len()).map(missed_before).collect()
}

/// `None` if the gaps that remain outnumber the measurements.
fn without_whole_cycles(mut missed: Vec<usize>, period: usize) -> Option<Vec<usize>> {
    let mut total = 0_usize;
    for steps in &mut missed {
        *steps = steps.checked_rem(period)?;
        total = total.checked_add(*steps)?;
    }
    (total <= missed.len()).then_some(missed)
}

/// The median interval, and the mean of those that are about as long.
#[derive(Clone, Copy)]
struct UsualInterval {
    median: f64,
    mean: f64,
}

/// The length of a step, if the pace is steady.
fn usual_step(times: &[f64]) -> Option<UsualInterval> {
    let mut intervals: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let middle = intervals.len().checked_sub(1)? / 2;
    let median = *intervals.select_nth_unstable_by(middle, f64::total_cmp).1;
    let single = intervals.iter().filter(|&interval| libm::round(interval / median) == 1.0);
    let count = single.clone().count() as f64;
    let is_steady = count >= STEADY_SHARE * intervals.len() as f64;
    is_steady.then(|| UsualInterval { median, mean: single.sum::<f64>() / count })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps before which some are missed, and how many.
    fn outages(times: impl Iterator<Item = f64>, period: usize) -> Vec<(usize, usize)> {
        let missed = missed_steps(&times.collect::<Vec<_>>(), period);
        missed.into_iter().enumerate().filter(|&(_, steps)| steps > 0).collect()
    }

    #[test]
    fn outages_are_found_through_jitter_less_their_whole_cycles() {
        let is_up = |step: &u32| !(30..33).contains(step) && !(100..150).contains(step);
        let jitter = |step: u32| f64::from(step * 7 % 5) * 10.0;
        let times = (0..400).filter(is_up).map(|step| 300.0 * f64::from(step) + jitter(step));
        assert_eq!(outages(times, 24), [(30, 3), (97, 2)]);
    }

    #[test]
    fn measurements_that_come_late_together_are_no_outage() {
        let times = (0..400).map(|step| if (50..62).contains(&step) { 62 } else { step });
        assert_eq!(outages(times.map(f64::from), 24), []);
    }

    #[test]
    fn jitter_is_no_outage() {
        let late = |step: u32| f64::from(step * step % 61) / 100.0;
        assert_eq!(outages((0..2_000).map(|step| f64::from(step) + late(step)), 24), []);
    }

    #[test]
    fn months_are_steady() {
        let lengths = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        let start = |month: usize| lengths.iter().cycle().take(month).map(|&n| f64::from(n)).sum();
        assert_eq!(outages((0..240).filter(|&month| month != 200).map(start), 12), [(200, 1)]);
    }

    #[test]
    fn pauses_in_every_cycle_are_part_of_it() {
        let working_days = (0..700).filter(|day| day % 7 < 5).map(f64::from);
        assert_eq!(outages(working_days, 5), []);
        let opening_hours = (0..2_400).filter(|hour| hour % 24 < 16).map(f64::from);
        assert_eq!(outages(opening_hours, 16), []);
    }

    #[test]
    fn times_with_no_pace_have_no_outages() {
        assert_eq!(outages((0..100).map(|step| f64::from(step * step)), 4), []);
        for times in [&[][..], &[1.0], &[1.0; 9], &[0.0, f64::NAN, f64::INFINITY]] {
            assert_eq!(missed_steps(times, 2), vec![0; times.len()]);
        }
        assert_eq!(missed_steps(&[0.0, 1.0, 2.0], 0), [0; 3]);
    }
}
