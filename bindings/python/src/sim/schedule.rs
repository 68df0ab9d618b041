//! A schedule as a table, with a row for each row of the jobs.

use foresched::predict::jobs::JobId;
use foresched::sim::{Fate, Schedule};
use pyo3::prelude::*;

use crate::convert::output::Arrays;

/// The name of each [`fate_code`]. NumPy looks them up faster than the stable ABI can.
#[pyfunction]
pub(crate) fn fates() -> [&'static str; 8] {
    [
        "finished",
        "killed_at_request",
        "killed_at_forecast",
        "killed_by_outage",
        "rejected",
        "cancelled",
        "preempted",
        "other",
    ]
}

/// What is copied out of a schedule, which borrows its jobs. A job that never ran has NaN.
pub(super) struct Runs {
    start: Vec<f64>,
    end: Vec<f64>,
    wait: Vec<f64>,
    /// Places in [`fates`].
    fate: Vec<u8>,
    explanations: Option<Explanations>,
}

struct Explanations {
    waited_for: Vec<Option<String>>,
    rejected: Vec<Option<String>>,
}

impl Runs {
    pub(super) fn of(
        schedule: &Schedule<'_>,
        rows: usize,
        row_of: impl Fn(JobId) -> usize,
        explains: bool,
    ) -> Self {
        let [mut start, mut end, mut wait] = [(); 3].map(|()| vec![f64::NAN; rows]);
        let mut fate = vec![fate_code(Fate::Rejected); rows];
        for run in schedule.runs() {
            let row = row_of(run.job.submission.id);
            (start[row], end[row]) = (run.start.as_f64(), run.end.as_f64());
            (wait[row], fate[row]) = (run.wait().as_f64(), fate_code(run.fate));
        }
        let explanations = explains.then(|| {
            let row = |index: usize| row_of(schedule.jobs()[index].submission.id);
            let (mut waited_for, mut rejected) = (vec![None; rows], vec![None; rows]);
            for (index, cause) in schedule.wait_causes().into_iter().enumerate() {
                waited_for[row(index)] = cause.map(|cause| schedule.cause_name(cause).into());
            }
            for (index, reason) in schedule.rejections() {
                rejected[row(index)] = Some(reason.describe(schedule.machine()));
            }
            Explanations { waited_for, rejected }
        });
        Self { start, end, wait, fate, explanations }
    }

    pub(super) fn into_arrays(self, py: Python<'_>) -> PyResult<Arrays<'_>> {
        let arrays = Arrays::new(py);
        arrays.put("start", self.start)?;
        arrays.put("end", self.end)?;
        arrays.put("wait", self.wait)?;
        arrays.put("fate", self.fate)?;
        if let Some(Explanations { waited_for, rejected }) = self.explanations {
            arrays.add_texts("waited_for", waited_for.iter().map(Option::as_deref))?;
            arrays.add_texts("rejected", rejected.iter().map(Option::as_deref))?;
        }
        Ok(arrays)
    }
}

fn fate_code(fate: Fate) -> u8 {
    match fate {
        Fate::Finished => 0,
        Fate::KilledAtRequest => 1,
        Fate::KilledAtForecast => 2,
        Fate::KilledByOutage => 3,
        Fate::Rejected => 4,
        Fate::Cancelled => 5,
        Fate::Preempted => 6,
        _ => 7,
    }
}
