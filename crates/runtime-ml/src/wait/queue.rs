//! What waits and what runs, summed by group. A change takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};

use predict_core::jobs::{JobId, Label, Seconds};
use rustc_hash::FxHashMap;

use super::groups::{BOUNDED_GROUPS, Demand};
use super::tuning::ENDS_SCANNED;

/// The sums over some jobs. They are whole numbers that wrap, so taking a job away undoes adding it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Load {
    /// As [`Demand::amounts`].
    pub(super) amounts: [i64; 4],
    /// Processors times the second at which each job ends by its limit, and by its forecast; then
    /// GPUs times the latter. Waiting jobs count as having started at 0.
    ends: [i64; 3],
}

#[derive(Clone, Debug, Default)]
pub(super) struct Group {
    pub(super) waiting: Load,
    pub(super) running: Load,
    /// When each waiting job joined.
    joined: BTreeSet<(Seconds, JobId)>,
    /// The processors and GPUs of each running job, by when it ends by its limit and by its forecast.
    ends: [BTreeMap<(Seconds, JobId), [u32; 2]>; 2],
}

/// Only the groups that have a job.
#[derive(Clone, Debug, Default)]
pub(super) struct Queue(FxHashMap<Label, Group>);

/// Where a job stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    WaitingSince(Seconds),
    RunningSince(Seconds),
}

impl Load {
    pub(super) fn add(&mut self, job: &Demand, start: Seconds, sign: i64) {
        let (procs, gpus) = (i64::from(job.procs), i64::from(job.gpus));
        let ends = [(procs, job.limit), (procs, job.expected), (gpus, job.expected)];
        let ends = ends.map(|(amount, length)| amount.wrapping_mul((start + length).whole()));
        let sums = self.amounts.iter_mut().chain(&mut self.ends);
        for (sum, part) in sums.zip(job.amounts().into_iter().chain(ends)) {
            *sum = sum.wrapping_add(part.wrapping_mul(sign));
        }
    }

    /// The processor seconds after `now` by limits and by forecasts, and the GPU seconds by forecasts.
    pub(super) fn work_after(&self, now: Seconds) -> [f32; 3] {
        let held = [self.amounts[1], self.amounts[1], self.amounts[2]];
        std::array::from_fn(|kind| {
            self.ends[kind].wrapping_sub(held[kind].wrapping_mul(now.whole())).max(0) as f32
        })
    }
}

impl Group {
    /// When its oldest and its newest waiting job joined, other than `job`.
    pub(super) fn joined_beside(&self, job: JobId) -> [Option<Seconds>; 2] {
        let mut others = self.joined.iter().filter(|other| other.1 != job).map(|other| other.0);
        let oldest = others.next();
        [oldest, others.next_back().or(oldest)]
    }

    /// The seconds until running jobs have given up `needed` processors and GPUs, or at least one
    /// job has: by their limits, and by their forecasts.
    pub(super) fn time_to_free(&self, needed: [f32; 2], now: Seconds) -> [f32; 2] {
        self.ends.each_ref().map(|ends| {
            let (mut freed, mut time) = ([0.0_f32; 2], f32::NAN);
            for (&(end, _), held) in ends.iter().take(ENDS_SCANNED) {
                freed = [freed[0] + held[0] as f32, freed[1] + held[1] as f32];
                time = (end - now).as_f64() as f32;
                if freed[0] >= needed[0] && freed[1] >= needed[1] {
                    return time;
                }
            }
            // The rest are taken to end at the same pace.
            time.max(0.0) * (needed[0] / freed[0]).max(1.0)
        })
    }
}

impl Queue {
    pub(super) fn group(&self, group: Label) -> Option<&Group> {
        self.0.get(&group)
    }

    pub(super) fn insert(&mut self, id: JobId, job: &Demand, place: Place) {
        self.change(id, job, place, true);
    }

    pub(super) fn remove(&mut self, id: JobId, job: &Demand, place: Place) {
        self.change(id, job, place, false);
    }

    fn change(&mut self, id: JobId, job: &Demand, place: Place, is_added: bool) {
        let sign = if is_added { 1 } else { -1 };
        for (kind, label) in job.groups.into_iter().enumerate() {
            let group = self.0.entry(label).or_default();
            match place {
                Place::WaitingSince(time) => {
                    group.waiting.add(job, Seconds::ZERO, sign);
                    _ = if is_added {
                        group.joined.insert((time, id))
                    } else {
                        group.joined.remove(&(time, id))
                    };
                }
                Place::RunningSince(time) => {
                    group.running.add(job, time, sign);
                    let ends = group.ends.iter_mut().zip([job.limit, job.expected]);
                    for (ends, length) in ends.filter(|_| kind < BOUNDED_GROUPS) {
                        let key = (time + length, id);
                        _ = if is_added {
                            ends.insert(key, [job.procs, job.gpus])
                        } else {
                            ends.remove(&key)
                        };
                    }
                }
            }
            if group.waiting.amounts[0] == 0 && group.running.amounts[0] == 0 {
                self.0.remove(&label);
            }
        }
    }
}
