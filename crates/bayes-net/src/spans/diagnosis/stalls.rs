//! Rare calls that take far too long. They ruin a tail and hardly move a mean.

use super::counts::Counted;
use super::periods::Periods;
use super::suspect::{SUSPECT_P_VALUE, Stalls};
use super::tally::{self, Stratum};
use crate::spans::timing::quantiles;

/// A stall loses this many times what the normal period's slowest hundredth lose.
const BEYOND_TAIL: f64 = 2.0;
/// A shorter normal period does not show its tail.
const FEWEST_NORMAL: usize = 100;
/// Rarer stalls move no 99th percentile, and commoner ones are a slower service.
const SHARES: std::ops::Range<f64> = 0.005..0.2;
const LEAST_RATIO: f64 = 3.0;
/// One pause holds up many requests, so stalls with at most so many requests between count as one.
const SAME_PAUSE: usize = 3;

/// The stalls in `operations`, if they have become more common.
pub(super) fn compare<'a>(
    periods: &Periods<'a>,
    operations: &[usize],
) -> Option<Counted<'a, Stalls>> {
    let requests = [0, 1].map(|period| periods.by_request(operations, period));
    if requests[0].len() < FEWEST_NORMAL || requests[1].is_empty() {
        return None;
    }
    let lost = requests.each_ref().map(|it| Vec::from_iter(it.values().map(|it| it.0 - it.1)));
    let [tail] = quantiles(lost[0].iter().copied(), [0.99]);
    // A stall matters if it doubles a typical response.
    let [response] = quantiles(requests[1].keys().map(|&at| periods.response(at)), [0.5]);
    let above = (BEYOND_TAIL * tail).max(response);
    let stalled =
        lost.each_ref().map(|it| Vec::from_iter((0..it.len()).filter(|&at| it[at] > above)));
    let calls = lost.each_ref().map(Vec::len);
    let [normal, incident] = [0, 1].map(|at| stalled[at].len() as f64 / calls[at] as f64);
    if !SHARES.contains(&incident) || incident < LEAST_RATIO * normal {
        return None;
    }
    let pauses = stalled.each_ref().map(|stalled| {
        Vec::from_iter(stalled.chunk_by(|a, b| b - a <= SAME_PAUSE + 1).map(|pause| pause[0]))
    });
    let (mut share, calls) = tally::compare(&[Stratum { calls, events: &pauses }]);
    (share.normal, share.incident) = (normal, incident);
    let seconds: f64 = stalled[1].iter().map(|&at| lost[1][at]).sum();
    let excess = |&at: &usize| periods.operations[at].excess();
    let worst = operations.iter().max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
    (share.p_value <= SUSPECT_P_VALUE).then(|| Counted {
        figures: Stalls { share, length: seconds / stalled[1].len() as f64 },
        operation: periods.operations[*worst].name,
        traces: periods.worst_traces(operations),
        seconds: seconds / periods.requests() as f64,
        reach: calls / periods.requests() as f64,
        calls,
    })
}
