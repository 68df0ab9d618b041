//! Judging from many requests whether one event waits for another.
//!
//! One request cannot tell: a short call may end before its parallel sibling starts, and a skewed
//! clock may make a sequence overlap. Over many, an event that waits either never comes first, or
//! comes first by an amount that stays the same however long the call takes.

/// The fewest requests in which following can be seen.
pub(super) const FEWEST_TO_FOLLOW: usize = 8;
/// An event follows a call's end if their distance varies by less than this share of what the
/// call's length does.
const FOLLOWS: f64 = 0.35;
/// Spans are closed a little late, so a call may overrun by this share of its length.
const TIMING_SLACK: f64 = 0.02;

/// A call, and an event that may be waiting for it, in one request.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observation {
    pub(super) length: f64,
    /// How long after the event the call ended.
    pub(super) overrun: f64,
    /// The precision of the clocks.
    pub(super) resolution: f64,
}

impl Observation {
    /// Whether the call ended before the event, given an `allowance` for skew.
    pub(super) fn is_in_time(&self, allowance: f64) -> bool {
        self.overrun <= allowance + self.resolution + TIMING_SLACK * self.length
    }
}

/// If the event waits for the call, the overrun that skew explains.
///
/// `exceptions` is the share of requests that may break the rule outright.
pub(super) fn waits(observations: &mut Vec<Observation>, exceptions: f64) -> Option<f64> {
    let late = observations.iter().filter(|observation| !observation.is_in_time(0.0)).count();
    if late as f64 <= exceptions * observations.len() as f64 {
        return Some(0.0);
    }
    if follows(observations) {
        let [low, high] =
            quantiles(observations.iter().map(|observation| observation.overrun), [0.5, 0.9]);
        return Some(high.max(0.0) + 3.0 * (high - low));
    }
    // A call that often times out is waited for in the requests in which it does not.
    observations.retain(|observation| observation.is_in_time(0.0));
    (4 * observations.len() >= late && follows(observations)).then_some(0.0)
}

/// Whether the event moves with the call's end.
pub(super) fn follows(observations: &mut [Observation]) -> bool {
    drift(observations) < FOLLOWS
}

/// How much the overrun varies, as a share of how much the length does: 0 if the event follows the
/// call's end exactly, and about 1 if it does not at all.
///
/// Only the longest calls are used, because they are the ones that a parallel branch does not hide.
pub(super) fn drift(observations: &mut [Observation]) -> f64 {
    if observations.len() < FEWEST_TO_FOLLOW {
        return f64::INFINITY;
    }
    let count = (observations.len() / 4).max(FEWEST_TO_FOLLOW);
    observations.select_nth_unstable_by(count - 1, |a, b| b.length.total_cmp(&a.length));
    let spread = |of: fn(&Observation) -> f64| {
        let [low, high] = quantiles(observations[..count].iter().map(of), [0.1, 0.9]);
        high - low
    };
    match spread(|observation| observation.length) {
        0.0 => f64::INFINITY,
        lengths => spread(|observation| observation.overrun) / lengths,
    }
}

/// There must be a value.
pub(super) fn quantiles<const N: usize>(
    values: impl Iterator<Item = f64>,
    levels: [f64; N],
) -> [f64; N] {
    let mut values: Vec<_> = values.collect();
    let last = (values.len() - 1) as f64;
    levels.map(|level| {
        *values.select_nth_unstable_by((level * last).round() as usize, f64::total_cmp).1
    })
}

/// The total length of `intervals`, counting overlaps once.
pub(super) fn covered(intervals: &mut [(f64, f64)]) -> f64 {
    intervals.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut total, mut reached) = (0.0, f64::NEG_INFINITY);
    for &(start, end) in intervals.iter() {
        total += (end - start.max(reached)).max(0.0);
        reached = reached.max(end);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(overrun: impl Fn(f64) -> f64) -> Option<f64> {
        let observation =
            |length: f64| Observation { length, overrun: overrun(length), resolution: 0.0 };
        waits(&mut (100..300).map(f64::from).map(observation).collect(), 0.01)
    }

    #[test]
    fn skew_and_timeouts_are_not_mistaken_for_parallel_calls() {
        assert_eq!(verdict(|_| -5.0), Some(0.0));
        assert_eq!(verdict(|_| 40.0), Some(40.0));
        assert_eq!(verdict(|length| (length - 200.0).max(-1.0)), Some(0.0));
    }

    #[test]
    fn a_staggered_start_is_not_mistaken_for_a_sequence() {
        assert_eq!(verdict(|length| length - 10.0), None);
        assert_eq!(verdict(|length| length - 270.0), None);
    }

    #[test]
    fn overlaps_count_once() {
        assert_eq!(covered(&mut [(5.0, 9.0), (0.0, 2.0), (6.0, 7.0), (1.0, 3.0)]), 7.0);
    }
}
