//! What is particular to Nextflow's trace file: its names, its units and its states.

use predict_core::jobs::Status;

use crate::jobs::{Field, SkipReason};
use crate::table::Name;

/// Whether a header is that of a trace. Users choose its columns, so no one name is certain.
pub(super) fn is_trace(names: &[Name]) -> bool {
    let has = |wanted: &str| names.iter().any(|name| name.is_one_of(wanted));
    let has_percent = names.iter().any(|name| matches!(name.text, "%cpu" | "%mem"));
    let has_own_name = has_percent || has("nativeid peakrss peakvmem rchar");
    has("submit")
        && ((has("realtime") && (has_own_name || has("taskid hash process duration complete")))
            || (has("taskid") && has("hash nativeid") && has("duration complete")))
}

/// The names of a field's column, the best first, where they differ from those of other tables.
pub(super) fn names(field: Field) -> Option<&'static [&'static str]> {
    Some(match field {
        Field::Id => &["taskid", "hash", "nativeid"],
        Field::End => &["complete"],
        // Its `duration` runs from the submission.
        Field::Runtime => &["realtime"],
        Field::RequestedTime => &["time"],
        Field::Memory => &["memory"],
        Field::PeakMemory => &["peakrss"],
        Field::Name => &["process", "name"],
        _ => return None,
    })
}

/// The field that a column gives away, if it is not read as one but is measured as a task runs.
pub(super) fn measured(name: &Name) -> Option<Field> {
    match &*name.stem {
        "duration" => Some(Field::Runtime),
        "cpu" => Some(Field::CpuTime),
        "mem" | "rss" | "vmem" | "peakvmem" => Some(Field::PeakMemory),
        "exit" => Some(Field::Status),
        _ => None,
    }
}

/// The name in a cell. That of a task, such as `ALIGN (sample 1)`, is its process without the tag.
#[inline(never)]
pub(super) fn name(field: Field, cell: &str) -> Option<&str> {
    let process = cell.split_once(" (").filter(|_| field == Field::Name).map(|parts| parts.0);
    Some(process.unwrap_or(cell)).filter(|name| !matches!(*name, "" | "-"))
}

/// How a task in this state ended, or why it has not.
#[inline(never)]
pub(super) fn state(word: &str) -> Result<Status, SkipReason> {
    match word.to_ascii_uppercase().as_str() {
        // A cached task has the figures of the run that it is taken from.
        "CACHED" => Ok(Status::Completed),
        "ABORTED" => Ok(Status::Cancelled),
        "NEW" | "SUBMITTED" => Err(SkipReason::Unfinished),
        _ => super::slurm::state(word),
    }
}
