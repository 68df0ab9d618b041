//! Saved models as files.

use std::fs::{File, TryLockError};
use std::io::{IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use runtime_ml::live::Live;

use crate::context::Context;
use crate::output::{Destination, Draft, Readers};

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

/// Replaces the file whole or not at all, and returns its size. A model names users and their
/// jobs, so only its owner may read it, and a group that was allowed to.
pub(crate) fn save(path: &Path, model: &Live) -> Result<usize> {
    let bytes = model.to_bytes();
    let write = || {
        let destination = Destination::of(path)?;
        ensure!(!matches!(destination, Destination::Stream(_)), "it is not a regular file");
        let (mut file, draft) = destination.open(Readers::Owner)?;
        ensure!(!file.is_terminal(), "a model is binary, and this is a terminal");
        file.write_all(&bytes)?;
        Ok(draft)
    };
    let draft = write().with_context(|| format!("cannot write {}", path.display()))?;
    draft.map_or(Ok(()), Draft::commit)?;
    Ok(bytes.len())
}

/// Keeps other processes off a model that this one will save again and again, until the result is
/// dropped. The lock is on a file beside it, since the model itself is replaced at every save.
pub(crate) fn lock(model: &Path) -> Result<File> {
    let path = lock_path(model);
    let lock = File::options().create(true).append(true).open(&path);
    held(lock.with_context(|| format!("cannot write {}", path.display()))?, model)
}

/// The same for a single save, which leaves no lock file where there was none.
pub(crate) fn lock_if_shared(model: &Path) -> Result<Option<File>> {
    File::open(lock_path(model)).ok().map(|lock| held(lock, model)).transpose()
}

fn lock_path(model: &Path) -> PathBuf {
    model.canonicalize().unwrap_or_else(|_| model.into()).with_added_extension("lock")
}

fn held(lock: File, model: &Path) -> Result<File> {
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        let model = model.display();
        bail!("another process is using {model}, and would overwrite it; stop that one first");
    }
    Ok(lock)
}
