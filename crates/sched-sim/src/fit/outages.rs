//! The times at which a machine was down.

use std::ops::Range;

use predict_core::jobs::Seconds;

use super::Log;
use super::pools::Pool;
use crate::logged::Holding;
use crate::site::{Outage, OutageKind};

/// More would make the description too long to read.
const MAX_OUTAGES: usize = 100;
/// A machine that is down may still run this share of its peak: stuck jobs, or the staff's tests.
const NEARLY_IDLE: f64 = 0.1;
/// An outage in which less than this share of all the waiting fell is left out.
const LEAST_WAITING: f64 = 0.0005;

/// The times for which nothing started and next to nothing ran, though jobs waited.
pub(super) fn outages(log: &Log<'_>, pools: &[Pool<'_>]) -> Vec<Outage> {
    let all_waiting: f64 =
        log.jobs.iter().filter_map(|job| Some(job.eligible_wait()?.as_f64())).sum();
    let mut found = Vec::new();
    for pool in pools {
        let queue = Holding::of_queue(pool.jobs.iter().copied());
        let peak = pool.cpus.sustained(log.period.start..Seconds::NEVER, log.moment());
        let most = (NEARLY_IDLE * peak as f64) as u64;
        let starts = pool.jobs.iter().map(|job| {
            (job.start(), job.start() + job.submission.limit().unwrap_or(job.outcome.runtime))
        });
        // An export also holds jobs that were submitted before it begins, and waited until then.
        let first = pool.jobs.iter().map(|job| job.submission.time).min().unwrap_or_default();
        let mut starts: Vec<_> = starts.chain([(first, first)]).collect();
        starts.sort_unstable();
        // The latest that the jobs started so far might have run to.
        let mut reach = first;
        for pair in starts.windows(2) {
            let ((last, latest_end), (next, _)) = (pair[0], pair[1]);
            reach = reach.max(latest_end);
            let Some(time) = idle_end(last..next, pool, &queue, most, log.moment()) else {
                continue;
            };
            // Before an announced outage, no job starts whose limit would reach into it.
            let outage = if reach + log.moment() <= time.end {
                Outage::new(&pool.nodes, reach.max(time.start)..time.end, OutageKind::Planned)
            } else {
                Outage::new(&pool.nodes, time.clone(), OutageKind::Drain)
            };
            found.push((queue.integral(time), outage));
        }
    }
    found.retain(|(waiting, _)| *waiting >= LEAST_WAITING * all_waiting);
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut outages: Vec<_> = found.into_iter().take(MAX_OUTAGES).map(|found| found.1).collect();
    outages.sort_by_key(|outage| outage.from);
    outages
}

/// The end of a gap between starts for which use stayed within `most` and some job waited.
fn idle_end(
    gap: Range<Seconds>,
    pool: &Pool<'_>,
    queue: &Holding,
    most: u64,
    shortest: Seconds,
) -> Option<Range<Seconds>> {
    if gap.end - gap.start < shortest || gap.end <= gap.start {
        return None;
    }
    // With no start in the gap, use can only fall and the queue only grow.
    let idle = match pool.cpus.at(gap.start) {
        in_use if in_use <= most => gap.start,
        _ => pool.cpus.levels(gap.clone()).find(|level| level.1 <= most)?.0.start,
    };
    let waiting = queue.levels(gap.clone()).find(|level| level.1 > 0)?.0.start;
    Some(idle.max(waiting)..gap.end).filter(|time| time.end - time.start >= shortest)
}
