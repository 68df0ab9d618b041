//! What are forecasts worth? The learned predictor inside the simulator, over perturbed runs.

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use foresched::planner::Unwatched;
use foresched::planner::compare::{Contender, Estimates, PolicyChoice, Replay};
use foresched::sim::metrics::Interval;
use foresched::sim::{Settings, Workload};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let workload = Workload { jobs: 4_000, ..Workload::default() };
    let easy_with_forecasts = Contender::new(PolicyChoice::Easy, Estimates::Learned);
    let contenders = [Contender::EASY, easy_with_forecasts, Contender::PREDICTIVE];

    let replay = Replay::new(Settings::new(workload.procs)).with_repeats(3.try_into()?);
    for result in replay.compare(&workload.generate()?, &contenders, &Unwatched)?.results {
        let Interval { mean, margin } = result.over_repeats.bounded_slowdown;
        println!(
            "{:20} bounded slowdown {mean:5.1} ± {:.1}",
            result.contender,
            margin.unwrap_or(0.0)
        );
    }
    Ok(())
}
