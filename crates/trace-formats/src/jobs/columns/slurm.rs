//! Slurm's ways of writing ids and states, which other logs borrow.

use predict_core::jobs::{ArrayTask, State, Status};

use crate::jobs::SkipReason;

/// The job and the step in an id such as `7.batch`, `7_2.0` or `7+1.ext+`. A spreadsheet may have
/// made the point a comma.
pub(super) fn step(id: &str) -> Option<(&str, &str)> {
    let (job, step) = id.split_at(id.bytes().position(|byte| matches!(byte, b'.' | b','))?);
    let step = &step[1..];
    let is_id = |text: &str| text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'_' | b'+'));
    let is_step = is_id(step) || step.ends_with('+') || is_step_name(step);
    (!job.is_empty() && is_id(job) && is_step).then_some((job, step))
}

pub(super) fn is_step_name(step: &str) -> bool {
    ["batch", "extern", "interactive", "TBD"].iter().any(|name| step.eq_ignore_ascii_case(name))
}

/// The place in an array of a job such as Slurm's `7_2` or PBS's `7[2].server`.
pub(crate) fn array_task(id: &str) -> Option<ArrayTask> {
    let (array, rest) = id.split_at(id.bytes().position(|byte| matches!(byte, b'_' | b'['))?);
    Some(ArrayTask::new(array.parse().ok()?, rest[1..].split(']').next()?.parse().ok()?))
}

/// The word for a state that Slurm's database holds as a number: `enum job_states`, under flags.
pub(super) fn state_word(code: u64) -> &'static str {
    const WORDS: &str = "PD R S CD CA FAILED TO NF PR BF DL OOM";
    match code {
        _ if code & 1 << 13 != 0 => "RESIZING",
        _ if code & 1 << 10 != 0 => "REQUEUED",
        _ => WORDS.split(' ').nth(code as usize & 0xff).unwrap_or(""),
    }
}

/// Whether a record in this state covers a job up to a change of its size.
pub(super) fn is_resizing(state: &str) -> bool {
    ["RESIZING", "RS"].iter().any(|word| state.eq_ignore_ascii_case(word))
}

/// How a job in this state ended, or why it has not.
pub(crate) fn state(text: &str) -> Result<Status, SkipReason> {
    // Most jobs have this state, and `State::named` goes through it letter by letter.
    if text == "COMPLETED" {
        return Ok(Status::Completed);
    }
    match State::named(text) {
        State::Ended(status) => Ok(status),
        State::Requeued => Err(SkipReason::Requeued),
        _ => Err(SkipReason::Unfinished),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_told_from_tasks_components_and_other_schedulers_ids() {
        for id in ["7.batch", "7.0", "7_2.extern", "7+1.3", "1234567.bat+", "7.0+1"] {
            assert!(step(id).is_some(), "{id}");
        }
        for id in ["7", "7_2", "7+1", "7_[3-9%2]", "7.pbs01", ".5", "a.0"] {
            assert!(step(id).is_none(), "{id}");
        }
    }
}
