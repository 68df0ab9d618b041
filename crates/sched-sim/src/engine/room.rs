//! What a policy can ask of the cluster: what fits, where and when.

use predict_core::jobs::{Resource, Seconds};

use super::{ActiveJob, Cluster, Ticket};
use crate::{Machine, Placement, Rejection};

impl<'a> Cluster<'a> {
    /// The machine, unless it is a plain pool of processors.
    pub fn machine(&self) -> Option<&Machine> {
        Some(&self.nodes.as_ref()?.machine)
    }

    /// Whether a job is waiting and [`start`](Self::start) would take it: its partition has room
    /// for all that it needs, and no known outage falls within its limit.
    #[inline]
    pub fn fits(&self, ticket: Ticket) -> bool {
        self.waiting_job(ticket).is_some_and(|job| self.has_room_for(job))
    }

    /// Where a running job is, or where a waiting one would go if it fits.
    pub fn placement(&self, ticket: Ticket) -> Option<Placement> {
        let job = self.job(ticket).ok()?;
        match job.started {
            Some(_) => Some(
                self.nodes
                    .as_ref()
                    .map(|nodes| nodes.seats[job.slot].placement.clone())
                    .unwrap_or_default(),
            ),
            None => self.placement_among(ticket, |_| true),
        }
    }

    /// Where a waiting job would go if it had to keep to the nodes whose numbers are `chosen`.
    /// Pass that to [`start_on`](Self::start_on). A pool has no nodes to choose.
    pub fn placement_among(
        &self,
        ticket: Ticket,
        chosen: impl Fn(u32) -> bool,
    ) -> Option<Placement> {
        let job = self.waiting_job(ticket)?;
        let Some(nodes) = &self.nodes else {
            return self.has_room_for(job).then(Placement::default);
        };
        let class = nodes.seats[job.slot].class;
        let mut among = nodes.allowed_now(class, self.now, job.time_left());
        for node in among.clone().iter().filter(|&node| !chosen(node)) {
            among.set(node, false);
        }
        nodes.place(class, &among)
    }

    /// When and where a waiting job can start if no other does, and each running job lasts to its
    /// limit. `None` if it needs nodes that are down, or held by a job that has no limit.
    ///
    /// This sorts the running jobs, so ask it of a few jobs and not of the whole queue.
    pub fn earliest_start(&self, ticket: Ticket) -> Option<(Seconds, Placement)> {
        let job = self.waiting_job(ticket)?;
        let mut running: Vec<&ActiveJob<'_>> = self.running().collect();
        running.sort_by_key(|job| job.latest_end());
        let (start, placement) = match &self.nodes {
            Some(nodes) => {
                let releases = running.iter().map(|job| (job.latest_end(), job.slot));
                let found = nodes.earliest(
                    nodes.seats[job.slot].class,
                    job.time_left(),
                    self.now,
                    releases,
                )?;
                (found.start, found.placement)
            }
            None => {
                let (mut start, mut free, mut running) = (self.now, self.free, running.iter());
                while free < job.procs {
                    let next = running.next()?;
                    (start, free) = (next.latest_end(), free + next.procs);
                }
                (start, Placement::default())
            }
        };
        (start != Seconds::NEVER).then_some((start, placement))
    }

    /// Whether a waiting job could start within the limits of its QOS, user and accounts. The
    /// cluster does not enforce these: the [site's policy](crate::policy::SitePolicy) does, and
    /// yours may.
    pub fn is_within_limits(&self, ticket: Ticket) -> bool {
        self.waiting_job(ticket).is_some_and(|job| {
            self.nodes.as_ref().is_none_or(|nodes| {
                nodes.is_within_limits(nodes.seats[job.slot].class, self.placement(ticket).as_ref())
            })
        })
    }

    /// How much of a resource a job could get on a node now. That is 0 on a node that is down, or
    /// has no CPU to spare.
    pub fn free_on(&self, node: u32, resource: Resource) -> u64 {
        let nodes = self.nodes.as_ref().filter(|nodes| node < nodes.machine.node_count());
        let free = nodes.and_then(|nodes| {
            let is_down = nodes.closures().any(|closure| {
                closure.concerns(None)
                    && closure.time.contains(&self.now)
                    && closure.nodes.contains(node)
            });
            Some(nodes.occupancy.free(node, nodes.layout().column(resource).filter(|_| !is_down)?))
        });
        free.unwrap_or(0)
    }

    /// Why a waiting job cannot start on the idle machine. Only nodes that are out can cause that:
    /// it needs them, or would pass a limit on the others.
    pub(super) fn why_stranded(&self, job: &ActiveJob<'_>) -> Option<Rejection> {
        self.uneven_nodes()?.why_stranded(job, self.now)
    }

    #[inline]
    pub(crate) fn has_room_for(&self, job: &ActiveJob<'_>) -> bool {
        job.procs <= self.free
            && self.uneven_nodes().is_none_or(|nodes| nodes.has_room_for(job, self.now))
    }

    #[inline]
    fn waiting_job(&self, ticket: Ticket) -> Option<&ActiveJob<'a>> {
        Some(&self.slots.get(ticket)?.job).filter(|job| job.started.is_none())
    }
}
