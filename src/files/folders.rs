//! Paths that may be files or folders.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

/// Why a folder gave no files.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FolderError {
    /// It could not be listed.
    #[error("cannot read {}", folder.display())]
    Unreadable {
        /// The folder that was named.
        folder: PathBuf,
        /// What went wrong in or below it.
        source: io::Error,
    },
    /// It has none that is not hidden.
    #[error("the folder {} has no files", .0.display())]
    Empty(PathBuf),
}

/// The files that were named and those at any depth in the folders that were, without
/// hidden or empty ones.
///
/// # Errors
/// A folder that cannot be listed, or has no files.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>, FolderError> {
    let mut files = Vec::new();
    for path in paths {
        if path == "-" || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let is_shown = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let (before, walk) = (files.len(), WalkDir::new(path).follow_links(true));
        for entry in walk.sort_by_file_name().into_iter().filter_entry(is_shown) {
            let entry = entry.map_err(|error| FolderError::Unreadable {
                folder: path.clone(),
                source: error.into(),
            })?;
            if !entry.file_type().is_dir() {
                files.push(entry.into_path());
            }
        }
        if files.len() == before {
            return Err(FolderError::Empty(path.clone()));
        }
    }
    if files.len() > 1 {
        // A link such as `latest` leads to files that are there already.
        let mut seen = HashSet::new();
        let named: HashSet<_> = paths.iter().collect();
        files.retain(|file| {
            fs::canonicalize(file).map_or(true, |real| seen.insert(real)) || named.contains(file)
        });
        // A day with no jobs leaves an empty file.
        files
            .retain(|file| !fs::metadata(file).is_ok_and(|file| file.is_file() && file.len() == 0));
    }
    Ok(files)
}
