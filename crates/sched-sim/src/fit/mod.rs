//! Working out a [`Site`](crate::site::Site) from a job log, and judging how well it matches.
//!
//! The log itself shows the machine's size and partitions, its outages, its lasting changes of size
//! and the ceilings on users and queues. The kind of priority, the number of reservations and the
//! usable share of the machine are then chosen by simulating a few dozen descriptions.
//!
//! ```
//! use sched_sim::fit::Fit;
//! use sched_sim::workload::Demonstration;
//! use sched_sim::Unwatched;
//!
//! let log = Demonstration::new(3_000, 0)?;
//! let fitted = Fit::default().with_names(&|label| log.name(label)).run(&log.jobs, &mut Unwatched)?;
//! assert_eq!(fitted.machine.site().partitions.len(), 2);
//! assert!(fitted.agreement.is_some_and(|agreement| agreement.is_close()));
//! # Ok::<(), sched_sim::Error>(())
//! ```

mod agreement;
mod eras;
mod limits;
mod outages;
mod pools;
mod rivals;
mod rules;
mod search;
mod trust;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use predict_core::Progress;
use predict_core::jobs::{Job, Label, Requested, Seconds, submission_period};

pub use self::agreement::{Agreement, Waits};
use self::limits::Evidence;
pub use self::pools::pools_grown_in_gpus_alone;
pub use self::rivals::Rival;
use self::search::Search;
pub use self::trust::{Obstacle, Suspect};
use crate::policy::SitePolicy;
use crate::{Error, Feedback, Machine, Schedule, Settings, Simulation, infer_requests};

/// With a mean wait under this many seconds, a log shows nothing of how its queue is run.
const HARDLY_WAITING: f64 = 10.0;

type Names<'a> = &'a (dyn Fn(Label) -> Option<String> + Sync);

/// What is known of a site beside its log.
#[derive(Clone, Copy, Default)]
pub struct Fit<'a> {
    names: Option<Names<'a>>,
    configured: Option<&'a Machine>,
    procs: Option<u32>,
    stated_procs: Option<u32>,
    has_feedback: bool,
}

/// A site that was fitted to a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// Its [`site`](Machine::site) is the description.
    pub machine: Machine,
    /// How it does on the jobs that it was fitted to; `None` if those hardly waited, or their waits
    /// are not logged, so that nothing was simulated.
    pub agreement: Option<Agreement>,
    /// Sites with other priorities that explain the log about as well. There are none
    /// where a configuration gave the priorities.
    pub rivals: Vec<Rival>,
}

/// The jobs that are being fitted to.
struct Log<'a> {
    jobs: &'a [Job],
    period: Range<Seconds>,
    /// Whether most jobs have a logged start.
    has_waits: bool,
    names: Option<Names<'a>>,
}

impl Log<'_> {
    /// A name that a description can spell.
    fn name(&self, label: Label) -> Option<String> {
        self.names?(label).filter(|name| name.len() <= 100 && Label::new(name) == label)
    }
}

impl<'a> Fit<'a> {
    /// Gives the names of queues, users and accounts. Without them a description can have no
    /// partitions and no limits.
    #[must_use]
    pub fn with_names(self, names: &'a (dyn Fn(Label) -> Option<String> + Sync)) -> Self {
        Self { names: Some(names), ..self }
    }

    /// Starts from the site's configuration, and adds only what that cannot say, where it helps.
    #[must_use]
    pub fn with_configuration(self, machine: &'a Machine) -> Self {
        Self { configured: Some(machine), ..self }
    }

    /// Makes the machine one pool of this many CPUs throughout.
    #[must_use]
    pub fn with_procs(self, procs: u32) -> Self {
        Self { procs: Some(procs), ..self }
    }

    /// Gives the size that the log's header states. The log's waits, if it has them, count for more.
    #[must_use]
    pub fn with_stated_procs(self, procs: u32) -> Self {
        Self { stated_procs: Some(procs), ..self }
    }

    /// Fits with users who wait for their results. Replay the site with [`Feedback`] too.
    #[must_use]
    pub fn with_feedback(self) -> Self {
        Self { has_feedback: true, ..self }
    }

    /// Whether it starts from a configuration, so that the priorities are known and not guessed.
    pub fn has_configuration(&self) -> bool {
        self.configured.is_some()
    }

    /// Why a site from this fit can give no verdict on `jobs`, given how its own policy did on them.
    ///
    /// # Errors
    /// Those of [`Simulation::new`].
    pub fn obstacle(
        &self,
        jobs: &[Job],
        machine: &Machine,
        agreement: &Agreement,
    ) -> Result<Option<Obstacle>, Error> {
        match Obstacle::of(jobs, agreement) {
            None if self.procs.is_some() => Obstacle::of_given_size(jobs, machine),
            found => Ok(found),
        }
    }

    /// Fits a site to `jobs`, which are in submit order. Replay them on it after [`infer_requests`].
    /// Progress is counted in simulations.
    ///
    /// # Errors
    /// No jobs, those of [`Simulation::new`](crate::Simulation::new), and a cancellation.
    pub fn run(&self, jobs: &[Job], progress: &mut dyn Progress) -> Result<Fitted, Error> {
        Ok(self.search(jobs, false, progress)?.0)
    }

