use predict_core::Cancelled;

/// Why a model could not be set up, fitted or used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Waits were to be scored, and the log has none.
    #[error("the log has no waits to score: it gives no starts, or every job started at once")]
    NoWaits,
    /// Memory was to be scored, and no test job has a peak and anything to size it by.
    #[error("the log has no peaks of memory to score: no job that was held back finished with one")]
    NoPeaks,
    /// A method was asked for what it does not forecast.
    #[error("{method} does not forecast {target}")]
    WrongTarget {
        /// The method's name.
        method: String,
        /// "runtimes" or "waits".
        target: &'static str,
    },
    /// A parameter is out of range.
    #[error("{name} must be {expected}, found {found}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// What would be accepted.
        expected: &'static str,
        /// Its value.
        found: f64,
    },
    /// Two things that must be equally long are not.
    #[error("expected {expected} {what}, found {found}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// How many there should be.
        expected: usize,
        /// How many there are.
        found: usize,
    },
    /// A named column has too few or too many values.
    #[error("the column {name:?} has {found} values, and the table has {expected} rows")]
    ColumnLength {
        /// The column.
        name: String,
        /// The table's rows.
        expected: usize,
        /// The column's values.
        found: usize,
    },
    /// Two columns of a table have one name.
    #[error("the table already has a column {0:?}")]
    RepeatedColumn(String),
    /// A table lacks a column that the model was fitted on, or has it as the other kind.
    #[error("the model was fitted on a {kind} column {name:?}, which the table does not have")]
    MissingColumn {
        /// The column.
        name: String,
        /// "numeric" or "categorical".
        kind: &'static str,
    },
    /// A value cannot be learned from.
    #[error("row {row}: {what} must be {expected}, found {found}")]
    Value {
        /// The row, counted from 0.
        row: usize,
        /// Which of its values.
        what: &'static str,
        /// What would be accepted.
        expected: &'static str,
        /// The value.
        found: f64,
    },
    /// A table has no rows to learn from.
    #[error("there are no rows to learn from")]
    NoRows,
    /// A table passes a stated limit.
    #[error("a table may have at most {limit} {what}, found {found}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
        /// How many there are.
        found: usize,
    },
    /// A log cannot be split into a training part and a test part.
    #[error("too short to split: expected at least {needed} {what}, found {found}")]
    TooShort {
        /// What there are too few of.
        what: &'static str,
        /// How many are needed.
        needed: usize,
        /// How many there are.
        found: usize,
    },
    /// Jobs are not ordered by submit time.
    #[error(
        "jobs must be in submit order, but the one at index {0} is earlier than the one before"
    )]
    OutOfOrder(usize),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Why a saved model was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The bytes do not begin as a model does.
    #[error("it is not a foresched model")]
    NotAModel,
    /// A later release wrote it.
    #[error("it has format version {found}, and this release reads up to {supported}; upgrade")]
    Newer {
        /// Its version.
        found: u32,
        /// The latest that this release reads.
        supported: u32,
    },
    /// It is shorter than it says.
    #[error("it is cut short: {found} bytes of {expected}")]
    Cut {
        /// How many bytes it should have.
        expected: u64,
        /// How many it has.
        found: u64,
    },
    /// It is not what was written.
    #[error("it is damaged: its checksum does not match")]
    Damaged,
    /// Its checksum matches, but it holds what no release writes.
    #[error("it is invalid: {0}")]
    Invalid(&'static str),
}

impl Error {
    /// `Ok` if `holds`; otherwise the parameter `name` is out of range.
    pub(crate) fn require(
        holds: bool,
        name: &'static str,
        expected: &'static str,
        found: f64,
    ) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Parameter { name, expected, found }) }
    }

    pub(crate) fn require_share(name: &'static str, found: f64) -> Result<(), Self> {
        Self::require(found > 0.0 && found <= 1.0, name, "above 0 and at most 1", found)
    }

    pub(crate) fn require_length(
        what: &'static str,
        expected: usize,
        found: usize,
    ) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Length { what, expected, found }) }
    }

    pub(crate) fn require_at_most(
        what: &'static str,
        limit: usize,
        found: usize,
    ) -> Result<(), Self> {
        if found <= limit { Ok(()) } else { Err(Self::TooLarge { what, limit, found }) }
    }
}

#[cfg(feature = "serde")]
impl LoadError {
    /// `Ok` if `holds`; otherwise the model is invalid because of `fault`.
    pub(crate) fn unless(holds: bool, fault: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Invalid(fault)) }
    }
}
