//! What a schedule was like: for all jobs, by class, over time and over repeated runs.

mod causes;
mod changes;
mod compare;
mod resources;
mod summary;
mod timeline;
mod workflows;

pub use causes::Cause;
pub use changes::{Change, WaitsByClass, changes_by_class};
pub use compare::{Interval, compare, compare_until};
pub use resources::ResourceUse;
pub use summary::{Metrics, Size};
pub use timeline::Period;
pub use workflows::{WorkflowMetrics, WorkflowOutcome};
