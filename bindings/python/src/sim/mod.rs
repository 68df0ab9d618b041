//! Replays of jobs: simulations, comparisons, reports and the scores of predictors.

pub(crate) mod cluster;
mod contender;
pub(crate) mod driven;
pub(crate) mod evaluate;
pub(crate) mod replay;
pub(crate) mod report;
pub(crate) mod schedule;
pub(crate) mod site;
