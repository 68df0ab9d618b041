//! What the trees are told of a waiting job and of the queue around it.

use predict_core::jobs::{JobId, Seconds};

use super::groups::{BOUNDED_GROUPS, Demand, GROUPS, IDENTICAL};
use super::queue::{Group, Queue};
use super::refit::log_wait;
use super::starts::{StartHistory, Starts};
use crate::online::RowWriter;

const OWN: [&str; 14] = [
    "anchor",
    "crowd",
    "waited",
    "procs",
    "gpus",
    "megabytes",
    "nodes",
    "limit",
    "expected",
    "work",
    "hour",
    "weekday",
    "hour_at_limit",
    "user_usage",
];
const OF_GROUP: [&str; 17] = [
    "waiting",
    "waiting_procs",
    "waiting_asked",
    "ahead",
    "running",
    "running_procs",
    "spare_jobs",
    "spare_procs",
    "oldest",
    "newest",
    "last_wait",
    "fast_wait",
    "slow_wait",
    "since_start",
    "starts_ahead",
    "drain_waiting",
    "drain_all",
];
const OF_BOUNDED_GROUP: [&str; 8] = [
    "room_by_limits",
    "room_by_forecasts",
    "room_for_all_by_limits",
    "room_for_all_by_forecasts",
    "spare_gpus",
    "spare_megabytes",
    "waiting_gpus",
    "drain_gpus",
];

pub(super) const FEATURES: usize =
    OWN.len() + GROUPS * OF_GROUP.len() + BOUNDED_GROUPS * OF_BOUNDED_GROUP.len();

/// The name of each feature, in a row's order. Saved models find their features by these.
#[cfg(feature = "serde")]
pub(super) fn names() -> Vec<String> {
    let groups = super::groups::GROUP_NAMES.into_iter().enumerate().flat_map(|(kind, group)| {
        let bounded = OF_BOUNDED_GROUP.into_iter().filter(move |_| kind < BOUNDED_GROUPS);
        OF_GROUP.into_iter().chain(bounded).map(move |name| format!("{group}.{name}"))
    });
    OWN.into_iter().map(String::from).chain(groups).collect()
}

/// The log wait of the latest jobs like it.
pub(super) fn anchor(row: &[f32]) -> f32 {
    row.first().copied().unwrap_or(f32::NAN)
}

/// The size of its burst: itself, and the identical jobs that wait.
pub(super) fn crowd(row: &[f32]) -> f32 {
    row.get(1).copied().unwrap_or(f32::NAN)
}

/// If other jobs wait in its queue, the seconds that they and the running ones would fill it for.
pub(super) fn backlog(row: &[f32]) -> Option<f32> {
    let of_queue = &row[OWN.len() + OF_GROUP.len() + OF_BOUNDED_GROUP.len()..][..OF_GROUP.len()];
    let [waiting, .., drain_all] = *of_queue else { return None };
    Some(drain_all).filter(|drain| waiting > 0.0 && drain.is_finite())
}

/// A job whose wait is asked for.
pub(super) struct Subject<'a> {
    pub(super) id: JobId,
    pub(super) demand: &'a Demand,
    /// What the site's clocks are ahead of the log's.
    pub(super) zone: Seconds,
    pub(super) since: Seconds,
    /// Its [`turns`], if the queue holds it.
    pub(super) turns: Option<&'a [u32; GROUPS]>,
}

/// For each group, how many starts it will have had when it is the turn of a job that joins now, if
/// all go in order.
pub(super) fn turns(job: &Demand, queue: &Queue, history: &StartHistory) -> [u32; GROUPS] {
    job.groups.map(|label| {
        let waiting = queue.group(label).map_or(0, |group| group.waiting.amounts[0] as u32);
        history.0.get(&label).map_or(0, |starts| starts.count).saturating_add(waiting)
    })
}

