use std::cmp::Reverse;
use std::collections::BinaryHeap;

use predict_core::jobs::{Forecast, Job, Seconds};
use predict_core::{Progress, RuntimePredictor};

use crate::Error;

/// When a job's forecast is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Moment {
    /// As it is submitted.
    #[default]
    Submission,
    /// Just before it starts, through [`refresh`](RuntimePredictor::refresh).
    Start,
}

/// Tells `predictor` of every submission, start and end in `jobs` as they happened, and returns
/// the forecast that each job got. The jobs must be in submit order.
///
/// A job's outcome is told at its end, never before. Within one instant, ends come first, then
/// starts, then submissions. Progress is counted in jobs.
///
/// # Errors
/// [`Error::OutOfOrder`], or a cancellation.
pub fn replay(
    jobs: &[Job],
    predictor: &mut dyn RuntimePredictor,
    progress: &mut dyn Progress,
) -> Result<Vec<Option<Forecast>>, Error> {
    replay_with(jobs, predictor, |_| false, |_| false, progress)
}

/// As [`replay`], but the outcomes of the `withheld` jobs are kept from the predictor, and the
/// `refreshed` ones have their forecasts taken at their starts.
pub(super) fn replay_with(
    jobs: &[Job],
    predictor: &mut dyn RuntimePredictor,
    withheld: impl Fn(usize) -> bool,
    refreshed: impl Fn(usize) -> bool,
    progress: &mut dyn Progress,
) -> Result<Vec<Option<Forecast>>, Error> {
    let mut forecasts = Vec::with_capacity(jobs.len());
    each_event(jobs, progress, |now, step, index| {
        let Job { submission, outcome } = &jobs[index];
        if step == Step::Start && now > submission.time && refreshed(index) {
            forecasts[index] = predictor.refresh(submission, now).or(forecasts[index]);
        }
        match (step, withheld(index)) {
            (Step::Submit, false) => forecasts.push(predictor.on_submit(submission)),
            (Step::Submit, true) => {
                forecasts.push(predictor.on_submit(submission));
                predictor.on_withdraw(submission, now);
            }
            (Step::Start, false) => predictor.on_start(submission, now),
            (Step::End, false) => predictor.on_finish(submission, outcome, now),
            _ => {}
        }
    })?;
    Ok(forecasts)
}

pub(super) fn check_order(jobs: &[Job]) -> Result<(), Error> {
    let fault = jobs.windows(2).position(|pair| pair[1].submission.time < pair[0].submission.time);
    fault.map_or(Ok(()), |index| Err(Error::OutOfOrder(index + 1)))
}

/// What happens to a job, in the order that holds within one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    End,
    /// Only for a job that becomes eligible after its submission.
    Eligible,
    Start,
    Submit,
}

/// Calls `hear` with the time, the step and the job's index of all that happened, in order.
pub(super) fn each_event(
    jobs: &[Job],
    progress: &mut dyn Progress,
    mut hear: impl FnMut(Seconds, Step, usize),
) -> Result<(), Error> {
    check_order(jobs)?;
    let submission = |index| {
        jobs.get(index).map(|job: &Job| Reverse((job.submission.time, Step::Submit, index)))
    };
    let mut due: BinaryHeap<_> = submission(0).into_iter().collect();
    while let Some(Reverse((now, step, index))) = due.pop() {
        if step == Step::Submit && index % 256 == 0 {
            progress.report(index, jobs.len())?;
        }
        hear(now, step, index);
        let job = &jobs[index];
        let eligible = job.submission.earliest_start().min(job.start());
        let next = match step {
            Step::Submit if eligible > now => Some((eligible, Step::Eligible)),
            Step::Submit | Step::Eligible => Some((job.start(), Step::Start)),
            Step::Start => Some((job.end(), Step::End)),
            Step::End => None,
        };
        due.extend(next.map(|(time, step)| Reverse((time, step, index))));
        due.extend(submission(index + 1).filter(|_| step == Step::Submit));
    }
    Ok(())
}
