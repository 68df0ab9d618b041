//! The waiting jobs by Slurm's multifactor priority.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use predict_core::jobs::{Forecast, Label, Seconds};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::factor::{SiteFactor, WaitingJob};
use super::fair_tree::FairTree;
use super::running::RunningJobs;
use crate::machine::{Class, Nodes};
use crate::site::Weights;
use crate::{ActiveJob, Cluster, Error, Ticket};

type FactorOfJob = dyn Fn(&ActiveJob<'_>, Seconds) -> f64 + Send + Sync;

/// The site factor that is added to each priority.
#[derive(Clone, Default)]
pub(super) enum Addition {
    #[default]
    Nothing,
    FromForecasts,
    Custom(Arc<FactorOfJob>),
}

impl fmt::Debug for Addition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nothing => "Nothing",
            Self::FromForecasts => "FromForecasts",
            Self::Custom(_) => "Custom",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// The highest first.
    pub(super) entries: VecDeque<Entry>,
    /// How many of them each partition has.
    pub(super) in_partition: Vec<u32>,
    pub(super) addition: Addition,
    /// The latest forecast of any task of an array, which then stands for all that are like it.
    refreshed: Refreshed,
    /// Whether starting a job has emptied other entries than its own.
    pub(super) has_empty_entries: bool,
    /// The ranks of the last job's entries, which the next task of an array joins.
    newest: SmallVec<[Rank; 1]>,
    /// The highest priority of a partition, of a QOS and of an association.
    highest: Option<[f64; 3]>,
}

/// A job, or the tasks of an array. As in Slurm they are one entry, so that a pass costs no more
/// for a large array than for a small one.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) tickets: VecDeque<Ticket>,
    pub(super) class: Class,
    pub(super) cpus: u32,
    pub(super) partition: usize,
    pub(super) limit: Seconds,
    pub(super) user: Option<Label>,
    /// Whether its jobs have other entries too, one for each partition that they may run in.
    pub(super) has_twins: bool,
    pub(super) starts_with: Option<u64>,
    array: Option<u64>,
    queued: Seconds,
    association: usize,
    /// The part of its priority that never changes.
    fixed: f64,
    rank: Rank,
}

/// By array, CPUs asked for and limit.
type Refreshed = FxHashMap<(u64, u32, Seconds), Forecast>;

/// By [`precedence`], then by priority, then in submit order.
type Rank = (Reverse<u32>, Reverse<u32>, Ticket);

impl Queue {
    /// Whether priorities change as time passes.
    pub(super) fn varies(&self, weights: &Weights) -> bool {
        weights.age > 0
            || weights.fair_share > 0
            || weights.expansion > 0
            || !matches!(self.addition, Addition::Nothing)
    }

    /// Notes a waiting job's new forecast, for the next time that priorities are recomputed.
    pub(super) fn refresh(&mut self, job: &ActiveJob<'_>) {
        if let Some((task, forecast)) = job.submission.array().zip(job.forecast) {
            self.refreshed.insert((task.array, job.procs, job.limit), forecast);
        }
    }

