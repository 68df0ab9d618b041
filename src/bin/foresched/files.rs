//! Arguments that may be files or folders.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::context::input_name;

/// The files that were named and those at any depth in the folders that were, without
/// hidden or empty ones.
pub(crate) fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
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
            let entry = entry.with_context(|| format!("cannot read {}", input_name(path)))?;
            if !entry.file_type().is_dir() {
                files.push(entry.into_path());
            }
        }
        ensure!(files.len() > before, "the folder {} has no files", input_name(path));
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
