/// What can be wrong with a table, beyond one cell. It travels inside
/// [`ErrorKind::Format`](crate::ErrorKind::Format).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// No column has the name that is needed.
    #[error("no column for the {role}: expected one named {expected:?}, found {found:?}")]
    MissingColumn {
        /// What the column should hold.
        role: &'static str,
        /// A name that would do.
        expected: String,
        /// The first few names that the table has.
        found: Vec<String>,
    },
    /// Several columns could be the one that is needed.
    #[error("the {role} could be in any of the columns {found:?}")]
    AmbiguousColumn {
        /// What the column should hold.
        role: &'static str,
        /// The first few candidates.
        found: Vec<String>,
    },
    /// Every date reads both with the day first and with the month first.
    #[error("cannot tell whether {0:?} has the day or the month first")]
    AmbiguousDate(String),
    /// Every number reads both with a decimal comma and with a decimal point.
    #[error("cannot tell whether {0:?} has decimals or grouped thousands")]
    AmbiguousNumber(String),
    /// No length of time shows what the two parts of one like `01:30` are.
    #[error("cannot tell whether the {role} {value:?} is mm:ss or hh:mm")]
    AmbiguousDuration {
        /// What the column holds.
        role: &'static str,
        /// The first such value.
        value: String,
    },
    /// Values have units that cannot be converted, or some have none. An empty name is none.
    #[error("cannot convert values in {} to {}", unit_name(.0), unit_name(.1))]
    MixedUnits(String, String),
    /// The rows are those of several series, which would be blended into one.
    #[error("the table holds several series{}", column.as_ref().map_or(
        ", under different headers or at the same times".into(),
        |(name, [first, second])| format!(": {name:?} is {first:?} and {second:?} over the same period"),
    ))]
    SeveralSeries {
        /// The column that tells them apart, and two of its cells; `None` if there is none.
        column: Option<(String, [String; 2])>,
    },
    /// The series with this name has different values at many of its times.
    #[error("the series {0:?} has several values at the same times, so it is several series")]
    RepeatedTimes(String),
    /// The input is JSON.
    #[error("expected a table, found JSON")]
    Json,
    /// A row has cells beyond the last column.
    #[error(
        "expected {expected} cells, found {found}: a cell that holds the separator needs quotes"
    )]
    TooManyCells {
        /// The number of columns.
        expected: usize,
        /// The cells in the row.
        found: usize,
    },
    /// No row has as many cells as the columns that were named for a table without a header.
    #[error("expected {expected} cells, found {found}")]
    ColumnCount {
        /// The number of names.
        expected: usize,
        /// The cells in the widest of the first rows.
        found: usize,
    },
    /// The input ends inside a quoted cell.
    #[error("a quote is opened and never closed")]
    UnclosedQuote,
    /// Every timestamp is a number like 45355.33, which is how spreadsheets store a date.
    #[error("cannot tell whether the time {0} is in seconds or a spreadsheet's date")]
    AmbiguousClock(String),
}

fn unit_name(unit: &str) -> String {
    if unit.is_empty() { "no stated unit".into() } else { format!("{unit:?}") }
}

crate::error::format_problem!(Problem);
