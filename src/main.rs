//! The `foresched` command line: the only code that touches paths, clocks or the terminal.

mod commands;
mod context;
mod job_log;
mod learned_options;
mod model_file;
mod page;
mod progress;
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
/// Inputs may be gzip, xz or zstd, or `-` for standard input. Times are in seconds.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: GlobalOptions,
}

fn main() -> ExitCode {
    let Cli { command, options } = Cli::parse();
    let Err(error) = Context::new(options).and_then(|mut context| command.run(&mut context)) else {
        return ExitCode::SUCCESS;
    };
    // Whoever reads our output has seen enough, as `head` has.
    if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    context::tell("error", format_args!("{error:#}"));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}
