//! Pools of workers: finding them in the traces, and replaying all requests through them together.
//!
//! A *station* is one instance of a service, and a *visit* is one call's stay there. A station may
//! have a pool, whose workers take visits in order of arrival and are held until the visit ends.

mod arrivals;
mod change;
mod graph;
mod inside;
mod outside;
mod pool;
mod sampled;
mod simulation;
mod visits;

use self::arrivals::Arrivals;
pub use self::change::Change;
use self::graph::EventGraph;
pub use self::pool::{Pool, PoolLoad, QueuePlace};
use self::simulation::Setup;
use self::visits::{PoolFit, Station, Visits};
use super::call::Recovered;
use crate::Result;
use crate::names::Names;

/// All that a joint replay needs.
#[derive(Debug, PartialEq)]
pub(super) struct Queues {
    pub(super) stations: Vec<Station>,
    pub(super) pools: Vec<Pool>,
    /// For each station, its position among the `pools`.
    pool_at: Vec<Option<usize>>,
    pub(super) arrivals: Arrivals,
    graph: EventGraph,
}

/// What a joint replay gave.
#[derive(Debug)]
pub(super) struct Replayed {
    /// For each endpoint; `None` if it visits an overloaded pool.
    pub(super) responses: Vec<Option<Vec<f64>>>,
    pub(super) pools: Vec<PoolLoad>,
}

impl Queues {
    /// Finds the pools, and notes each call's station and wait in `endpoints`.
    pub(super) fn find(endpoints: &mut [Recovered], instances: &Names) -> Self {
        let arrivals = Arrivals::new(endpoints);
        let (stations, members) = visits::stations(endpoints, instances);
        let mut found = vec![None; stations.len()];
        // Without client spans, a wait before one span lies inside its caller's, so those go first.
        for place in [QueuePlace::Before, QueuePlace::Inside] {
            let (mut first, mut waits) = (0, Vec::new());
            for service in stations.chunk_by(|a, b| a.service == b.service) {
                let range = first..first + service.len();
                first = range.end;
                if found[range.clone()].iter().any(Option::is_some) {
                    continue;
                }
                let visits: Vec<_> =
                    members[range.clone()].iter().map(|at| Visits::new(endpoints, at)).collect();
                let fits = fit_instances(&visits, place, arrivals.seconds);
                for ((at, visits), fit) in range.zip(&visits).zip(fits) {
                    let Some(fit) = fit else { continue };
                    found[at] = Some(fit.describe(&stations[at], visits, arrivals.seconds));
                    waits
                        .extend(visits.list.iter().map(|it| (it.endpoint, it.call)).zip(fit.waits));
                }
            }
            for ((endpoint, call), wait) in waits {
                endpoints[endpoint as usize].calls[call as usize].wait = wait;
            }
        }
        let (mut pools, mut pool_at) = (Vec::new(), Vec::new());
        for pool in found {
            pool_at.push(pool.is_some().then_some(pools.len()));
            pools.extend(pool);
        }
        let place = |station: u32| Some(pools[(*pool_at.get(station as usize)?)?].queue);
        let graph = EventGraph::new(endpoints, place);
        Self { stations, pools, pool_at, arrivals, graph }
    }

    pub(super) fn pool(&self, station: u32) -> Option<&Pool> {
        Some(&self.pools[(*self.pool_at.get(station as usize)?)?])
    }

    /// Refuses unknown names and numbers out of range.
    pub(super) fn check(&self, change: &Change) -> Result<()> {
        let mut services: Vec<_> = self.stations.iter().map(|it| it.service.clone()).collect();
        services.dedup();
        change.check(&self.graph.variables, &services)
    }

    fn workers(&self, station: u32, change: &Change) -> Option<usize> {
        let given = change.workers_of(&self.stations[station as usize].service);
        given.or(self.pool(station).map(|pool| pool.workers))
    }

    /// Whether any request of the endpoint can have to wait for a worker.
    pub(super) fn is_pooled(&self, endpoint: usize, change: &Change) -> bool {
        self.graph.stations[endpoint].iter().any(|&at| self.workers(at, change).is_some())
    }

    /// Replays all requests under a change that has been checked.
    pub(super) fn replay(&self, change: &Change) -> Replayed {
        let stations = 0..self.stations.len() as u32;
        let turnaround = |at| self.pool(at).map_or(0.0, |pool| pool.turnaround);
        let setup = Setup {
            factors: change.factors(&self.graph.variables),
            workers: stations.clone().map(|at| self.workers(at, change)).collect(),
            turnarounds: stations.map(turnaround).collect(),
            load: change.load,
        };
        let run = simulation::run(&self.graph, &self.arrivals.replayed, &setup);
        let seconds = self.arrivals.replayed_seconds / change.load;
        let loads: Vec<_> = (self.stations.iter().zip(&setup.workers).zip(&run.usage))
            .map(|((station, &workers), usage)| Some(usage.describe(station, workers?, seconds)))
            .collect();
        let is_overloaded = |&at: &u32| loads[at as usize].as_ref().is_some_and(|it| it.overloaded);
        let mut responses: Vec<_> = (self.graph.stations.iter())
            .map(|stations| (!stations.iter().any(is_overloaded)).then(Vec::new))
            .collect();
        for (arrival, time) in self.arrivals.replayed.iter().zip(run.responses) {
            if let Some(times) = &mut responses[arrival.endpoint as usize] {
                times.push(time);
            }
        }
        Replayed { responses, pools: loads.into_iter().flatten().collect() }
    }
}

/// The pool of each instance of one service, if its queue is in that `place`.
fn fit_instances(instances: &[Visits], place: QueuePlace, seconds: f64) -> Vec<Option<PoolFit>> {
    let find = if place == QueuePlace::Before { outside::find } else { inside::find };
    let mut fits: Vec<_> = instances.iter().map(find).collect();
    // Instances are usually set up alike, so one that seldom queued takes after the busiest.
    let busiest = fits.iter().flatten().max_by_key(|fit| fit.waits.len());
    if let Some(workers) = busiest.map(|fit| fit.workers) {
        for (fit, visits) in fits.iter_mut().zip(instances).filter(|(fit, _)| fit.is_none()) {
            *fit = match place {
                QueuePlace::Inside => inside::suppose(visits, workers),
                QueuePlace::Before => outside::suppose(visits, workers),
            };
        }
    }
    let complete = |(fit, visits): (Option<PoolFit>, &Visits)| match visits.is_sampled() {
        true => sampled::complete(fit?, visits, seconds),
        false => fit,
    };
    fits.into_iter().zip(instances).map(complete).collect()
}
