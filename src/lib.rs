//! This package is the `foresched` command line, and has no API. The libraries are `predict-core`,
//! `runtime-ml`, `sched-sim`, `bayes-net` and `trace-formats`.

/// Runs the Rust in the manual as tests.
macro_rules! test_pages {
    ($($name:ident: $page:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!($page)]
            struct $name;
        )*
    };
}

test_pages! {
    Readme: "../README.md",
    Embedding: "../docs/embedding.md",
    RuntimePrediction: "../docs/runtime-prediction.md",
    Simulator: "../docs/simulator.md",
}
