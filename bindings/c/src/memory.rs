//! What a predictor can be asked of memory.

use std::ffi::c_char;

use predict_core::jobs::Submission;
use runtime_ml::live::Live;
use runtime_ml::memory::FailureCost;

use crate::job::Job;
use crate::outcome::bytes;
use crate::pointers::{Growable, Output, text};
use crate::predictor::Predictor;
use crate::status::{Result, Status, guard};

/// The most memory that a job will use. The figures are 0 if nothing is known or requested.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    /// `sizeof(foresched_memory)`.
    pub size: usize,
    /// Yours to set: what running out costs, as a multiple of the lost attempt: 1 to 1,000. 0 is 3.
    pub failure_cost: f64,
    /// Yours to set: the memory with which the job's last attempt ran out, or 0.
    pub ran_out_with: u64,
    /// The peak that it is as likely to pass as not.
    pub median: u64,
    /// The peak that holds for the predictor's `level` of the jobs.
    pub upper: u64,
    /// What to give it, for the least expected waste.
    pub ask: u64,
}

// SAFETY: it begins with its size, and has only numbers.
unsafe impl Growable for Memory {}

fn give(live: &Live, job: &Submission, mut output: Output<Memory>) -> Result<()> {
    let out = &mut output.value;
    let cost = (out.failure_cost != 0.0).then(|| FailureCost::new(out.failure_cost)).transpose()?;
    let had = bytes(out.ran_out_with, "memory.ran_out_with")?;
    let summary = live.memory().forecast(job).map_or_else(Default::default, |mut forecast| {
        if let Some(had) = had {
            forecast = forecast.after_failure(had);
        }
        forecast.summary(live.predictor().params().level, cost.unwrap_or_default())
    });
    (out.median, out.upper, out.ask) = (summary.median, summary.upper, summary.ask);
    output.write();
    Ok(())
}

/// How much memory a waiting or running job needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_memory_of(
    predictor: Option<&Predictor>,
    id: *const c_char,
    memory: *mut Memory,
) -> Status {
    guard(|| {
        let live = &Predictor::model(predictor)?.live;
        // SAFETY: the header's rules cover the text and the struct.
        let (id, output) = unsafe { (text(id, "id")?, Output::new(memory, "memory")?) };
        give(live, &live.request(id)?, output)
    })
}

/// How much memory `job` would need.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn foresched_memory_if_submitted(
    predictor: Option<&Predictor>,
    job: *const Job,
    memory: *mut Memory,
) -> Status {
    guard(|| {
        let model = Predictor::model(predictor)?;
        // SAFETY: the header's rules cover both structs.
        let (job, output) =
            unsafe { (Job::submission(job, model, None)?, Output::new(memory, "memory")?) };
        give(&model.live, &job, output)
    })
}