pub(super) fn features(
    job: &Subject<'_>,
    queue: &Queue,
    history: &StartHistory,
    now: Seconds,
) -> [f32; FEATURES] {
    let (demand, empty) = (job.demand, Group::default());
    let groups = demand.groups.map(|label| queue.group(label).unwrap_or(&empty));
    let starts = demand.groups.map(|label| history.0.get(&label));
    let waited = (now - job.since).as_f64().max(0.0) as f32;
    let anchor =
        starts.iter().rev().flatten().next().map_or(log_wait(0.0), |starts| starts.waits[1]);
    let crowd = groups[IDENTICAL].waiting.amounts[0] + i64::from(job.turns.is_none());
    let hours = |time: Seconds| (time + job.zone).whole().div_euclid(3_600);
    let usage = |kind: usize| starts[kind].map_or(f32::NAN, |starts| starts.usage_at(now));
    let [_, procs, gpus, megabytes] = demand.amounts().map(|amount| amount as f32);
    let [limit, expected] = [demand.limit, demand.expected].map(|length| length.as_f64() as f32);

    let mut features = [0.0; FEATURES];
    let row = &mut RowWriter::new(&mut features);
    row.push([
        anchor.max(log_wait(waited)),
        crowd as f32,
        waited,
        procs,
        gpus,
        megabytes,
        demand.nodes as f32,
    ]);
    row.push([limit, expected, procs * limit]);
    // 1970-01-01 was a Thursday.
    let calendar = [
        hours(now).rem_euclid(24),
        (hours(now).div_euclid(24) + 3).rem_euclid(7),
        hours(now + demand.limit).rem_euclid(24),
    ];
    row.push(calendar.map(|count| count as f32));
    row.push([usage(2) / usage(0)]);
    for (kind, (group, starts)) in groups.into_iter().zip(starts).enumerate() {
        write_group(job, kind, group, starts, now, row);
    }
    debug_assert!(row.is_full());
    features
}

fn write_group(
    job: &Subject<'_>,
    kind: usize,
    group: &Group,
    starts: Option<&Starts>,
    now: Seconds,
    row: &mut RowWriter<'_>,
) {
    let mut others = group.waiting;
    if job.turns.is_some() {
        others.add(job.demand, Seconds::ZERO, -1);
    }
    let [waiting, running, own] = [others.amounts, group.running.amounts, job.demand.amounts()]
        .map(|all| all.map(|n| n as f32));
    let (queued, left) = (others.work_after(Seconds::ZERO), group.running.work_after(now));
    let of_starts = |of: &dyn Fn(&Starts) -> f32| starts.map_or(f32::NAN, of);
    let peak: [f32; 4] =
        std::array::from_fn(|at| of_starts(&|starts| starts.peak[at]).max(running[at]));
    let spare: [f32; 4] = std::array::from_fn(|at| peak[at] - running[at] - own[at]);
    let started = starts.map_or(0, |starts| starts.count);
    let ahead =
        job.turns.map_or(waiting[0], |turns| (turns[kind] as f32 - started as f32).min(waiting[0]));
    let ages = group
        .joined_beside(job.id)
        .map(|joined| joined.map_or(f32::NAN, |time| (now - time).as_f64() as f32));

    row.push([
        waiting[0], waiting[1], queued[0], ahead, running[0], running[1], spare[0], spare[1],
    ]);
    row.push(ages);
    row.push(starts.map_or([f32::NAN; 3], |starts| starts.waits));
    row.push([
        of_starts(&|starts| starts.since_last(now)),
        of_starts(&|starts| starts.gap * (ahead.max(0.0) + 1.0)),
    ]);
    row.push([queued[1] / peak[1], (queued[1] + left[1]) / peak[1]]);
    if kind < BOUNDED_GROUPS {
        for behind in [[0.0; 4], waiting] {
            let needed = [behind[1] - spare[1], behind[2] - spare[2]];
            let has_room = needed.iter().all(|&needed| needed <= 0.0) && spare[0] >= 0.0;
            row.push(if has_room { [f32::NAN; 2] } else { group.time_to_free(needed, now) });
        }
        row.push([spare[2], spare[3], waiting[2], (queued[2] + left[2]) / peak[2]]);
    }
}
