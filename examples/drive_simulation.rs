//! A scheduler's own loop, with a simulation in place of the cluster. The loop submits the jobs,
//! makes every decision, and takes two nodes out of service for a while.

#![allow(clippy::print_stdout, reason = "the figures are this program's result")]

use foresched::predict::jobs::{LastTwo, Seconds};
use foresched::sim::policy::Manual;
use foresched::sim::site::{NodeGroup, Site};
use foresched::sim::{
    Cluster, Error, Machine, OwnedSimulation, Settings, Simulation, Ticket, Unwatched, Workload,
};

/// The shortest job that fits, unless the oldest has waited a day: then the machine empties for it.
fn choose(cluster: &Cluster<'_>) -> Option<Ticket> {
    let oldest = cluster.waiting().next()?;
    if cluster.now() - oldest.queued > Seconds::DAY {
        return cluster.fits(oldest.ticket).then_some(oldest.ticket);
    }
    let fitting = cluster.waiting().filter(|job| cluster.fits(job.ticket));
    Some(fitting.min_by_key(|job| job.estimate)?.ticket)
}

fn schedule_until(
    simulation: &mut OwnedSimulation<Manual, LastTwo>,
    until: Seconds,
) -> Result<(), Error> {
    while simulation.run_to_decision(until)? {
        while let Some(ticket) = choose(simulation.cluster()) {
            simulation.start(ticket)?;
        }
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    let machine = Machine::new(&Site::default().with_nodes(NodeGroup::new("n[1-16]", 16)))?;
    let mut simulation =
        Simulation::starting_at(Seconds::ZERO, Settings::on(machine), Manual, LastTwo::default())?;

    let jobs = Workload { jobs: 1_000, ..Workload::default() }.generate()?;
    for (number, job) in jobs.into_iter().enumerate() {
        let (id, now) = (job.submission.id, job.submission.time);
        schedule_until(&mut simulation, now)?;
        simulation.submit(job)?;
        match number {
            300 => simulation.drain("n[15-16]")?,
            400 => simulation.undrain("n[15-16]")?,
            500 => simulation.change(id, |job| job.requested_time = Some(Seconds::MINUTE))?,
            600 => simulation.cancel(id)?,
            _ => {}
        }
    }

    // A clone goes on by itself, so it can look ahead on another thread.
    let mut ahead = simulation.clone();
    let look_ahead = std::thread::spawn(move || {
        schedule_until(&mut ahead, Seconds::NEVER)?;
        Ok::<_, Error>(ahead.cluster().now())
    });
    let left = look_ahead.join().expect("it does not panic")? - simulation.cluster().now();
    println!("with no more jobs, the machine is empty in {:.0} h", left.as_f64() / 3_600.0);

    schedule_until(&mut simulation, Seconds::NEVER)?;
    let metrics = simulation.run(&mut Unwatched)?.metrics();
    println!("{} jobs ran, with a mean wait of {:.0} s", metrics.jobs, metrics.wait.mean);
    assert_eq!(metrics.jobs, 999);
    Ok(())
}
