//! Whole workflows.

mod finish;
mod page;
mod result;
mod wording;

use anyhow::Result;

use crate::context::Context;

/// Forecast when a whole workflow will finish, from earlier runs of it
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  foresched workflow finish run.json --history earlier-runs/")]
pub(crate) struct Workflow {
    #[command(subcommand)]
    question: Question,
}

#[derive(Debug, clap::Subcommand)]
enum Question {
    Finish(finish::FinishCommand),
}

impl Workflow {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        match self.question {
            Question::Finish(command) => command.run(context),
        }
    }
}
