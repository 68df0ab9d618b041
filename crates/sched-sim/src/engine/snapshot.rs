//! Starting a simulation from a cluster that is already at work.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, JobId, Label, Seconds};
use rustc_hash::FxHashMap;

use super::roster::Stage;
use super::{Cluster, Engine, Settings, Simulation, Ticket};
use crate::machine::{Class, Nodes};
use crate::{Error, Placement, Policy};

/// A cluster at one moment. With its jobs, it is all that [`Simulation::resume`] needs.
///
/// ```
/// use predict_core::jobs::{Job, JobId, Outcome, Requested, Seconds, Status, Submission};
/// use sched_sim::policy::Backfilling;
/// use sched_sim::{Running, Settings, Simulation, Snapshot, Unwatched};
///
/// let job = |id| Job {
///     submission: Submission::new(JobId(id), Seconds::ZERO, 8),
///     outcome: Outcome::new(Seconds::HOUR * 3, Status::Completed),
/// };
/// // At noon job 1 has run for two of its three hours, and job 2 waits.
/// let (jobs, noon) = ([job(1), job(2)], Seconds::HOUR * 12);
/// let snapshot = Snapshot::at(noon).with_running(Running::new(JobId(1), Seconds::HOUR * 2));
///
/// let simulation = Simulation::resume(&jobs, Settings::new(8), Backfilling::easy(), Requested, &snapshot)?;
/// let schedule = simulation.run(&mut Unwatched)?;
/// assert_eq!(schedule.run(1).map(|run| run.start), Some(noon + Seconds::HOUR));
/// # Ok::<(), sched_sim::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The moment, on the jobs' clock.
    pub now: Seconds,
    /// The jobs that run, the earliest started first. Any other that was submitted earlier waits.
    pub running: Vec<Running>,
    /// What fair share remembers.
    pub usage: Vec<Usage>,
    /// The jobs that ended without success. A job that needs one of them to succeed never runs.
    pub failed: Vec<JobId>,
    /// The names of the nodes that are [drained](Simulation::drain).
    pub drained: Vec<String>,
}

/// A job that runs in a [`Snapshot`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Running {
    /// Which job.
    pub job: JobId,
    /// How long it has run.
    pub age: Seconds,
    /// The name of each of its nodes, with its CPUs there. With none, it is placed as a new job is.
    pub nodes: Vec<(String, u32)>,
}

/// What a user has used in an account: `sshare`'s RawUsage.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// The user.
    pub user: Option<Label>,
    /// The account.
    pub account: Option<Label>,
    /// Billing units times seconds, after their decay so far.
    pub amount: f64,
}

impl Snapshot {
    /// An idle cluster with no past.
    pub fn at(now: Seconds) -> Self {
        Self { now, ..Self::default() }
    }

    /// Adds a running job.
    #[must_use]
    pub fn with_running(mut self, job: Running) -> Self {
        self.running.push(job);
        self
    }

    /// Adds past usage.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.usage.push(usage);
        self
    }

    /// Adds a job that ended without success.
    #[must_use]
    pub fn with_failed(mut self, job: JobId) -> Self {
        self.failed.push(job);
        self
    }
}

impl Running {
    /// A job on whichever nodes have room.
    pub const fn new(job: JobId, age: Seconds) -> Self {
        Self { job, age, nodes: Vec::new() }
    }

    /// Adds a node that it is on.
    #[must_use]
    pub fn on(mut self, node: impl Into<String>, cpus: u32) -> Self {
        self.nodes.push((node.into(), cpus));
        self
    }
}

impl Usage {
    /// The usage of a user in an account.
    pub const fn new(user: Option<Label>, account: Option<Label>, amount: f64) -> Self {
        Self { user, account, amount }
    }
}

