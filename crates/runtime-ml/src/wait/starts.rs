//! What each group's latest starts were like.

use predict_core::jobs::{Label, Seconds};

use super::groups::Demand;
use super::queue::Queue;
use super::refit::log_wait;
use super::tuning::{FAST_RATE, PEAK_MEMORY, SLOW_RATE, USAGE_MEMORY};
use crate::online::RecentMap;

const GENERATION: usize = 30_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Starts {
    pub(super) count: u32,
    /// The last log wait, and a fast and a slow mean of them.
    pub(super) waits: [f32; 3],
    pub(super) last: Seconds,
    /// The mean seconds between starts while jobs were waiting.
    pub(super) gap: f32,
    /// The most of each of [`Demand::amounts`] that it has lately held: its capacity, as far as seen.
    pub(super) peak: [f32; 4],
    /// The processor seconds that it has lately been expected to use, as fair share would count them.
    pub(super) usage: f32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct StartHistory(pub(super) RecentMap<Label, Starts, GENERATION>);

impl Starts {
    pub(super) fn since_last(&self, now: Seconds) -> f32 {
        (now - self.last).as_f64().max(0.0) as f32
    }

    pub(super) fn usage_at(&self, now: Seconds) -> f32 {
        self.usage * libm::expf(-self.since_last(now) / USAGE_MEMORY)
    }
}

impl StartHistory {
    /// `job`, which `queue` now has running, started after `wait`.
    pub(super) fn started(&mut self, job: &Demand, wait: Seconds, queue: &Queue, now: Seconds) {
        let log = log_wait(wait.as_f64() as f32);
        for label in job.groups {
            let starts = self.0.change(label, Starts::default);
            let since = starts.since_last(now);
            starts.count = starts.count.saturating_add(1);
            let rate = |least: f32| least.max(1.0 / starts.count as f32);
            for (mean, rate) in starts.waits.iter_mut().zip([1.0, rate(FAST_RATE), rate(SLOW_RATE)])
            {
                *mean += rate * (log - *mean);
            }
            if wait > Seconds::ZERO {
                starts.gap +=
                    rate(FAST_RATE / 3.0) * (since.min(wait.as_f64() as f32) - starts.gap);
            }
            let held = queue.group(label).map(|group| group.running.amounts).unwrap_or_default();
            for (peak, held) in starts.peak.iter_mut().zip(held) {
                *peak = (*peak / (1.0 + since / PEAK_MEMORY)).max(held as f32);
            }
            starts.usage = starts.usage_at(now) + job.procs as f32 * job.expected.as_f64() as f32;
            starts.last = now;
        }
    }
}
