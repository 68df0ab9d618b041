//! The groups of jobs whose load and whose past say something of a job's wait.

use predict_core::jobs::{Forecast, Label, Resource, Seconds, Submission};

pub(super) const GROUP_NAMES: [&str; 7] =
    ["site", "queue", "user", "user_queue", "queue_size", "size_limit", "identical"];
pub(super) const GROUPS: usize = GROUP_NAMES.len();
/// The first groups are those that can be full: of processors, or of a user's allowance.
pub(super) const BOUNDED_GROUPS: usize = 3;
pub(super) const IDENTICAL: usize = GROUPS - 1;

/// What a job means to the queue.
#[derive(Clone, Copy, Debug)]
pub(super) struct Demand {
    pub(super) groups: [Label; GROUPS],
    pub(super) user: Option<Label>,
    pub(super) procs: u32,
    pub(super) gpus: u32,
    pub(super) megabytes: u32,
    pub(super) nodes: u32,
    /// Its request, or else the bound of its forecast.
    pub(super) limit: Seconds,
    /// The mean of its forecast.
    pub(super) expected: Seconds,
}

impl Demand {
    pub(super) fn of(job: &Submission, runtime: Option<Forecast>) -> Self {
        let part = |label: Option<Label>| label.map_or(0, Label::get);
        let group = |kind: u64, parts: &[u64]| {
            parts.iter().fold(Label::from_number(kind), |key, &part| key.and(part))
        };
        let bound = runtime.and_then(|runtime| Seconds::from_f64(runtime.upper()?));
        let limit = job.limit().or(bound).unwrap_or(Seconds::HOUR).min(Seconds::DAY * 3_650);
        let expected = runtime.and_then(|runtime| Seconds::from_f64(runtime.mean()));
        let class = |amount: u64| u64::from(amount.checked_ilog2().map_or(0, |log| log + 1));
        let (user, queue) =
            (part(job.user), group(0, &[part(job.queue), part(job.gpu_type())]).get());
        let (procs, gpus, asked) =
            (job.procs.into(), job.gpus().into(), job.limit().map_or(0, Seconds::whole) as u64);
        let memory = job.amount(Resource::MEMORY);
        Self {
            groups: [
                group(0, &[]),
                group(1, &[queue]),
                group(2, &[user]),
                group(3, &[user, queue, part(job.qos)]),
                group(4, &[queue, part(job.qos), class(procs).div_ceil(2), class(gpus)]),
                group(5, &[class(procs), class(gpus), class(asked / 60)]),
                group(6, &[user, queue, part(job.qos), procs, gpus, memory, asked]),
            ],
            user: job.user,
            procs: job.procs,
            gpus: job.gpus(),
            megabytes: u32::try_from(memory >> 20).unwrap_or(u32::MAX),
            nodes: job.nodes().unwrap_or(0),
            limit,
            expected: expected.map_or(limit, |expected| expected.min(limit)),
        }
    }

    /// Itself as a job, and then its processors, GPUs and memory.
    pub(super) fn amounts(&self) -> [i64; 4] {
        [1, self.procs.into(), self.gpus.into(), self.megabytes.into()]
    }
}