impl<'log, P: Policy, R: RuntimePredictor> Simulation<'log, P, R> {
    /// Goes on from a snapshot. `jobs` are its running and waiting jobs and any still to come, in
    /// submit order. The predictor hears of the first two kinds at once.
    ///
    /// # Errors
    /// Those of [`new`](Self::new); usage that is negative or not finite; a drained node that is not
    /// known; and a running job that is not among `jobs`, is older than its submission or runtime
    /// allow, or has no room.
    pub fn resume(
        jobs: &'log [Job],
        settings: Settings,
        policy: P,
        predictor: R,
        snapshot: &Snapshot,
    ) -> Result<Self, Error> {
        for &Usage { amount, .. } in &snapshot.usage {
            Error::require((0.0..1e30).contains(&amount), "past usage", "from 0 to 1e30", amount)?;
        }
        let mut simulation = Self::before_opening(jobs, settings, policy, predictor, snapshot.now)?;
        simulation.with(|engine, cluster| engine.restore(cluster, jobs, snapshot))?;
        Ok(simulation)
    }

    /// The jobs that have not ended, and the state to [`resume`](Self::resume) them from.
    ///
    /// Unlike a clone, it has only what can be read off a real cluster: not a policy's plans, nor a
    /// predictor's memory. A suspended job starts afresh.
    pub fn snapshot(&self) -> (Vec<Job>, Snapshot) {
        let (engine, cluster) = (&self.engine, self.cluster());
        let roster = match &engine.roster {
            Some(roster) => &**roster,
            None => &engine.draw_up_roster(&cluster.jobs),
        };

        let mut tickets: Vec<Ticket> =
            cluster.running().chain(cluster.waiting()).map(|job| job.ticket).collect();
        tickets.extend(engine.held.keys().map(|&(_, ticket)| ticket));
        tickets.extend(roster.blocked.keys());
        tickets.sort_unstable();
        let left = tickets.into_iter().map(|ticket| {
            let mut job = cluster.jobs[ticket.index()].clone();
            if let Some(&freed) = engine.freed.get(&ticket) {
                job.submission.eligible = Some(freed);
            }
            // A running job is in one partition, of those that it could have had.
            if let (Some(nodes), Ok(active)) = (&cluster.nodes, cluster.job(ticket))
                && active.started.is_some()
                && !job.submission.constraints().other_partitions.is_empty()
            {
                let partition = nodes.demand(nodes.seats[active.slot].class).partition;
                let mut constraints = job.submission.constraints().clone();
                constraints.other_partitions.clear();
                job.submission = job.submission.with_constraints(constraints);
                job.submission.queue = Some(nodes.layout().partitions[partition].label);
            }
            job
        });
        let coming = cluster.jobs[engine.records.len()..].iter().copied().cloned();

        let name = |node| Some(cluster.machine()?.node_name(node)?.to_owned());
        let running = cluster.running().map(|job| {
            let placement = cluster.placement(job.ticket).unwrap_or_default();
            let nodes = placement.nodes().filter_map(|(node, cpus)| Some((name(node)?, cpus)));
            Running { job: job.submission.id, age: job.age(cluster.now), nodes: nodes.collect() }
        });
        let stages = roster.stages.iter();
        let mut failed: Vec<JobId> =
            stages.filter(|(_, stage)| **stage == Stage::Failed).map(|(id, _)| *id).collect();
        failed.sort_unstable();
        let drained = cluster.nodes.as_ref().map(|nodes| nodes.drained()).unwrap_or_default();
        let snapshot = Snapshot {
            now: cluster.now,
            running: running.collect(),
            usage: engine.policy.usage(cluster),
            failed,
            drained: drained.iter().filter_map(name).collect(),
        };
        (left.chain(coming).collect(), snapshot)
    }
}

