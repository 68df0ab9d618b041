//! Delimited tables as people save them: the separator and the header are found, not assumed.
//!
//! A title above the header and blank rows are passed over. Where several exports are joined, the
//! repeated header is too, and the rows below it are put in the first header's order.
//!
//! ```
//! use trace_formats::table::{Row, Table};
//!
//! let text = "Cluster load\n\nHost;Load (%)\nnode1;\"12,5\"\n";
//! let mut table = Table::open(text.as_bytes(), |row| row.columns_named(&["load"]).len())?;
//! let mut row = Row::default();
//! assert!(table.read_row(&mut row)?);
//! assert_eq!((row.line(), row.cell(1)), (4, Some("12,5")));
//! # Ok::<(), trace_formats::Error>(())
//! ```

#[cfg(feature = "job-table")]
mod convention;
#[cfg(feature = "job-table")]
mod layout;
mod numbers;
mod problem;
mod readings;
mod row;
mod splitter;

use std::io::Read;

#[cfg(feature = "job-table")]
pub(crate) use self::convention::Convention;
#[cfg(feature = "job-table")]
pub(crate) use self::layout::{Cutter, Layout};
pub use self::numbers::{DecimalMark, Numbers};
pub use self::problem::Problem;
pub(crate) use self::readings::Readings;
pub use self::row::Row;
#[cfg(any(feature = "job-table", feature = "series", feature = "times"))]
pub(crate) use self::row::is_summary_label;
use self::splitter::Splitter;
use crate::text::Lines;
use crate::{Error, ErrorKind};

/// The header must be among this many first lines.
pub const MAX_HEADER_LINE: usize = 100;
/// The most columns that a header may have.
pub const MAX_COLUMNS: usize = 10_000;

/// A comma comes last because it also occurs inside numbers and dates.
const SEPARATORS: [u8; 4] = [b'\t', b';', b'|', b','];

/// Reads the rows of a table separated by commas, semicolons, tabs or bars.
#[derive(Debug)]
pub struct Table<R> {
    lines: Lines<R>,
    splitter: Splitter,
    header: Option<Row>,
    /// The header's names in lower case, sorted, each with its column.
    names: Vec<(String, usize)>,
    /// Where each of the header's columns is now, if a later header has moved them.
    moved: Option<Vec<usize>>,
    spare: Row,
}

impl<R: Read> Table<R> {
    /// Finds the header: the first line, under any separator, with the highest `score`.
    ///
    /// A good score is the number of wanted columns that a row names. If every line scores 0, the
    /// table has no header and starts at its first line.
    pub fn open(input: R, score: impl Fn(&Row) -> usize) -> Result<Self, Error> {
        let mut lines = Lines::new(input);
        let (points, separator, row) = lines.preview(|lines| {
            let mut best = (0, b',', Row::default());
            while lines.number() < MAX_HEADER_LINE as u64 && lines.advance()? {
                let widest = widest_split(lines.current());
                let (separator, mut row) = widest.map_err(|kind| kind.at(lines.number()))?;
                row.line = lines.number();
                let points = score(&row);
                if points > best.0 || best.2.width() == 0 {
                    best = (points, separator, row);
                }
            }
            Ok::<_, Error>(best)
        })?;
        if row.width() > MAX_COLUMNS {
            let fault = ErrorKind::TooLarge { limit: MAX_COLUMNS as u64, unit: "columns" };
            return Err(fault.at(row.line));
        }
        let header = (points > 0).then_some(row);
        while header.as_ref().is_some_and(|header| lines.number() < header.line) {
            lines.advance()?;
        }
        Ok(Self {
            lines,
            splitter: Splitter::new(separator),
            names: header.as_ref().map(sorted_names).unwrap_or_default(),
            header,
            moved: None,
            spare: Row::default(),
        })
    }

    /// The header, if one was found.
    pub fn header(&self) -> Option<&Row> {
        self.header.as_ref()
    }

    /// The character between cells.
    pub fn separator(&self) -> u8 {
        self.splitter.separator()
    }

    /// Reads the next row that is neither blank nor a header. Returns `false` at the end.
    pub fn read_row(&mut self, row: &mut Row) -> Result<bool, Error> {
        while self.lines.advance()? {
            self.splitter.split_row(&mut self.lines, row)?;
            if row.width() == 0 || self.takes_as_header(row) {
                continue;
            }
            if let Some(moved) = &self.moved {
                std::mem::swap(row, &mut self.spare);
                row.clear();
                row.line = self.spare.line;
                let columns = moved.iter().copied().chain(moved.len()..self.spare.width());
                columns.for_each(|column| row.push(self.spare.cell(column).unwrap_or("")));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Whether `row` has the header's names. If so, its order holds from here on.
    fn takes_as_header(&mut self, row: &Row) -> bool {
        let is_a_name = |cell: &str| {
            let letters = cell.chars().flat_map(char::to_lowercase);
            self.names.binary_search_by(|(name, _)| name.chars().cmp(letters.clone())).is_ok()
        };
        if row.width() != self.names.len() || !row.cells().take(row.width()).all(is_a_name) {
            return false;
        }
        let names = sorted_names(row);
        if !names.iter().map(|(name, _)| name).eq(self.names.iter().map(|(name, _)| name)) {
            return false;
        }
        let mut moved = vec![0; names.len()];
        for ((_, first), (_, now)) in self.names.iter().zip(&names) {
            moved[*first] = *now;
        }
        self.moved = (!moved.is_sorted()).then_some(moved);
        true
    }
}

fn sorted_names(header: &Row) -> Vec<(String, usize)> {
    let cells = header.cells().take(header.width());
    let lower_case = |cell: &str| cell.chars().flat_map(char::to_lowercase).collect();
    let mut names: Vec<_> = cells.map(lower_case).zip(0..).collect();
    names.sort();
    names
}

/// `line` under the separator that gives it the most cells.
fn widest_split(line: &[u8]) -> Result<(u8, Row), ErrorKind> {
    let mut widest = (SEPARATORS[0], Row::default());
    for separator in SEPARATORS.into_iter().filter(|&s| s == SEPARATORS[0] || line.contains(&s)) {
        let mut row = Row::default();
        Splitter::new(separator).split_line(line, &mut row)?;
        if row.cell_count() > widest.1.cell_count() {
            widest = (separator, row);
        }
    }
    Ok(widest)
}
