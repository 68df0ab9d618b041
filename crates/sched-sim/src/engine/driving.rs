//! What a caller can do to a simulation while it runs.

use predict_core::RuntimePredictor;
use predict_core::jobs::{Job, JobId, Seconds, Submission};

use super::{Simulation, Ticket};
use crate::{Error, Placement, Policy};

impl<P: Policy, R: RuntimePredictor> Simulation<'_, P, R> {
    /// Adds a job, which arrives at the time of its submission: now or later. Its outcome says how
    /// long it will run, and stays hidden from the policy and the predictor until it ends.
    ///
    /// A job that can never run is rejected when it arrives, as in a log. A job that it depends on
    /// must be known by then, or is taken to have succeeded. The cost grows with the number of jobs
    /// that are to arrive after it.
    ///
    /// # Errors
    /// A time in the past, the id of a job that has not ended, and those of [`new`](Self::new).
    pub fn submit(&mut self, job: Job) -> Result<(), Error> {
        self.cluster.with_dependent_mut(|store, cluster| self.engine.add(store, cluster, job))
    }

    /// Cancels a job now, and with it those that needed it to succeed.
    ///
    /// A job that has run ends as [`Fate::Cancelled`](crate::Fate::Cancelled), and one that has not
    /// is listed as [`Rejection::Cancelled`](crate::Rejection::Cancelled). A job that has not yet
    /// arrived is dropped.
    ///
    /// # Errors
    /// [`Error::NoSuchJob`] if it is not known, or has ended.
    pub fn cancel(&mut self, id: JobId) -> Result<(), Error> {
        self.with(|engine, cluster| engine.cancel(cluster, id))
    }

    /// Changes a job's request, as `scontrol update` does.
    ///
    /// Until a job starts, all may change but its id and the time of its submission. It gets a new
    /// forecast, and keeps its place in the queue unless it must now wait for a time or a job. To
    /// hold it, make it eligible at [`Seconds::NEVER`]. Of a running job only the time limit may
    /// change, and a limit that it has already passed ends it now.
    ///
    /// ```
    /// # use predict_core::jobs::{Requested, Seconds};
    /// # use sched_sim::{policy::Backfilling, Settings, Simulation, Workload};
    /// # let jobs = Workload { jobs: 10, ..Workload::default() }.generate()?;
    /// # let mut simulation = Simulation::new(&jobs, Settings::new(256), Backfilling::easy(), Requested)?;
    /// # let id = jobs[0].submission.id;
    /// simulation.change(id, |job| job.requested_time = Some(Seconds::HOUR))?;
    /// # Ok::<(), sched_sim::Error>(())
    /// ```
    ///
    /// # Errors
    /// A job that is not known, has ended or is suspended; a change that is not allowed; and one
    /// after which the job could never run.
    pub fn change(&mut self, id: JobId, edit: impl FnOnce(&mut Submission)) -> Result<(), Error> {
        self.cluster
            .with_dependent_mut(|store, cluster| self.engine.change(store, cluster, id, edit))
    }

    /// Starts no more jobs on the nodes of a host list such as `c[1-4]`, until they are
    /// [undrained](Self::undrain). Jobs that are running there finish, and jobs that need them wait.
    ///
    /// # Errors
    /// A node that is not known, and [`Error::NoMachine`] on a pool.
    pub fn drain(&mut self, nodes: &str) -> Result<(), Error> {
        self.with(|engine, cluster| engine.set_drained(cluster, nodes, true))
    }

    /// Undoes [`drain`](Self::drain) for the nodes of a host list. The site's own outages stay.
    ///
    /// # Errors
    /// Those of [`drain`](Self::drain).
    pub fn undrain(&mut self, nodes: &str) -> Result<(), Error> {
        self.with(|engine, cluster| engine.set_drained(cluster, nodes, false))
    }

    /// Runs to the next decision: a moment at which jobs wait and the policy is about to make a
    /// pass. Returns `false`, as [`run_until`](Self::run_until) ends, if none comes before `until`.
    ///
    /// Look at the [`cluster`](Self::cluster) and [`start`](Self::start) any jobs. To pass, start
    /// none. The policy has its turn when the simulation goes on; with
    /// [`Manual`](crate::policy::Manual) every decision is yours.
    ///
    /// ```
    /// use predict_core::jobs::{Requested, Seconds};
    /// use sched_sim::policy::Manual;
    /// use sched_sim::{Cluster, Settings, Simulation, Unwatched, Workload};
    ///
    /// let first_that_fits = |cluster: &Cluster<'_>| {
    ///     cluster.waiting().map(|job| job.ticket).find(|&ticket| cluster.fits(ticket))
    /// };
    /// let jobs = Workload { jobs: 200, ..Workload::default() }.generate()?;
    /// let mut simulation = Simulation::new(&jobs, Settings::new(256), Manual, Requested)?;
    /// while simulation.run_to_decision(Seconds::NEVER)? {
    ///     while let Some(ticket) = first_that_fits(simulation.cluster()) {
    ///         simulation.start(ticket)?;
    ///     }
    /// }
    /// assert_eq!(simulation.run(&mut Unwatched)?.metrics().jobs, 200);
    /// # Ok::<(), sched_sim::Error>(())
    /// ```
    ///
    /// # Errors
    /// Whatever the policy returns.
    pub fn run_to_decision(&mut self, until: Seconds) -> Result<bool, Error> {
        self.with(|engine, cluster| engine.run_to_decision(cluster, until))
    }

    /// Starts a waiting job now, whatever the policy had planned.
    ///
    /// # Errors
    /// Those of [`Cluster::start`](crate::Cluster::start).
    pub fn start(&mut self, ticket: Ticket) -> Result<(), Error> {
        self.with(|engine, cluster| engine.start(cluster, ticket, None))
    }

    /// Starts a waiting job now on the nodes of your choice.
    ///
    /// # Errors
    /// Those of [`Cluster::start_on`](crate::Cluster::start_on).
    pub fn start_on(&mut self, ticket: Ticket, placement: Placement) -> Result<(), Error> {
        self.with(|engine, cluster| engine.start(cluster, ticket, Some(placement)))
    }
}
