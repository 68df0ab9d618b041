//! A runtime predictor of your own, scored beside the built-in ones.

#![allow(clippy::print_stdout, reason = "the table is this program's result")]

use std::collections::HashMap;

use foresched::predict::RuntimePredictor;
use foresched::predict::jobs::{Forecast, Label, LastTwo, Outcome, Requested, Seconds, Submission};
use foresched::runtime::Unwatched;
use foresched::runtime::evaluate::Split;
use foresched::sim::Workload;

/// Expects a job to use as much of its request as the last run of its program did.
#[derive(Default)]
struct SameShare(HashMap<Option<Label>, f64>);

impl RuntimePredictor for SameShare {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        let share = self.0.get(&job.executable).unwrap_or(&0.5);
        Forecast::point(share * job.limit()?.as_f64())
    }

    fn on_finish(&mut self, job: &Submission, outcome: &Outcome, _now: Seconds) {
        if let Some(request) = job.limit() {
            self.0.insert(job.executable, outcome.runtime.as_f64() / request.as_f64());
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let jobs = Workload::default().generate()?;
    let partition = Split::Temporal.apply(&jobs, 0)?;
    let predictors: [(&str, &mut dyn RuntimePredictor); 3] = [
        ("requested", &mut Requested),
        ("last-two", &mut LastTwo::default()),
        ("same share", &mut SameShare::default()),
    ];
    for (name, predictor) in predictors {
        let scores = partition.score_online(predictor, &mut Unwatched)?.scores();
        println!("{name:10}  MAE {:6.0} s  LogMAE {:.2}", scores.mae, scores.log_mae);
    }
    Ok(())
}
