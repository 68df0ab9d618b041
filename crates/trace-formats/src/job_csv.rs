//! Jobs in any CSV or TSV file, found by the usual names of their columns.
//!
//! A table needs a submit time, a processor count, and a runtime or both a start and an end.
//! [`Field::names`](crate::jobs::Field::names) lists the names that are known, and
//! [`Options::column_for`] takes any other.

use std::io::Read;

use crate::Error;
use crate::jobs::columns::Source;
use crate::jobs::{Format, JobLog, Options};
use crate::text::Lines;

/// Reads a whole table. [`Options::format`] is not consulted.
///
/// ```
/// use trace_formats::job_csv;
/// use trace_formats::jobs::{Field, Options};
///
/// let text = "Submitted;Took (min);Cores\n2024-03-04 08:00;1,5;4\n";
/// let mut options = Options::default();
/// options.column_for.insert(Field::Runtime, "took".into());
/// let log = job_csv::read(text.as_bytes(), &options)?;
/// assert_eq!(log.jobs[0].outcome.runtime.whole(), 90);
/// # Ok::<(), trace_formats::Error>(())
/// ```
///
/// # Errors
/// A [`Problem`](crate::jobs::Problem) with the columns, a value that cannot be read or that reads
/// in two ways, and input past the limits of [`text`](crate::text) or
/// [`MAX_JOBS`](crate::jobs::MAX_JOBS).
pub fn read(input: impl Read, options: &Options) -> Result<JobLog, Error> {
    Source::read_one(Format::Csv, options, |source| source.read_table(Lines::new(input)))
}
