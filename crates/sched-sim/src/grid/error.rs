use predict_core::{Cancelled, series};

/// Why the experiment could not be run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("expected {name} to be from {least} to {most}, found {found}")]
    OutOfRange {
        /// The setting.
        name: &'static str,
        /// The least that is accepted.
        least: u64,
        /// The most that is accepted.
        most: u64,
        /// What was given.
        found: u64,
    },
    /// The log does not say where its jobs ran, or names only one place.
    #[error("expected jobs that ran on at least 2 sites, found {0}")]
    TooFewSites(usize),
    /// The log ends before a trial would.
    #[error(
        "expected a log of at least {needed} s, for the probes and the deadline, found {found} s"
    )]
    LogTooShort {
        /// The seconds that one trial covers.
        needed: u64,
        /// The seconds from the log's first start to its last.
        found: u64,
    },
    /// The site profiles refused something.
    #[error(transparent)]
    Profiles(#[from] series::Error),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

pub(super) fn require(
    name: &'static str,
    found: impl TryInto<u64>,
    least: u64,
    most: u64,
) -> Result<(), Error> {
    let found = found.try_into().unwrap_or(u64::MAX);
    let is_inside = (least..=most).contains(&found);
    if is_inside { Ok(()) } else { Err(Error::OutOfRange { name, least, most, found }) }
}
