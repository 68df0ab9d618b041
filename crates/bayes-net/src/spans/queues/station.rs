//! The places at which calls can wait, and the calls that enter each.

use rustc_hash::FxHashMap;

use crate::names::Names;
use crate::spans::NONE;
use crate::spans::call::{Recovered, Site};

/// Before a service's name, this names its callers' connections to it.
pub(super) const CONNECTIONS: &str = "connections:";

/// One instance of a service, or one calling instance's connections to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::spans) struct Station {
    pub(in crate::spans) service: String,
    pub(in crate::spans) caller: Option<String>,
    /// The caller's, if there is one.
    pub(in crate::spans) instance: Option<String>,
}

impl Station {
    /// What a user calls it.
    pub(super) fn name(&self) -> String {
        let prefix = if self.caller.is_some() { CONNECTIONS } else { "" };
        format!("{prefix}{}", self.service)
    }

    /// Whether the two differ only in their instance.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.service, &self.caller) == (&other.service, &other.caller)
    }
}

/// A call, by positions among its endpoint's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub(super) endpoint: u32,
    pub(super) request: u32,
    pub(super) call: u32,
    pub(super) parent: u32,
}

/// Stations in order of name, each with the calls that enter it.
pub(super) type Members = Vec<(Station, Vec<Member>)>;

/// Where the calls at a site go.
struct Entry<'a> {
    service: &'a str,
    caller: Option<&'a str>,
    /// Whether the instance that recorded the span tells stations apart.
    has_instance: bool,
}

/// The service that a client span at `site` calls.
pub(super) fn called<'a>(endpoint: &'a Recovered, site: &'a Site) -> Option<&'a str> {
    let owner = &endpoint.services[site.variable];
    match &site.callee {
        Some((service, _)) => Some(service),
        None => (*owner != site.service).then_some(owner),
    }
}

/// Each calling instance's client spans, by the service that they call.
pub(super) fn connections(endpoints: &[Recovered], instances: &Names) -> Members {
    group(endpoints, instances, |endpoint, site| {
        let service = called(endpoint, site)?;
        Some(Entry { service, caller: Some(&site.service), has_instance: true })
    })
}

/// The calls to each instance of a service, but for those that have a station already. A service
/// that sends no spans is seen through its callers' client spans.
pub(super) fn services(endpoints: &[Recovered], instances: &Names) -> Members {
    group(endpoints, instances, |endpoint, site| {
        let owner = &endpoint.services[site.variable];
        if site.callee.is_none() && *owner != site.service {
            return Some(Entry { service: owner, caller: None, has_instance: false });
        }
        let is_first = site.parent.is_none_or(|at| endpoint.sites[at].service != site.service);
        is_first.then_some(Entry { service: &site.service, caller: None, has_instance: true })
    })
}

fn group<'a>(
    endpoints: &'a [Recovered],
    instances: &Names,
    entry: impl Fn(&'a Recovered, &'a Site) -> Option<Entry<'a>>,
) -> Members {
    let (mut names, mut found) = (Names::default(), FxHashMap::<_, Vec<_>>::default());
    let mut parents = Vec::new();
    for (recovered, endpoint) in endpoints.iter().zip(0..) {
        let mut numbered = |Entry { service, caller, has_instance }| {
            let caller = caller.map_or(NONE, |caller| names.intern(caller) as u32);
            (names.intern(service) as u32, caller, has_instance)
        };
        let entries: Vec<_> =
            recovered.sites.iter().map(|site| entry(recovered, site).map(&mut numbered)).collect();
        if entries.iter().all(Option::is_none) {
            continue;
        }
        for (bounds, request) in recovered.bounds.windows(2).zip(0..) {
            parents.clear();
            parents.resize(bounds[1] - bounds[0], NONE);
            for at in bounds[0]..bounds[1] {
                let call = &recovered.calls[at];
                parents[call.children()].fill(at as u32);
                if let Some((service, caller, has_instance)) = entries[call.site as usize]
                    && call.station == NONE
                {
                    let instance = if has_instance { recovered.instances[at] } else { NONE };
                    let parent = parents[at - bounds[0]];
                    let member = Member { endpoint, request, call: at as u32, parent };
                    found.entry((service, caller, instance)).or_default().push(member);
                }
            }
        }
    }
    let named = found.into_iter().map(|((service, caller, instance), members)| {
        let station = Station {
            service: names[service as usize].clone(),
            caller: names.get(caller as usize).cloned(),
            instance: instances.get(instance as usize).cloned(),
        };
        (station, members)
    });
    let mut named: Members = named.collect();
    named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    named
}
