//! Fitting and scoring on a generated workload: `cargo bench -p runtime-ml --bench scoring`.

#![allow(missing_docs, clippy::unwrap_used)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use predict_core::RuntimePredictor;
use runtime_ml::Unwatched;
use runtime_ml::learned::Learned;
use runtime_ml::paper::{self, Features, PaperModel};
use sched_sim::Workload;

fn scoring(criterion: &mut Criterion) {
    let jobs = Workload::default().generate().unwrap();
    let (past, coming) = jobs.split_at(16_000);
    let paper = PaperModel::fit(past, &paper::booster(0), &mut Unwatched).unwrap();
    let mut learned = Learned::train(Default::default(), past, &mut Unwatched).unwrap();
    for (name, predictor) in [("paper", &paper as &dyn RuntimePredictor), ("learned", &learned)] {
        let mut jobs = coming.iter().cycle();
        criterion.bench_function(&format!("one job/{name}"), |bencher| {
            bencher.iter(|| predictor.forecast(&jobs.next().unwrap().submission));
        });
    }

    let table =
        Features::new(past[0].submission.time).table(past.iter().map(|job| &job.submission));
    let runtimes: Vec<f64> = past.iter().map(|job| job.outcome.runtime.as_f64()).collect();
    let fit = || paper::booster(0).fit(&table, &runtimes, &mut Unwatched).unwrap();
    let (model, task) = (fit(), learned.refit_task().unwrap());
    let mut group = criterion.benchmark_group("16,000 jobs");
    group.sample_size(10).throughput(Throughput::Elements(past.len() as u64));
    group.bench_function("score paper", |bencher| bencher.iter(|| model.predict(&table)));
    group.bench_function("fit paper", |bencher| bencher.iter(fit));
    group.bench_function("refit learned", |bencher| {
        bencher.iter(|| task.clone().run(&mut Unwatched))
    });
}

criterion_group!(benches, scoring);
criterion_main!(benches);
