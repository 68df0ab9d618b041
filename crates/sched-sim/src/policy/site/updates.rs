//! Which site factors to send to a real scheduler, for whom each update is work.

use std::cmp::Reverse;

/// A waiting job, or the waiting tasks of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FactorChange {
    /// Its number. Of equal priorities, the lowest goes first.
    pub job: u32,
    /// Its priority without a site factor.
    pub priority: i64,
    /// The factor that it has.
    pub from: i64,
    /// The factor that it should have: the same, if it is not ours to change.
    pub to: i64,
}

/// The changes that are worth making.
///
/// ```
/// use sched_sim::policy::{FactorChange, Reordering};
///
/// let job = |job, from, to| FactorChange { job, priority: 1_000, from, to };
/// // The factors have grown, but the order that they give is the same.
/// assert!(Reordering::of(&[job(1, 50, 70), job(2, 40, 60)]).changes.is_empty());
/// assert_eq!(Reordering::of(&[job(1, 50, 50), job(2, 40, 60)]).changes, [job(2, 40, 60)]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reordering {
    /// The fewest that give the order that all would. Those nearest the head of the queue, as it is
    /// or as it will be, come first, so a caller may make only the first few.
    pub changes: Vec<FactorChange>,
    /// How many jobs they bring nearer the head.
    pub advanced: usize,
}

type Rank = (Reverse<i64>, u32);

impl FactorChange {
    /// Its place in the order if it is left alone, and if it is changed.
    fn ranks(&self) -> [Rank; 2] {
        [self.from, self.to].map(|factor| (Reverse(self.priority.saturating_add(factor)), self.job))
    }
}

impl Reordering {
    /// Chooses among the changes to `jobs`, whose numbers must differ. It takes n log n.
    pub fn of(jobs: &[FactorChange]) -> Self {
        let mut jobs = jobs.to_vec();
        jobs.sort_unstable_by_key(|job| job.ranks()[1]);
        let mut present: Vec<usize> = (0..jobs.len()).collect();
        present.sort_unstable_by_key(|&place| jobs[place].ranks()[0]);

        let is_changed = fewest_changes(&jobs);
        let moves = || present.iter().enumerate().map(|(was, &place)| (was, place));
        let mut chosen: Vec<_> = moves().filter(|&(_, place)| is_changed[place]).collect();
        chosen.sort_unstable_by_key(|&(was, place)| (was.min(place), place));
        Self {
            changes: chosen.into_iter().map(|(_, place)| jobs[place]).collect(),
            advanced: moves().filter(|(was, place)| place < was).count(),
        }
    }
}

/// Each of `jobs`, which are in the wanted order, is left or changed, and their ranks must rise.
/// That is a shortest path through two states a job; changing all is always one such path.
fn fewest_changes(jobs: &[FactorChange]) -> Vec<bool> {
    const IMPOSSIBLE: usize = usize::MAX / 2;
    let mut costs = [0, 0];
    let mut came_from = Vec::with_capacity(jobs.len());
    for (place, job) in jobs.iter().enumerate() {
        let before = place.checked_sub(1).map(|before| jobs[before].ranks());
        let best = job.ranks().map(|rank| {
            let can_follow = |&state: &usize| before.is_none_or(|before| before[state] < rank);
            let paths = (0..2).filter(can_follow).map(|state| (costs[state], state));
            paths.min().unwrap_or((IMPOSSIBLE, 1))
        });
        costs = [best[0].0, best[1].0 + 1];
        came_from.push(best.map(|(_, state)| state));
    }
    let mut state = usize::from(costs[1] < costs[0]);
    let mut is_changed = vec![false; jobs.len()];
    for place in (0..jobs.len()).rev() {
        is_changed[place] = state == 1;
        state = came_from[place][state];
    }
    is_changed
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn order(jobs: &[FactorChange], is_changed: impl Fn(&FactorChange) -> bool) -> Vec<u32> {
        let mut ranks: Vec<_> =
            jobs.iter().map(|job| job.ranks()[usize::from(is_changed(job))]).collect();
        ranks.sort_unstable();
        ranks.into_iter().map(|rank| rank.1).collect()
    }

    #[test]
    fn no_smaller_set_of_changes_gives_the_wanted_order() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        for _ in 0..500 {
            let jobs: Vec<_> = (0..7)
                .map(|job| {
                    let [priority, from, to] = [(); 3].map(|()| random.random_range(0..6));
                    FactorChange { job, priority, from, to }
                })
                .collect();
            let (wanted, changes) = (order(&jobs, |_| true), Reordering::of(&jobs).changes);
            assert_eq!(order(&jobs, |job| changes.contains(job)), wanted);
            let enough =
                (0..128_u32).filter(|set| order(&jobs, |job| set >> job.job & 1 == 1) == wanted);
            assert_eq!(enough.map(u32::count_ones).min(), Some(changes.len() as u32));
        }
    }

    #[test]
    fn the_head_of_the_queue_is_put_right_first() {
        let jobs = [(1, 90, 10), (2, 50, 50), (3, 30, 30), (4, 0, 40), (5, 0, 80)]
            .map(|(job, from, to)| FactorChange { job, priority: 0, from, to });
        let Reordering { changes, advanced } = Reordering::of(&jobs);
        assert_eq!(
            (changes.iter().map(|change| change.job).collect(), advanced),
            (vec![5, 1, 4], 2)
        );
    }
}
