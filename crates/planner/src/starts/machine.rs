use std::collections::{HashMap, HashSet};

use predict_core::jobs::{Label, Resource, Seconds, Submission};
use sched_sim::Machine;
use sched_sim::site::{NodeGroup, Preemption, Site, Weights, hostlist, resource_named};

use super::Queued;
use crate::Error;

/// A site as it stands, to simulate its live queue on.
///
/// The site's priority weights are left out. Each job's own [priority](super::Queued::priority)
/// stands in for them, since that already has fair share and any site factor in it.
#[derive(Clone, Debug)]
pub struct LiveMachine {
    pub(super) machine: Machine,
    pub(super) down: Vec<String>,
}

impl LiveMachine {
    /// The site with all its nodes in service.
    ///
    /// # Errors
    /// A site that cannot be simulated.
    pub fn new(site: &Site) -> Result<Self, Error> {
        let mut site = site.clone();
        site.priority = Weights::default();
        // Priorities are taken to stay as they are, so there is nothing to recompute.
        site.priority.period = Seconds::DAY * 7;
        Ok(Self { machine: Machine::new(&site)?, down: Vec::new() })
    }

    /// Takes the nodes of a host list as down or drained: they start no jobs, now or later.
    ///
    /// # Errors
    /// A list that cannot be read, and a node that the site lacks.
    pub fn without(mut self, nodes: &str) -> Result<Self, Error> {
        let nodes = hostlist::expand(nodes)?;
        let all = 0..self.machine.node_count();
        let known: HashSet<&str> = all.filter_map(|node| self.machine.node_name(node)).collect();
        if let Some(unknown) = nodes.iter().find(|node| !known.contains(node.as_str())) {
            return Err(Error::UnknownNode(unknown.clone()));
        }
        self.down.extend(nodes);
        Ok(self)
    }

    /// Something that a job asks for and the site does not describe. A simulation would ignore it.
    pub(super) fn lacks(&self, job: &Submission) -> Option<&'static str> {
        let (site, asked) = (self.machine.site(), job.constraints());
        let is_listed = |name| site.reservations.iter().any(|own| Label::new(&own.name) == name);
        if asked.reservation.is_some_and(|name| !is_listed(name)) {
            Some("its reservation")
        } else if !asked.licences.is_empty() && site.licences.is_empty() {
            Some("a licence")
        } else if asked.features != Default::default()
            && site.nodes.iter().all(|group| group.features.is_empty())
        {
            Some("a feature")
        } else {
            None
        }
    }

    /// Whether the scheduler itself suspends jobs, and so resumes them.
    pub(super) fn resumes_jobs(&self) -> bool {
        let site = self.machine.site();
        let by_qos = site.qos.iter().map(|qos| qos.preemption);
        by_qos
            .chain(site.partitions.iter().map(|own| own.preemption))
            .any(|own| own == Some(Preemption::Suspend))
    }

    /// The machine without the memory, GPUs and the like that `suspended` jobs go on holding.
    pub(super) fn less(&self, suspended: &[&Queued<'_>]) -> Result<Machine, sched_sim::Error> {
        let mut holders = HashMap::<&str, Vec<&Queued<'_>>>::new();
        for &job in suspended {
            job.nodes.iter().for_each(|(node, _)| holders.entry(node).or_default().push(job));
        }
        if holders.is_empty() {
            return Ok(self.machine.clone());
        }
        let mut site = self.machine.site().clone();
        for group in std::mem::take(&mut site.nodes) {
            let names = hostlist::expand(&group.names).unwrap_or_default();
            for alike in
                names.chunk_by(|a, b| !holders.contains_key(&**a) && !holders.contains_key(&**b))
            {
                let mut part = group.clone();
                part.names = hostlist::compress(alike);
                holders
                    .get(&*alike[0])
                    .into_iter()
                    .flatten()
                    .for_each(|job| take_share(&mut part, job));
                site.nodes.push(part);
            }
        }
        Ok(Machine::new(&site)?)
    }
}

fn take_share(node: &mut NodeGroup, job: &Queued<'_>) {
    let share = |resource| job.request.amount(resource).div_ceil(job.nodes.len() as u64);
    node.memory = node.memory.map(|bytes| bytes.saturating_sub(share(Resource::MEMORY)));
    for (name, amount) in &mut node.resources {
        let resource = resource_named(name);
        // A job's totals may not name the type.
        let held =
            if share(resource) > 0 { share(resource) } else { share(resource.of_any_type()) };
        *amount = amount.saturating_sub(held);
    }
}
