use std::fmt;

use predict_core::jobs::{Distribution, Job, Length, Seconds};
use rustc_hash::FxHashMap;

use crate::{Fate, Schedule};

/// How some jobs fared. Times are in seconds, and every figure is 0 if none of them ran.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Metrics {
    /// The jobs that ran.
    pub jobs: usize,
    /// Their time in the queue.
    pub wait: Distribution,
    /// Their mean wait, each weighed by the processor time that it used.
    pub wait_by_work: f64,
    /// The mean time from joining the queue to ending.
    pub turnaround: f64,
    /// The mean of [`Run::bounded_slowdown`](crate::Run::bounded_slowdown).
    pub bounded_slowdown: f64,
    /// From the first joining the queue, or the schedule's [start](Schedule::start), to the last end.
    pub makespan: f64,
    /// The share of the machine that they used during the makespan.
    pub utilisation: f64,
    /// Jain's index of the users' mean bounded slowdowns: 1 if all fare alike, and 1/n if one of
    /// n users bears it all.
    pub fairness: f64,
    /// The jobs that started later than they were first promised.
    pub reservation_violations: usize,
    /// The jobs killed at their request.
    pub killed_at_request: usize,
    /// The jobs killed at their forecast, under a [`HardLimit`](crate::HardLimit).
    pub killed_at_forecast: usize,
    /// The jobs killed by an outage.
    pub killed_by_outage: usize,
    /// The jobs killed to make room for others.
    pub killed_by_preemption: usize,
    /// The jobs that could never run.
    pub rejected: usize,
}

/// A class of processor counts, for breaking results down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Size {
    /// One processor.
    Serial,
    /// 2 to 8.
    Small,
    /// 9 to 64.
    Medium,
    /// 65 to 1,024.
    Large,
    /// More.
    Huge,
}

impl Size {
    /// Every class, smallest first.
    pub const ALL: [Self; 5] = [Self::Serial, Self::Small, Self::Medium, Self::Large, Self::Huge];

    /// The class of a processor count.
    pub fn of(procs: u32) -> Self {
        match procs {
            ..=1 => Self::Serial,
            2..=8 => Self::Small,
            9..=64 => Self::Medium,
            65..=1_024 => Self::Large,
            1_025.. => Self::Huge,
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Serial => "1 processor",
            Self::Small => "2 to 8 processors",
            Self::Medium => "9 to 64 processors",
            Self::Large => "65 to 1,024 processors",
            Self::Huge => "over 1,024 processors",
        })
    }
}

impl Schedule<'_> {
    /// How all the jobs fared.
    pub fn metrics(&self) -> Metrics {
        self.metrics_where(|_| true)
    }

    /// The metrics of the `chosen` jobs, for each size that has some.
    pub fn metrics_by_size(&self, chosen: impl Fn(&Job) -> bool) -> Vec<(Size, Metrics)> {
        self.metrics_by(Size::ALL, |job| chosen(job).then(|| Size::of(job.held_procs())))
    }

    /// The metrics of the `chosen` jobs, for each class of logged runtime that has some.
    pub fn metrics_by_length(&self, chosen: impl Fn(&Job) -> bool) -> Vec<(Length, Metrics)> {
        self.metrics_by(Length::ALL, |job| chosen(job).then(|| Length::of(job.outcome.runtime)))
    }

    /// How the `chosen` jobs fared.
    pub fn metrics_where(&self, chosen: impl Fn(&Job) -> bool) -> Metrics {
        let mut metrics = Metrics::default();
        let (mut first, mut last, mut work, mut early_work) = (Seconds::NEVER, None, 0.0, 0.0);
        let mut waits = Vec::with_capacity(self.jobs().len());
        let mut by_user = FxHashMap::<_, (f64, f64)>::default();
        for (index, job) in self.jobs().iter().enumerate().filter(|(_, job)| chosen(job)) {
            let Some(run) = self.run(index) else {
                metrics.rejected += 1;
                continue;
            };
            let (wait, slowdown) = (run.wait().as_f64(), run.bounded_slowdown());
            waits.push(wait);
            metrics.turnaround += run.turnaround().as_f64();
            metrics.bounded_slowdown += slowdown;
            metrics.reservation_violations += usize::from(run.late);
            metrics.killed_at_request += usize::from(run.fate == Fate::KilledAtRequest);
            metrics.killed_at_forecast += usize::from(run.fate == Fate::KilledAtForecast);
            (first, last) = (first.min(run.queued), last.max(Some(run.end)));
            metrics.killed_by_outage += usize::from(run.fate == Fate::KilledByOutage);
            metrics.killed_by_preemption += usize::from(run.fate == Fate::Preempted);
            let own = run.runtime.as_f64() * f64::from(run.procs);
            work += own;
            if run.start < self.start() {
                early_work +=
                    (self.start() - run.start).min(run.runtime).as_f64() * f64::from(run.procs);
            }
            metrics.wait_by_work += own * wait;
            let user = by_user.entry(job.submission.user).or_default();
            *user = (user.0 + slowdown, user.1 + 1.0);
        }
        let (Some(wait), Some(last)) = (Distribution::of(waits), last) else { return metrics };

        // Sorted, so that the sums do not depend on the order of the hash table.
        let mut slowdowns: Vec<f64> = by_user.values().map(|(sum, jobs)| sum / jobs).collect();
        slowdowns.sort_unstable_by(f64::total_cmp);
        let squares: f64 = slowdowns.iter().map(|slowdown| slowdown * slowdown).sum();
        let sum: f64 = slowdowns.iter().sum();
        let makespan = (last - first.max(self.start())).as_f64().max(0.0);
        let capacity = makespan * f64::from(self.procs());
        Metrics {
            jobs: wait.count,
            wait,
            wait_by_work: metrics.wait_by_work / work,
            turnaround: metrics.turnaround / wait.count as f64,
            bounded_slowdown: metrics.bounded_slowdown / wait.count as f64,
            makespan,
            utilisation: if capacity > 0.0 { (work - early_work) / capacity } else { 0.0 },
            fairness: sum * sum / (squares * slowdowns.len() as f64),
            ..metrics
        }
    }

    fn metrics_by<C: Copy + Eq>(
        &self,
        classes: [C; 5],
        of: impl Fn(&Job) -> Option<C>,
    ) -> Vec<(C, Metrics)> {
        let all = classes.map(|class| (class, self.metrics_where(|job| of(job) == Some(class))));
        all.into_iter().filter(|(_, metrics)| metrics.jobs + metrics.rejected > 0).collect()
    }
}
