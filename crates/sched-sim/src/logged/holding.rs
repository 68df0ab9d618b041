//! How much of something a log's jobs held, over time.

use std::ops::Range;

use predict_core::jobs::{Job, Seconds};

/// At how many evenly spaced moments a wait is looked at.
const MOMENTS: i64 = 5;

/// A step function of time, which is 0 before its first step and from its last.
#[derive(Clone, Debug, Default)]
pub(crate) struct Holding {
    steps: Vec<(Seconds, u64)>,
}

impl Holding {
    /// What `jobs` held while they ran, if each held its `amount`.
    pub(crate) fn of<'a>(
        jobs: impl IntoIterator<Item = &'a Job>,
        amount: impl Fn(&Job) -> u64,
    ) -> Self {
        Self::of_spans(jobs.into_iter().map(|job| (job.start()..job.end(), amount(job))))
    }

    /// How many of `jobs` were waiting.
    pub(crate) fn of_queue<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Self {
        Self::of_spans(
            jobs.into_iter().map(|job| (job.submission.earliest_start()..job.start(), 1)),
        )
    }

    /// The sum of some amounts, each held for a time.
    pub(crate) fn of_spans(spans: impl Iterator<Item = (Range<Seconds>, u64)>) -> Self {
        let mut changes = Vec::new();
        for (time, amount) in spans.filter(|(time, amount)| !time.is_empty() && *amount > 0) {
            let amount = amount.min(i64::MAX as u64) as i64;
            changes.extend([(time.start, amount), (time.end, -amount)]);
        }
        changes.sort_unstable_by_key(|change| change.0);
        let mut level = 0_i128;
        let steps = changes.chunk_by(|a, b| a.0 == b.0).map(|together| {
            level += together.iter().map(|change| i128::from(change.1)).sum::<i128>();
            (together[0].0, level.try_into().unwrap_or(u64::MAX))
        });
        Self { steps: steps.collect() }
    }

    #[inline]
    pub(crate) fn at(&self, time: Seconds) -> u64 {
        let begun = self.steps.partition_point(|step| step.0 <= time);
        begun.checked_sub(1).map_or(0, |last| self.steps[last].1)
    }

    /// Each time for which it was level, cut to `within`, with the amount.
    pub(crate) fn levels(
        &self,
        within: Range<Seconds>,
    ) -> impl Iterator<Item = (Range<Seconds>, u64)> {
        let first = self.steps.partition_point(|step| step.0 <= within.start).saturating_sub(1);
        let pairs = self.steps[first..].windows(2).take_while(move |pair| pair[0].0 < within.end);
        pairs.map(move |pair| (pair[0].0.max(within.start)..pair[1].0.min(within.end), pair[0].1))
    }

    /// The amount times the seconds, within a time.
    pub(crate) fn integral(&self, within: Range<Seconds>) -> f64 {
        self.levels(within)
            .map(|(time, amount)| (time.end - time.start).as_f64() * amount as f64)
            .sum()
    }

    /// The most that was held for `length` in all. Ends and starts that a log's clock lets overlap
    /// make brief peaks that the machine never had.
    pub(crate) fn sustained(&self, within: Range<Seconds>, length: Seconds) -> u64 {
        let mut levels: Vec<_> =
            self.levels(within).map(|(time, amount)| (amount, time.end - time.start)).collect();
        levels.sort_unstable_by_key(|level| std::cmp::Reverse(level.0));
        let mut so_far = Seconds::ZERO;
        let reached = levels.iter().find(|level| {
            so_far += level.1;
            so_far >= length
        });
        reached.map_or(0, |level| level.0)
    }
}

/// Evenly spaced moments of a job's wait, each with the seconds that it stands for.
pub(crate) fn moments(job: &Job) -> impl Iterator<Item = (Seconds, f64)> {
    let (from, wait) = (job.submission.earliest_start(), job.eligible_wait().unwrap_or_default());
    let half = Seconds::from_millis(wait.as_millis() / (2 * MOMENTS));
    let count = if wait > Seconds::ZERO { MOMENTS } else { 0 };
    (0..count).map(move |at| (from + half * (2 * at + 1), wait.as_f64() / MOMENTS as f64))
}
