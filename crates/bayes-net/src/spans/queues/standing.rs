//! How far the traces support an answer.

use std::fmt;

use crate::kert::Distribution;

/// What can be said of one endpoint's response time under a change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Standing {
    /// There is a figure, and the truth should be within this range.
    Within(ResponseRange),
    /// Its responses wait for a pool whose queue grows without end.
    Overloaded,
    /// The traces do not settle it.
    Declined(Decline),
}

impl Standing {
    /// The range, if there is a figure.
    pub fn range(&self) -> Option<ResponseRange> {
        if let Self::Within(range) = self { Some(*range) } else { None }
    }

    /// The decline, if it is one.
    pub fn decline(&self) -> Option<&Decline> {
        if let Self::Declined(decline) = self { Some(decline) } else { None }
    }
}

/// The least and greatest seconds that each figure may be.
///
/// It covers the pools that would explain the traces about as well, those that may lie unseen, the
/// true rate of a sample, and two standard errors of the recording's own chance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ResponseRange {
    /// Of the mean.
    pub mean: [f64; 2],
    /// Of the median.
    pub p50: [f64; 2],
    /// Of the 95th percentile.
    pub p95: [f64; 2],
    /// Of the 99th percentile.
    pub p99: [f64; 2],
}

/// An answer that is not given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decline {
    /// Why not.
    pub reason: Reason,
    /// What holds all the same.
    pub bound: Option<Bound>,
}

/// The response time if every wait that the model lacks stayed as long as it was recorded.
#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    /// The change can only lengthen those waits, so responses are at least this slow.
    AtLeast(Distribution),
    /// The change can only shorten them, so responses are at most this slow.
    AtMost(Distribution),
}

/// Why the traces do not settle an answer.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case", tag = "kind"))]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text documents its fields")]
pub enum Reason {
    /// Requests slower than `seconds` were traced more often than others. Traces that were chosen
    /// as their requests began would settle it.
    TailSampled { seconds: f64 },
    /// The sample leaves open whether `service` queues, and that decides the answer. Stating its
    /// pool with [`Known::pool`](super::Known::pool) would settle it.
    ThinSample { service: String },
    /// `service` slowed under load in a way that no pool explains. The traces may be a sample, whose
    /// rate [`Known::sampled`](super::Known::sampled) states.
    Unexplained { service: String },
    /// Several pools explain `service` about as well, and their answers differ. Stating its pool, or
    /// a longer recording, would settle it.
    PoolInDoubt { service: String },
    /// The change would alter how many calls to `service` time out after `seconds`, and so what is
    /// retried.
    Timeouts { service: String, seconds: f64 },
    /// `service` never had more than `calls` open, and would need room for more. Stating its pool
    /// would settle it.
    BeyondRecording { service: String, calls: usize },
    /// `service` would be so near its capacity that the recording is too short to tell its waits.
    NearCapacity { service: String },
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TailSampled { seconds } => {
                write!(
                    f,
                    "requests slower than {seconds} s seem to have been traced more often than others"
                )
            }
            Self::ThinSample { service } => {
                write!(
                    f,
                    "the sample is too thin to show how {service:?} queues, and that decides the answer"
                )
            }
            Self::Unexplained { service } => {
                write!(f, "{service:?} slows under load in a way that no pool explains")
            }
            Self::PoolInDoubt { service } => {
                write!(
                    f,
                    "several pools explain {service:?} about as well, and their answers differ"
                )
            }
            Self::Timeouts { service, seconds } => {
                write!(
                    f,
                    "calls to {service:?} time out after {seconds:.3} s, and the change would alter how many do"
                )
            }
            Self::BeyondRecording { service, calls } => {
                write!(
                    f,
                    "{service:?} would need room for more calls at once than the {calls} that it was seen to take"
                )
            }
            Self::NearCapacity { service } => {
                write!(
                    f,
                    "{service:?} would be so near its capacity that the recording is too short to tell its waits"
                )
            }
        }
    }
}