    /// Adds a job, with its priority as of `ranked`.
    pub(super) fn insert(
        &mut self,
        cluster: &Cluster<'_>,
        running: &RunningJobs,
        ticket: Ticket,
        ranked: Seconds,
    ) -> Result<(), Error> {
        let (job, nodes) = (cluster.job(ticket)?, cluster.described()?);
        // With no backfill scheduler to start them together, the parts of a job start apart.
        let starts_with = job
            .submission
            .constraints()
            .starts_with
            .filter(|_| nodes.layout().site.scheduler.backfill);
        let classes = nodes.choices(job.slot);
        let classes = if starts_with.is_some() { &classes[..1] } else { classes };
        if self.entries.is_empty() {
            self.refreshed.clear();
        }
        let array = job.submission.array().map(|task| task.array);
        let (newest, has_twins) = (std::mem::take(&mut self.newest), classes.len() > 1);
        for (place, &class) in classes.iter().enumerate() {
            let is_alike = |entry: &&mut Entry| {
                (entry.array, entry.class, entry.limit, entry.queued)
                    == (array, class, job.time_left(), job.queued)
            };
            if let Some(&rank) =
                newest.get(place).filter(|_| array.is_some() && starts_with.is_none())
            {
                let first = self.entries.partition_point(|entry| entry.rank < rank);
                let mut equals =
                    self.entries.range_mut(first..).take_while(|entry| entry.rank == rank);
                if let Some(entry) = equals.find(is_alike) {
                    entry.tickets.push_back(ticket);
                    self.newest.push(rank);
                    continue;
                }
            }
            let demand = nodes.demand(class);
            let mut entry = Entry {
                tickets: [ticket].into(),
                class,
                cpus: demand.cpus,
                partition: demand.partition,
                limit: job.time_left(),
                user: job.submission.user,
                has_twins,
                starts_with,
                array,
                queued: job.queued,
                association: nodes.charges[class.charge as usize].association,
                fixed: self.fixed_priority(nodes, class),
                rank: (Reverse(precedence(nodes, class)), Reverse(0), ticket),
            };
            Ranking::new(cluster, nodes, running, &self.addition, &self.refreshed, ranked)
                .apply(&mut entry);
            self.newest.push(entry.rank);
            self.in_partition.resize(nodes.layout().partitions.len(), 0);
            self.in_partition[entry.partition] += 1;
            self.entries
                .insert(self.entries.partition_point(|other| other.rank <= entry.rank), entry);
        }
        Ok(())
    }

    /// Recomputes every priority as of `time`. Returns whether the order changed.
    pub(super) fn recompute(
        &mut self,
        cluster: &Cluster<'_>,
        running: &RunningJobs,
        time: Seconds,
    ) -> bool {
        let Ok(nodes) = cluster.described() else { return false };
        let ranking = Ranking::new(cluster, nodes, running, &self.addition, &self.refreshed, time);
        self.entries.iter_mut().for_each(|entry| ranking.apply(entry));
        let has_changed = !self.entries.iter().is_sorted_by_key(|entry| entry.rank);
        if has_changed {
            self.entries.make_contiguous().sort_by_key(|entry| entry.rank);
        }
        has_changed
    }

    pub(super) fn withdraw(&mut self, ticket: Ticket) {
        self.remove_from_all(ticket);
        self.drop_empty_entries();
    }

    /// Takes a job out of its entries, and leaves them in their places.
    pub(super) fn remove_from_all(&mut self, ticket: Ticket) {
        for entry in &mut self.entries {
            if let Some(task) = entry.tickets.iter().position(|&own| own == ticket) {
                entry.tickets.remove(task);
                self.has_empty_entries |= entry.tickets.is_empty();
                if !entry.has_twins {
                    break;
                }
            }
        }
    }

    #[inline]
    pub(super) fn drop_empty_entries(&mut self) {
        if std::mem::take(&mut self.has_empty_entries) {
            self.entries.retain(|entry| {
                self.in_partition[entry.partition] -= u32::from(entry.tickets.is_empty());
                !entry.tickets.is_empty()
            });
        }
    }

    /// Removes an entry whose jobs have all started, and says whether it did.
    pub(super) fn drop_if_empty(&mut self, index: usize) -> bool {
        let Entry { tickets, partition, .. } = &self.entries[index];
        self.in_partition[*partition] -= u32::from(tickets.is_empty());
        tickets.is_empty() && self.entries.remove(index).is_some()
    }

