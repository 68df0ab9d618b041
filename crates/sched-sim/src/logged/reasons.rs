//! Why a log's jobs waited, from what else was running at the time.

use std::collections::BTreeMap;

use predict_core::jobs::{Job, Label, Resource, Seconds};
use rustc_hash::FxHashMap;

use super::{Holding, moments};
use crate::Machine;
use crate::active::end_of;
use crate::machine::Nodes;
use crate::machine::{Layout, NodeSet, held};

/// Why a logged job was not running at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// It was held, or waited for a time or for another job.
    NotEligible,
    /// Too little of this resource was free in its partition.
    Full(Resource),
    /// Its user was at a limit, or held over half of what was in use of the resource that it lacked.
    OwnJobs,
    /// There would have been room, but for nodes that were down or were about to be.
    Outage,
    /// Enough was free in all. It was kept for other jobs, scattered over nodes, or barred by a rule
    /// that the description lacks.
    RoomLeftIdle,
}

impl Reason {
    /// The reason in a few words, with a resource called what `machine` calls it.
    pub fn describe(self, machine: &Machine) -> String {
        match self {
            Self::NotEligible => "not yet eligible".into(),
            Self::Full(Resource::CPUS) => "no CPUs free".into(),
            Self::Full(Resource::MEMORY) => "no memory free".into(),
            Self::Full(Resource::GPUS) => "no GPUs free".into(),
            Self::Full(other) => {
                format!("no {} free", machine.resource_name(other).unwrap_or("resources"))
            }
            Self::OwnJobs => "the user's own jobs".into(),
            Self::Outage => "an outage".into(),
            Self::RoomLeftIdle => "room left idle".into(),
        }
    }
}

/// How long the jobs of one partition waited.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Waited {
    /// The partition's name.
    pub partition: String,
    /// The seconds of all its jobs together, for each reason.
    pub seconds: BTreeMap<Reason, f64>,
}

impl Waited {
    /// The seconds for all the reasons.
    pub fn total(&self) -> f64 {
        self.seconds.values().sum()
    }
}

/// Splits the logged waits of each partition by their reasons. Nothing is simulated: `machine` gives
/// only the sizes, outages and limits. Each wait is looked at five times.
///
/// A log does not say which nodes were free, so partitions that share nodes are counted together. They
/// are full at their usable share, or at nine tenths if that is more.
pub fn why_jobs_waited(jobs: &[Job], machine: &Machine) -> Vec<Waited> {
    let layout = &*machine.0;
    let mut seconds = vec![BTreeMap::new(); layout.partitions.len()];
    let mut by_component = BTreeMap::<usize, Vec<&Job>>::new();
    for job in jobs.iter().filter(|job| job.outcome.wait.is_some()) {
        if let Some(partition) = layout.partition(job.submission.queue) {
            by_component.entry(layout.partitions[partition].component).or_default().push(job);
        }
    }
    let limits = UserLimits::of(jobs, machine);
    for (component, jobs) in by_component {
        let shared = Shared::of(layout, component, &jobs);
        for job in jobs {
            let of_partition = &mut seconds[layout.partition(job.submission.queue).unwrap_or(0)];
            let held_back = job.submission.earliest_start().min(job.start()) - job.submission.time;
            if held_back > Seconds::ZERO {
                *of_partition.entry(Reason::NotEligible).or_default() += held_back.as_f64();
            }
            for (time, length) in moments(job) {
                let reason = match shared.reason(job, time) {
                    Reason::Outage => Reason::Outage,
                    _ if limits.would_pass(job, time) => Reason::OwnJobs,
                    reason => reason,
                };
                *of_partition.entry(reason).or_default() += length;
            }
        }
    }
    let all = layout.partitions.iter().zip(seconds).filter(|(_, seconds)| !seconds.is_empty());
    all.map(|(area, seconds)| Waited { partition: area.rules.name.clone(), seconds }).collect()
}

/// The resources of partitions that share nodes, with the scarcer kinds first.
struct Shared(Vec<Stock>);

struct Stock {
    resource: Resource,
    /// How much there was, from each time on.
    sizes: Vec<(Seconds, u64)>,
    /// Each outage's time, whether it was announced, and how much it took away.
    outages: Vec<(std::ops::Range<Seconds>, bool, u64)>,
    in_use: Holding,
    by_user: FxHashMap<Label, Holding>,
}

