use core::ops::RangeInclusive;

use crate::Cancelled;
use crate::series::Error;

/// Why a series could not be forecast.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// A setting was out of range.
    #[error(transparent)]
    Setting(#[from] Error),
    /// A row was refused.
    #[error("row {row}: {problem}")]
    Row {
        /// Its position, from 0.
        row: usize,
        /// What was wrong with it.
        problem: Error,
    },
    /// A length of time was given for a series whose rows have no known spacing.
    #[error("the timestamps do not show how far apart the rows are, so give the {setting} in rows")]
    NoPace {
        /// `horizon` or `period`.
        setting: &'static str,
    },
    /// A length of time came to too few or too many rows.
    #[error(
        "a {setting} of {seconds} s is {rows} rows at one every {step} s, and must be from {} to {}",
        allowed.start(), allowed.end()
    )]
    Extent {
        /// `horizon` or `period`.
        setting: &'static str,
        /// The length that was given.
        seconds: f64,
        /// The seconds between rows.
        step: f64,
        /// The rows that the length came to.
        rows: usize,
        /// The rows that are accepted.
        allowed: RangeInclusive<usize>,
    },
    /// The progress callback asked for the work to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
