//! What the options of `simulate` choose among.

use clap::builder::TypedValueParser;
use planner::compare::{Breakdown, Estimates, PolicyChoice};

use crate::choices::described;

pub(super) fn policy() -> impl TypedValueParser<Value = PolicyChoice> {
    described(vec![
        (PolicyChoice::Fcfs, "First come, first served"),
        (PolicyChoice::Sjf, "Shortest job first"),
        (PolicyChoice::Srtf, "Shortest remaining time first, with free preemption"),
        (PolicyChoice::Easy, "EASY backfilling"),
        (PolicyChoice::EasySjbf, "EASY, backfilling the shortest first"),
        (PolicyChoice::Conservative, "Conservative backfilling"),
        (PolicyChoice::Predictive, "Backfilling that is built to use forecasts"),
        (PolicyChoice::Site, "Slurm's schedulers, priorities and limits, as --site describes them"),
        (
            PolicyChoice::SitePredictive,
            "The same, with a site factor from forecasts added to the priorities",
        ),
        (
            PolicyChoice::Workflow,
            "The workflow with the least work left, and its critical path, first",
        ),
    ])
}

pub(super) fn estimates() -> impl TypedValueParser<Value = Estimates> {
    described(vec![
        (Estimates::Requested, "The users' time limits"),
        (Estimates::Actual, "The true runtimes, which no scheduler has"),
        (Estimates::LastTwo, "The mean of the user's last two runtimes"),
        (
            Estimates::Paper,
            "The paper's model, fitted on the first 80% of the jobs; only the rest are scored",
        ),
        (Estimates::Learned, "The default predictor, learning as the simulated jobs end"),
    ])
}

pub(super) fn breakdown() -> impl TypedValueParser<Value = Breakdown> {
    described(vec![
        (Breakdown::Size, "The job's processors"),
        (Breakdown::Length, "Its runtime"),
        (Breakdown::Partition, "Its partition"),
        (Breakdown::Cause, "What it waited for"),
    ])
}
