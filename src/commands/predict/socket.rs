//! Serving many clients over a Unix socket.

use std::fs;
use std::io::{self, BufReader, ErrorKind, Write};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rustix::fs::Mode;
use rustix::process::umask;

use super::service::Service;

/// A client that reads none of its replies for this long is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

/// A hook may send its events and leave without reading. They still count.
struct Replies<'a>(&'a UnixStream);

impl Write for Replies<'_> {
    fn write(&mut self, reply: &[u8]) -> io::Result<usize> {
        self.0.write(reply).or_else(|error| match error.kind() {
            ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => Ok(reply.len()),
            _ => Err(error),
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Makes a socket that only its owner can open. One that a killed process left is replaced.
pub(super) fn bind(path: &Path) -> Result<UnixListener> {
    if let Ok(found) = fs::symlink_metadata(path) {
        ensure!(found.file_type().is_socket(), "something that is not a socket is there");
        match UnixStream::connect(path) {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
            _ => bail!("it is in use"),
        }
    }
    // Changing the mode after binding would leave a moment in which anyone could connect.
    let usual = umask(Mode::from_raw_mode(0o177));
    let listener = UnixListener::bind(path);
    umask(usual);
    Ok(listener?)
}

/// Gives each client a thread, for ever.
pub(super) fn serve(listener: &UnixListener, service: &Arc<Service>) -> ! {
    loop {
        let served = listener.accept().and_then(|(client, _)| {
            let service = Arc::clone(service);
            client.set_write_timeout(Some(WRITE_TIMEOUT))?;
            thread::Builder::new()
                .spawn(move || service.converse(BufReader::new(&client), Replies(&client)))
        });
        if served.is_err() {
            // Out of files or threads: some client will soon leave.
            thread::sleep(Duration::from_millis(10));
        }
    }
}