    /// As [`run`](Self::run), and keeps the fitted site's own schedule of the jobs, which saves
    /// replaying them. There is none if nothing was simulated, or only with feedback.
    ///
    /// # Errors
    /// Those of [`run`](Self::run).
    pub fn run_and_keep_schedule<'log>(
        &self,
        jobs: &'log [Job],
        progress: &mut dyn Progress,
    ) -> Result<(Fitted, Option<Schedule<'log>>), Error> {
        self.search(jobs, !self.has_feedback, progress)
    }

    fn search<'log>(
        &self,
        jobs: &'log [Job],
        keeps_schedule: bool,
        progress: &mut dyn Progress,
    ) -> Result<(Fitted, Option<Schedule<'log>>), Error> {
        let Some(period) = submission_period(jobs) else {
            return Err(Error::Parameter {
                name: "the number of jobs",
                expected: "at least 1",
                found: 0.0,
            });
        };
        progress.report(0, TRIALS.end)?;
        let waits = || jobs.iter().filter_map(|job| Some(job.eligible_wait()?.as_f64()));
        let has_waits = 2 * waits().count() > jobs.len();
        let mean_wait = waits().sum::<f64>() / waits().count().max(1) as f64;
        let log = Log { jobs, period, has_waits, names: self.names };
        let shows_rules = has_waits && mean_wait >= HARDLY_WAITING;
        let machine = match self.configured {
            Some(machine) => machine.clone(),
            None => {
                let mut site = pools::describe(&log, self.procs, self.stated_procs);
                rules::set_usual(&mut site, mean_wait);
                if shows_rules {
                    site.priority.max_age = rules::max_age(waits().fold(0.0, f64::max));
                }
                Machine::new(&site)?
            }
        };
        if !shows_rules {
            return Ok((Fitted { machine, agreement: None, rivals: Vec::new() }, None));
        }

        let replayed = replayable(jobs, &machine);
        let pools = pools::of_machine(&replayed, &machine);
        let can_grow = self.configured.is_none() && self.procs.is_none();
        let budget = (TRIAL_JOBS / jobs.len()).clamp(TRIALS.start, TRIALS.end);
        let budget = if self.configured.is_some() { TRIALS.start } else { budget };
        let mut search =
            Search::new(&replayed, &pools, if can_grow { 1.2 } else { 1.0 }, budget, progress);
        (search.has_feedback, search.keeps_schedule) = (self.has_feedback, keeps_schedule);
        let (mut site, outages) = (machine.site().clone(), outages::outages(&log, &pools));
        let evidence = Evidence::new(&log, &pools, &machine, &outages);
        if self.configured.is_some() {
            search.begin(&site)?;
            rules::complete(&mut search, &log, &pools, &machine, outages, &evidence)?;
        } else {
            site.outages = outages;
            let first = search.begin(&site)?;
            search.calibrate(first, 4)?;
            rules::choose(&mut search, &evidence)?;
        }
        let rivals =
            if self.configured.is_some() { Vec::new() } else { rivals::find(&mut search)? };
        let best = search.best.as_ref().map(|best| (search.finished(best), best.agreement.clone()));
        let (site, agreement) = best.unzip();
        let machine = site.map_or(Ok(machine.clone()), |site| Machine::new(&site))?;
        let schedule = search.best_schedule.map(|schedule| schedule.holding(replayed.clone()));
        Ok((Fitted { machine, agreement, rivals }, schedule))
    }

    /// Fits a site to the jobs of the first half of the log's time, and says how it does on those of
    /// the second. It knows nothing of the outages, queues and sizes that came later. `None` if the
    /// jobs were all submitted at once.
    ///
    /// # Errors
    /// Those of [`run`](Self::run).
    pub fn hold_out(
        &self,
        jobs: &[Job],
        progress: &mut dyn Progress,
    ) -> Result<Option<Agreement>, Error> {
        let period = submission_period(jobs).unwrap_or_default();
        let middle =
            period.start + Seconds::from_millis((period.end - period.start).as_millis() / 2);
        let earlier = &jobs[..jobs.partition_point(|job| job.submission.time < middle)];
        if earlier.is_empty() {
            return Ok(None);
        }
        let machine = self.run(earlier, progress)?.machine;
        let jobs = replayable(jobs, &machine);
        let (settings, policy) = (Settings::on(machine), SitePolicy::default());
        let schedule = match self.has_feedback {
            true => Feedback::new(&jobs, settings, policy, Requested)?.run(progress)?,
            false => Simulation::new(&jobs, settings, policy, Requested)?.run(progress)?,
        };
        Ok(Some(Agreement::since(&schedule, middle)))
    }
}

/// How many simulations a fit may take: as many as hold this many jobs in all, within a range.
const TRIAL_JOBS: usize = 5_000_000;
const TRIALS: Range<usize> = 16..48;

/// The jobs, with the requests that [`infer_requests`] gives them.
fn replayable<'a>(jobs: &'a [Job], machine: &Machine) -> crate::log::Log<'a> {
    if jobs.iter().all(|job| job.outcome.allocated().is_none() && job.outcome.ran_on.is_none()) {
        return crate::log::Log::Borrowed(jobs);
    }
    let mut jobs: Arc<[Job]> = jobs.into();
    infer_requests(Arc::make_mut(&mut jobs), machine);
    crate::log::Log::Owned(jobs)
}

impl fmt::Debug for Fit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fit").field("procs", &self.procs).finish_non_exhaustive()
    }
}
