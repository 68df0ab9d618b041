//! Predict job runtimes, resource capacity and response times, and simulate what the predictions
//! are worth.
//!
//! Each module is a crate of its own, chosen by the feature of its name. The default feature `cli`
//! builds the command line, so a library turns it off:
//!
//! ```toml
//! foresched = { version = "0.1", default-features = false, features = ["runtime", "sim"] }
//! ```
//!
//! | Module | Crate | Holds |
//! |---|---|---|
//! | `predict` | `predict-core` | jobs, the predictor traits, streaming predictors; every other module brings it |
//! | `runtime` | `runtime-ml` | the learned runtime predictor, its evaluation, a gradient booster |
//! | `sim` | `sched-sim` | the scheduler simulator, its policies and metrics |
//! | `planner` | `planner` | starts from a live queue, comparisons with repeats, a report's findings; with `formats`, Slurm's site factors. It brings `runtime` and `sim` |
//! | `bayes` | `bayes-net` | Bayesian networks, and response times from traces |
//! | `formats` | `trace-formats` | readers of job logs and series; with `sim`, of sites; with `bayes`, of spans and networks |
//!
//! | Feature | Adds |
//! |---|---|
//! | `parallel` | threads, through rayon; results do not change |
//! | `serde` | saving and loading |
//! | `protocol` | `runtime::protocol`, the JSON lines of `foresched predict` |
//! | `files` | `files`, which lists folders and decompresses gzip, xz and zstd |
//! | `study` | `runtime::study`, the study of the runtime-prediction paper |
//!
//! Start with the `tutorial`, which needs `runtime`, `sim`, `formats` and `serde`.

#![cfg_attr(not(feature = "files"), no_std)]

#[cfg(feature = "files")]
pub mod files;

#[cfg(feature = "bayes")]
pub use bayes_net as bayes;
#[cfg(feature = "planner")]
pub use planner;
#[cfg(feature = "predict")]
pub use predict_core as predict;
#[cfg(feature = "runtime")]
pub use runtime_ml as runtime;
#[cfg(feature = "sim")]
pub use sched_sim as sim;
#[cfg(feature = "formats")]
pub use trace_formats as formats;

#[cfg(all(feature = "formats", feature = "runtime", feature = "serde", feature = "sim"))]
#[doc = include_str!("../docs/tutorial.md")]
pub mod tutorial {}

/// Runs the Rust in the rest of the manual as tests.
macro_rules! test_pages {
    ($($name:ident: $page:literal,)*) => {
        $(
            #[cfg(all(doctest, feature = "cli"))]
            #[doc = include_str!($page)]
            struct $name;
        )*
    };
}

test_pages! {
    Readme: "../README.md",
    Architecture: "../docs/architecture.md",
    CommandLine: "../docs/command-line.md",
    Embedding: "../docs/embedding.md",
    JobLogs: "../docs/job-logs.md",
    Latency: "../docs/latency.md",
    Measurements: "../docs/measurements.md",
    Memory: "../docs/memory.md",
    Networks: "../docs/networks.md",
    Papers: "../docs/papers.md",
    Planner: "../docs/planner.md",
    RuntimePrediction: "../docs/runtime-prediction.md",
    Series: "../docs/series.md",
    Simulator: "../docs/simulator.md",
    Sites: "../docs/sites.md",
    Waits: "../docs/waits.md",
    Workflows: "../docs/workflows.md",
}