impl Shared {
    fn of(layout: &Layout, component: usize, jobs: &[&Job]) -> Self {
        let nodes = layout.component_nodes(component);
        let mut changes = vec![Seconds::from_millis(i64::MIN)];
        changes.extend(
            layout.site.nodes.iter().flat_map(|group| [group.added, group.removed]).flatten(),
        );
        changes.sort_unstable();
        let down = layout.site.outages.iter().map(|outage| {
            let mut down =
                layout.node_set(&outage.nodes).unwrap_or(NodeSet::none(layout.names.len()));
            down.intersect(&nodes);
            (outage, down)
        });
        let down: Vec<_> = down.collect();
        let mut users = FxHashMap::<Label, Vec<&Job>>::default();
        for &job in jobs {
            job.submission
                .user
                .into_iter()
                .for_each(|user| users.entry(user).or_default().push(job));
        }
        let stock = |resource: Resource| {
            let size = |&time| Some((time, layout.within_reach(&nodes, resource, time)?));
            let sizes = changes.iter().map(size).collect::<Option<_>>()?;
            let holding =
                |jobs: &[&Job]| Holding::of(jobs.iter().copied(), |job| held(job, resource));
            let outages = down.iter().map(|(outage, nodes)| {
                let time = outage.from..outage.until.unwrap_or(Seconds::NEVER);
                let is_planned = outage.kind == crate::site::OutageKind::Planned;
                (time, is_planned, layout.within_reach(nodes, resource, outage.from).unwrap_or(0))
            });
            Some(Stock {
                resource,
                sizes,
                outages: outages.collect(),
                in_use: holding(jobs),
                by_user: users.iter().map(|(&user, jobs)| (user, holding(jobs))).collect(),
            })
        };
        let resources = layout.columns.iter().map(|column| column.0);
        let mut resources: Vec<_> = resources.filter(|one| one.type_name().is_none()).collect();
        resources.rotate_left(2);
        Self(resources.into_iter().filter_map(stock).collect())
    }

    fn reason(&self, job: &Job, time: Seconds) -> Reason {
        let end = end_of(time, job.submission.limit().unwrap_or(job.outcome.runtime));
        let mut reason = Reason::RoomLeftIdle;
        for stock in &self.0 {
            let size = stock.sizes[stock.sizes.partition_point(|size| size.0 <= time) - 1].1;
            let need = held(job, stock.resource).min(size);
            if need == 0 {
                continue;
            }
            let in_use = stock.in_use.at(time);
            if in_use.saturating_add(need) > size {
                let own = job.submission.user.and_then(|user| stock.by_user.get(&user));
                let is_own = own.is_some_and(|own| own.at(time) > in_use / 2);
                return if is_own { Reason::OwnJobs } else { Reason::Full(stock.resource) };
            }
            let barring = stock.outages.iter().filter(|(outage, is_planned, _)| {
                time < outage.end && outage.start <= if *is_planned { end } else { time }
            });
            if barring.fold(in_use + need, |sum, outage| sum.saturating_add(outage.2)) > size {
                reason = Reason::Outage;
            }
        }
        reason
    }
}

/// The limits that count one user's jobs, and what was held against each.
struct UserLimits {
    /// By the job's id: the place of each of its limits' counters, its need and the limit.
    of_job: FxHashMap<u64, Vec<(usize, u64, u64)>>,
    held: Vec<Holding>,
}

impl UserLimits {
    fn of(jobs: &[Job], machine: &Machine) -> Self {
        let (mut nodes, mut of_job) = (Nodes::new(machine.clone()), FxHashMap::default());
        let (mut places, mut spans) = (FxHashMap::default(), Vec::<Vec<_>>::new());
        for job in jobs {
            let Ok(class) = nodes.classify(&job.submission) else { continue };
            let (shape, charge) =
                (&nodes.shapes[class.shape as usize], &nodes.charges[class.charge as usize]);
            let own = charge.limits.iter().filter(|limit| nodes.accounts.is_of_one_user(limit.0));
            for &(counter, most) in own {
                let place = *places.entry(counter).or_insert(spans.len());
                spans.resize_with(spans.len().max(place + 1), Vec::new);
                let need = machine.0.measure(counter.measure, &shape.demand, &shape.alone);
                spans[place].push((job.start()..job.end(), need));
                let limits: &mut Vec<_> = of_job.entry(job.submission.id.0).or_default();
                limits.push((place, need, most));
            }
        }
        Self {
            of_job,
            held: spans.into_iter().map(|spans| Holding::of_spans(spans.into_iter())).collect(),
        }
    }

    fn would_pass(&self, job: &Job, time: Seconds) -> bool {
        let mut limits = self.of_job.get(&job.submission.id.0).into_iter().flatten();
        limits.any(|&(place, need, most)| self.held[place].at(time).saturating_add(need) > most)
    }
}
