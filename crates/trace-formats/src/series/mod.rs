//! Series of measurements: `timestamp,value` tables, with a `site` column if there are several.
//!
//! The [table](crate::table), its [numbers](crate::table::Numbers) and its
//! [timestamps](crate::timestamp) may be spelled in any common way. Columns are found by name. If
//! none is named `value`, the one that is not the time or the site is taken. A table without a
//! header is read as `value`, `timestamp,value` or `timestamp,site,value`.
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

mod columns;
mod reader;

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

pub use self::reader::read;
use crate::table::DecimalMark;
use crate::timestamp::{DateOrder, Zone};

/// The most rows that are read from one table.
pub const MAX_ROWS: usize = 10_000_000;
/// The most sites that are read from one table.
pub const MAX_SITES: usize = 20_000;

/// Settles what a table leaves open. By default the table decides, or is refused as ambiguous.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name of the column of timestamps.
    pub time_column: Option<String>,
    /// The name of the column of sites.
    pub site_column: Option<String>,
    /// The name of the column of values.
    pub value_column: Option<String>,
    /// How to read `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// How to read `1,234`.
    pub decimal_mark: Option<DecimalMark>,
    /// The zone of times that do not state one.
    pub zone: Zone,
}

/// One row of a [`Series`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point<'a> {
    /// Its position among the rows, from 0.
    pub index: usize,
    /// Its line in the file, from 1.
    pub line: u64,
    /// The timestamp as it was written; the index if the table has none.
    pub timestamp: &'a str,
    /// The timestamp in seconds.
    pub time: f64,
    /// The site, if the table has such a column.
    pub site: Option<&'a str>,
    /// The value, which is finite; `None` for a gap.
    pub value: Option<f64>,
}

/// A whole table of measurements, with at least one row.
#[derive(Clone, Debug, Default)]
pub struct Series {
    places: Vec<Place>,
    times: Vec<f64>,
    values: Vec<Option<f64>>,
    /// Every timestamp's text, end to end.
    timestamps: String,
    sites: Vec<String>,
    value_name: Option<String>,
    remarks: u64,
}

#[derive(Clone, Debug)]
struct Place {
    line: u64,
    timestamp_end: usize,
    site: Option<u32>,
}

impl Series {
    /// The rows, in the file's order.
    pub fn points(&self) -> impl ExactSizeIterator<Item = Point<'_>> + Clone {
        (0..self.places.len()).map(|index| self.point(index))
    }

    /// The rows by time, ties in the file's order.
    pub fn points_by_time(&self) -> impl ExactSizeIterator<Item = Point<'_>> + Clone {
        let mut order: Vec<usize> = (0..self.places.len()).collect();
        order.sort_by(|&a, &b| self.times[a].total_cmp(&self.times[b]));
        order.into_iter().map(|index| self.point(index))
    }

    /// The sites, in order of first appearance; empty if the table has no such column.
    pub fn sites(&self) -> &[String] {
        &self.sites
    }

    /// Pairs of sites that may be one: their names differ only in letter case, Unicode form or
    /// final punctuation.
    pub fn lookalike_sites(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut first_spellings = HashMap::new();
        self.sites.iter().filter_map(move |site| {
            let plain = site.trim_end_matches(['.', ',', ';', ':']).nfkc().collect::<String>();
            let first = *first_spellings.entry(plain.to_lowercase()).or_insert(site);
            (first != site).then_some((first.as_str(), site.as_str()))
        })
    }

    /// The header of the column of values; `None` if the table has no header.
    pub fn value_name(&self) -> Option<&str> {
        self.value_name.as_deref()
    }

    /// How many rows below the header were passed over as titles, units or totals.
    pub fn remarks(&self) -> u64 {
        self.remarks
    }

    fn point(&self, index: usize) -> Point<'_> {
        let Place { line, timestamp_end, site } = self.places[index];
        let start = index.checked_sub(1).map_or(0, |before| self.places[before].timestamp_end);
        Point {
            index,
            line,
            timestamp: &self.timestamps[start..timestamp_end],
            time: self.times[index],
            site: site.map(|site| self.sites[site as usize].as_str()),
            value: self.values[index],
        }
    }
}

#[cfg(test)]
mod tests;
