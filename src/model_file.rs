//! Saved models as files.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use runtime_ml::live::Live;

use crate::context::Context;

/// Twice what a predictor with the largest window and the most jobs takes.
const MAX_BYTES: u64 = 2 << 30;

pub(crate) fn load(context: &mut Context, path: &Path) -> Result<Live> {
    context.read(path, |mut input| {
        // The start is tried alone, so that some other large file is not read whole.
        let mut bytes = Vec::new();
        input.by_ref().take(64).read_to_end(&mut bytes)?;
        if let Err(error @ runtime_ml::LoadError::NotAModel) = Live::from_bytes(&bytes) {
            return Err(error.into());
        }
        input.take(MAX_BYTES).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than any model, at over 2 GiB");
        Ok(Live::from_bytes(&bytes)?)
    })
}

/// Replaces the file whole or not at all, and returns its size.
pub(crate) fn save(path: &Path, model: &Live) -> Result<usize> {
    let replace = || {
        // A link is followed, so that it is not itself replaced.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        ensure!(target.is_file() || !target.exists(), "it is not a regular file");
        let (mut file, bytes) = (AtomicWriteFile::open(target)?, model.to_bytes());
        file.write_all(&bytes)?;
        file.commit()?;
        Ok(bytes.len())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
