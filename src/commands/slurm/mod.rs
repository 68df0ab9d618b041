//! Beside a running Slurm, through its own commands.

mod cluster;
mod controller;
mod factors;
mod metrics;
mod program;
mod round;
mod state;
mod watch;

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
}

impl Slurm {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        match self.command {
            Command::Watch(command) => command.run(context),
        }
    }
}

/// The cluster as the running Slurm describes it.
pub(super) fn live_site() -> Result<Machine> {
    Ok(controller::Controller::default().configuration()?.finish()?)
}
