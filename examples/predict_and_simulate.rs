//! What are forecasts worth? The learned predictor inside the simulator, over perturbed runs.

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use std::num::NonZeroUsize;

use predict_core::RuntimePredictor;
use predict_core::jobs::Requested;
use runtime_ml::learned::RefitAtOnce;
use sched_sim::metrics::{Interval, compare};
use sched_sim::policy::Backfilling;
use sched_sim::{Settings, Simulation, Unwatched, Workload};

type Contender = (&'static str, fn() -> Backfilling, fn() -> Box<dyn RuntimePredictor>);

const CONTENDERS: [Contender; 3] = [
    ("EASY, requests", Backfilling::easy, || Box::new(Requested)),
    ("EASY, forecasts", Backfilling::easy, || Box::new(RefitAtOnce::default())),
    ("predictive, forecasts", Backfilling::predictive, || Box::new(RefitAtOnce::default())),
];

fn main() -> anyhow::Result<()> {
    let workload = Workload { jobs: 4_000, ..Workload::default() };
    let repeats = NonZeroUsize::try_from(3)?;
    let slowdowns = compare(
        &workload.generate()?,
        &CONTENDERS,
        repeats,
        0,
        |(_, policy, predictor), _, jobs| {
            let simulation =
                Simulation::new(jobs, Settings::new(workload.procs), policy(), predictor())?;
            anyhow::Ok(simulation.run(&mut Unwatched)?.metrics().bounded_slowdown)
        },
    )?;
    for ((name, ..), runs) in CONTENDERS.iter().zip(slowdowns) {
        let Interval { mean, margin } = Interval::of(runs);
        println!("{name:22} bounded slowdown {mean:5.1} ± {:.1}", margin.unwrap_or(0.0));
    }
    Ok(())
}
