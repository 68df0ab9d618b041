use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand_pcg::Pcg64;

use super::site::Site;
use super::{Experiment, STEP};

/// Equal, independent tasks that are submitted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bag {
    /// The number of tasks, from 1 to 1,000,000.
    pub tasks: u32,
    /// The work in each, from 1 s to a day.
    pub seconds: u32,
}

/// What became of one bag in one trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trial {
    /// The seconds until the last task was done; `None` if the deadline came first.
    pub makespan: Option<u32>,
    /// The submissions that succeeded.
    pub succeeded: u64,
    /// The submissions that failed, and were repeated.
    pub failed: u64,
}

/// Deals the tasks in turn to those of `sites` that have a free core, until all are done.
pub(super) fn run(bag: Bag, sites: &[&Site], experiment: &Experiment, random: &mut Pcg64) -> Trial {
    let submitted = experiment.history;
    let mut run = Trial { makespan: None, succeeded: 0, failed: 0 };
    let (mut now, mut waiting, mut turn) = (submitted, bag.tasks, 0);
    let mut held = vec![0_u32; sites.len()];
    // When each submission is settled, its site, and whether it succeeded.
    let mut under_way = BinaryHeap::<Reverse<(u32, usize, bool)>>::new();
    while now <= submitted + experiment.deadline {
        while let Some(&Reverse((_, site, succeeded))) = under_way.peek().filter(|e| e.0.0 <= now) {
            under_way.pop();
            held[site] -= 1;
            run.succeeded += u64::from(succeeded);
            run.failed += u64::from(!succeeded);
            waiting += u32::from(!succeeded);
        }
        if run.succeeded == u64::from(bag.tasks) {
            run.makespan = Some(now - submitted);
            break;
        }
        while waiting > 0 {
            let mut in_turn = (0..sites.len()).map(|ahead| (turn + ahead) % sites.len());
            let Some(site) = in_turn.find(|&s| held[s] < sites[s].at(now).free_cores) else {
                break;
            };
            let (end, succeeds) = sites[site].attempt(now, bag.seconds, random);
            let settled = if succeeds { end } else { end + experiment.failure_timeout };
            under_way.push(Reverse((settled, site, succeeds)));
            held[site] += 1;
            waiting -= 1;
            turn = site + 1;
        }
        let next_step = (now / STEP + 1) * STEP;
        now = under_way.peek().map_or(next_step, |next| next.0.0.min(next_step));
    }
    run
}

#[cfg(test)]
mod tests {
    use super::super::random::{Purpose, stream};
    use super::super::site::State;
    use super::*;

    fn steady(free_cores: u32, is_up: bool) -> Site {
        Site { states: vec![State { free_cores, overhead: 0.0, is_up }], loss: 0.0 }
    }

    fn run_on(sites: &[&Site], tasks: u32) -> Trial {
        let random = &mut stream(0, 0, Purpose::Tasks);
        run(Bag { tasks, seconds: 50 }, sites, &Experiment::default(), random)
    }

    #[test]
    fn tasks_run_in_waves_as_wide_as_the_free_cores() {
        let run = run_on(&[&steady(7, true), &steady(0, true), &steady(3, true)], 31);
        assert_eq!(run, Trial { makespan: Some(4 * 50), succeeded: 31, failed: 0 });
    }

    #[test]
    fn a_task_sent_to_a_dead_site_is_repeated_after_the_timeout() {
        let run = run_on(&[&steady(1, true), &steady(1, false)], 2);
        assert_eq!(run, Trial { makespan: Some(50 + 120 + 50), succeeded: 2, failed: 1 });
    }

    #[test]
    fn a_bag_with_nowhere_to_run_misses_the_deadline() {
        for sites in [&[][..], &[&steady(0, true)], &[&steady(5, false)]] {
            let run = run_on(sites, 10);
            assert_eq!((run.makespan, run.succeeded), (None, 0));
        }
    }
}
