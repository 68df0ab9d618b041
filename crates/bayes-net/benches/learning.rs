//! Learning on one thread: a Gaussian network, and KERT-BN as the services grow.
//!
//! `benches/bayes_peers.py` in the workspace times pgmpy on a network of the same shape.

#![allow(missing_docs, clippy::unwrap_used, reason = "a benchmark has no users")]

use std::time::Duration;

use bayes_net::gaussian::{GaussianLearner, GaussianNetwork, GaussianNode};
use bayes_net::kert::{Bins, KertLearner};
use bayes_net::{Flow, Table, Workflow};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

const ROWS: usize = 1080;

fn name(at: usize) -> String {
    format!("X{at}")
}

/// Each node follows the one before it and the one at half its position.
fn network(nodes: usize) -> GaussianNetwork {
    let node = |at: usize| {
        let mut parents = if at == 0 { Vec::new() } else { vec![at / 2, at - 1] };
        parents.retain(|&parent| parent < at);
        parents.dedup();
        let alone = GaussianNode::new(name(at), 10.0, 1.0);
        parents.into_iter().fold(alone, |node, parent| node.with_parent(name(parent), 0.3))
    };
    GaussianNetwork::new((0..nodes).map(node)).unwrap()
}

/// Stages of two parallel chains of two services.
fn system(services: usize) -> (Workflow, Table) {
    let chain = |first: usize| Flow::sequence([name(first), name(first + 1)]);
    let stages = (0..services).step_by(4).map(|at| Flow::parallel([chain(at), chain(at + 2)]));
    let workflow = Workflow::new(Flow::sequence(stages)).unwrap();
    let mut times =
        Table::new(workflow.services().iter().map(String::as_str).chain(["D"])).unwrap();
    for mut row in network(services).sample(ROWS, 1).unwrap().rows() {
        row.push(workflow.response_time(&row, 0).unwrap());
        times.push(&row).unwrap();
    }
    (workflow, times)
}

fn learning(criterion: &mut Criterion) {
    #[cfg(feature = "parallel")]
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();

    let truth = network(500);
    let rows = truth.sample(ROWS, 1).unwrap();
    criterion.bench_function("gaussian/500 nodes", |bencher| {
        bencher.iter(|| GaussianLearner::default().fit(truth.dag(), &rows).unwrap());
    });

    let mut group = criterion.benchmark_group("kert");
    for services in [100, 1000, 10_000] {
        let (workflow, times) = system(services);
        group.throughput(Throughput::Elements(services as u64));
        let kinds = [
            ("continuous", KertLearner::continuous()),
            ("discrete", KertLearner::discrete(Bins::Auto)),
        ];
        for (kind, learner) in kinds {
            group.bench_function(BenchmarkId::new(kind, services), |bencher| {
                bencher.iter(|| learner.fit(&workflow, &times).unwrap());
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = learning
}
criterion_main!(benches);
