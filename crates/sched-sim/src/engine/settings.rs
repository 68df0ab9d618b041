use std::sync::Arc;

use predict_core::RuntimePredictor;
use predict_core::jobs::{Outcome, Seconds};

use super::ActiveJob;
use crate::active::whole_seconds;
use crate::correction::{Correction, Stepped};
use crate::{Fate, Machine};

/// The machine, and the rules that hold under every policy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The machine's processors. A job that needs more is rejected.
    pub procs: u32,
    /// Its nodes, whose CPUs then stand for `procs`. With none it is one pool of processors.
    pub machine: Option<Machine>,
    /// Lets a job run past its request. By default it is killed there.
    pub overrun: bool,
    /// Kills a job at its forecast too, to show what that would cost. By default none does.
    pub hard_limit: Option<HardLimit>,
    /// How an outlived estimate is replaced. The default is [`Stepped`].
    pub correction: Arc<dyn Correction>,
}

/// The figure of a forecast that is enforced as a time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HardLimit {
    /// The median.
    Median,
    /// The upper bound; a point forecast's only figure.
    Upper,
}

impl Settings {
    /// The default rules on a pool of `procs` processors.
    pub fn new(procs: u32) -> Self {
        Self {
            procs,
            machine: None,
            overrun: false,
            hard_limit: None,
            correction: Arc::new(Stepped),
        }
    }

    /// The default rules on a machine of nodes.
    pub fn on(machine: Machine) -> Self {
        Self { procs: machine.procs(), machine: Some(machine), ..Self::new(1) }
    }

    /// Sets the rule for outlived estimates.
    #[must_use]
    pub fn with_correction(mut self, correction: impl Correction + 'static) -> Self {
        self.correction = Arc::new(correction);
        self
    }

    /// Gives a running job that has outlived its estimate a longer one.
    #[inline]
    pub(super) fn correct(&self, job: &mut ActiveJob<'_>, predictor: &dyn RuntimePredictor) {
        if job.estimate == job.limit {
            job.limit = job.limit * 2;
        }
        let proposed = self.correction.correct(job, predictor);
        job.estimate = if proposed > job.estimate { proposed.min(job.limit) } else { job.limit };
        job.corrections = job.corrections.saturating_add(1);
    }

    /// Lowers the limit of a new job to any hard limit, and says how long it will run and why.
    #[inline]
    pub(super) fn admit(&self, job: &mut ActiveJob<'_>, logged: &Outcome) -> (Seconds, Fate) {
        let mut end = (logged.runtime, Fate::Finished);
        if let Some(request) =
            job.submission.limit().filter(|&limit| limit < end.0 && !self.overrun)
        {
            end = (request, Fate::KilledAtRequest);
        }
        if let (Some(figure), Some(forecast)) = (self.hard_limit, job.forecast) {
            let upper = forecast.upper().filter(|_| figure == HardLimit::Upper);
            let hard_limit = whole_seconds(upper.unwrap_or(forecast.median()));
            job.limit = job.limit.min(hard_limit);
            if hard_limit < end.0 {
                end = (hard_limit, Fate::KilledAtForecast);
            }
        }
        end
    }
}
