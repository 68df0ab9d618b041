//! Which queues share hardware, and how much of it there is.

use std::collections::BTreeMap;
use std::ops::Range;

use predict_core::jobs::{Job, Label, Resource, Seconds};

use super::Log;
use super::eras::eras;
use crate::logged::{Holding, moments};
use crate::machine::held;
use crate::site::{NodeGroup, Partition, Site};

/// More queues than this are not partitions of one cluster.
const MAX_QUEUES: usize = 64;
/// A queue joins a pool unless at least this share of its peak comes on top of the pool's.
const APART: f64 = 0.75;
/// A queue with less of all the work than this has too few jobs to show hardware of its own.
const LEAST_WORK: f64 = 0.005;
/// Memory is counted if it alone was short for this share of the waiting.
const MEMORY_BOUND: f64 = 0.1;

/// Hardware that some partitions share, with the jobs that ran on it.
pub(super) struct Pool<'a> {
    pub(super) jobs: Vec<&'a Job>,
    /// The first of those partitions.
    pub(super) component: usize,
    /// The places of its node groups in the site.
    pub(super) groups: Vec<usize>,
    /// A host list of its nodes.
    pub(super) nodes: String,
    pub(super) cpus: Holding,
}

fn cpus_of(jobs: &[&Job]) -> Holding {
    Holding::of(jobs.iter().copied(), |job| job.held_procs().into())
}

impl Log<'_> {
    /// The highest use that lasted, and no less than the largest job's.
    fn peak(&self, jobs: &[&Job], resource: Resource) -> u64 {
        let holding = Holding::of(jobs.iter().copied(), |job| held(job, resource));
        let largest = jobs.iter().map(|job| held(job, resource)).max().unwrap_or(0);
        holding.sustained(self.period.start..Seconds::NEVER, self.moment() * 2).max(largest)
    }

    /// A length of time that is short beside the log: half an hour, or less in a log of under a week.
    pub(super) fn moment(&self) -> Seconds {
        Seconds::new(((self.period.end - self.period.start).whole() / 300).clamp(1, 1_800))
    }
}

