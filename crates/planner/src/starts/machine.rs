use std::collections::HashSet;

use predict_core::jobs::Seconds;
use sched_sim::Machine;
use sched_sim::site::hostlist::HostListError;
use sched_sim::site::{Outage, OutageKind, Site, Weights, hostlist};

use crate::Error;

/// A site as it stands, to simulate its live queue on.
///
/// The site's priority weights are left out. Each job's own [priority](super::Queued::priority)
/// stands in for them, since that already has fair share and any site factor in it.
#[derive(Clone, Debug)]
pub struct LiveMachine(pub(super) Machine);

impl LiveMachine {
    /// The site with all its nodes in service.
    ///
    /// # Errors
    /// A site that cannot be simulated.
    pub fn new(site: &Site) -> Result<Self, Error> {
        Self::without(site, &[])
    }

    /// The site without the nodes that take no new jobs. `down` has their host lists, each with
    /// whether jobs still run there.
    ///
    /// # Errors
    /// A host list that cannot be read, and a site that cannot be simulated.
    pub fn without(site: &Site, down: &[(String, bool)]) -> Result<Self, Error> {
        let mut site = site.clone();
        take_out(down, &mut site)?;
        site.priority = Weights::default();
        // Priorities are taken to stay as they are, so there is nothing to recompute.
        site.priority.period = Seconds::DAY * 7;
        Ok(Self(Machine::new(&site)?))
    }
}

/// The simulation chooses where the running jobs are, and would put them on nodes that an outage
/// closes. So the nodes that run nothing leave their partitions instead.
fn take_out(down: &[(String, bool)], site: &mut Site) -> Result<(), Error> {
    let mut empty = HashSet::new();
    for (nodes, is_busy) in down {
        if *is_busy {
            site.outages.push(Outage::new(nodes, Seconds::ZERO..Seconds::NEVER, OutageKind::Drain));
        } else {
            empty.extend(hostlist::expand(nodes)?);
        }
    }
    if empty.is_empty() {
        return Ok(());
    }
    let all = site.nodes.iter().map(|group| &*group.names).collect::<Vec<_>>().join(",");
    if site.partitions.is_empty() {
        return Ok(remove_nodes(&empty, site)?);
    }
    for partition in &mut site.partitions {
        let is_all = partition.nodes.eq_ignore_ascii_case("all");
        partition.nodes = without(&empty, if is_all { &all } else { &partition.nodes })?;
    }
    Ok(())
}

/// For a site that lists no partitions, where a job may name any.
fn remove_nodes(gone: &HashSet<String>, site: &mut Site) -> Result<(), HostListError> {
    for group in &mut site.nodes {
        group.names = without(gone, &group.names)?;
    }
    site.nodes.retain(|group| !group.names.is_empty());
    for outage in site.outages.iter_mut().filter(|outage| !outage.nodes.eq_ignore_ascii_case("all"))
    {
        outage.nodes = without(gone, &outage.nodes)?;
    }
    site.outages.retain(|outage| !outage.nodes.is_empty());
    Ok(())
}

fn without(gone: &HashSet<String>, list: &str) -> Result<String, HostListError> {
    let mut nodes = hostlist::expand(list)?;
    nodes.retain(|node| !gone.contains(node));
    Ok(hostlist::compress(&nodes))
}
