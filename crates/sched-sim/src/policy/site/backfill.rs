//! Slurm's backfill scheduler.
//!
//! Reservations are forgotten after each pass, so they matter only to the jobs that have room to
//! start in it. The pass therefore ends as soon as none of those is left.

use predict_core::jobs::Label;
use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::queue::Queue;
use super::running::{Answer, RunningJobs, is_surely_over_limit, try_now};
use super::together;
use crate::machine::Nodes;
use crate::site::Scheduler;
use crate::{Cluster, Error};

#[derive(Clone, Debug, Default)]
pub(super) struct Backfill {
    /// The queue's entries within the depth, each with how many of its jobs may hold reservations.
    tests: Vec<(usize, u32)>,
    /// The entries that may yet start, for each set of partitions that share nodes. Only the last
    /// is known to have room.
    hopeful: Vec<Vec<usize>>,
    /// How many more reservations each such set may make.
    reservations_left: Vec<u32>,
}

impl Backfill {
    /// Makes a pass. Returns whether no waiting job had room, whatever their order.
    pub(super) fn run(
        &mut self,
        cluster: &mut Cluster<'_>,
        queue: &mut Queue,
        running: &mut RunningJobs,
        plan: &mut impl Plan,
    ) -> Result<bool, Error> {
        let free = cluster.free();
        if free == 0 || queue.entries.iter().all(|entry| entry.cpus > free) {
            return Ok(true);
        }
        let machine = cluster.machine().ok_or(Error::NoMachine)?.clone();
        let rules = &machine.site().scheduler;
        plan.begin(cluster, cluster.described()?, running);
        let saw_all = self.survey(cluster, queue, rules)?;
        let nodes = cluster.described()?;
        for hopeful in &mut self.hopeful {
            drop_hopeless(hopeful, 0, nodes, queue, plan);
        }
        let Some(&last) = self.hopeful.iter().filter_map(|entries| entries.last()).max() else {
            return Ok(saw_all);
        };

        self.reservations_left.clear();
        self.reservations_left.resize(self.hopeful.len(), rules.reservations.unwrap_or(u32::MAX));
        for &(index, most) in self.tests.iter().take_while(|test| test.0 <= last) {
            let component = machine.0.partitions[queue.entries[index].partition].component;
            let (hopeful, left) =
                (&mut self.hopeful[component], &mut self.reservations_left[component]);
            if let Some(with) = queue.entries[index].starts_with {
                together::start_all(with, cluster, queue, running, plan)?;
            }
            let mut went_to = None;
            while let entry = &queue.entries[index]
                && !entry.tickets.is_empty()
                && entry.starts_with.is_none()
                && entry.cpus <= cluster.free()
                && !hopeful.is_empty()
                && let Some(among) = plan.room_now(cluster.described()?, entry)
                && let Answer::Fits(placement) =
                    try_now(cluster.described()?, entry.class, among, went_to.take())
            {
                went_to = entry.has_more_like_the_first().then(|| placement.clone());
                running.start(cluster, queue, index, placement)?;
                plan.started(cluster.described()?, &queue.entries[index]);
            }
            for _ in 0..most.min(queue.entries[index].tickets.len() as u32).min(*left) {
                let (nodes, entry) = (cluster.described()?, &queue.entries[index]);
                drop_hopeless(hopeful, index + 1, nodes, queue, plan);
                let may_reserve = !hopeful.is_empty()
                    && nodes.is_within_limits(entry.class, None)
                    && nodes.occupancy.missing_token(nodes.demand(entry.class)).is_none();
                if !may_reserve || plan.reserve(cluster, entry, running, rules).is_none() {
                    break;
                }
                *left -= 1;
            }
        }
        for index in (0..=last).rev() {
            queue.drop_if_empty(index);
        }
        Ok(false)
    }

    /// Finds the entries within the depths, and those among them that may have room. Returns whether
    /// the depths left none out.
    fn survey(
        &mut self,
        cluster: &Cluster<'_>,
        queue: &Queue,
        rules: &Scheduler,
    ) -> Result<bool, Error> {
        let nodes = cluster.described()?;
        let partitions = &nodes.layout().partitions;
        self.tests.clear();
        self.hopeful.resize_with(partitions.len(), Vec::new);
        self.hopeful.iter_mut().for_each(Vec::clear);

        let (mut left, mut saw_all) = (rules.backfill_depth, true);
        let mut of_user = FxHashMap::<Option<Label>, u32>::default();
        let mut of_partition = FxHashMap::<usize, u32>::default();
        for (index, entry) in queue.entries.iter().enumerate() {
            if left == 0 {
                return Ok(false);
            } else if is_surely_over_limit(nodes, entry.class)
                || nodes.demand(entry.class).reservation().is_some()
            {
                // The main scheduler alone starts the jobs of a reservation.
                continue;
            }
            let most = if entry.is_array() { rules.backfill_array_depth.max(1) } else { 1 };
            let mut count = most.min(entry.tickets.len() as u32).min(left);
            let user =
                rules.backfill_user_depth.map(|depth| of_user.entry(entry.user).or_insert(depth));
            let partition = rules
                .backfill_partition_depth
                .map(|depth| of_partition.entry(entry.partition).or_insert(depth));
            if user.is_some() || partition.is_some() {
                count = user.iter().chain(&partition).fold(count, |count, left| count.min(**left));
                user.into_iter().chain(partition).for_each(|left| *left -= count);
            }
            left -= count;
            saw_all &= count > 0;
            if count > 0 {
                self.tests.push((index, count));
                if entry.cpus <= cluster.free() {
                    self.hopeful[partitions[entry.partition].component].push(index);
                }
            }
        }
        Ok(saw_all)
    }
}

/// Drops entries from the end, up to one that is not before `first` and has room.
#[inline]
fn drop_hopeless(
    hopeful: &mut Vec<usize>,
    first: usize,
    nodes: &Nodes,
    queue: &Queue,
    plan: &mut impl Plan,
) {
    while let Some(&last) = hopeful.last()
        && (last < first || plan.room_now(nodes, &queue.entries[last]).is_none())
    {
        hopeful.pop();
    }
}
