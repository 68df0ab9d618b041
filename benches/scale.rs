//! What ten times the jobs cost, in time and in memory: `cargo bench --bench scale`.

#![allow(clippy::print_stdout, reason = "the figures are this program's result")]

use std::time::Instant;

use anyhow::Result;
use predict_core::jobs::{Job, Requested};
use runtime_ml::evaluate::Split;
use runtime_ml::learned::RefitAtOnce;
use sched_sim::policy::Backfilling;
use sched_sim::{Settings, Simulation, Unwatched, Workload};

/// Times `work` at two sizes. The peak counts the jobs too, and what is kept is what `work` returns.
fn compare<T>(
    name: &str,
    sizes: [usize; 2],
    runs: usize,
    work: impl Fn(&[Job], u32) -> Result<T>,
) -> Result<()> {
    let mut seconds = [f64::INFINITY; 2];
    for (jobs, least) in sizes.into_iter().zip(&mut seconds) {
        let workload = Workload { jobs, users: 600, ..Workload::default() };
        let (jobs, mut result) = (workload.generate()?, None);
        let mut memory = Default::default();
        for _ in 0..runs {
            drop(result.take());
            let start = Instant::now();
            memory = allocation_counter::measure(|| result = Some(work(&jobs, workload.procs)));
            *least = start.elapsed().as_secs_f64().min(*least);
        }
        result.transpose()?;
        let peak = (memory.bytes_max as usize + size_of_val(&jobs[..])) / 1_000_000;
        let kept = memory.bytes_current / 1_000_000;
        println!(
            "{name:8} {:>9} jobs {least:7.2} s, peak {peak:5} MB, kept {kept:3} MB",
            jobs.len()
        );
    }
    println!("{name:8} ten times the jobs take {:.1} times as long\n", seconds[1] / seconds[0]);
    Ok(())
}

fn main() -> Result<()> {
    // Allocations are counted by thread.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    compare("EASY", [1_000_000, 10_000_000], 3, |jobs, procs| {
        Ok(Simulation::new(jobs, Settings::new(procs), Backfilling::easy(), Requested)?
            .run(&mut Unwatched)?
            .metrics())
    })?;
    compare("learned", [100_000, 1_000_000], 1, |jobs, _| {
        let mut predictor = RefitAtOnce::default();
        Split::Temporal.apply(jobs, 0)?.score_online(&mut predictor, &mut Unwatched)?;
        Ok(predictor)
    })
}
