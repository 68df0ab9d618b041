//! Tests of the public interface, in one binary because linking is the slow part.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

/// Struct update syntax, which a non-exhaustive struct does not allow outside its crate.
#[cfg(feature = "traces")]
macro_rules! changed {
    (@value $field:ident) => { $field };
    (@value $field:ident $value:expr) => { $value };
    ($($field:ident $(: $value:expr)?,)* ..$base:expr) => {{
        let mut changed = $base;
        $(changed.$field = changed!(@value $field $($value)?);)*
        changed
    }};
}

mod decentralised;
mod discrete_inference;
mod discrete_learning;
mod gaussian;
mod kert_closed_forms;
mod kert_models;
mod kert_posteriors;
mod production_system;
mod public_networks;
#[cfg(feature = "traces")]
mod queueing_system;
#[cfg(feature = "serde")]
mod saving;
#[cfg(feature = "traces")]
mod spans_accuracy;
#[cfg(feature = "traces")]
mod spans_assembly;
#[cfg(feature = "traces")]
mod spans_causes;
#[cfg(feature = "traces")]
mod spans_diagnosis;
#[cfg(feature = "traces")]
mod spans_production;
mod spans_queries;
#[cfg(feature = "traces")]
mod spans_queues;
#[cfg(feature = "traces")]
mod spans_recovery;
#[cfg(feature = "traces")]
mod spans_study;
mod support;
#[cfg(feature = "traces")]
mod tracer;
mod window;
mod workflow;
