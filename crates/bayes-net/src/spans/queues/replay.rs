//! Replays all requests together under a change that has been checked.

use super::layout::{Layout, MOST_PASSES};
use super::server::Usage;
use super::simulation::{self, Setup};
use super::station::Station;
use super::{Change, PoolLoad, Queues};

/// A utilisation within this many standard errors of 1 cannot be told from it.
const NEAR_CAPACITY: f64 = 2.0;
/// Further passes over a recording are made only within this many steps.
const MOST_STEPS: usize = 500_000;

/// What a joint replay gave.
#[derive(Debug)]
pub(in crate::spans) struct Replayed {
    /// For each endpoint, its response times in order of arrival.
    pub(super) times: Vec<Vec<f64>>,
    /// Each arrival has this many times in a row.
    pub(super) passes: usize,
    /// One of each for each station.
    pub(super) pools: Vec<Option<PoolLoad>>,
    pub(super) usage: Vec<Usage>,
    /// For each timeout, the share of its calls that would newly pass it.
    pub(super) late: Vec<f64>,
}

impl Queues {
    pub(in crate::spans) fn replay(&self, change: &Change) -> Replayed {
        self.replay_with(self.found.iter().map(|found| found.layout), change)
    }

    /// As [`replay`](Self::replay), had the stations these pools today.
    pub(super) fn replay_with(
        &self,
        today: impl Iterator<Item = Option<Layout>>,
        change: &Change,
    ) -> Replayed {
        let changed = |(at, today): (usize, Option<Layout>)| match self.workers(at, change) {
            Some(workers) => Some(Layout { workers, ..today.unwrap_or(Layout::queue(workers)) }),
            None => today,
        };
        let setup = Setup {
            factors: change.factors(&self.graph.variables),
            layouts: today.enumerate().map(changed).collect(),
            instances: &self.instances,
            labels: &self.labels,
            found: &self.found,
            load: change.load,
            deadlines: &self.limits.deadlines,
        };
        let is_random = self.pools.iter().any(|pool| pool.replicas > 1);
        let passes =
            if is_random { (MOST_STEPS / self.graph.steps.len()).clamp(1, MOST_PASSES) } else { 1 };
        let arrivals = self.arrivals.replayed();
        let runs: Vec<_> =
            (0..passes).map(|pass| simulation::run(&self.graph, arrivals, &setup, pass)).collect();

        let mut times = vec![Vec::new(); self.graph.stations.len()];
        for (at, arrival) in arrivals.iter().enumerate() {
            times[arrival.endpoint as usize].extend(runs.iter().map(|run| run.responses[at]));
        }
        // How many times each traced request was replayed.
        let copies = (passes * arrivals.len()) as f64 / self.arrivals.traced;
        let mut usage = vec![Usage::default(); self.stations.len()];
        let mut late = vec![0.0; self.limits.timeouts.len()];
        for run in runs {
            usage.iter_mut().zip(run.usage).for_each(|(sum, usage)| *sum += usage);
            for at in run.late {
                late[at] += 1.0 / copies / self.limits.timeouts[at].calls as f64;
            }
        }
        let seconds = passes as f64 * self.arrivals.replayed_seconds / change.load;
        let pools = (self.stations.iter().zip(&setup.layouts).zip(&usage)).map(
            |((station, &layout), usage)| Some(describe(station, layout?, usage, seconds, copies)),
        );
        Replayed { times, passes, pools: pools.collect(), usage, late }
    }

    /// Whether the endpoint's responses wait for an overloaded pool.
    pub(super) fn overloads(&self, replayed: &Replayed, endpoint: usize) -> bool {
        let is_overloaded = |at: usize| replayed.pools[at].as_ref().is_some_and(|it| it.overloaded);
        // A request whose calls never all end has no response time in the replay.
        let is_stuck = |&(at, _): &(u32, f64)| replayed.usage[at as usize].is_deadlocked;
        self.awaited(endpoint).any(is_overloaded)
            || self.graph.stations[endpoint].iter().any(is_stuck)
    }

    /// The endpoint's response times; `None` if they wait for an overloaded pool.
    pub(in crate::spans) fn responses<'a>(
        &self,
        replayed: &'a Replayed,
        endpoint: usize,
    ) -> Option<&'a [f64]> {
        (!self.overloads(replayed, endpoint)).then(|| &replayed.times[endpoint][..])
    }

    /// The pools after a change, but for those whose size is only a guess.
    pub(in crate::spans) fn loads(&self, replayed: &Replayed, change: &Change) -> Vec<PoolLoad> {
        let pools = replayed.pools.iter().zip(&self.is_doubted);
        let trusted = pools.filter(|&(_, &is_doubted)| change.is_empty() || !is_doubted);
        trusted.filter_map(|(pool, _)| pool.clone()).collect()
    }
}

fn describe(
    station: &Station,
    layout: Layout,
    usage: &Usage,
    seconds: f64,
    copies: f64,
) -> PoolLoad {
    let (utilisation, calls) = (usage.worked / seconds / layout.capacity(), usage.calls as f64);
    let overloaded = utilisation >= 1.0 || usage.is_deadlocked;
    let error = utilisation / (calls / copies).sqrt();
    let Station { service, caller, instance } = station.clone();
    PoolLoad {
        service,
        caller,
        instance,
        workers: layout.workers,
        replicas: layout.replicas,
        utilisation,
        wait: (!overloaded).then_some(usage.waited / calls.max(1.0)),
        overloaded,
        near_capacity: !overloaded && 1.0 - utilisation < NEAR_CAPACITY * error,
    }
}
