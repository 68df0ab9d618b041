//! Finds a queue that lies inside the server's span.
//!
//! Suppose c workers. A call then begins when it arrives or when the earliest worker is free, which
//! fixes its wait and its service time. With too few workers some calls end before they begin, and
//! with too many the service times still hold waits. So c is chosen by likelihood, under a
//! histogram of the service times, and must be far likelier than no queue at all.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::pool::QueuePlace;
use super::visits::{FEWEST_WAITS, PoolFit, Visits};
use crate::math::ln;

/// The log-likelihood by which a pool must beat no queue.
const LEAST_LIKELIHOOD_GAIN: f64 = 12.0;
/// What a call that began before its turn costs. Real pools have a few, from near ties.
const OUT_OF_TURN: f64 = 6.0;
const OUT_OF_TURN_SHARE: f64 = 0.005;
/// Waits in under one call in so many, and fewer than so many, may be a single stall.
const RARE_WAITS: usize = 100;
const MOST_WORKERS: usize = 10_000;
/// The histograms' bins, and their width in the logarithm of time.
const BINS: usize = 128;
const BIN_WIDTH: f64 = 0.15;
/// The commonest call sites have a histogram each, if they have enough calls. The rest share one.
const CLASSES: usize = 16;
const FEWEST_IN_CLASS: usize = 30;
/// A second of wait must make a call about a second longer: by this much more or less.
const SLOPE_TOLERANCE: f64 = 0.3;
/// The recent pace is a moving average over about this many calls that did not wait.
const RECENT_CALLS: f64 = 4.0;

pub(super) fn find(visits: &Visits) -> Option<PoolFit> {
    if waits(visits, 1).filter(|&wait| wait > 0.0).count() < FEWEST_WAITS {
        return None;
    }
    let likelihood = Likelihood::new(visits);
    let (mut best, mut workers) = ((0.0, 0), 1);
    // The likelihood falls steeply below the true number and gently above, so stride, then climb.
    while workers <= MOST_WORKERS && (best.0 < LEAST_LIKELIHOOD_GAIN || workers <= 2 * best.1) {
        let (gain, waited) = likelihood.gain(workers);
        if waited < FEWEST_WAITS {
            break;
        } else if gain > best.0 {
            best = (gain, workers);
        }
        workers += (workers / 6).max(1);
    }
    let mut step = best.1 / 6;
    while step > 0 {
        let near = [best.1.saturating_sub(step).max(1), best.1 + step];
        let mut near = near.into_iter().map(|workers| (likelihood.gain(workers).0, workers));
        match near.find(|&(gain, _)| gain > best.0) {
            Some(better) => best = better,
            None => step /= 2,
        }
    }
    let waited = waits(visits, best.1.max(1)).filter(|&wait| wait > visits.tolerance).count();
    let is_common = waited >= (visits.list.len() / RARE_WAITS).min(RARE_WAITS);
    if best.0 < LEAST_LIKELIHOOD_GAIN || !is_common || !likelihood.lengthens_calls(best.1) {
        return None;
    }
    // Too few workers would stand in for the calls that a sample hides, so only order can tell.
    let keeps_order = |&workers: &usize| {
        let waits = waits(visits, workers).zip(&visits.list).filter(|&(wait, _)| wait > 0.0);
        let out_of_turn =
            waits.map(|(wait, visit)| f64::from(wait > visit.lead + visits.tolerance));
        out_of_turn.map(|is_out| is_out - OUT_OF_TURN_SHARE).sum::<f64>() <= 0.0
    };
    let workers =
        if visits.is_sampled() { (best.1..=2 * best.1 + 2).find(keeps_order)? } else { best.1 };
    Some(fit(visits, workers))
}

/// A pool of `workers`, unless the visits speak against it.
pub(super) fn suppose(visits: &Visits, workers: usize) -> Option<PoolFit> {
    (Likelihood::new(visits).gain(workers).0 > -OUT_OF_TURN).then(|| fit(visits, workers))
}

