//! Beside a running Slurm, through its own commands.

mod accounting;
mod choice;
mod cluster;
mod controller;
mod desk;
mod factors;
mod metrics;
mod new_job;
mod program;
mod question;
mod round;
mod starts;
mod state;
mod viewer;
mod watch;
mod when;

use anyhow::Result;
use sched_sim::Machine;

use crate::context::Context;

/// Follow a running Slurm: forecast its jobs, and give short ones priority
#[derive(Debug, clap::Args)]
pub(crate) struct Slurm {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Watch(watch::Watch),
    When(Box<when::When>),
}

impl Slurm {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        match self.command {
            Command::Watch(command) => command.run(context),
            Command::When(command) => command.run(context),
        }
    }
}

/// The cluster as the running Slurm describes it.
pub(super) fn live_site() -> Result<Machine> {
    Ok(controller::Controller::default().configuration()?.finish()?)
}
