//! Runs of workflows in WfCommons' WfFormat 1.5: a graph of tasks, and what has happened to them.
//!
//! ```
//! let text = r#"{"workflow": {
//!     "specification": {"tasks": [{"id": "split"}, {"id": "join", "parents": ["split"]}]},
//!     "execution": {"executedAt": "2024-03-04T08:00:00Z", "tasks": [
//!         {"id": "split", "executedAt": "2024-03-04T08:00:05Z", "runtimeInSeconds": 2}]}}}"#;
//! let run = trace_formats::wfformat::read_run(text.as_bytes())?;
//! assert_eq!(run.workflow().tasks().len(), 2);
//! assert!(run.progress()[0].end().is_some() && run.progress()[1].start.is_none());
//! # Ok::<(), trace_formats::Error>(())
//! ```
//!
//! With the feature `wfformat`, `read` gives whole runs of one graph as a table for `bayes-net`.

mod document;
#[cfg(feature = "job-logs")]
pub(crate) mod log;
mod run;
#[cfg(feature = "wfformat")]
mod table;

pub use run::{INPUT_BYTES, read_run};
#[cfg(feature = "wfformat")]
pub use table::{Runs, read};

/// The most text that is read, in bytes after decompression.
pub const MAX_BYTES: u64 = 512 << 20;

/// What can be wrong with a run. It travels inside [`ErrorKind::Format`](crate::ErrorKind::Format).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The text is not JSON of the format's shape.
    #[error("expected a run in WfFormat 1.5: {0}")]
    Json(String),
    /// A task has no usable runtime.
    #[error("the task {0:?} needs a `runtimeInSeconds` of 0 or more in `execution`")]
    NoRuntime(String),
    /// Two runs are of different graphs.
    #[error("its tasks or their order differ from those of the run before")]
    OtherWorkflow,
    /// The tasks do not make a workflow, or their times do not make a run.
    #[error(transparent)]
    Workflow(predict_core::workflow::Error),
    /// A task names a child that is not there.
    #[error("the task {task:?} has the child {child:?}, which is not in the workflow")]
    UnknownChild {
        /// The parent.
        task: String,
        /// The id that no task has.
        child: String,
    },
}

crate::error::format_problem!(Problem);

impl From<predict_core::workflow::Error> for crate::ErrorKind {
    fn from(error: predict_core::workflow::Error) -> Self {
        Problem::Workflow(error).into()
    }
}

/// Whether a text that opens so is WfFormat, and not another kind of JSON.
#[cfg(feature = "job-logs")]
pub(crate) fn starts(opening: &[u8]) -> bool {
    // In UTF-16, every other byte of these is 0.
    let text = Vec::from_iter(opening.iter().copied().filter(|&byte| byte != 0));
    let has = |key: &str| memchr::memmem::find(&text, key.as_bytes()).is_some();
    has("\"schemaVersion\"")
        || has("\"workflow\"") && (has("\"specification\"") || has("\"execution\""))
}