/// A site of pools, with a partition for each of the log's queues.
pub(super) fn describe(log: &Log<'_>, procs: Option<u32>, stated: Option<u32>) -> Site {
    let mut by_queue = BTreeMap::<Option<Label>, Vec<&Job>>::new();
    let has_queues = log.jobs.iter().any(|job| job.submission.queue.is_some());
    for job in log.jobs {
        let ran_on = job.outcome.ran_on.filter(|&name| !has_queues && log.name(name).is_some());
        by_queue.entry(job.submission.queue.or(ran_on)).or_default().push(job);
    }
    let name = |queue: Option<Label>| queue.map_or(Some("(none)".into()), |queue| log.name(queue));
    let queues = by_queue.into_iter().map(|(queue, jobs)| Some((queue, name(queue)?, jobs)));
    let queues = queues.collect::<Option<Vec<_>>>().filter(|all| all.len() <= MAX_QUEUES);
    let is_listed = queues.is_some();
    let mut queues =
        queues.unwrap_or_else(|| vec![(None, String::new(), log.jobs.iter().collect())]);
    if let [(None, name, _)] = &mut queues[..] {
        *name = "all".into();
    }
    let work = |jobs: &[&Job]| -> f64 {
        jobs.iter().map(|job| job.outcome.runtime.as_f64() * f64::from(job.held_procs())).sum()
    };
    queues.sort_by(|a, b| work(&b.2).total_cmp(&work(&a.2)));
    let all_work: f64 = queues.iter().map(|queue| work(&queue.2)).sum();

    let has_gpus = |jobs: &[&Job]| {
        2 * jobs.iter().filter(|job| held(job, Resource::GPUS) > 0).count() > jobs.len()
    };
    // Each is the jobs, their peak, and the places of their queues.
    let mut pools: Vec<(Vec<&Job>, u64, Vec<usize>)> = Vec::new();
    let can_split = log.has_waits && procs.is_none();
    for (place, (_, _, jobs)) in queues.iter().enumerate() {
        let own = log.peak(jobs, Resource::CPUS);
        let is_minor = work(jobs) < LEAST_WORK * all_work;
        // Queues on one machine never both reach their peaks at once, and queues on two soon do.
        let alike = pools
            .iter()
            .enumerate()
            .filter(|(_, pool)| !can_split || has_gpus(&pool.0) == has_gpus(jobs));
        let joined = alike.map(|(at, (theirs, peak, _))| {
            let both = log.peak(&[&theirs[..], jobs].concat(), Resource::CPUS);
            (both.saturating_sub(own.max(*peak)) as f64 / own.min(*peak).max(1) as f64, at, both)
        });
        match joined.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((on_top, at, both)) if on_top < APART || is_minor || !can_split => {
                pools[at].0.extend(jobs);
                pools[at].1 = both;
                pools[at].2.push(place);
            }
            _ => pools.push((jobs.clone(), own, vec![place])),
        }
    }

    let mut site = Site::default();
    for (number, (jobs, peak, places)) in (1..).zip(&pools) {
        let stated = stated.filter(|_| pools.len() == 1).map(u64::from);
        let largest = jobs.iter().map(|job| job.held_procs().into()).max().unwrap_or(1);
        let size = match (procs, stated) {
            (Some(procs), _) => procs.into(),
            (None, Some(stated)) if !log.has_waits => stated,
            (None, stated) => stated.map_or(*peak, |stated| stated.max(largest).min(*peak)),
        };
        let name = if pools.len() == 1 { "main".into() } else { format!("pool{number}") };
        let whole = sized(log, NodeGroup::pool(name, size.clamp(1, 1 << 29) as u32), jobs);
        let groups =
            if procs.is_none() && log.has_waits { layers(log, whole, jobs) } else { vec![whole] };
        let names: Vec<_> = groups.iter().map(|group| group.names.as_str()).collect();
        for (queue, name, jobs) in places.iter().map(|&place| &queues[place]).filter(|_| is_listed)
        {
            let mut partition = Partition::new(name, names.join(","));
            partition.default = queue.is_none() && queues.len() > 1;
            // Without a limit a job could be neither backfilled nor started before an outage.
            if jobs.iter().any(|job| job.submission.limit().is_none()) {
                let lengths =
                    jobs.iter().map(|job| job.submission.limit().unwrap_or(job.outcome.runtime));
                partition.max_time =
                    lengths.max().map(|most| Seconds::HOUR * (most.whole() / 3_600 + 1));
            }
            site.partitions.push(partition);
        }
        site.nodes.extend(groups);
    }
    site
}

/// The names of the pools that have more GPUs `after` than `before`, and no more CPUs.
///
/// A fitted pool has only the CPUs that its jobs were seen to use, so they may keep new GPUs idle
/// where the real nodes' would not.
pub fn pools_grown_in_gpus_alone(before: &Site, after: &Site) -> Vec<String> {
    let pools = before.nodes.iter().filter(|group| group.pool);
    let pools: BTreeMap<_, _> = pools.map(|pool| (&pool.names, pool)).collect();
    let gpus = |pool: &NodeGroup| pool.stated(Resource::GPUS);
    let has_grown = |new: &&NodeGroup| {
        pools.get(&new.names).is_some_and(|old| gpus(new) > gpus(old) && new.cpus <= old.cpus)
    };
    after.nodes.iter().filter(has_grown).map(|pool| pool.names.clone()).collect()
}

/// Adds the pool's GPUs, and its memory if that was ever what jobs waited for.
fn sized(log: &Log<'_>, mut pool: NodeGroup, jobs: &[&Job]) -> NodeGroup {
    let (gpus, memory) = (log.peak(jobs, Resource::GPUS), log.peak(jobs, Resource::MEMORY));
    if gpus > 0 {
        pool = pool.with_resource("gpu", gpus);
    }
    if memory == 0 {
        return pool;
    }
    let (cpus, in_use) =
        (cpus_of(jobs), Holding::of(jobs.iter().copied(), |job| held(job, Resource::MEMORY)));
    let (mut waited, mut for_memory) = (0.0, 0.0);
    for (job, (time, length)) in
        jobs.iter().flat_map(|job| moments(job).map(move |moment| (job, moment)))
    {
        let share = |held: u64, need: u64, of: u64| (held as f64 + need as f64) / of as f64;
        let is_short = share(in_use.at(time), held(job, Resource::MEMORY), memory) > 0.9
            && share(cpus.at(time), job.held_procs().into(), pool.cpus.into()) < 0.9;
        (waited, for_memory) = (waited + length, for_memory + f64::from(is_short) * length);
    }
    pool.memory =
        (for_memory > MEMORY_BOUND * waited).then(|| memory.min(1 << 59).next_multiple_of(1 << 30));
    pool
}

