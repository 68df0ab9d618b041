//! A simulation in which the caller makes every decision.

use std::sync::{Mutex, MutexGuard, TryLockError};

use foresched::predict::jobs::{Job, JobId, Seconds};
use foresched::sim::policy::Manual;
use foresched::sim::{self, Machine, OwnedSimulation};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::cluster::{Cluster, startable};
use super::contender::{Estimator, estimator};
use super::replay::with_rules;
use super::schedule::Runs;
use crate::convert::options::{Options, seconds};
use crate::convert::output::{Arrays, Plain};
use crate::convert::refused;
use crate::jobs::{Jobs, placed_on, renumbered};
use crate::watch::Watch;

#[pyclass(frozen, module = "foresched._native")]
pub(crate) struct Simulation(Mutex<State>);

#[derive(Clone)]
struct State {
    simulation: OwnedSimulation<Manual, Box<dyn Estimator>>,
    /// How many jobs it has been given. Each has its row as its id.
    rows: usize,
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(jobs: Jobs, options: Options<'_>) -> PyResult<Self> {
        let settings = with_rules(jobs.settings(&options)?, &options)?;
        let jobs = numbered_from(0, &jobs, settings.machine.as_ref());
        let predictor = estimator(&options.require::<String>("estimates")?, &jobs, &options)?;
        let simulation = match jobs.is_empty() {
            true => sim::Simulation::starting_at(Seconds::ZERO, settings, Manual, predictor),
            false => {
                sim::Simulation::new(&jobs, settings, Manual, predictor).map(|it| it.into_owned())
            }
        };
        Ok(Self(Mutex::new(State { simulation: simulation.map_err(refused)?, rows: jobs.len() })))
    }

    fn copy(&self) -> PyResult<Self> {
        Ok(Self(Mutex::new(self.state()?.clone())))
    }

    /// Runs to the next moment at which a waiting job fits. Returns whether one came before
    /// `until`, and the seconds that all the jobs in the queue together waited on the way.
    fn advance(&self, py: Python<'_>, until: Option<f64>, oldest: usize) -> PyResult<(bool, f64)> {
        let until = until.map_or(Ok(Seconds::NEVER), |time| seconds("until", time))?;
        py.detach(|| {
            let (simulation, mut waited) = (&mut self.state()?.simulation, 0.0);
            loop {
                // A job joins the queue only at a decision, so its length is constant between two.
                let (since, waiting) =
                    (simulation.cluster().now(), simulation.cluster().queue_length());
                let has_decision = simulation.run_to_decision(until).map_err(refused)?;
                let cluster = simulation.cluster();
                if waiting > 0 {
                    waited += (cluster.now() - since).as_f64() * waiting as f64;
                }
                if !has_decision
                    || cluster.waiting().take(oldest).any(|job| cluster.fits(job.ticket))
                {
                    return Ok((has_decision, waited));
                }
            }
        })
    }

    fn cluster(&self, py: Python<'_>, oldest: usize) -> PyResult<Cluster> {
        Cluster::of(py, self.state()?.simulation.cluster(), oldest, row)
    }

    fn start(&self, job: i64) -> PyResult<()> {
        let simulation = &mut self.state()?.simulation;
        let ticket = startable(simulation.cluster(), job, row)?;
        simulation.start(ticket).map_err(refused)
    }

    /// Returns the number of the first of `jobs`. If one is refused, none is submitted.
    fn submit(&self, jobs: Jobs) -> PyResult<usize> {
        let state = &mut *self.state()?;
        let (first, cluster) = (state.rows, state.simulation.cluster());
        let jobs = numbered_from(first, &jobs, cluster.machine());
        let count = jobs.len();
        // Rows are checked as they are converted, and only the earliest can be in the past.
        for job in jobs {
            state.simulation.submit(job).map_err(refused)?;
            state.rows = first + count;
        }
        Ok(first)
    }

    fn cancel(&self, job: i64) -> PyResult<()> {
        let id = u64::try_from(job).map_err(|_| refused(format_args!("there is no job {job}")))?;
        self.state()?.simulation.cancel(JobId(id)).map_err(refused)
    }

    fn drain(&self, nodes: &str) -> PyResult<()> {
        self.state()?.simulation.drain(nodes).map_err(refused)
    }

    fn undrain(&self, nodes: &str) -> PyResult<()> {
        self.state()?.simulation.undrain(nodes).map_err(refused)
    }

    /// The schedule, if a copy runs to the end with no further decision.
    fn schedule<'py>(&self, options: Options<'py>) -> PyResult<(Plain, Arrays<'py>)> {
        let State { simulation, rows } = self.state()?.clone();
        let (explains, watch) = (options.or_default("explain")?, Watch::new(&options)?);
        let (metrics, runs) = watch.run(options.py(), || {
            let schedule = simulation.run(&mut watch.task("simulating")).map_err(refused)?;
            Ok((schedule.metrics(), Runs::of(&schedule, rows, row, explains)))
        })?;
        Ok((Plain::of(metrics)?, runs.into_arrays(options.py())?))
    }
}

impl Simulation {
    /// Waiting for the lock could deadlock, since its holder may be waiting for the GIL.
    fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        self.0.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                PyRuntimeError::new_err("another thread is using this simulation")
            }
            TryLockError::Poisoned(_) => PyRuntimeError::new_err("this simulation failed earlier"),
        })
    }
}

fn row(id: JobId) -> usize {
    id.0 as usize
}

/// The jobs in submit order, with `first` plus their rows as their ids.
fn numbered_from(first: usize, table: &Jobs, machine: Option<&Machine>) -> Vec<Job> {
    let ids = table.all().iter().map(|job| JobId((first + table.row(job.submission.id)) as u64));
    renumbered(placed_on(table.all().into(), machine).into_owned(), ids)
}
