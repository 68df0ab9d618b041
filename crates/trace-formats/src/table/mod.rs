//! Delimited tables as people save them, which job logs, series and service times all are.
//!
//! The separator and the header are found, not assumed. Titles, totals and blank rows are passed
//! over, and joined exports may each have their own header. One cell that reads in only one way,
//! such as `13/01/2024` or `0,5`, settles the dates or the numbers of the whole table. What stays
//! open is a [`Problem`].
//!
//! Thousands may be grouped. An empty cell, a number that is not finite, a word such as `NA` or
//! `null`, and a spreadsheet error such as `#N/A` are all missing values.

#![cfg_attr(
    not(all(feature = "job-logs", feature = "series", feature = "times")),
    allow(dead_code, unused_imports, reason = "each kind of table uses a part")
)]

mod conversion;
mod layout;
mod mapping;
mod name;
mod notation;
pub(crate) mod numbers;
mod problem;
mod reader;
mod row;
mod search;
mod splitter;
mod unit;

pub(crate) use self::conversion::{Conversion, split_unit};
pub(crate) use self::layout::Layout;
pub(crate) use self::mapping::{Export, Fit, Intake, Mapping};
pub(crate) use self::name::{Name, excerpt, letters};
pub(crate) use self::notation::Notation;
pub use self::numbers::DecimalMark;
pub use self::problem::Problem;
pub(crate) use self::reader::{TableReader, read};
pub(crate) use self::row::{Row, is_summary_label};
pub(crate) use self::search::{Candidate, Hints};
pub use self::search::{MAX_COLUMNS, MAX_HEADER_LINE};
pub use self::unit::Unit;
