//! Checking the units that bare numbers were assumed to have against the jobs' other times.

use predict_core::jobs::{Job, Seconds, Status};

use super::cells::Cells;
use super::entry::{Instants, between};
use crate::jobs::{Field, Format, Problem};
use crate::timestamp::SPREADSHEET_DAYS;

/// Each sign of a wrong unit: the share of the jobs tested that must show it, and its wording.
/// In public logs up to a ninth of the jobs outrun their limits, nearly all by a grace period.
const SIGNS: [(f64, &str); 4] = [
    (0.5, "jobs have a runtime far from the time between their start and end"),
    (0.5, "jobs have a wait far from the time between their submission and start"),
    (0.2, "jobs ran for more than twice their limit"),
    (0.5, "jobs that timed out ran for under a twentieth of their limit"),
];

#[derive(Default)]
pub(super) struct UnitCheck {
    /// For each of the [`SIGNS`], the field to blame, the jobs tested, and those that showed it.
    signs: [(Option<Field>, u64, u64); SIGNS.len()],
    /// Whether a limit is a bare number, and whether one is written as only `sbatch` takes it.
    /// There a bare number is minutes.
    has_bare_limit: bool,
    has_sbatch_limit: bool,
}

impl UnitCheck {
    #[inline]
    pub(super) fn observe(&mut self, cells: Cells, job: &Job, [submit, _, start, end]: Instants) {
        let mut test = |sign: usize, field, is_shown: bool| {
            let (blamed, tested, shown) = &mut self.signs[sign];
            (*blamed, *tested, *shown) = (Some(field), *tested + 1, *shown + u64::from(is_shown));
        };
        // The closest two units, days and hours, are 24 times apart.
        let is_far = |a: Seconds, b: Seconds| a.min(b) > Seconds::ZERO && a.max(b) > a.min(b) * 20;
        let (outcome, runtime) = (&job.outcome, job.outcome.runtime);
        let assumed = |field| cells.has_assumed_unit(field).then_some(field);
        if let Some(span) = between(start, end)
            && let Some(field) = assumed(Field::Runtime)
        {
            test(0, field, is_far(runtime, span));
        }
        if let Some(span) = between(submit, start).filter(|&span| span > Seconds::MINUTE)
            && let Some(field) = assumed(Field::Wait)
        {
            test(1, field, is_far(outcome.wait.unwrap_or(span), span));
        }
        let Some(limit) = job.submission.limit() else { return };
        let assumed_limit = assumed(Field::RequestedTime);
        if let Some(field) = assumed_limit.or_else(|| assumed(Field::Runtime)) {
            test(2, field, runtime > limit * 2 + Seconds::MINUTE);
            if outcome.status == Status::TimedOut {
                test(3, field, runtime * 20 < limit);
            }
        }
        if assumed_limit.is_some() {
            self.has_bare_limit = true;
        } else if cells.header.format != Format::Sacct {
            self.has_sbatch_limit |= lacks_seconds(cells.text(Field::RequestedTime));
        }
    }

    pub(super) fn verdict(&self) -> Result<(), Problem> {
        if self.has_bare_limit && self.has_sbatch_limit {
            let evidence = "other limits are in sbatch's form, in which a bare number is minutes";
            let (field, evidence) = (Field::RequestedTime, evidence.into());
            return Err(Problem::ContradictedUnit { field, evidence });
        }
        for (&(blamed, tested, shown), (share, sign)) in self.signs.iter().zip(SIGNS) {
            if let Some(field) = blamed.filter(|_| shown as f64 > share * tested as f64) {
                let evidence = format!("{shown} of {tested} {sign}");
                return Err(Problem::ContradictedUnit { field, evidence });
            }
        }
        Ok(())
    }
}

/// Whether a limit is written as `D-HH` or `D-HH:MM`.
fn lacks_seconds(limit: &str) -> bool {
    match limit.as_bytes() {
        [.., b':', _, _, b':', _, _] | [.., b'+'] => false,
        text => text.contains(&b'-') && text.iter().filter(|&&byte| byte == b':').count() < 2,
    }
}

/// A submit time with a fraction, if all of them could be a spreadsheet's dates.
pub(super) fn spreadsheet_date(jobs: &[Job]) -> Option<Seconds> {
    let mut times = jobs.iter().map(|job| job.submission.time);
    let all_fit = times.clone().all(|time| SPREADSHEET_DAYS.contains(&time.as_f64()));
    all_fit.then(|| times.find(|time| time.as_millis() % 1_000 != 0))?
}
