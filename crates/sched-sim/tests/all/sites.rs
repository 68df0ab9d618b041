//! Random sites and jobs for them.

use predict_core::jobs::{
    ArrayTask, Constraints, Dependency, Job, JobId, Label, Resource, Seconds, Status,
};
use proptest::prelude::*;
use proptest::sample::select;
use sched_sim::site::{
    Account, NodeGroup, Outage, OutageKind, Partition, Preemption, Qos, Reservation, Site, User,
};
use sched_sim::{Machine, Settings};

use crate::support::jobs;

/// Every time in a random site or job is a multiple of this, as are its periods.
pub(crate) const UNIT: i64 = 60;
pub(crate) const PARTITIONS: [&str; 3] = ["all", "big", "gpu"];

pub(crate) const ON_NODES: [&str; 11] = [
    "fcfs",
    "sjf",
    "srtf",
    "easy",
    "easy-sjbf",
    "conservative",
    "shallow",
    "predictive",
    "site",
    "site",
    "site",
];

pub(crate) fn on(site: &Site) -> Settings {
    Settings::on(Machine::new(site).unwrap())
}

/// Three kinds of node in overlapping partitions, with limits on a QOS, a user and an account.
pub(crate) fn sites(most_outages: usize) -> impl Strategy<Value = Site> {
    let kinds = select(vec![OutageKind::Planned, OutageKind::Drain, OutageKind::Failure]);
    let outage = (select(vec!["s1", "b[1-2]", "a1,s2", "ALL"]), 0..80_i64, 1..24_i64, kinds);
    let outages = prop::collection::vec(outage, 0..=most_outages);
    (1..=2_u32, any::<[bool; 3]>(), any::<[u16; 3]>(), 1..5_u64, outages).prop_map(
        |(core, [exclusive, backfill, tiered], [age, fair_share, size], most, outages)| {
            let mut site = Site::default()
                .with_nodes(NodeGroup::new("s[1-3]", 4).with_memory(8))
                .with_nodes(NodeGroup::new("b[1-2]", 8).with_memory(32))
                .with_nodes(
                    NodeGroup::new("a[1-2]", 6).with_memory(16).with_resource("gpu:a100", 4),
                )
                .with_nodes(NodeGroup::new("v1", 4).with_memory(16).with_resource("gpu:v100", 2))
                .with_partition(Partition::new("all", "ALL"))
                .with_partition(Partition::new("big", "b[1-2],s3"))
                .with_partition(Partition::new("gpu", "a[1-2],v1"));
            site.nodes[1].threads_per_core = core;
            (site.partitions[1].exclusive, site.partitions[2].tier) =
                (exclusive, 1 + u32::from(tiered));
            for (nodes, from, length, kind) in outages {
                let mut time = Seconds::new(from * UNIT)..Seconds::new((from + length) * UNIT);
                time.end = if length > 20 { Seconds::NEVER } else { time.end };
                site.outages.push(Outage::new(nodes, time, kind));
            }
            (site.scheduler.backfill, site.scheduler.submit_delay) = (backfill, Seconds::ZERO);
            let weights = &mut site.priority;
            [weights.age, weights.fair_share, weights.size] =
                [age, fair_share, size].map(u32::from);
            [weights.period, weights.half_life, weights.max_age] =
                [1, 20, 50].map(|units| Seconds::new(units * UNIT));

            let (mut qos, mut lab, mut bob) =
                (Qos::new("few"), Account::new("lab"), User::new("bob", Some("lab".into())));
            qos.limits.per_user.insert("gpu".into(), most);
            lab.limits.total.insert("cpu".into(), 8 * most);
            lab.users = vec!["ada".into(), "cy".into()];
            bob.limits.total.extend([("jobs".into(), most), ("node".into(), 3)]);
            (site.qos, site.accounts, site.users) = (vec![qos], vec![lab], vec![bob]);
            site
        },
    )
}

/// Jobs of every shape, some of which fit nowhere. One in several repeats as an array.
pub(crate) fn node_jobs(least_request: i64) -> impl Strategy<Value = Vec<Job>> {
    let gpus = select(vec![None, None, Some(Resource::GPUS), Some(Resource::gpu("a100"))]);
    let times = (0..4_i64, 1..12_i64, least_request..16);
    let shape = (1..10_i64, 0..4_u32, 0..4_u64, gpus, 1..4_u64, 0..8_u8);
    prop::collection::vec((times, shape, 0..3_usize, select(vec![1, 1, 1, 4])), 1..40).prop_map(
        |rows| {
            let (mut now, mut all) = (0, Vec::new());
            for (
                (gap, runtime, request),
                (procs, nodes, memory, gpu, count, flags),
                partition,
                tasks,
            ) in rows
            {
                now += gap * UNIT;
                let first = all.len() as u64;
                for task in 0..tasks {
                    let mut job = jobs(&[[now, runtime * UNIT, procs, request * UNIT]]).remove(0);
                    let mut asked = job
                        .submission
                        .with_nodes(nodes)
                        .with_amount(Resource::MEMORY, memory * procs as u64);
                    asked = asked
                        .with_exclusive(flags == 0)
                        .with_user(["ada", "bob", "cy"][first as usize % 3]);
                    if let Some(gpu) = gpu {
                        asked = asked.with_nodes(nodes.max(1)).with_amount(gpu, count);
                    }
                    if tasks > 1 {
                        asked = asked.with_array(ArrayTask::new(first, task));
                    }
                    asked.id.0 = all.len() as u64;
                    (asked.queue, asked.group) =
                        (Some(Label::new(PARTITIONS[partition])), Some(Label::new("lab")));
                    asked.qos = (flags % 2 == 1).then(|| Label::new("few"));
                    job.submission = asked;
                    all.push(job);
                }
            }
            all
        },
    )
}

