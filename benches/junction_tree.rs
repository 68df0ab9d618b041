//! Every marginal of public networks, with and without compiling the junction tree.
//!
//! `FORESCHED_DATA` names a folder that has `networks/alarm.bif` and the others, from the bnlearn
//! repository, plain or under xz. `bayes_peers.py` asks pyAgrum and pgmpy the same question.

#![allow(missing_docs, clippy::unwrap_used, reason = "a benchmark has no users")]

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use bayes_net::discrete::JunctionTree;
use criterion::{Criterion, criterion_group, criterion_main};
use liblzma::read::XzDecoder;
use trace_formats::bif;

fn marginals(criterion: &mut Criterion) {
    let data = std::env::var_os("FORESCHED_DATA").expect("FORESCHED_DATA names the data folder");
    for name in ["alarm", "hepar2", "win95pts", "andes", "pigs", "munin", "munin1"] {
        let path = PathBuf::from(&data).join(format!("networks/{name}.bif"));
        let compressed = || XzDecoder::new(File::open(path.with_extension("bif.xz")).unwrap());
        let network =
            File::open(&path).map_or_else(|_| bif::read(compressed()), bif::read).unwrap();
        let last = network.variables().last().unwrap();
        let evidence = [(last.name(), last.states()[0].as_str())];
        criterion.bench_function(&format!("{name}/compile and query"), |bencher| {
            bencher.iter(|| JunctionTree::compile(&network).unwrap().condition(&evidence).unwrap());
        });
        let tree = JunctionTree::compile(&network).unwrap();
        criterion.bench_function(&format!("{name}/query"), |bencher| {
            bencher.iter(|| tree.condition(&evidence).unwrap());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = marginals
}
criterion_main!(benches);
