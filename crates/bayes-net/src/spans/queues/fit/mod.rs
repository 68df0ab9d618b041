//! Finds the pools in the traces, and notes each call's station and wait.

mod balance;
mod inside;
mod instances;
mod likelihood;
mod lineage;
mod outside;
mod pool_fit;
mod replicas;
pub(super) mod sampled;
mod shared;
mod visits;

use std::collections::BTreeSet;

use self::pool_fit::PoolFit;
use self::sampled::Traffic;
use self::visits::Visits;
use super::Known;
use super::layout::{Labels, Layout, Time};
use super::pool::{Balance, Pool, QueuePlace};
use super::station::{self, Member, Station};
use crate::names::Names;
use crate::spans::call::Recovered;
use crate::{Error, Result};

/// Calls go to the emptiest instance if they keep to it by the second of these. Above the first,
/// the balancer may well heed the load, as one that takes the better of two does.
const PREFERENCES: [f64; 2] = [0.3, 0.8];

/// What the traces show of one station.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Finding {
    pub(super) pool: Option<Pool>,
    pub(super) layout: Option<Layout>,
    /// Other pools that would explain the traces about as well.
    pub(super) rivals: Vec<Layout>,
    /// Each call by its endpoint and its position there, with its replica, if that was inferred.
    pub(super) labels: Vec<((u32, u32), Labels)>,
    /// The share by which its work still rises for each share of open calls, despite its pool.
    pub(super) misfit: f64,
    /// The most calls that were open at once, if all were traced and no pool was found.
    pub(super) peak: Option<usize>,
    /// Its calls, if they are a sample and its pool was not stated.
    pub(super) sample: Option<Traffic>,
}

impl Finding {
    /// Of its pool and the rivals, that with the most room for work, or the least for -1.
    pub(super) fn furthest_rival(&self, direction: f64) -> Option<Layout> {
        let work = self.pool.as_ref()?.service_time;
        let room = |layout: &Layout| {
            let is_balanced = f64::from(layout.balance == Balance::LeastConnections);
            [layout.capacity() / (work + layout.extra_work), is_balanced]
                .map(|it| Time(direction * it))
        };
        self.rivals.iter().copied().chain(self.layout).max_by_key(room)
    }
}

/// The stations and what was found at each. Pools of connections come first.
pub(super) fn find(
    endpoints: &mut [Recovered],
    instances: &Names,
    seconds: f64,
    known: &Known,
) -> Result<(Vec<Station>, Vec<Finding>)> {
    let connections = station::connections(endpoints, instances);
    let mut names: BTreeSet<_> =
        connections.iter().flat_map(|(it, _)| [it.name(), it.service.clone()]).collect();
    names.extend(endpoints.iter().flat_map(|it| &it.sites).map(|site| site.service.clone()));
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| name.starts_with(station::CONNECTIONS));
    let mut called = Vec::from_iter(connections.iter().map(|(it, _)| it.service.clone()));
    called.dedup();
    known.check(&names, &called)?;

    let mut search = Search { endpoints, seconds, known, stations: Vec::new(), found: Vec::new() };
    for group in connections.chunk_by(|a, b| a.0.is_like(&b.0)) {
        search.add_connections(group)?;
    }
    drop(connections);
    let services = station::services(search.endpoints, instances);
    let first = search.stations.len();
    services.iter().for_each(|(station, members)| search.add_station(station, members));
    // Without client spans, a wait before one span lies inside its caller's, so those go first.
    for place in [QueuePlace::Before, QueuePlace::Inside] {
        let (mut at, mut waits) = (first, Vec::new());
        for group in services.chunk_by(|a, b| a.0.is_like(&b.0)) {
            if search.found[at..at + group.len()].iter().all(|it| it.pool.is_none()) {
                search.fit_service(at, group, place, &mut waits)?;
            }
            at += group.len();
        }
        search.note(waits);
    }
    Ok((search.stations, search.found))
}

/// A call by its endpoint and its position there, and its wait.
type Waits = Vec<((u32, u32), f64)>;

struct Search<'a> {
    endpoints: &'a mut [Recovered],
    seconds: f64,
    known: &'a Known,
    stations: Vec<Station>,
    found: Vec<Finding>,
}

