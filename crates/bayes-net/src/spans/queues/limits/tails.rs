//! Notices traces that were kept because they were slow.
//!
//! A tail sampler keeps every request above a threshold, which someone set to a round number, and
//! only a share of the others. The density of response times then steps up there and falls off. A
//! second kind of request, such as a cache miss, makes a spike or a rounded hump instead.

use crate::spans::call::Recovered;

/// Bands of response time, as ratios: the edge just above a threshold, and a whole band.
const EDGE: f64 = 1.02;
const BAND: f64 = 1.1;
/// The band above a threshold has at least so many requests, and so many times those below it.
const FEWEST_ABOVE: usize = 30;
const LEAST_STEP: usize = 4;
/// The step is this many standard errors high. Hundreds of thresholds are tried, and in the thin lower
/// end of any distribution a few of them show a step by chance.
const LEAST_SCORE: f64 = 5.5;
/// One request in so many below a step shows that it is not just where the times begin.
const RAREST_BELOW: usize = 20;

/// The threshold in seconds, if there seems to be one.
pub(super) fn threshold(endpoint: &Recovered) -> Option<f64> {
    if endpoint.starts.len() < FEWEST_ABOVE {
        return None;
    }
    step_in(endpoint.each_request().map(|calls| calls[0].length).collect(), floor(endpoint))
}

/// No request could take less than `floor`.
fn step_in(mut times: Vec<f64>, floor: f64) -> Option<f64> {
    times.sort_unstable_by(f64::total_cmp);
    let below = |time: f64| times.partition_point(|&other| other < time);
    let count = |from: f64, to: f64| below(to) - below(from);
    let is_step = |&at: &f64| {
        let (before, edge) = (count(at / BAND, at), count(at, at * EDGE));
        let (above, next) = (count(at, at * BAND), count(at * BAND, at * BAND * BAND));
        let is_sharp = 8 * edge >= above && edge >= LEAST_STEP * count(at / EDGE, at);
        let falls_off = 2 * edge <= above && 4 * next >= above && 2 * next <= 3 * above;
        // Times that all lie in a narrow band begin with a step too, but have no tail.
        let has_tail = 4 * count(at * BAND * BAND, f64::INFINITY) >= above;
        // Fixed delays make a step too, but then no request could be faster.
        let could_be_faster = match before {
            0 => below(at) == 0 && floor * BAND < at,
            _ => RAREST_BELOW * below(at) >= times.len(),
        };
        let score = (above as f64 - before as f64) / ((above + before) as f64).sqrt();
        above >= FEWEST_ABOVE.max(LEAST_STEP * before)
            && score >= LEAST_SCORE
            && is_sharp
            && falls_off
            && has_tail
            && could_be_faster
    };
    // Two significant digits, from 10 ms to 99 s.
    let round = [1e3, 1e2, 1e1, 1e0].map(|unit| (10..100).map(move |it| f64::from(it) / unit));
    round.into_iter().flatten().filter(is_step).max_by_key(|&at| count(at, at * EDGE))
}

/// The time of the fastest request, had each of its calls taken the least that any like it did.
fn floor(endpoint: &Recovered) -> f64 {
    let mut least = vec![f64::INFINITY; endpoint.sites.len()];
    for call in &endpoint.calls {
        least[call.site as usize] = least[call.site as usize].min(call.own);
    }
    let fastest = endpoint.each_request().min_by(|a, b| a[0].length.total_cmp(&b[0].length));
    fastest.unwrap_or_default().iter().map(|call| least[call.site as usize]).sum()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_smooth_distribution_has_no_step_until_its_fast_requests_are_dropped() {
        for seed in 0..300 {
            let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
            let mut time = || 0.05 * (0..4).map(|_| -random.random::<f64>().ln()).sum::<f64>();
            let times = Vec::from_iter((0..4_000).map(|_| time()));
            assert_eq!(step_in(times.clone(), 0.0), None, "{seed}");
            let slow = Vec::from_iter(times.into_iter().filter(|&time| time > 0.25));
            assert!(seed > 3 || step_in(slow, 0.0) == Some(0.25), "{seed}");
        }
    }
}
