//! The cluster as a policy that is written in Python sees it, and that policy.

use foresched::predict::jobs::JobId;
use foresched::sim::{self, ActiveJob, Policy, Ticket};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};

use crate::convert::output::{Arrays, seconds_or_infinity};
use crate::convert::refused;
use crate::jobs::Jobs;
use crate::watch::Watch;

/// A copy of the machine's state at one moment. No true runtime is in it.
#[pyclass(frozen, get_all, module = "foresched")]
pub(crate) struct Cluster {
    /// The time on the jobs' clock.
    now: f64,
    /// The machine's processors.
    procs: u32,
    /// The processors that no job holds.
    free: u32,
    /// How many jobs wait.
    queue_length: usize,
    /// The waiting jobs, the oldest first: `job`, `queued`, `procs`, `estimate`, `limit`, `user`
    /// and `fits`. `job` is the row in the table of jobs, and `user` a hash of the user's name.
    waiting: Py<PyDict>,
    /// The running jobs: `job`, `start`, `procs`, `expected_end` and `latest_end`.
    running: Py<PyDict>,
}

impl Cluster {
    /// With at most `most` of the waiting jobs.
    pub(super) fn of(
        py: Python<'_>,
        cluster: &sim::Cluster<'_>,
        most: usize,
        row: impl Fn(JobId) -> usize,
    ) -> PyResult<Self> {
        let number = |job: &&ActiveJob<'_>| row(job.submission.id) as i64;
        let (jobs, waiting) = (Vec::from_iter(cluster.waiting().take(most)), Arrays::new(py));
        waiting.add("job", jobs.iter().map(number))?;
        waiting.add("queued", jobs.iter().map(|job| job.queued.as_f64()))?;
        waiting.add("procs", jobs.iter().map(|job| i64::from(job.procs)))?;
        waiting.add("estimate", jobs.iter().map(|job| seconds_or_infinity(job.estimate)))?;
        waiting.add("limit", jobs.iter().map(|job| seconds_or_infinity(job.limit)))?;
        waiting.add("user", jobs.iter().map(|job| job.submission.user.map_or(0, |it| it.get())))?;
        waiting.add("fits", jobs.iter().map(|job| cluster.fits(job.ticket)))?;

        let (jobs, running) = (Vec::from_iter(cluster.running()), Arrays::new(py));
        running.add("job", jobs.iter().map(number))?;
        running.add_optional("start", jobs.iter().map(|job| Some(job.started?.as_f64())))?;
        running.add("procs", jobs.iter().map(|job| i64::from(job.procs)))?;
        running
            .add("expected_end", jobs.iter().map(|job| seconds_or_infinity(job.expected_end())))?;
        running.add("latest_end", jobs.iter().map(|job| seconds_or_infinity(job.latest_end())))?;
        Ok(Self {
            now: cluster.now().as_f64(),
            procs: cluster.procs(),
            free: cluster.free(),
            queue_length: cluster.queue_length(),
            waiting: waiting.0.unbind(),
            running: running.0.unbind(),
        })
    }
}

/// The ticket of the waiting job in row `wanted`, if it can start now.
pub(super) fn startable(
    cluster: &sim::Cluster<'_>,
    wanted: i64,
    row: impl Fn(JobId) -> usize,
) -> PyResult<Ticket> {
    let now = cluster.now();
    match cluster.waiting().find(|job| row(job.submission.id) as i64 == wanted) {
        Some(job) if cluster.fits(job.ticket) => Ok(job.ticket),
        Some(job) => Err(refused(format_args!(
            "at {now} s job {wanted} does not fit: it needs {} processors, and {} are free",
            job.procs,
            cluster.free()
        ))),
        None => Err(refused(format_args!("at {now} s job {wanted} is not waiting"))),
    }
}

pub(super) struct PythonPolicy {
    /// `None` if making it raised an exception.
    pub(super) function: Option<Py<PyAny>>,
    pub(super) table: Jobs,
    pub(super) watch: Watch,
}

impl PythonPolicy {
    fn choose(&self, py: Python<'_>, cluster: &sim::Cluster<'_>) -> PyResult<Option<Ticket>> {
        let Some(function) = &self.function else { return Ok(None) };
        let row = |id| self.table.row(id);
        let answer = function.bind(py).call1((Cluster::of(py, cluster, usize::MAX, row)?,))?;
        // False is an int too, and would start job 0.
        let wanted = answer.extract::<Option<i64>>().ok();
        let wanted = wanted.filter(|_| !answer.is_instance_of::<PyBool>()).ok_or_else(|| {
            let expected = "one of cluster.waiting['job'], or None";
            PyTypeError::new_err(format!("a policy must return {expected}, and not {answer:?}"))
        })?;
        wanted.map(|wanted| startable(cluster, wanted, row)).transpose()
    }
}

impl Policy for PythonPolicy {
    fn schedule(&mut self, cluster: &mut sim::Cluster<'_>) -> Result<(), sim::Error> {
        while cluster.waiting().any(|job| cluster.fits(job.ticket))
            && let Some(ticket) = self.watch.call(|py| self.choose(py, cluster))?
        {
            cluster.start(ticket)?;
        }
        Ok(())
    }
}
