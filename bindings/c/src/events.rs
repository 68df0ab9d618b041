//! What a scheduler tells a predictor. No event fits a model.

use std::ffi::c_char;

use predict_core::jobs::Seconds;

use crate::forecast::{Forecast, Wanted};
use crate::job::Job;
use crate::outcome::Outcome;
use crate::pointers::{Growable, seconds, text};
use crate::predictor::{Model, Predictor};
use crate::status::{Result, Status, guard};

/// Runs an event about the job `id`.
///
/// # Safety
/// `id` follows the header's rules.
unsafe fn event(
    predictor: Option<&mut Predictor>,
    id: *const c_char,
    apply: impl FnOnce(&mut Model, &str) -> Result<()>,
) -> Status {
    // SAFETY: the caller vouches for the text.
    guard(|| Predictor::change(predictor, |model| apply(model, unsafe { text(id, "id") }?)))
}

/// A job joined the queue. Its `id` has 1 to 256 bytes, and can be used again once it has ended.
/// Its runtime's forecast is put in `runtime`, unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_submit(
    predictor: Option<&mut Predictor>,
    id: *const c_char,
    job: *const Job,
    runtime: *mut Forecast,
) -> Status {
    // SAFETY: the header's rules cover the text and both structs.
    unsafe {
        event(predictor, id, |model, id| {
            let wanted = (!runtime.is_null()).then(|| Wanted::new(runtime)).transpose()?;
            let job = Job::submission(job, model, None)?;
            let forecast = model.live.submit(id, job)?;
            if let Some(wanted) = wanted {
                wanted.give_runtime(forecast);
            }
            Ok(())
        })
    }
}

/// A job's request was changed, or it was held or released. `job` is the whole new request. A
/// waiting job counts as joining the queue anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_update(
    predictor: Option<&mut Predictor>,
    id: *const c_char,
    job: *const Job,
) -> Status {
    // SAFETY: the header's rules cover the text and the struct.
    unsafe {
        event(predictor, id, |model, id| {
            let old = model.live.request(id)?;
            let mut new = Job::submission(job, model, Some(old.id))?;
            new.local_time = old.local_time;
            Ok(model.live.update(id, new)?)
        })
    }
}

/// A waiting job started.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_start(
    predictor: Option<&mut Predictor>,
    id: *const c_char,
    time: f64,
) -> Status {
    // SAFETY: the header's rules cover the text.
    unsafe { event(predictor, id, |model, id| Ok(model.live.start(id, seconds(time, "time")?)?)) }
}

/// A running job went back to the queue. Its broken run is not learned from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_requeue(
    predictor: Option<&mut Predictor>,
    id: *const c_char,
    time: f64,
) -> Status {
    // SAFETY: the header's rules cover the text.
    unsafe { event(predictor, id, |model, id| Ok(model.live.requeue(id, seconds(time, "time")?)?)) }
}

/// A job ended or was cancelled. It is learned from if it ran.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_finish(
    predictor: Option<&mut Predictor>,
    id: *const c_char,
    outcome: *const Outcome,
) -> Status {
    // SAFETY: the header's rules cover the text and the struct.
    unsafe {
        event(predictor, id, |model, id| {
            let (time, outcome) = Outcome::read(outcome, "outcome")?.convert()?;
            let runtime = Some(outcome.runtime).filter(|&runtime| runtime != Seconds::ZERO);
            Ok(model.live.finish_with(id, time, runtime, outcome)?)
        })
    }
}

/// A job that was never submitted here ended, for a caller that sees only ends. With a `runtime`
/// in its outcome, it teaches runtimes and memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_finish_whole(
    predictor: Option<&mut Predictor>,
    id: *const c_char,
    job: *const Job,
    outcome: *const Outcome,
) -> Status {
    // SAFETY: the header's rules cover the text and both structs.
    unsafe {
        event(predictor, id, |model, id| {
            let (time, outcome) = Outcome::read(outcome, "outcome")?.convert()?;
            let job = Job::submission(job, model, None)?;
            Ok(model.live.finish_whole(id, job, time, &outcome)?)
        })
    }
}
