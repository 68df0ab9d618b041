//! A scheduling policy of your own, stepped through one event at a time.

#![allow(clippy::print_stdout, reason = "the events are this program's result")]

use foresched::predict::jobs::{Requested, Seconds};
use foresched::sim::{Cluster, Error, Policy, Settings, Simulation, Unwatched, Workload};

/// Starts the least work that fits, unless a job has waited a day: then the machine drains for it.
struct SmallestArea;

impl Policy for SmallestArea {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        loop {
            let starving = cluster
                .waiting()
                .next()
                .filter(|job| cluster.now() - job.submission.time > Seconds::DAY);
            let fitting = cluster.waiting().filter(|job| job.procs <= cluster.free());
            match starving.or_else(|| fitting.min_by_key(|job| job.estimate * job.procs.into())) {
                Some(job) if job.procs <= cluster.free() => cluster.start(job.ticket)?,
                _ => return Ok(()),
            };
        }
    }
}

fn main() -> Result<(), Error> {
    let workload = Workload::default();
    let jobs = workload.generate()?;
    let mut simulation =
        Simulation::new(&jobs, Settings::new(workload.procs), SmallestArea, Requested)?;
    for _ in 0..6 {
        println!("{:?}", simulation.step()?);
    }
    let metrics = simulation.run(&mut Unwatched)?.metrics();
    println!(
        "mean wait {:.0} s, bounded slowdown {:.1}",
        metrics.wait.mean, metrics.bounded_slowdown
    );
    Ok(())
}
