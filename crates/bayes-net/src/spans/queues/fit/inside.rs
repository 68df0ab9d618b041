//! Finds a queue that lies inside the server's span.
//!
//! Suppose c workers. A call then begins when it arrives or when the earliest worker is free, which
//! fixes its wait and its service time. With too few workers some calls end before they begin, and
//! with too many the service times still hold waits. So c is chosen by likelihood, under a
//! histogram of the service times, and must be far likelier than no queue at all.

use super::likelihood::{CLASSES, LEAST_GAIN, Likelihood, OUT_OF_TURN, best_size};
use super::pool_fit::PoolFit;
use super::visits::{FEWEST_WAITS, Visits};
use crate::spans::queues::layout::Layout;

/// The share of waiting calls that may begin before their turn.
const OUT_OF_TURN_SHARE: f64 = 0.005;
/// Waits in under one call in so many, and fewer than so many, may be a single stall.
const RARE_WAITS: usize = 100;
/// A second of wait must make a call about a second longer: by this much more or less.
const SLOPE_TOLERANCE: f64 = 0.3;
/// The recent pace is a moving average over about this many calls that did not wait.
const RECENT_CALLS: f64 = 4.0;

/// Whether enough calls overlap to show any pool.
pub(super) fn may_queue(visits: &Visits) -> bool {
    waits(visits, 1).filter(|&wait| wait > 0.0).nth(FEWEST_WAITS - 1).is_some()
}

/// The likeliest pool and then its neighbours in size, or none.
pub(super) fn find(likelihood: &Likelihood<'_>) -> Vec<PoolFit> {
    let visits = likelihood.visits;
    let (gain, best) = best_size(|workers| {
        let (gain, waited) = likelihood.gain(waits(visits, workers));
        (waited >= FEWEST_WAITS).then_some(gain)
    });
    if gain < LEAST_GAIN {
        return Vec::new();
    }
    let waited = waits(visits, best).filter(|&wait| wait > visits.tolerance).count();
    let is_common = waited >= (visits.list.len() / RARE_WAITS).min(RARE_WAITS);
    if !is_common || !lengthens_calls(likelihood, best) {
        return Vec::new();
    }
    // Too few workers would stand in for the calls that a sample hides, so only order can tell.
    let sizes = match visits.is_sampled() {
        true => Vec::from_iter((best..=2 * best + 2).find(|&it| keeps_order(visits, it))),
        false => vec![best, best + 1, best - 1],
    };
    sizes.into_iter().filter(|&size| size > 0).map(|size| fit(likelihood, size)).collect()
}

/// A pool of `workers`, unless the visits speak against it.
pub(super) fn suppose(visits: &Visits, workers: usize) -> Option<PoolFit> {
    Some(fit(&Likelihood::new(visits), workers)).filter(|fit| fit.gain > -OUT_OF_TURN)
}

/// Whether hardly any call would have begun before one of `workers` was free.
pub(super) fn keeps_order(visits: &Visits, workers: usize) -> bool {
    let waits = waits(visits, workers).zip(&visits.list).filter(|&(wait, _)| wait > 0.0);
    let out_of_turn = waits.map(|(wait, visit)| f64::from(wait > visit.lead + visits.tolerance));
    out_of_turn.map(|is_out| is_out - OUT_OF_TURN_SHARE).sum::<f64>() <= 0.0
}

fn waits(visits: &Visits, workers: usize) -> impl Iterator<Item = f64> {
    visits.free_times(workers).zip(&visits.list).map(|(free, visit)| (free - visit.start).max(0.0))
}

fn fit(likelihood: &Likelihood<'_>, workers: usize) -> PoolFit {
    let mut waits: Vec<_> = waits(likelihood.visits, workers).collect();
    let (gain, _) = likelihood.gain(waits.iter().copied());
    for (wait, visit) in waits.iter_mut().zip(&likelihood.visits.list) {
        *wait = wait.min(visit.lead);
    }
    PoolFit::inside(Layout::queue(workers), waits, gain)
}

/// Whether calls are longer by their waits. Regular calls can fit a pool without, and so can a
/// stall or a slow spell, which shows in the calls that did not wait as well.
fn lengthens_calls(likelihood: &Likelihood<'_>, workers: usize) -> bool {
    let Likelihood { visits, classes, .. } = likelihood;
    let (mut rows, mut sums, mut recent) = (Vec::new(), [[0.0; 4]; CLASSES], [None; CLASSES]);
    for ((&class, wait), visit) in classes.iter().zip(waits(visits, workers)).zip(&visits.list) {
        let pace: &mut f64 = recent[class].get_or_insert(visit.lead);
        let row = [wait, visit.lead, *pace, 1.0];
        *pace += if wait > 0.0 { 0.0 } else { (visit.lead - *pace) / RECENT_CALLS };
        sums[class].iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        rows.push((class, row));
    }
    let covariance = |a: usize, b: usize| -> f64 {
        let centred = |&(class, row): &(usize, [f64; 4]), at: usize| {
            row[at] - sums[class][at] / sums[class][3]
        };
        rows.iter().map(|row| centred(row, a) * centred(row, b)).sum()
    };
    // The regression of length on wait, with the recent pace held fixed.
    let pace = covariance(2, 2).max(f64::MIN_POSITIVE);
    let partial = |a, b| covariance(a, b) - covariance(a, 2) * covariance(b, 2) / pace;
    let (xx, xy, yy) = (partial(0, 0), partial(0, 1), partial(1, 1));
    let slope = xy / xx;
    let error = ((yy - slope * xy).max(0.0) / xx / rows.len() as f64).sqrt();
    // In a sample, calls that are seen to wait have also waited for calls that are not seen.
    let excess = if visits.is_sampled() { 1.0 - slope } else { (slope - 1.0).abs() };
    slope > 3.0 * error && excess <= SLOPE_TOLERANCE + 2.0 * error
}
