//! Pools of workers: finding them in the traces, replaying all requests through them together, and
//! judging how far the answer holds.
//!
//! A *station* is one instance of a service, or one caller's connections to it, and a *visit* is one
//! call's stay there. A station may have a pool, whose workers are held until the visit ends.

mod arrivals;
mod change;
mod doubts;
mod fit;
mod graph;
mod known;
mod layout;
mod limits;
mod pool;
mod replay;
mod server;
mod simulation;
mod standing;
mod station;
mod summary;
mod trend;

use std::ops::Range;

use rustc_hash::FxHashMap;

use self::arrivals::Arrivals;
pub use self::change::Change;
pub(super) use self::doubts::Doubts;
use self::fit::Finding;
use self::graph::EventGraph;
pub use self::known::Known;
use self::layout::Labels;
use self::limits::Limits;
pub use self::pool::{Balance, Pool, PoolKind, PoolLoad, QueuePlace};
pub(super) use self::replay::Replayed;
pub use self::standing::{Bound, Decline, Reason, ResponseRange, Standing};
use self::station::Station;
use super::call::Recovered;
use crate::Result;
use crate::names::Names;

/// A pool that was found in a thinner sample than this is only a guess at its size.
const THIN_SAMPLE: f64 = 0.2;
/// In a sample, a pool accounts for a service's slowing if this share of its calls' time is waits.
const LEAST_WAIT_SHARE: f64 = 0.03;

/// All that a joint replay needs.
#[derive(Debug, PartialEq)]
pub(super) struct Queues {
    pub(super) stations: Vec<Station>,
    pub(super) pools: Vec<Pool>,
    pub(super) arrivals: Arrivals,
    graph: EventGraph,
    limits: Limits,
    /// The replicas that were inferred for calls, by their first steps.
    labels: FxHashMap<usize, Labels>,
    /// One of each of the rest for each station.
    found: Vec<Finding>,
    /// The stations that are instances of the same service.
    instances: Vec<Range<usize>>,
    /// The fewest workers that a sample leaves possible.
    tightest: Vec<Option<usize>>,
    /// Whether its pool, or its lack of one, is only a guess.
    is_doubted: Vec<bool>,
}

impl Queues {
    /// Finds the pools, and notes each call's station and wait in `endpoints`.
    pub(super) fn find(endpoints: &mut [Recovered], names: &Names, known: &Known) -> Result<Self> {
        let arrivals = Arrivals::new(endpoints);
        let (stations, mut found) = fit::find(endpoints, names, arrivals.seconds, known)?;
        let place = |station: u32| Some(found.get(station as usize)?.pool.as_ref()?.queue);
        let graph = EventGraph::new(endpoints, place);
        let labels = found.iter_mut().flat_map(|found| std::mem::take(&mut found.labels));
        let labels =
            labels.map(|(call, labels)| (graph.start_of(endpoints, call), labels)).collect();
        let mut limits = Limits::find(endpoints, &graph, &arrivals, &found, known);
        let pools: Vec<_> = found.iter().filter_map(|found| found.pool.clone()).collect();
        // The waits of a sample are known only on average, so its work still rises with the load.
        let explains = |pool: &&Pool| pool.wait >= LEAST_WAIT_SHARE * pool.service_time;
        for pool in pools.iter().filter(|_| arrivals.sampled < 1.0).filter(explains) {
            if let Some(at) = graph.variables.position(&pool.service) {
                limits.slowing[at].endpoints.clear();
                limits.slowing[at].suspected.clear();
            }
        }

        let (mut instances, mut tightest, mut is_doubted) = (Vec::new(), Vec::new(), Vec::new());
        for group in stations.chunk_by(Station::is_like) {
            let all = instances.len()..instances.len() + group.len();
            instances.resize(all.end, all);
        }
        for (station, found) in stations.iter().zip(&found) {
            let slowing = |name: &str| Some(&limits.slowing[graph.variables.position(name)?]);
            let own = slowing(&station.service);
            // Waits rise faster than the load does, and a sample sees its share of that load.
            let slope = own.map_or(f64::INFINITY, |slowing| slowing.trend.steepest_slope());
            tightest.push(found.sample.and_then(|it| it.tightest(slope / arrivals.sampled)));
            let both = [own, slowing(&format!("network:{}", station.service))];
            let slows = both.iter().flatten().any(|slowing| !slowing.endpoints.is_empty());
            let is_thin = found.sample.is_some() && arrivals.sampled < THIN_SAMPLE;
            is_doubted.push(slows || is_thin || limits.tail.is_some());
        }
        Ok(Self {
            stations,
            pools,
            arrivals,
            graph,
            limits,
            labels,
            found,
            instances,
            tightest,
            is_doubted,
        })
    }

    pub(super) fn pool(&self, station: u32) -> Option<&Pool> {
        self.found.get(station as usize)?.pool.as_ref()
    }

    /// Refuses unknown names and numbers out of range.
    pub(super) fn check(&self, change: &Change) -> Result<()> {
        let names = self.stations.iter().flat_map(|it| [it.service.clone(), it.name()]);
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        names.dedup();
        change.check(&self.graph.variables, &names)
    }

    /// The workers that `change` gives a station.
    fn workers(&self, at: usize, change: &Change) -> Option<usize> {
        let station = &self.stations[at];
        let by_service = change.workers_of(&station.service);
        if station.caller.is_none() {
            return by_service;
        }
        // A service that is seen only through its connections has no other pool to resize.
        let is_own = |it: &Station| it.caller.is_none() && it.service == station.service;
        let by_service = by_service.filter(|_| !self.stations.iter().any(is_own));
        change.workers_of(&station.name()).or(by_service)
    }

    /// The stations that the endpoint's responses wait for.
    fn awaited(&self, endpoint: usize) -> impl Iterator<Item = usize> {
        self.graph.stations[endpoint].iter().filter(|it| it.1 > 0.0).map(|it| it.0 as usize)
    }

    /// Whether any request of the endpoint can have to wait for a worker.
    pub(super) fn is_pooled(&self, endpoint: usize, change: &Change) -> bool {
        let mut stations = self.graph.stations[endpoint].iter().map(|it| it.0 as usize);
        stations.any(|at| self.found[at].pool.is_some() || self.workers(at, change).is_some())
    }
}
