//! One predictor that many threads share: clients, refits and checkpoints.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use jiff::tz::TimeZone;
use rayon::{ThreadPool, ThreadPoolBuilder};
use runtime_ml::Unwatched;
use runtime_ml::live::Live;

use super::protocol::{Reply, Request};
use crate::context::tell;
use crate::model_file;

const MAX_LINE_BYTES: u64 = 1 << 16;

pub(super) struct Service {
    state: Mutex<State>,
    zone: TimeZone,
    /// Where refits run; `None` to run them before the next reply.
    refit_pool: Option<ThreadPool>,
    /// Held while saving, so that an earlier checkpoint cannot replace a later one.
    state_file: Mutex<Option<PathBuf>>,
}

struct State {
    live: Live,
    has_changed: bool,
    refit: Option<JoinHandle<()>>,
}

/// If a client's thread panicked, the others should still be answered.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Service {
    pub(super) fn new(
        live: Live,
        zone: TimeZone,
        state_file: Option<PathBuf>,
        sync: bool,
    ) -> Result<Arc<Self>> {
        // A core is left for the replies.
        let threads = rayon::current_num_threads().saturating_sub(1).max(1);
        let refit_pool =
            (!sync).then(|| ThreadPoolBuilder::new().num_threads(threads).build()).transpose()?;
        let state = Mutex::new(State { live, has_changed: true, refit: None });
        Ok(Arc::new(Self { state, zone, refit_pool, state_file: Mutex::new(state_file) }))
    }

    /// Answers each line of `input` with a flushed line, until it ends. The predictor is locked
    /// only between a read and a write, so a slow client delays no other.
    pub(super) fn converse(
        self: &Arc<Self>,
        mut input: impl BufRead,
        mut output: impl Write,
    ) -> io::Result<()> {
        let mut line = Vec::new();
        while input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? > 0 {
            let reply = if line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") {
                input.skip_until(b'\n')?;
                Reply::refusal(format_args!("expected a line of at most {MAX_LINE_BYTES} bytes"))
            } else {
                let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
                serde_json::from_slice(json)
                    .map_or_else(Reply::refusal, |request| self.answer(request))
            };
            line.clear();
            serde_json::to_writer(&mut line, &reply)?;
            line.push(b'\n');
            output.write_all(&line)?;
            output.flush()?;
            line.clear();
        }
        Ok(())
    }

    fn answer(self: &Arc<Self>, request: Request) -> Reply {
        let state = &mut *lock(&self.state);
        let reply = request.apply(&mut state.live, &self.zone);
        state.has_changed = true;
        if state.refit.as_ref().is_none_or(JoinHandle::is_finished)
            && let Some(task) = state.live.take_refit_task()
        {
            if self.refit_pool.is_none() {
                task.run(&mut Unwatched).into_iter().for_each(|refit| state.live.install(refit));
            } else {
                let service = Arc::clone(self);
                state.refit = thread::Builder::new().spawn(move || service.refit(task)).ok();
            }
        }
        reply
    }

    fn refit(&self, task: runtime_ml::learned::RefitTask) {
        if let Some(Ok(refit)) =
            self.refit_pool.as_ref().map(|pool| pool.install(|| task.run(&mut Unwatched)))
        {
            let state = &mut *lock(&self.state);
            state.live.install(refit);
            state.has_changed = true;
        }
    }

    /// Waits for a refit that is under way.
    pub(super) fn finish_refit(&self) {
        let refit = lock(&self.state).refit.take();
        // A refit that failed leaves the earlier models in use.
        let _ = refit.map(JoinHandle::join);
    }

    /// Saves the state if it has changed. Replies pause only while it is copied.
    pub(super) fn checkpoint(&self) -> Result<()> {
        let Some(path) = &*lock(&self.state_file) else { return Ok(()) };
        let mut state = lock(&self.state);
        if std::mem::take(&mut state.has_changed) {
            let copy = state.live.clone();
            drop(state);
            model_file::save(path, &copy).inspect_err(|_| lock(&self.state).has_changed = true)?;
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
        let (path, state) = (lock(&self.state_file), lock(&self.state));
        let path = path.as_ref().filter(|_| state.has_changed);
        exit(path.map_or(Ok(()), |path| model_file::save(path, &state.live).map(drop)))
    }
}
