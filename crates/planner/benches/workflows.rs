//! What a forecast of a workflow's finish costs: `cargo bench -p planner --bench workflows`.

#![allow(missing_docs, clippy::unwrap_used)]

use criterion::{Criterion, criterion_group, criterion_main};
use planner::workflow::History;
use predict_core::Unwatched;
use predict_core::jobs::{JobId, Label, Requested, Seconds};
use predict_core::workflow::{Run, Task, TaskProgress, Workflow};
use sched_sim::policy::Backfilling;
use sched_sim::{Settings, Simulation};

const LAYERS: u64 = 10;
const PROCS: u32 = 256;
const OVERHEAD: Seconds = Seconds::new(5);

/// A whole run of ten programs in layers. A task waits for two random ones of the layer before.
fn run(tasks: u64, seed: u64) -> Run {
    let (width, random) =
        (tasks / LAYERS, |task: u64, what| Label::from_number(seed).and(task).and(what).get());
    let task = |task: u64| {
        let layer = task / width;
        let parents = (0..2 * layer.min(1))
            .map(|k| ((layer - 1) * width + random(task, k) % width).to_string());
        Task::new(task.to_string(), format!("layer {layer}")).after(parents)
    };
    let mut run = Run::new(Workflow::new((0..tasks).map(task).collect()).unwrap());
    for task in 0..tasks {
        let runtime =
            Some(OVERHEAD + Seconds::from_millis(10_000 + (random(task, 2) % 90_000) as i64));
        run.record(&task.to_string(), TaskProgress { start: None, runtime }).unwrap();
    }
    let jobs = run.jobs(JobId(0)).unwrap();
    let simulation = Simulation::new(&jobs, Settings::new(PROCS), Backfilling::fcfs(), Requested);
    for ran in simulation.unwrap().run(&mut Unwatched).unwrap().runs() {
        let (start, runtime) = (Some(ran.start + OVERHEAD), Some(ran.runtime - OVERHEAD));
        run.record(&ran.job.submission.id.to_string(), TaskProgress { start, runtime }).unwrap();
    }
    run.starting_at(Seconds::ZERO).on_procs(PROCS)
}

fn finish(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("workflow");
    group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat);
    for tasks in [10_000, 100_000] {
        let mut history = History::default();
        (1..=5).for_each(|seed| history.learn(&run(2_000 * seed, seed)).unwrap());
        let new = run(tasks, 0);
        let halfway = Seconds::from_millis(new.makespan().unwrap().as_millis() / 2);
        for (name, now) in [("before", Seconds::ZERO), ("halfway", halfway)] {
            group.bench_function(format!("{name}/{tasks}"), |bencher| {
                bencher.iter(|| history.finish(&new, now).unwrap().forecast().unwrap().median());
            });
        }
        group.bench_function(format!("learn/{tasks}"), |bencher| {
            bencher.iter(|| History::default().learn(&new).unwrap());
        });
    }
}

criterion_group!(benches, finish);
criterion_main!(benches);
