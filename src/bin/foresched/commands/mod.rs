//! One module a command: its options, and what it prints.

mod advise;
mod completions;
mod demo;
mod evaluate;
mod forecast;
mod infer;
mod inspect;
mod latency;
mod predict;
mod report;
mod simulate;
mod site;
#[cfg(unix)]
mod slurm;
mod train;
mod workflow;

use anyhow::Result;

use crate::context::Context;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Demo(demo::Demo),
    Inspect(inspect::Inspect),
    Evaluate(evaluate::Evaluate),
    Site(site::Site),
    Simulate(simulate::Simulate),
    Report(report::Report),
    Advise(advise::Advise),
    Train(train::Train),
    Predict(predict::Predict),
    #[cfg(unix)]
    Slurm(Box<slurm::Slurm>),
    Workflow(workflow::Workflow),
    Forecast(Box<forecast::Forecast>),
    Latency(latency::Latency),
    Infer(infer::Infer),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        match self {
            Self::Forecast(command) => command.run(context),
            Self::Demo(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Evaluate(command) => command.run(context),
            Self::Site(command) => command.run(context),
            Self::Simulate(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Advise(command) => command.run(context),
            Self::Train(command) => command.run(context),
            Self::Predict(command) => command.run(context),
            #[cfg(unix)]
            Self::Slurm(command) => command.run(context),
            Self::Workflow(command) => command.run(context),
            Self::Latency(command) => command.run(context),
            Self::Infer(command) => command.run(context),
            Self::Completions(command) => command.run(),
        }
    }
}
