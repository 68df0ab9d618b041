//! Slurm's schedulers, as a [`Site`](crate::site::Site) configures them.

mod amounts;
mod backfill;
mod clock;
mod ends;
mod factor;
mod fair_tree;
mod journal;
mod levels;
mod main_pass;
mod meters;
mod outlook;
mod plan;
mod preemption;
mod queue;
mod reservations;
mod running;
mod supply;
mod together;
mod updates;
mod vacancies;

use std::sync::Arc;

use predict_core::jobs::Seconds;

use self::amounts::ByAmount;
use self::backfill::Backfill;
use self::clock::{last_multiple, next_multiple};
pub use self::factor::{SiteFactor, WaitingJob};
use self::plan::ByNode;
use self::queue::{Addition, Queue};
use self::running::RunningJobs;
pub use self::updates::{FactorChange, Reordering};
use super::Policy;
use crate::{ActiveJob, Cluster, Error, Ticket, Usage};

/// The site's own scheduler: Slurm's two, with its priorities and its limits on running jobs.
///
/// - The *main* scheduler runs after submissions and ends. It starts jobs by priority, and at the
///   first that does not fit it gives up on all the nodes of that job's partition.
/// - The *backfill* scheduler runs at intervals. It reserves whole nodes for each job in turn, by
///   the time limits, and starts those that delay no reservation. Pools, and nodes of one CPU
///   that amount to one, are reserved by amount.
/// - A job that would pass a limit is passed over by both, and holds up nobody.
///
/// Its settings are the [`Scheduler`](crate::site::Scheduler) and the
/// [`Weights`](crate::site::Weights) of the machine that it runs on. It uses no forecast, unless a
/// job has no limit or a [site factor](Self::predictive) does.
///
/// ```
/// use predict_core::jobs::Requested;
/// use sched_sim::policy::SitePolicy;
/// use sched_sim::site::{NodeGroup, Site};
/// use sched_sim::{Machine, Settings, Simulation, Unwatched, Workload};
///
/// let mut site = Site::default().with_nodes(NodeGroup::new("c[1-8]", 32));
/// (site.priority.age, site.priority.fair_share) = (1_000, 10_000);
/// let jobs = Workload { jobs: 500, ..Workload::default() }.generate()?;
///
/// let settings = Settings::on(Machine::new(&site)?);
/// let schedule = Simulation::new(&jobs, settings, SitePolicy::default(), Requested)?.run(&mut Unwatched)?;
/// assert_eq!(schedule.metrics().jobs, 500);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct SitePolicy {
    queue: Queue,
    running: RunningJobs,
    backfill: Backfill,
    by_node: ByNode,
    by_amount: ByAmount,
    /// What has happened since the last pass.
    arrivals: Vec<Ticket>,
    has_more_room: bool,
    /// When priorities were last recomputed, and when the main scheduler last ran.
    ranked: Option<Seconds>,
    last_main: Option<Seconds>,
    main_due: Option<Seconds>,
    whole_queue_due: Option<Seconds>,
    backfill_due: Option<Seconds>,
    /// Whether no waiting job has room, so that their order does not matter.
    is_full: bool,
}

impl SitePolicy {
    /// The site's scheduler with the [`SiteFactor`] added to its priorities, and no other change.
    /// A waiting job's forecast is refreshed as its user's other jobs end.
    pub fn predictive() -> Self {
        let mut policy = Self::default();
        policy.queue.addition = Addition::FromForecasts;
        policy
    }

    /// Adds a site factor of your own to each job's priority. It is asked for as the job joins the queue
    /// and whenever priorities are recomputed, with the time; once for the tasks of an array.
    #[must_use]
    pub fn with_site_factor(
        mut self,
        factor: impl Fn(&ActiveJob<'_>, Seconds) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.queue.addition = Addition::Custom(Arc::new(factor));
        self
    }
}

fn bring_forward(due: &mut Option<Seconds>, time: Seconds) {
    *due = Some(due.map_or(time, |due| due.min(time)));
}

impl Policy for SitePolicy {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        let now = cluster.now();
        cluster.nodes.as_mut().ok_or(Error::NoMachine)?.limits_hold = true;
        let nodes = cluster.described()?;
        let site = &nodes.layout().site;
        let (scheduler, period) = (site.scheduler.clone(), site.priority.period);
        let varies = self.queue.varies(&site.priority);
        let noticed = now + scheduler.reaction;

