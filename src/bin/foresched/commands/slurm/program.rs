//! Running one of Slurm's programs, with no shell and for a limited time.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context as _, Result, bail, ensure};
use predict_core::Cancelled;
use trace_formats::slurm::{ENVIRONMENT, alters_output};

/// Several times what a queue of 500,000 jobs takes.
const MAX_OUTPUT_BYTES: u64 = 2 << 30;
/// How soon a wait notices that we have been told to stop.
pub(super) const STOP_CHECK: Duration = Duration::from_millis(50);

/// Set once we have been told to stop.
#[derive(Clone, Debug, Default)]
pub(super) struct Stop(pub(super) Arc<AtomicBool>);

impl Stop {
    pub(super) fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}

pub(super) struct Output {
    pub(super) is_success: bool,
    pub(super) text: String,
    pub(super) complaints: String,
}

/// Runs `program` from the `PATH`. It is killed at the `timeout`, or when we are told to stop.
pub(super) fn run(
    program: &str,
    arguments: &[impl AsRef<str>],
    timeout: Duration,
    stop: &Stop,
) -> Result<Output> {
    stop.check()?;
    let mut command = Command::new(program);
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(alters_output)) {
        command.env_remove(name);
    }
    command.args(arguments.iter().map(AsRef::as_ref)).envs(ENVIRONMENT);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot run Slurm's {program}"))?;

    let deadline = Instant::now() + timeout;
    let keep_waiting = || {
        stop.check()?;
        ensure!(Instant::now() < deadline, "{program} did not answer in {} s", timeout.as_secs());
        Ok(())
    };
    let receive = |text: Receiver<io::Result<String>>| loop {
        match text.recv_timeout(STOP_CHECK) {
            Ok(text) => return text.with_context(|| format!("cannot read from {program}")),
            Err(RecvTimeoutError::Timeout) => keep_waiting()?,
            Err(RecvTimeoutError::Disconnected) => bail!("cannot read from {program}"),
        }
    };
    let mut collect = || {
        let (text, complaints) = (read(child.stdout.take())?, read(child.stderr.take())?);
        let (text, complaints) = (receive(text)?, receive(complaints)?);
        loop {
            match child.try_wait()? {
                Some(status) => {
                    return Ok(Output { is_success: status.success(), text, complaints });
                }
                None => keep_waiting().map(|()| thread::sleep(Duration::from_millis(1)))?,
            }
        }
    };
    collect().inspect_err(|_| {
        // It may have ended already.
        let _ = child.kill();
        let _ = child.wait();
    })
}

/// Reads all of a pipe on a thread of its own, so that the wait for it can be cut short.
fn read(pipe: Option<impl Read + Send + 'static>) -> Result<Receiver<io::Result<String>>> {
    let (pipe, (sender, receiver)) = (pipe.context("it has no pipe")?, mpsc::channel());
    let read_all = move || {
        let mut bytes = Vec::new();
        if pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)? as u64 == MAX_OUTPUT_BYTES {
            return Err(io::Error::other("it wrote 2 GiB, which is the limit"));
        }
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|odd| String::from_utf8_lossy(odd.as_bytes()).into()))
    };
    thread::Builder::new().spawn(move || sender.send(read_all()))?;
    Ok(receiver)
}

impl Output {
    /// What it printed, or else the start of its complaints.
    pub(super) fn into_text(self, program: &str) -> Result<String> {
        let said = if self.complaints.trim().is_empty() { &self.text } else { &self.complaints };
        ensure!(
            self.is_success,
            "{program} failed: {}",
            said.lines().take(3).collect::<Vec<_>>().join("; ")
        );
        Ok(self.text)
    }
}
