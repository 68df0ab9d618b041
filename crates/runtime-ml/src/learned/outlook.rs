//! From a job's history and the heads' answers to one forecast.

use predict_core::Probability;
use predict_core::jobs::{Forecast, Submission};

use super::features::Row;
use super::heads::Heads;
use super::history::View;
use super::neighbours::{Memory, Votes};

/// The shares, in the expected runtime, of the mean head, of the plain mean of the job's twins and
/// of the bound. The head alone is thrown by bursts, and slow to see that long jobs have begun.
const MEAN_SHARES: [f32; 3] = [0.4, 0.5, 0.1];
/// Jobs do outrun their requests, but mostly by a grace period. So beyond the request a bound rises
/// at only this share of its pace.
const PACE_PAST_REQUEST: f32 = 0.15;

/// A forecast in ln(1 + seconds).
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct LogForecast {
    pub(super) mean: f32,
    pub(super) median: f32,
    pub(super) upper: f32,
}

impl LogForecast {
    /// In whole seconds, which undoes the rounding of the logarithm, and at least one.
    pub(super) fn in_seconds(self) -> Option<Forecast> {
        let seconds = |log: f32| libm::round(libm::expm1(log.into())).clamp(1.0, 1e12);
        Forecast::new(seconds(self.mean), seconds(self.median), seconds(self.upper))
    }
}

/// What was known of a job at its submission, and what was made of it.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Outlook {
    pub(super) row: Row,
    pub(super) forecast: LogForecast,
}

/// All that a forecast is made from.
pub(super) struct Evidence<'a> {
    pub(super) history: View<'a>,
    pub(super) votes: Option<Votes>,
    pub(super) heads: Option<&'a Heads>,
    /// The quantile that stands as the median.
    pub(super) centre: Probability,
    /// What calibration adds to the bound.
    pub(super) margin: f32,
}

impl Evidence<'_> {
    /// `None` if there is nothing to go by: no history of any kind, and no request.
    pub(super) fn outlook(&self, job: &Submission) -> Option<Outlook> {
        let row = Row::new(job, &self.history, self.votes.as_ref())?;
        let centre = self.centre.get() as f32;
        let voted =
            |memory, level| self.votes.as_ref().map_or(row.anchor(), |v| v.quantile(memory, level));
        let rough = match self.heads {
            Some(heads) => heads.predict(&row)?,
            None => LogForecast {
                mean: row.anchor(),
                median: voted(Memory::Short, centre),
                upper: row.request().unwrap_or(voted(Memory::Long, 0.9) + 1.0),
            },
        };

        // A request limits a forecast, unless this user's like jobs are seen to pass it.
        let limit = row.request().map_or(f32::INFINITY, |request| request.max(row.anchor()));
        let median = self
            .votes
            .as_ref()
            .map_or(rough.median, |v| v.sharpen(rough.median, centre))
            .min(limit);
        let upper = rough.upper.max(median);
        let spread = if self.heads.is_some() { upper } else { rough.mean };
        let twins = self.history.mean_of_twins().unwrap_or(rough.mean);
        // The head works in seconds, so it is coarse on short jobs. The other figures rein it in.
        let head = rough.mean.min(upper.max(twins)).max(median.min(twins));
        let parts = [head, twins, spread];
        let shares = parts.iter().zip(MEAN_SHARES);
        let mean =
            libm::logf(shares.map(|(part, share)| share * libm::expf(part.min(limit))).sum());

        let (upper, ceiling) = (upper + self.margin, limit.max(voted(Memory::Long, 0.9)));
        let upper = upper.min(ceiling) + PACE_PAST_REQUEST * (upper - ceiling).max(0.0);
        Some(Outlook { row, forecast: LogForecast { mean, median, upper: upper.max(median) } })
    }
}
