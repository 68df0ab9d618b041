//! One predictor that the threads of replies, refits and checkpoints share.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use jiff::tz::TimeZone;
use predict_core::{Cancelled, Unwatched};
use rayon::{ThreadPool, ThreadPoolBuilder};
use runtime_ml::learned::RefitTask;
use runtime_ml::live::Live;
use runtime_ml::memory::FailureCost;
use runtime_ml::protocol::{MAX_LINE_BYTES, Refits, Reply, Server};

use super::warnings::Warnings;
use crate::context::{now, tell};
use crate::{json, model_file};

pub(super) struct Service {
    state: Mutex<State>,
    /// Where refits run; `None` if the server runs them itself.
    refit_pool: Option<ThreadPool>,
    /// Held while saving, so that an earlier checkpoint cannot replace a later one.
    state_file: Mutex<Option<StateFile>>,
}

struct State {
    server: Server,
    refit: Option<JoinHandle<()>>,
    warnings: Warnings,
}

struct StateFile {
    path: PathBuf,
    /// The revision of the predictor that it holds.
    revision: Option<u64>,
}

/// If a refit's thread panicked, clients should still be answered.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Service {
    pub(super) fn new(
        live: Live,
        zone: TimeZone,
        failure_cost: FailureCost,
        state_file: Option<PathBuf>,
        sync: bool,
    ) -> Result<Arc<Self>> {
        // A core is left for the replies.
        let threads = rayon::current_num_threads().saturating_sub(1).max(1);
        let refit_pool =
            (!sync).then(|| ThreadPoolBuilder::new().num_threads(threads).build()).transpose()?;
        let warnings = Warnings::since(live.tally());
        let server = Server::new(live, zone, if sync { Refits::AtOnce } else { Refits::ByCaller })
            .with_failure_cost(failure_cost);
        Ok(Arc::new(Self {
            state: Mutex::new(State { server, refit: None, warnings }),
            refit_pool,
            state_file: Mutex::new(state_file.map(|path| StateFile { path, revision: None })),
        }))
    }

    /// Answers each line of `input` with a flushed line, until it ends.
    pub(super) fn converse(
        self: &Arc<Self>,
        mut input: impl BufRead,
        mut output: impl Write,
    ) -> io::Result<()> {
        let (mut line, mut reply) = (Vec::new(), Vec::new());
        while input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
            if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
                input.skip_until(b'\n')?;
            }
            self.reply(&line, &mut reply);
            output.write_all(&reply)?;
            output.flush()?;
            reply.clear();
            line.clear();
        }
        Ok(())
    }

    fn reply(self: &Arc<Self>, line: &[u8], output: &mut Vec<u8>) {
        json::push_line(output, &self.answer(line));
    }

    fn answer(self: &Arc<Self>, line: &[u8]) -> Reply {
        let state = &mut *lock(&self.state);
        let reply = state.server.answer(line, now());
        state.warnings.update(state.server.live().tally(), false);
        if let Some(task) = state.server.take_refit_task() {
            let service = Arc::clone(self);
            match thread::Builder::new().spawn(move || service.refit(task)) {
                Ok(thread) => state.refit = Some(thread),
                Err(_) => state.server.finish_refit(Err(Cancelled.into())),
            }
        }
        reply
    }

    fn refit(&self, task: RefitTask) {
        let run = || task.run(&mut Unwatched);
        let result = match &self.refit_pool {
            Some(pool) => pool.install(run),
            None => run(),
        };
        lock(&self.state).server.finish_refit(result);
    }

    /// Waits for a refit that is under way.
    pub(super) fn finish_refit(&self) {
        let refit = lock(&self.state).refit.take();
        // A refit that failed leaves the earlier models in use.
        let _ = refit.map(JoinHandle::join);
    }

    /// Saves the state if it has changed. Replies pause only while it is copied.
    pub(super) fn checkpoint(&self) -> Result<()> {
        let Some(file) = &mut *lock(&self.state_file) else { return Ok(()) };
        let state = lock(&self.state);
        let revision = Some(state.server.revision());
        if file.revision != revision {
            let copy = state.server.live().clone();
            drop(state);
            model_file::save(&file.path, &copy)?;
            file.revision = revision;
        }
        Ok(())
    }

    /// For a checkpoint that will be tried again, whose failure should not stop the replies.
    pub(super) fn checkpoint_or_tell(&self) {
        if let Err(error) = self.checkpoint() {
            tell("error", format_args!("{error:#}; it will be tried again"));
        }
    }

    /// Saves the state and calls `exit`, letting no event be answered in between.
    pub(super) fn shut_down<T>(&self, exit: impl FnOnce(Result<()>) -> T) -> T {
        let (file, state) = (lock(&self.state_file), &mut *lock(&self.state));
        state.warnings.update(state.server.live().tally(), true);
        let stale = file.as_ref().filter(|file| file.revision != Some(state.server.revision()));
        exit(
            stale
                .map_or(Ok(()), |file| model_file::save(&file.path, state.server.live()).map(drop)),
        )
    }
}

#[cfg(unix)]
impl crate::socket::Answerer for Arc<Service> {
    const CONVERSES: bool = true;

    fn answer(&mut self, _: Option<u32>, line: &[u8], reply: &mut Vec<u8>) {
        self.reply(line, reply);
    }
}
