use alloc::vec;
use alloc::vec::Vec;

/// The least share of intervals that are about one step long, in times that keep a steady pace.
const STEADY_SHARE: f64 = 0.9;
/// Lateness that is made up within this many measurements is delay, not an outage.
const CATCH_UP: usize = 24;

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
    let step = usual_step(times)?;
    let lateness = |place: usize| (times[place] - times[0]) / step - place as f64;
    let lasting = |place: usize| {
        (place..times.len().min(place + CATCH_UP)).map(lateness).fold(f64::INFINITY, f64::min)
    };
    let missed_before = |place: usize| match place {
        0 => 0,
        _ => libm::round(lasting(place) - lateness(place - 1)) as usize,
    };
    let missed: Vec<usize> = (0..times.len()).map(missed_before).collect();
    let has_whole_cycle = missed[1..].split(|&steps| steps > 0).any(|run| run.len() >= period);
    let missed: Vec<_> =
        missed.iter().map(|steps| steps.checked_rem(period)).collect::<Option<_>>()?;
    let total = missed.iter().try_fold(0_usize, |total, &steps| total.checked_add(steps))?;
    (has_whole_cycle && total <= times.len()).then_some(missed)
}

/// The length of a step, if the pace is steady.
fn usual_step(times: &[f64]) -> Option<f64> {
    let mut intervals: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let middle = intervals.len().checked_sub(1)? / 2;
    let median = *intervals.select_nth_unstable_by(middle, f64::total_cmp).1;
    let single = intervals.iter().filter(|&interval| libm::round(interval / median) == 1.0);
    let count = single.clone().count() as f64;
    (count >= STEADY_SHARE * intervals.len() as f64).then(|| single.sum::<f64>() / count)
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
