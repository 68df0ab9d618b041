use predict_core::jobs::{Job, Seconds, Submission};
use predict_core::workflow::membership;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use crate::Error;

/// Delays each submission by a random 0 to 60 seconds, and restores submit order. The jobs of one
/// workflow are delayed together.
///
/// That is too little to change what the workload is, and enough to change its schedule.
pub fn perturb(jobs: &mut [Job], seed: u64) {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut of_workflows = FxHashMap::default();
    for job in jobs.iter_mut() {
        let own = Seconds::new(random.random_range(0..=60));
        let delay =
            membership(&job.submission).map_or(own, |it| *of_workflows.entry(it).or_insert(own));
        shift(&mut job.submission, delay);
        job.submission.local_time += delay;
    }
    jobs.sort_by_key(|job| job.submission.time);
}

/// Makes jobs arrive `factor` times as often, from 0.01 to 100, by dividing each one's time since
/// the first submission. New times are whole seconds from the first; local times stay, and so
/// does the length of a hold.
///
/// # Errors
/// A factor out of range, or a time past the clock's end. The jobs are then unchanged.
pub fn scale_load(jobs: &mut [Job], factor: f64) -> Result<(), Error> {
    Error::require(
        (0.01..=100.0).contains(&factor),
        "the load factor",
        "from 0.01 to 100",
        factor,
    )?;
    let Some(first) = jobs.first().map(|job| job.submission.time) else { return Ok(()) };
    let scaled = |job: &Job| {
        let since = Seconds::from_f64(((job.submission.time - first).as_f64() / factor).round());
        since
            .and_then(|since| first.checked_add(since))
            .ok_or(Error::ClockOverflow(job.submission.id))
    };
    let times = jobs.iter().map(scaled).collect::<Result<Vec<_>, _>>()?;
    for (Job { submission, .. }, time) in jobs.iter_mut().zip(times) {
        shift(submission, time - submission.time);
    }
    Ok(())
}

pub(crate) fn shift(job: &mut Submission, by: Seconds) {
    job.time += by;
    job.eligible = job
        .eligible
        .map(|eligible| if eligible == Seconds::NEVER { eligible } else { eligible + by });
}