/// The pool as a part that was always there, and parts that came or went.
fn layers(log: &Log<'_>, whole: NodeGroup, jobs: &[&Job]) -> Vec<NodeGroup> {
    let (resource, size) = match whole.resources.get("gpu") {
        Some(&gpus)
            if 2 * jobs.iter().filter(|job| held(job, Resource::GPUS) > 0).count() > jobs.len() =>
        {
            (Resource::GPUS, gpus)
        }
        _ => (Resource::CPUS, whole.cpus.into()),
    };
    let eras = eras(log, jobs, resource, size);
    let mut layers: Vec<NodeGroup> = Vec::new();
    for (levels, time) in slices(&eras) {
        let part = |amount: u64| {
            let at = |level: u64| {
                (u128::from(amount) * u128::from(level) / u128::from(size.max(1))) as u64
            };
            at(levels.end) - at(levels.start)
        };
        let mut layer = whole.clone();
        if !layers.is_empty() {
            layer.names = format!("{}-{}", whole.names, layers.len() + 1);
        }
        layer.cpus = part(whole.cpus.into()).max(1) as u32;
        layer.memory = whole.memory.map(|bytes| part(bytes).next_multiple_of(1 << 30));
        layer.resources.values_mut().for_each(|amount| *amount = part(*amount));
        layer.added = Some(time.start).filter(|&start| start > eras[0].0);
        layer.removed = Some(time.end).filter(|&end| end != Seconds::NEVER);
        layers.push(layer);
    }
    layers
}

/// Cuts sizes, each from a time on, into ranges of amount with the times for which they were there.
fn slices(eras: &[(Seconds, u64)]) -> Vec<(Range<u64>, Range<Seconds>)> {
    let mut slices: Vec<(Range<u64>, Range<Seconds>)> = Vec::new();
    let mut levels: Vec<u64> = eras.iter().map(|era| era.1).chain([0]).collect();
    levels.sort_unstable();
    levels.dedup();
    for pair in levels.windows(2) {
        let mut at = 0;
        for run in eras.chunk_by(|a, b| (a.1 >= pair[1]) == (b.1 >= pair[1])) {
            at += run.len();
            let time = run[0].0..eras.get(at).map_or(Seconds::NEVER, |next| next.0);
            match slices.iter_mut().find(|slice| slice.1 == time && slice.0.end == pair[0]) {
                _ if run[0].1 < pair[1] => {}
                Some(below) => below.0.end = pair[1],
                None => slices.push((pair[0]..pair[1], time)),
            }
        }
    }
    slices
}

/// Each set of a machine's partitions that share nodes, if it ran jobs.
pub(super) fn of_machine<'a>(jobs: &'a [Job], machine: &crate::Machine) -> Vec<Pool<'a>> {
    let layout = &*machine.0;
    let mut by_component = BTreeMap::<usize, Vec<&Job>>::new();
    for job in jobs {
        if let Some(partition) = layout.partition(job.submission.queue) {
            by_component.entry(layout.partitions[partition].component).or_default().push(job);
        }
    }
    let pool = |(component, jobs): (usize, Vec<&'a Job>)| {
        let nodes = layout.component_nodes(component);
        let is_in_it =
            |&group: &usize| layout.groups[group].nodes.clone().any(|node| nodes.contains(node));
        let names: Vec<_> = nodes.iter().map(|node| &layout.names[node as usize]).collect();
        Pool {
            component,
            groups: (0..layout.groups.len()).filter(is_in_it).collect(),
            nodes: if names.len() == layout.names.len() {
                "ALL".into()
            } else {
                crate::site::hostlist::compress(&names)
            },
            cpus: cpus_of(&jobs),
            jobs,
        }
    };
    by_component.into_iter().map(pool).collect()
}