        // Passes over an unchanged cluster start nothing, so they are made only after a change.
        let mut has_changed = self.has_more_room || !self.arrivals.is_empty();
        if self.ranked.is_none_or(|ranked| varies && ranked + period <= now) {
            let time = *self.ranked.insert(last_multiple(now, period));
            self.running.fair_tree.rank(nodes, time);
            has_changed |= self.queue.recompute(cluster, &self.running, time);
        }
        self.running.fair_tree.catch_up(nodes, now);
        if std::mem::take(&mut self.has_more_room) {
            bring_forward(&mut self.main_due, noticed);
        }
        if !self.arrivals.is_empty() {
            let allowed = self.last_main.map_or(now, |last| last + scheduler.submit_delay);
            bring_forward(&mut self.main_due, allowed.max(noticed));
            for ticket in self.arrivals.drain(..) {
                self.queue.insert(cluster, &self.running, ticket, self.ranked.unwrap_or(now))?;
            }
        }
        if has_changed {
            self.is_full = false;
            bring_forward(&mut self.whole_queue_due, next_multiple(noticed, scheduler.interval));
            if scheduler.backfill {
                bring_forward(
                    &mut self.backfill_due,
                    next_multiple(noticed, scheduler.backfill_interval),
                );
            }
        }

        let is_due = |due: &mut Option<Seconds>| due.take_if(|due| *due <= now).is_some();
        let (is_whole, is_quick) = (is_due(&mut self.whole_queue_due), is_due(&mut self.main_due));
        if is_whole || is_quick {
            self.last_main = Some(now);
            let depth = if is_whole { u32::MAX } else { scheduler.depth };
            if main_pass::run(cluster, &mut self.queue, &mut self.running, depth)? {
                self.whole_queue_due = None;
            }
            self.queue.drop_empty_entries();
        }
        if is_due(&mut self.backfill_due) {
            let (queue, running) = (&mut self.queue, &mut self.running);
            self.is_full = match cluster.uneven_nodes().filter(|nodes| !nodes.layout().has_pools) {
                Some(_) => self.backfill.run(cluster, queue, running, &mut self.by_node)?,
                None => self.backfill.run(cluster, queue, running, &mut self.by_amount)?,
            };
            self.queue.drop_empty_entries();
        }

        if !self.running.preempted.is_empty() {
            self.arrivals.append(&mut self.running.preempted);
            cluster.wake_at(noticed);
        }

        if cluster.queue_length() == 0 {
            (self.main_due, self.whole_queue_due, self.backfill_due) = (None, None, None);
        } else {
            let next_ranking = self
                .ranked
                .filter(|_| varies && !self.is_full && cluster.free() > 0)
                .map(|ranked| ranked + period);
            let dues = [self.main_due, self.whole_queue_due, self.backfill_due, next_ranking];
            dues.into_iter().flatten().for_each(|due| cluster.wake_at(due));
        }
        Ok(())
    }

    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        self.arrivals.push(job.ticket);
    }

    fn wants_refreshes(&self) -> bool {
        matches!(self.queue.addition, Addition::FromForecasts)
    }

    fn on_refresh(&mut self, _: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        self.queue.refresh(after);
    }

    fn on_correction(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        if before.limit != after.limit {
            self.running.releases.remove(before);
            self.running.expect_end(after);
            self.has_more_room |= before.submission.limit() != after.submission.limit();
        }
    }

    fn on_end(&mut self, job: &ActiveJob<'_>) {
        self.running.remove(job);
        self.has_more_room = true;
    }

    fn on_withdraw(&mut self, job: &ActiveJob<'_>) {
        self.arrivals.retain(|&ticket| ticket != job.ticket);
        self.queue.withdraw(job.ticket);
        self.has_more_room = true;
    }

    fn on_outside_start(&mut self, cluster: &Cluster<'_>, job: &ActiveJob<'_>) {
        self.on_withdraw(job);
        self.running.add(cluster, job);
    }

    fn on_machine_change(&mut self) {
        self.has_more_room = true;
    }

    fn on_resume(&mut self, cluster: &Cluster<'_>, usage: &[Usage]) {
        if let Some(nodes) = &cluster.nodes {
            self.running.fair_tree.restore(nodes, usage, cluster.now());
        }
        cluster.running().for_each(|job| self.running.add(cluster, job));
    }

    fn usage(&self, cluster: &Cluster<'_>) -> Vec<Usage> {
        cluster
            .nodes
            .as_ref()
            .map(|nodes| self.running.fair_tree.usage(nodes, cluster.now()))
            .unwrap_or_default()
    }
}
