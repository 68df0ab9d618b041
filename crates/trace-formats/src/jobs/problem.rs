use super::field::Field;
use super::format::Format;

/// What can be wrong with a job log in particular. It travels inside
/// [`ErrorKind::Format`](crate::ErrorKind::Format), as do
/// the problems that any table can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The log is in no format with fixed fields, and no line near its top names the columns.
    #[error(
        "found neither SWF, GWF, PBS, Grid Engine or LSF records nor a header that names the columns"
    )]
    NoHeader,
    /// The log is YAML, or JSON that is not Slurm's.
    #[error("this is {0}, and a job log must be a table or Slurm's JSON")]
    NotATable(&'static str),
    /// The header lacks columns without which there are no jobs.
    #[error("no column for {}, among {found:?}", list(fields))]
    MissingColumns {
        /// The format that the other columns suggest.
        format: Format,
        /// What is missing.
        fields: Vec<Field>,
        /// The first few names that the table has.
        found: Vec<String>,
    },
    /// A column named like `walltime` is the runtime at some sites and the request at others.
    #[error("the column {0:?} could hold the runtime or the requested time")]
    AmbiguousWalltime(String),
    /// The other times of many jobs rule out the unit that a field's bare numbers were read in.
    #[error("the {field} is not in the unit that was assumed: {evidence}")]
    ContradictedUnit {
        /// The field.
        field: Field,
        /// What shows it.
        evidence: String,
    },
    /// The cluster that was chosen has no job in the log.
    #[error("no job is of the cluster {wanted:?}; the log's clusters are {found:?}")]
    UnknownCluster {
        /// The choice.
        wanted: String,
        /// The first few that there are.
        found: Vec<String>,
    },
    /// The files of one log are SWF or GWF and something else, and so have no common clock.
    #[error("SWF and GWF files can be joined only to others of their format")]
    MixedFormats,
    /// Some files of one log are runs of workflows, and some are not.
    #[error("runs in WfFormat can be joined only to other such runs")]
    RunsBesideLog,
    /// A header gives a unit that is not known, or a number is too large to be in seconds.
    #[error("cannot tell the unit of the {field} from {found:?}")]
    UnknownUnit {
        /// The field.
        field: Field,
        /// The header or the number.
        found: String,
    },
    /// Every submit time is a number like 45355.33, which is how spreadsheets store a date.
    #[error("cannot tell whether the submit time {0} is in seconds or a spreadsheet's date")]
    AmbiguousClock(String),
    /// Fixed-width `sacct` output has cut off a value that is needed whole.
    #[error("sacct has cut the {field} {value:?} to fit its column")]
    CutValue {
        /// The field.
        field: Field,
        /// What is left of it.
        value: String,
    },
    /// A row has more or fewer cells than there are columns, and no one way to match them up.
    #[error("expected {expected} cells, found {found}")]
    CellCount {
        /// The format being read.
        format: Format,
        /// The number of columns.
        expected: usize,
        /// The cells in the row.
        found: usize,
    },
    /// A column that was named as an attribute is not known when a job is submitted.
    #[error(
        "the column {name:?} holds the {field}, which is not known at submission, so it cannot be an attribute"
    )]
    OutcomeAsAttribute {
        /// The column.
        name: String,
        /// What it holds.
        field: Field,
    },
    /// The options name columns or units, and the log's format leaves neither open.
    #[error("{0} has fixed columns and units, so no option can name them")]
    FixedColumns(Format),
    /// A line of SWF or GWF is as long as two records.
    #[error("two records on one line: were files joined with no line break between them?")]
    JoinedRecords,
}

fn list(fields: &[Field]) -> String {
    fields.iter().map(|field| field.key()).collect::<Vec<_>>().join(" or ")
}

crate::error::format_problem!(Problem);
