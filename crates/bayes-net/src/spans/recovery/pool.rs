//! Recognising a pool of workers, in which each call starts when another has ended.

/// Fewer hand-overs than this could be chance.
const FEWEST_HANDOVERS: usize = 4;
pub(super) const FEWEST_CALLS: usize = FEWEST_HANDOVERS + 2;
/// In a pool, the time from an end to the next start is under this share of that between starts.
/// In a staggered fan-out it is about half.
const PROMPT_START_SHARE: f64 = 0.25;

/// If `calls`, each a start and an end by increasing start, share a few workers: each call that
/// had to wait, with the call whose end freed its worker.
pub(super) fn handovers(calls: &[(f64, f64)]) -> Vec<(usize, usize)> {
    let mut by_end: Vec<usize> = (0..calls.len()).collect();
    by_end.sort_by(|&a, &b| calls[a].1.total_cmp(&calls[b].1));
    let running = |(started, call): (usize, &(f64, f64))| {
        (started + 1).saturating_sub(by_end.partition_point(|&other| calls[other].1 <= call.0))
    };
    let workers = calls.iter().enumerate().map(running).max().unwrap_or(0);
    let pairs: Vec<_> = (workers..calls.len()).zip(by_end).collect();
    if workers < 2 || pairs.len() < FEWEST_HANDOVERS {
        return Vec::new();
    }
    let idle: f64 = pairs.iter().map(|&(next, ended)| calls[next].0 - calls[ended].1).sum();
    let is_prompt = idle < PROMPT_START_SHARE * (calls[calls.len() - 1].0 - calls[workers - 1].0);
    let is_in_order = pairs.iter().all(|&(next, ended)| calls[ended].0 < calls[next].0);
    if is_prompt && is_in_order { pairs } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_is_told_from_a_staggered_fan_out() {
        let pool = [(0.0, 9.0), (0.0, 4.0), (4.1, 6.0), (6.1, 20.0), (9.1, 12.0), (12.1, 15.0)];
        assert_eq!(handovers(&pool), [(2, 1), (3, 2), (4, 0), (5, 4)]);
        let staggered: Vec<_> = (0..20).map(|k| (f64::from(k), f64::from(k) + 3.5)).collect();
        assert_eq!(handovers(&staggered), []);
    }
}
