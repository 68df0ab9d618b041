use alloc::string::String;

/// Why tasks do not make a workflow, or an event does not fit a run. Tasks are named by their ids.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is not one task.
    #[error("the workflow has no tasks")]
    NoTasks,
    /// The graph is past [`MAX_TASKS`](super::Workflow::MAX_TASKS) or
    /// [`MAX_LINKS`](super::Workflow::MAX_LINKS).
    #[error("the workflow has more than {limit} {unit}, which is the limit")]
    TooLarge {
        /// The most that is accepted.
        limit: usize,
        /// What is counted.
        unit: &'static str,
    },
    /// Two tasks have one id.
    #[error("two tasks have the id {0:?}")]
    DuplicateTask(String),
    /// No task has this id.
    #[error("the workflow has no task {0:?}")]
    UnknownTask(String),
    /// A task waits for one that is not there.
    #[error("the task {task:?} waits for {parent:?}, which is not in the workflow")]
    UnknownParent {
        /// The task that waits.
        task: String,
        /// The id that no task has.
        parent: String,
    },
    /// A task waits for itself, directly or through others.
    #[error(
        "the task {task:?} is on a cycle: it waits for {parent:?}, which can only run after it"
    )]
    Cycle {
        /// A task on the cycle.
        task: String,
        /// Its parent on the cycle.
        parent: String,
    },
    /// A task asks for no processors.
    #[error("the task {0:?} needs at least one processor")]
    NoProcs(String),
    /// A task's runtime is negative.
    #[error("the task {0:?} ended before it began")]
    EndBeforeStart(String),
    /// A task's time is more than 10,000 years from the clock's origin.
    #[error("the task {0:?} has a time that is out of range")]
    OutOfRange(String),
    /// A task was told to end, and is not running.
    #[error("the task {0:?} is not running")]
    NotRunning(String),
    /// A whole run was needed.
    #[error("the task {0:?} has not ended")]
    Unfinished(String),
    /// The state of a finished run was asked for at a time within it, and it has no starts.
    #[error("the task {0:?} has no start, so whether it had ended by then is not known")]
    Undated(String),
}