    fn fixed_priority(&mut self, nodes: &Nodes, class: Class) -> f64 {
        let (layout, accounts, weights) =
            (nodes.layout(), &nodes.accounts, &nodes.layout().site.priority);
        let (shape, charge) =
            (&nodes.shapes[class.shape as usize], &nodes.charges[class.charge as usize]);
        let highest = *self.highest.get_or_insert_with(|| {
            [
                layout.partitions.iter().map(|area| area.rules.priority).max(),
                accounts.services.iter().map(|service| service.priority).max(),
                accounts.associations.iter().map(|association| association.priority).max(),
            ]
            .map(|highest| highest.unwrap_or(0).max(1).into())
        });
        let own = [
            (weights.partition, layout.partitions[shape.demand.partition].rules.priority),
            (weights.qos, charge.service.map_or(0, |service| accounts.services[service].priority)),
            (weights.association, accounts.associations[charge.association].priority),
        ];
        let shares = own
            .iter()
            .zip(highest)
            .map(|(&(weight, own), highest)| f64::from(weight) * f64::from(own) / highest);

        let of_nodes = f64::from(shape.demand.nodes.unwrap_or(shape.alone.node_count()))
            / layout.names.len() as f64;
        let size = of_nodes.midpoint(f64::from(shape.demand.cpus) / f64::from(layout.procs));
        shares.sum::<f64>()
            + f64::from(weights.size) * if weights.favour_small { 1.0 - size } else { size }
    }
}

/// Jobs in reservations go first, then those that may preempt by their QOS, and then it goes by tier.
fn precedence(nodes: &Nodes, class: Class) -> u32 {
    let (demand, service) = (nodes.demand(class), nodes.charges[class.charge as usize].service);
    let depth = service.map_or(0, |service| nodes.accounts.services[service].depth);
    u32::from(demand.reservation().is_some()) << 31
        | depth.min(0x7fff) << 16
        | u32::from(nodes.layout().partitions[demand.partition].tier_rank)
}

impl Entry {
    pub(super) fn has_more_like_the_first(&self) -> bool {
        self.tickets.len() > 1
    }

    pub(super) fn is_array(&self) -> bool {
        self.array.is_some()
    }
}

/// What the priorities of one moment are made from.
struct Ranking<'a, 'c> {
    cluster: &'a Cluster<'c>,
    weights: &'a Weights,
    fair_tree: &'a FairTree,
    addition: &'a Addition,
    refreshed: &'a Refreshed,
    factor: SiteFactor,
    time: Seconds,
}

impl<'a, 'c> Ranking<'a, 'c> {
    fn new(
        cluster: &'a Cluster<'c>,
        nodes: &'a Nodes,
        running: &'a RunningJobs,
        addition: &'a Addition,
        refreshed: &'a Refreshed,
        time: Seconds,
    ) -> Self {
        let weights = &nodes.layout().site.priority;
        let mut factor = SiteFactor::new(weights);
        factor.record_wait(running.longest_wait.unwrap_or_default());
        Self { cluster, weights, fair_tree: &running.fair_tree, addition, refreshed, factor, time }
    }

    #[inline]
    fn apply(&self, entry: &mut Entry) {
        let (weights, wait) = (self.weights, (self.time - entry.queued).max(Seconds::ZERO));
        let age = (wait.as_millis() as f64 / weights.max_age.as_millis() as f64).min(1.0);
        let mut priority = entry.fixed
            + f64::from(weights.age) * age
            + f64::from(weights.fair_share) * self.fair_tree.factor(entry.association);
        if weights.expansion > 0 {
            let wait = wait.as_f64();
            priority += f64::from(weights.expansion) * wait / (wait + entry.limit.as_f64());
        }
        let job = || self.cluster.job(*entry.tickets.front()?).ok();
        priority += match self.addition {
            Addition::Nothing => 0.0,
            Addition::FromForecasts => {
                let Entry { array, cpus, limit, .. } = *entry;
                let latest = array.and_then(|array| self.refreshed.get(&(array, cpus, limit)));
                let forecast = latest.copied().or_else(|| job()?.forecast);
                self.factor.of(&WaitingJob { wait, forecast, limit, cpus }).into()
            }
            Addition::Custom(factor) => job().map_or(0.0, |job| factor(job, self.time)),
        };
        // Slurm's priorities are whole numbers, and 0 would mean a held job.
        entry.rank.1 = Reverse((priority as u32).max(1));
    }
}
