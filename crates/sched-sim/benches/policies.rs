//! Each policy on a generated workload, and on a burst of waiting jobs.
//!
//! `cargo bench -p sched-sim --bench policies`

#![allow(missing_docs, clippy::unwrap_used)]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use predict_core::jobs::{Job, LastTwo, Requested, Seconds};
use sched_sim::policy::{Backfilling, Conservative, ShortestRemaining};
use sched_sim::{Policy, Settings, Simulation, Unwatched, Workload};

type Make = fn() -> Box<dyn Policy>;

const POLICIES: [(&str, Make); 8] = [
    ("fcfs", || Box::new(Backfilling::fcfs())),
    ("sjf", || Box::new(Backfilling::sjf())),
    ("srtf", || Box::new(ShortestRemaining::default())),
    ("easy", || Box::new(Backfilling::easy())),
    ("easy-sjbf", || Box::new(Backfilling::easy_sjbf())),
    ("predictive", || Box::new(Backfilling::predictive())),
    ("conservative-32", || Box::new(Conservative::with_depth(32.try_into().unwrap()))),
    ("conservative", || Box::new(Conservative::default())),
];

fn workload(jobs: usize) -> (Vec<Job>, Settings) {
    let workload = Workload { jobs, ..Workload::default() };
    (workload.generate().unwrap(), Settings::new(workload.procs))
}

fn steady(criterion: &mut Criterion) {
    let (jobs, settings) = workload(50_000);
    let mut group = criterion.benchmark_group("steady");
    group.sample_size(10).throughput(Throughput::Elements(jobs.len() as u64));
    for (name, policy) in POLICIES {
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                Simulation::new(&jobs, settings.clone(), policy(), Requested)?.run(&mut Unwatched)
            });
        });
    }
    group.bench_function("easy++", |bencher| {
        let simulation = || {
            Simulation::new(&jobs, settings.clone(), Backfilling::easy_sjbf(), LastTwo::default())
        };
        bencher.iter(|| simulation()?.run(&mut Unwatched));
    });
}

/// Every job arrives in the first seconds. Ten times the jobs would take a quadratic policy a
/// hundred times as long.
fn burst(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("burst");
    group.sample_size(10);
    for count in [10_000, 100_000] {
        let (mut jobs, settings) = workload(count);
        (0..)
            .zip(&mut jobs)
            .for_each(|(index, job)| job.submission.time = Seconds::from_millis(index));
        for (name, policy) in &POLICIES[..7] {
            group.bench_function(BenchmarkId::new(*name, count), |bencher| {
                bencher.iter(|| {
                    Simulation::new(&jobs, settings.clone(), policy(), Requested)?
                        .run(&mut Unwatched)
                });
            });
        }
    }
}

criterion_group!(benches, steady, burst);
criterion_main!(benches);
