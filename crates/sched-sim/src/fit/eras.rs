//! Lasting changes of a machine's size.
//!
//! A machine is as large as the most that was in use while jobs waited. A quiet month says nothing,
//! so a size falls only where jobs queued beside what would have been idle room, for weeks on end.

use predict_core::jobs::{Job, Resource, Seconds};

use super::Log;
use crate::logged::Holding;
use crate::machine::held;

/// No size lasts for less than this, so that a description cannot follow the load.
const SHORTEST: Seconds = Seconds::new(56 * 86_400);
/// A change must explain as much idle room as a tenth of the machine for this many days of queueing.
const DAYS_TO_EXPLAIN: f64 = 20.0;
/// The log is looked at in days, or in as many longer steps as this.
const MAX_STEPS: i64 = 1_500;
const MAX_ERAS: usize = 8;

/// Each time from which the size was another, with that size, which is at most `size`.
pub(super) fn eras(
    log: &Log<'_>,
    jobs: &[&Job],
    resource: Resource,
    size: u64,
) -> Vec<(Seconds, u64)> {
    let (first, span) = (log.period.start, log.period.end - log.period.start);
    let step = Seconds::DAY * (span.whole() / 86_400 / MAX_STEPS + 1);
    let (count, shortest) = (
        (span.whole() / step.whole() + 1) as usize,
        (SHORTEST.whole() / step.whole()).max(1) as usize,
    );
    if count < 2 * shortest {
        return vec![(first, size)];
    }
    let in_use = Holding::of(jobs.iter().copied(), |job| held(job, resource));
    let queue = Holding::of_queue(jobs.iter().copied());
    // For each step, its peak and the days for which some job waited.
    let steps: Vec<(u64, f64)> = (0..count as i64)
        .map(|at| {
            let time = first + step * at..first + step * (at + 1);
            let waiting = queue.levels(time.clone()).filter(|level| level.1 > 0);
            let days = waiting.map(|(time, _)| (time.end - time.start).as_f64() / 86_400.0).sum();
            (in_use.sustained(time, log.moment()).min(size), days)
        })
        .collect();

    let mut penalty = 0.1 * size as f64 * DAYS_TO_EXPLAIN;
    loop {
        let mut eras = segment(&steps, shortest, penalty);
        if eras.len() <= MAX_ERAS {
            let highest = eras.iter().map(|era| era.1).max().unwrap_or(size);
            eras.iter_mut()
                .for_each(|era| era.1 = if era.1 == highest { size } else { era.1.max(1) });
            eras.dedup_by_key(|era| era.1);
            return eras.into_iter().map(|(at, size)| (first + step * at as i64, size)).collect();
        }
        penalty *= 2.0;
    }
}

/// The first step and the peak of each segment, such that the idle room beside a queue, with a
/// penalty for each segment, is least.
fn segment(steps: &[(u64, f64)], shortest: usize, penalty: f64) -> Vec<(usize, u64)> {
    // For so many steps: the least cost, and where its last segment begins and peaks.
    let mut best = vec![(f64::INFINITY, 0, 0); steps.len() + 1];
    best[0].0 = 0.0;
    for end in shortest..=steps.len() {
        let (mut peak, mut days, mut used) = (0, 0.0, 0.0);
        for start in (0..end).rev() {
            let (own_peak, own_days) = steps[start];
            (peak, days, used) =
                (peak.max(own_peak), days + own_days, used + own_days * own_peak as f64);
            let cost = best[start].0 + peak as f64 * days - used + penalty;
            if end - start >= shortest && cost < best[end].0 {
                best[end] = (cost, start, peak);
            }
        }
    }
    let (mut segments, mut end) = (Vec::new(), steps.len());
    while end > 0 {
        segments.push((best[end].1, best[end].2));
        end = best[end].1;
    }
    segments.reverse();
    segments
}
