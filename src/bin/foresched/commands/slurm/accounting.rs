//! Reading the accounting a day at a time, from a database that may fail.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use predict_core::jobs::{JobRecord, Phase, Seconds};
use trace_formats::timestamp::Zone;

use super::controller::Controller;
use crate::context::tell;

/// The accounting is asked for this much at a time, so that no one query burdens its database.
const STEP: Seconds = Seconds::DAY;
/// How often `watch` asks for a step before it does without.
const TRIES: u32 = 3;
/// The most rounds that may fail for want of the history, over all its steps.
const MOST_FAILED_ROUNDS: u32 = 6;
/// The rounds from one try to the next double this many times.
const MOST_DOUBLINGS: u32 = 4;

#[derive(Default)]
pub(super) struct Accounting {
    /// The rounds in which it failed.
    pub(super) failed_rounds: u64,
    /// What has been read and not yet handed on.
    kept: Option<Fetched>,
    tries: u32,
    /// Since a step last worked.
    failures: u32,
    /// How many more rounds may fail. There are none once we have gone by the queue.
    rounds_to_spare: u32,
    rounds_to_rest: u32,
    /// The jobs that had ended at the last step, if peaks of memory are wanted. Steps overlap.
    ended: Option<HashSet<(String, Seconds)>>,
}

#[derive(Default)]
pub(super) struct Fetched {
    pub(super) records: Vec<JobRecord>,
    /// How far they go, if not up to now.
    pub(super) until: Option<Seconds>,
}

impl Accounting {
    /// For `watch`, which can try again.
    pub(super) fn patient() -> Self {
        let ended = Some(HashSet::new());
        Self { tries: TRIES, rounds_to_spare: MOST_FAILED_ROUNDS, ended, ..Self::default() }
    }

    /// For a single look.
    pub(super) fn hasty() -> Self {
        Self { tries: 1, ..Self::default() }
    }

    /// As much as can be had of the jobs that have run `since` a time. It fails while the history is
    /// worth waiting for: once the queue has been followed, earlier waits cannot be learned.
    pub(super) fn fetch(
        &mut self,
        controller: &Controller,
        since: Seconds,
        now: Seconds,
        zone: Option<&Zone>,
        sampling: Option<Seconds>,
    ) -> Result<Option<Fetched>> {
        if self.rounds_to_rest > 0 {
            self.rounds_to_rest -= 1;
            return Ok(None);
        }
        let read = self.read_steps(controller, since, now, zone, sampling);
        controller.stop.check()?;
        if let Err(error) = read {
            self.failed_rounds += 1;
            if self.rounds_to_spare > 0 && self.failures < self.tries {
                self.rounds_to_spare -= 1;
                return Err(error.context("cannot read the history"));
            }
            self.rounds_to_rest = (1 << self.failures.min(MOST_DOUBLINGS)) - 1;
            tell("warning", format_args!("{error:#}; going by the queue for the rest"));
        }
        self.rounds_to_spare = 0;
        Ok(self.kept.take())
    }

    fn read_steps(
        &mut self,
        controller: &Controller,
        since: Seconds,
        now: Seconds,
        zone: Option<&Zone>,
        sampling: Option<Seconds>,
    ) -> Result<()> {
        let mut since = self.kept.as_ref().and_then(|kept| kept.until).unwrap_or(since);
        loop {
            let until = Some(since + STEP).filter(|&until| until < now);
            let mut records = match controller.accounting(since, until, zone) {
                Ok(records) => {
                    self.failures = 0;
                    records
                }
                Err(error) => {
                    self.failures = self.failures.saturating_add(1);
                    // No day is given up while the whole database is down.
                    let others_work =
                        || controller.accounting(now - Seconds::MINUTE, None, zone).is_ok();
                    if self.failures < self.tries || until.is_none() || !others_work() {
                        return Err(error);
                    }
                    let day = Timestamp::from_second(since.whole()).unwrap_or_default();
                    tell("warning", format_args!("{error:#}; skipping the day from {day}"));
                    Vec::new()
                }
            };
            if let Some((earlier, sampling)) = self.ended.as_mut().zip(sampling) {
                let ended = Vec::from_iter(records.iter().filter_map(|it| match it.phase {
                    // A job that was never sampled shows only what it took as it began.
                    Phase::Finished { end, runtime, .. } if runtime >= sampling => {
                        Some((it.id.clone(), end))
                    }
                    _ => None,
                }));
                let new = ended.iter().filter(|job| !earlier.contains(job)).map(|job| &*job.0);
                controller.add_peaks(&Vec::from_iter(new), &mut records);
                *earlier = ended.into_iter().collect();
            }
            let kept = self.kept.get_or_insert_default();
            kept.records.extend(records);
            kept.until = until;
            let Some(until) = until else { return Ok(()) };
            since = until;
        }
    }
}
