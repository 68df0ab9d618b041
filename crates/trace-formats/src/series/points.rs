//! A series that has been read.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::blend::Labels;
use super::cells::joined;
use super::columns::Columns;
use crate::ErrorKind;
use crate::limits::{self, within};
use crate::table::{Export, Row};

/// The most rows that are read from one table.
pub const MAX_ROWS: usize = 10_000_000;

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
    pub(super) rows: Vec<StoredPoint>,
    /// Every timestamp's text, end to end.
    pub(super) timestamps: String,
    pub(super) sites: Vec<String>,
    pub(super) value_name: Option<String>,
    pub(super) converted_to: Option<String>,
    pub(super) remarks: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StoredPoint {
    pub(super) line: u64,
    pub(super) timestamp_end: usize,
    pub(super) time: f64,
    pub(super) site: Option<u32>,
    pub(super) value: Option<f64>,
}

/// A series as it is read.
#[derive(Default)]
pub(super) struct Rows {
    pub(super) series: Series,
    pub(super) labels: Labels,
}

impl Rows {
    pub(super) fn push(
        &mut self,
        export: &Export<Columns>,
        row: &Row,
        site: usize,
        time: f64,
        value: Option<f64>,
    ) -> Result<(), ErrorKind> {
        let (columns, Series { rows, timestamps, .. }) = (&export.columns, &mut self.series);
        within(rows.len() as u64 + 1, MAX_ROWS as u64, "rows")?;
        self.labels.push(rows.len(), export, row)?;
        let is_counted = columns.time.is_empty();
        let text = if is_counted {
            rows.len().to_string().into()
        } else {
            joined(row, &columns.time, " ")
        };
        timestamps.try_reserve(text.len())?;
        timestamps.push_str(&text);
        let (line, site) = (row.line, (!columns.site.is_empty()).then_some(site as u32));
        limits::push(rows, StoredPoint { line, timestamp_end: timestamps.len(), time, site, value })
    }
}

impl Series {
    /// The rows, in the file's order.
    pub fn points(&self) -> impl ExactSizeIterator<Item = Point<'_>> + Clone {
        (0..self.rows.len()).map(|index| self.point(index))
    }

    /// The rows by time, ties in the file's order.
    pub fn points_by_time(&self) -> impl ExactSizeIterator<Item = Point<'_>> + Clone {
        let mut order: Vec<usize> = (0..self.rows.len()).collect();
        order.sort_by(|&a, &b| self.rows[a].time.total_cmp(&self.rows[b].time));
        order.into_iter().map(|index| self.point(index))
    }

    /// The sites, in order of first appearance; empty if the table has no such column.
    pub fn sites(&self) -> &[String] {
        &self.sites
    }

    /// Pairs of sites that may be one, as [`lookalikes`] finds them.
    pub fn lookalike_sites(&self) -> impl Iterator<Item = (&str, &str)> {
        lookalikes(self.sites.iter().map(String::as_str))
    }

    /// The header of the column of values; `None` if the table has no header.
    pub fn value_name(&self) -> Option<&str> {
        self.value_name.as_deref()
    }

    /// The unit that the values were converted to, if they had several. It may be empty.
    pub fn converted_to(&self) -> Option<&str> {
        self.converted_to.as_deref()
    }

    /// How many rows below the header were passed over as titles, units or totals.
    pub fn remarks(&self) -> u64 {
        self.remarks
    }

    fn point(&self, index: usize) -> Point<'_> {
        let StoredPoint { line, timestamp_end, time, site, value } = self.rows[index];
        let start = index.checked_sub(1).map_or(0, |before| self.rows[before].timestamp_end);
        Point {
            index,
            line,
            timestamp: &self.timestamps[start..timestamp_end],
            time,
            site: site.map(|site| self.sites[site as usize].as_str()),
            value,
        }
    }
}

/// Pairs of `names` that differ only in letter case, Unicode form or final punctuation.
pub fn lookalikes<'a>(
    names: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let mut first_spellings = HashMap::new();
    names.filter_map(move |name| {
        let plain = name.trim_end_matches(['.', ',', ';', ':']).nfkc().collect::<String>();
        let first = *first_spellings.entry(plain.to_lowercase()).or_insert(name);
        (first != name).then_some((first, name))
    })
}
