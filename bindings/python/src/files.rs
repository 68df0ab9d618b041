//! Reading files, with Python's errors.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use foresched::files::{FolderError, decompressed};
use foresched::predict::Progress;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::convert::refused;
use crate::watch::{Task, Watch};

/// `paths`, with each folder replaced by its files.
pub(crate) fn expand(paths: &[PathBuf]) -> PyResult<Vec<PathBuf>> {
    foresched::files::expand(paths).map_err(|error| match error {
        FolderError::Unreadable { folder, source } => os_error(&folder, &source),
        other => refused(other),
    })
}

/// Hands `parse` the decompressed bytes of a file. Progress is counted in the file's own bytes.
pub(crate) fn read<T, E: Display>(
    path: &Path,
    watch: &Watch,
    parse: impl FnOnce(Box<dyn Read>) -> Result<T, E>,
) -> PyResult<T> {
    let file = File::open(path).map_err(|error| os_error(path, &error))?;
    let total = file.metadata().map_or(0, |file| file.len() as usize);
    let task = watch.task(&format!("reading {}", path.display()));
    let unreadable =
        |error: &dyn Display| refused(format!("cannot read {}: {error}", path.display()));
    let input = decompressed(Box::new(Watched { file, task, done: 0, total }));
    let input = input.map_err(|error| match error.raw_os_error() {
        Some(_) => os_error(path, &error),
        None => unreadable(&error),
    })?;
    parse(input).map_err(|error| unreadable(&error))
}

/// Python picks the subclass, such as `FileNotFoundError`, by the number.
fn os_error(path: &Path, error: &io::Error) -> PyErr {
    let path = path.as_os_str().to_owned();
    PyOSError::new_err((error.raw_os_error(), error.kind().to_string(), path))
}

struct Watched {
    file: File,
    task: Task,
    done: usize,
    total: usize,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.done += count;
        // A pipe has no size.
        self.task.report(self.done, self.total.max(self.done)).map_err(io::Error::other)?;
        Ok(count)
    }
}
