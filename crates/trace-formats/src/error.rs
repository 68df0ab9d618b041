use std::collections::TryReserveError;
use std::{fmt, io};

/// Why input could not be read, or output written, and where.
#[derive(Debug)]
pub struct Error(Box<Located>);

#[derive(Debug)]
struct Located {
    line: Option<u64>,
    kind: ErrorKind,
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The underlying reader or writer failed.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The input holds binary data.
    #[error("expected text, found binary data")]
    Binary,
    /// The input holds no records.
    #[error("found no {0}")]
    Empty(&'static str),
    /// The input passes a stated limit.
    #[error("more than {limit} {unit}, which is the limit")]
    TooLarge {
        /// The most that is accepted.
        limit: u64,
        /// What is counted.
        unit: &'static str,
    },
    /// The memory cannot hold what has been read.
    #[error("out of memory: read a part of the input, or allow the program more memory")]
    OutOfMemory(#[from] TryReserveError),
    /// The input ends within a document.
    #[error("the input ends early: the file is cut short")]
    CutShort,
    /// The text is not JSON, or not of the format's shape.
    #[error("at byte {offset}: {fault}")]
    Json {
        /// Bytes from the start of the decoded text.
        offset: u64,
        /// What is wrong there.
        fault: String,
    },
    /// A record ends early.
    #[error("expected {expected} fields, found {found}: the file is cut short or not {format}")]
    TooFewFields {
        /// The format being read.
        format: &'static str,
        /// The fields that a record has.
        expected: usize,
        /// The fields that this one has.
        found: usize,
    },
    /// A field holds something that it may not.
    #[error("{field}: expected {expected}, found {found:?}")]
    Field {
        /// The field's name.
        field: String,
        /// What would be accepted.
        expected: &'static str,
        /// The start of what it holds.
        found: String,
    },
    /// A fault that is particular to one format; its module has the error type.
    #[error("{0}")]
    Format(Box<dyn std::error::Error + Send + Sync>),
}

impl ErrorKind {
    /// The fault of a `field` that holds `found`, of which only the start is kept.
    pub fn field(field: impl Into<String>, expected: &'static str, found: &[u8]) -> Self {
        let found = String::from_utf8_lossy(found).chars().take(40).collect();
        Self::Field { field: field.into(), expected, found }
    }

    /// Places the fault on a line, counted from 1.
    pub fn at(self, line: u64) -> Error {
        Error(Box::new(Located { line: Some(line), kind: self }))
    }
}

impl Error {
    /// The line of the fault, counted from 1, if it has one.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// What went wrong, without its place.
    pub fn into_kind(self) -> ErrorKind {
        self.0.kind
    }
}

impl<K: Into<ErrorKind>> From<K> for Error {
    fn from(kind: K) -> Self {
        Self(Box::new(Located { line: None, kind: kind.into() }))
    }
}

#[cfg(any(feature = "bif", feature = "spans", feature = "times", feature = "wfformat"))]
impl From<bayes_net::Error> for ErrorKind {
    fn from(error: bayes_net::Error) -> Self {
        Self::Format(error.into())
    }
}

/// Lets a format's own problem travel inside [`ErrorKind::Format`], and be found there again.
#[allow(unused_macros, reason = "some formats have no problem of their own")]
macro_rules! format_problem {
    ($problem:ty) => {
        impl $problem {
            /// The problem inside `error`, if it holds one.
            pub fn of(error: &$crate::Error) -> Option<&Self> {
                match error.kind() {
                    $crate::ErrorKind::Format(inner) => inner.downcast_ref(),
                    _ => None,
                }
            }
        }

        impl From<$problem> for $crate::ErrorKind {
            fn from(problem: $problem) -> Self {
                Self::Format(Box::new(problem))
            }
        }
    };
}
#[allow(unused_imports, reason = "some formats have no problem of their own")]
pub(crate) use format_problem;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.line {
            Some(line) => write!(f, "line {line}: {}", self.0.kind),
            None => self.0.kind.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
