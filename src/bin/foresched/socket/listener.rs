//! The socket's file, and who may open it.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, lchown};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use mio::net::UnixListener;
use nix::unistd::Group;
use rustix::fs::Mode;
use rustix::process::umask;

/// Who may connect.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Access<'a> {
    Owner,
    /// The owner, and the group with this name or number.
    Group(&'a str),
    Everyone,
}

/// A socket whose file is removed when it is dropped.
pub(crate) struct Listener {
    pub(super) socket: UnixListener,
    path: Option<PathBuf>,
}

impl Listener {
    /// A socket that a killed process left at `path` is replaced.
    pub(crate) fn bind(path: &Path, access: Access<'_>) -> Result<Self> {
        Self::open(path, access).with_context(|| format!("cannot listen on {}", path.display()))
    }

    fn open(path: &Path, access: Access<'_>) -> Result<Self> {
        if let Ok(found) = fs::symlink_metadata(path) {
            ensure!(found.file_type().is_socket(), "something that is not a socket is there");
            match UnixStream::connect(path) {
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    fs::remove_file(path)?
                }
                _ => bail!("it is in use"),
            }
        }
        // It starts private, or there would be a moment in which anyone could connect.
        let usual = umask(Mode::from_raw_mode(0o177));
        let socket = UnixListener::bind(path);
        umask(usual);
        let listener = Self { socket: socket?, path: Some(path.into()) };
        match access {
            Access::Owner => {}
            Access::Group(group) => {
                lchown(path, None, Some(group_id(group)?))
                    .with_context(|| format!("cannot give it to the group {group}"))?;
                fs::set_permissions(path, Permissions::from_mode(0o660))?;
            }
            Access::Everyone => fs::set_permissions(path, Permissions::from_mode(0o666))?,
        }
        Ok(listener)
    }

    /// Lets nobody else connect.
    pub(super) fn unlink(&mut self) {
        // It would be replaced at the next start in any case.
        let _ = self.path.take().map(fs::remove_file);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.unlink();
    }
}

fn group_id(group: &str) -> Result<u32> {
    let named = Group::from_name(group)?.map(|group| group.gid.as_raw());
    named.or(group.parse().ok()).with_context(|| format!("there is no group {group}"))
}
