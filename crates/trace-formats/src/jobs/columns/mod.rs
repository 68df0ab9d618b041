//! Jobs from named fields: the columns of a table, or the keys of PBS's and Slurm's records.

mod attributes;
mod cells;
mod collector;
mod duplicates;
mod entry;
mod header;
mod mend;
pub(super) mod options;
mod resized;
pub(crate) mod slurm;
mod source;
mod tres;
mod units;

pub(crate) use source::{Records, Source};
