//! Fits a model on the earlier half of each file of spans and scores it on the later half, and the
//! other way round, beside the paper's Gaussian KERT-BN.
//!
//! Run it with `cargo run --release --example held_out_quantiles -- FILE.json...`. The files must
//! not be compressed. Each row is the busiest endpoint's relative error in four statistics. With
//! `--alternate` before the files, the halves are every other request, so that drift plays no part.

#![allow(clippy::print_stdout, reason = "an example prints")]

use std::collections::HashMap;
use std::fs::File;

use foresched::bayes::Probability;
use foresched::bayes::kert::{Distribution, Query, ResponseModel};
use foresched::bayes::spans::{Spans, TraceModel};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let mut paths: Vec<_> = std::env::args().skip(1).collect();
    let alternates = paths.first().is_some_and(|first| first == "--alternate");
    paths.drain(..usize::from(alternates));
    if paths.is_empty() {
        return Err("usage: held_out_quantiles [--alternate] FILE.json...".into());
    }

    for path in paths {
        let file = File::open(&path).map_err(|error| format!("{path}: {error}"))?;
        let [first, second] = halves(&foresched::formats::spans::read(file)?, alternates)?;
        let (first, second) = (TraceModel::fit(&first)?, TraceModel::fit(&second)?);
        println!("{path}\n  fitted on  model         mean      p50      p95      p99");
        for (name, training, test) in [("first", &first, &second), ("second", &second, &first)] {
            let model = &training.endpoints()[0];
            let same = test.endpoints().iter().find(|other| {
                (other.service(), other.operation()) == (model.service(), model.operation())
            });
            let truth = same.ok_or("the halves have different endpoints")?.measured();
            let default = model.query(&Query::new())?.into_response();
            let gaussian = model.gaussian_response(&Query::new())?;
            println!("  {name:10} default  {}", errors(&default, &truth));
            println!("  {name:10} Gaussian {}", errors(&gaussian, &truth));
        }
    }
    Ok(())
}

/// Divides whole traces by their order in time.
fn halves(spans: &Spans, alternates: bool) -> Result<[Spans; 2]> {
    let roots = spans.iter().filter(|span| span.parent.is_none());
    let mut traces: Vec<_> = roots.map(|span| (span.start, span.trace)).collect();
    traces.sort_unstable();
    let half = |turn: usize| if alternates { turn % 2 } else { 2 * turn / traces.len() };
    let sides: HashMap<_, _> =
        traces.iter().zip(0..).map(|(&(_, id), turn)| (id, half(turn))).collect();
    let mut halves = [Spans::new(), Spans::new()];
    for span in spans.iter() {
        if let Some(&side) = sides.get(&span.trace) {
            halves[side].push(span)?;
        }
    }
    Ok(halves)
}

fn errors(predicted: &Distribution, truth: &Distribution) -> String {
    let statistics = |distribution: &Distribution| {
        let quantiles = [Probability::P50, Probability::P95, Probability::P99]
            .map(|p| distribution.quantile(p));
        [distribution.mean()].into_iter().chain(quantiles)
    };
    let pairs = statistics(predicted).zip(statistics(truth));
    pairs.map(|(predicted, truth)| format!("{:+8.1}%", 100.0 * (predicted / truth - 1.0))).collect()
}