fn waits(visits: &Visits, workers: usize) -> impl Iterator<Item = f64> {
    visits.free_times(workers).zip(&visits.list).map(|(free, visit)| (free - visit.start).max(0.0))
}

fn fit(visits: &Visits, workers: usize) -> PoolFit {
    let waits = waits(visits, workers).zip(&visits.list).map(|(wait, visit)| wait.min(visit.lead));
    PoolFit { workers, queue: QueuePlace::Inside, turnaround: 0.0, waits: waits.collect() }
}

struct Likelihood<'a> {
    visits: &'a Visits,
    classes: Vec<usize>,
    /// With no queue: the logarithm of each visit's time, and the histograms of those.
    logs: Vec<f64>,
    counts: Vec<u32>,
}

impl<'a> Likelihood<'a> {
    fn new(visits: &'a Visits) -> Self {
        let sites = || visits.list.iter().map(|visit| (visit.endpoint, visit.site));
        let mut sizes = FxHashMap::<_, usize>::default();
        sites().for_each(|site| *sizes.entry(site).or_default() += 1);
        let mut common: Vec<_> = sizes.into_iter().filter(|it| it.1 >= FEWEST_IN_CLASS).collect();
        common.sort_unstable_by_key(|&(site, size)| (Reverse(size), site));
        common.truncate(CLASSES - 1);
        let class = |site| common.iter().position(|it| it.0 == site).unwrap_or(CLASSES - 1);
        let classes: Vec<_> = sites().map(class).collect();
        let logs: Vec<_> = visits.list.iter().map(|it| log_time(it.lead, visits)).collect();
        let mut counts = vec![0; CLASSES * BINS];
        classes.iter().zip(&logs).for_each(|(&class, &log)| counts[bin(class, log)] += 1);
        Self { visits, classes, logs, counts }
    }

    /// The log-likelihood of `workers` over that of no queue, and how many calls would have waited.
    fn gain(&self, workers: usize) -> (f64, usize) {
        let (mut counts, mut gain, mut waited) = (self.counts.clone(), 0.0, 0);
        for (at, wait) in waits(self.visits, workers).enumerate() {
            // A wait that the clocks cannot resolve is no evidence.
            if wait <= self.visits.tolerance {
                continue;
            }
            waited += 1;
            let time = self.visits.list[at].lead - wait;
            if time < -self.visits.tolerance {
                gain -= OUT_OF_TURN;
                continue;
            }
            let log = log_time(time.max(0.0), self.visits);
            counts[bin(self.classes[at], self.logs[at])] -= 1;
            counts[bin(self.classes[at], log)] += 1;
            // A bin of shorter times is narrower, so the same count is a higher density.
            gain += self.logs[at] - log;
        }
        // The marginal likelihood of a histogram under Jeffreys' prior.
        let score = |count: u32| libm::lgamma(f64::from(count) + 0.5);
        let changed = counts.iter().zip(&self.counts).filter(|(new, old)| new != old);
        (gain + changed.map(|(&new, &old)| score(new) - score(old)).sum::<f64>(), waited)
    }

    /// Whether calls are longer by their waits. Regular calls can fit a pool without, and so can a
    /// stall or a slow spell, which shows in the calls that did not wait as well.
    fn lengthens_calls(&self, workers: usize) -> bool {
        let (mut rows, mut sums, mut recent) = (Vec::new(), [[0.0; 4]; CLASSES], [None; CLASSES]);
        for ((&class, wait), visit) in
            self.classes.iter().zip(waits(self.visits, workers)).zip(&self.visits.list)
        {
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
        let excess = if self.visits.is_sampled() { 1.0 - slope } else { (slope - 1.0).abs() };
        slope > 3.0 * error && excess <= SLOPE_TOLERANCE + 2.0 * error
    }
}

fn log_time(time: f64, visits: &Visits) -> f64 {
    ln(time / visits.tolerance + 1.0)
}

fn bin(class: usize, log: f64) -> usize {
    class * BINS + ((log / BIN_WIDTH) as usize).min(BINS - 1)
}
