use serde_json::Value;

use crate::live::EventError;

/// Why a line was refused.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("missing field `{0}`")]
    Missing(&'static str),
    #[error("expected {field} to be {expected}, found {found}")]
    Value { field: &'static str, expected: &'static str, found: String },
    #[error("expected at most {most} {field}")]
    TooMany { field: &'static str, most: usize },
    #[error("`{found}` is not read, as its unit or form is in doubt: send `{ours}`, {form}")]
    Lookalike { found: String, ours: &'static str, form: &'static str },
    #[error("expected the status of a job that has ended, found {0:?}")]
    Status(String),
    #[error("{0}")]
    UnknownEvent(serde_json::Error),
    #[error(transparent)]
    Event(#[from] EventError),
}

pub(super) type Result<T> = std::result::Result<T, Refusal>;

impl Refusal {
    pub(super) fn value(field: &'static str, expected: &'static str, found: &Value) -> Self {
        Self::Value { field, expected, found: found.to_string().chars().take(40).collect() }
    }
}
