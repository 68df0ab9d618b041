//! Slurm's ways of writing lengths of time and resources, in its logs, commands and configuration.

#![cfg_attr(
    not(all(feature = "job-logs", feature = "site", feature = "slurm")),
    allow(dead_code, unused_imports, reason = "each format uses a part")
)]

mod amounts;
mod times;

pub(crate) use amounts::*;
pub(crate) use times::*;
