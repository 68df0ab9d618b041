//! Long work without the GIL: its progress, Ctrl-C, and exceptions from Python code that it calls.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use foresched::planner::Watcher;
use foresched::predict::{Cancelled, Progress};
use pyo3::prelude::*;

use crate::convert::lock;
use crate::convert::options::Options;

/// Taking the GIL can take 5 ms while another thread runs Python, so it is done seldom.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// As large as the main thread's, on which the command line does the same work.
const STACK_BYTES: usize = 8 << 20;

/// Follows one call from Python. Clones share their state.
#[derive(Clone)]
pub(crate) struct Watch(Arc<Shared>);

struct Shared {
    callback: Option<Py<PyAny>>,
    /// Only the calling thread can see signals, and only it calls the callback.
    caller: ThreadId,
    next_poll: Mutex<Instant>,
    unreported: Mutex<Option<(Arc<str>, usize, usize)>>,
    exception: Mutex<Option<PyErr>>,
    has_failed: AtomicBool,
}

/// The progress of one named part of the work.
pub(crate) struct Task {
    watch: Watch,
    name: Arc<str>,
}

impl Watch {
    /// Reports to the option `progress`, if there is one.
    pub(crate) fn new(options: &Options<'_>) -> PyResult<Self> {
        let callback: Option<Py<PyAny>> = options.get("progress")?;
        // A callback hears of the first step at once.
        let delay = if callback.is_some() { Duration::ZERO } else { POLL_INTERVAL };
        Ok(Self(Arc::new(Shared {
            callback,
            caller: thread::current().id(),
            next_poll: Mutex::new(Instant::now() + delay),
            unreported: Mutex::default(),
            exception: Mutex::default(),
            has_failed: AtomicBool::new(false),
        })))
    }

    pub(crate) fn task(&self, name: &str) -> Task {
        Task { watch: self.clone(), name: name.into() }
    }

    /// Runs work that reports its progress from the thread that it runs on.
    pub(crate) fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> PyResult<T> + Send,
    ) -> PyResult<T> {
        let result = py.detach(work);
        self.poll();
        // The work's own error then only says that it was cancelled.
        let exception = lock(&self.0.exception).take();
        exception.map_or(result, Err)
    }

    /// Runs work that reports from other threads, so that the caller stays free to see signals.
    pub(crate) fn run_aside<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> PyResult<T> + Send,
    ) -> PyResult<T> {
        self.run(py, || {
            thread::scope(|scope| {
                let (alive, ended) = mpsc::channel::<()>();
                let worker = worker().spawn_scoped(scope, move || {
                    let _alive = alive;
                    work()
                })?;
                while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    self.poll();
                }
                worker.join().unwrap_or_else(|panic| resume_unwind(panic))
            })
        })
    }

    /// Calls Python from any thread. An exception stops the work, and is raised to its caller.
    pub(crate) fn call<T>(
        &self,
        python: impl FnOnce(Python<'_>) -> PyResult<T>,
    ) -> Result<T, Cancelled> {
        self.check()?;
        Python::attach(python).map_err(|exception| {
            lock(&self.0.exception).get_or_insert(exception);
            self.0.has_failed.store(true, Ordering::Relaxed);
            Cancelled
        })
    }

    fn check(&self) -> Result<(), Cancelled> {
        if self.0.has_failed.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    fn poll(&self) {
        let unreported = lock(&self.0.unreported).take();
        // `call` keeps the exception, and the work meets it at its next report.
        let _ = self.call(|py| {
            py.check_signals()?;
            if let (Some(callback), Some((task, done, total))) = (&self.0.callback, unreported) {
                callback.call1(py, (&*task, done, total))?;
            }
            Ok(())
        });
        *lock(&self.0.next_poll) = Instant::now() + POLL_INTERVAL;
    }
}

impl Progress for Task {
    fn report(&mut self, done: usize, total: usize) -> Result<(), Cancelled> {
        let shared = &self.watch.0;
        if shared.callback.is_some() {
            *lock(&shared.unreported) = Some((self.name.clone(), done, total));
        }
        let is_due = || Instant::now() >= *lock(&shared.next_poll);
        if thread::current().id() == shared.caller && is_due() {
            self.watch.poll();
        }
        self.watch.check()
    }
}

impl Watcher for Watch {
    fn begin(&self, task: &str) -> Box<dyn Progress + '_> {
        Box::new(self.task(task))
    }
}

/// Runs work that cannot be cancelled. On Ctrl-C the caller returns, and the work ends unseen.
pub(crate) fn abandonable<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    py.detach(|| {
        let (alive, ended) = mpsc::channel::<()>();
        let worker = worker().spawn(move || {
            let _alive = alive;
            work()
        })?;
        while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            Python::attach(|py| py.check_signals())?;
        }
        worker.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn worker() -> thread::Builder {
    thread::Builder::new().name("foresched".into()).stack_size(STACK_BYTES)
}
