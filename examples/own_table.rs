//! Boosts on a table of one's own: how long will a build take?
//!
//! `cargo run --example own_table --no-default-features --features runtime`

#![allow(clippy::print_stdout, reason = "an example prints")]

use foresched::runtime::boost::{BoosterParams, Dataset};
use foresched::runtime::{Error, Table, Unwatched};

struct Build {
    files: u32,
    cores: u32,
    language: &'static str,
    seconds: f64,
}

/// A made-up build, whose time has some noise.
fn build(number: u32) -> Build {
    let (files, cores) = (10 + number * 37 % 490, 1 << (number % 5));
    let (language, per_file) = [("c", 1.0), ("go", 0.5), ("rust", 3.0)][number as usize % 3];
    let noise = 20.0 * f64::from(number * number).sin();
    let seconds = 30.0 + per_file * f64::from(files) / f64::from(cores) + noise;
    Build { files, cores, language, seconds }
}

fn table(builds: &[Build]) -> Result<Table, Error> {
    Table::new(builds.len())
        .with_numeric_column("files", builds.iter().map(|build| build.files))?
        .with_numeric_column("cores", builds.iter().map(|build| build.cores))?
        .with_categorical_column("language", builds.iter().map(|build| build.language))
}

fn main() -> Result<(), Error> {
    let builds: Vec<Build> = (0..5_000).map(build).collect();
    let seconds: Vec<f64> = builds.iter().map(|build| build.seconds).collect();
    let (earlier, later) = (table(&builds[..4_000])?, table(&builds[4_000..])?);
    let training = Dataset::new(&earlier, &seconds[..4_000]);
    let validation = Dataset::new(&later, &seconds[4_000..]);

    // It stops once 20 trees in a row have not helped the validation rows.
    let booster = BoosterParams::default().with_trees(2_000).check()?;
    let fit = booster.fit_early_stopping(training, validation, 20, &mut Unwatched)?;
    println!("Kept {} of {} trees.", fit.best_iteration, fit.scores.len());
    println!(
        "The RMSE fell from {:.1} s to {:.1} s.",
        fit.scores[0].sqrt(),
        fit.best_score().sqrt()
    );
    for used in fit.model.importance() {
        println!("{:10} gain {:11.0} in {:4} splits", used.column, used.gain, used.splits);
    }

    // Columns are found by name, in any order.
    let next = Table::new(1)
        .with_categorical_column("language", ["rust"])?
        .with_numeric_column("cores", [4])?
        .with_numeric_column("files", [200])?;
    println!("200 files of Rust on 4 cores: {:.0} s.", fit.model.predict(&next)?[0]);
    Ok(())
}