impl<P: Policy, R: RuntimePredictor> Engine<P, R> {
    fn restore(
        &mut self,
        cluster: &mut Cluster<'_>,
        jobs: &[Job],
        snapshot: &Snapshot,
    ) -> Result<(), Error> {
        let now = snapshot.now;
        if let Some(nodes) = &mut cluster.nodes {
            for usage in &snapshot.usage {
                nodes.accounts.association(usage.user, usage.account);
            }
        }
        if !snapshot.failed.is_empty() {
            let failed = snapshot.failed.iter().map(|&id| (id, Stage::Failed));
            self.roster(&cluster.jobs).stages.extend(failed);
        }
        let mut ages: FxHashMap<JobId, Seconds> =
            snapshot.running.iter().map(|running| (running.job, running.age)).collect();
        let mut admitted = FxHashMap::default();
        // The jobs of this very instant are submitted as usual, after those that end in it.
        let past = jobs
            .iter()
            .rposition(|job| job.submission.time < now || ages.contains_key(&job.submission.id));
        for job in &jobs[..past.map_or(0, |last| last + 1)] {
            let id = job.submission.id;
            let is_too_old = |age| {
                age < Seconds::ZERO
                    || age > job.outcome.runtime
                    || now - age < job.submission.earliest_start()
            };
            match ages.remove(&id) {
                Some(age) if is_too_old(age) => {
                    return Err(Error::Snapshot {
                        job: id,
                        fault: "has an age that its submission or runtime rules out",
                    });
                }
                Some(_) => {
                    _ = admitted.insert(
                        id,
                        (self.give_ticket(job), self.predictor.on_submit(&job.submission)),
                    )
                }
                None if job.submission.time > now => {
                    return Err(Error::Snapshot { job: id, fault: "is submitted too late" });
                }
                None => _ = self.submit_without_queueing(cluster),
            }
        }
        cluster.nodes.iter_mut().for_each(|nodes| nodes.waives_limits = true);
        for running in &snapshot.running {
            let refused = |fault| Error::Snapshot { job: running.job, fault };
            let (ticket, forecast) = admitted
                .remove(&running.job)
                .ok_or(refused("is listed twice, or is not among the jobs"))?;
            self.leave_pool_for(cluster, &jobs[ticket.index()].submission);
            let slot = self
                .insert(cluster, ticket, forecast)
                .map_err(|_| refused("can never run here"))?;
            self.put_back(cluster, slot, running, &snapshot.drained)
                .ok_or(refused("has no room on its nodes"))?;
        }
        cluster.nodes.iter_mut().for_each(|nodes| nodes.waives_limits = false);
        // Only now, since a job may still be running on nodes that have been removed.
        self.open_machine(cluster, now - Seconds::TICK);
        self.policy.on_resume(cluster, &snapshot.usage);
        if !snapshot.drained.is_empty() {
            self.set_drained(cluster, &snapshot.drained.join(","), true)?;
        }
        while self.next_eligible < now {
            self.release(cluster);
        }
        self.pass_is_due = true;
        Ok(())
    }

    /// Makes a waiting job one that has been running. `None` if there is no room for it.
    fn put_back(
        &mut self,
        cluster: &mut Cluster<'_>,
        slot: usize,
        running: &Running,
        drained: &[String],
    ) -> Option<()> {
        let mut placement = Placement::default();
        if let Some(nodes) = &cluster.nodes {
            let (job, mut classes) =
                (cluster.slots.at(slot).job, nodes.choices(slot).iter().copied());
            let class;
            (class, placement) = classes
                .find_map(|class| Some((class, where_it_runs(nodes, class, running, drained)?)))?;
            cluster.reseat(job.ticket, class);
        }
        let started = cluster.now - running.age;
        let entry = cluster.slots.at(slot);
        entry.runtime = entry.runtime.max(running.age);
        while entry.job.estimate < running.age.min(entry.runtime) {
            entry.job.started = Some(started);
            self.settings.correct(&mut entry.job, &self.predictor);
        }
        let submission = entry.job.submission;
        (entry.job.procs <= cluster.free).then(|| cluster.begin(slot, started, Some(placement)))?;
        self.predictor.on_start(submission, started);
        Some(())
    }
}

fn where_it_runs(
    nodes: &Nodes,
    class: Class,
    running: &Running,
    drained: &[String],
) -> Option<Placement> {
    let (layout, demand) = (nodes.layout(), nodes.demand(class));
    let area = demand.area(layout);
    if !running.nodes.is_empty() {
        let given = layout.placement_on(&running.nodes)?;
        return nodes.occupancy.admits(layout, demand, &given, area).then_some(given);
    }
    // It is more likely on a node in service, but may be on one that has been drained since.
    let mut in_service = area.clone();
    for &node in drained.iter().filter_map(|name| layout.numbers.get(name)) {
        in_service.set(node, false);
    }
    nodes.place(class, &in_service).or_else(|| nodes.place(class, area))
}
