//! The commands on job logs, run as a user runs them.

mod advise;
mod evaluate;
mod general;
mod predict;
mod real_data;
mod recordings;
mod report;
#[cfg(unix)]
mod serving;
mod simulate;
mod site;
