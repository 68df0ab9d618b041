//! What the gains amount to.

use std::cmp::Ordering;

use sched_sim::fit::Obstacle;
use sched_sim::metrics::Change;

use super::{Findings, Gains};

/// Which way a wait goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum WaitTrend {
    /// It gets shorter.
    Falls,
    /// The change is within chance, or too small to matter.
    Unclear,
    /// It gets longer.
    Rises,
}

/// What the gains amount to, and what to do about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Verdict {
    /// Which way the mean wait goes over the whole of [`Gains::range`]. It is unclear if that holds zero.
    pub trend: WaitTrend,
    /// Whether a site fitted to the first half of the log misses the second, so that the gains are
    /// what would have happened, and not what will. [`Findings::held_out`] has the figures.
    pub fails_unseen_half: bool,
    /// What to do next.
    pub next: NextStep,
}

/// What a site should do after its report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum NextStep {
    /// Set the site factor.
    Apply,
    /// Set none.
    LeaveAsItIs,
    /// Export the configuration, accounts and QOS, so that the priorities and limits are known.
    ExportConfiguration,
    /// Export only the time since the machine or its rules last changed.
    ExportRecentJobs,
    /// Export a longer time, so that chance counts for less.
    ExportMoreJobs,
}

impl Findings<'_> {
    /// The [`gains`](Self::gains), with what they amount to.
    ///
    /// # Errors
    /// Why the log gives no gains.
    pub fn verdict(&self) -> Result<(&Gains, Verdict), Obstacle> {
        let gains = self.gains.as_ref().map_err(|obstacle| *obstacle)?;
        let trend = match gains.range {
            [low, high] if low <= 0.0 && 0.0 <= high => WaitTrend::Unclear,
            _ => WaitTrend::of(gains.site_predictive.mean_wait),
        };
        let fails_unseen_half = self.held_out.as_ref().is_some_and(|later| !later.is_close());
        let is_unconfirmed = self
            .choice
            .as_ref()
            .is_some_and(|choice| choice.is_tested() && choice.to_apply().is_none());
        let next = match trend {
            WaitTrend::Falls if !fails_unseen_half && !is_unconfirmed => NextStep::Apply,
            WaitTrend::Rises if !fails_unseen_half => NextStep::LeaveAsItIs,
            _ if !self.has_real_priorities => NextStep::ExportConfiguration,
            _ if fails_unseen_half => NextStep::ExportRecentJobs,
            WaitTrend::Falls => NextStep::LeaveAsItIs,
            _ => NextStep::ExportMoreJobs,
        };
        Ok((gains, Verdict { trend, fails_unseen_half, next }))
    }
}

/// What forecasts add to a site factor from the time limits alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Credit {
    /// Both shorten the mean wait, and forecasts shorten it more.
    Shared {
        /// The share of the gain that needs no forecasts.
        by_limits: f64,
    },
    /// Only forecasts shorten the mean wait.
    AllForecasts,
    /// Forecasts give no clear gain, and the time limits do worse than they do.
    LimitsDoWorse,
    /// The two are within chance of each other.
    Nothing,
    /// The time limits do better than forecasts.
    LimitsDoBetter,
}

impl WaitTrend {
    /// Of a change in seconds of waiting. It counts if it is beyond chance, and shows when waits are
    /// rounded to a second, or to a tenth of a minute, an hour or a day, as suits their length.
    pub fn of(change: Change) -> Self {
        match change.direction() {
            _ if rounded(change.before) == rounded(change.after) => Self::Unclear,
            Ordering::Less => Self::Falls,
            Ordering::Equal => Self::Unclear,
            Ordering::Greater => Self::Rises,
        }
    }
}

fn rounded(seconds: f64) -> f64 {
    let step = match seconds {
        ..120.0 => 1.0,
        ..7_200.0 => 6.0,
        ..259_200.0 => 360.0,
        _ => 8_640.0,
    };
    (seconds / step).round_ties_even() * step
}

impl Gains {
    /// How much of the change in the mean wait is owed to forecasts.
    pub fn credit(&self) -> Credit {
        let (by_forecasts, by_limits) =
            (self.site_predictive.mean_wait, self.without_forecasts.mean_wait);
        match (
            WaitTrend::of(self.by_forecasts),
            WaitTrend::of(by_forecasts),
            WaitTrend::of(by_limits),
        ) {
            (WaitTrend::Falls, WaitTrend::Falls, WaitTrend::Falls) => {
                Credit::Shared { by_limits: by_limits.by.mean / by_forecasts.by.mean }
            }
            (WaitTrend::Falls, WaitTrend::Falls, _) => Credit::AllForecasts,
            (WaitTrend::Falls, ..) => Credit::LimitsDoWorse,
            (WaitTrend::Unclear, ..) => Credit::Nothing,
            (WaitTrend::Rises, ..) => Credit::LimitsDoBetter,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_if_it_is_beyond_chance_and_shows_when_rounded() {
        let trend = |pairs: [(f64, f64); 3]| WaitTrend::of(Change::of(pairs));
        assert_eq!(trend([(100.0, 50.0), (110.0, 55.0), (90.0, 46.0)]), WaitTrend::Falls);
        assert_eq!(trend([(50.0, 100.0), (55.0, 110.0), (46.0, 90.0)]), WaitTrend::Rises);
        assert_eq!(trend([(100.0, 20.0), (100.0, 150.0), (100.0, 70.0)]), WaitTrend::Unclear);
        assert_eq!(trend([(36_000.0, 35_990.0); 3]), WaitTrend::Unclear);
    }
}
