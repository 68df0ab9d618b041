//! Every table of the runtime-prediction paper, for a log of yours or a synthetic one.
//!
//! ```text
//! cargo run --release --example runtime_study -- LCG.swf
//! ```

#![allow(clippy::print_stdout, reason = "the tables are this program's result")]

use std::fmt::Display;
use std::fs::File;

use foresched::predict::RuntimePredictor;
use foresched::predict::jobs::{Distribution, Forecast, Job, Oracle, Status, Submission};
use foresched::runtime::Unwatched;
use foresched::runtime::boost::Booster;
use foresched::runtime::evaluate::{Partition, Scores, Split};
use foresched::runtime::learned::RefitAtOnce;
use foresched::runtime::paper::PaperModel;
use foresched::runtime::study::{Algorithm, Baseline, Encoding, Entropy, Grid};
use foresched::sim::policy::Backfilling;
use foresched::sim::{Settings, Simulation, Workload};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SEED: u64 = 0;

fn main() -> Result<()> {
    let jobs = match std::env::args_os().nth(1) {
        Some(path) => foresched::formats::jobs::read(File::open(path)?, &Default::default())?.jobs,
        None => {
            println!("No log was given, so these jobs are synthetic.");
            Workload { jobs: 600, ..Workload::default() }.generate()?
        }
    };
    let temporal = Split::Temporal.apply(&jobs, SEED)?;
    runtimes(&jobs);
    splits(&jobs)?;
    encodings(&temporal)?;
    completed_only(&jobs)?;
    let tuned = tuning(&temporal)?;
    features(&temporal, &tuned)?;
    lengths(&temporal, &tuned)?;
    single_server(&temporal, &tuned)
}

/// Starts a Markdown table. `columns` are separated by bars.
fn table(title: impl Display, columns: &str) {
    println!(
        "\n### {title}\n\n| {columns} |\n|---{}|",
        "|--:".repeat(columns.matches('|').count())
    );
}

fn scores_table(title: impl Display) {
    table(title, "Model | R² | MAE | RMSE | LogMAE");
}

fn scores_row(name: impl Display, Scores { r2, mae, rmse, log_mae, .. }: Scores) {
    println!("| {name} | {:.3} | {mae:.0} | {rmse:.0} | {log_mae:.3} |", r2.unwrap_or(f64::NAN));
}

fn score(partition: &Partition<'_>, algorithm: Algorithm, encoding: Encoding) -> Result<Scores> {
    let regressor = algorithm.regressor(encoding, SEED);
    Ok(partition.score_table(&*regressor, &partition.features(), &mut Unwatched)?.scores())
}

fn algorithms(partition: &Partition<'_>) -> Result<()> {
    for algorithm in Algorithm::ALL {
        scores_row(algorithm, score(partition, algorithm, algorithm.usual_encoding())?);
    }
    Ok(())
}

fn runtimes(jobs: &[Job]) {
    let runtimes =
        Distribution::of(jobs.iter().map(|job| job.outcome.runtime.as_f64())).unwrap_or_default();
    let (Distribution { count, mean, median, p95, p99, max, .. }, Entropy { bits, normalised, .. }) =
        (runtimes, Entropy::of(jobs));
    table("Runtimes", "Jobs | Median | Mean | p95 | p99 | Longest | Entropy (bits) | Normalised");
    println!(
        "| {count} | {median:.0} | {mean:.0} | {p95:.0} | {p99:.0} | {max:.0} | {bits:.2} | {normalised:.3} |"
    );
}

fn splits(jobs: &[Job]) -> Result<()> {
    for split in Split::ALL {
        let partition = match split.apply(jobs, SEED) {
            Ok(partition) => partition,
            Err(reason) => {
                println!("\n### Split: {split}\n\nLeft out, as the log is {reason}.");
                continue;
            }
        };
        scores_table(format_args!("Split: {split}"));
        for baseline in Baseline::ALL {
            scores_row(baseline, partition.score_baseline(baseline).scores());
        }
        algorithms(&partition)?;
        scores_row(
            "learned",
            partition.score_online(&mut RefitAtOnce::default(), &mut Unwatched)?.scores(),
        );
    }
    Ok(())
}

fn encodings(partition: &Partition<'_>) -> Result<()> {
    table("R² by encoding, temporal split", "Model | one-hot | ordinal | target-mean | native");
    // Only one-hot columns give distances between categories that mean anything.
    for algorithm in
        Algorithm::ALL.into_iter().filter(|&algorithm| algorithm != Algorithm::Neighbours)
    {
        print!("| {algorithm} |");
        for encoding in Encoding::ALL {
            print!(" {:.3} |", score(partition, algorithm, encoding)?.r2.unwrap_or(f64::NAN));
        }
        println!();
    }
    Ok(())
}

