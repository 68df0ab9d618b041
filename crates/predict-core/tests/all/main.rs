//! The crate through its public interface.

#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod backtest;
mod chains;
mod contract;
mod exactness;
mod far_ahead;
mod growth;
mod intervals;
mod jobs;
mod mixtures;
mod paper;
mod plans;
#[cfg(feature = "serde")]
mod saving;
mod sites;
mod support;
mod workflows;
