//! When requests arrive in a replay.

use crate::random::Random;
use crate::spans::NANOSECONDS;
use crate::spans::call::Recovered;

/// A gap between requests is a break in the recording if it is above this many seconds, and this
/// many times the mean gap.
const SHORTEST_BREAK: f64 = 60.0;
const BREAK_IN_GAPS: f64 = 20.0;
/// A sample is replayed over and over, up to about this many calls.
const SAMPLED_CALLS: f64 = 200_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Arrival {
    pub(super) time: f64,
    pub(super) endpoint: u32,
    /// Among the requests of all endpoints, one endpoint after another.
    pub(super) request: u32,
}

#[derive(Debug, PartialEq)]
pub(in crate::spans) struct Arrivals {
    /// The length of the recording, without its breaks.
    pub(in crate::spans) seconds: f64,
    /// The share of all requests that were traced.
    pub(in crate::spans) sampled: f64,
    /// Both are in order of time. Only a sample has the second.
    pub(super) recorded: Vec<Arrival>,
    at_full_rate: Option<Vec<Arrival>>,
    pub(super) replayed_seconds: f64,
    /// The number of requests that were traced.
    pub(super) traced: f64,
}

impl Arrivals {
    pub(super) fn new(endpoints: &[Recovered]) -> Self {
        let mut starts = Vec::new();
        for (recovered, endpoint) in endpoints.iter().zip(0..) {
            let numbered = recovered.starts.iter().zip(starts.len() as u32..);
            starts.extend(numbered.map(|(&start, request)| (start, endpoint, request)));
        }
        starts.sort_unstable();
        let gap = |from: i64, to: i64| to.abs_diff(from) as f64 / NANOSECONDS;
        let count = starts.len() as f64;
        let longest = BREAK_IN_GAPS * gap(starts[0].0, starts[starts.len() - 1].0) / count;
        let (mut time, mut last) = (0.0, starts[0].0);
        let recorded = starts.iter().map(|&(start, endpoint, request)| {
            let gap = gap(std::mem::replace(&mut last, start), start);
            time += if gap > longest.max(SHORTEST_BREAK) { 0.0 } else { gap };
            Arrival { time, endpoint, request }
        });
        let recorded: Vec<_> = recorded.collect();
        // The gaps are one fewer than the requests.
        let seconds = (time * count / (count - 1.0).max(1.0)).max(1.0 / NANOSECONDS);
        let served: f64 = endpoints.iter().map(|it| it.starts.len() as f64 / it.sampled).sum();
        let sampled = count / served;
        if sampled >= 1.0 {
            return Self {
                seconds,
                sampled,
                recorded,
                at_full_rate: None,
                replayed_seconds: seconds,
                traced: count,
            };
        }
        let replayed = at_full_rate(endpoints, &recorded, sampled, served / seconds);
        let replayed_seconds = replayed.len() as f64 * seconds / served;
        Self {
            seconds,
            sampled,
            recorded,
            at_full_rate: Some(replayed),
            replayed_seconds,
            traced: count,
        }
    }

    pub(super) fn replayed(&self) -> &[Arrival] {
        self.at_full_rate.as_ref().unwrap_or(&self.recorded)
    }
}

/// Sampled requests in random order, as a Poisson stream at the true `rate` and in the true mix.
fn at_full_rate(
    endpoints: &[Recovered],
    recorded: &[Arrival],
    sampled: f64,
    rate: f64,
) -> Vec<Arrival> {
    let calls: usize = endpoints.iter().map(|endpoint| endpoint.calls.len()).sum();
    let passes = (SAMPLED_CALLS / calls as f64).ceil();
    let mut random = Random::new(0, 0);
    let mut replayed = Vec::new();
    for arrival in recorded {
        let copies = passes * sampled / endpoints[arrival.endpoint as usize].sampled;
        for _ in 0..((copies + random.uniform()) as usize).max(1) {
            replayed.push(Arrival { time: random.uniform(), ..*arrival });
        }
    }
    let seconds = replayed.len() as f64 / rate;
    replayed.iter_mut().for_each(|arrival| arrival.time *= seconds);
    replayed.sort_by(|a, b| a.time.total_cmp(&b.time));
    replayed
}
