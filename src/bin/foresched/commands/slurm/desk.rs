//! The socket on which `watch` answers any user's questions. Nothing can be changed through it.

use std::env;
use std::fs::{self, Permissions};
use std::io::{BufReader, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use predict_core::jobs::Seconds;

use super::cluster::{Cluster, lock};
use super::question::Question;
use super::starts::{Answer, Entry};
use super::viewer::Viewer;
use crate::context::tell;
use crate::json;
use crate::socket::{Access, Answerer, Listener, Socket, Stopper};

const USUAL_FOLDER: &str = "/run/foresched";
const USUAL_PATH: &str = "/run/foresched/slurm.sock";

#[derive(Debug, clap::Args)]
pub(super) struct Address {
    /// Where `watch` answers `when` [default: $FORESCHED_SOCKET, or /run/foresched/slurm.sock]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
}

/// Answers on a thread of its own until it is dropped.
pub(super) struct Desk(Stopper, Option<JoinHandle<()>>);

impl Address {
    /// Whether the command line gave it, so that it must work.
    pub(super) fn is_given(&self) -> bool {
        self.socket.is_some()
    }

    pub(super) fn path(&self) -> PathBuf {
        let from_environment = || env::var_os("FORESCHED_SOCKET").map(PathBuf::from);
        self.socket.clone().or_else(from_environment).unwrap_or(USUAL_PATH.into())
    }

    pub(super) fn serve(&self, cluster: Arc<Mutex<Cluster>>) -> Result<Desk> {
        let path = self.path();
        if path == Path::new(USUAL_PATH) && fs::create_dir(USUAL_FOLDER).is_ok() {
            fs::set_permissions(USUAL_FOLDER, Permissions::from_mode(0o755))?;
        }
        let socket = Socket::new(Listener::bind(&path, Access::Everyone)?)?;
        let stopper = socket.stopper();
        let thread = thread::Builder::new().spawn(move || {
            if let Err(error) = socket.serve(&mut Clerk { cluster, waiting: None }) {
                tell("error", format_args!("cannot answer `slurm when` any more: {error}"));
            }
        })?;
        Ok(Desk(stopper, Some(thread)))
    }

    /// The answer of a running `watch`, or `None` if there is none.
    pub(super) fn ask(&self, question: &Question, timeout: Duration) -> Result<Option<Answer>> {
        let path = self.path();
        let is_absent = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::ConnectionRefused);
        let ask = || {
            let mut stream = match UnixStream::connect(&path) {
                Err(error) if is_absent(error.kind()) && !self.is_given() => return Ok(None),
                stream => stream?,
            };
            stream.set_read_timeout(Some(timeout))?;
            stream.set_write_timeout(Some(timeout))?;
            let mut line = Vec::new();
            json::push_line(&mut line, question);
            stream.write_all(&line)?;
            let reply: Result<Answer, String> = serde_json::from_reader(BufReader::new(stream))?;
            reply.map(Some).map_err(|error| anyhow!(error))
        };
        ask().with_context(|| format!("cannot ask the `slurm watch` at {}", path.display()))
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.0.stop();
        let _ = self.1.take().map(JoinHandle::join);
    }
}

struct Clerk {
    cluster: Arc<Mutex<Cluster>>,
    /// The forecasts for the look at this time, which are made once however many ask.
    waiting: Option<(Seconds, Vec<Entry>)>,
}

impl Clerk {
    fn reply(&mut self, asker: Option<u32>, line: &[u8]) -> Result<Answer> {
        let question: Question = serde_json::from_slice(line)?;
        // Looking a user up may be slow, so it is not done under the lock.
        let settings = lock(&self.cluster).settings.clone();
        question.check(asker, &settings)?;
        let viewer = Viewer::of(asker, &settings);
        match question {
            Question::Waiting { ids, users } => {
                let cluster = lock(&self.cluster);
                self.waiting.take_if(|(time, _)| *time != cluster.time);
                let (_, all) =
                    self.waiting.get_or_insert_with(|| (cluster.time, cluster.waiting()));
                let (answer, access) = (cluster.empty_answer(), cluster.access.clone());
                drop(cluster);
                let seen = all
                    .iter()
                    .filter(|job| job.is_shown_to(&viewer, !ids.is_empty(), &settings, &access));
                let chosen = seen.filter_map(|job| job.among(&ids, &users));
                Ok(Answer { jobs: Some(chosen.collect()), ..answer })
            }
            Question::New { job, choices } => {
                let cluster = lock(&self.cluster);
                Ok(Answer {
                    partitions: Some(cluster.prospects(&job, choices, &viewer)?),
                    ..cluster.empty_answer()
                })
            }
        }
    }
}

impl Answerer for Clerk {
    const CONVERSES: bool = false;

    fn answer(&mut self, user: Option<u32>, line: &[u8], reply: &mut Vec<u8>) {
        json::push_line(reply, &self.reply(user, line).map_err(|error| format!("{error:#}")));
    }
}
