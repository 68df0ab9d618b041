//! Completes a pool that showed in sampled traces.
//!
//! A sample shows only the waits behind other sampled calls. The rest come from the true rate of
//! calls, by the approximation of Allen and Cunneen for an M/G/c queue.

use super::pool::QueuePlace;
use super::visits::{PoolFit, Visits};
use crate::gaussian::Moments;
use crate::math::ln;

/// The formula must give the mean wait that was seen, within this factor.
const MOST_WAIT_RATIO: f64 = 2.0;
/// The most workers that are tried beyond the fewest that could do the work.
const MOST_SPARE: usize = 200;

/// `None` if no pool would give such waits at the true rate.
pub(super) fn complete(fit: PoolFit, visits: &Visits, seconds: f64) -> Option<PoolFit> {
    let rate = visits.served / seconds;
    match fit.queue {
        QueuePlace::Before => count_workers(fit, visits, rate),
        QueuePlace::Inside => Some(split_waits(fit, visits, rate)),
    }
}

fn moments(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let moments = Moments::of(&[&Vec::from_iter(values)]);
    (moments.means[0], moments.variance(0))
}

/// The chance of waiting and the mean wait, for service times of this mean and variance.
fn waiting(workers: usize, rate: f64, (mean, variance): (f64, f64)) -> (f64, f64) {
    let (offered, count) = (rate * mean, workers as f64);
    if offered >= count {
        return (1.0, f64::INFINITY);
    }
    let blocked = (1..=workers).fold(1.0, |b, k| offered * b / (k as f64 + offered * b));
    let chance = count * blocked / (count - offered * (1.0 - blocked));
    (chance, chance * (mean + variance / mean) / 2.0 / (count - offered))
}

/// Waits and service times are both seen, but not all of the workers at once.
fn count_workers(fit: PoolFit, visits: &Visits, rate: f64) -> Option<PoolFit> {
    let service = moments(visits.list.iter().map(|visit| visit.length + fit.turnaround));
    let (wait, _) = moments(fit.waits.iter().copied());
    let fewest = fit.workers.max((rate * service.0).min(1e5) as usize + 1);
    let miss = |workers| (ln(waiting(workers, rate, service).1 / wait).abs(), workers);
    let (miss, workers) =
        (fewest..fewest + MOST_SPARE).map(miss).min_by(|a, b| a.0.total_cmp(&b.0))?;
    (miss <= ln(MOST_WAIT_RATIO)).then_some(PoolFit { workers, ..fit })
}

/// Finds the mean and variance of the work that, with the waits it causes, give those of the spans.
fn split_waits(fit: PoolFit, visits: &Visits, rate: f64) -> PoolFit {
    let (mean, variance) = moments(visits.list.iter().map(|visit| visit.lead));
    let rest = moments(visits.list.iter().map(|visit| visit.length - visit.lead));
    // For a mean wait: the variance left to the work, and the wait that such work causes.
    let suppose = |wait: f64| {
        let held = mean - wait + rest.0;
        let (chance, _) = waiting(fit.workers, rate, (held, 0.0));
        let left = (variance - wait * wait * (2.0 / chance - 1.0)).max(0.0);
        (left, waiting(fit.workers, rate, (held, left + rest.1)).1)
    };
    let (mut low, mut high) = (0.0_f64, mean);
    for _ in 0..40 {
        let wait = low.midpoint(high);
        if suppose(wait).1 > wait { low = wait } else { high = wait }
    }
    let shrink = if variance > 0.0 { (suppose(high).0 / variance).sqrt() } else { 0.0 };
    let work = |lead: f64| (mean - high + shrink * (lead - mean)).max(0.0);
    PoolFit {
        waits: visits.list.iter().map(|visit| visit.lead - work(visit.lead)).collect(),
        ..fit
    }
}
