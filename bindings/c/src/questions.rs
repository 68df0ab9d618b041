//! What a predictor can be asked of times. No question changes it.

use std::ffi::c_char;

use predict_core::RuntimePredictor;

use crate::forecast::{Forecast, Wanted};
use crate::job::Job;
use crate::pointers::{Growable, Output, seconds, text};
use crate::predictor::Predictor;
use crate::status::{Status, guard};

/// How long a waiting or running job will run in all, given that it has not ended at `time`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_runtime_of(
    predictor: Option<&Predictor>,
    id: *const c_char,
    time: f64,
    forecast: *mut Forecast,
) -> Status {
    guard(|| {
        let live = &Predictor::model(predictor)?.live;
        // SAFETY: the header's rules cover the text and the struct.
        let (id, wanted) = unsafe { (text(id, "id")?, Wanted::new(forecast)?) };
        wanted.give_runtime(live.revise(id, seconds(time, "time")?)?);
        Ok(())
    })
}

/// How long `job` would run if it were submitted at its time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_runtime_if_submitted(
    predictor: Option<&Predictor>,
    job: *const Job,
    forecast: *mut Forecast,
) -> Status {
    guard(|| {
        let model = Predictor::model(predictor)?;
        // SAFETY: the header's rules cover both structs.
        let (job, wanted) = unsafe { (Job::submission(job, model, None)?, Wanted::new(forecast)?) };
        wanted.give_runtime(model.live.predictor().forecast(&job));
        Ok(())
    })
}

/// How long a job has still to wait at `time`, which is 0 once it runs, or why that cannot be said.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_wait_of(
    predictor: Option<&Predictor>,
    id: *const c_char,
    time: f64,
    forecast: *mut Forecast,
) -> Status {
    guard(|| {
        let live = &Predictor::model(predictor)?.live;
        // SAFETY: the header's rules cover the text and the struct.
        let (id, wanted) = unsafe { (text(id, "id")?, Wanted::new(forecast)?) };
        wanted.give(live.wait(id, seconds(time, "time")?)?);
        Ok(())
    })
}

/// How long `job` would wait if it were submitted at its time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_wait_if_submitted(
    predictor: Option<&Predictor>,
    job: *const Job,
    forecast: *mut Forecast,
) -> Status {
    guard(|| {
        let model = Predictor::model(predictor)?;
        // SAFETY: the header's rules cover both structs.
        let (job, wanted) = unsafe { (Job::submission(job, model, None)?, Wanted::new(forecast)?) };
        wanted.give(model.live.wait_if_submitted(&job));
        Ok(())
    })
}

/// What a predictor has seen, and how right it was. A score of no jobs is NaN.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// `sizeof(foresched_tally)`.
    pub size: usize,
    /// The jobs that wait now.
    pub waiting: u64,
    /// The jobs that run now.
    pub running: u64,
    /// The jobs that have been learned from.
    pub finished: u64,
    /// The jobs that were given up, since their ends never came.
    pub forgotten: u64,
    /// The events that were dated over a week ahead.
    pub far_ahead: u64,
    /// The events that were dated over a day late.
    pub far_behind: u64,
    /// The longest that a job waited before it started.
    pub longest_wait: f64,
    /// The geometric mean of the factors by which the medians of runtimes missed.
    pub runtime_factor: f64,
    /// The share of the runtimes that were within their bounds.
    pub runtimes_covered: f64,
    /// The same factor for waits.
    pub wait_factor: f64,
    /// The same share for waits.
    pub waits_covered: f64,
}

// SAFETY: it begins with its size, and has only numbers.
unsafe impl Growable for Tally {}

/// Fills in `tally`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_tally_of(
    predictor: Option<&Predictor>,
    tally: *mut Tally,
) -> Status {
    guard(|| {
        let live = &Predictor::model(predictor)?.live;
        // SAFETY: the header's rules cover the struct.
        let (mut output, tally) = (unsafe { Output::new(tally, "tally") }?, live.tally());
        output.value = Tally {
            size: output.value.size,
            waiting: (live.active_jobs() - live.running_jobs()) as u64,
            running: live.running_jobs() as u64,
            finished: tally.finished,
            forgotten: tally.forgotten,
            far_ahead: tally.far_ahead,
            far_behind: tally.far_behind,
            longest_wait: tally.longest_wait.as_f64(),
            runtime_factor: tally.runtimes.mean_factor().unwrap_or(f64::NAN),
            runtimes_covered: tally.runtimes.coverage().unwrap_or(f64::NAN),
            wait_factor: tally.waits.mean_factor().unwrap_or(f64::NAN),
            waits_covered: tally.waits.coverage().unwrap_or(f64::NAN),
        };
        output.write();
        Ok(())
    })
}
