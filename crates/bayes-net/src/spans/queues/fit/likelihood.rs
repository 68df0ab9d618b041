//! How well some waits explain a station's visits, under histograms of the work that they leave.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::visits::Visits;
use crate::math::{exp, ln};

/// The log-likelihood by which a pool must beat no queue, or a simpler pool.
pub(super) const LEAST_GAIN: f64 = 12.0;
/// What a call that began before its turn costs. Real pools have a few, from near ties.
pub(super) const OUT_OF_TURN: f64 = 6.0;
const MOST_WORKERS: usize = 10_000;
/// The histograms' bins, and their width in the logarithm of time.
const BINS: usize = 128;
const BIN_WIDTH: f64 = 0.15;
/// The commonest call sites have a histogram each, if they have enough calls. The rest share one.
pub(super) const CLASSES: usize = 16;
const FEWEST_IN_CLASS: usize = 30;
/// The count that a [`Density`] gives a bin for what was not seen.
const UNSEEN: f64 = 0.05;

pub(super) struct Likelihood<'a> {
    pub(super) visits: &'a Visits,
    pub(super) classes: Vec<usize>,
    /// With no queue: the logarithm of each visit's time, and the histograms of those.
    logs: Vec<f64>,
    counts: Vec<u32>,
}

impl<'a> Likelihood<'a> {
    pub(super) fn new(visits: &'a Visits) -> Self {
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

    /// The log-likelihood of `waits` over that of no queue, and how many calls would have waited.
    pub(super) fn gain(&self, waits: impl Iterator<Item = f64>) -> (f64, usize) {
        let (mut counts, mut gain, mut waited) = (self.counts.clone(), 0.0, 0);
        for (at, wait) in waits.enumerate() {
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

    /// The density of the work of some visits, each given by its position and its wait.
    pub(super) fn density(&self, waits: impl Iterator<Item = (usize, f64)>) -> Density {
        let mut shares = vec![UNSEEN; CLASSES * BINS];
        for (at, wait) in waits {
            let work = (self.visits.list[at].lead - wait).max(0.0);
            let bin = bin(self.classes[at], log_time(work, self.visits));
            let (lowest, highest) = (bin - bin % BINS, bin - bin % BINS + BINS - 1);
            shares[bin] += 0.5;
            shares[bin.max(lowest + 1) - 1] += 0.25;
            shares[(bin + 1).min(highest)] += 0.25;
        }
        shares.chunks_mut(BINS).for_each(|class| _ = crate::math::normalise(class));
        Density(shares)
    }

    /// How many times likelier a visit is after `wait` under `work`, than with no wait under `plain`.
    pub(super) fn ratio(&self, at: usize, wait: f64, work: &Density, plain: &Density) -> f64 {
        let Visits { list, tolerance, .. } = self.visits;
        let (lead, class, least) = (list[at].lead, self.classes[at], exp(-OUT_OF_TURN));
        if lead - wait < -tolerance {
            return least;
        }
        let time = (lead - wait).max(0.0);
        let shares =
            work.0[bin(class, log_time(time, self.visits))] / plain.0[bin(class, self.logs[at])];
        (shares * (lead + tolerance) / (time + tolerance)).max(least)
    }
}

/// The share of each class's work in each bin.
pub(super) struct Density(Vec<f64>);

/// The best gain and its number of workers, or 0 and 0. `gain` is `None` once hardly any call waits.
pub(super) fn best_size(gain: impl Fn(usize) -> Option<f64>) -> (f64, usize) {
    let (mut best, mut workers) = ((0.0, 0), 1);
    // The likelihood falls steeply below the true number and gently above, so stride, then climb.
    while workers <= MOST_WORKERS && (best.0 < LEAST_GAIN || workers <= 2 * best.1) {
        let Some(gain) = gain(workers) else { break };
        if gain > best.0 {
            best = (gain, workers);
        }
        workers += (workers / 6).max(1);
    }
    let mut step = best.1 / 6;
    while step > 0 {
        let near = [best.1.saturating_sub(step).max(1), best.1 + step];
        let mut near = near.into_iter().filter_map(|workers| Some((gain(workers)?, workers)));
        match near.find(|&(gain, _)| gain > best.0) {
            Some(better) => best = better,
            None => step /= 2,
        }
    }
    best
}

fn log_time(time: f64, visits: &Visits) -> f64 {
    ln(time / visits.tolerance + 1.0)
}

fn bin(class: usize, log: f64) -> usize {
    class * BINS + ((log / BIN_WIDTH) as usize).min(BINS - 1)
}
