//! Stopping without losing what was learned.

use std::sync::Arc;
use std::{process, thread};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::service::Service;
use crate::context::tell;
use crate::socket::Stopper;

/// On SIGTERM or SIGINT, stops the socket, or with none saves the state and exits. SIGHUP only
/// saves it, so that a logout does not stop a predictor that was started in the background.
pub(super) fn watch(service: Arc<Service>, socket: Option<Stopper>) -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    thread::Builder::new().spawn(move || {
        while signals.forever().next() == Some(SIGHUP) {
            service.checkpoint_or_tell();
        }
        match socket {
            Some(socket) => socket.stop(),
            None => service.shut_down(|saved| {
                let saved = saved.inspect_err(|error| tell("error", format_args!("{error:#}")));
                process::exit(i32::from(saved.is_err()))
            }),
        }
    })?;
    Ok(())
}
