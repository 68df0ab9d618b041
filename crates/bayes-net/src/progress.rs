use std::ops::ControlFlow;

use crate::{Error, Result};

/// Hears that `done` of at most `total` steps are complete. `Break` stops the work with
/// [`Error::Cancelled`].
pub type Progress<'a> = &'a mut dyn FnMut(usize, usize) -> ControlFlow<()>;

pub(crate) fn unwatched(_done: usize, _total: usize) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

pub(crate) fn report(progress: Progress<'_>, done: usize, total: usize) -> Result<()> {
    if progress(done, total).is_break() { Err(Error::Cancelled) } else { Ok(()) }
}
