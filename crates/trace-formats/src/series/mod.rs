//! Series of measurements: `timestamp,value` tables, with a `site` column if there are several.
//!
//! The [table](crate::table), its numbers and its
//! [timestamps](crate::timestamp) may be spelled in any common way. Columns are found by name. If
//! none is named `value`, the one that is not the time or the site is taken. A table without a
//! header is read as `value`, `timestamp,value` or `timestamp,site,value`. [`read_each`] takes
//! wide tables and Prometheus' JSON too, and holds many series in little memory.
//!
//! ```
//! use trace_formats::series::{self, Options};
//!
//! let text = "Time;Free cores\n2024-01-31 14:00;120\n2024-01-31 14:05;\n";
//! let series = series::read(text.as_bytes(), &Options::default())?;
//! let values: Vec<_> = series.points().map(|point| point.value).collect();
//! assert_eq!(values, [Some(120.0), None]);
//! # Ok::<(), trace_formats::Error>(())
//! ```

mod blend;
mod cells;
mod clock;
mod collection;
mod columns;
mod mapping;
mod points;
mod prometheus;
mod reader;
mod sample;

pub use self::collection::{MAX_SITES, MAX_VALUES, NamedSeries};
pub use self::columns::Options;
pub use self::points::{MAX_ROWS, Point, Series, lookalikes};
pub use self::reader::{read, read_each};

/// What an empty input lacks.
const RECORDS: &str = "rows of values";
