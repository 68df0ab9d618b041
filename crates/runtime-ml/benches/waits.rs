//! What an event costs with a short queue and a long one: `cargo bench -p runtime-ml --bench waits`.

#![allow(missing_docs, clippy::unwrap_used)]

use criterion::{Criterion, criterion_group, criterion_main};
use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, JobId, Seconds, WaitPredictor};
use runtime_ml::Unwatched;
use runtime_ml::wait::LearnedWaits;
use sched_sim::Workload;

fn events(criterion: &mut Criterion) {
    let mut jobs = Workload { jobs: 4_000, ..Workload::default() }.generate().unwrap();
    jobs.iter_mut().for_each(|job| job.outcome.wait = Some(job.outcome.runtime));
    let trained = LearnedWaits::train(Default::default(), &jobs, &mut Unwatched).unwrap();
    let begin = jobs.iter().map(Job::end).max().unwrap();
    let job = |number: usize| {
        let mut job = jobs[number % jobs.len()].clone();
        (job.submission.id, job.submission.time) =
            (JobId(number as u64), begin + Seconds::new(number as i64));
        job
    };
    for waiting in [100, 100_000] {
        let mut predictor = trained.clone();
        (0..waiting).for_each(|number| _ = predictor.on_submit(&job(number).submission));
        let mut number = waiting;
        // One job is submitted and asked about, and the oldest starts and ends.
        criterion.bench_function(&format!("a job's events/{waiting} waiting"), |bencher| {
            bencher.iter(|| {
                let (new, oldest) = (job(number).submission, job(number - waiting));
                number += 1;
                predictor.on_submit(&new);
                predictor.on_start(&oldest.submission, new.time);
                predictor.on_finish(&oldest.submission, &oldest.outcome, new.time);
                predictor.wait(&new, new.time)
            });
        });
    }
}

criterion_group!(benches, events);
criterion_main!(benches);
