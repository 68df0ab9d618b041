//! The peak memory of jobs that have ended, which `sacct` has only in the records of their steps.

use std::collections::HashMap;

use predict_core::jobs::{JobRecord, Phase};

use super::Delimiter;
use crate::Error;
use crate::slurm_values::{count, peak_of_tasks, scaled};

/// The most jobs that one call asks about.
pub const MAX_JOBS: usize = 2_000;

/// The arguments of `sacct` for the steps of the last [`MAX_JOBS`] of these jobs, which have the ids
/// of [`accounting`](super::accounting). `None` if there is none.
pub fn arguments(ids: &[&str], delimiter: Delimiter) -> Option<Vec<String>> {
    let jobs = format!("--jobs={}", ids[ids.len().saturating_sub(MAX_JOBS)..].join(","));
    let options = "--noheader --parsable --noconvert --format=JobID,JobIDRaw,NTasks,MaxRSS,AveRSS";
    let options = options.split(' ').map(String::from).chain([format!("--delimiter={delimiter}")]);
    (!ids.is_empty()).then(|| ["--local".into(), jobs].into_iter().chain(options).collect())
}

/// Gives each finished job in `records` the peak of its largest step in what `sacct` printed, with
/// all of that step's tasks together. Only the last attempt at a job gets it.
///
/// # Errors
/// Output that is cut short. No record is then changed.
pub fn add(text: &str, delimiter: Delimiter, records: &mut [JobRecord]) -> Result<(), Error> {
    let step = |[id, raw_id, tasks, largest, mean]: [&str; 5]| {
        // The task of an array goes by its own id, and any other job by its number.
        let id = if id.contains('_') { id } else { raw_id };
        let peak = scaled(largest, 1.0).zip(count(tasks));
        let peak = peak.map(|(largest, tasks)| peak_of_tasks(largest, scaled(mean, 1.0), tasks));
        Ok(id.split_once('.').zip(peak).map(|((job, _), peak)| (job.to_owned(), peak as u64)))
    };
    let mut peaks = HashMap::<String, u64>::new();
    for (job, peak) in delimiter.records(text, "sacct's output", &mut Vec::new(), step)? {
        peaks.entry(job).and_modify(|most| *most = peak.max(*most)).or_insert(peak);
    }
    for record in records.iter_mut().rev() {
        if let Phase::Finished { peak_memory, .. } = &mut record.phase {
            *peak_memory = peaks.remove(&record.id).filter(|&peak| peak > 0).or(*peak_memory);
        }
    }
    Ok(())
}