/// The same, of which some fail, some are held for a while, and many depend on earlier ones.
pub(crate) fn linked_jobs(least_request: i64) -> impl Strategy<Value = Vec<Job>> {
    let links = prop::collection::vec((1..12_u64, any::<bool>()), 0..3);
    let twists = prop::collection::vec((0..4_u8, -20..6_i64, links), 160);
    (node_jobs(least_request), twists).prop_map(|(mut jobs, twists)| {
        for (Job { submission, outcome }, (luck, delay, links)) in jobs.iter_mut().zip(twists) {
            outcome.status = if luck == 0 { Status::Failed } else { Status::Completed };
            submission.eligible = (delay > 0).then(|| submission.time + Seconds::new(delay * UNIT));
            for (back, needs_success) in links {
                let Some(parent) = submission.id.0.checked_sub(back).map(JobId) else { continue };
                let after =
                    if needs_success { Dependency::after_success } else { Dependency::after_end };
                *submission = submission.clone().with_dependency(after(parent));
            }
        }
        jobs
    })
}

/// The same sites with features, licences, a reservation that may repeat, and often preemption.
pub(crate) fn rich_sites(most_outages: usize) -> impl Strategy<Value = Site> {
    let modes = [Preemption::Cancel, Preemption::Requeue, Preemption::Suspend].map(Some);
    let modes = || select([&modes[..], &[None; 3]].concat());
    let reservation = (select(vec!["s[1-2]", "b1,a2"]), 0..40_i64, 1..20_i64, any::<bool>());
    (sites(most_outages), 1..4_u64, reservation, modes(), modes(), 0..3_i64).prop_map(
        |(mut site, licences, (nodes, from, length, repeats), by_qos, by_tier, grace)| {
            for (group, features) in site.nodes.iter_mut().zip(["x", "x,y", "y", ""]) {
                group.features = features.split_terminator(',').map(String::from).collect();
            }
            site.licences.insert("solver".into(), licences);
            let time = Seconds::new(from * UNIT)..Seconds::new((from + length) * UNIT);
            let mut course = Reservation::new("course", nodes, time);
            course.every = repeats.then_some(Seconds::new(40 * UNIT));
            let mut normal = Qos::new("normal");
            (normal.preemption, normal.grace) = (by_qos, Some(Seconds::new(grace * UNIT)));
            site.qos[0].preempts.extend(by_qos.map(|_| "normal".into()));
            site.qos.push(normal);
            site.partitions[0].preemption = by_tier.filter(|_| by_qos.is_none());
            site.with_reservation(course)
        },
    )
}

/// Jobs of which most have a constraint or two. The tasks of an array have the same.
pub(crate) fn constrained_jobs(
    jobs: impl Strategy<Value = Vec<Job>>,
) -> impl Strategy<Value = Vec<Job>> {
    (jobs, prop::collection::vec(any::<[u8; 3]>(), 160)).prop_map(|(mut jobs, draws)| {
        for Job { submission, .. } in &mut jobs {
            let [first, second, choice] =
                draws[submission.array().map_or(submission.id.0, |task| task.array) as usize];
            let pick = |among: &[&'static str]| among[usize::from(choice) % among.len()];
            let mut constraints = Constraints::default();
            for kind in [first % 10, second % 20] {
                match kind {
                    0 => {
                        constraints.features =
                            pick(&["x", "x&y", "x|y", "[x|y]", "z"]).parse().unwrap()
                    }
                    1 => constraints.named_nodes = pick(&["s1", "b[1-2]", "a1", "s3,b1"]).into(),
                    2 => constraints.excluded_nodes = pick(&["s[1-3]", "b1,zz", "a[1-2]"]).into(),
                    3 => constraints.other_partitions = vec![Label::new(pick(&PARTITIONS))],
                    4 => {
                        constraints.licences =
                            vec![(Label::new("solver"), 1 + u64::from(choice % 2))]
                    }
                    5 => constraints.reservation = Some(Label::new("course")),
                    6 => constraints.array_limit = Some(1 + u32::from(choice % 2)),
                    7 => {
                        constraints.cpus_per_task = Some(1 + u32::from(choice % 3));
                        constraints.may_spread = choice % 2 == 0;
                    }
                    _ => {}
                }
            }
            *submission = submission.clone().with_constraints(constraints);
        }
        jobs
    })
}
