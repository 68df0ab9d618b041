//! The classes of jobs that results are broken down by.

use std::fmt::{self, Display};

use predict_core::jobs::Length;
use sched_sim::metrics::Size;

/// A way to divide the jobs into classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breakdown {
    /// By their processors.
    Size,
    /// By their runtimes.
    Length,
    /// By their partitions, of which a pool has none.
    Partition,
    /// By what they waited for. That differs from run to run, so sites are not compared by it.
    Cause,
}

/// A class of jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobClass {
    /// Those of a size.
    Size(Size),
    /// Those of a length.
    Length(Length),
    /// Those of the partition with this name.
    Partition(String),
    /// Those that waited for what has this [name](sched_sim::Schedule::cause_name).
    Cause(String),
    /// Those of the user with this name.
    User(String),
}

impl Display for Breakdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Size => "size",
            Self::Length => "length",
            Self::Partition => "partition",
            Self::Cause => "cause",
        })
    }
}

impl Display for JobClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => size.fmt(f),
            Self::Length(length) => length.fmt(f),
            Self::Partition(name) | Self::User(name) => f.pad(name),
            Self::Cause(name) => f.pad(&format!("waited for {name}")),
        }
    }
}
