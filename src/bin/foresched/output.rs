//! Where a command's files go. A regular file is replaced whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result};
use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

static IS_STDOUT_TAKEN: AtomicBool = AtomicBool::new(false);

/// Whether a file has gone to standard output, so that nothing else may.
pub(crate) fn is_stdout_taken() -> bool {
    IS_STDOUT_TAKEN.load(Ordering::Relaxed)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Stdout,
    /// A device, a pipe or an open descriptor, which cannot be replaced.
    Stream(PathBuf),
    /// A regular file, which need not exist yet, by a path without links.
    File(PathBuf),
}

impl Destination {
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        if ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == *name) {
            return Ok(Self::Stdout);
        }
        let is_descriptor =
            ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it));
        if is_descriptor || path.exists() && !path.is_file() {
            return Ok(Self::Stream(path.into()));
        }
        // A link is followed, even to a file that is not there yet, so that it stays a link.
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let Ok(target) = fs::read_link(&path) else { break };
            path.pop();
            path.push(target);
        }
        let (folder, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        Ok(Self::File(folder.canonicalize()?.join(name)))
    }

    /// Returns the file to write to. What goes to a regular file shows when its draft is committed.
    pub(crate) fn open(&self, readers: Readers) -> io::Result<(File, Option<Draft>)> {
        match self {
            Self::Stdout => {
                IS_STDOUT_TAKEN.store(true, Ordering::Relaxed);
                Ok((Handle::stdout()?.as_file().try_clone()?, None))
            }
            Self::Stream(path) => Ok((File::options().append(true).open(path)?, None)),
            Self::File(path) => {
                if path.exists() {
                    // Renaming would also replace a file that we may not write.
                    File::options().write(true).open(path)?;
                }
                let file = readers.draft(path)?;
                Ok((file.as_file().try_clone()?, Some(Draft { path: path.clone(), file })))
            }
        }
    }
}

/// Who may read a regular file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readers {
    /// As for the file that it replaces, or else as the umask says.
    Usual,
    /// Its owner, and the group of the file that it replaces if that could read it.
    Owner,
}

impl Readers {
    fn draft(self, path: &Path) -> io::Result<AtomicWriteFile> {
        #[cfg(unix)]
        if self == Self::Owner {
            use std::os::unix::fs::{MetadataExt as _, OpenOptionsExt as _, PermissionsExt as _};

            use atomic_write_file::unix::OpenOptionsExt as _;
            let draft = AtomicWriteFile::options().preserve_mode(false).mode(0o600).open(path)?;
            // The permission was given to one group, so it is dropped if the file cannot keep that.
            if let Ok(old) = path.metadata()
                && old.mode() & 0o040 != 0
                && std::os::unix::fs::fchown(draft.as_file(), None, Some(old.gid())).is_ok()
            {
                draft.as_file().set_permissions(fs::Permissions::from_mode(0o640))?;
            }
            return Ok(draft);
        }
        AtomicWriteFile::open(path)
    }
}

/// The next content of a file. Dropping it leaves the file as it was.
#[derive(Debug)]
pub(crate) struct Draft {
    path: PathBuf,
    file: AtomicWriteFile,
}

impl Draft {
    pub(crate) fn commit(self) -> Result<()> {
        self.file.commit().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
