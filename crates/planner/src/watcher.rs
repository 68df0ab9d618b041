use predict_core::{Progress, Unwatched};

/// Follows work that has several tasks, some of which run at once on different threads.
///
/// [`Unwatched`] shows nothing and never cancels.
pub trait Watcher: Sync {
    /// A task begins, such as `easy/requested` or `fitting the site`. What is returned hears how far
    /// it has come, can cancel the whole work, and is dropped when the task ends.
    fn begin(&self, task: &str) -> Box<dyn Progress + '_>;
}

impl Watcher for Unwatched {
    fn begin(&self, _task: &str) -> Box<dyn Progress + '_> {
        Box::new(Self)
    }
}
