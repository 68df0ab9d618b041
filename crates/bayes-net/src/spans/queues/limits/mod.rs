//! What the recording shows that a replay does not model, and so limits what can be asked.

mod slowing;
mod tails;
mod timeouts;

use std::collections::BTreeSet;

pub(super) use self::slowing::Slowing;
pub(super) use self::timeouts::Timeout;
use super::Known;
use super::arrivals::Arrivals;
use super::fit::Finding;
use super::graph::EventGraph;
use super::simulation::Deadline;
use crate::spans::call::{Recovered, Site};

#[derive(Debug, PartialEq)]
pub(super) struct Limits {
    /// The response time above which traces seem to have been kept more often.
    pub(super) tail: Option<f64>,
    /// One for each of the graph's variables.
    pub(super) slowing: Vec<Slowing>,
    pub(super) timeouts: Vec<Timeout>,
    pub(super) deadlines: Vec<Deadline>,
}

impl Limits {
    pub(super) fn find(
        endpoints: &[Recovered],
        graph: &EventGraph,
        arrivals: &Arrivals,
        found: &[Finding],
        known: &Known,
    ) -> Self {
        let (timeouts, deadlines) = timeouts::find(endpoints, graph, found, known);
        let slowing = slowing::find(endpoints, graph, arrivals, found);
        Self { tail: endpoints.iter().find_map(tails::threshold), slowing, timeouts, deadlines }
    }
}

/// The variables at and below the sites that are `chosen`, in order of name.
fn beneath(endpoints: &[Recovered], chosen: impl Fn(&Recovered, &Site) -> bool) -> Vec<String> {
    let mut names = BTreeSet::new();
    for endpoint in endpoints {
        let mut is_below = Vec::with_capacity(endpoint.sites.len());
        for site in &endpoint.sites {
            let below = site.parent.is_some_and(|at| is_below[at]) || chosen(endpoint, site);
            names.extend(below.then_some(&endpoint.services[site.variable]));
            is_below.push(below);
        }
    }
    names.into_iter().cloned().collect()
}
