//! The `foresched` command line: the only code that touches paths, clocks or the terminal.

mod choices;
mod commands;
mod context;
mod job_log;
mod json;
mod learned_options;
mod model_file;
mod output;
mod page;
mod progress;
#[cfg(unix)]
mod socket;
mod spelling;
mod table;
mod units;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::context::{Context, GlobalOptions, UsageError};

/// It asks for huge pages, which spares a short simulation a fifth of its time in page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Predict job runtimes, capacity and response times, and simulate what the predictions are worth.
///
/// Inputs may be gzip, xz or zstd, or `-` for standard input; an output of `-` is standard output.
/// Times are in seconds.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: GlobalOptions,
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else {
        return ExitCode::SUCCESS;
    };
    context::tell("error", format_args!("{error:#}"));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

fn run(Cli { command, options }: Cli) -> anyhow::Result<()> {
    // Where an allocation cannot fail gently, Rust names it and aborts. That is no crash of ours.
    #[cfg(unix)]
    signal_hook::flag::register_conditional_shutdown(
        signal_hook::consts::SIGABRT,
        1,
        std::sync::Arc::new(true.into()),
    )?;
    let mut context = Context::new(options)?;
    // Whoever reads our output has seen enough, as `head` has.
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match command.run(&mut context) {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => Err(error),
        _ => context.commit(),
    }
}
