//! The simulator, through its public interface.

#![allow(clippy::unwrap_used)]

mod cases;
mod constraints;
mod driving;
mod engine;
mod feedback;
mod fit;
mod grid;
mod logged;
mod metrics;
mod nodes;
mod pools;
mod properties;
mod queueing;
mod reference;
mod resuming;
mod site_factor;
mod sites;
mod slurm;
mod support;
mod workflows;
