//! Jobs from named fields: the columns of a table, or the values in a scheduler's records.

mod attributes;
mod cells;
mod clock_change;
mod collector;
mod constraints;
mod duplicates;
mod entry;
mod header;
mod mend;
mod nextflow;
pub(super) mod options;
mod resized;
mod sizes;
pub(crate) mod slurm;
mod source;
mod tres;
mod truncated;
mod units;
mod usage;

pub(crate) use source::{Records, Source};
