//! Which ten sites should get a bag of tasks? Compares four ways of choosing, on a simulated grid.
//!
//! ```text
//! cargo run --release --example site_selection
//! cargo run --release --example site_selection -- --log LCG.swf
//! ```

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use std::fs::File;
use std::path::PathBuf;

use clap::Parser;
use foresched::predict::series::{Model, ModelKind, ModelSettings};
use foresched::predict::{Probability, Unwatched};
use foresched::sim::grid::{Background, Experiment, Outcome, Strategy};

/// Compare four ways of choosing sites for a bag of tasks, on a simulated grid
#[derive(Parser)]
struct Options {
    /// Take the background load from an uncompressed SWF log whose partitions are sites
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// The number of sites to generate
    #[arg(long, default_value_t = 100, conflicts_with = "log")]
    sites: usize,
    /// The predictor in the site profiles, named as for `foresched forecast`
    #[arg(long, default_value_t = ModelKind::Afmv)]
    model: ModelKind,
    /// How old the information service's figures are, in seconds
    #[arg(long, default_value_t = Experiment::default().information_age)]
    information_age: u32,
    /// The number of grids to try
    #[arg(long, default_value_t = Experiment::default().trials)]
    trials: u32,
    /// The seed of everything random
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Options { log, sites, model, information_age, trials, seed } = Options::parse();
    let (background, load) = match log {
        Some(path) => {
            let file = File::open(&path)
                .map_err(|error| format!("cannot open {}: {error}", path.display()))?;
            (Background::from_jobs(&foresched::formats::swf::read(file)?.jobs)?, "the log's")
        }
        None => (Background::generated(sites)?, "generated"),
    };
    let predictor: Model = model.build(&ModelSettings::default())?;
    let experiment = Experiment { information_age, trials, seed, ..Experiment::default() };
    let outcomes = experiment.run(&background, &predictor, &mut Unwatched)?;

    let sites = background.sites();
    println!("A simulated grid of {sites} sites with {load} load; {trials} trials; model {model}.");
    println!(
        "Makespan in seconds, median / 90th percentile, and the share of tasks that succeed.\n"
    );
    let names = Strategy::ALL.map(|strategy| format!("{strategy:>22}"));
    println!("tasks     s{}", names.concat());
    for row in outcomes.chunks(Strategy::ALL.len()) {
        let cells: String = row.iter().map(cell).collect();
        println!("{:5} {:5}{cells}", row[0].bag.tasks, row[0].bag.seconds);
    }
    let unfinished: usize = outcomes.iter().map(Outcome::unfinished).sum();
    println!("\nRuns that missed the deadline of {} s: {unfinished}.", experiment.deadline);
    Ok(())
}

fn cell(outcome: &Outcome) -> String {
    let [median, high] = [Probability::P50, Probability::P90]
        .map(|level| outcome.makespan(level).map_or("late".into(), |seconds| seconds.to_string()));
    format!("{median:>8} /{high:>5} {:5.1}%", 100.0 * outcome.success_rate())
}
