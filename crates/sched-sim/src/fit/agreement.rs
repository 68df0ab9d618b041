//! How near a simulation came to the waits that were logged.

use std::collections::BTreeMap;

use predict_core::jobs::{Job, Label, Length, Seconds, submission_period};

use crate::Schedule;
use crate::metrics::Size;

const FORTNIGHT: Seconds = Seconds::new(14 * 86_400);
/// A log of fewer fortnights is cut into this many periods.
const LEAST_PERIODS: i64 = 6;
const MOST_PERIODS: i64 = 1_000;

/// Simulated waits beside logged ones, over the jobs that have both. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Agreement {
    /// The jobs that are compared.
    pub jobs: usize,
    /// The jobs that the simulation rejected.
    pub rejected: usize,
    /// The mean of their logged waits, from when they were eligible.
    pub logged_wait: f64,
    /// The mean of their simulated waits.
    pub simulated_wait: f64,
    /// The gaps between the two, summed within each period, as a share of all the logged waiting.
    pub error_by_period: f64,
    /// The same within each class of size and of time limit, which shows whether the right jobs wait.
    pub error_by_class: f64,
    /// The same within each user's jobs, which shows whether the right people wait.
    pub error_by_user: f64,
    /// The length of a period: a fortnight, or a sixth of a short log.
    pub period: f64,
    /// The periods in which jobs were submitted, in order.
    pub periods: Vec<Waits>,
}

/// The waits of the jobs that were submitted in one period.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Waits {
    /// When the period begins, on the log's clock.
    pub start: f64,
    /// How many jobs.
    pub jobs: usize,
    /// Their mean logged wait.
    pub logged: f64,
    /// Their mean simulated wait.
    pub simulated: f64,
}

impl Agreement {
    /// The mean simulated wait may be this many times longer or shorter than the logged one.
    pub const RATIO: f64 = 4.0 / 3.0;
    /// The highest error by period of a simulation that matches.
    pub const ERROR: f64 = 0.6;
    /// The highest share of the jobs that it may reject.
    pub const REJECTED: f64 = 0.05;

    /// Compares all the jobs of a schedule.
    pub fn of(schedule: &Schedule<'_>) -> Self {
        Self::scaled(schedule, None, 1.0)
    }

    /// Compares the jobs that were submitted from `time` on.
    pub fn since(schedule: &Schedule<'_>, time: Seconds) -> Self {
        Self::scaled(schedule, Some(time), 1.0)
    }

    /// The same, with the simulated waits multiplied by `scale`.
    pub(super) fn scaled(schedule: &Schedule<'_>, since: Option<Seconds>, scale: f64) -> Self {
        let Some(span) = submission_period(schedule.jobs()) else { return Self::default() };
        let length = (span.end - span.start).whole();
        let period = (length / LEAST_PERIODS + 1).min(FORTNIGHT.whole()).max(length / MOST_PERIODS);
        let mut found = Self { period: period as f64, ..Self::default() };
        let (mut periods, mut classes) = (BTreeMap::<i64, Waits>::new(), [[0.0; 6]; 5]);
        let mut users = BTreeMap::<Option<Label>, f64>::new();
        let is_chosen = |(_, job): &(usize, &Job)| Some(job.submission.time) >= since;
        for (index, job) in schedule.jobs().iter().enumerate().filter(is_chosen) {
            let Some(run) = schedule.run(index) else {
                found.rejected += 1;
                continue;
            };
            let Some(logged) = job.eligible_wait() else { continue };
            let (logged, simulated) = (logged.as_f64(), scale * run.wait().as_f64());
            let waits = periods
                .entry((job.submission.time - span.start).whole().max(0) / period)
                .or_default();
            (waits.jobs, waits.logged, waits.simulated) =
                (waits.jobs + 1, waits.logged + logged, waits.simulated + simulated);
            let length = job.submission.limit().map_or(5, |limit| Length::of(limit) as usize);
            classes[Size::of(job.held_procs()) as usize][length] += simulated - logged;
            *users.entry(job.submission.user).or_default() += simulated - logged;
        }
        for (at, Waits { jobs, logged, simulated, .. }) in periods {
            found.jobs += jobs;
            found.logged_wait += logged;
            found.simulated_wait += simulated;
            found.error_by_period += (simulated - logged).abs();
            let start = span.start.as_f64() + (at * period) as f64;
            found.periods.push(Waits {
                start,
                jobs,
                logged: logged / jobs as f64,
                simulated: simulated / jobs as f64,
            });
        }
        let waiting = found.logged_wait.max(1.0);
        found.error_by_period /= waiting;
        found.error_by_class = classes.iter().flatten().map(|gap| gap.abs()).sum::<f64>() / waiting;
        found.error_by_user = users.values().map(|gap| gap.abs()).sum::<f64>() / waiting;
        found.logged_wait /= found.jobs.max(1) as f64;
        found.simulated_wait /= found.jobs.max(1) as f64;
        found
    }

    /// The mean simulated wait over the mean logged one. Both count as a second at least.
    pub fn ratio(&self) -> f64 {
        self.simulated_wait.max(1.0) / self.logged_wait.max(1.0)
    }

    /// The share of the jobs that were rejected.
    pub fn rejected_share(&self) -> f64 {
        self.rejected as f64 / (self.jobs + self.rejected).max(1) as f64
    }

    /// Whether the simulation is near enough to say what a change of policy would do.
    pub fn is_close(&self) -> bool {
        self.jobs > 0
            && (1.0 / Self::RATIO..=Self::RATIO).contains(&self.ratio())
            && self.error_by_period <= Self::ERROR
            && self.rejected_share() <= Self::REJECTED
    }
}