impl Search<'_> {
    fn visits(&self, group: &[(Station, Vec<Member>)]) -> Vec<Visits> {
        group.iter().map(|(_, members)| Visits::new(self.endpoints, members)).collect()
    }

    fn add_station(&mut self, station: &Station, members: &[Member]) {
        for member in members {
            let call = &mut self.endpoints[member.endpoint as usize].calls[member.call as usize];
            call.station = self.stations.len() as u32;
        }
        self.stations.push(station.clone());
        self.found.push(Finding::default());
    }

    /// One caller's connections to one service are stations only where they have a pool.
    fn add_connections(&mut self, group: &[(Station, Vec<Member>)]) -> Result<()> {
        let (visits, station) = (self.visits(group), &group[0].0);
        let mut fits = instances::find_connections(&visits, self.seconds);
        // A service that sends no spans has no other pool that its name could mean.
        let is_silent = || {
            let mut sites = self.endpoints.iter().flat_map(|it| &it.sites);
            sites.all(|site| site.service != station.service)
        };
        let by_service = self.known.workers_of(&station.service);
        let by_service = by_service.filter(|_| fits.iter().any(Option::is_some) && is_silent());
        let stated = self.known.workers_of(&station.name()).or(by_service);
        if let Some(workers) = stated {
            fits = self.settle(station, fits, &visits, workers, &[QueuePlace::Before])?;
        }
        let mut waits = Vec::new();
        for (((station, members), visits), fit) in group.iter().zip(&visits).zip(fits) {
            if fit.is_some() {
                self.add_station(station, members);
                self.record(self.stations.len() - 1, visits, fit, stated.is_some(), &mut waits);
            }
        }
        self.note(waits);
        Ok(())
    }

    fn fit_service(
        &mut self,
        first: usize,
        group: &[(Station, Vec<Member>)],
        place: QueuePlace,
        waits: &mut Waits,
    ) -> Result<()> {
        let (visits, station) = (self.visits(group), &group[0].0);
        let mut fits = instances::find(&visits, place, self.seconds);
        if place == QueuePlace::Before && fits.iter().all(Option::is_none) {
            return Ok(());
        }
        let stated = self.known.workers_of(&station.service);
        if let Some(workers) = stated {
            fits = self.settle(station, fits, &visits, workers, &[place, QueuePlace::Before])?;
        }
        if group.len() > 1 && fits.iter().all(Option::is_some) {
            let preference = balance::preference(&visits, &fits);
            for fit in fits.iter_mut().flatten() {
                let balanced = |layout| Layout { balance: Balance::LeastConnections, ..layout };
                if preference >= PREFERENCES[1] {
                    fit.layout = balanced(fit.layout);
                    fit.rivals.iter_mut().for_each(|rival| *rival = balanced(*rival));
                } else if preference >= PREFERENCES[0] {
                    fit.rivals.push(balanced(fit.layout));
                }
            }
        }
        for ((at, visits), fit) in (first..).zip(&visits).zip(fits) {
            self.record(at, visits, fit, stated.is_some(), waits);
        }
        Ok(())
    }

    fn settle(
        &self,
        station: &Station,
        fits: Vec<Option<PoolFit>>,
        visits: &[Visits],
        workers: usize,
        places: &[QueuePlace],
    ) -> Result<Vec<Option<PoolFit>>> {
        let settle = |(fit, visits)| {
            let settled = instances::settle(fit, visits, workers, places, self.seconds);
            let service = station.name();
            settled.map(Some).map_err(|evidence| Error::Contradicted { service, workers, evidence })
        };
        fits.into_iter().zip(visits).map(settle).collect()
    }

    fn record(
        &mut self,
        at: usize,
        visits: &Visits,
        fit: Option<PoolFit>,
        is_stated: bool,
        waits: &mut Waits,
    ) {
        let found = &mut self.found[at];
        if visits.is_sampled() && !is_stated {
            found.sample = Some(Traffic::new(visits, fit.as_ref(), self.seconds));
        }
        let Some(fit) = fit else {
            found.peak = (!visits.is_sampled()).then(|| visits.peak());
            return;
        };
        found.pool = Some(fit.describe(&self.stations[at], visits, self.seconds));
        (found.layout, found.rivals) = (Some(fit.layout), fit.rivals);
        if fit.queue == QueuePlace::Inside && !visits.is_sampled() {
            found.misfit = visits.slope_on_open(&fit.waits, fit.layout.capacity());
        }
        let calls = || visits.list.iter().map(|visit| (visit.endpoint, visit.call));
        found.labels = calls().zip(fit.labels).collect();
        waits.extend(calls().zip(fit.waits));
    }

    fn note(&mut self, waits: Waits) {
        for ((endpoint, call), wait) in waits {
            self.endpoints[endpoint as usize].calls[call as usize].wait = wait;
        }
    }
}
