//! Response times: from a table and a workflow, or from traces.

mod declines;
mod diagnose;
mod diagnose_result;
mod estimate;
mod figures;
mod options;
mod page;
mod pools;
mod query;
mod query_result;
mod traces;
mod what_if;
mod what_if_result;

use anyhow::Result;

use crate::context::Context;

/// Model a workflow's response time: what if a service were faster, and which one made it slow
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  foresched latency what-if traces.json --scale database=0.5")]
pub(crate) struct Latency {
    #[command(subcommand)]
    question: Question,
}

#[derive(Debug, clap::Subcommand)]
enum Question {
    WhatIf(what_if::WhatIfCommand),
    Diagnose(diagnose::Diagnose),
    Estimate(estimate::Estimate),
    Query(query::QueryCommand),
}

impl Latency {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        match self.question {
            Question::WhatIf(command) => command.run(context),
            Question::Diagnose(command) => command.run(context),
            Question::Estimate(command) => command.run(context),
            Question::Query(command) => command.run(context),
        }
    }
}
