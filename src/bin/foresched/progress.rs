//! Progress bars, drawn on standard error if that is a terminal.

use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use planner::Watcher;
use predict_core::{Cancelled, Progress};

/// Work that runs in parallel has a bar each, and they must share the terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar that disappears when dropped.
#[derive(Debug)]
pub(crate) struct Bar(ProgressBar);

impl Bar {
    pub(crate) fn new(task: impl Into<String>) -> Self {
        Self::styled(task, "{msg:28!} {bar:30} {percent:>3}% {eta}")
    }

    /// For reading, where the size after decompression is not known ahead.
    pub(crate) fn for_bytes(task: impl Into<String>) -> Self {
        Self::styled(task, "{msg} {bytes}")
    }

    pub(crate) fn watch<R: std::io::Read>(&self, input: R) -> impl std::io::Read + use<R> {
        self.0.wrap_read(input)
    }

    fn styled(task: impl Into<String>, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = ProgressBar::hidden().with_style(style).with_message(task.into());
        Self(BARS.add(bar.with_finish(ProgressFinish::AndClear)))
    }
}

impl Progress for Bar {
    fn report(&mut self, done: usize, total: usize) -> Result<(), Cancelled> {
        self.0.set_length(total as u64);
        self.0.set_position(done as u64);
        Ok(())
    }
}

/// Gives each task of the planner's a bar.
pub(crate) struct Bars;

impl Watcher for Bars {
    fn begin(&self, task: &str) -> Box<dyn Progress + '_> {
        Box::new(Bar::new(task))
    }
}
