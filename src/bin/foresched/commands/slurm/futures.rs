//! Waits by simulating the queue forward, where the site can be described and the queue is small.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use predict_core::Cancelled;
use predict_core::jobs::{Forecast, JobId, Phase, Seconds, Submission, Wait};
use sched_sim::policy::SitePolicy;
use sched_sim::site::{Outage, OutageKind, Site, Weights, hostlist};
use sched_sim::{Futures, Machine, Running, Settings, Snapshot};

use super::cluster::Cluster;
use super::controller::Controller;
use crate::context::note;

const MAX_JOBS: usize = 2_000;
/// How long one question may spend on simulating.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// A job that waits for anything else, such as a reservation or a licence, is not simulated.
const REASONS: [&str; 3] = ["Priority", "Resources", "None"];
/// A simulated wait this short is only for the scheduler's next pass.
const AT_ONCE: Seconds = Seconds::new(30);
/// By now Slurm would have started a job that nothing keeps back.
const OVERDUE: Seconds = Seconds::new(120);

/// The site without the nodes that are down, and without its weights. Slurm's own priorities stand
/// in for them, as those have fair share and site factors in them already.
pub(super) fn describe(controller: &Controller) -> Option<Machine> {
    let machine = controller.configuration().and_then(|config| {
        let down = config.down_nodes();
        let mut site = config.finish()?.site().clone();
        take_out(&down, &mut site)?;
        site.priority = Weights::default();
        // They are taken to stay as they are, so there is nothing to recompute.
        site.priority.period = Seconds::DAY * 7;
        Ok(Machine::new(&site)?)
    });
    machine.inspect_err(|error| note(format_args!("{error:#}; so no start is simulated"))).ok()
}

/// The simulation chooses where the running jobs are, and would put them on nodes that an outage
/// closes. So those that run nothing leave their partitions instead.
fn take_out(down: &[(String, bool)], site: &mut Site) -> Result<()> {
    let mut empty = HashSet::new();
    for (nodes, is_busy) in down {
        if *is_busy {
            site.outages.push(Outage::new(nodes, Seconds::ZERO..Seconds::NEVER, OutageKind::Drain));
        } else {
            empty.extend(hostlist::expand(nodes)?);
        }
    }
    let all = site.nodes.iter().map(|group| &*group.names).collect::<Vec<_>>().join(",");
    for partition in site.partitions.iter_mut().filter(|_| !empty.is_empty()) {
        let is_all = partition.nodes.eq_ignore_ascii_case("all");
        let mut nodes = hostlist::expand(if is_all { &all } else { &partition.nodes })?;
        nodes.retain(|node| !empty.contains(node));
        partition.nodes = hostlist::compress(&nodes);
    }
    Ok(())
}

impl Cluster {
    /// By the job's id, which is empty for a `new` job at the end of the queue. There are none if
    /// the queue cannot be simulated by the `deadline`.
    pub(super) fn simulated_waits(
        &self,
        new: Option<(Submission, Option<Forecast>)>,
        deadline: Instant,
    ) -> HashMap<&str, Forecast> {
        let Some(machine) = &self.machine else { return HashMap::new() };
        let active = self.queue.jobs().filter(|(record, listing)| match record.phase {
            Phase::Waiting => REASONS.contains(&&*listing.reason),
            phase => phase == Phase::Running,
        });
        let mut active: Vec<_> = active.take(MAX_JOBS + 1).collect();
        if active.len() > MAX_JOBS {
            return HashMap::new();
        }
        active.sort_by_key(|(record, _)| record.submission.time);

        let (mut jobs, mut snapshot) = (Vec::new(), Snapshot::at(self.time));
        for (number, (record, _)) in (0..).zip(&active) {
            let mut job = record.submission.clone();
            job.id = JobId(number);
            let runtime = match record.start {
                Some(start) => {
                    snapshot.running.push(Running::new(job.id, self.time - start.min(self.time)));
                    (job.time, job.eligible) = (job.time.min(self.time), None);
                    self.live.revise(&record.id, self.time).ok().flatten()
                }
                None => self.live.latest_forecast(&record.id),
            };
            jobs.push((job, runtime));
        }
        if let Some((mut job, runtime)) = new {
            job.id = JobId(jobs.len() as u64);
            jobs.push((job, runtime));
        }
        snapshot.running.sort_by_key(|job| std::cmp::Reverse(job.age));
        let priorities: Vec<f64> = active.iter().map(|(_, job)| job.priority.into()).collect();
        let policy = SitePolicy::default().with_site_factor(move |job, _| {
            priorities.get(job.submission.id.0 as usize).copied().unwrap_or(0.0)
        });

        let in_time = &mut |_, _| if Instant::now() < deadline { Ok(()) } else { Err(Cancelled) };
        let futures = Futures::new(Settings::on(machine.clone()), policy);
        let waits = futures.waits(&jobs, &snapshot, in_time).unwrap_or_default();
        // Something that is not simulated, such as a reservation, keeps back a job that seems free
        // to start and has not. So no start at once is believed in its partition.
        let is_at_once = |wait: &Forecast| wait.median() <= AT_ONCE.as_f64();
        let jobs = || jobs.iter().zip(&waits).map(|((job, _), wait)| (job, *wait));
        let overdue = jobs().zip(&active).filter(|((job, wait), (record, _))| {
            record.phase == Phase::Waiting
                && job.earliest_start() + OVERDUE < self.time
                && wait.as_ref().is_some_and(is_at_once)
        });
        let blocked: HashSet<_> = overdue.map(|((job, _), _)| job.queue).collect();
        let believed = jobs().map(|(job, wait)| {
            wait.filter(|wait| !(is_at_once(wait) && blocked.contains(&job.queue)))
        });
        let ids = active.iter().map(|(job, _)| &*job.id).chain([""]);
        ids.zip(believed).filter_map(|(id, wait)| Some((id, wait?))).collect()
    }
}

/// A simulation has the better median, but foresees no new job that will overtake.
pub(super) fn combined(learned: Wait, simulated: Option<&Forecast>) -> Wait {
    match (learned, simulated) {
        (Wait::Expected(learned), Some(wait)) => Wait::Expected(wait.with_later_bound(&learned)),
        _ => learned,
    }
}
