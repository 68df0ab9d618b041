//! The reservations of one backfill pass, and how Slurm makes them: of particular nodes.

use predict_core::jobs::Seconds;
use rustc_hash::FxHashMap;

use super::clock::last_multiple;
use super::ends::room;
use super::queue::Entry;
use super::reservations::Reservations;
use super::running::RunningJobs;
use crate::Cluster;
use crate::active::end_of;
use crate::machine::NodeSet;
use crate::machine::Nodes;
use crate::site::{OutageKind, Scheduler};

pub(super) trait Plan {
    /// Forgets all reservations.
    fn begin(&mut self, cluster: &Cluster<'_>, nodes: &Nodes, running: &mut RunningJobs);

    /// The nodes among which a job fits now and delays no reservation, if there are enough.
    fn room_now<'a>(&'a mut self, nodes: &'a Nodes, entry: &Entry) -> Option<&'a NodeSet>;

    /// A job of `entry` has started.
    fn started(&mut self, nodes: &Nodes, entry: &Entry);

    /// Reserves the earliest room for a job; `None` if that is beyond the window.
    fn reserve(
        &mut self,
        cluster: &Cluster<'_>,
        entry: &Entry,
        running: &mut RunningJobs,
        rules: &Scheduler,
    ) -> Option<()>;
}

/// Whole nodes, as Slurm reserves them.
#[derive(Clone, Debug, Default)]
pub(super) struct ByNode {
    reservations: Reservations,
    /// For each shape, the limit of the last job that reserved nodes and the time that it was tried
    /// from. A job of that shape with as long a limit is not tried sooner. That is a rule of the model:
    /// on rare occasions such a try would find room, since fewer nodes batch the ends otherwise.
    no_sooner: FxHashMap<u32, (Seconds, Seconds)>,
    /// For each shape, the least limit at which a job had no room now. Room only shrinks in a pass.
    no_room: FxHashMap<u32, Seconds>,
    suitable: NodeSet,
    among: NodeSet,
}

impl Plan for ByNode {
    fn begin(&mut self, cluster: &Cluster<'_>, nodes: &Nodes, _: &mut RunningJobs) {
        let now = cluster.now();
        self.no_sooner.clear();
        self.no_room.clear();
        self.reservations.reset(now, nodes.layout().names.len());
        for closure in nodes.closures().filter(|closure| closure.concerns(None)) {
            // A job may end just as an outage begins, though not as a reservation does.
            let start =
                if closure.time.start <= now { now } else { closure.time.start + Seconds::TICK };
            match closure.kind {
                OutageKind::Planned => {
                    self.reservations.take(start..closure.time.end, closure.nodes.words())
                }
                _ if start == now => {
                    self.reservations.take(now..Seconds::NEVER, closure.nodes.words())
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn room_now<'a>(&'a mut self, nodes: &'a Nodes, entry: &Entry) -> Option<&'a NodeSet> {
        if self.no_room.get(&entry.class.shape).is_some_and(|&limit| limit <= entry.limit) {
            return None;
        }
        let area = nodes.demand(entry.class).area(nodes.layout());
        self.among.clone_from(area);
        self.reservations.keep_free(self.reservations.now(), entry.limit, &mut self.among);
        if nodes.fits(entry.class, &self.among) {
            return Some(&self.among);
        }
        let limit = if self.among == *area { Seconds::ZERO } else { entry.limit };
        self.no_room.insert(entry.class.shape, limit);
        None
    }

    fn started(&mut self, _: &Nodes, _: &Entry) {}

    fn reserve(
        &mut self,
        cluster: &Cluster<'_>,
        entry: &Entry,
        running: &mut RunningJobs,
        rules: &Scheduler,
    ) -> Option<()> {
        let (now, resolution) = (cluster.now(), rules.backfill_resolution);
        let (horizon, nodes) = (now + rules.backfill_window, cluster.nodes.as_deref()?);
        let demand = nodes.demand(entry.class);
        let (least_nodes, lacking) =
            (demand.least_nodes, entry.cpus.saturating_sub(cluster.free()));
        demand.suitable(nodes.layout(), &mut self.suitable);
        let enough_cpus = if lacking > 0 { running.releases.time_of(lacking) } else { now };
        let like_it =
            self.no_sooner.get(&entry.class.shape).filter(|like_it| like_it.0 <= entry.limit);
        let mut from = self.reservations.moment(like_it.map_or(now, |like_it| like_it.1));
        loop {
            let uncrowded =
                self.reservations.skip_crowded(from, entry.limit, &self.suitable, least_nodes);
            from = uncrowded.filter(|from| from.time <= horizon)?;
            // If it would start after other nodes come free, it is tried again with those.
            let later = self.reservations.next_release(from, &self.suitable, 0);
            let latest = later.map_or(horizon, |later| later.time.min(horizon));
            let found = (enough_cpus <= latest).then(|| {
                self.among.clone_from(&self.suitable);
                self.reservations.keep_free(from, entry.limit, &mut self.among);
                self.among
                    .has(least_nodes)
                    .then(|| room(cluster, running, entry.class, &self.among, latest))?
            });
            let Some((start, placement)) = found.flatten() else {
                from = later?;
                continue;
            };
            let start = start.max(from.time);
            let (first, end) = (last_multiple(start, resolution), end_of(start, entry.limit));
            let end = if end == Seconds::NEVER {
                end
            } else {
                last_multiple(end, resolution).max(first + resolution)
            };
            if !self.reservations.clashes(first.max(from.time)..end, &placement) {
                self.reservations.take(first..end, placement.words());
                self.no_sooner.insert(entry.class.shape, (entry.limit, from.time));
                return Some(());
            }
            from = self.reservations.moment(if start > from.time {
                start
            } else {
                start + resolution
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use predict_core::jobs::Requested;
    use rand::SeedableRng;
    use rand_pcg::Pcg64Mcg;

    use super::super::running::{Answer, try_now};
    use super::*;
    use crate::policy::SitePolicy;
    use crate::testing::{crowded_log, uneven_machine};
    use crate::{ActiveJob, Error, Policy, Settings, Simulation, Unwatched};

    /// Makes a backfill pass after every event, and no other pass.
    struct BackfillOnly {
        site: SitePolicy,
        is_plain: bool,
    }

    impl Policy for BackfillOnly {
        fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
            let SitePolicy { queue, running, arrivals, backfill, by_node, .. } = &mut self.site;
            for ticket in arrivals.drain(..) {
                queue.insert(cluster, running, ticket, cluster.now())?;
            }
            if !self.is_plain {
                return backfill.run(cluster, queue, running, by_node).map(drop);
            }
            // Every job is tried and reserved for, whoever had no room before it.
            let rules = cluster.described()?.layout().site.scheduler.clone();
            by_node.begin(cluster, cluster.described()?, running);
            for index in 0..queue.entries.len() {
                while let (nodes, entry) = (cluster.described()?, &queue.entries[index])
                    && !entry.tickets.is_empty()
                    && let () = by_node.no_room.clear()
                    && let Some(among) = by_node.room_now(nodes, entry)
                    && let Answer::Fits(placement) = try_now(nodes, entry.class, among, None)
                {
                    running.start(cluster, queue, index, placement)?;
                }
                for _ in &queue.entries[index].tickets {
                    by_node.reserve(cluster, &queue.entries[index], running, &rules);
                }
            }
            queue.has_empty_entries = true;
            queue.drop_empty_entries();
            Ok(())
        }

        fn on_submit(&mut self, job: &ActiveJob<'_>) {
            self.site.on_submit(job);
        }

        fn on_end(&mut self, job: &ActiveJob<'_>) {
            self.site.on_end(job);
        }
    }

    #[test]
    fn a_pass_starts_the_jobs_that_one_which_tries_them_all_starts() {
        for seed in 0..12 {
            let random = &mut Pcg64Mcg::seed_from_u64(seed);
            let (settings, jobs) = (Settings::on(uneven_machine(random)), crowded_log(random, 400));
            let [quick, plain] = [false, true].map(|is_plain| {
                let policy = BackfillOnly { site: SitePolicy::default(), is_plain };
                let simulation = Simulation::new(&jobs, settings.clone(), policy, Requested);
                let schedule = simulation.unwrap().run(&mut Unwatched).unwrap();
                Vec::from_iter(schedule.runs().map(|run| run.wait()))
            });
            assert_eq!(quick, plain, "seed {seed}");
            assert!(plain.iter().filter(|&&wait| wait > Seconds::ZERO).count() > 20, "seed {seed}");
        }
    }
}
