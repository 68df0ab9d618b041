//! The crate through its public interface.

#![allow(clippy::unwrap_used)]

mod attributes;
mod booster;
mod evaluation;
mod following;
mod learned;
mod live;
mod memory;
mod misdated;
mod own_table;
#[cfg(feature = "protocol")]
mod protocol;
#[cfg(feature = "serde")]
mod saving;
#[cfg(feature = "study")]
mod study;
mod support;
mod swamping;
mod waits;