fn completed_only(jobs: &[Job]) -> Result<()> {
    let completed: Vec<Job> =
        jobs.iter().filter(|job| job.outcome.status == Status::Completed).cloned().collect();
    let title = "Completed jobs only, temporal split";
    let Ok(partition) = Split::Temporal.apply(&completed, SEED) else {
        println!(
            "\n### {title}\n\nLeft out, as the log marks {} jobs as completed.",
            completed.len()
        );
        return Ok(());
    };
    scores_table(title);
    algorithms(&partition)
}

fn tuning(partition: &Partition<'_>) -> Result<Booster> {
    let trials = partition.tune(&Grid::default(), SEED, &mut Unwatched)?;
    scores_table("Tuning on an inner temporal split");
    for trial in trials.iter().take(3) {
        let params = &trial.params;
        let name = format!(
            "depth {}, {} trees, rate {}, L2 {}",
            params.depth, params.trees, params.learning_rate, params.l2
        );
        scores_row(name, trial.scores);
    }
    let tuned = trials[0].params.clone().check()?;
    scores_row(
        "the first, on the test jobs",
        partition.score_table(&tuned, &partition.features(), &mut Unwatched)?.scores(),
    );
    Ok(tuned)
}

fn features(partition: &Partition<'_>, tuned: &Booster) -> Result<()> {
    scores_table("Ablation of the tuned model");
    for (groups, scores) in partition.ablate(tuned, &mut Unwatched)? {
        scores_row(groups.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "), scores);
    }
    let forest = Algorithm::RandomForest.regressor(Encoding::OneHot, SEED);
    let forest = partition.fit(&*forest, &partition.features(), &mut Unwatched)?;
    table("Permutation importance in the random forest", "Feature | Fall in R² | Rise in MAE");
    for importance in partition.importance(&*forest, SEED, &mut Unwatched)?.iter().take(6) {
        println!(
            "| {} | {:.3} | {:.0} |",
            importance.feature, importance.r2_fall, importance.mae_rise
        );
    }
    Ok(())
}

fn lengths(partition: &Partition<'_>, tuned: &Booster) -> Result<()> {
    table(
        "The tuned model's errors by job length",
        "Runtime | Jobs | MAE | Mean error | Underestimated",
    );
    for (length, scores) in
        partition.score_table(tuned, &partition.features(), &mut Unwatched)?.by_length()
    {
        let Scores { jobs, mae, bias, underestimated, .. } = scores;
        println!("| {length} | {jobs} | {mae:.0} | {bias:+.0} | {:.1}% |", 100.0 * underestimated);
    }
    Ok(())
}

/// The test jobs, one at a time, with no time limits.
fn single_server(partition: &Partition<'_>, tuned: &Booster) -> Result<()> {
    let training: Vec<Job> = partition.training().cloned().collect();
    let model = PaperModel::fit(&training, tuned, &mut Unwatched)?;
    let forecasts = partition.test().map(|job| model.forecast(&job.submission)).collect();
    let mut jobs: Vec<Job> = partition.test().cloned().collect();
    for (index, job) in (0..).zip(&mut jobs) {
        (job.submission.id.0, job.submission.procs, job.submission.requested_time) =
            (index, 1, None);
    }

    /// Forecasts made beforehand, while the jobs still had their sizes and requests.
    struct ByIndex(Vec<Option<Forecast>>);
    impl RuntimePredictor for ByIndex {
        fn forecast(&self, job: &Submission) -> Option<Forecast> {
            self.0[job.id.0 as usize]
        }
    }

    table("One server", "Policy | Mean wait | Median wait | Mean turnaround | Wait saved");
    let runs: [(&str, Backfilling, &mut dyn RuntimePredictor); 3] = [
        ("FCFS", Backfilling::fcfs(), &mut Oracle::new(&jobs)),
        ("SJF on forecasts", Backfilling::sjf(), &mut ByIndex(forecasts)),
        ("SJF on true runtimes", Backfilling::sjf(), &mut Oracle::new(&jobs)),
    ];
    let mut fcfs = None;
    for (name, policy, predictor) in runs {
        let metrics = Simulation::new(&jobs, Settings::new(1), policy, predictor)?
            .run(&mut Unwatched)?
            .metrics();
        let (wait, turnaround) = (metrics.wait, metrics.turnaround);
        let saved = 100.0 * (1.0 - wait.mean / *fcfs.get_or_insert(wait.mean));
        println!(
            "| {name} | {:.0} | {:.0} | {turnaround:.0} | {saved:.1}% |",
            wait.mean, wait.median
        );
    }
    Ok(())
}
