use predict_core::jobs::{Forecast, Job, Outcome, Seconds, Submission, Wait, WaitPredictor};
use predict_core::{Progress, RuntimePredictor, Unwatched};

use super::{Learned, LearnedParams, Refit, RefitTask};
use crate::Error;
use crate::evaluate::replay;

/// A predictor that hands its refits to the caller.
pub trait Refittable: RuntimePredictor {
    /// A refit, if one is due.
    fn take_refit_task(&mut self) -> Option<RefitTask>;

    /// Forecasts with what `refit` learned from now on.
    fn install(&mut self, refit: Refit);
}

/// A predictor that runs each refit as soon as it is due, inside `on_finish`.
///
/// That makes it deterministic, as evaluation and simulation need. A live scheduler would stall.
#[derive(Clone, Debug)]
pub struct RefitAtOnce<P = Learned>(pub P);

impl Default for RefitAtOnce {
    fn default() -> Self {
        Self(Learned::default())
    }
}

impl Refittable for Learned {
    fn take_refit_task(&mut self) -> Option<RefitTask> {
        self.take_refit_task()
    }

    fn install(&mut self, refit: Refit) {
        self.install(refit);
    }
}

impl Learned {
    /// A predictor that has lived through `jobs`, which must be in submit order, and has been
    /// refitted after the last. Progress is counted in jobs.
    ///
    /// # Errors
    /// A parameter out of range, jobs out of order, or a cancellation.
    pub fn train(
        params: LearnedParams,
        jobs: &[Job],
        progress: &mut dyn Progress,
    ) -> Result<Self, Error> {
        let mut trained = RefitAtOnce(Self::new(params)?);
        replay(jobs, &mut trained, progress)?;
        let RefitAtOnce(mut predictor) = trained;
        if let Some(task) = predictor.refit_task() {
            predictor.install(task.run(&mut |_, _| progress.report(jobs.len(), jobs.len()))?);
        }
        Ok(predictor)
    }
}

impl<P: Refittable + WaitPredictor> WaitPredictor for RefitAtOnce<P> {
    fn wait(&self, job: &Submission, now: Seconds) -> Wait {
        self.0.wait(job, now)
    }
}

impl<P: Refittable> RuntimePredictor for RefitAtOnce<P> {
    fn forecast(&self, job: &Submission) -> Option<Forecast> {
        self.0.forecast(job)
    }

    fn on_submit(&mut self, job: &Submission) -> Option<Forecast> {
        self.0.on_submit(job)
    }

    fn on_start(&mut self, job: &Submission, now: Seconds) {
        self.0.on_start(job, now);
    }

    fn on_finish(&mut self, job: &Submission, outcome: &Outcome, now: Seconds) {
        self.0.on_finish(job, outcome, now);
        while let Some(Ok(refit)) = self.0.take_refit_task().map(|task| task.run(&mut Unwatched)) {
            self.0.install(refit);
        }
    }

    fn on_withdraw(&mut self, job: &Submission, now: Seconds) {
        self.0.on_withdraw(job, now);
    }

    fn refresh(&self, job: &Submission, now: Seconds) -> Option<Forecast> {
        self.0.refresh(job, now)
    }

    fn revise(&self, job: &Submission, age: Seconds) -> Option<Forecast> {
        self.0.revise(job, age)
    }
}
